"""Reads an origin's storage once more after the tabs have left it: no event reports a write during unload.

The event of a write just before a script sends the tab elsewhere may be lost too, and that is how sign-ins end.
"""

import asyncio
import contextlib

from keeper.base.signals import background
from keeper.drivers.base import Driver
from registry.errors import CloakError
from registry.journal import Journal

_UNLOAD_SECONDS = 0.25  # The old page's handlers run after the new page has arrived, and nothing says when they end.
_STORAGE_SECONDS = 12.0


class LeftOrigins:
    def __init__(self, driver: Driver, journal: Journal) -> None:
        self._driver = driver
        self._journal = journal
        self._left: set[str] = set()
        self._clears_seen = 0
        self._reading: asyncio.Task[None] | None = None
        self._urgent: set[asyncio.Task[None]] = set()

    def collect(self) -> None:
        """A read costs a tab. So an origin that the journal never held is read only if its page redirected."""
        redirected, self._driver.redirected_origins = self._driver.redirected_origins, set()
        if redirected := redirected - self._journal.due.keys():
            self._urgent.add(task := background(self._read(redirected)))
            task.add_done_callback(self._urgent.discard)
        self._left |= self._driver.take_left_origins() & self._journal.storage.keys()
        self._left -= self._journal.due.keys()
        if self._left and (not self._reading or self._reading.done()):
            self._reading = background(self._read_after_unload())

    async def wait_for_redirects(self) -> None:
        if self._driver.redirected_origins:
            self.collect()
        if self._urgent:
            await asyncio.wait(self._urgent)

    async def wait_for_clears(self) -> None:
        """Clear-Site-Data is how a server signs out, so that read is waited for."""
        if (site_data_clears := self._driver.site_data_clears) != self._clears_seen:
            self.collect()
            for _ in range(2):  # The read under way may have begun too early.
                if self._reading:
                    await asyncio.wait([self._reading])
                self.collect()
            self._clears_seen = site_data_clears

    def end(self) -> None:
        for task in filter(None, (self._reading, *self._urgent)):
            task.cancel()

    async def _read_after_unload(self) -> None:
        await asyncio.sleep(_UNLOAD_SECONDS)
        origins, self._left = self._left, set()
        await self._read(origins)

    async def _read(self, origins: set[str]) -> None:
        known = dict(self._journal.changed_at)
        with contextlib.suppress(CloakError, TimeoutError, OSError):  # The next call reports a full disk.
            found = await asyncio.wait_for(self._driver.read_storage(sorted(origins)), _STORAGE_SECONDS)
            for origin, items in found.items():
                if origin in self._journal.due:
                    continue
                if self._journal.changed_at.get(origin) == known.get(origin):
                    self._journal.note_items(origin, items, whole=True)
                else:  # Something newer may have come meanwhile.
                    self._left.add(origin)
            self._journal.commit()
