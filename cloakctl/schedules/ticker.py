"""Starting the runs that are due, each once and in a process of its own."""

import contextlib
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import BinaryIO, Self

import orjson

from cloakctl.contract.declare import Result
from cloakctl.contract.gates import UNGATED, Gates
from cloakctl.location import PACKAGES
from cloakctl.notifications.outbox import retry_pending
from cloakctl.schedules import alerts
from cloakctl.schedules.health import note_tick
from cloakctl.schedules.leases import settle_all
from cloakctl.schedules.store import Running, Schedule, Schedules, killed
from cloakctl.schedules.timing import Instant
from registry.errors import CloakError, NotFound, explain
from registry.home import Home
from registry.processes import ProcessId

_POLL_SECONDS = 0.05
_TICK_SECONDS = 2.0  # For a ticker that stays.
_POSTPONED_SECONDS = 30
_TIDY_SECONDS = 10  # What a run that is being stopped gets to record that, and to close its profile.


@dataclass
class _Run:
    process: "subprocess.Popen[bytes]"
    lock: BinaryIO


class Ticker:
    """Leaving its `with` block stops the runs that are still under way."""

    def __init__(self, home: Home) -> None:
        self.ran: list[Result] = []
        self.problems: dict[str, Result] = {}  # Schedules that could not be started.
        self._home = home
        self._schedules = Schedules(home)
        self._runs: dict[str, _Run] = {}
        self._not_before: dict[str, float] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for run in self._runs.values():
            run.process.terminate()
        deadline = time.monotonic() + _TIDY_SECONDS
        while self._runs:
            if time.monotonic() > deadline:
                for run in self._runs.values():
                    run.process.kill()
            self._collect()

    def tick(self) -> None:
        note_tick(self._home)
        for name in self._schedules.names():
            try:
                if name not in self._runs and time.monotonic() >= self._not_before.get(name, 0):
                    self.start(name)
            except NotFound:
                continue
            except Exception as error:  # Whatever is wrong with one, the others run.
                self.problems[name] = {"name": name, **explain(error).document()}
                alerts.announce_unstartable(self._home, name, explain(error))
        settle_all(self._home)
        retry_pending(self._home)

    def start(self, name: str, *, manual: bool = False, gates: Gates = UNGATED) -> bool:
        """Returns whether a run began. A manual one need not be due."""
        deadline = time.monotonic() + _TIDY_SECONDS
        while True:
            with self._schedules.locked():
                schedule = self._schedules.read(name)
                if lock := self._schedules.run_lock(name):
                    with contextlib.ExitStack() as unless_started:
                        unless_started.enter_context(lock)
                        if started := self._claim(name, schedule, manual):
                            self._runs[name] = _Run(self._spawn(name, schedule, lock, gates), lock)
                            unless_started.pop_all()
                    return started
            # A run whose tick has died is stopping, and one that is recorded is only closing its profile.
            is_ending = not schedule.running.ticker.alive if schedule.running else manual
            if not is_ending or time.monotonic() > deadline:
                return False
            time.sleep(_POLL_SECONDS)

    def _claim(self, name: str, schedule: Schedule, manual: bool) -> bool:
        """The claim is on disk before the run starts, so no crash can make it run twice."""
        self._record_if_killed(name, schedule)
        now, before = Instant.now(), schedule.timing
        schedule.timing = before.anchored(now)
        if manual or (not schedule.paused and schedule.timing.is_due(now)):
            schedule.running = Running(now, manual, ProcessId.of(os.getpid()))
        if schedule.running or schedule.timing != before:
            self._schedules.write(name, schedule)
        return bool(schedule.running)

    def _record_if_killed(self, name: str, schedule: Schedule) -> Result | None:
        """Call with the run's lock, and with no process of it left."""
        if not schedule.running:
            return None
        alerts.announce(self._home, name, schedule, killed(name))
        record = schedule.finish(killed(name))
        self._schedules.write(name, schedule)
        return record

    def _spawn(self, name: str, schedule: Schedule, lock: BinaryIO, gates: Gates) -> "subprocess.Popen[bytes]":
        with open(os.open(self._schedules.log_path(name), os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as log:
            process = subprocess.Popen(
                [sys.executable, "-m", "cloakctl.schedules.runner", name],
                cwd=PACKAGES,
                env=schedule.job.process_environment(self._home),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                bufsize=0,
                pass_fds=[lock.fileno()],
                start_new_session=True,
            )
        assert process.stdin
        with contextlib.suppress(BrokenPipeError):
            process.stdin.write(orjson.dumps(gates.document(), option=orjson.OPT_APPEND_NEWLINE))
        return process

    def wait(self, until: Callable[[], bool], *, keep_ticking: bool = False) -> None:
        """It also returns once no run is under way."""
        ticked = time.monotonic()
        while self._runs and not until():
            self._collect()
            if keep_ticking and self._runs and time.monotonic() - ticked > _TICK_SECONDS:
                self.tick()
                ticked = time.monotonic()

    def _collect(self) -> None:
        time.sleep(_POLL_SECONDS)
        for name in [name for name, run in self._runs.items() if run.process.poll() is not None]:
            run = self._runs.pop(name)
            with run.lock, run.process:
                assert run.process.stdout
                printed, record = run.process.stdout.read(), killed(name)
                with contextlib.suppress(CloakError, OSError), self._schedules.locked():
                    schedule = self._schedules.read(name)
                    record = self._record_if_killed(name, schedule) or next(iter(schedule.runs), record)
            with contextlib.suppress(orjson.JSONDecodeError):
                record = orjson.loads(printed)
            if record.get("postponed"):
                self._not_before[name] = time.monotonic() + _POSTPONED_SECONDS
            if not printed:
                settle_all(self._home)
            self.ran.append({"name": name, **record})


@contextlib.contextmanager
def ticking(home: Home) -> Iterator[None]:
    """Tick in a thread while the block runs, for a server that stays up."""
    stopping = threading.Event()

    def loop() -> None:
        with Ticker(home) as ticker:
            while not stopping.is_set():
                with contextlib.suppress(CloakError, OSError):  # Such as a full disk, which may pass.
                    ticker.tick()
                    ticker.wait(stopping.is_set, keep_ticking=True)
                ticker.ran.clear()
                stopping.wait(_TICK_SECONDS)

    (thread := threading.Thread(target=loop, daemon=True)).start()
    try:
        yield
    finally:
        stopping.set()
        thread.join(2 * _TIDY_SECONDS)
