"""A browser over CDP, and the one owner of its targets: each new page is paused until it is set up."""

import contextlib
import logging
import time
from collections.abc import AsyncIterator, Callable
from typing import Self

from keeper.base.signals import Signal, background
from keeper.drivers.base import Driver, Page
from keeper.drivers.cdp import cookies, raw_cookies, stubs
from keeper.drivers.cdp.downloads import CdpDownloads
from keeper.drivers.cdp.features import BROWSER_FEATURES, load_features
from keeper.drivers.cdp.link import CdpLink, CdpSession, Message, browser_gone
from keeper.drivers.cdp.page import CdpPage
from keeper.engines.launch import LaunchSpec
from registry.errors import CloakError, Crashed, NotFound
from registry.journal import Cookie, Storage

log = logging.getLogger(__name__)

_FIRST_PAGE_SECONDS = 2
_NEW_TAB_SECONDS = 3


class CdpBrowser(Driver):
    feature_factories = BROWSER_FEATURES

    def __init__(self, link: CdpLink, spec: LaunchSpec) -> None:
        super().__init__(spec)
        load_features()
        self.link = link
        self.root = link.root
        self.gone = link.closed
        self.pages: dict[str, CdpPage] = {}
        self.default_context: str | None = None
        # Called with each page's or frame's session while its target is still paused.
        self.session_hooks: list[Callable[[CdpSession], None]] = []
        self.changed = Signal()
        self.raw_cookies = raw_cookies.RawCookies()
        self.touched_origins: set[str] = set()  # Shown by a tab, or told by their server to clear their storage.
        self._link_clicked = "", 0.0
        # A page attaches before `createTarget` says which one it made, so only popups are announced in the meantime.
        self._creating = 1  # The first pages are held back in the same way.
        self._unreported: dict[str, Page | None] = {}
        self.root.on("Target.attachedToTarget", self._attached)
        self.root.on("Target.detachedFromTarget", self._detached)
        self.root.on("Target.targetCrashed", self._crashed)
        self.root.on("Target.targetInfoChanged", self._title_changed)
        self.downloads = CdpDownloads(self)

    async def start(self) -> Self:
        """Attach to the pages. Add session hooks before this."""
        background(self._end_with_link())
        only_pages = [{"type": "page"}]
        self.root.post("Target.setDiscoverTargets", discover=True, filter=only_pages)
        if "downloads" in self.spec.engine.abilities:
            self.downloads.enable()
        await self.root.send(
            "Target.setAutoAttach", autoAttach=True, waitForDebuggerOnStart=True, flatten=True, filter=only_pages
        )
        return self

    @property
    def making_page(self) -> bool:
        return bool(self._creating)

    def prepare(self, session: CdpSession) -> None:
        for hook in self.session_hooks:
            hook(session)

    async def attach(self, target_id: str) -> CdpSession:
        """One more session on a target, with settings of its own."""
        attached = await self.root.send("Target.attachToTarget", targetId=target_id, flatten=True)
        return self.link.session(attached["sessionId"])

    def detach(self, session: CdpSession, reason: CloakError) -> None:
        self.root.post("Target.detachFromTarget", sessionId=session.id)
        session.end(reason)

    async def _end_with_link(self) -> None:
        await self.gone.wait()
        for page in self.pages.values():
            page.end(browser_gone())
        self.changed.fire()

    def _attached(self, event: Message) -> None:
        info = event["targetInfo"]
        if info["type"] != "page" or info["targetId"] in self.pages:
            return
        opener_id = info.get("openerId") or self._opener_by_click(info["url"])
        session = self.link.session(event["sessionId"])
        page = self.pages[info["targetId"]] = CdpPage(self, session, {**info, "openerId": opener_id})
        if page.opener:
            page.pending_url, page.opener.popup_url = page.opener.popup_url, ""
        self._unreported[page.target_id] = page.opener
        self._report_pages()

    def note_link_for_new_tab(self, page: CdpPage) -> None:
        self._link_clicked = page.target_id, time.monotonic()

    def _opener_by_click(self, url: str) -> str:
        """A tab from a middle or Control click has no opener, but its link's page has just asked for it."""
        if url == "about:blank":  # The keeper or a guest made this one in between.
            return ""
        (target_id, when), self._link_clicked = self._link_clicked, ("", 0)
        return target_id if time.monotonic() - when < _NEW_TAB_SECONDS else ""

    def _report_pages(self) -> None:
        for target_id, opener in tuple(self._unreported.items()):
            is_popup = opener and opener.target_id not in self._unreported  # So not the page that is being made.
            if is_popup or not self._creating:
                del self._unreported[target_id]
                if (page := self.pages[target_id]).in_profile:
                    self.on_page(page, opener)
        self.changed.fire()

    def _detached(self, event: Message) -> None:
        page = self.pages.get(event.get("targetId", ""))
        if page and page.session.id == event["sessionId"]:
            del self.pages[page.target_id]
            self._unreported.pop(page.target_id, None)
            name = self.spec.profile.name
            page.end(NotFound("The tab was closed.", f"`cloakctl tabs {name} list` shows the open ones."))
            self.on_page_ended(page)
            self.changed.fire()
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
            page.end(Crashed("The tab crashed.", "The next call loads its page again."))
            self.on_page_ended(page)

    def _title_changed(self, event: Message) -> None:
        if page := self.pages.get(event["targetInfo"]["targetId"]):
            page.title = event["targetInfo"]["title"]

    async def first_pages(self) -> list[Page]:
        await self.changed.until(lambda: self._unreported or self.gone.is_set(), _FIRST_PAGE_SECONDS)
        found = [self.pages[target_id] for target_id in self._unreported]
        self.default_context = self.default_context or next((page.context_id for page in found), None)
        self._unreported.clear()
        self._creating -= 1
        return list(found)

    async def new_page(self, *, window: bool = False, background: bool = False) -> CdpPage:
        self._creating += 1
        try:
            made = await self.root.send(
                "Target.createTarget", url="about:blank", newWindow=window or None, background=background
            )
            await self.changed.until(lambda: made["targetId"] in self.pages or self.gone.is_set())
            if self.gone.is_set():
                raise browser_gone()
            del self._unreported[made["targetId"]]
            page = self.pages[made["targetId"]]
            self.default_context, page.made_by_keeper = page.context_id, True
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

    async def close_page(self, page: CdpPage) -> None:
        await self.root.send("Target.closeTarget", targetId=page.target_id)
        await self.changed.until(lambda: page.target_id not in self.pages or self.gone.is_set())

    async def refresh_titles(self) -> None:
        if "tabs" in self.spec.engine.abilities:  # No event tells of a title that a script has set.
            for info in (await self.root.send("Target.getTargets", filter=[{"type": "page"}]))["targetInfos"]:
                self._title_changed({"targetInfo": info})

    async def ping(self) -> None:
        await self.root.send("Browser.getVersion")

    def quit(self) -> None:
        self.root.post("Browser.close")

    async def cookies(self) -> list[Cookie]:
        return cookies.for_journal(await self.root.send("Storage.getCookies"), self.raw_cookies)

    async def set_cookies(self, jar: list[Cookie]) -> None:
        await cookies.write(self.root, [cookie for cookie in jar if "encoding" not in cookie])
        await raw_cookies.write(self, [cookie for cookie in jar if "encoding" in cookie])

    async def delete_cookies(self, jar: list[Cookie]) -> None:
        await self.set_cookies([{**cookie, "expires": 1} for cookie in jar])

    def take_left_origins(self) -> set[str]:
        shown = {origin for page in self.own_pages if not page.is_internal and (origin := page.main.origin)}
        left, self.touched_origins = self.touched_origins - shown, shown
        return left

    async def read_storage(self, keys: list[str]) -> Storage:
        return await stubs.visit(self, dict.fromkeys(keys))

    async def write_storage(self, storage: Storage) -> None:
        for key, items in (await stubs.visit(self, storage)).items():
            self.on_storage(key, items, whole=True)  # The tab closes before its events have all come.
