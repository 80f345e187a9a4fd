"""The browser as the live view shows it: one tab at a time, on any driver."""

import asyncio
import contextlib
import math
import time
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from bridge.parties import Message
from cloakctl.contract.browser.instruments import Camera, Picture
from cloakctl.contract.browser.page import Button
from cloakctl.contract.images import image_size
from cloakctl.verbs.pages.navigation import checked_url
from keeper.base.signals import background
from keeper.drivers.base import Page
from keeper.drivers.keys import MODIFIERS, key_name
from keeper.tabs.slot import Slot
from registry.errors import CloakError, NotFound, Unsupported

if TYPE_CHECKING:
    from keeper.daemon import Daemon

_BUTTONS: dict[int, Button] = {0: "left", 1: "middle", 2: "right"}
_POLL_SECONDS = 0.25


class TabStage:
    def __init__(self, keeper: "Daemon", first_tab: str, on_finish: Callable[[str], Awaitable[None]]) -> None:
        self.ended: str | None = None
        self.note: str | None = None
        self.expires = 0.0
        self.finish_with = on_finish
        self._keeper = keeper
        self._tabs = keeper.tabs
        self._trail = [first_tab]  # When a popup closes, the view goes back to the tab before.
        self._viewers: list[Callable[[bytes], None]] = []
        self._filmed: Page | None = None
        self._filming = contextlib.ExitStack()
        self._picture: Picture | None = None
        self._held: set[str] = set()
        self._tabs.on_shown.append(self._opened)

    @property
    def slot(self) -> Slot | None:
        self._trail = [tab for tab in self._trail if tab in self._tabs.slots] or list(self._tabs.slots)[-1:]
        return self._tabs.slots[self._trail[-1]] if self._trail else None

    def _opened(self, slot: Slot, opener: Slot | None) -> None:
        if opener and opener is self.slot:
            self._trail.append(slot.id)

    async def refresh(self) -> None:
        """Point the camera at the shown tab, which may have changed, closed or crashed."""
        await self._keeper.ready()
        await self._keeper.browser.refresh_titles()
        page = await self._tabs.wake(self.slot)
        if self._viewers and page is not self._filmed:
            self._stop_filming()
            self._filmed = page
            try:
                self._filming.callback(page.feature(Camera).watch(self._pictured))
            except Unsupported:
                self._filming.callback(background(self._photograph(page)).cancel)
            await page.activate()

    async def _photograph(self, page: Page) -> None:
        while not page.ended:
            with contextlib.suppress(CloakError):
                jpeg = await page.screenshot("jpeg", 70, None)
                if not self._picture or jpeg != self._picture.jpeg:
                    self._pictured(Picture(jpeg, *image_size(jpeg)))
            await asyncio.sleep(_POLL_SECONDS)

    def _pictured(self, picture: Picture) -> None:
        self._picture = picture
        for viewer in self._viewers:
            viewer(picture.jpeg)

    def _stop_filming(self) -> None:
        self._filming.close()
        self._filmed = None

    def watch(self, on_jpeg: Callable[[bytes], None]) -> Callable[[], None]:
        self._viewers.append(on_jpeg)
        if self._picture:
            on_jpeg(self._picture.jpeg)
        background(self.refresh())

        def leave() -> None:
            self._viewers.remove(on_jpeg)
            if not self._viewers:
                background(self._release_keys())
                self._stop_filming()

        return leave

    async def _release_keys(self) -> None:
        """A modifier that stayed down would change every later click and key."""
        while self._held:
            name = self._held.pop()
            for page in [slot.page for tab in self._trail if (slot := self._tabs.slots.get(tab)) and slot.page]:
                with contextlib.suppress(CloakError):
                    await page.input.key(name, False)

    def close(self, reason: str) -> None:
        self.ended = reason
        self._tabs.on_shown.remove(self._opened)

    def state(self) -> Message:
        slot = self.slot
        page = slot.page if slot else None
        return {
            "profile": self._keeper.profile.name,
            "note": self.note,
            "minutesLeft": math.ceil((self.expires - time.time()) / 60),
            "tabs": [{"id": s.id, "title": s.sync().title, "url": s.saved.url} for s in self._tabs.slots.values()],
            "shown": slot and slot.id,
            "url": slot.saved.url if slot else "",
            "loading": bool(page and page.main.loading_since),
            "dialog": page and page.dialog,
        }

    def _page(self) -> Page:
        if self.ended or not (slot := self.slot) or not slot.page:
            raise NotFound("The tab is not ready.", "Try again.")
        self._keeper.reception.claim(slot.page)
        return slot.page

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
        await self._page().goto(checked_url(self._keeper, to) if isinstance(to, str) else max(-1, min(to, 1)))

    async def tab(self, action: str, which: str) -> None:
        await self._release_keys()
        if action == "new":
            which = await self._tabs.add_blank()
        if action == "close" and which in self._tabs.slots:
            await self._tabs.discard(self._tabs.slots[which])
        elif which in self._tabs.slots:
            self._trail = [*(tab for tab in self._trail if tab != which), which]
        await self.refresh()

    async def answer(self, accept: bool, text: str) -> None:
        await self._page().answer_dialog(accept, text)

    async def finish(self, reason: str) -> None:
        await self.finish_with(reason)
