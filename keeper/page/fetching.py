"""An HTTP request made by the browser itself: its cookies, its fingerprint and its network policy."""

import base64
import contextlib
from collections.abc import AsyncIterator
from typing import Any

from cloakctl.contract.browser.http import HttpRequest, HttpResponse
from cloakctl.contract.network_rules import endpoint_of
from keeper.drivers.base import Frame, World
from keeper.drivers.features import BlankPages
from keeper.page.context import TabContext
from registry.compat import keep_released_names
from registry.errors import CloakError, Network, Unsupported, Usage

_PART_BYTES = 3 << 20


def _sending_frame(tab: TabContext, url: str, from_page: bool) -> contextlib.AbstractAsyncContextManager[Frame]:
    """A page of another origin would get no cookies and no answer, so one of the URL's own stands in."""
    frame, (scheme, _, rest) = tab.frame, url.partition("://")
    same_origin = (
        frame.origin and frame.origin.startswith(f"{scheme}:") and endpoint_of(frame.origin) == endpoint_of(url)
    )
    if not from_page and not same_origin:
        with contextlib.suppress(Unsupported):
            return tab.page.browser.feature(BlankPages).blank_page(
                f"{scheme}://{rest.partition('/')[0].partition('?')[0]}/"
            )
    return contextlib.nullcontext(frame)


@contextlib.asynccontextmanager
async def fetch(tab: TabContext, request: HttpRequest, from_page: bool) -> AsyncIterator[HttpResponse]:
    async with _sending_frame(tab, request.url, from_page) as frame:
        if frame.page is not tab.page:
            frame.page.stands_in_for = tab.page
        world = await frame.world()
        await world.call("fetchEnd")
        try:
            for start in range(0, len(request.body or b""), _PART_BYTES):
                part = (request.body or b"")[start : start + _PART_BYTES]
                await world.call("fetchPart", base64.b64encode(part).decode())
            head = await world.call("fetchBegin", request.url, request.method, request.headers)
            if "refused" in head:
                hint = "The browser sets Cookie, Host, Origin, Referer, User-Agent and the like itself."
                raise Usage(f"The browser would not send that: {head['refused']}", hint)
            if "failed" in head:
                raise _failure(tab, request.url, head)
            yield HttpResponse(head["url"], head["status"], dict(head["headers"]), _body(world, request.url))
        finally:
            with contextlib.suppress(CloakError):
                await world.call("fetchEnd")


async def _body(world: World, url: str) -> AsyncIterator[bytes]:
    while part := await world.call("fetchRead"):
        if "failed" in part:
            raise Network("The response was cut off.", "Try again.", url=url)
        yield base64.b64decode(part["data"])


def _failure(tab: TabContext, url: str, head: dict[str, Any]) -> CloakError:
    return tab.state.network_error_for(url) or Network(
        f"The request failed: {head['failed']}.",
        "Check the URL. An answer from another origin, as after a redirect, must allow CORS; else use `navigate`.",
        url=url,
    )


keep_released_names(__name__)
