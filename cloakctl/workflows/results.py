"""The output file of `wf map`, and the journal beside it that says which rows have been started."""

import contextlib
import fcntl
import os
import sys
import threading
import zlib
from array import array
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO, Self

import click
import orjson

from cloakctl.core.declare import Result
from cloakctl.workflows.inputs import masked
from cloakctl.workflows.library import Bundle
from cloakctl.workflows.masking import Masker
from cloakctl.workflows.rows import Row
from registry.errors import BadFormat, Exists, OutcomeUnknown, Usage
from registry.files import check_format

FORMAT = 1
_REPORTED = ("ok", "outputs", "error", "code", "hint", "failedIn", "line", "healed", "log", "host", "durationMs")


def reported(report: Result) -> Result:
    """The part of a run's report that a row keeps."""
    return {key: report[key] for key in _REPORTED if key in report}


def unknown_outcome(why: str) -> Result:
    hint = 'Check whether it took effect. If it is safe to repeat, say "idempotent": True in META.'
    return {"ok": False, **OutcomeUnknown(f"{why} It was not run again.", hint).document()}


def _mark(shown: Any) -> int:
    return zlib.crc32(orjson.dumps(shown, option=orjson.OPT_SORT_KEYS))


def _write(file: BinaryIO, record: Result) -> None:
    file.write(orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE))
    file.flush()


def _whole_lines(file: BinaryIO) -> Iterator[bytes]:
    """A line that a crash tore is cut off, so that the next one starts clean."""
    file.seek(end := 0)
    for line in file:
        if not line.endswith(b"\n"):
            file.truncate(end)
            return
        end += len(line)
        yield line


class Results:
    """It holds five bytes a row in memory. Rows may be started and finished from any thread."""

    def __init__(self, path: Path, bundle: Bundle, rows: Iterable[Row]) -> None:
        self.path = path
        self.job = os.urandom(8).hex()
        self.in_flight: dict[int, Result] = {}  # What an earlier call started and did not finish.
        self.succeeded = self.failed = self.skipped = 0
        self._bundle = bundle
        self._marks = array("I", (_mark(self._shown(row)) for row in rows))
        self.total = len(self._marks)
        self._done = bytearray(self.total)
        self._journal_path = path.with_name(path.name + ".started")
        self._lock = threading.Lock()
        self._held = contextlib.ExitStack()

    def _shown(self, row: Row) -> Any:
        masker = Masker()
        masker.learn(self._bundle.specs, row.inputs)
        return masker.mask(masked(self._bundle.specs, row.inputs))

    @property
    def remaining(self) -> int:
        return self.total - self.succeeded - self.failed

    def is_done(self, row: Row) -> bool:
        if row.index >= self.total or _mark(self._shown(row)) != self._marks[row.index]:
            raise BadFormat("The input file changed during the run.", "Put it back as it was, and add --resume.")
        return bool(self._done[row.index])

    def open(self, resume: bool) -> Self:
        with contextlib.ExitStack() as held:
            self._out = held.enter_context(self._opened(self.path))
            try:
                fcntl.flock(self._out, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise Exists(f"Another `wf map` is writing {self.path}.", "Wait, or choose another --out.") from None
            self._journal = held.enter_context(self._opened(self._journal_path))
            if resume:
                self._read_back()
            else:
                self._journal.truncate(0)
                self._out.truncate(0)
            if not self._journal.seek(0, os.SEEK_END):
                _write(self._journal, {"format": FORMAT, "workflow": self._bundle.name, "job": self.job})
            hidden = not sys.stderr.isatty()
            bar = click.progressbar(length=self.total, show_pos=True, file=sys.stderr, hidden=hidden)
            self._bar = held.enter_context(bar)
            self._bar.update(self.skipped)
            self._held = held.pop_all()
        return self

    @staticmethod
    def _opened(path: Path) -> BinaryIO:
        return open(os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND | os.O_NOFOLLOW, 0o600), "a+b")

    def _read_back(self) -> None:
        self._out.seek(0)
        if (start := self._out.read(9)) != b'{"index":'[: len(start)]:
            raise self._foreign(self.path, 1)
        for number, line in enumerate(_whole_lines(self._out), 1):
            try:
                result = orjson.loads(line)
                self._require_same(result["index"], _mark(result["inputs"]))
                self._count(result["index"], result["ok"])
            except (ValueError, KeyError, TypeError):
                raise self._foreign(self.path, number) from None
        self.skipped = self.succeeded + self.failed
        for number, line in enumerate(_whole_lines(self._journal), 1):
            try:
                record = orjson.loads(line)
                if number == 1:
                    self._adopt(check_format(record, self._journal_path, FORMAT))
                elif record.get("takenBack"):
                    self.in_flight.pop(record["index"], None)
                elif not (record["index"] < self.total and self._done[record["index"]]):
                    self._require_same(record["index"], record["mark"])
                    self.in_flight[record["index"]] = record
            except (ValueError, KeyError, TypeError):
                raise self._foreign(self._journal_path, number) from None

    def _adopt(self, header: Result) -> None:
        if header["workflow"] != self._bundle.name:
            raise Usage(f"{self.path} holds results of {header['workflow']!r}.", "Choose another --out.")
        self.job = header["job"]

    def _foreign(self, path: Path, line: int) -> BadFormat:
        return BadFormat(f"Line {line} of {path} was not written by `wf map`.", "Repair it, or choose another --out.")

    def _require_same(self, index: int, mark: int) -> None:
        if not 0 <= index < self.total or self._marks[index] != mark:
            raise Usage(
                f"Row {index} is not what it was when {self.path} was written.",
                "To resume, keep the rows that ran, and --set, as they were. New rows go at the end.",
            )

    def _count(self, index: int, ok: bool) -> None:
        if not self._done[index]:
            self._done[index] = True
            self.succeeded += bool(ok)
            self.failed += not ok

    def start(self, row: Row, profile: str | None, **more: Any) -> None:
        """It is on disk before the row runs, so that not even a power cut lets a row run twice."""
        with self._lock:
            _write(self._journal, {"index": row.index, "mark": self._marks[row.index], "profile": profile, **more})
        if not self._bundle.root["idempotent"]:
            os.fsync(self._journal.fileno())

    def take_back(self, row: Row) -> None:
        """It may start afresh, so a later call need not ask how it ended."""
        with self._lock:
            _write(self._journal, {"index": row.index, "takenBack": True})

    def finish(self, row: Row, profile: str | None, report: Result) -> None:
        line = {"index": row.index, "inputs": self._shown(row), "profile": profile}
        with self._lock:
            _write(self._out, line | reported(report))
            self._count(row.index, report["ok"])
            self._bar.update(1)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._held:
            os.fsync(self._out.fileno())
            if not self.remaining:
                self._journal_path.unlink(missing_ok=True)
