"""A tab's sessionStorage and its last writes, on Playwright."""

from typing import Any

from keeper.drivers.base import Page
from keeper.drivers.playwright.page import PlaywrightPage
from keeper.drivers.polled import PolledLoginHooks
from keeper.page.scripts import script
from registry.journal import Storage


class PlaywrightLoginHooks(PolledLoginHooks):
    async def write_session_storage(self, page: Page, storage: Storage) -> None:
        assert isinstance(page, PlaywrightPage)
        write = f"(pairs) => void ({script('replace-storage.js')})(pairs, 'sessionStorage')"
        page.scratch = True
        try:
            for origin in [key for key in storage if "^" not in key]:  # Firefox's partitions are not Chromium's.
                pairs: Any = [list(pair) for pair in storage[origin].items()]
                await page.show_blank(origin)
                await page.run(page.native.evaluate(write, pairs))
            await page.run(page.native.goto("about:blank"))
        finally:
            page.scratch = False

    async def unload(self, page: Page) -> None:
        assert isinstance(page, PlaywrightPage)
        page.dialog_policy = "accept", None
        if page.dialog:
            await page.answer_dialog(False, None)
        if origin := page.main.origin:
            await page.show_blank(origin)
