"""The login journal: cookies and localStorage, as an append-only file of changes.

The first line is `{"format": 1}`. Each later line is one change, with any of these keys:
`cookies` (set), `dropped` (cookie keys), `storage` (`{storage key: {name: value or null}}`), `changedAt`
(`{storage key: time}`), `store` (the browser that wrote it) and `clean` (whether it then exited with all saved).
"""

import os
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson

from registry.files import check_format, json_lines, write_bytes

FORMAT = 1
# Chromium may hold back a busy origin's writes for many minutes. Older changes are on its disk.
UNFLUSHED_SECONDS = 3600
_COMPACT_SLACK = 1 << 18

# CDP's cookie fields. `domain` starts with a dot unless it is host-only; `expires` is -1 for a session cookie.
Cookie = dict[str, Any]
# An origin, or `ORIGIN^0TOP_LEVEL_SITE` for a third-party frame's partition, to its items.
Storage = dict[str, dict[str, str]]


def cookie_key(cookie: Cookie) -> str:
    partition = cookie.get("partitionKey") or {}
    scope = (partition.get("topLevelSite", ""), "cross" if partition.get("hasCrossSiteAncestor") else "")
    return "\t".join((cookie["domain"], cookie["path"], cookie["name"], *scope))


def storable(value: str) -> str:
    """Compressors fill localStorage with half surrogate pairs, which UTF-8 cannot hold."""
    try:
        value.encode()
    except UnicodeEncodeError:
        return "\0utf16:" + value.encode("utf-16-be", "surrogatepass").hex()
    return value


def is_session_cookie(cookie: Cookie) -> bool:
    return bool(cookie.get("expires", -1) <= 0)


def jar_fingerprint(cookies: Iterable[Cookie]) -> str:
    import hashlib  # It loads OpenSSL, which most commands never need.

    pairs = sorted((cookie_key(cookie), cookie["value"]) for cookie in cookies)
    return hashlib.sha256(orjson.dumps(pairs)).hexdigest()[:12]


@dataclass(frozen=True)
class Restore:
    """What a browser must be given before it loads a page."""

    cookies: list[Cookie]
    replace_jar: bool
    storage: Storage


@dataclass
class LastChanges:
    """When this run of the browser last got something that it must write to its own store."""

    cookies: float = 0
    storage: float = 0

    def note_cookies(self, changed: Iterable[Cookie]) -> None:
        if not all(map(is_session_cookie, changed)):
            self.cookies = time.time()


class Journal:
    """Changes gather in memory and reach the file at `commit`. Only the profile's keeper commits."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.cookies: dict[str, Cookie] = {}
        self.storage: Storage = {}
        self.last_changes = LastChanges()
        self._changed_at: dict[str, float] = {}
        self._store: str | None = None
        self._clean = True
        self._pending: dict[str, Any] = {}
        self._size = self._compacted_size = 0
        self._unsynced = False
        if path.exists():
            records = json_lines(path.read_bytes())
            check_format(next(records, None), path, FORMAT)
            for record in records:
                self._replay(record)

    def _replay(self, record: dict[str, Any]) -> None:
        for key in record.get("dropped", ()):
            self.cookies.pop(key, None)
        self.cookies.update((cookie_key(cookie), cookie) for cookie in record.get("cookies", ()))
        for key, changes in record.get("storage", {}).items():
            merged = {**self.storage.get(key, {}), **changes}
            self.storage[key] = {name: value for name, value in merged.items() if value is not None}
        self._changed_at.update(record.get("changedAt", {}))
        self._store = record.get("store", self._store)
        self._clean = record.get("clean", self._clean)
        if record.get("clean"):
            self._changed_at.clear()

    def plan_restore(self, store: str | None) -> Restore:
        """`store` names the browser's own on-disk store; None means that it has none."""
        now = time.time()
        live = [cookie for cookie in self.cookies.values() if is_session_cookie(cookie) or cookie["expires"] > now]
        if store is None or self._store not in (None, store):
            return Restore(live, True, dict(self.storage))
        if self._clean:
            return Restore([cookie for cookie in live if is_session_cookie(cookie)], False, {})
        horizon = max(self._changed_at.values(), default=0) - UNFLUSHED_SECONDS
        recent = [key for key, at in self._changed_at.items() if at >= horizon]
        return Restore(live, True, {key: self.storage.get(key, {}) for key in recent})

    def begin(self, store: str | None, restored: Restore) -> None:
        """From here until `end`, a restart trusts the journal over the browser."""
        self._store, self._clean = store or "memory", False
        self._changed_at = dict.fromkeys(restored.storage, time.time())  # The rewrite itself may not be flushed.
        self._compact()

    def end(self) -> None:
        """The browser exited well, and its own store is complete."""
        self._pending["clean"] = self._clean = True
        self._changed_at.clear()
        self.commit()
        self.sync()

    def note_jar(self, cookies: Iterable[Cookie]) -> None:
        jar = {cookie_key(cookie): cookie for cookie in cookies}
        if jar != self.cookies:
            touched = [key for key in jar.keys() | self.cookies.keys() if jar.get(key) != self.cookies.get(key)]
            self.last_changes.note_cookies(side[key] for side in (jar, self.cookies) for key in touched if key in side)
            self._pending.setdefault("touched", set()).update(touched)
            self.cookies = jar

    def note_items(self, key: str, changes: Mapping[str, str | None], *, whole: bool = False) -> None:
        """A None removes an item. With `whole`, so does not being mentioned."""
        items = self.storage.get(key, {})
        if whole:
            changes = {**dict.fromkeys(items), **changes}
        changes = {name: value for name, value in changes.items() if items.get(name) != value}
        if changes:
            self._replay({"storage": {key: changes}, "changedAt": {key: time.time()}})
            self._pending.setdefault("storage", {}).setdefault(key, {}).update(changes)
            self._pending.setdefault("changedAt", {})[key] = self.last_changes.storage = self._changed_at[key]

    def commit(self) -> None:
        """Hand the changes to the kernel. On failure the file stays whole and the next commit tries again."""
        if not self._pending:
            return
        if self._size > 2 * self._compacted_size + _COMPACT_SLACK:
            self._compact()
            return
        record = dict(self._pending)
        if touched := record.pop("touched", None):
            record["cookies"] = [self.cookies[key] for key in touched if key in self.cookies]
            record["dropped"] = [key for key in touched if key not in self.cookies]
        self._append(orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE))
        self._pending = {}

    def _append(self, line: bytes) -> None:
        try:
            with self.path.open("ab") as file:
                file.write(line)
        except OSError as error:
            os.truncate(self.path, self._size)
            error.filename = str(self.path)
            raise
        self._size += len(line)
        self._unsynced = True

    def _compact(self) -> None:
        whole = {
            "cookies": list(self.cookies.values()),
            "storage": self.storage,
            "changedAt": self._changed_at,
            "store": self._store,
            "clean": self._clean,
        }
        data = b"%b\n%b\n" % (orjson.dumps({"format": FORMAT}), orjson.dumps(whole))
        write_bytes(self.path, data)
        self._size = self._compacted_size = len(data)
        self._pending = {}

    @property
    def unsynced(self) -> bool:
        return self._unsynced

    def sync(self) -> None:
        """Make the commits survive a power cut too. It blocks, and is safe on another thread."""
        self._unsynced = False
        with self.path.open("rb") as file:
            os.fsync(file.fileno())
