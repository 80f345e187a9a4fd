"""Mouse and keyboard on Playwright."""

from playwright.async_api import Page as NativePage

from cloakctl.contract.browser.page import Button
from keeper.base.signals import background
from keeper.drivers.base import Input, Page
from keeper.drivers.keys import describe_key
from keeper.drivers.playwright.session import PlaywrightSession


class PlaywrightInput(Input):
    def __init__(self, page: Page, native: NativePage, session: PlaywrightSession) -> None:
        self._page = page
        self._session = session
        self._mouse = native.mouse
        self._keyboard = native.keyboard
        self._shifted = False

    async def move(self, x: float, y: float) -> None:
        await self._session.run(self._mouse.move(x, y))

    async def button(self, button: Button, down: bool, count: int = 1) -> None:
        await self._session.run((self._mouse.down if down else self._mouse.up)(button=button, click_count=count))

    async def wheel(self, dx: float, dy: float) -> None:
        await self._session.run(self._mouse.wheel(dx, dy))

    async def key(self, name: str, down: bool) -> None:
        if name == "Shift":
            self._shifted = down
        key = describe_key(name, self._shifted)
        if not key.code:  # Playwright knows only the keys of a US keyboard.
            if down:
                await self.insert_text(key.text)
        elif not down and self._page.dialog:  # Or Playwright would hold it down for good.
            background(self._session.connection.run(self._keyboard.up(key.key)))
        else:
            await self._session.run((self._keyboard.down if down else self._keyboard.up)(key.key))

    async def insert_text(self, text: str) -> None:
        await self._session.run(self._keyboard.insert_text(text))
