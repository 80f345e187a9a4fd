"""Keeping the hover through a screenshot past the viewport, for which Chromium shrinks the page to one pixel."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from keeper.drivers.base import DocumentGone, Page
from keeper.drivers.cdp.link import CdpError, CdpLink, CdpSession


@contextlib.asynccontextmanager
async def keeping_hover(page: Page, link: CdpLink) -> AsyncIterator[None]:
    async with contextlib.AsyncExitStack() as undo:
        if page.input.position != (0, 0) and not page.world_class:
            # A session of its own, whose end takes back what it forced.
            session = await link.attach(page.target_id)
            undo.callback(link.detach, session, DocumentGone())
            with contextlib.suppress(CdpError):  # The page is navigating.
                await _force_hover(session)
        for frame in [frame for frame in page.frames.values() if frame.current_world and not page.world_class]:
            await undo.enter_async_context(frame.script_enabled("mute-hover.js"))
        yield


async def _force_hover(session: CdpSession) -> None:
    await asyncio.gather(session.send("DOM.enable"), session.send("CSS.enable"), session.send("DOM.getDocument"))
    found = await session.send("DOM.performSearch", query=":hover")  # Unlike a selector query, it enters frames.
    if count := found["resultCount"]:
        nodes = await session.send("DOM.getSearchResults", searchId=found["searchId"], fromIndex=0, toIndex=count)
        # The search also finds text that says ":hover", which is no element and is refused.
        forced = (
            session.send("CSS.forcePseudoState", nodeId=n, forcedPseudoClasses=["hover"]) for n in nodes["nodeIds"]
        )
        await asyncio.gather(*forced, return_exceptions=True)
