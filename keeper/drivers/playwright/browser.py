"""A persistent Playwright context, and the one owner of its pages."""

import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping
from types import MappingProxyType
from typing import Any, Self, TypeVar

from playwright.async_api import BrowserContext, Error
from playwright.async_api import Page as NativePage

from keeper.base.signals import Signal, background
from keeper.drivers.base import Page
from keeper.drivers.cdp.link import browser_gone
from keeper.drivers.playwright import cookies
from keeper.drivers.playwright.guests import PlaywrightGuestServer
from keeper.drivers.playwright.page import PlaywrightPage, command_error
from keeper.drivers.polled import PolledDriver
from keeper.engines.launch import LaunchSpec
from keeper.guests.host import GuestServer
from keeper.injected.scripts import script
from registry.errors import Crashed, NotFound
from registry.journal import Cookie, Storage

Value = TypeVar("Value")

_EXIT_GRACE_SECONDS = 0.2  # A dead browser's calls fail a moment before its context is reported closed.


class PlaywrightBrowser(PolledDriver):
    feature_factories = MappingProxyType({GuestServer: PlaywrightGuestServer})

    def __init__(
        self, context: BrowserContext, spec: LaunchSpec, *, main_world_prefix: str, alive: Callable[[], bool]
    ) -> None:
        super().__init__(spec)
        self.begin_polling()
        self.context = context
        self.main_world_prefix = main_world_prefix
        self.pages: dict[NativePage, PlaywrightPage] = {}
        self._alive = alive
        self._changed = Signal()
        # A page is reported before `new_page` says which one it made, so none is announced while one is being made.
        self._creating = 0
        self._unclaimed: set[NativePage] = set()

    async def start(self) -> Self:
        self.context.set_default_timeout(0)  # Calls have deadlines of their own.
        self.context.on("page", self._opened)
        self.context.on("close", lambda _: self._end())
        for native in self.context.pages:
            self._follow(native)
        return self

    def _end(self) -> None:
        self.gone.set()
        for page in self.pages.values():
            page.end(browser_gone())
        self._changed.fire()

    async def ask(self, command: Awaitable[Value]) -> Value:
        try:
            return await command
        except Error as error:
            if await self._changed.until(self.gone.is_set, _EXIT_GRACE_SECONDS):
                raise browser_gone() from None
            raise command_error(error) from None
        except Exception:  # Playwright has no class for the death of its own process.
            if self._alive():
                raise
            self._end()
            raise browser_gone() from None

    def _follow(self, native: NativePage) -> PlaywrightPage:
        self.pages[native] = PlaywrightPage(self, native)
        native.on("close", self._closed)
        native.on("crash", self._crashed)
        return self.pages[native]

    def _opened(self, native: NativePage) -> None:
        self._unclaimed.add(native)
        background(self._report_pages(self._follow(native)))

    async def _report_pages(self, page: PlaywrightPage) -> None:
        opener = await page.native.opener()
        await self._changed.until(lambda: opener or not self._creating)
        if page.native in self._unclaimed:
            self._unclaimed.remove(page.native)
            page.opener = self.pages.get(opener) if opener else None
            self.on_page(page, page.opener)

    def _closed(self, native: NativePage) -> None:
        self._unclaimed.discard(native)
        if not self._alive():
            self._end()
        elif page := self.pages.pop(native, None):
            if not page.is_internal:
                self.note_left(page.main.origin)
            page.end(NotFound("The tab was closed.", f"`cloakctl tabs {self.spec.profile.name} list` shows the rest."))
            self.on_page_ended(page)

    def _crashed(self, native: NativePage) -> None:
        if page := self.pages.get(native):
            page.end(Crashed("The tab crashed.", "The next call loads its page again."))
            self.on_page_ended(page)

    def open_pages(self) -> Iterable[Page]:
        return [page for page in self.pages.values() if not page.is_internal]

    async def first_pages(self) -> list[Page]:
        return list(self.open_pages())

    async def new_page(self, *, window: bool = False, background: bool = False) -> PlaywrightPage:
        self._creating += 1
        try:
            native = await self.ask(self.context.new_page())
            self._unclaimed.discard(native)
            return self.pages[native]
        finally:
            self._creating -= 1
            self._changed.fire()

    async def ping(self) -> None:
        if not self._alive():
            self._end()
        if self.gone.is_set():
            raise browser_gone()

    def quit(self) -> None:
        background(self.ask(self.context.close()))

    async def read_jar(self) -> list[Cookie]:
        await self.ping()
        return [cookies.for_journal(cookie) for cookie in await self.ask(self.context.cookies())]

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

    async def read_storage(self, keys: list[str]) -> Storage:
        return await self._visit_origins(dict.fromkeys(keys))

    async def write_storage(self, storage: Storage) -> None:
        for key, items in (await self._visit_origins(storage)).items():
            self.on_storage(key, items, whole=True)

    async def _visit_origins(self, wanted: Mapping[str, dict[str, str] | None]) -> Storage:
        """Firefox's partitions are not Chromium's, so those are left out."""
        found: Storage = {}
        if origins := {key: items for key, items in wanted.items() if "^" not in key}:
            async with self.internal_page() as page:
                for origin, items in origins.items():
                    pairs: Any = None if items is None else [list(pair) for pair in items.items()]
                    await page.show_blank(origin)
                    found[origin] = dict(await page.run(page.native.evaluate(script("replace-storage.js"), pairs)))
        return found

    @contextlib.asynccontextmanager
    async def internal_page(self) -> AsyncIterator[PlaywrightPage]:
        page = await self.new_page()
        page.is_internal = True
        try:
            yield page
        finally:
            background(page.close())
