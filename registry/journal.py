"""The login journal: cookies and web storage, as an append-only file of changes. docs/formats.md has the format."""

import os
import re
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import orjson

from registry.compat import keep_released_names
from registry.files import check_format, set_aside, sync_to_disk, write_bytes
from registry.replaced import COOKIES, UNFLUSHED_SECONDS, ReplacedValues

FORMAT = 2
SESSION_KEYS = 20  # For each tab. Every one costs a page load when the tab is restored.
_COMPACT_SLACK = 1 << 18
_LINE_END = re.compile(rb"[\n\0]+")  # A block that the disk lost reads as zeros, and takes its line ends with it.

# CDP's cookie fields. `domain` starts with a dot unless it is host-only; `expires` is -1 for a session cookie.
# With `encoding: "latin-1"`, each character of its name and value stands for one byte.
Cookie = dict[str, Any]
# An origin, or `ORIGIN^0TOP_LEVEL_SITE` for a third-party frame's partition, to its items.
Storage = dict[str, dict[str, str]]
Changes = Mapping[str, str | None]  # None removes an item.
# How a storage key is yet to be restored: on evidence, with the journal winning conflicts, or as the journal has it.
Due = Literal["merge", "prefer", "replace"]
Record = dict[str, Any]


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
        self.refused: dict[str, Cookie] = {}  # Part of the login, though this browser would not take them.
        self.storage: Storage = {}
        self.session: dict[str, Storage] = {}  # sessionStorage, by tab.
        self.due: dict[str, Due] = {}
        self.replaced = ReplacedValues()
        self.changed_at: dict[str, float] = {}
        self.jar_changed_at = 0.0
        self.store: str | None = None
        self.storage_checksum: int | None = None  # Of the browser's own files, if it last exited with all saved.
        self.damaged = False
        self.last_changes = LastChanges()
        self._clean = True
        self._pending: Record = {}
        self._touched: set[str] = set()
        self._size = self._compacted_size = 0
        self._unsynced = False
        if path.exists():
            self._load(path.read_bytes())

    # Reading the file.

    def _load(self, data: bytes) -> None:
        *lines, torn = _LINE_END.split(data)
        version = None
        for number, line in enumerate([*lines, torn]):
            try:
                record = orjson.loads(line)
                if "format" in record:
                    version = check_format({"format": int(record["format"])}, self.path, FORMAT)["format"]
                self._replay(_checked(record))
            except (ValueError, TypeError, KeyError, AttributeError):
                self.damaged |= number < len(lines)  # A crash may tear the last one.
        self.damaged |= version is None or b"\0" in data.rstrip(b"\0") or (version > 1 and self.store is None)
        if self.damaged:  # What it lacks may be newer than what it holds.
            self.changed_at, self.jar_changed_at, self.storage_checksum = {}, 0, None
        elif version == 1 and not self._clean:
            self._migrate_crashed_run()

    def _migrate_crashed_run(self) -> None:
        """Format 1 kept no trace of what was deleted before its last rewrite, so its recent keys stand whole."""
        self.jar_changed_at = self.path.stat().st_mtime
        horizon = max(self.changed_at.values(), default=0) - UNFLUSHED_SECONDS
        self.due |= {key: "replace" for key, at in self.changed_at.items() if at >= horizon}

    def _replay(self, record: Record) -> None:
        """A line of format 1 does not list the values that it replaced, so they are worked out."""
        now = time.time()
        self.replaced.update(record.get("replaced", {}))
        arrived = {cookie_key(cookie): cookie for cookie in record.get("cookies", ())}
        for key in (*record.get("dropped", ()), *arrived):
            if (before := self.cookies.pop(key, None)) and COOKIES not in record.get("replaced", ()):
                self.replaced.add(COOKIES, key, before["value"], now)
        self.cookies |= arrived
        for key, changes in record.get("storage", {}).items():
            items = self.storage.setdefault(key, {})
            if key not in record.get("replaced", ()):
                for name in items.keys() & changes.keys():
                    self.replaced.add(key, name, items[name], now)
            _apply(items, changes)
        for tab, keys in record.get("session", {}).items():
            if keys is None:
                self.session.pop(tab, None)
            for key, changes in (keys or {}).items():
                self._change_session(tab, key, changes)
        _apply(self.due, record.get("due", {}))
        if "refused" in record:
            self.refused = {cookie_key(cookie): cookie for cookie in record["refused"]}
        self.changed_at.update(record.get("changedAt", {}))
        self.jar_changed_at = record.get("jarChangedAt", self.jar_changed_at)
        self.store = record.get("store", self.store)
        self._clean = record.get("clean", self._clean)
        self.storage_checksum = record.get("storageChecksum", self.storage_checksum)

    # A run of the browser.

    def begin(self, store: str | None, due: Mapping[str, Due]) -> Path | None:
        """Returns where a damaged file was set aside."""
        copy = set_aside(self.path) if self.damaged else None
        self.store, self._clean, self.storage_checksum = store or "memory", False, None
        self.due = dict(due)
        self._compact()
        self.damaged = False
        return copy

    def end(self, storage_checksum: int | None) -> None:
        """The browser exited well, and its own store is complete."""
        self._pending["storageChecksum"] = self.storage_checksum = storage_checksum
        self.commit()
        self._pending["clean"] = self._clean = True
        self.commit()
        self.sync()

    # Changes.

    def note_jar(self, cookies: Iterable[Cookie]) -> None:
        jar = {cookie_key(cookie): cookie for cookie in cookies}
        if jar != self.cookies:
            self._change_cookies({**dict.fromkeys(self.cookies), **jar})
            self._pending["jarChangedAt"] = self.jar_changed_at = time.time()

    def note_cookies(self, cookies: Iterable[Cookie]) -> None:
        """Some of the jar."""
        self._change_cookies({cookie_key(cookie): cookie for cookie in cookies})

    def _change_cookies(self, changes: Mapping[str, Cookie | None]) -> None:
        for key, cookie in changes.items():
            if cookie == (before := self.cookies.get(key)):
                continue
            self.last_changes.note_cookies(filter(None, (before, cookie)))
            if before and (not cookie or cookie["value"] != before["value"]):
                self.note_replaced(COOKIES, key, before["value"])
            _apply(self.cookies, {key: cookie})
            self._touched.add(key)
            if key in self.refused:  # The site has since had its say.
                self.note_refused(held for other, held in self.refused.items() if other != key)

    def note_refused(self, cookies: Iterable[Cookie]) -> None:
        if (refused := {cookie_key(cookie): cookie for cookie in cookies}) != self.refused:
            self.refused = refused
            self._pending["refused"] = list(refused.values())

    def note_replaced(self, area: str, name: str, value: str) -> None:
        added = self.replaced.add(area, name, value, time.time())[area][name]
        self._pending.setdefault("replaced", {}).setdefault(area, {}).setdefault(name, {}).update(added)

    def items(self, key: str, tab: str | None = None) -> Mapping[str, str]:
        """localStorage, or that tab's sessionStorage."""
        return (self.session.get(tab, {}) if tab else self.storage).get(key, {})

    def differences(self, key: str, changes: Changes, *, whole: bool = False, tab: str | None = None) -> Changes:
        """With `whole`, an item that is not mentioned has gone."""
        items = self.items(key, tab)
        if whole:
            changes = {**dict.fromkeys(items), **changes}
        return {name: value for name, value in changes.items() if items.get(name) != value}

    def note_items(self, key: str, changes: Changes, *, whole: bool = False, tab: str | None = None) -> None:
        if not (changes := self.differences(key, changes, whole=whole, tab=tab)):
            return
        if tab:
            self._change_session(tab, key, changes)
            tabs = self._pending.setdefault("session", {})
            tabs[tab] = tabs.get(tab) or {}
            tabs[tab].setdefault(key, {}).update(changes)
            return
        items = self.storage.setdefault(key, {})
        for name in [name for name in changes if name in items]:
            self.note_replaced(key, name, items[name])
        _apply(items, changes)
        self._pending.setdefault("storage", {}).setdefault(key, {}).update(changes)
        self.changed_at[key] = self._pending.setdefault("changedAt", {})[key] = time.time()
        if key not in self.due:
            self.last_changes.storage = self.changed_at[key]

    def _change_session(self, tab: str, key: str, changes: Changes) -> None:
        keys = self.session.setdefault(tab, {})
        _apply(items := keys.pop(key, {}), changes)
        if len(keys) >= SESSION_KEYS:  # The least recently changed goes, and a third party's before a page's own.
            del keys[next((other for other in keys if "^" in other), next(iter(keys)))]
        if items:
            keys[key] = items

    def forget_tab(self, tab: str) -> None:
        if self.session.pop(tab, None) is not None:
            self._pending.setdefault("session", {})[tab] = None

    def note_due(self, key: str, how: Due | None) -> None:
        _apply(self.due, {key: how})
        self._pending.setdefault("due", {})[key] = how

    # Writing the file.

    def commit(self) -> None:
        """Hand the changes to the kernel. On failure the file stays whole and the next commit tries again."""
        if not self._pending and not self._touched:
            return
        if self._size > 2 * self._compacted_size + _COMPACT_SLACK:
            self._compact()
            return
        record = dict(self._pending)
        if self._touched:
            record["cookies"] = [self.cookies[key] for key in self._touched if key in self.cookies]
            record["dropped"] = [key for key in self._touched if key not in self.cookies]
        self._append(orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE))
        self._pending, self._touched = {}, set()

    def _append(self, line: bytes) -> None:
        try:
            with self.path.open("ab") as file:
                moved = file.tell() != self._size
                if not moved:
                    file.write(line)
        except OSError as error:
            os.truncate(self.path, self._size)
            error.filename = str(self.path)
            raise
        if moved:  # Something else has cut or removed the file, and a change alone would mean nothing there.
            self._compact()
        else:
            self._size += len(line)
            self._unsynced = True

    def _compact(self) -> None:
        self.replaced.forget_flushed(time.time(), spared=self.due)
        data = self._encode()
        write_bytes(self.path, data)
        self._size = self._compacted_size = len(data)
        self._pending, self._touched = {}, set()

    def _encode(self) -> bytes:
        return b"".join(orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE) for record in self._whole())

    def _whole(self) -> Iterator[Record]:
        """A line for each site, so that damage costs only the sites that it hits."""
        yield {"format": FORMAT}
        by_domain = defaultdict(list)
        for cookie in self.cookies.values():
            by_domain[cookie["domain"]].append(cookie)
        yield from ({"cookies": cookies} for cookies in by_domain.values())
        yield from ({"storage": {key: items}} for key, items in self.storage.items())
        yield from ({"session": {tab: keys}} for tab, keys in self.session.items())
        yield {"refused": list(self.refused.values())}
        yield {"replaced": self.replaced.areas}
        yield {
            "due": self.due,
            "changedAt": self.changed_at,
            "jarChangedAt": self.jar_changed_at,
            "store": self.store,
            "storageChecksum": self.storage_checksum,
            "clean": self._clean,
        }

    def portable_copy(self, tabs: Iterable[str]) -> bytes:
        """A journal of the login and these tabs' sessionStorage, which any browser takes in place of its own store."""
        copy = Journal(Path(os.devnull, "none"))
        copy.cookies, copy.refused, copy.storage, copy.store = self.cookies, self.refused, self.storage, "backup"
        copy.session = {tab: self.session[tab] for tab in tabs}
        return copy._encode()

    @property
    def unsynced(self) -> bool:
        return self._unsynced

    def sync(self) -> None:
        """Make the commits survive a power cut too. It blocks, and is safe on another thread."""
        self._unsynced = False
        with self.path.open("rb") as file:
            sync_to_disk(file.fileno())


def _apply(items: dict[str, Any], changes: Mapping[str, Any]) -> None:
    for name, value in changes.items():
        if value is None:
            items.pop(name, None)
        else:
            items[name] = value


def _checked(record: Record) -> Record:
    """Damage can leave a line that is still JSON. It must fail here, and not at every start."""
    cookies = [*record.get("cookies", ()), *record.get("refused", ())]
    tabs = [record.get("storage", {}), *filter(None, record.get("session", {}).values())]
    replaced = [known for names in record.get("replaced", {}).values() for known in names.values()]
    times = [*record.get("changedAt", {}).values(), *(when for known in replaced for when in known.values())]
    whole = (
        all(isinstance(cookie[field], str) for cookie in cookies for field in ("name", "value", "domain", "path"))
        and all(isinstance(v, str | None) for keys in tabs for changes in keys.values() for v in changes.values())
        and all(
            isinstance(n, int | float)
            for n in (*times, record.get("jarChangedAt", 0), *(c["expires"] for c in cookies))
        )
    )
    if not whole:
        raise ValueError("not a change")
    return record


keep_released_names(__name__)
