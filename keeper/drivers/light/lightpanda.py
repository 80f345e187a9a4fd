"""Lightpanda's own ways."""

import asyncio
import contextlib
from collections.abc import Mapping

from cloakctl.contract.browser.page import Box
from keeper.drivers.base import DocumentGone, Frame, next_seq
from keeper.drivers.cdp.link import CdpSession, Message
from keeper.drivers.light.browser import LightBrowser
from keeper.drivers.light.page import LightPage
from keeper.drivers.login_hooks import STORAGE_PATH
from keeper.injected.scripts import script
from registry.errors import Unsupported
from registry.journal import Storage

_FRAME_SECONDS = 5


class LightpandaPage(LightPage):
    def __init__(self, browser: LightBrowser, session: CdpSession, info: Message) -> None:
        self._requested_urls: dict[str, str] = {}  # By frame: its document's URL, after any redirects.
        self._failed_load: str | None = None
        session.on("Network.requestWillBeSent", self._request_began)
        self.visiting = asyncio.Lock()
        session.on("Network.loadingFailed", self._load_failed)
        session.on("Page.frameNavigated", self._mark_failure)
        session.on("Fetch.requestPaused", self._stub)
        super().__init__(browser, session, info)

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

    async def visit(self, wanted: Mapping[str, dict[str, str] | None], area: str = "localStorage") -> Storage:
        """Replace the items of each origin that has some given, and return what each then holds."""
        found: Storage = {}
        async with self.visiting:
            world = await self.main.world()
            theirs = self.guest_interception
            patterns = [] if theirs is None else theirs.get("patterns") or [{"urlPattern": "*"}]
            await self.send("Fetch.enable", patterns=[{"urlPattern": f"*{STORAGE_PATH}"}, *patterns])
            try:
                for origin, items in wanted.items():
                    began = next_seq()
                    await world.call("loadHiddenFrame", origin + STORAGE_PATH)
                    frame = await self._stub_frame(began, origin)
                    pairs = None if items is None else list(items.items())
                    found[origin] = dict(await frame.evaluate(script("replace-storage.js"), pairs, area))
            finally:
                theirs = self.guest_interception
                self.session.post("Fetch.disable" if theirs is None else "Fetch.enable", **theirs or {})
                with contextlib.suppress(DocumentGone):
                    await world.call("loadHiddenFrame", None)
        return found

    async def _stub_frame(self, began: int, origin: str) -> Frame:
        def arrived() -> Frame | None:
            return next(
                (f for f in self.frames.values() if f.committed_at > began and f.url == origin + STORAGE_PATH), None
            )

        await self.until(lambda: arrived() or self.main.committed_at > began, _FRAME_SECONDS)
        if not (frame := arrived()):
            raise DocumentGone
        return frame


class Lightpanda(LightBrowser):
    page_class = LightpandaPage
    page: LightpandaPage

    async def _visit_origins(self, wanted: Mapping[str, dict[str, str] | None]) -> Storage:
        origins = {key: items for key, items in wanted.items() if "^" not in key}  # It has no partitions.
        return await self.page.visit(origins) if origins else {}

    async def read_storage(self, keys: list[str]) -> Storage:
        return await self._visit_origins(dict.fromkeys(keys))

    async def write_storage(self, storage: Storage) -> None:
        for key, items in (await self._visit_origins(storage)).items():
            self.on_storage(key, items, whole=True)
