"""What is particular to Lightpanda."""

import asyncio
import contextlib

from cloakctl.contract.browser.page import Box
from keeper.drivers.base import DocumentGone, Frame, Page, StorageRequest, World, next_seq
from keeper.drivers.cdp.context import CdpContext
from keeper.drivers.cdp.link import CdpSession, Message
from keeper.drivers.light.browser import LightBrowser, LightLoginHooks
from keeper.drivers.light.page import LightPage
from keeper.drivers.polled import PolledDriver
from keeper.drivers.storage import STORAGE_PATH, Stubs, unpartitioned
from registry.errors import Unsupported
from registry.journal import Storage

_FRAME_SECONDS = 5


class _FrameStubs(Stubs):
    """There is no second tab, so each stub is an iframe in the one page."""

    def __init__(self, page: Page, world: World) -> None:
        self._page = page
        self._world = world

    async def load(self, key: str) -> Frame:
        page, url, began = self._page, key + STORAGE_PATH, next_seq()

        def loaded() -> Frame | None:
            return next((f for f in page.frames.values() if f.committed_at > began and f.url == url), None)

        await self._world.call("loadHiddenFrame", url)
        await page.until(lambda: loaded() or page.main.committed_at > began, _FRAME_SECONDS)
        if not (frame := loaded()):
            raise DocumentGone
        return frame


class LightpandaPage(LightPage):
    def __init__(self, browser: PolledDriver, context: CdpContext, session: CdpSession, info: Message) -> None:
        self._requested_urls: dict[str, str] = {}  # By frame: its document's URL, after any redirects.
        self._failed_load: str | None = None
        session.on("Network.requestWillBeSent", self._request_began)
        self._storage_lock = asyncio.Lock()
        session.on("Network.loadingFailed", self._load_failed)
        session.on("Page.frameNavigated", self._mark_failure)
        session.on("Fetch.requestPaused", self._stub)
        super().__init__(browser, context, session, info)

    def _request_began(self, event: Message) -> None:
        if event.get("type") == "Document":
            self._requested_urls[event["frameId"]] = event["request"]["url"]

    def _load_failed(self, event: Message) -> None:
        if event["requestId"].startswith("LID"):  # A document's request goes by its loader's id.
            self._failed_load = event["requestId"]

    def _mark_failure(self, event: Message) -> None:
        """It commits its error page like any other. Chromium marks one with this field."""
        frame = event["frame"]
        url = self._requested_urls.pop(frame["id"], frame["url"])
        if frame["loaderId"] == self._failed_load:
            frame["unreachableUrl"] = url

    def _stub(self, event: Message) -> None:
        if event["request"]["url"].endswith(STORAGE_PATH):
            headers = [{"name": "Content-Type", "value": "text/html"}]
            self.session.post(
                "Fetch.fulfillRequest", requestId=event["requestId"], responseCode=200, responseHeaders=headers, body=""
            )

    async def screenshot(self, form: str, quality: int | None, clip: Box | None) -> bytes:
        if form != "png":
            hint = "Ask for a PNG, or use a profile opened with `--engine chromium`."
            raise Unsupported("The lightpanda engine draws no JPEG.", hint)
        return await super().screenshot(form, quality, clip)

    async def exchange_storage(self, wanted: StorageRequest, area: str = "localStorage") -> Storage:
        async with self._storage_lock:
            world = await self.main.world()
            theirs = self.guest_interception
            patterns = [] if theirs is None else theirs.get("patterns") or [{"urlPattern": "*"}]
            await self.send("Fetch.enable", patterns=[{"urlPattern": f"*{STORAGE_PATH}"}, *patterns])
            try:
                return await _FrameStubs(self, world).exchange(wanted, area)
            finally:
                theirs = self.guest_interception
                self.session.post("Fetch.disable" if theirs is None else "Fetch.enable", **theirs or {})
                with contextlib.suppress(DocumentGone):
                    await world.call("loadHiddenFrame", None)


class Lightpanda(LightBrowser):
    page_class = LightpandaPage
    page: LightpandaPage

    async def exchange_storage(self, wanted: StorageRequest) -> Storage:
        origins = unpartitioned(wanted)
        return await self.page.exchange_storage(origins) if origins else {}


class LightpandaLoginHooks(LightLoginHooks):
    async def write_session_storage(self, page: Page, storage: Storage) -> None:
        assert isinstance(page, LightpandaPage)
        await page.exchange_storage(unpartitioned(storage), "sessionStorage")
