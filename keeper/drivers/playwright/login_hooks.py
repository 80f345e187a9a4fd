"""Restoring web storage, and unloading a page, on Playwright."""

from collections.abc import Iterable

from keeper.drivers.base import Page
from keeper.drivers.playwright.browser import PlaywrightBrowser
from keeper.drivers.playwright.page import PlaywrightPage, PlaywrightStubs
from keeper.drivers.polled import PolledLoginHooks
from keeper.drivers.storage import StorageEdit, unpartitioned
from registry.journal import Storage


class PlaywrightLoginHooks(PolledLoginHooks):
    driver: PlaywrightBrowser

    async def edit_storage(self, keys: Iterable[str], edit: StorageEdit) -> Storage:
        async with self.driver.internal_page() as page:  # Firefox's partitions are not Chromium's.
            return await PlaywrightStubs(page).edit((key for key in keys if "^" not in key), edit)

    async def write_session_storage(self, page: Page, storage: Storage) -> None:
        assert isinstance(page, PlaywrightPage)
        page.is_internal = True
        try:
            await PlaywrightStubs(page).exchange(unpartitioned(storage), "sessionStorage")
            await page.session.run(page.native.goto("about:blank"))
        finally:
            page.is_internal = False

    async def unload(self, page: Page) -> None:
        assert isinstance(page, PlaywrightPage)
        await self._stop_dialogs(page)
        if origin := page.main.origin:
            await PlaywrightStubs(page).load(origin)
