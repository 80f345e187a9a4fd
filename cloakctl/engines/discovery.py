"""Where browsers are installed, and whether one could show a window."""

import importlib.util
import os
import shutil
import sys
from pathlib import Path

from registry.errors import LaunchFailed
from registry.home import Home

_CHROMIUM_NAMES = (
    "cloakbrowser",
    "chromium",
    "chromium-browser",
    "google-chrome-stable",
    "google-chrome",
    "brave-browser",
    "brave",
    "microsoft-edge-stable",
    "microsoft-edge",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Brave Browser.app/Contents/MacOS/Brave Browser",
    "/Applications/Microsoft Edge.app/Contents/MacOS/Microsoft Edge",
    "chromium-headless-shell",
    "chrome-headless-shell",
)
_PLAYWRIGHT_CACHES = ("~/.cache/ms-playwright", "~/Library/Caches/ms-playwright")
_PLAYWRIGHT_BUILDS = ("chromium-*/chrome-linux*/chrome", "chromium-*/chrome-mac*/*.app/Contents/MacOS/*")
# Where `camoufox fetch` puts them.
_CAMOUFOX_BUILDS = (
    (f"{os.environ.get('XDG_CACHE_HOME') or '~/.cache'}/camoufox", "browsers/*/*/camoufox-bin"),
    ("~/Library/Caches/camoufox", "browsers/*/*/Camoufox.app/Contents/MacOS/camoufox"),
)


def _installed(home: Home, engine: str) -> str | None:
    """Where `cloakctl install` puts it. The path stays the same through upgrades, so they move no profile."""
    return shutil.which(str(home.root / "engines" / engine / "current" / engine))


def find_camoufox(home: Home) -> str | None:
    fetched = [path for cache, build in _CAMOUFOX_BUILDS for path in Path(cache).expanduser().glob(build)]
    return _installed(home, "camoufox") or _newest(fetched)


def has_fingerprint_model() -> bool:
    """The one that the `camoufox` package pins, unless the user has chosen another. It imports that heavy package."""
    from camoufox.fpgen_model import CUSTOM_MODEL_ENV, is_pinned

    return bool(os.environ.get(CUSTOM_MODEL_ENV)) or is_pinned()


def _newest(builds: list[Path]) -> str | None:
    return str(max(builds, key=lambda path: path.stat().st_mtime)) if builds else None


def find_obscura(home: Home) -> str | None:
    return _installed(home, "obscura") or shutil.which("obscura")


def find_lightpanda(home: Home) -> str | None:
    """The wheel's binary comes before PATH, where the wheel puts a Python wrapper around it."""
    wheel = importlib.util.find_spec("lightpanda")
    bundled = shutil.which(str(Path(wheel.origin).with_name("lightpanda"))) if wheel and wheel.origin else None
    return _installed(home, "lightpanda") or bundled or shutil.which("lightpanda")


def find_chromium(home: Home) -> str | None:
    if found := _installed(home, "chromium"):
        return found
    for name in _CHROMIUM_NAMES:
        if (found := shutil.which(name)) and not _is_snap(found):
            return found
    for cache in filter(None, (os.environ.get("PLAYWRIGHT_BROWSERS_PATH"), *_PLAYWRIGHT_CACHES)):
        builds = [path for pattern in _PLAYWRIGHT_BUILDS for path in Path(cache).expanduser().glob(pattern)]
        if builds:
            return _newest(builds)
    return None


def path_to_run(binary: str | Path) -> str:
    """A macOS app looks for its frameworks beside the path that it was run by, so a link into one is followed."""
    target = Path(binary).resolve()
    return str(target if target.match("*.app/Contents/MacOS/*") else binary)


def is_headless_shell(binary: str) -> bool:
    """Its version line is Chromium's own, so only its name tells, or that of the file behind a link."""
    return any("headless" in os.path.basename(path) for path in (binary, os.path.realpath(binary)))


def _is_snap(path: str) -> bool:
    """A snap may not enter hidden folders such as the default home. Ubuntu's `chromium-browser` is one."""
    return path.startswith("/snap/") or (path.endswith("/chromium-browser") and os.path.exists("/snap/bin/chromium"))


def require_display() -> None:
    if sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        raise LaunchFailed("A window needs a display, and DISPLAY is not set.", "Open it with --no-headed.")
