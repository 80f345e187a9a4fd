"""The tab that a live view shows, and its pictures, on any driver."""

import asyncio
import contextlib
from collections.abc import Callable

from cloakctl.contract.browser.instruments import Camera, Picture
from cloakctl.contract.images import image_size
from keeper.base.signals import background
from keeper.drivers.base import Page
from keeper.tabs.entry import TabEntry
from keeper.tabs.manager import TabManager
from registry.errors import CloakError, NotFound, Unsupported

_POLL_SECONDS = 0.25


class Screen:
    def __init__(self, tabs: TabManager, first_tab: str, on_jpeg: Callable[[bytes], None]) -> None:
        self.picture: Picture | None = None
        self.streamed: Page | None = None
        self.on_popup: Callable[[Page], None] = lambda page: None
        self._tabs = tabs
        self._on_jpeg = on_jpeg
        self._tab_stack = [first_tab]  # When a popup closes, the view goes back to the tab before.
        self._stream = contextlib.ExitStack()
        tabs.on_page_attached.append(self._opened)

    @property
    def entry(self) -> TabEntry | None:
        self._tab_stack = [tab for tab in self._tab_stack if tab in self._tabs.entries] or list(self._tabs.entries)[-1:]
        return self._tabs.entries[self._tab_stack[-1]] if self._tab_stack else None

    @property
    def page(self) -> Page | None:
        return entry.page if (entry := self.entry) else None

    def require(self) -> tuple[TabEntry, Page]:
        if not (entry := self.entry) or not entry.page:
            raise NotFound("The tab is not ready.", "Try again.")
        return entry, entry.page

    def point(self, x: float, y: float) -> tuple[float, float]:
        """From fractions of the picture to the page's viewport."""
        if not self.picture:
            raise NotFound("Nothing is shown yet.", "Try again.")
        return x * self.picture.width, y * self.picture.height

    def show(self, tab: str) -> None:
        if tab in self._tabs.entries:
            self._tab_stack = [*(other for other in self._tab_stack if other != tab), tab]

    def _opened(self, entry: TabEntry, opener: TabEntry | None) -> None:
        if opener and opener is self.entry and entry.page:
            self.show(entry.id)
            self.on_popup(entry.page)

    def stream(self, page: Page | None) -> None:
        self._stream.close()
        self.streamed, self.picture = page, self.picture if page else None
        if page:
            try:
                self._stream.callback(page.feature(Camera).watch(self._on_frame))
            except Unsupported:
                self._stream.callback(background(self._poll_screenshots(page)).cancel)

    async def _poll_screenshots(self, page: Page) -> None:
        while not page.ended:
            with contextlib.suppress(CloakError):
                jpeg = await page.screenshot("jpeg", 70, None)
                if not self.picture or jpeg != self.picture.jpeg:
                    self._on_frame(Picture(jpeg, *image_size(jpeg)))
            await asyncio.sleep(_POLL_SECONDS)

    def _on_frame(self, picture: Picture) -> None:
        self.picture = picture
        self._on_jpeg(picture.jpeg)

    def close(self) -> None:
        self.stream(None)
        self._tabs.on_page_attached.remove(self._opened)
