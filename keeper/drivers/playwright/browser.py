"""A persistent Playwright context, and the one owner of its pages."""

import contextlib
from collections.abc import AsyncIterator, Callable, Iterable
from typing import Self

from playwright.async_api import BrowserContext, Error
from playwright.async_api import Page as NativePage

from keeper.base.signals import background
from keeper.base.spec import LaunchSpec
from keeper.drivers.base import Page, StorageRequest, browser_gone, tab_crashed
from keeper.drivers.features import BlankPages, GuestServer
from keeper.drivers.playwright import cookies
from keeper.drivers.playwright.features import PAGE_FEATURES, PlaywrightBlankPages
from keeper.drivers.playwright.guests import PlaywrightGuestServer
from keeper.drivers.playwright.page import PlaywrightPage, PlaywrightStubs
from keeper.drivers.playwright.session import PlaywrightConnection
from keeper.drivers.polled import PolledDriver
from keeper.drivers.storage import unpartitioned
from registry.errors import NotFound
from registry.hints import Hint, command
from registry.journal import Cookie, Storage


class PlaywrightBrowser(PolledDriver):
    def __init__(
        self, context: BrowserContext, spec: LaunchSpec, *, main_world_prefix: str, alive: Callable[[], bool]
    ) -> None:
        super().__init__(spec)
        self.begin_polling()
        self.context = context
        self.connection = PlaywrightConnection(context, main_world_prefix, alive, self._end_pages)
        self.gone = self.connection.gone
        self.feature_factories = {
            BlankPages: PlaywrightBlankPages,
            GuestServer: lambda _: PlaywrightGuestServer(self.connection, spec),
        }
        self.pages: dict[NativePage, PlaywrightPage] = {}
        # A page is reported before `new_page` says which one it made, so none is announced while one is being made.
        self._creating = 0
        self._unclaimed: set[NativePage] = set()

    async def start(self) -> Self:
        self.context.set_default_timeout(0)  # Calls have deadlines of their own.
        self.context.on("page", self._opened)
        self.context.on("close", lambda _: self.connection.end())
        for native in self.context.pages:
            self._follow(native)
        return self

    def _end_pages(self) -> None:
        for page in self.pages.values():
            page.end(browser_gone())

    def _follow(self, native: NativePage) -> PlaywrightPage:
        self.pages[native] = PlaywrightPage(self, self.connection, native, PAGE_FEATURES)
        native.on("close", self._closed)
        native.on("crash", self._crashed)
        return self.pages[native]

    def _opened(self, native: NativePage) -> None:
        self._unclaimed.add(native)
        background(self._report_pages(self._follow(native)))

    async def _report_pages(self, page: PlaywrightPage) -> None:
        opener = await page.native.opener()
        await self.connection.changed.until(lambda: opener or not self._creating)
        if page.native in self._unclaimed:
            self._unclaimed.remove(page.native)
            page.opener = self.pages.get(opener) if opener else None
            self.on_page(page, page.opener)

    def _closed(self, native: NativePage) -> None:
        self._unclaimed.discard(native)
        if not self.connection.alive():
            self.connection.end()
        elif page := self.pages.pop(native, None):
            if not page.is_internal:
                self.note_left(page.main.origin)
            listing = command("tabs", profile=self.spec.profile.name, action="list")
            page.end(NotFound("The tab was closed.", Hint(listing, " shows the open ones.")))
            self.on_page_ended(page)

    def _crashed(self, native: NativePage) -> None:
        if page := self.pages.get(native):
            page.end(tab_crashed())
            self.on_page_ended(page)

    def open_pages(self) -> Iterable[Page]:
        return [page for page in self.pages.values() if not page.is_internal]

    async def first_pages(self) -> list[Page]:
        return list(self.open_pages())

    async def new_page(self, *, window: bool = False, background: bool = False) -> PlaywrightPage:
        self._creating += 1
        try:
            native = await self.connection.run(self.context.new_page())
            self._unclaimed.discard(native)
            return self.pages[native]
        finally:
            self._creating -= 1
            self.connection.changed.fire()

    async def ping(self) -> None:
        await self.connection.ping()

    def quit(self) -> None:
        background(self.connection.run(self.context.close()))

    async def read_jar(self) -> list[Cookie]:
        await self.ping()
        return [cookies.for_journal(cookie) for cookie in await self.connection.run(self.context.cookies())]

    async def write_jar(self, jar: list[Cookie]) -> None:
        """One bad cookie fails its whole batch, so a failed batch is halved."""
        try:
            if jar:
                await self.context.add_cookies([cookies.for_browser(cookie) for cookie in jar])
        except Error:
            await self.ping()
            if len(jar) > 1:
                await self.write_jar(jar[: len(jar) // 2])
                await self.write_jar(jar[len(jar) // 2 :])

    async def remove_from_jar(self, jar: list[Cookie]) -> None:
        await self.write_jar([{**cookie, "expires": 1} for cookie in jar])

    async def exchange_storage(self, wanted: StorageRequest) -> Storage:
        if not (origins := unpartitioned(wanted)):
            return {}
        async with self.internal_page() as page:
            return await PlaywrightStubs(page).exchange(origins)

    @contextlib.asynccontextmanager
    async def internal_page(self) -> AsyncIterator[PlaywrightPage]:
        page = await self.new_page()
        page.is_internal = True
        try:
            yield page
        finally:
            background(page.close())
