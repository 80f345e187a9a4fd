"""Whether anything ticks, and what `doctor` has to say about schedules."""

import contextlib
import time
from collections.abc import Iterator
from pathlib import Path

from cloakctl.contract.gates import Gates
from cloakctl.schedules.job import Job
from cloakctl.schedules.store import Schedules
from cloakctl.workflows.library import Library
from registry.entries import EntryStore
from registry.errors import CloakError, explain
from registry.hints import Hint, command
from registry.home import Home
from registry.profiles import Profile

_SILENCE_SECONDS = 180
INSTALL_HINT = Hint("Run ", command("schedule install"), ", or keep ", command("serve"), " running.")


def _heartbeat(home: Home) -> Path:
    return home.root / "runtime" / "last-tick"


def note_tick(home: Home) -> None:
    with contextlib.suppress(OSError):
        home.folder("runtime")
        _heartbeat(home).touch(0o600)


def forget_ticks(home: Home) -> None:
    _heartbeat(home).unlink(missing_ok=True)


def is_ticking(home: Home) -> bool:
    with contextlib.suppress(OSError):
        return abs(time.time() - _heartbeat(home).stat().st_mtime) < _SILENCE_SECONDS
    return False


def _missing(home: Home, job: Job) -> str | None:
    if not Profile(home, job.profile).exists:
        return f"profile {job.profile}"
    store = Library(home) if job.workflow else EntryStore(home, "skill")
    return None if job.keep_alive or (job.workflow or job.skill) in store.names() else job.label


def problems(home: Home, gates: Gates) -> Iterator[tuple[str, str]]:
    """What is wrong, and how to repair it."""
    schedules, waiting = Schedules(home), []
    for name in schedules.names():
        try:
            schedule = schedules.current(name)
        except (CloakError, OSError) as error:
            yield explain(error).message, explain(error).hint
            continue
        if schedule.paused or (gates.profiles is not None and schedule.job.profile not in gates.profiles):
            continue
        waiting.append(name)
        if missing := _missing(home, schedule.job):
            fix = Hint("Restore it, or run ", command("schedule rm", name=name), ".")
            yield f"Schedule {name!r} needs {missing}, which no longer exists.", fix
        elif schedule.failures:
            fix = Hint(command("schedule show", name=name), " says why.")
            yield f"The last run of schedule {name!r} failed.", fix
    if waiting and not is_ticking(home):
        yield f"Nothing runs `schedule tick`, so these schedules do not run: {', '.join(waiting)}.", INSTALL_HINT
