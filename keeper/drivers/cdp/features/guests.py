"""Guests over CDP: the bridge's multiplexer shares the keeper's connection."""

import asyncio
import contextlib
import functools
from typing import TYPE_CHECKING

from bridge.guest import Visibility
from bridge.interfaces import GuestChannel, GuestConnection
from keeper.base.signals import background
from keeper.drivers.base import DocumentGone, Page
from keeper.drivers.cdp.browser import CdpBrowser
from keeper.drivers.cdp.link import CdpSession, Message
from keeper.drivers.cdp.page import CdpPage
from keeper.drivers.features import GuestServer
from registry.compat import keep_released_names
from registry.errors import CloakError

if TYPE_CHECKING:
    from bridge.multiplexer import Multiplexer

_LOOKUP_SECONDS = 5
_REMEMBERED_TABS = 2000


class CdpGuestServer(GuestServer):
    def __init__(self, browser: CdpBrowser) -> None:
        self.downloads = browser.context.downloads.folder
        self.allow_files = browser.spec.options.allow_files
        self._browser = browser
        self._page_of_tab: dict[str, str | None] = {}  # Puppeteer attaches to `tab` targets, which wrap the pages.

    @functools.cached_property
    def _multiplexer(self) -> "Multiplexer":
        from bridge.multiplexer import Multiplexer

        made, link = Multiplexer(self), self._browser.link
        made.router.has_write_policy = bool(self._browser.spec.write_policy)

        def intercept(message: Message) -> bool:
            # The browser's refusal of a command may come without its session's id.
            theirs = message.get("sessionId") not in link.sessions or message.get("id") in made.router.pending
            if theirs:
                made.receive(message)
            return theirs

        async def end_with_link() -> None:
            await link.closed.wait()
            made.disconnect_all("The browser has ended; connect again.")

        link.intercept = intercept
        for name in ("Browser.downloadWillBegin", "Browser.downloadProgress"):
            link.root.on(name, functools.partial(self._download_event, name))
        background(end_with_link())
        return made

    def _download_event(self, name: str, params: Message) -> None:
        self._multiplexer.receive({"method": name, "params": {k: v for k, v in params.items() if k != "filePath"}})

    async def accept(self, channel: GuestChannel, page: str | None, only_page: str | None) -> GuestConnection:
        return await self._multiplexer.accept(channel, page, only_page)

    async def version(self) -> Message:
        return await browser_version(self._browser.root)

    def refresh_visibility(self) -> None:
        if not self._browser.making_page:
            self._multiplexer.refresh_visibility()

    def claim_page(self, page: Page) -> None:
        self._multiplexer.router.controllers.pop(page.target_id, None)

    # The multiplexer's `BrowserLink`.

    def next_id(self) -> int:
        return self._browser.link.next_id()

    def write(self, data: bytes) -> None:
        self._browser.link.write(data)

    async def open_session(self, page: str | None) -> str:
        root = self._browser.root
        if page:
            return str((await root.send("Target.attachToTarget", targetId=page, flatten=True))["sessionId"])
        return str((await root.send("Target.attachToBrowserTarget"))["sessionId"])

    def knows_targets(self, targets: list[Message]) -> bool:
        """A page that the keeper is making has no owner yet, but may be about to."""
        return not targets or not (self._browser.making_page or self._unknown_tabs(targets))

    def _unknown_tabs(self, targets: list[Message]) -> list[str]:
        return [t["targetId"] for t in targets if t["type"] == "tab" and t["targetId"] not in self._page_of_tab]

    async def load_targets(self, targets: list[Message]) -> None:
        for tab in self._unknown_tabs(targets):
            if len(self._page_of_tab) > _REMEMBERED_TABS:
                del self._page_of_tab[next(iter(self._page_of_tab))]
            self._page_of_tab[tab] = None
            with contextlib.suppress(CloakError, TimeoutError):
                await asyncio.wait_for(self._find_page_in(tab), _LOOKUP_SECONDS)
        if targets:
            await self._browser.context.changed.until(lambda: not self._browser.making_page, _LOOKUP_SECONDS)

    async def _find_page_in(self, tab: str) -> None:
        session = await self._browser.link.attach(tab)
        try:
            session.on(
                "Target.attachedToTarget", lambda e: self._page_of_tab.update({tab: e["targetInfo"]["targetId"]})
            )
            await session.send("Target.setAutoAttach", autoAttach=True, waitForDebuggerOnStart=False, flatten=True)
        finally:
            self._browser.link.detach(session, DocumentGone())

    def _page_holding(self, target: Message) -> CdpPage | None:
        pages, own = self._browser.pages, target["targetId"]
        if page := pages.get(self._page_of_tab.get(own) or own):
            return page
        # A popup that the keeper has not attached to yet counts as its opener's.
        related = {own, *(target.get(key) for key in ("parentId", "parentFrameId", "openerId"))}
        return next((page for page in pages.values() if not related.isdisjoint(page.frames)), None)

    def visibility(self, only_page: str | None, target: Message) -> Visibility:
        page = self._page_holding(target)
        if only_page and target.get("type") not in ("service_worker", "shared_worker"):
            return Visibility.VISIBLE if page and page.target_id == only_page else Visibility.HIDDEN
        if not page:
            return Visibility.VISIBLE
        # A page of the keeper's that is no tab is an internal one.
        if self.tabs.is_owned(page) if self.tabs.is_tab(page) else page.made_by_keeper:
            return Visibility.HIDDEN
        return Visibility.BLOCKED if page.dialog else Visibility.VISIBLE

    def exists(self, target: Message) -> bool:
        return self._page_holding({key: value for key, value in target.items() if key != "openerId"}) is not None

    def keep_browser_open(self, closing: str) -> None:
        lasting = [page.target_id for page in self._browser.own_pages if not page.is_internal]
        if lasting == [self._page_of_tab.get(closing) or closing]:
            self._browser.root.post("Target.createTarget", url="about:blank")


async def browser_version(root: CdpSession) -> Message:
    about = await root.send("Browser.getVersion")
    names = {"Browser": "product", "Protocol-Version": "protocolVersion", "User-Agent": "userAgent"}
    return {**{name: about[key] for name, key in names.items()}, "V8-Version": about["jsVersion"]}


keep_released_names(__name__)
