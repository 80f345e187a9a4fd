"""The browser as the live view shows it: one tab at a time, on any driver."""

import asyncio
import contextlib
import math
import time
from collections.abc import Awaitable, Callable

from bridge.interfaces import Message
from cloakctl.contract.browser.instruments import Camera, Picture
from cloakctl.contract.browser.page import Button
from cloakctl.contract.images import image_size
from keeper.base.signals import background
from keeper.drivers.base import Page
from keeper.drivers.keys import MODIFIERS, key_name
from keeper.supervisor import Supervisor
from keeper.tabs.entry import TabEntry
from keeper.tabs.manager import TabManager
from registry.errors import CloakError, NotFound, Unsupported

_BUTTONS: dict[int, Button] = {0: "left", 1: "middle", 2: "right"}
_POLL_SECONDS = 0.25


class LiveView:
    def __init__(
        self, supervisor: Supervisor, tabs: TabManager, first_tab: str, on_finish: Callable[[str], Awaitable[None]]
    ) -> None:
        self.ended: str | None = None
        self.note: str | None = None
        self.expires = 0.0
        self.finish_with = on_finish
        self._supervisor = supervisor
        self._tabs = tabs
        self._tab_stack = [first_tab]  # When a popup closes, the view goes back to the tab before.
        self._viewers: list[Callable[[bytes], None]] = []
        self._streamed_page: Page | None = None
        self._stream = contextlib.ExitStack()
        self._picture: Picture | None = None
        self._held: set[str] = set()
        self._tabs.on_page_attached.append(self._opened)

    @property
    def entry(self) -> TabEntry | None:
        self._tab_stack = [tab for tab in self._tab_stack if tab in self._tabs.entries] or list(self._tabs.entries)[-1:]
        return self._tabs.entries[self._tab_stack[-1]] if self._tab_stack else None

    @property
    def has_viewers(self) -> bool:
        return bool(self._viewers)

    def start_at(self, tab: str) -> None:
        self._tab_stack, self._picture = [tab], None

    def _opened(self, entry: TabEntry, opener: TabEntry | None) -> None:
        if opener and opener is self.entry:
            self._tab_stack.append(entry.id)

    async def refresh(self) -> None:
        """Stream the shown tab, which may have changed, closed or crashed."""
        await self._supervisor.ready()
        await self._supervisor.driver.refresh_titles()
        page = await self._tabs.ensure_loaded(self.entry)
        if self._viewers and page is not self._streamed_page:
            self._stop_stream()
            self._streamed_page = page
            try:
                self._stream.callback(page.feature(Camera).watch(self._on_frame))
            except Unsupported:
                self._stream.callback(background(self._poll_screenshots(page)).cancel)
            await page.activate()

    async def _poll_screenshots(self, page: Page) -> None:
        while not page.ended:
            with contextlib.suppress(CloakError):
                jpeg = await page.screenshot("jpeg", 70, None)
                if not self._picture or jpeg != self._picture.jpeg:
                    self._on_frame(Picture(jpeg, *image_size(jpeg)))
            await asyncio.sleep(_POLL_SECONDS)

    def _on_frame(self, picture: Picture) -> None:
        self._picture = picture
        for viewer in self._viewers:
            viewer(picture.jpeg)

    def _stop_stream(self) -> None:
        self._stream.close()
        self._streamed_page = None

    def watch(self, on_jpeg: Callable[[bytes], None]) -> Callable[[], None]:
        self._viewers.append(on_jpeg)
        if self._picture:
            on_jpeg(self._picture.jpeg)
        background(self.refresh())

        def leave() -> None:
            self._viewers.remove(on_jpeg)
            if not self._viewers:
                background(self._release_keys())
                self._stop_stream()

        return leave

    async def _release_keys(self) -> None:
        """A modifier that stayed down would change every later click and key."""
        while self._held:
            name = self._held.pop()
            for page in [
                entry.page for tab in self._tab_stack if (entry := self._tabs.entries.get(tab)) and entry.page
            ]:
                with contextlib.suppress(CloakError):
                    await page.input.key(name, False)

    def close(self, reason: str) -> None:
        self.ended = reason
        self._tabs.on_page_attached.remove(self._opened)

    def state(self) -> Message:
        entry = self.entry
        page = entry.page if entry else None
        return {
            "profile": self._tabs.profile.name,
            "note": self.note,
            "minutesLeft": math.ceil((self.expires - time.time()) / 60),
            "tabs": [{"id": s.id, "title": s.sync().title, "url": s.saved.url} for s in self._tabs.entries.values()],
            "shown": entry and entry.id,
            "url": entry.saved.url if entry else "",
            "loading": bool(page and page.main.loading_since),
            "dialog": page and page.dialog,
        }

    def _page(self) -> Page:
        if self.ended or not (entry := self.entry) or not entry.page:
            raise NotFound("The tab is not ready.", "Try again.")
        self._tabs.before_input(entry.page)
        return entry.page

    async def _move(self, x: float, y: float) -> Page:
        page = self._page()
        if not self._picture:
            raise NotFound("Nothing is shown yet.", "Try again.")
        await page.input.move(x * self._picture.width, y * self._picture.height)
        return page

    async def pointer(self, x: float, y: float, button: int | None, down: bool, count: int) -> None:
        page = await self._move(x, y)
        if button in _BUTTONS:
            await page.input.button(_BUTTONS[button], down, count)

    async def wheel(self, x: float, y: float, dx: float, dy: float) -> None:
        await (await self._move(x, y)).input.wheel(dx, dy)

    async def key(self, name: str, down: bool) -> None:
        page, name = self._page(), key_name(name)
        if name in MODIFIERS:
            (self._held.add if down else self._held.discard)(name)
        if len(name) == 1 and not name.isalpha() and self._held == {"Shift"}:
            # On another keyboard layout, Shift made this character; ours would shift it a second time.
            await page.input.key("Shift", False)
            await page.input.key(name, down)
            await page.input.key("Shift", True)
        else:
            await page.input.key(name, down)

    async def paste(self, text: str) -> None:
        await self._page().input.insert_text(text)

    async def go(self, to: str | int) -> None:
        page = self._page()
        profile, options = page.spec.profile.name, page.spec.options
        await page.goto(options.checked_url(profile, to) if isinstance(to, str) else max(-1, min(to, 1)))

    async def tab(self, action: str, which: str) -> None:
        await self._release_keys()
        if action == "new":
            which = await self._tabs.add_blank()
        if action == "close" and which in self._tabs.entries:
            await self._tabs.discard(self._tabs.entries[which])
        elif which in self._tabs.entries:
            self._tab_stack = [*(tab for tab in self._tab_stack if tab != which), which]
        await self.refresh()

    async def answer(self, accept: bool, text: str) -> None:
        await self._page().answer_dialog(accept, text)

    async def finish(self, reason: str) -> None:
        await self.finish_with(reason)
