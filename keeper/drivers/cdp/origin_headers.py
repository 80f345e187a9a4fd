"""`open --header`: adding headers to the requests for one origin, from any page, frame or worker."""

import logging

from cloakctl.contract.origin_options import OriginHeader
from keeper.base.signals import background
from keeper.drivers.cdp.link import CdpError, CdpLink, Message
from registry.errors import CloakError

log = logging.getLogger(__name__)


async def add_origin_headers(link: CdpLink, headers: list[OriginHeader]) -> None:
    """On a browser session of its own, so that routes, guests and the write policy each keep theirs.

    Chromium takes an override back at a redirect, and pauses the next request by its own URL.
    """
    session = link.session((await link.root.send("Target.attachToBrowserTarget"))["sessionId"])

    async def resume(event: Message) -> None:
        request, request_id = event["request"], event["requestId"]
        added = {each.name.lower(): each for each in headers if request["url"].startswith(f"{each.origin}/")}
        # Cookies are listed, but join the request only later.
        kept = [(name, value) for name, value in request["headers"].items() if name.lower() not in (*added, "cookie")]
        pairs = [*kept, *((each.name, each.value) for each in added.values())]
        try:
            entries = [{"name": name, "value": value} for name, value in pairs]
            await session.send("Fetch.continueRequest", requestId=request_id, headers=entries)
        except CdpError as error:  # Or it would stay paused.
            log.info("a request with added headers did not go on: %s", error.reason)
            session.post("Fetch.failRequest", requestId=request_id, errorReason="Failed")
        except CloakError:  # The browser has gone.
            return

    session.on("Fetch.requestPaused", lambda event: background(resume(event)))
    origins = sorted({each.origin for each in headers})
    await session.send("Fetch.enable", patterns=[{"urlPattern": f"{origin}/*"} for origin in origins])
