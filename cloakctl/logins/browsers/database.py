"""Reading a database that another program has open, without locking it or creating anything beside it."""

import contextlib
import shutil
import sqlite3
import tempfile
from pathlib import Path
from typing import Any

from registry.errors import BadFormat, ProfileBusy

Row = dict[str, Any]
_PARTS = ("", "-wal", "-journal")  # Recent writes are in the first; the second undoes a half-made one.
_ATTEMPTS = 5


def read_tables(path: Path, *tables: str) -> list[list[Row]]:
    with tempfile.TemporaryDirectory(prefix="cloakctl-import-") as folder:
        copy = Path(folder, "copy")
        _copy_at_rest(path, copy)
        try:
            with contextlib.closing(sqlite3.connect(copy)) as database:
                database.row_factory = sqlite3.Row
                database.text_factory = _text_or_bytes
                return [[dict(row) for row in database.execute(f"SELECT * FROM {table}")] for table in tables]
        except sqlite3.DatabaseError as error:
            hint = "Check that the source names the browser that wrote it."
            raise BadFormat(f"{path} is not this browser's cookie database: {error}.", hint) from None


def _text_or_bytes(data: bytes) -> str | bytes:
    """SQLite lets a text column hold anything, and one such cell must not fail the whole table."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data


def _copy_at_rest(path: Path, copy: Path) -> None:
    for _ in range(_ATTEMPTS):
        before = _stamps(path)
        for part in _PARTS:
            Path(f"{copy}{part}").unlink(missing_ok=True)
            with contextlib.suppress(FileNotFoundError):
                shutil.copyfile(f"{path}{part}", f"{copy}{part}")
        if _stamps(path) == before:
            return
    raise ProfileBusy(f"{path} kept changing while it was being copied.", "Try again, or quit that browser first.")


def _stamps(path: Path) -> list[tuple[str, int, int]]:
    found = []
    for part in _PARTS:
        with contextlib.suppress(FileNotFoundError):
            status = Path(f"{path}{part}").stat()
            found.append((part, status.st_size, status.st_mtime_ns))
    return found
