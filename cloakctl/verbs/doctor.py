"""Checking the installation."""

import contextlib
import os
import subprocess
from collections.abc import Iterator
from typing import Annotated, Any, Literal, NotRequired, TypedDict

from cloakctl.contract.call import Call
from cloakctl.contract.declare import Effect, verb
from cloakctl.contract.params import Arg
from cloakctl.contract.traits import CORE_TOOL
from cloakctl.engines.catalog import BROWSER_VARIABLE_REPAIR, ENGINES, Engine, default_engine
from cloakctl.engines.discovery import path_to_run
from cloakctl.engines.memory import available_mb
from cloakctl.verbs.lifecycle import visible_profiles
from cloakctl.verbs.profiles import Status, summary
from cloakctl.version import __version__
from registry.entries import EntryStore
from registry.errors import BadFormat, CloakError, EngineMissing, LaunchFailed, ProfileBusy, VaultLocked
from registry.files import NewerFormat
from registry.locks import KeeperLock
from registry.profiles import Profile
from registry.runs import stale_names

_VERSION_SECONDS = 10


class Diagnosis(TypedDict):
    version: str
    stateDir: str
    defaultEngine: str
    browserBinary: str | None
    engines: list[dict[str, Any]]
    profiles: list[Status]
    staleLocks: list[str]
    fixed: list[str]
    memory: dict[str, int]
    workflows: dict[str, list[str]]
    problems: list[dict[str, str]]
    notice: NotRequired[str]


class Script(TypedDict):
    script: str


@verb("doctor", Effect.WRITES, mcp=CORE_TOOL)
def doctor(
    call: Call,
    *,
    fix: Annotated[bool, Arg("Clear stale locks and their browsers, and replace a damaged profile.json.")] = False,
) -> Diagnosis:
    """Check engines, locks and memory, and say how to repair what is wrong."""
    from concurrent.futures import ThreadPoolExecutor

    from cloakctl.notifications.channels import Channels
    from cloakctl.schedules.health import problems as schedule_problems

    profiles = visible_profiles(call)
    stale = [lock for lock in map(KeeperLock, profiles) if lock.stale]
    fixed = [lock for lock in stale if fix and lock.acquire()]
    for lock in fixed:
        lock.release()
    mended = [profile.name for profile in profiles if fix and _mend_record(profile)]
    default = default_engine(call.home)
    with ThreadPoolExecutor() as pool:
        engines = {each["name"]: each for each in pool.map(lambda e: _examine(call, e, e is default), ENGINES)}
    summaries = [summary(profile) for profile in profiles]
    live = {profile.name for profile, each in zip(profiles, summaries, strict=True) if each["live"]}
    free = available_mb()
    left = [lock.profile.name for lock in stale if lock not in fixed]
    problems = [
        (
            not engines[default.name]["available"],
            f"The {default.name} engine cannot run. {engines[default.name].get('error', '')}".strip(),
            engines[default.name]["fix"],
        ),
        (bool(left), f"Keepers died and left locks: {', '.join(left)}.", "Run `cloakctl doctor --fix`."),
        (free < default.min_memory_mb, f"Only {free} MB of memory is free.", "Close a profile, or free some."),
        *(
            (True, f"The browser of profile {name!r} is gone: {path}.", f"Run `cloakctl open {name} --switch`.")
            for name, path in _lost_browsers(profiles)
        ),
        *((True, error.message, error.hint) for profile in profiles for error in _unreadable(profile)),
        *((True, error.message, error.hint) for error in map(_vault_error, profiles) if error),
        *((True, *problem) for problem in (*schedule_problems(call.home, call.gates), *Channels(call.home).problems())),
    ]
    result: Diagnosis = {
        "version": __version__,
        "stateDir": str(call.home.root),
        "defaultEngine": default.name,
        "browserBinary": engines[default.name]["path"],
        "engines": list(engines.values()),
        "profiles": summaries,
        "staleLocks": left,
        "fixed": sorted({*mended, *(lock.profile.name for lock in fixed)}),
        "memory": {"availableMB": free, "liveProfiles": len(live)},
        "workflows": {
            "staleWorkflows": stale_names(EntryStore(call.home, "workflow")),
            "staleSkills": stale_names(EntryStore(call.home, "skill")),
        },
        "problems": [{"problem": problem, "fix": remedy} for found, problem, remedy in problems if found],
    }
    if os.geteuid() == 0 and engines["chromium"]["available"]:
        result["notice"] = "As root, Chromium runs without its sandbox. Run cloakctl as another user to have it."
    return result


def _unreadable(profile: Profile) -> Iterator[BadFormat]:
    """What keeps it from opening. `open` mends its other files itself."""
    for read in (profile.record, profile.state):
        try:
            read()
        except BadFormat as error:
            yield error


def _vault_error(profile: Profile) -> CloakError | None:
    from cloakctl.logins.vault.store import Vault

    try:
        Vault(profile).read()
    except (BadFormat, VaultLocked) as error:
        return error
    return None


def _mend_record(profile: Profile) -> bool:
    if all(isinstance(error, NewerFormat) for error in _unreadable(profile)):
        return False
    with contextlib.suppress(ProfileBusy), KeeperLock(profile):
        profile.forget_options()
        return True
    return False


def _lost_browsers(profiles: list[Profile]) -> Iterator[tuple[str, str]]:
    for profile in profiles:
        with contextlib.suppress(CloakError):
            if (path := profile.options().get("browser")) and not os.access(path, os.X_OK):
                yield profile.name, path


def _examine(call: Call, engine: Engine, is_default: bool) -> dict[str, Any]:
    from cloakctl.engines.trial import require_startable

    path = version = None
    chosen = os.environ.get("CLOAKCTL_BROWSER") or None if is_default else None
    with contextlib.suppress(EngineMissing, OSError, subprocess.SubprocessError):
        path = engine.binary(call.home, chosen, ".")
        asked = subprocess.run(
            [path_to_run(path), *engine.version_args],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_VERSION_SECONDS,
            check=True,
        )
        version = asked.stdout.decode(errors="replace").strip().partition("\n")[0]
    found = {"name": engine.name, "available": False, "path": path, "version": version}
    if path is None or version is None:
        return {**found, "fix": BROWSER_VARIABLE_REPAIR if chosen else engine.repair}
    try:
        require_startable(engine, path)
    except LaunchFailed as error:
        return {**found, "error": error.message, "fix": error.hint}
    return {**found, "available": True, "fix": None}


@verb("completion", Effect.OPERATOR, text=lambda result: result["script"])
def completion(shell: Annotated[Literal["bash", "zsh", "fish"], Arg("The shell.")]) -> Script:
    """Print the shell completion script. Load it with `eval "$(cloakctl completion bash)"`."""
    from cloakctl.syntax.help import completion_script

    return {"script": completion_script(shell)}
