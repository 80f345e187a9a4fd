"""`wf map` on this machine: a few jobs, each with one runner and one tab a profile, take rows in turn."""

import threading
import time
from collections.abc import Iterator
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import dataclass

from cloakctl.client.cancel import on_cancel
from cloakctl.contract.call import Call
from cloakctl.contract.declare import Result
from cloakctl.workflows.library import Bundle
from cloakctl.workflows.process import RunnerProcess
from cloakctl.workflows.results import Results, lacks_login, must_wait, unknown_outcome
from cloakctl.workflows.rows import Row, RowFile
from cloakctl.workflows.settling import SETTLED
from cloakctl.workflows.stopping import StopConditions
from registry.compat import keep_released_names
from registry.errors import Interrupted, Usage

MAX_JOBS = 64
# After one of these every row would fail, so the job ends and leaves its rows to the others, or to --resume.
FATAL_CODES = ("not_open", "no_profile", "low_memory", "launch_failed", "engine_missing", "paused", "disk_full")


class RateLimiter:
    def __init__(self, rate: float | None) -> None:
        self._gap = 1 / rate if rate else 0
        self._next = 0.0

    def wait_seconds(self) -> float:
        return max(0, self._next - time.monotonic())

    def note_start(self) -> None:
        self._next = time.monotonic() + self._gap


@dataclass(frozen=True)
class Plan:
    bundle: Bundle
    rows: RowFile
    profiles: list[str]
    jobs: int | None
    rate_limiter: RateLimiter
    seconds: float  # For each row.
    stop_conditions: StopConditions

    def settles_as_unknown(self, results: Results, row: Row) -> bool:
        """Close a row that an earlier call left in flight, unless it is safe to repeat."""
        started = results.in_flight.get(row.index)
        if not started or (self.bundle.root["idempotent"] and not started.get("settled")):
            return False
        report = unknown_outcome("The row was in flight when an earlier `wf map` ended.")
        results.finish(row, started["profile"], SETTLED if started.get("settled") else report)
        return True


class LocalMap:
    def __init__(self, call: Call, plan: Plan) -> None:
        count = plan.jobs or min(MAX_JOBS, len(plan.profiles)) or 1
        if count > MAX_JOBS:
            raise Usage(f"One machine runs at most {MAX_JOBS} jobs.", "Lower --jobs, or use --broker.", field="jobs")
        self._plan = plan
        self._runners = [RunnerProcess(call.home, call.caller, plan.bundle, own_tab=True) for _ in range(count)]
        self._turn = threading.Lock()
        self._stopping = threading.Event()
        self._reason: Result = {}

    def run(self, results: Results) -> Result:
        """Returns why rows remain, if any do."""
        rows = (row for row in self._plan.rows if not results.is_done(row))
        with ThreadPoolExecutor(len(self._runners)) as pool, on_cancel(self._stop):
            try:
                jobs = [pool.submit(self._work, number, rows, results) for number in range(len(self._runners))]
                for job in wait(jobs, return_when=FIRST_EXCEPTION).done:
                    job.result()
                if self._stopping.is_set():
                    raise Interrupted("The map was cancelled.", "Run it again with --resume.")
            finally:
                self._stop()
        return self._plan.stop_conditions.reason or self._reason

    def _stop(self) -> None:
        self._stopping.set()
        for runner in self._runners:
            runner.cancel()

    def _take(self, rows: Iterator[Row], results: Results) -> Row | None:
        with self._turn:
            stop_conditions = self._plan.stop_conditions
            waiting = () if stop_conditions.is_on else rows
            row = next((row for row in waiting if not self._plan.settles_as_unknown(results, row)), None)
            if not row or self._stopping.wait(self._plan.rate_limiter.wait_seconds()) or stop_conditions.is_on:
                return None
            stop_conditions.note_start()
            self._plan.rate_limiter.note_start()
            return row

    def _work(self, number: int, rows: Iterator[Row], results: Results) -> None:
        plan = self._plan
        own = plan.profiles[number % len(plan.profiles)] if plan.profiles else None
        with self._runners[number] as runner:
            while row := self._take(rows, results):
                profile = row.profile or own
                results.start(row, profile)
                report = runner.run(profile, row.inputs, plan.seconds)
                if must_wait(report):
                    results.take_back(row)
                else:
                    results.finish(row, profile, report)
                    plan.stop_conditions.note_end(report)
                if report.get("code") in FATAL_CODES or lacks_login(report):
                    self._reason = {key: report[key] for key in ("error", "code", "hint")}
                    if not row.profile:
                        return


keep_released_names(__name__)
