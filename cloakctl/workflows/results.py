"""The rows of one `wf map`: which have finished, and how."""

import contextlib
import os
import sys
import threading
import zlib
from array import array
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Self

import click
import orjson

from cloakctl.contract.declare import Result
from cloakctl.workflows.inputs import masked
from cloakctl.workflows.library import Bundle
from cloakctl.workflows.masking import Masker
from cloakctl.workflows.results_file import FORMAT, ResultsFile, append
from cloakctl.workflows.rows import Row
from cloakctl.workflows.settling import SETTLED
from registry.compat import keep_released_names
from registry.errors import BadFormat, OutcomeUnknown, Paused, Usage
from registry.files import sync_to_disk
from registry.hints import Hint, command

_REPORTED = (
    "ok", "outputs", "error", "code", "hint", "remedy", "sent", "acted", "expected", "got", "failedIn", "line",
    "healed", "log", "signedInAgain", "source", "statement", "page", "screenshot",
    "approval", "settled", "host", "durationMs",
)  # fmt: skip
_LISTED_ROWS = 100
_LOGIN_CODES = ("session_expired", "login_rejected", "needs_person", "vault_locked")


def reported(report: Result) -> Result:
    """The part of a run's report that a row keeps."""
    return {key: report[key] for key in _REPORTED if key in report}


def unknown_outcome(why: str) -> Result:
    hint = Hint(
        "Check whether it took effect, and say so with ",
        command("wf settle", out="OUT").with_flags(done=["INDEX"]),
        " or --to-do.",
    )
    return {"ok": False, **OutcomeUnknown(f"{why} It was not run again.", hint).document(), "sent": True}


def must_wait(report: Result) -> bool:
    """A person had the browser or the login was gone, and the row had sent nothing. That is no failure of its own."""
    return (report.get("code") == Paused.code or lacks_login(report)) and report.get("sent") is False


def lacks_login(report: Result) -> bool:
    """Every later row would fail too."""
    return report.get("code") in _LOGIN_CODES and not report.get("signedInAgain")


def shown_inputs(bundle: Bundle, row: Row) -> Any:
    masker = Masker()
    masker.learn(bundle.specs, row.inputs)
    return masker.mask(masked(bundle.specs, row.inputs))


def _mark(shown: Any) -> int:
    return zlib.crc32(orjson.dumps(shown, option=orjson.OPT_SORT_KEYS))


class Results:
    """It holds five bytes a row in memory. Rows may be started and finished from any thread."""

    def __init__(self, path: Path, bundle: Bundle, rows: Iterable[Row]) -> None:
        self.path = path
        self.job = os.urandom(8).hex()
        self.in_flight: dict[int, Result] = {}  # What an earlier call started and did not finish.
        self.succeeded = self.failed = self.skipped = self.retried = 0
        self.to_settle: list[int] = []  # Failed rows that may have sent something.
        self._bundle = bundle
        self.given: set[str] = set()  # The inputs that some row has a value for.
        self.profiles: set[str] = set()  # Those that finished rows ran in.
        self._marks = array("I")
        for row in rows:
            self._marks.append(_mark(shown_inputs(self._bundle, row)))
            self.given.update(row.inputs)
        self.total = len(self._marks)
        self._done = bytearray(self.total)
        self._file = ResultsFile(path)
        self._lock = threading.Lock()
        self._held = contextlib.ExitStack()

    @property
    def remaining(self) -> int:
        return self.total - self.succeeded - self.failed

    def is_done(self, row: Row) -> bool:
        if row.index >= self.total or _mark(shown_inputs(self._bundle, row)) != self._marks[row.index]:
            raise BadFormat("The input file changed during the run.", "Put it back as it was, and add --resume.")
        return bool(self._done[row.index])

    def open(self, resume: bool, retry_failed: bool) -> Self:
        with contextlib.ExitStack() as held:
            file = held.enter_context(self._file)
            if resume:
                self._read_back(retry_failed)
            else:
                file.journal.truncate(0)
                file.out.truncate(0)
            if not file.journal.seek(0, os.SEEK_END):
                append(file.journal, {"format": FORMAT, "workflow": self._bundle.name, "job": self.job})
            hidden = not sys.stderr.isatty()
            bar = click.progressbar(length=self.total, show_pos=True, file=sys.stderr, hidden=hidden)
            self._bar = held.enter_context(bar)
            self._bar.update(self.skipped)
            self._held = held.pop_all()
        return self

    def _read_back(self, retry_failed: bool) -> None:
        again = set()
        for result in self._file.results():
            self._require_same(result["index"], _mark(result["inputs"]))
            if retry_failed and self._may_repeat(result):
                again.add(result["index"])
            else:
                self._count(result["index"], result)
        self.skipped, self.retried = self.succeeded + self.failed, len(again)
        header, self.in_flight = self._file.read_journal(lambda at: at in again or self._done[at : at + 1] == b"\1")
        if header:
            self._adopt(header)
        for index, record in self.in_flight.items():
            self._require_same(index, record["mark"])
        if again:
            self._file.rewrite(lambda result: None if result["index"] in again else result)

    def _may_repeat(self, result: Result) -> bool:
        return not result["ok"] and (result.get("sent") is False or self._bundle.root["idempotent"])

    def _adopt(self, header: Result) -> None:
        if header["workflow"] != self._bundle.name:
            raise Usage(f"{self.path} holds results of {header['workflow']!r}.", "Choose another --out.")
        self.job = header["job"]

    def _require_same(self, index: int, mark: int) -> None:
        if not 0 <= index < self.total or self._marks[index] != mark:
            raise Usage(
                f"Row {index} is not what it was when {self.path} was written.",
                "To resume, keep the rows that ran, and --set, as they were. New rows go at the end."
                " If a totals row was run as data, add --keep-totals.",
            )

    def _count(self, index: int, report: Result) -> None:
        if not self._done[index]:
            self._done[index] = True
            self.profiles.update(filter(None, [report.get("profile")]))
            self.succeeded += report["ok"]
            self.failed += not report["ok"]
            if not report["ok"] and not self._may_repeat(report) and len(self.to_settle) < _LISTED_ROWS:
                self.to_settle.append(index)

    def start(self, row: Row, profile: str | None, **more: Any) -> None:
        """It is on disk before the row runs, so that not even a power cut lets a row run twice."""
        with self._lock:
            append(self._file.journal, {"index": row.index, "mark": self._marks[row.index], "profile": profile, **more})
        if not self._bundle.root["idempotent"]:
            sync_to_disk(self._file.journal.fileno())

    def take_back(self, row: Row) -> None:
        with self._lock:
            self._file.take_back(row.index)

    def finish(self, row: Row, profile: str | None, report: Result) -> None:
        line = {"index": row.index, "inputs": shown_inputs(self._bundle, row), "profile": profile}
        with self._lock:
            append(self._file.out, line | reported(report))
            self._count(row.index, line | report)
            self._bar.update(1)

    def finished(self) -> Iterator[Result]:
        """While no row is running."""
        return self._file.results()

    def in_order(self, rows: Iterable[Row]) -> Iterator[Result]:
        """While no row is running: each row's line. One that was never started has no `ok`."""
        offsets = self._file.offsets(self.total)
        started = self._file.read_journal(lambda index: bool(self._done[index]))[1]
        for row in rows:
            if self.is_done(row):
                yield self._file.result_at(offsets[row.index])
                continue
            line = {"index": row.index, "inputs": shown_inputs(self._bundle, row)}
            if start := started.get(row.index):
                cut_off = {"ok": False, "code": OutcomeUnknown.code, "error": "The map ended while this row ran."}
                line |= {"profile": start["profile"], **(SETTLED if start.get("settled") else cut_off)}
            yield line

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._held:
            if not self.remaining:
                sync_to_disk(self._file.out.fileno())
                self._file.journal.truncate(0)


keep_released_names(__name__)
