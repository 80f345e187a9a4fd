"""Guests over CDP: the keeper's link, lent to the bridge's multiplexer."""

import asyncio
import contextlib
import functools
from typing import TYPE_CHECKING

from bridge.guest import Standing
from bridge.parties import Line, Visit
from keeper.base.signals import background
from keeper.drivers.base import DocumentGone, Page
from keeper.drivers.cdp.features import provides
from keeper.drivers.cdp.link import CdpSession, Message
from keeper.guests.host import Guests
from registry.errors import CloakError

if TYPE_CHECKING:
    from bridge.multiplexer import Multiplexer
    from keeper.drivers.cdp.browser import CdpBrowser
    from keeper.drivers.cdp.page import CdpPage

_STUDY_SECONDS = 5
_REMEMBERED_TABS = 2000


@provides(Guests)
class CdpGuests(Guests):
    def __init__(self, browser: "CdpBrowser") -> None:
        self.downloads = browser.downloads.folder
        self.allow_files = browser.spec.options.allow_files
        self._browser = browser
        self._page_of_tab: dict[str, str | None] = {}  # Puppeteer attaches to `tab` targets, which wrap the pages.

    @functools.cached_property
    def _multiplexer(self) -> "Multiplexer":
        from bridge.multiplexer import Multiplexer

        made, link = Multiplexer(self), self._browser.link

        def divert(message: Message) -> bool:
            # The browser's refusal of a command may come without its session's id.
            theirs = message.get("sessionId") not in link.sessions or message.get("id") in made.router.pending
            if theirs:
                made.receive(message)
            return theirs

        async def end_with_link() -> None:
            await link.closed.wait()
            made.drop_all("The browser has ended; connect again.")

        link.divert = divert
        for name in ("Browser.downloadWillBegin", "Browser.downloadProgress"):
            link.root.on(name, functools.partial(self._download_event, name))
        background(end_with_link())
        return made

    def _download_event(self, name: str, params: Message) -> None:
        self._multiplexer.receive({"method": name, "params": {k: v for k, v in params.items() if k != "filePath"}})

    async def admit(self, line: Line, page: str | None, confined_to: str | None) -> Visit:
        return await self._multiplexer.admit(line, page, confined_to)

    async def version(self) -> Message:
        return await browser_version(self._browser.root)

    def review(self) -> None:
        if not self._browser.making_page:
            self._multiplexer.review()

    def claim(self, page: Page) -> None:
        self._multiplexer.router.drivers.pop(page.target_id, None)

    # What the multiplexer asks of its link.

    def next_id(self) -> int:
        return self._browser.link.next_id()

    def write(self, data: bytes) -> None:
        self._browser.link.write(data)

    async def open_session(self, page: str | None) -> str:
        root = self._browser.root
        if page:
            return str((await root.send("Target.attachToTarget", targetId=page, flatten=True))["sessionId"])
        return str((await root.send("Target.attachToBrowserTarget"))["sessionId"])

    def knows(self, targets: list[Message]) -> bool:
        """A page that the keeper is making has no owner yet, but may be about to."""
        return not targets or not (self._browser.making_page or self._strange_tabs(targets))

    def _strange_tabs(self, targets: list[Message]) -> list[str]:
        return [t["targetId"] for t in targets if t["type"] == "tab" and t["targetId"] not in self._page_of_tab]

    async def study(self, targets: list[Message]) -> None:
        for tab in self._strange_tabs(targets):
            if len(self._page_of_tab) > _REMEMBERED_TABS:
                del self._page_of_tab[next(iter(self._page_of_tab))]
            self._page_of_tab[tab] = None
            with contextlib.suppress(CloakError, TimeoutError):
                await asyncio.wait_for(self._look_inside(tab), _STUDY_SECONDS)
        if targets:
            await self._browser.changed.until(lambda: not self._browser.making_page, _STUDY_SECONDS)

    async def _look_inside(self, tab: str) -> None:
        session = await self._browser.attach(tab)
        try:
            session.on(
                "Target.attachedToTarget", lambda e: self._page_of_tab.update({tab: e["targetInfo"]["targetId"]})
            )
            await session.send("Target.setAutoAttach", autoAttach=True, waitForDebuggerOnStart=False, flatten=True)
        finally:
            self._browser.detach(session, DocumentGone())

    def _page_holding(self, target: Message) -> "CdpPage | None":
        pages, own = self._browser.pages, target["targetId"]
        if page := pages.get(self._page_of_tab.get(own) or own):
            return page
        # A popup that the keeper has not heard of yet will be its opener's.
        related = {own, *(target.get(key) for key in ("parentId", "parentFrameId", "openerId"))}
        return next((page for page in pages.values() if not related.isdisjoint(page.frames)), None)

    def standing(self, confined_to: str | None, target: Message) -> Standing:
        page = self._page_holding(target)
        if confined_to and target.get("type") not in ("service_worker", "shared_worker"):
            return Standing.OPEN if page and page.target_id == confined_to else Standing.HIDDEN
        if not page:
            return Standing.OPEN
        slot = self.tabs.slot_of(page)
        if slot.owner if slot else page.made_by_keeper:  # With no slot, it is one of the keeper's scratch pages.
            return Standing.HIDDEN
        return Standing.BLOCKED if page.dialog else Standing.OPEN

    def exists(self, target: Message) -> bool:
        return self._page_holding({key: value for key, value in target.items() if key != "openerId"}) is not None

    def keep_open(self, closing: str) -> None:
        lasting = [page.target_id for page in self._browser.own_pages if not page.is_scratch]
        if lasting == [self._page_of_tab.get(closing) or closing]:
            self._browser.root.post("Target.createTarget", url="about:blank")


async def browser_version(root: CdpSession) -> Message:
    about = await root.send("Browser.getVersion")
    names = {"Browser": "product", "Protocol-Version": "protocolVersion", "User-Agent": "userAgent"}
    return {**{name: about[key] for name, key in names.items()}, "V8-Version": about["jsVersion"]}
