"""One more look at an origin that the tabs have left. What a page stores as it goes, no event reports."""

import asyncio
import contextlib

from keeper.base.signals import background
from keeper.drivers.base import Driver
from registry.errors import CloakError
from registry.journal import Journal

_UNLOAD_SECONDS = 0.25  # The old page's handlers run after the new page has arrived, and nothing says when they end.
_VISIT_SECONDS = 12.0


class Departures:
    def __init__(self, driver: Driver, journal: Journal) -> None:
        self._driver = driver
        self._journal = journal
        self._left: set[str] = set()
        self._clearings_seen = 0
        self._visiting: asyncio.Task[None] | None = None

    def notice(self) -> None:
        """A visit costs a tab. An origin that the journal has never held is spared: no restore would overwrite it."""
        self._left |= self._driver.take_left_origins() & self._journal.storage.keys()
        self._left -= self._journal.due.keys()
        if self._left and (not self._visiting or self._visiting.done()):
            self._visiting = background(self._visit())

    async def await_logouts(self) -> None:
        """Clear-Site-Data is how a server signs out, so that visit is waited for."""
        if (clearings := self._driver.clearings) != self._clearings_seen:
            self.notice()
            for _ in range(2):  # The visit under way may have begun too early.
                if self._visiting:
                    await asyncio.wait([self._visiting])
                self.notice()
            self._clearings_seen = clearings

    def end(self) -> None:
        if self._visiting:
            self._visiting.cancel()

    async def _visit(self) -> None:
        await asyncio.sleep(_UNLOAD_SECONDS)
        origins, self._left = self._left, set()
        known = dict(self._journal.changed_at)
        with contextlib.suppress(CloakError, TimeoutError, OSError):  # The next call reports a full disk.
            found = await asyncio.wait_for(self._driver.read_storage(sorted(origins)), _VISIT_SECONDS)
            for origin, items in found.items():
                if origin in self._journal.due:
                    continue
                if self._journal.changed_at.get(origin) == known.get(origin):
                    self._journal.note_items(origin, items, whole=True)
                else:  # Something newer may have come meanwhile.
                    self._left.add(origin)
            self._journal.commit()
