"""Runs borrow a profile, and leave it as they found it.

Each schedule has a lease file for its profile, which its run keeps locked. Whoever finds one unlocked closes that run's
tabs, so a run that was killed is cleared away like any other. After the last lease, the profile is closed if a run had
opened it and nobody else has used it since.
"""

import contextlib
import fcntl
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from cloakctl import wire
from cloakctl.client.connection import KeeperClient
from cloakctl.client.dispatch import dispatch
from cloakctl.contract.declare import Result
from cloakctl.contract.request import SCHEDULE_VARIABLE, Caller, Request
from cloakctl.schedules.work import Run
from registry.errors import CloakError, from_document
from registry.files import try_lock
from registry.home import NAME, Home
from registry.profiles import Profile


def owner_of(schedule: str) -> str:
    return f"schedule-{schedule}"


class Lease:
    def __init__(self, profile: Profile, schedule: str) -> None:
        self._profile = profile
        self._path = _folder(profile.home) / f"{profile.name}.{schedule}.lease"
        self._file: BinaryIO | None = None

    def take(self, run: Run) -> None:
        profile = self._profile.require()
        with _turn(profile, wait=True):
            self._file = try_lock(self._path)
            if was_closed := not profile.is_open():
                profile.opened_by_schedule.touch(0o600)
            if run("open", profile=profile.name)["reattached"] and was_closed:  # Someone else was quicker.
                profile.opened_by_schedule.unlink(missing_ok=True)

    def keep_for_person(self, tab: str | None) -> None:
        """That tab and the profile stay open while a handoff lasts."""
        if self._path.exists():
            self._path.write_text(tab or "")

    def release(self) -> None:
        if self._file:
            self._file.close()
        settle(self._profile, wait=True)


def _folder(home: Home) -> Path:
    return home.folder("runtime", "schedules")


@contextlib.contextmanager
def _turn(profile: Profile, wait: bool) -> Iterator[None]:
    with open(_folder(profile.home) / f"{profile.name}.turn", "ab") as file:
        fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield


def settle_all(home: Home) -> None:
    left = (path for pattern in ("*.lease", "*.opened") for path in home.root.glob(f"runtime/schedules/{pattern}"))
    for name in filter(NAME.fullmatch, {path.name.partition(".")[0] for path in left}):
        settle(Profile(home, name), wait=False)


def settle(profile: Profile, *, wait: bool) -> None:
    """What cannot be done now is left for the next tick."""
    with contextlib.suppress(CloakError, OSError, wire.Unanswered), _turn(profile, wait):
        ended = [_end(profile, path) for path in _folder(profile.home).glob(f"{profile.name}.*.lease")]
        if not all(ended):
            return
        if _ask(profile, "keeper return", "") is None and _is_ours_to_close(profile):
            dispatch(Request("close", {"profile": profile.name}, Caller()), profile.home)
        if not profile.is_open():
            profile.opened_by_schedule.unlink(missing_ok=True)


def _is_ours_to_close(profile: Profile) -> bool:
    """For one whose keeper is gone. A keeper that is there decides for itself."""
    return profile.opened_by_schedule.exists() and profile.is_open() and not KeeperClient(profile).lock.holder()


def _end(profile: Profile, path: Path) -> bool:
    if not (lease := try_lock(path)):
        return False
    with lease:
        kept = lease.read().decode(errors="replace") or None
        answer = _ask(profile, "keeper end-lease", path.stem.partition(".")[2], keep=kept)
        # A sleeping profile is not woken for this. It has the tabs again when it wakes.
        if answer["waiting"] if answer else profile.is_open() and not _is_ours_to_close(profile):
            return False
        path.unlink()
    return True


def _ask(profile: Profile, verb: str, schedule: str, **args: Any) -> Result | None:
    """None if no keeper is there."""
    caller = Caller(owner=owner_of(schedule), variables={SCHEDULE_VARIABLE: schedule})
    try:
        reply = KeeperClient(profile).ask(
            Request(verb, {"profile": profile.name, **args}, caller), wire.SILENCE_SECONDS
        )
    except wire.NotDelivered:
        return None
    if "failure" in reply:
        raise from_document(reply["failure"])
    result: Result = reply["result"]
    return result
