"""The browsers that the conformance suite runs on. A real Camoufox or Obscura joins it wherever one is installed."""

import shlex
import shutil
import sys
from dataclasses import dataclass, field
from pathlib import Path

import cloakctl
from cloakctl.engines.catalog import engine_named
from registry.home import Home


@dataclass(frozen=True)
class Build:
    label: str
    engine: str
    options: dict = field(default_factory=dict)

    def can(self, ability):
        return ability in engine_named(self.engine).abilities

    def open(self, home, name="work", **options):
        wanted = {"create": True, "allow_localhost": True, "engine": self.engine, **self.options, **options}
        return cloakctl.open(name, home=home, **wanted)


def firefox_as_camoufox(folder):
    """A folder laid out like a Camoufox build, around Debian's Firefox, which ignores the fingerprint.

    As on Camoufox, scripts run behind Xray wrappers unless they ask for the page's world.
    """
    firefox = Path(shutil.which("firefox-esr")).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "application.ini").write_bytes(firefox.with_name("application.ini").read_bytes())
    (folder / "properties.json").write_text("[]")
    for system in ("linux", "macos", "windows"):
        (folder / "fontconfig" / system).mkdir(parents=True, exist_ok=True)
        (folder / "fontconfig" / system / "fonts.conf").write_text(
            "<fontconfig><dir>/usr/share/fonts</dir></fontconfig>"
        )
    relay = shlex.join([sys.executable, str(Path(__file__).with_name("camoufox_stand_in.py"))])
    return _program(folder / "firefox", f'#!/bin/bash\nexec {firefox} "$@" 2> >(exec {relay} >&2)\n')


def lightpanda_as_obscura(folder):
    """Takes Obscura's command line, notes it in `argv`, and serves Lightpanda on that port through that proxy."""
    folder.mkdir(exist_ok=True)
    source = Path(__file__).with_name("obscura_stand_in.py").read_text()
    (folder / "lightpanda").symlink_to(engine_named("lightpanda").find(Home()))
    return _program(folder / "obscura", f"#!{sys.executable}\n{source}")


def _program(path, text):
    path.write_text(text)
    path.chmod(0o755)
    return str(path)


_BUILDS = {
    "chromium": lambda folder: ("chromium", None),
    "shell": lambda folder: ("chromium", "chromium-headless-shell"),
    "lightpanda": lambda folder: ("lightpanda", None),
    "firefox": lambda folder: ("camoufox", firefox_as_camoufox(folder)),
    "obscura-stand-in": lambda folder: ("obscura", lightpanda_as_obscura(folder)),
}
LABELS = [*_BUILDS, *(name for name in ("camoufox", "obscura") if engine_named(name).find(Home()))]


def build_named(label, folder):
    engine, browser = _BUILDS[label](folder) if label in _BUILDS else (label, engine_named(label).find(Home()))
    return Build(label, engine, {"browser": browser} if browser else {})
