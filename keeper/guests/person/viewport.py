"""Lays the page out at the size of a person's screen, for as long as they are there."""

import contextlib
from dataclasses import replace

from cloakctl.contract.browser.instruments import Emulator
from keeper.drivers.base import Page
from registry.errors import CloakError

Size = tuple[int, int]


class Viewport:
    """Only the size changes. A phone's user agent in the middle of a login could end it."""

    def __init__(self) -> None:
        self.wanted: Size | None = None
        self._before: dict[Page, Size | None] = {}

    async def apply(self, page: Page) -> None:
        if not self.wanted:
            await self.restore()
        elif (emulator := page.feature(Emulator)).current.viewport != self.wanted:
            self._before.setdefault(page, emulator.current.viewport)
            await emulator.apply(replace(emulator.current, viewport=self.wanted))

    async def restore(self) -> None:
        self.wanted = None
        while self._before:
            page, size = self._before.popitem()
            with contextlib.suppress(CloakError):
                emulator = page.feature(Emulator)
                await emulator.apply(replace(emulator.current, viewport=size))
