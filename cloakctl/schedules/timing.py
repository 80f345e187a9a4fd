"""When a schedule is due: by a cron expression in a time zone, or an interval after its last start."""

import contextlib
import itertools
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from registry.errors import Usage
from registry.processes import boot_id

_MACROS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_AMOUNT = re.compile(r"(\d{1,8}(?:\.\d{1,3})?) ?([smhdw]) ?", re.ASCII)
_MAX_INTERVAL = 366 * 86400
_MAX_CHARS = 500
_EARLY_SECONDS = 5  # Ticks are not exactly a minute apart, and a run must not slip by one for that.
_SMALL_CHANGE_SECONDS = 3 * 3600  # As in cron: a clock that goes back further than this was wrong before.
_KEPT_MARKS = 60


@dataclass(frozen=True)
class Instant:
    """A time by the clock, and by the count since boot, which setting the clock does not move."""

    wall: float
    uptime: float
    boot: str

    @classmethod
    def now(cls) -> "Instant":
        uptime = time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))
        return cls(time.time(), uptime, boot_id())

    def since(self, earlier: "Instant") -> float:
        """The larger of the two measures: the clock can be set back, and the count stops in a paused machine."""
        counted = self.uptime - earlier.uptime if self.boot == earlier.boot else self.uptime
        return max(self.wall - earlier.wall, counted)


def interval_seconds(text: str) -> float:
    word = text.strip().lower()
    is_amounts = len(word) <= _MAX_CHARS and not _AMOUNT.sub("", word)
    seconds = sum(float(count) * _UNITS[unit] for count, unit in _AMOUNT.findall(word)) if is_amounts else 0
    if not 1 <= seconds <= _MAX_INTERVAL:
        hint = "Write it like 15m, 1h30m or 7d, from 1s to 366d."
        raise Usage(f"{text[:80]!r} is not an interval.", hint, field="every")
    return seconds


def _expression(cron: str) -> str:
    """As cronsim must be given it, so that a job at certain hours runs once in an hour that is skipped or repeated."""
    parts = _MACROS.get(cron.strip().lower(), cron).split()
    if len(parts) != 5 or len(cron) > _MAX_CHARS:
        raise CronSimError("It must have five fields")
    if len(CronSim(" ".join(parts), datetime(2000, 1, 1)).hours) == 24:
        parts[1] = "*"
    else:  # cronsim goes by elapsed time wherever the minute or the hour starts with `*`.
        parts[:2] = re.sub(r"^\*", "0-59", parts[0]), re.sub(r"^\*", "0-23", parts[1])
    return " ".join(parts)


@dataclass
class Timing:
    tz: str
    cron: str | None = None
    every: str | None = None
    # For `cron`: the times that have had their run, and those at which it was added or resumed. The latest is last.
    marks: list[float] = field(default_factory=list)
    started: Instant | None = None  # For `every`.

    def check(self, now: Instant) -> None:
        if (self.cron is None) == (self.every is None):
            hint = "Pass one of them, such as --cron '0 9 * * mon' or --every 15m."
            raise Usage("A schedule takes either --cron or --every.", hint, field="cron")
        try:
            ZoneInfo(self.tz)
        except (LookupError, ValueError, OSError):
            raise Usage(f"{self.tz[:80]!r} is not a time zone.", "Write it like Europe/Berlin.", field="tz") from None
        if self.every is not None:
            interval_seconds(self.every)
            return
        try:
            if not next(self._times_after(now.wall), None):
                raise CronSimError("That date never comes")
        except (CronSimError, ValueError) as error:
            hint = "Give the minute, hour, day, month and weekday in quotes, such as '0 9 * * mon'."
            raise Usage(f"{str(self.cron)[:80]!r} is not a cron expression. {error}.", hint, field="cron") from None

    def local(self, seconds: float) -> datetime:
        return datetime.fromtimestamp(seconds, ZoneInfo(self.tz))

    def _times_after(self, seconds: float) -> Iterator[float]:
        times = (each.timestamp() for each in CronSim(_expression(str(self.cron)), self.local(seconds)))
        return (each for each in times if each > seconds)

    def _covered_until(self, now: float) -> float | None:
        """Marks in the future count only after a small change, or one wrong year would stop the schedule."""
        recent = [mark for mark in self.marks[-1:] if mark <= now + _SMALL_CHANGE_SECONDS]
        return max((*recent, *(mark for mark in self.marks if mark <= now)), default=None)

    def _unrun_after(self, seconds: float) -> Iterator[float]:
        return (each for each in self._times_after(seconds) if each not in self.marks)

    def _due_at(self, now: Instant) -> float:
        if self.every is not None:
            return now.wall + interval_seconds(self.every) - now.since(self.started) if self.started else now.wall
        covered = self._covered_until(now.wall)
        return next(self._unrun_after(now.wall if covered is None else covered), float("inf"))

    def is_due(self, now: Instant) -> bool:
        early = min(_EARLY_SECONDS, interval_seconds(self.every) / 12) if self.every is not None else 0
        return self._due_at(now) <= now.wall + early

    def upcoming(self, now: Instant, count: int) -> list[float]:
        """The first is now, if a run is due."""
        first = max(self._due_at(now), now.wall)
        if self.every is not None:
            return [first + number * interval_seconds(self.every) for number in range(count)]
        return [first, *itertools.islice(self._unrun_after(first), count - 1)] if first < float("inf") else []

    def from_now(self, now: Instant) -> "Timing":
        """Earlier times are not caught up."""
        return replace(self, marks=[*self.marks, now.wall][-_KEPT_MARKS:]) if self.cron is not None else self

    def anchored(self, now: Instant) -> "Timing":
        """After the clock went back past every mark, there has to be one to count from."""
        return self.from_now(now) if self._covered_until(now.wall) is None else self

    def after_run(self, began: Instant) -> "Timing":
        """That run stands for every time that was due when it began."""
        if self.every is not None:
            early = max(self._due_at(began) - began.wall, 0) if self.is_due(began) else 0
            return replace(self, started=Instant(began.wall + early, began.uptime + early, began.boot))
        if not self.is_due(began):
            return self
        latest = self._due_at(began)
        with contextlib.suppress(StopIteration):  # Not to step through years of minutes.
            before = next(CronSim(_expression(str(self.cron)), self.local(began.wall), reverse=True)).timestamp()
            latest = max(latest, before) if before <= began.wall else latest
        latest = max((latest, *itertools.takewhile(lambda each: each <= began.wall, self._times_after(latest))))
        return replace(self, marks=[*self.marks, latest][-_KEPT_MARKS:])
