"""The engines, as a caller knows them. The keeper has a launcher of the same name for each."""

import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass

from cloakctl.engines.discovery import find_camoufox, find_chromium, find_lightpanda, find_obscura
from registry.errors import EngineMissing, Unsupported, Usage
from registry.hints import Hint, command
from registry.home import Home

BROWSER_VARIABLE_REPAIR = "Set CLOAKCTL_BROWSER to a browser that runs, or unset it."

# What some engine may lack. A `Feature` names one of these.
ABILITIES = {
    "tabs": "More than one tab, and popups",
    "frames": "What is inside iframes, `frames` and `--frame`",
    "layout": "Real geometry: `covered`, drags, points, scrolling, boxes and true screenshots",
    "windows": "`windows`",
    "dialogs": "`dialog`",
    "downloads": "`download`",
    "uploads": "`upload`",
    "clipboard": "`clipboard` and `act paste`",
    "screenshot": "`screenshot`",
    "pdf": "`pdf`",
    "console": "`console` and `errors`",
    "network": "`network list` and `har`",
    "routes": "`network route`",
    "trace": "`trace`",
    "screencast": "`screencast`",
    "inject": "`inject init`",
    "emulate": "`emulate`",
    "passkeys": "`passkeys enable`",
    "policy": "`policy set`",
    "attach": "`attach`",
    "handoff": "`handoff`",
    "headed": "`--headed`",
    "stealth": "`--stealth`",
    "locale": "`--locale`",
    "fingerprint": "`--os`, `--humanize` and `--geoip`",
    "extensions": "`--extension`",
    "certificates": "`--ca-cert`",
    "headers": "`open --header`",
    "permissions": "`--permission`",
}
CHROMIUM_OPTIONS = frozenset({"extensions", "certificates", "headers", "permissions"})


@dataclass(frozen=True)
class Engine:
    name: str
    find: Callable[[Home], str | None]
    repair: str  # The step that installs it.
    min_memory_mb: int
    abilities: frozenset[str]
    aliases: tuple[str, ...] = ()
    binary_names: tuple[str, ...] = ()  # How its binaries' names may start, besides with its own.
    version_args: tuple[str, ...] = ("--version",)
    fallback: bool = True  # Whether it may become the default by being the first one installed.

    def binary(self, home: Home, chosen: str | None, cwd: str) -> str:
        """An absolute path. Links are kept as they are: a snap or a wrapper goes by the name that it was run as."""
        if chosen is None:
            if found := self.find(home):
                return found
            raise EngineMissing(f"No {self.name} browser was found.", self.repair)
        path = os.path.join(cwd, os.path.expanduser(chosen)) if os.sep in chosen else chosen
        if found := shutil.which(path):
            return os.path.abspath(found)
        raise EngineMissing(
            f"{chosen!r} is not a program that can be run.",
            "Give the browser's path with `--browser PATH`. On a profile that has been opened before add --switch,"
            " which by itself moves it to the installed one.",
        )


# In order of preference.
ENGINES = (
    Engine(
        "chromium",
        find_chromium,
        Hint(
            "Run ",
            command("install", engine="chromium"),
            ", install your distribution's `chromium` package, or pass `--browser PATH`.",
        ),
        min_memory_mb=400,
        abilities=frozenset(ABILITIES) - {"fingerprint"},
        aliases=("cloakbrowser",),
        binary_names=("chrome", "cloakbrowser", "google", "brave", "microsoft", "msedge", "headless"),
    ),
    Engine(
        "obscura",
        find_obscura,
        Hint("Run ", command("install", engine="obscura"), "."),
        min_memory_mb=100,
        abilities=frozenset({"attach", "stealth"}),
    ),
    Engine(
        "lightpanda",
        find_lightpanda,
        Hint("Run ", command("install", engine="lightpanda"), "."),
        min_memory_mb=100,
        abilities=frozenset({"frames", "uploads", "screenshot", "pdf", "network", "inject", "attach", "locale"}),
        version_args=("version",),
    ),
    Engine(
        "camoufox",
        find_camoufox,
        Hint("Run ", command("install", engine="camoufox"), "."),
        min_memory_mb=400,
        abilities=frozenset(ABILITIES)
        - CHROMIUM_OPTIONS
        - {"windows", "pdf", "trace", "inject", "emulate", "passkeys", "policy"},
        binary_names=("firefox",),  # Taken for Chromium, it would open the user's own profile with no proxy.
        fallback=False,
    ),
)


def engine_named(name: str, source: str = "") -> Engine:
    for engine in ENGINES:
        if name in (engine.name, *engine.aliases):
            return engine
    names = ", ".join(engine.name for engine in ENGINES)
    raise Usage(f"There is no engine {name!r}{source}.", f"Choose one of: {names}.", field="engine")


def engine_of(browser: str) -> Engine | None:
    """The engine that a binary's name gives away, if it does."""
    name = os.path.basename(browser).lower()
    return next((engine for engine in ENGINES if name.startswith((engine.name, *engine.binary_names))), None)


def default_engine(home: Home, browser: str | None = None) -> Engine:
    """A binary given without an engine goes by its name: Chromium's family has too many names to list."""
    if browser and (named := engine_of(browser)):
        return named
    if name := os.environ.get("CLOAKCTL_ENGINE"):
        return engine_named(name, ", which CLOAKCTL_ENGINE names")
    if browser := browser or os.environ.get("CLOAKCTL_BROWSER"):
        return engine_of(browser) or ENGINES[0]
    return next((engine for engine in ENGINES if engine.fallback and engine.find(home)), ENGINES[0])


def unsupported(engine: str, ability: str) -> Unsupported:
    able = next((other.name for other in ENGINES if ability in other.abilities), ENGINES[0].name)
    return Unsupported(
        f"The {engine} engine has no {ability} support.",
        f"Use a profile opened with `--engine {able}`; adding --switch moves this one there with its login.",
        ability=ability,
    )
