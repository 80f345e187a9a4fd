"""Settle which engine and binary a profile launches with."""

import os
from dataclasses import replace

from cloakctl.contract.options import OpenOptions
from cloakctl.engines.catalog import (
    BROWSER_VARIABLE_REPAIR,
    Engine,
    default_engine,
    engine_named,
    engine_of,
    unsupported,
)
from cloakctl.engines.discovery import is_headless_shell
from registry.errors import EngineMismatch, EngineMissing, Unsupported
from registry.profiles import Profile

_CHOOSING_VARIABLES = ("CLOAKCTL_ENGINE", "CLOAKCTL_BROWSER")
# The options of `open` that need an ability.
_NEEDS = {
    "headed": "headed",
    "stealth": "stealth",
    "locale": "locale",
    "os": "fingerprint",
    "humanize": "fingerprint",
    "geoip": "fingerprint",
    "extension": "extensions",
    "ca_cert": "certificates",
    "header": "headers",
    "permission": "permissions",
}
# Those that a headless shell lacks, and what it has not got.
_NEEDS_FULL_BROWSER = {"extension": "extensions", "ca_cert": "certificate store of its own"}


def spelled_out(profile: Profile, given: OpenOptions, pinned: OpenOptions, cwd: str) -> OpenOptions:
    """The given options, with the engine's true name and the binary's absolute path."""
    name = given.engine or pinned.engine
    engine = engine_named(name) if name else default_engine(profile.home, given.browser)
    browser = None if given.browser is None else engine.binary(profile.home, given.browser, cwd)
    if browser and pinned.browser and os.path.realpath(browser) == os.path.realpath(pinned.browser):
        browser = pinned.browser
    elif browser and not given.engine and (named := engine_of(browser)) and named is not engine:
        engine, given = named, replace(given, engine=named.name)
    for option in _beyond(engine, given):
        raise unsupported(engine.name, _NEEDS[option])
    return replace(given, engine=given.engine and engine.name, browser=browser)


def launch_options(profile: Profile, given: OpenOptions, pinned: OpenOptions, cwd: str, switch: bool) -> OpenOptions:
    """Another build may not read this one's cookie store, so a profile changes browser only when told to."""
    changed = {"engine", "browser"}.intersection(pinned.differences(given)) if pinned.engine else set()
    if changed and not switch:
        raise EngineMismatch(
            f"Profile {profile.name!r} is kept on {pinned.engine} ({pinned.browser}).",
            "Leave out --engine and --browser, or add --switch to move it with its login.",
        )
    if switch:
        pinned = replace(pinned, browser=None)
    if "engine" in changed:
        pinned = _carried_over(pinned, engine_named(str(given.engine)))
    options = pinned.updated(given)
    engine = engine_named(options.engine) if options.engine else default_engine(profile.home, given.browser)
    chosen = options.browser
    if (
        not chosen
        and not pinned.engine
        and os.environ.get("CLOAKCTL_BROWSER")
        and engine is default_engine(profile.home)
    ):
        chosen = _from_the_environment(profile, engine, cwd)
    binary = engine.binary(profile.home, chosen, cwd)
    if options.headed and is_headless_shell(binary):
        hint = "Open it with --no-headed, or give it a full browser with `--browser PATH --switch`."
        raise Unsupported(f"{binary} is a headless shell, which has no window.", hint, ability="headed")
    for option, lacking in _NEEDS_FULL_BROWSER.items():
        if getattr(options, option) and is_headless_shell(binary):
            hint = f"Give it a full browser with `--browser PATH --switch`, or pass --{option.replace('_', '-')} ''."
            raise Unsupported(f"{binary} is a headless shell, which has no {lacking}.", hint, ability=_NEEDS[option])
    return replace(options, engine=engine.name, browser=binary)


def _from_the_environment(profile: Profile, engine: Engine, cwd: str) -> str:
    try:
        return engine.binary(profile.home, os.environ["CLOAKCTL_BROWSER"], cwd)
    except EngineMissing as error:
        raise EngineMissing(error.message, BROWSER_VARIABLE_REPAIR) from None


def _beyond(engine: Engine, options: OpenOptions) -> list[str]:
    return [
        option for option, ability in _NEEDS.items() if getattr(options, option) and ability not in engine.abilities
    ]


def _carried_over(pinned: OpenOptions, engine: Engine) -> OpenOptions:
    """One browser's flags mean nothing to another, and an option that the new engine lacks would be a false promise."""
    ours = [flag for flag in pinned.browser_arg or () if flag not in pinned.engine_flags]
    kept = {name: value for name, value in pinned.document().items() if name not in _beyond(engine, pinned)}
    return replace(OpenOptions.from_document(kept), browser_arg=ours or None)


def fallback_notice(given: OpenOptions, pinned: OpenOptions, engine: str) -> dict[str, str]:
    """For a profile's first `open`, when nobody chose the engine that it got."""
    chosen = pinned.engine or given.engine or given.browser or any(map(os.environ.get, _CHOOSING_VARIABLES))
    if chosen or "stealth" in engine_named(engine).abilities:
        return {}
    return {
        "notice": f"No Chromium was found, so this profile uses {engine}, which has one tab and no stealth."
        " Run `cloakctl install chromium`, then `open` it with `--engine chromium --switch`."
    }
