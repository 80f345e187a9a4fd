"""What a page copies, on its way to the person's own clipboard."""

import asyncio
import contextlib
from collections.abc import Callable

from keeper.base.signals import background
from keeper.drivers.base import Driver, Page
from keeper.page import clipboard
from registry.errors import CloakError

_PAUSES = (0.1, 0.9)  # A page may fetch what it copies.


class CopyWatcher:
    """No event tells of a page's "Copy" button on every engine, so the clipboard is read after each press."""

    def __init__(self, on_copy: Callable[[str], None]) -> None:
        self._on_copy = on_copy
        self._open = contextlib.AsyncExitStack()
        self._blank_tab: Page | None = None
        self._held: str | None = None
        self._passed_on: str | None = None
        self._checking: asyncio.Task[None] | None = None

    @property
    def blank_tab(self) -> Page | None:
        """It stays open while the person is there, so that no press has to wait for one."""
        return self._blank_tab if self._blank_tab and not self._blank_tab.ended else None

    async def read(self, browser: Driver) -> str:
        """It runs to its end, or the blank tab would be left with a key down."""
        return str(await asyncio.shield(background(self._read(browser))))

    async def _read(self, browser: Driver) -> str:
        async with browser.clipboard_lock:
            self._blank_tab = self.blank_tab or await self._open.enter_async_context(browser.internal_page())
            return await clipboard.read_in(self._blank_tab)

    async def begin(self, browser: Driver) -> None:
        """What the clipboard held before the person came is not theirs."""
        if self._held is None:
            self._held = await self.read(browser)

    async def take(self, browser: Driver) -> str:
        self._held = self._passed_on = await self.read(browser)
        return self._held

    def check_soon(self, browser: Driver, *, by_shortcut: bool = False) -> None:
        if self._checking:
            self._checking.cancel()
        self._checking = background(self._check(browser, by_shortcut))

    async def _check(self, browser: Driver, by_shortcut: bool) -> None:
        for pause in _PAUSES:
            await asyncio.sleep(pause)
            with contextlib.suppress(CloakError):
                before, self._held = self._held, await self.read(browser)
                is_new = before not in (None, self._held)
                if self._held and (is_new or (by_shortcut and self._held == self._passed_on)):
                    self._passed_on = self._held
                    self._on_copy(self._held)
                    return

    async def close(self) -> None:
        if self._checking:
            self._checking.cancel()
        if blank_tab := self._blank_tab:
            async with blank_tab.browser.clipboard_lock:
                self._blank_tab = self._held = None
                await self._open.aclose()
