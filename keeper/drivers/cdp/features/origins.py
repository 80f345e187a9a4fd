"""A blank page of any origin, in a tab of its own."""

import base64
import contextlib
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING

from keeper.drivers.base import Frame
from keeper.drivers.cdp.features import provides
from keeper.drivers.cdp.link import Message
from keeper.page.fetching import BlankPages

if TYPE_CHECKING:
    from keeper.drivers.cdp.page import CdpPage


@provides(BlankPages)
class CdpOrigins(BlankPages):
    def __init__(self, page: "CdpPage") -> None:
        self._browser = page.browser

    @contextlib.asynccontextmanager
    async def blank_page(self, origin: str) -> AsyncIterator[Frame]:
        page = await self._browser.new_page(background=True)

        def answer(event: Message) -> None:
            page.session.post(
                "Fetch.fulfillRequest",
                requestId=event["requestId"],
                responseCode=200,
                responseHeaders=[{"name": "Content-Type", "value": "text/html"}],
                body=base64.b64encode(b'<link rel="icon" href="data:,">').decode(),
            )

        try:
            page.session.on("Fetch.requestPaused", answer)
            page.session.post("Network.setBypassServiceWorker", bypass=True)
            await page.send("Fetch.enable", patterns=[{"resourceType": "Document"}])
            await page.goto(origin)
            await page.until(lambda: page.main.committed_at)
            yield page.main
        finally:
            self._browser.root.post("Target.closeTarget", targetId=page.target_id)
