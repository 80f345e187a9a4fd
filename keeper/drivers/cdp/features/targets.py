"""Features that work on the browser's targets: a blank page of any origin, and the window of a tab."""

import base64
import contextlib
from collections.abc import AsyncIterator

from cloakctl.contract.browser.keeper import Windows
from keeper.drivers.base import Frame
from keeper.drivers.cdp.browser import CdpBrowser
from keeper.drivers.cdp.link import Message
from keeper.drivers.features import BlankPages
from keeper.drivers.storage import STUB_HTML


class CdpBlankPages(BlankPages):
    def __init__(self, browser: CdpBrowser) -> None:
        self._browser = browser

    @contextlib.asynccontextmanager
    async def blank_page(self, origin: str) -> AsyncIterator[Frame]:
        page = await self._browser.new_page(background=True)

        def answer(event: Message) -> None:
            page.session.post(
                "Fetch.fulfillRequest",
                requestId=event["requestId"],
                responseCode=200,
                responseHeaders=[{"name": "Content-Type", "value": "text/html"}],
                body=base64.b64encode(STUB_HTML.encode()).decode(),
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


class CdpWindows(Windows):
    def __init__(self, browser: CdpBrowser) -> None:
        self._root = browser.root

    async def window_of(self, target_id: str) -> int:
        return int((await self._root.send("Browser.getWindowForTarget", targetId=target_id))["windowId"])
