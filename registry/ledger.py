"""A worker's durable record of the rows that it has started and finished. It makes a second delivery harmless."""

import os
import sqlite3
import time
from dataclasses import dataclass
from typing import Any

import orjson

from registry.compat import keep_released_names
from registry.files import check_format
from registry.home import Home
from registry.processes import ProcessId

FORMAT = 1
KEPT_DAYS = 30
_SCHEMA = f"""
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS identity (one INTEGER PRIMARY KEY, id TEXT);
INSERT OR IGNORE INTO identity VALUES (1, lower(hex(randomblob(8))));
CREATE TABLE IF NOT EXISTS rows (ticket TEXT PRIMARY KEY, at REAL, pid INTEGER, born TEXT, starts INTEGER, report BLOB);
PRAGMA user_version = {FORMAT};
"""


@dataclass(frozen=True)
class RowStatus:
    """How a row stood before this delivery."""

    starts: int = 0
    report: dict[str, Any] | None = None
    running: bool = False


class RowLedger:
    """One for each process, which runs one row at a time."""

    def __init__(self, home: Home) -> None:
        path = home.folder("fleet") / "ledger.sqlite"
        path.touch(0o600)
        self._me = ProcessId.of(os.getpid())
        self._db = sqlite3.connect(path, timeout=60, isolation_level=None)
        version = self._db.execute("PRAGMA user_version").fetchone()[0]
        check_format({"format": version}, path, FORMAT)
        if not version:
            self._db.executescript(_SCHEMA)
        self._db.execute("PRAGMA synchronous = FULL")
        self.id: str = self._db.execute("SELECT id FROM identity").fetchone()[0]

    def begin(self, ticket: str) -> RowStatus:
        """Unless the row has finished or is running, it is now marked as started by this process."""
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            found = self._db.execute(
                "SELECT pid, born, starts, report FROM rows WHERE ticket = ?", (ticket,)
            ).fetchone()
            pid, born, starts, report = found or (0, None, 0, None)
            if report:
                return RowStatus(starts, orjson.loads(report))
            if (holder := ProcessId(pid, born)) != self._me and holder.alive:
                return RowStatus(starts, running=True)
            row = ticket, time.time(), self._me.pid, self._me.started, starts + 1
            self._db.execute("REPLACE INTO rows VALUES (?, ?, ?, ?, ?, NULL)", row)
        return RowStatus(starts)

    def finish(self, ticket: str, report: dict[str, Any]) -> None:
        self._db.execute("UPDATE rows SET report = ? WHERE ticket = ?", (orjson.dumps(report), ticket))

    def prune(self) -> None:
        self._db.execute("DELETE FROM rows WHERE at < ?", (time.time() - KEPT_DAYS * 86400,))

    def close(self) -> None:
        self._db.close()


keep_released_names(__name__)
