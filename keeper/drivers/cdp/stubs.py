"""Stub documents over CDP, whose requests never leave the browser."""

import base64
import contextlib
import html
from collections.abc import AsyncIterator

from keeper.drivers.base import DocumentGone, Frame, next_seq
from keeper.drivers.cdp.link import CdpSession, Message
from keeper.drivers.cdp.page import CdpPage
from keeper.drivers.storage import STORAGE_PATH, STUB_HTML, Stubs
from registry.errors import Timeout

_FRAME_SECONDS = 10


class CdpStubs(Stubs):
    """It has a session of its own, so the page's routes stay as they are."""

    def __init__(self, page: CdpPage, session: CdpSession) -> None:
        self._page = page
        self._session = session
        self._framed = ""
        self._headers: list[bytes] = []
        session.on("Fetch.requestPaused", self._answer)

    def _answer(self, event: Message) -> None:
        is_outer = self._framed and event.get("frameId") == self._page.main.id
        markup = f'<iframe src="{html.escape(self._framed)}"></iframe>' if is_outer else ""
        headers = [b"Content-Type: text/html", *(() if is_outer else self._headers)]
        self._session.post(
            "Fetch.fulfillRequest",
            requestId=event["requestId"],
            responseCode=200,
            binaryResponseHeaders=base64.b64encode(b"\0".join(headers)).decode(),
            body=base64.b64encode((STUB_HTML + markup).encode()).decode(),
        )

    async def load(self, key: str, *headers: bytes) -> Frame | None:
        """A frame with that storage key, whose response had these headers too. None if the browser would not."""
        origin, _, top_site = key.partition("^0")
        self._framed, self._headers = origin + STORAGE_PATH if top_site else "", list(headers)
        page, began = self._page, next_seq()

        def arrived() -> Frame | None:
            stubs = (f for f in page.frames.values() if f.committed_at > began and f.url.endswith(STORAGE_PATH))
            return next((f for f in stubs if f.failure or bool(f.parent) == bool(top_site)), None)

        await page.goto((top_site or origin) + STORAGE_PATH)
        await page.until(arrived, _FRAME_SECONDS)
        if not (frame := arrived()):
            raise Timeout(f"The browser did not open the storage of {origin} in time.", "Try again.")
        return frame if frame.origin == origin else None


@contextlib.asynccontextmanager
async def stubs_in(page: CdpPage) -> AsyncIterator[CdpStubs]:
    session = await page.link.attach(page.target_id)
    try:
        stubs = CdpStubs(page, session)
        session.post("Network.enable", maxTotalBufferSize=0)
        session.post("Network.setBypassServiceWorker", bypass=True)
        await session.send("Fetch.enable", patterns=[{"urlPattern": f"*{STORAGE_PATH}"}])
        yield stubs
    finally:
        page.link.detach(session, DocumentGone())
