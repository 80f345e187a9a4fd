"""Settle which engine and binary a profile launches with."""

import os
from dataclasses import replace

from cloakctl.engines.catalog import default_engine, engine_named
from cloakctl.options import OpenOptions
from registry.errors import EngineMismatch
from registry.profiles import Profile


def spelled_out(profile: Profile, given: OpenOptions, pinned: OpenOptions, cwd: str) -> OpenOptions:
    """The given options, with the engine's true name and the binary's absolute path."""
    name = given.engine or pinned.engine
    engine = engine_named(name) if name else default_engine(profile.home)
    browser = None if given.browser is None else engine.binary(profile.home, given.browser, cwd)
    if browser and pinned.browser and os.path.realpath(browser) == os.path.realpath(pinned.browser):
        browser = pinned.browser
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
    options = pinned.updated(given)
    engine = engine_named(options.engine) if options.engine else default_engine(profile.home)
    chosen = options.browser or (None if pinned.engine else os.environ.get("CLOAKCTL_BROWSER"))
    return replace(options, engine=engine.name, browser=engine.binary(profile.home, chosen, cwd))
