"""The stored schedules: `schedules/NAME.json`, each with its job, its timing and its latest runs."""

import contextlib
import functools
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

import orjson

from cloakctl.contract.declare import Result
from cloakctl.schedules.job import Job
from cloakctl.schedules.timing import Instant, Timing
from registry.errors import BadFormat, NotFound, OutcomeUnknown, Usage
from registry.files import NewerFormat, folder_lock, read_json, try_lock, write_json
from registry.hints import Hint, command, did_you_mean
from registry.home import NAME, Home, check_name
from registry.processes import ProcessId
from registry.profiles import timestamp

FORMAT = 1
_KEPT_RUNS = 20


@dataclass
class Running:
    began: Instant
    manual: bool
    ticker: ProcessId


@dataclass
class Schedule:
    job: Job
    timing: Timing
    created: str
    paused: bool = False
    running: Running | None = None
    runs: list[dict[str, Any]] = field(default_factory=list)  # The latest is first.
    failures: int = 0  # In a row.

    def finish(self, outcome: Result) -> Result:
        """Record the run under way. Only this uses up its turn, so one that is put off stays due."""
        assert self.running
        began, trigger = self.running.began, "manual" if self.running.manual else "tick"
        run = {"at": timestamp(began.wall), "trigger": trigger, **outcome}
        self.timing, self.running = self.timing.after_run(began), None
        self.runs = [run, *self.runs][:_KEPT_RUNS]
        self.failures = 0 if run["ok"] else self.failures + 1
        return run


def killed(name: str) -> Result:
    hint = Hint("Check what it did. If it is to be repeated, run ", command("schedule run", name=name), ".")
    message = "The run was killed before it ended, and was not started again."
    return {"ok": False, "killed": True, "error": message, "code": OutcomeUnknown.code, "hint": str(hint)}


@functools.cache
def _validator() -> Any:
    import pydantic

    return pydantic.TypeAdapter(Schedule)


class Schedules:
    def __init__(self, home: Home) -> None:
        self.home = home
        self._folder = home.root / "schedules"

    def path(self, name: str) -> Path:
        return self._folder / f"{check_name(name, 'schedule')}.json"

    def log_path(self, name: str) -> Path:
        return self.path(name).with_suffix(".log")

    def locked(self) -> contextlib.AbstractContextManager[None]:
        return folder_lock(self.home.folder("schedules"))

    def run_lock(self, name: str) -> BinaryIO | None:
        """None while a run is under way. Call with the lock held, so that a mere look never passes for a run."""
        return try_lock(self.home.folder("runtime", "schedules") / f"{name}.lock")

    def names(self) -> list[str]:
        return sorted(path.stem for path in self._folder.glob("*.json") if NAME.fullmatch(path.stem))

    def read(self, name: str) -> Schedule:
        path = self.path(name)
        hint = Hint("Repair that file, or run ", command("schedule rm", name=name), " and add it again.")
        try:
            schedule: Schedule = _validator().validate_json(orjson.dumps(read_json(path, FORMAT)), strict=True)
            check_name(schedule.job.profile)
            schedule.job.check_kind()
            schedule.timing.check(now := Instant.now())
            schedule.timing.upcoming(now, 1)
            if not all(isinstance(run.get("ok"), bool) and "at" in run for run in schedule.runs):
                raise Usage("A run has no outcome.", "")
        except FileNotFoundError:
            listed = Hint(command("schedule list"), " shows them.")
            raise NotFound(f"There is no schedule {name!r}.", did_you_mean(name, self.names()) or listed) from None
        except NewerFormat:
            raise
        except BadFormat as error:
            raise BadFormat(error.message, hint) from None
        except Usage as error:
            raise BadFormat(f"{path} is damaged. {error.message}", hint) from None
        except (ValueError, OverflowError):
            raise BadFormat(f"{path} is damaged: a field is missing or has a wrong value.", hint) from None
        return schedule

    def write(self, name: str, schedule: Schedule) -> None:
        """Call with the lock held."""
        write_json(self.path(name), {"format": FORMAT, **asdict(schedule)})

    @contextlib.contextmanager
    def editing(self, name: str) -> Iterator[Schedule]:
        with self.locked():
            schedule = self.read(name)
            before = asdict(schedule)
            yield schedule
            if asdict(schedule) != before:
                self.write(name, schedule)

    def current(self, name: str) -> Schedule:
        """For showing: a run that has died appears as the next tick will record it."""
        if not (schedule := self.read(name)).running:
            return schedule
        with self.locked():
            if (schedule := self.read(name)).running and (lock := self.run_lock(name)):
                lock.close()
                schedule.finish(killed(name))
        return schedule
