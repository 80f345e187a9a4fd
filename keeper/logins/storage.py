"""Web storage reaches the journal in two ways, by events and by asking a page, and either may overtake the other."""

import asyncio
import functools
import operator
import time
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from keeper.drivers.base import World
from registry.journal import Changes, Journal

_TRAILING_SECONDS = 1.0

Item = tuple[str | None, str, str]  # The tab if it is sessionStorage, the storage key and the name.


@dataclass
class _AwaitedEvent:
    """An item that a page showed before its event came."""

    since: float
    held_back: Changes | None = None


class StorageTracker:
    def __init__(self, journal: Journal, has_events: bool) -> None:
        self._journal = journal
        self._has_events = has_events
        self._awaited: dict[Item, _AwaitedEvent] = {}
        self._reads: dict[object, set[tuple[Item, str | None]]] = {}  # Replaced by events during each read.

    def report(self, key: str, changes: Changes, *, whole: bool = False, tab: str | None = None) -> None:
        """A key that has not been restored yet is ignored: the browser's copy of it may be stale."""
        if tab or key not in self._journal.due:
            self._journal.note_items(key, changes, whole=whole, tab=tab)

    def on_event(self, key: str, changes: Changes | None, tab: str | None) -> None:
        """Events that lead up to a value which is already journalled must not roll it back, even for a moment."""
        journal = self._journal
        for name, value in (dict.fromkeys(journal.items(key, tab)) if changes is None else changes).items():
            item, before = (tab, key, name), journal.items(key, tab).get(name)
            if value == before:
                self._awaited.pop(item, None)
            elif item in self._awaited:
                self._awaited[item].held_back = {name: value}
                if value is not None and not tab:
                    journal.note_replaced(key, name, value)
            else:
                for replaced in self._reads.values():
                    replaced.add((item, before))
                journal.note_items(key, {name: value}, tab=tab)

    def expire(self) -> None:
        """Where the awaited event never came, the events that were held back were the newer ones."""
        now = time.monotonic()
        for item in [item for item, awaited in self._awaited.items() if now - awaited.since > _TRAILING_SECONDS]:
            self._journal.note_items(item[1], self._awaited.pop(item).held_back or {}, tab=item[0])

    async def read_page(self, world: World, tab: str | None) -> tuple[str | None, bool]:
        """Journal what the page holds now. Returns its storage key, and whether its script cookies changed."""
        replaced = self._reads[token := object()] = set()
        try:
            key, seen = await asyncio.gather(world.storage_key(), world.call("loginChanges", self._has_events))
            if not key or seen["items"] is None:
                return key, False
            cookies_changed = seen["cookiesChanged"]
            if not self._apply(key, seen, tab, replaced):
                self._apply(key, await world.call("loginChanges", False, True), tab, replaced)
            return key, cookies_changed
        finally:
            del self._reads[token]

    def _apply(self, key: str, seen: Any, tab: str | None, replaced: set[tuple[Item, str | None]]) -> bool:
        """False if a large store, of which only a digest was sent, is not as the journal has it."""
        journal, matches = self._journal, True
        for owner, area in ((None, key not in journal.due and seen), (tab, tab and seen["session"])):
            if not area or area["items"] is None:
                continue
            if "digest" in area:
                matches &= area["digest"] == _digest(journal.items(key, owner))
            differences = journal.differences(key, area["items"], whole=area["whole"], tab=owner)
            changes = {name: new for name, new in differences.items() if ((owner, key, name), new) not in replaced}
            journal.note_items(key, changes, tab=owner)
            if self._has_events:
                self._awaited.update(((owner, key, name), _AwaitedEvent(time.monotonic())) for name in changes)
        return matches


def _digest(items: Mapping[str, str]) -> int:
    """As the injected script's logins.js makes it."""
    return functools.reduce(operator.xor, (zlib.adler32(f"{k}\0{v}".encode()) for k, v in items.items()), 0)
