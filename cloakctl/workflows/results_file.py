"""The two files of a map on disk: its results, and the journal that says which rows have been started."""

import contextlib
import fcntl
import os
from array import array
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO, Self

import orjson

from cloakctl.contract.declare import Result
from registry.errors import BadFormat, Exists
from registry.files import atomic_file, check_format, sync_to_disk

FORMAT = 1
UNWRITTEN_SUFFIXES = (".xls", ".xlsm", ".xlsb", ".ods")
_SHEET_SUFFIXES = (".csv", ".xlsx")
_FIRST_BYTES = b'{"index":'


def journal_of(record: Path) -> Path:
    return record.with_name(record.name + ".started")


def beside_sheet(out: Path) -> Path | None:
    """Where the JSON Lines go, if `out` is named like a spreadsheet."""
    return out.with_name(out.name + ".jsonl") if out.suffix.lower() in _SHEET_SUFFIXES else None


def record_of(out: Path) -> Path:
    """The JSON Lines file of a map that may have begun. Earlier releases wrote it to `out`, whatever its name."""
    if not (record := beside_sheet(out)):
        return out
    if out.is_file() and not record.exists():
        with out.open("rb") as file:
            if file.read(len(_FIRST_BYTES)) == _FIRST_BYTES or journal_of(out).exists():
                return out
    return record


def append(file: BinaryIO, record: Result) -> None:
    file.write(orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE))
    file.flush()


def _opened(path: Path) -> BinaryIO:
    return open(os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND | os.O_NOFOLLOW, 0o600), "a+b")


def _foreign(path: Path, line: int) -> BadFormat:
    return BadFormat(f"Line {line} of {path} was not written by `wf map`.", "Repair it, or choose another --out.")


def _records(file: BinaryIO, path: Path, keys: Callable[[int, Result], dict[str, type]]) -> Iterator[Result]:
    """A line that a crash tore is cut off, so that the next one starts clean."""
    file.seek(end := 0)
    for number, line in enumerate(file, 1):
        if not line.endswith(b"\n"):
            file.truncate(end)
            return
        end += len(line)
        try:
            record = orjson.loads(line)
        except orjson.JSONDecodeError:
            raise _foreign(path, number) from None
        if not isinstance(record, dict) or not all(
            isinstance(record.get(k), t) for k, t in keys(number, record).items()
        ):
            raise _foreign(path, number)
        yield record


class ResultsFile:
    """One process at a time has it open."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.journal_path = journal_of(path)
        self._held = contextlib.ExitStack()

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as held:
            self.out = held.enter_context(_opened(self.path))
            try:
                fcntl.flock(self.out, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if not os.path.samestat(os.fstat(self.out.fileno()), self.path.stat()):
                    raise BlockingIOError  # Its holder has just rewritten it.
            except BlockingIOError:
                raise Exists(f"Another `wf map` is writing {self.path}.", "Wait, or choose another --out.") from None
            self.journal = held.enter_context(_opened(self.journal_path))
            self._held = held.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        with self._held:
            sync_to_disk(self.out.fileno())
            if not os.fstat(self.journal.fileno()).st_size:
                self.journal_path.unlink(missing_ok=True)

    def results(self) -> Iterator[Result]:
        self.out.seek(0)
        if (start := self.out.read(len(_FIRST_BYTES))) != _FIRST_BYTES[: len(start)]:
            raise _foreign(self.path, 1)
        return _records(self.out, self.path, lambda *_: {"index": int, "inputs": dict, "ok": bool})

    def offsets(self, total: int) -> "array[int]":
        """Where each row's line begins, or -1."""
        found, start = array("q", [-1]) * total, 0
        for result in self.results():
            found[result["index"]], start = start, self.out.tell()
        return found

    def result_at(self, offset: int) -> Result:
        self.out.seek(offset)
        result: Result = orjson.loads(self.out.readline())
        return result

    def read_journal(self, is_done: Callable[[int], bool]) -> tuple[Result | None, dict[int, Result]]:
        """Its header, and the rows that were started and have no result."""

        def keys(number: int, record: Result) -> dict[str, type]:
            if number == 1:
                check_format(record, self.journal_path, FORMAT)
                return {"workflow": str, "job": str}
            return {"index": int} if record.get("takenBack") else {"index": int, "mark": int}

        records = _records(self.journal, self.journal_path, keys)
        in_flight: dict[int, Result] = {}
        header = next(records, None)
        for record in records:
            if record.get("takenBack"):
                in_flight.pop(record["index"], None)
            elif not is_done(record["index"]):
                in_flight[record["index"]] = record
        return header, in_flight

    def take_back(self, index: int) -> None:
        """The row may start afresh, so a later call need not ask how it ended."""
        if self.journal.seek(0, os.SEEK_END):
            append(self.journal, {"index": index, "takenBack": True})

    def rewrite(self, change: Callable[[Result], Result | None]) -> None:
        """Each row keeps one line. One that is dropped has to run again."""
        with atomic_file(self.path) as draft:
            for result in self.results():
                if changed := change(result):
                    draft.write(orjson.dumps(changed, option=orjson.OPT_APPEND_NEWLINE))
                else:
                    self.take_back(result["index"])
            sync_to_disk(self.journal.fileno())
            fcntl.flock(draft, fcntl.LOCK_EX)  # The lock lasts for as long as the copy of this descriptor.
            self._held.callback(os.close, os.dup(draft.fileno()))
        self.out = self._held.enter_context(_opened(self.path))
