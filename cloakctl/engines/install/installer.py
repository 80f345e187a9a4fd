"""The steps of an install, in the order that keeps the old build until the new one has run."""

import contextlib
import hashlib
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from cloakctl.engines.catalog import Engine
from cloakctl.engines.discovery import has_fingerprint_model, path_to_run
from cloakctl.engines.install import download
from cloakctl.engines.install.archive import unpack
from cloakctl.engines.install.builds import InstalledBuilds
from cloakctl.engines.install.download import SecondsLeft
from cloakctl.engines.install.sources import SOURCES, Build, fingerprint_model
from registry.errors import BadFormat, CloakError, LaunchFailed, NotFound
from registry.home import Home

_SMOKE_SECONDS = 30


@dataclass(frozen=True)
class InstallResult:
    path: Path
    version: str
    sha256: str
    checked_by: str | None
    changed: bool


def install(home: Home, engine: Engine, pinned: str | None, force: bool, left: SecondsLeft) -> InstallResult:
    builds = InstalledBuilds(home, engine.name)
    with builds.staging(left()) as stage:
        build = SOURCES[engine.name](stage, left)
        checked_by = "--sha256" if pinned else build.checked_by
        expected = pinned or build.sha256
        if build.needs_digest and not expected:
            hint = "Get its digest from its makers, and pass it as --sha256."
            raise NotFound(f"The release gives no SHA-256 for {build.archive.name}.", hint)

        added = engine.name == "camoufox" and _install_fingerprint_model(stage, left)

        def unchanged(sha256: str | None) -> InstallResult | None:
            if sha256 and not force and builds.holds(sha256):
                with contextlib.suppress(LaunchFailed):  # A damaged copy is replaced.
                    return InstallResult(builds.program, _smoke_test(engine, builds.program), sha256, checked_by, added)
            return None

        if outcome := unchanged(expected):
            return outcome
        sha256 = _fetch(build, expected, left)
        if outcome := unchanged(sha256):
            return outcome
        unpack(build.archive, staged := stage / "build")
        version = _smoke_test(engine, _entry_point(engine, build, staged))
        builds.swap_in(staged, sha256)
        return InstallResult(builds.program, version, sha256, checked_by, True)


def _install_fingerprint_model(stage: Path, left: SecondsLeft) -> bool:
    """Camoufox's WebGL values. They are read only from inside the `fpgen` package. Returns whether they were due."""
    from camoufox.exceptions import FpgenModelError
    from camoufox.fpgen_model import ensure_fpgen_model, fpgen_data_dir

    if has_fingerprint_model():
        return False
    model, folder = fingerprint_model(stage, left), fpgen_data_dir()
    _fetch(model, model.sha256, left)
    try:
        folder.mkdir(exist_ok=True)
        shutil.unpack_archive(model.archive, folder)
        ensure_fpgen_model()  # It finds them in place, and marks them so that fpgen never replaces them.
    except (PermissionError, FpgenModelError) as error:
        hint = f"Run this once as the user who owns {folder.parent}."
        raise CloakError(f"Camoufox's fingerprint model was not installed: {error}", hint) from None
    return True


def _fetch(build: Build, expected: str | None, left: SecondsLeft) -> str:
    if build.url:
        download.save(build.url, build.archive, left)
    with build.archive.open("rb") as file:
        sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    if expected not in (None, sha256):
        raise BadFormat(
            f"Digest mismatch: {build.archive.name} has SHA-256 {sha256}, not {expected}.",
            "Nothing was installed. Run it again; if it happens again, do not trust this source.",
        )
    return sha256


def _entry_point(engine: Engine, build: Build, folder: Path) -> Path:
    """The program under the engine's name, whatever the archive calls it and however deep it lies."""
    program = next((path for pattern in build.programs for path in folder.glob(pattern) if path.is_file()), None)
    if not program:
        hint = "Upgrade cloakctl, or install the browser yourself and pass `--browser PATH` to `open`."
        raise BadFormat(f"{build.archive.name} holds no {build.programs[0]}.", hint)
    entry = folder / engine.name
    if entry.is_dir():  # As a wheel's package is.
        entry.rename(folder / "package")
        program = folder / "package" / program.relative_to(entry)
    if not entry.exists():
        entry.symlink_to(program.relative_to(folder))
    return entry


def _smoke_test(engine: Engine, program: Path) -> str:
    """Running it finds a wrong architecture or a missing library. Returns its version."""
    try:
        done = subprocess.run(
            [path_to_run(program), *engine.version_args],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_SMOKE_SECONDS,
        )
        if not done.returncode:
            return done.stdout.decode(errors="replace").strip().partition("\n")[0]
        fault = done.stderr.decode(errors="replace").strip()[-300:] or f"it exited with status {done.returncode}"
    except subprocess.TimeoutExpired:
        fault = f"it gave no version within {_SMOKE_SECONDS} s"
    except OSError as error:
        fault = str(error.strerror)
    hint = "This build does not suit this system. Choose another engine, or pass `--browser PATH` to `open`."
    if "shared" in fault and (family := {"chromium": "chromium", "camoufox": "firefox"}.get(engine.name)):
        command = f"{shlex.quote(sys.executable)} -m playwright install-deps {family}"
        hint = f"Install its system libraries with `{command}`, then run this again."
    raise LaunchFailed(f"The downloaded {engine.name} does not run, and was not installed: {fault}", hint)
