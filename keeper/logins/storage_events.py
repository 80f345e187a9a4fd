"""Every tab's reports of one origin's localStorage, merged into a single stream.

Each renderer has its own copy of the storage, and reports every tab's writes as they reach that copy: all in the same
order, from the moment it first used the storage. Values repeat, so only its place in that order shows how far a tab is.
"""

import bisect
import time
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from keeper.drivers.base import Page, next_seq
from registry.journal import Changes

_BEHIND_SECONDS = 60.0  # How long one tab may be behind another.


class _Event(NamedTuple):
    """It holds hashes, since values can be large."""

    seq: int
    at: float
    identity: int
    replaced: tuple[int, ...]


class StorageEventLog:
    def __init__(self, key: str) -> None:
        self._origin = key.partition("^")[0]
        self._events: list[_Event] = []
        self._values: dict[str, int] = {}  # What the events left in each item, since a clear does not say.
        self._reached: dict[Page, int] = {}  # The `seq` of the last event that each has reported.

    def add(self, source: Page, changes: Changes | None, old: str | None, journalled: Mapping[str, str]) -> bool:
        """False if another tab has reported the event already."""
        identity = hash((old, *(changes or {}).items()))
        known = next((event for event in self._after(self.place_of(source)) if event.identity == identity), None)
        # A tab that began to report late may seem behind. Only one that is up to date would make up for that mistake.
        if known and (known is self._events[-1] or self._has_reporter()):
            self._reached[source] = known.seq
            return False
        if changes is None:
            replaced = tuple((_hashes(journalled) | self._values).values())
            self._values = {}
        else:
            replaced = tuple(hash((name, old)) for name in changes)
            self._values |= _hashes(changes)
            for name in [name for name, value in changes.items() if value is None]:
                del self._values[name]  # Else a page that uses ever new names would grow it without end.
        self._reached[source] = seq = next_seq()
        self._events.append(_Event(seq, time.monotonic(), identity, replaced))
        return True

    def place_of(self, page: Page) -> int:
        return max(self._reached.get(page, 0), page.main.committed_at)

    def without_outdated(self, changes: Changes, place: int) -> Changes:
        """Leaves out what a tab at that place still holds, though it has been replaced."""
        outdated = {item for event in self._after(place) for item in event.replaced}
        return {name: value for name, value in changes.items() if hash((name, value)) not in outdated}

    def has_tabs_besides(self, page: Page) -> bool:
        return any(other is not page and not other.ended for other in self._reached)

    def expire(self) -> bool:
        """Whether it is empty now."""
        horizon = time.monotonic() - _BEHIND_SECONDS
        del self._events[: bisect.bisect(self._events, horizon, key=lambda event: event.at)]
        self._reached = {page: seq for page, seq in self._reached.items() if not page.ended}
        return not self._events

    def _after(self, place: int) -> Iterator[_Event]:
        first = bisect.bisect(self._events, place, key=lambda event: event.seq)
        return (self._events[index] for index in range(first, len(self._events)))

    def _has_reporter(self) -> bool:
        leaders = (page for page, seq in self._reached.items() if seq == self._events[-1].seq and not page.ended)
        return any(frame.origin == self._origin for page in leaders for frame in page.frames.values())


def _hashes(items: Changes) -> dict[str, int]:
    return {name: hash((name, value)) for name, value in items.items()}
