"""Web storage reaches the journal in two ways, by events and by asking a page, and either may overtake the other."""

import asyncio
import functools
import operator
import time
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from keeper.drivers.base import Page, World
from keeper.logins.storage_events import StorageEventLog
from registry.journal import Changes, Journal

_TRAILING_SECONDS = 1.0  # How long an event is awaited once a write that may be newer has come.
_AWAITED_SECONDS = 60.0  # And until then.

Item = tuple[str | None, str, str]  # The tab if it is sessionStorage, the storage key and the name.


@dataclass
class _AwaitedEvent:
    """An item that a page showed before its event came."""

    read_in: Page
    earlier: set[int]  # The hashes of the values that are known to have led up to it.
    may_be_outdated: bool  # It held this value before, and another tab may be further on.
    since: float = field(default_factory=time.monotonic)
    held_back: Changes | None = None


@dataclass(eq=False)
class _Read:
    """Its answer may be taken only after events that were sent later."""

    page: Page
    places: dict[str, int]  # Where its page was in each key's events when it began.
    replaced: set[tuple[Item, str | None]] = field(default_factory=set)  # In sessionStorage, by events meanwhile.


class StorageTracker:
    def __init__(self, journal: Journal, has_events: bool) -> None:
        self._journal = journal
        self._has_events = has_events
        self._awaited: dict[Item, _AwaitedEvent] = {}
        self._logs: dict[str, StorageEventLog] = {}
        self._reads: set[_Read] = set()

    def report(self, key: str, changes: Changes, *, whole: bool = False, tab: str | None = None) -> None:
        """A key that has not been restored yet is ignored: the browser's copy of it may be stale."""
        if tab or key not in self._journal.due:
            self._journal.note_items(key, changes, whole=whole, tab=tab)

    def on_event(
        self, key: str, changes: Changes | None, tab: str | None, source: Page | None = None, old: str | None = None
    ) -> None:
        """`changes` is None for a clear, which does not say what it removed."""
        items = self._journal.items(key, tab)
        if source and not tab and not self._logs.setdefault(key, StorageEventLog(key)).add(source, changes, old, items):
            return
        for name in list(items if changes is None else changes):
            item, value = (tab, key, name), changes[name] if changes else None
            for read in self._reads if tab else ():
                read.replaced.add((item, old if changes else items[name]))
            if not self._holds_back(item, value, old, is_clear=changes is None):
                self._awaited.pop(item, None)
                self._journal.note_items(key, {name: value}, tab=tab)

    def _holds_back(self, item: Item, value: str | None, old: str | None, is_clear: bool) -> bool:
        """Events that lead up to a value which is already journalled must not roll it back, even for a moment."""
        tab, key, name = item
        shown, awaited = self._journal.items(key, tab).get(name), self._awaited.get(item)
        if not awaited or value == shown or (old == shown and not is_clear):
            return False
        is_earlier = not is_clear and hash(old) in awaited.earlier
        if not is_earlier and time.monotonic() - awaited.since > _TRAILING_SECONDS:
            return False
        if is_earlier or is_clear:
            awaited.earlier.add(hash(value))
        awaited.held_back = None if is_earlier and not awaited.may_be_outdated else {name: value}
        if value is not None and not tab:
            self._journal.note_replaced(key, name, value)
        return True

    def expire(self) -> None:
        """Where the awaited event never came, the events that were held back were the newer ones."""
        now = time.monotonic()
        for item, awaited in list(self._awaited.items()):
            if now - awaited.since > (_TRAILING_SECONDS if awaited.held_back else _AWAITED_SECONDS):
                self._journal.note_items(item[1], self._awaited.pop(item).held_back or {}, tab=item[0])
        self._logs = {key: log for key, log in self._logs.items() if not log.expire()}

    async def read_page(self, world: World, tab: str | None) -> tuple[str | None, bool]:
        """Journal what the page holds now. Returns its storage key, and whether its script cookies changed."""
        page = world.frame.page
        self._reads.add(read := _Read(page, {key: log.place_of(page) for key, log in self._logs.items()}))
        try:
            key, seen = await asyncio.gather(world.storage_key(), world.call("loginChanges", self._has_events))
            if not key or seen["items"] is None:
                return key, False
            cookies_changed = seen["cookiesChanged"]
            if not self._apply(key, seen, tab, read):
                self._apply(key, await world.call("loginChanges", False, True), tab, read)
            return key, cookies_changed
        finally:
            self._reads.remove(read)

    def _apply(self, key: str, seen: Any, tab: str | None, read: _Read) -> bool:
        """False if a large store, of which only a digest was sent, is not as the journal has it."""
        journal, matches = self._journal, True
        for owner, area in ((None, key not in journal.due and seen), (tab, tab and seen["session"])):
            if not area or area["items"] is None:
                continue
            if "digest" in area:
                matches &= area["digest"] == _digest(journal.items(key, owner))
            differences = journal.differences(key, area["items"], whole=area["whole"], tab=owner)
            if differences and not owner and key in self._logs:
                differences = self._logs[key].without_outdated(differences, read.places.get(key, 0))
            changes = {
                name: new for name, new in differences.items() if not self._is_behind(read, (owner, key, name), new)
            }
            for name, new in changes.items() if self._has_events else ():
                self._await_event((owner, key, name), new, read.page)
            journal.note_items(key, changes, tab=owner)
        return matches

    def _is_behind(self, read: _Read, item: Item, value: str | None) -> bool:
        awaited = self._awaited.get(item)
        is_overtaken = awaited is not None and awaited.read_in is not read.page and hash(value) in awaited.earlier
        return is_overtaken or (item, value) in read.replaced

    def _await_event(self, item: Item, value: str | None, page: Page) -> None:
        tab, key, name = item
        earlier = self._awaited[item].earlier if item in self._awaited else set()
        earlier.add(hash(self._journal.items(key, tab).get(name)))
        is_shared = not tab and key in self._logs and self._logs[key].has_tabs_besides(page)
        is_repeated = is_shared and (value is None or self._journal.replaced.may_hold(key, name, value))
        self._awaited[item] = _AwaitedEvent(page, earlier, is_repeated)


def _digest(items: Mapping[str, str]) -> int:
    """As the injected script's storage.ts makes it."""
    return functools.reduce(operator.xor, (zlib.adler32(f"{k}\0{v}".encode()) for k, v in items.items()), 0)
