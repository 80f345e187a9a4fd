"""When `wf map` starts no more rows."""

import threading

from cloakctl.contract.declare import Result
from registry.errors import UnexpectedOutcome

UNEXPECTED_IN_A_ROW = 5


class StopConditions:
    def __init__(self, limit: int | None, max_failures: int | None) -> None:
        self.reason: Result = {}
        self.failures = 0
        self._starts_left = limit
        self._max_failures = max_failures
        self._streak = 0
        self._lock = threading.Lock()

    @property
    def is_at_limit(self) -> bool:
        return self._starts_left == 0

    @property
    def is_on(self) -> bool:
        return bool(self.reason) or self.is_at_limit

    def note_start(self, count: int = 1) -> None:
        if self._starts_left is not None:
            self._starts_left -= count

    def note_end(self, report: Result) -> None:
        with self._lock:
            self._count(report)

    def _count(self, report: Result) -> None:
        self.failures += not report["ok"]
        self._streak = self._streak + 1 if report.get("code") == UnexpectedOutcome.code else 0
        if self.reason or report["ok"]:
            return
        if self._streak >= UNEXPECTED_IN_A_ROW:
            why = f"{self._streak} rows in a row had an unexpected outcome"
        elif self._max_failures and self.failures >= self._max_failures:
            why = f"--max-failures {self._max_failures} was reached"
        else:
            return
        hint = "Mend the cause. --retry-failed also runs again the failed rows that sent nothing."
        self.reason = {
            "error": f"Stopped, since {why}. The last: {report['error']}",
            "code": report["code"],
            "hint": hint,
        }
