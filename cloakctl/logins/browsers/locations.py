"""Where each browser keeps its profiles, and which one a source means."""

import configparser
import contextlib
import os
from dataclasses import dataclass
from pathlib import Path

import orjson

from registry.errors import Ambiguous, NotFound

_MAC = "~/Library/Application Support"
_FLATPAK = "~/.var/app"
ROOTS = {
    "brave": (
        "{config}/BraveSoftware/Brave-Browser",
        f"{_FLATPAK}/com.brave.Browser/config/BraveSoftware/Brave-Browser",
        "~/snap/brave/current/.config/BraveSoftware/Brave-Browser",
        f"{_MAC}/BraveSoftware/Brave-Browser",
    ),
    "chrome": ("{config}/google-chrome", f"{_FLATPAK}/com.google.Chrome/config/google-chrome", f"{_MAC}/Google/Chrome"),
    "chromium": (
        "{config}/chromium",
        f"{_FLATPAK}/org.chromium.Chromium/config/chromium",
        "~/snap/chromium/common/chromium",
        f"{_MAC}/Chromium",
    ),
    "edge": (
        "{config}/microsoft-edge",
        f"{_FLATPAK}/com.microsoft.Edge/config/microsoft-edge",
        f"{_MAC}/Microsoft Edge",
    ),
    "firefox": (
        "~/.mozilla/firefox",
        "{config}/mozilla/firefox",
        f"{_FLATPAK}/org.mozilla.firefox/.mozilla/firefox",
        "~/snap/firefox/common/.mozilla/firefox",
        f"{_MAC}/Firefox",
    ),
}
_CHROMIUM_FILES = ("Network/Cookies", "Cookies", "Default/Network/Cookies", "Default/Cookies")


@dataclass(frozen=True)
class _Profile:
    folder: Path
    name: str  # As the browser shows it.
    usual: bool


def database_in(browser: str, place: Path) -> Path | None:
    """`place` is the database, a profile's folder, or Chromium's folder of profiles."""
    names = ("cookies.sqlite",) if browser == "firefox" else _CHROMIUM_FILES
    return next((path for path in (place, *(place / name for name in names)) if path.is_file()), None)


def find_database(browser: str, which: str) -> Path:
    """That of the profile with this name or folder name; without one, of the profile that the browser last used."""
    config = os.environ.get("XDG_CONFIG_HOME") or "~/.config"
    roots = [Path(root.replace("{config}", config)).expanduser() for root in ROOTS[browser]]
    listed = [each for root in roots for each in (_firefox if browser == "firefox" else _chromium)(root)]
    found = {each: database for each in listed if (database := database_in(browser, each.folder))}
    if not found:
        raise NotFound(
            f"No {browser} profile with cookies was found; the usual place is {roots[0]}.",
            f"Give its folder, as in {browser}:/path/to/profile.",
        )
    choices = [{"source": f"{browser}:{each.folder}", "name": each.name} for each in found]
    if not which:  # Of two installations, such as a package and a snap, the one in use has the newer cookies.
        return found[max(found, key=lambda each: (each.usual, found[each].stat().st_mtime))]
    matches = [each for each in found if which.casefold() in (each.name.casefold(), each.folder.name.casefold())]
    if len(matches) > 1:
        raise Ambiguous(f"{len(matches)} {browser} profiles go by {which!r}.", "Use a listed source.", profiles=choices)
    if not matches:
        raise NotFound(f"There is no {browser} profile {which!r}.", "Use a listed name or source.", profiles=choices)
    return found[matches[0]]


def _chromium(root: Path) -> list[_Profile]:
    names, last_used = {}, "Default"
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError, AttributeError):  # Folder names still work.
        state = orjson.loads((root / "Local State").read_bytes())["profile"]
        last_used = state.get("last_used") or last_used
        names = {folder: str(facts["name"]) for folder, facts in state["info_cache"].items()}
    folders = sorted({*root.glob("Default"), *root.glob("Profile *"), *(root / folder for folder in names)})
    return [_Profile(folder, names.get(folder.name, folder.name), folder.name == last_used) for folder in folders]


def _firefox(root: Path) -> list[_Profile]:
    listing = configparser.ConfigParser(interpolation=None, strict=False)
    with contextlib.suppress(configparser.Error, UnicodeDecodeError):
        listing.read(root / "profiles.ini", encoding="utf-8-sig")
    installed = {listing[name].get("Default") for name in listing if name.startswith("Install")}
    return [
        _Profile(
            root / entry["Path"],
            entry.get("Name", entry["Path"]),
            entry["Path"] in installed if installed else entry.get("Default") == "1",
        )
        for entry in listing.values()
        if "Path" in entry
    ]
