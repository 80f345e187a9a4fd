"""A browser over CDP, and the one owner of its targets: each new page is paused until it is set up."""

import contextlib
import logging
from collections.abc import AsyncIterator
from typing import Self

from keeper.base.signals import background
from keeper.base.spec import LaunchSpec
from keeper.drivers.base import Driver, Page, StorageRequest, browser_gone, tab_crashed
from keeper.drivers.cdp import cookies
from keeper.drivers.cdp.context import CdpContext, CdpFeatures
from keeper.drivers.cdp.link import CdpLink, Message
from keeper.drivers.cdp.page import CdpPage
from keeper.drivers.cdp.stubs import stubs_in
from registry.errors import NotFound
from registry.hints import Hint, command
from registry.journal import Cookie, Storage

log = logging.getLogger(__name__)

_FIRST_PAGE_SECONDS = 2


class CdpBrowser(Driver):
    def __init__(self, link: CdpLink, spec: LaunchSpec, features: CdpFeatures) -> None:
        super().__init__(spec)
        self.feature_factories = features.browser
        self.link = link
        self.root = link.root
        self.gone = link.closed
        self.pages: dict[str, CdpPage] = {}
        self.context = CdpContext(link, spec, self.pages, features)
        # A page attaches before `createTarget` says which one it made, so only popups are announced in the meantime.
        self._creating = 1  # The first pages are held back in the same way.
        self._unreported: dict[str, Page | None] = {}
        self.root.on("Target.attachedToTarget", self._attached)
        self.root.on("Target.detachedFromTarget", self._detached)
        self.root.on("Target.targetCrashed", self._crashed)
        self.root.on("Target.targetInfoChanged", self._title_changed)

    async def start(self) -> Self:
        """Attach to the pages. Add session hooks before this."""
        background(self._end_with_link())
        only_pages = [{"type": "page"}]
        self.root.post("Target.setDiscoverTargets", discover=True, filter=only_pages)
        if "downloads" in self.spec.engine.abilities:
            self.context.downloads.enable()
        await self.root.send(
            "Target.setAutoAttach", autoAttach=True, waitForDebuggerOnStart=True, flatten=True, filter=only_pages
        )
        return self

    @property
    def making_page(self) -> bool:
        return bool(self._creating)

    async def _end_with_link(self) -> None:
        await self.gone.wait()
        for page in self.pages.values():
            page.end(browser_gone())
        self.context.changed.fire()

    def _attached(self, event: Message) -> None:
        info = event["targetInfo"]
        if info["type"] != "page" or info["targetId"] in self.pages:
            return
        opener_id = info.get("openerId") or self.context.opener_by_click(info["url"])
        session = self.link.session(event["sessionId"])
        page = self.pages[info["targetId"]] = CdpPage(self, self.context, session, {**info, "openerId": opener_id})
        if page.opener:
            page.pending_url, page.opener.popup_url = page.opener.popup_url, ""
        self._unreported[page.target_id] = page.opener
        self._report_pages()

    def _report_pages(self) -> None:
        for target_id, opener in tuple(self._unreported.items()):
            is_popup = opener and opener.target_id not in self._unreported  # So not the page that is being made.
            if is_popup or not self._creating:
                del self._unreported[target_id]
                if (page := self.pages[target_id]).in_profile:
                    self.on_page(page, opener)
        self.context.changed.fire()

    def _detached(self, event: Message) -> None:
        page = self.pages.get(event.get("targetId", ""))
        if page and page.session.id == event["sessionId"]:
            del self.pages[page.target_id]
            self._unreported.pop(page.target_id, None)
            listing = command("tabs", profile=self.spec.profile.name, action="list")
            page.end(NotFound("The tab was closed.", Hint(listing, " shows the open ones.")))
            self.on_page_ended(page)
            self.context.changed.fire()
            if not self.own_pages and not self.making_page:
                self._last_page_closed()

    def _last_page_closed(self) -> None:
        """Chromium now deletes its session cookies, which must not be journalled as a logout. So this run is over."""
        self.emptied = True
        self.quit()
        self.link.close()

    @property
    def own_pages(self) -> list[CdpPage]:
        return [page for page in self.pages.values() if page.in_profile]

    def _crashed(self, event: Message) -> None:
        if page := self.pages.get(event["targetId"]):
            log.warning("a tab crashed: %s (%s)", event.get("status"), event.get("errorCode"))
            page.end(tab_crashed())
            self.on_page_ended(page)

    def _title_changed(self, event: Message) -> None:
        if page := self.pages.get(event["targetInfo"]["targetId"]):
            page.title = event["targetInfo"]["title"]

    async def first_pages(self) -> list[Page]:
        await self.context.changed.until(lambda: self._unreported or self.gone.is_set(), _FIRST_PAGE_SECONDS)
        found = [self.pages[target_id] for target_id in self._unreported]
        self.context.default_id = self.context.default_id or next((page.context_id for page in found), None)
        self._unreported.clear()
        self._creating -= 1
        return list(found)

    async def new_page(self, *, window: bool = False, background: bool = False) -> CdpPage:
        self._creating += 1
        try:
            made = await self.root.send(
                "Target.createTarget", url="about:blank", newWindow=window or None, background=background
            )
            await self.context.changed.until(lambda: made["targetId"] in self.pages or self.gone.is_set())
            if self.gone.is_set():
                raise browser_gone()
            del self._unreported[made["targetId"]]
            page = self.pages[made["targetId"]]
            self.context.default_id, page.made_by_keeper = page.context_id, True
            return page
        finally:
            self._creating -= 1
            self._report_pages()

    @contextlib.asynccontextmanager
    async def internal_page(self) -> AsyncIterator[CdpPage]:
        page = await self.new_page(background=True)
        page.is_internal = True
        try:
            await page.initialized
            yield page
        finally:
            self.root.post("Target.closeTarget", targetId=page.target_id)

    async def refresh_titles(self) -> None:
        if "tabs" in self.spec.engine.abilities:  # No event reports a title that a script has set.
            for info in (await self.root.send("Target.getTargets", filter=[{"type": "page"}]))["targetInfos"]:
                self._title_changed({"targetInfo": info})

    async def ping(self) -> None:
        await self.root.send("Browser.getVersion")

    def quit(self) -> None:
        self.root.post("Browser.close")

    async def cookies(self) -> list[Cookie]:
        return cookies.for_journal(await self.root.send("Storage.getCookies"), self.context.raw_cookies)

    async def set_cookies(self, jar: list[Cookie]) -> None:
        await cookies.write(self.root, [cookie for cookie in jar if "encoding" not in cookie])
        if by_key := self.context.raw_cookies.headers_for([cookie for cookie in jar if "encoding" in cookie]):
            async with self.internal_page() as page, stubs_in(page) as stubs:
                for key, headers in by_key.items():
                    await stubs.load(key, *headers)

    async def delete_cookies(self, jar: list[Cookie]) -> None:
        await self.set_cookies([{**cookie, "expires": 1} for cookie in jar])

    def take_left_origins(self) -> set[str]:
        shown = {origin for page in self.own_pages if not page.is_internal and (origin := page.main.origin)}
        left, self.context.touched_origins = self.context.touched_origins - shown, shown
        return left

    async def exchange_storage(self, wanted: StorageRequest) -> Storage:
        if not wanted:
            return {}
        async with self.internal_page() as page, stubs_in(page) as stubs:
            return await stubs.exchange(wanted)
