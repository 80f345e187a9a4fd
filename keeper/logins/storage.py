"""Web storage reaches the journal in two ways, by events and by asking a page, and either may overtake the other.

One tab may overtake another too: each renderer has its own copy of an origin's localStorage, and reports every tab's
writes as they reach that copy.
"""

import asyncio
import functools
import operator
import time
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from keeper.drivers.base import Page, World, next_seq
from registry.journal import Changes, Journal

_TRAILING_SECONDS = 1.0
_BEHIND_SECONDS = 60.0  # How long one tab may be behind another.

Item = tuple[str | None, str, str]  # The tab if it is sessionStorage, the storage key and the name.


@dataclass
class _AwaitedEvent:
    """An item that a page showed before its event came."""

    since: float
    held_back: Changes | None = None


@dataclass
class _LatestWrite:
    """Which tabs are known to have an item of localStorage as the journal does."""

    read_in: Page | None = None
    reported_by: dict[Page, int] = field(default_factory=dict)  # When each caught up; 0 for the first to report it.
    at: float = field(default_factory=time.monotonic)
    seq: int = field(default_factory=next_seq)

    def was_news_to(self, page: Page, at_seq: int) -> bool:
        return self.reported_by.get(page, at_seq) >= at_seq and page.main.committed_at < self.seq

    def has_reporter(self, key: str) -> bool:
        """Whether a tab that is up to date will report the next write too."""
        frames = (frame for page in self.reported_by if not page.ended for frame in page.frames.values())
        return any(frame.origin == key.partition("^")[0] for frame in frames)


@dataclass(eq=False)
class _Read:
    """Its answer may be taken only after events that were sent later."""

    page: Page
    seq: int = field(default_factory=next_seq)
    replaced: set[tuple[Item, str | None]] = field(default_factory=set)  # By events meanwhile.


class StorageTracker:
    def __init__(self, journal: Journal, has_events: bool) -> None:
        self._journal = journal
        self._has_events = has_events
        self._awaited: dict[Item, _AwaitedEvent] = {}
        self._latest: dict[Item, _LatestWrite] = {}
        self._reads: set[_Read] = set()

    def report(self, key: str, changes: Changes, *, whole: bool = False, tab: str | None = None) -> None:
        """A key that has not been restored yet is ignored: the browser's copy of it may be stale."""
        if tab or key not in self._journal.due:
            self._journal.note_items(key, changes, whole=whole, tab=tab)

    def on_event(
        self, key: str, changes: Changes | None, tab: str | None, source: Page | None = None, old: str | None = None
    ) -> None:
        """Events that lead up to a value which is already journalled must not roll it back, even for a moment."""
        journal = self._journal
        if changes is None:
            recent = [name for owner, of_key, name in self._latest if (owner, of_key) == (tab, key)]
            changes = dict.fromkeys((*journal.items(key, tab), *recent))
        for name, value in changes.items():
            item, before = (tab, key, name), journal.items(key, tab).get(name)
            for read in self._reads:
                if read.page is source and old is not None:
                    read.replaced.add((item, old))
            if value == before:
                self._awaited.pop(item, None)
                if source and item in self._latest:
                    self._latest[item].reported_by.setdefault(source, next_seq())
            elif source and self._repeats_another_tab(item, value, source):
                pass
            elif value is not None and old != before and self._leads_up_to_a_read(item, old):
                journal.note_replaced(key, name, value)
                self._awaited[item] = _AwaitedEvent(time.monotonic())
            elif item in self._awaited and (value is None or old != before):
                self._awaited[item].held_back = {name: value}
                if value is not None and not tab:
                    journal.note_replaced(key, name, value)
            else:
                self._awaited.pop(item, None)
                for read in self._reads:
                    read.replaced.add((item, before))
                journal.note_items(key, {name: value}, tab=tab)
                if source and not tab:
                    self._latest[item] = _LatestWrite(reported_by={source: 0})

    def _repeats_another_tab(self, item: Item, value: str | None, source: Page) -> bool:
        latest = self._latest.get(item)
        is_behind = latest is not None and latest.was_news_to(source, next_seq()) and latest.has_reporter(item[1])
        return is_behind and self._may_be_outdated(item, value)

    def _leads_up_to_a_read(self, item: Item, old: str | None) -> bool:
        """A write over an outdated value is outdated too, even if the event of the value that was read never comes."""
        is_unconfirmed = item in self._latest and not self._latest[item].reported_by
        return is_unconfirmed and old is not None and self._may_be_outdated(item, old)

    def expire(self) -> None:
        """Where the awaited event never came, the events that were held back were the newer ones."""
        now = time.monotonic()
        for item in [item for item, awaited in self._awaited.items() if now - awaited.since > _TRAILING_SECONDS]:
            self._journal.note_items(item[1], self._awaited.pop(item).held_back or {}, tab=item[0])
        self._latest = {item: write for item, write in self._latest.items() if now - write.at < _BEHIND_SECONDS}

    async def read_page(self, world: World, tab: str | None) -> tuple[str | None, bool]:
        """Journal what the page holds now. Returns its storage key, and whether its script cookies changed."""
        self._reads.add(read := _Read(world.frame.page))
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
            changes = {
                name: new for name, new in differences.items() if not self._is_behind(read, (owner, key, name), new)
            }
            journal.note_items(key, changes, tab=owner)
            if self._has_events:
                self._awaited.update(((owner, key, name), _AwaitedEvent(time.monotonic())) for name in changes)
                self._latest.update(((None, key, name), _LatestWrite(read.page)) for name in changes if not owner)
        return matches

    def _is_behind(self, read: _Read, item: Item, value: str | None) -> bool:
        """Until an event confirms a read, the values that led up to it are not all known."""
        if (item, value) in read.replaced:
            return True
        latest = self._latest.get(item)
        if not latest or read.page is latest.read_in or not latest.was_news_to(read.page, read.seq):
            return False
        return not latest.reported_by or self._may_be_outdated(item, value)

    def _may_be_outdated(self, item: Item, value: str | None) -> bool:
        return value is None or self._journal.replaced.may_hold(item[1], item[2], value)


def _digest(items: Mapping[str, str]) -> int:
    """As the injected script's logins.js makes it."""
    return functools.reduce(operator.xor, (zlib.adler32(f"{k}\0{v}".encode()) for k, v in items.items()), 0)
