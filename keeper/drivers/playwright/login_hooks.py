"""Restoring web storage, and unloading a page, on Playwright."""

from collections.abc import Iterable
from typing import Any

from keeper.drivers.base import Page
from keeper.drivers.login_hooks import StorageEdit
from keeper.drivers.playwright.browser import PlaywrightBrowser
from keeper.drivers.playwright.page import PlaywrightPage
from keeper.drivers.polled import PolledLoginHooks
from keeper.injected.scripts import script
from registry.journal import Storage


class PlaywrightLoginHooks(PolledLoginHooks):
    driver: PlaywrightBrowser

    async def edit_storage(self, keys: Iterable[str], edit: StorageEdit) -> Storage:
        found: Storage = {}
        async with self.driver.internal_page() as page:
            for origin in (key for key in keys if "^" not in key):  # Firefox's partitions are not Chromium's.
                await page.show_blank(origin)
                found[origin] = await _replace_items(page, None, "localStorage")
                if (wanted := edit(origin, found[origin])) != found[origin]:
                    await _replace_items(page, wanted, "localStorage")
        return found

    async def write_session_storage(self, page: Page, storage: Storage) -> None:
        assert isinstance(page, PlaywrightPage)
        page.is_internal = True
        try:
            for origin in [key for key in storage if "^" not in key]:
                await page.show_blank(origin)
                await _replace_items(page, storage[origin], "sessionStorage")
            await page.run(page.native.goto("about:blank"))
        finally:
            page.is_internal = False

    async def unload(self, page: Page) -> None:
        assert isinstance(page, PlaywrightPage)
        page.dialog_policy = "accept", None
        if page.dialog:
            await page.answer_dialog(False, None)
        if origin := page.main.origin:
            await page.show_blank(origin)


async def _replace_items(page: PlaywrightPage, items: dict[str, str] | None, area: str) -> dict[str, str]:
    pairs: Any = None if items is None else [list(pair) for pair in items.items()]
    replace = f"(pairs) => ({script('replace-storage.js')})(pairs, '{area}')"
    return dict(await page.run(page.native.evaluate(replace, pairs)))
