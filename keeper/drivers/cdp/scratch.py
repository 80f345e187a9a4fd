"""Read or replace any origin's localStorage, in a tab whose requests never leave the browser."""

import base64
import html
from collections.abc import Mapping
from typing import TYPE_CHECKING

from keeper.drivers.base import Frame, tick
from keeper.drivers.cdp.link import CdpSession, Message
from keeper.drivers.cdp.page import CdpPage
from keeper.page.scripts import script
from registry.journal import Storage

if TYPE_CHECKING:
    from keeper.drivers.cdp.browser import CdpBrowser

_PATH = "/.cloakctl-storage"
_FRAME_SECONDS = 10


async def visit(browser: "CdpBrowser", wanted: Mapping[str, dict[str, str] | None]) -> Storage:
    """Replace the items of each key that has some given, and return what each key then holds."""
    if not wanted:
        return {}
    page = await browser.new_page(background=True)
    page.is_scratch, body = True, ""

    def stub(session: CdpSession) -> None:
        def answer(event: Message) -> None:
            markup = body if event.get("frameId") == page.main.id else ""
            session.post(
                "Fetch.fulfillRequest",
                requestId=event["requestId"],
                responseCode=200,
                responseHeaders=[{"name": "Content-Type", "value": "text/html"}],
                body=base64.b64encode(f'<link rel="icon" href="data:,">{markup}'.encode()).decode(),
            )

        session.on("Fetch.requestPaused", answer)
        session.post("Network.setBypassServiceWorker", bypass=True)
        session.post("Fetch.enable")

    try:
        page.for_each_session(stub)
        await page.send("Fetch.enable")
        found: Storage = {}
        for key, items in wanted.items():
            origin, _, top_site = key.partition("^0")
            body = f'<iframe src="{html.escape(origin + _PATH)}"></iframe>' if top_site else ""
            if frame := await _load(page, (top_site or origin) + _PATH, origin):
                pairs = None if items is None else list(items.items())
                found[key] = dict(await frame.evaluate(script("replace-storage.js"), pairs))
        return found
    finally:
        browser.root.post("Target.closeTarget", targetId=page.target_id)


async def _load(page: CdpPage, url: str, origin: str) -> Frame | None:
    began = tick()

    def arrived() -> Frame | None:
        return next((f for f in page.frames.values() if f.committed_at > began and f.origin == origin), None)

    await page.goto(url)
    await page.until(lambda: arrived() or (page.main.committed_at > began and page.main.failure), _FRAME_SECONDS)
    return arrived()
