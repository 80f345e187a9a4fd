"""A screenshot in which the secrets that the keeper knows are hidden."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Iterator
from typing import Any

from cloakctl.contract.call import Call
from keeper.drivers.base import DocumentGone, Page, World
from keeper.page.frames import in_frame

_ATTEMPTS = 3
_UNMASK_SECONDS = 1.0


def _secret_owners(call: Call, blocks: list[Any]) -> Iterator[int]:
    def is_secret(text: str | None) -> bool:
        """One that is too short to look for inside a text still counts on its own."""
        return text is None or text.strip() in call.caller.secrets or call.secrets.redact(text) != text

    for block, pieces in blocks:
        hidden = {owner for owner, text in pieces if is_secret(text)}
        yield from hidden
        if len(pieces) > 1 and is_secret("".join(text for owner, text in pieces if owner not in hidden)):
            yield block


async def _shown_frames(page: Page) -> list[World]:
    """A frame that is not shown may never have loaded."""

    async def shown_children(world: World) -> tuple[World, list[str]]:
        await world.sync_dom_info(listeners=False)
        return world, await world.call("visibleFrames")

    frames, worlds = [page.main], []
    for frame in frames:
        world, children = await in_frame(frame, shown_children)
        worlds.append(world)
        frames += (page.frames[child] for child in children if child in page.frames)
    return worlds


async def masked_screenshot(call: Call, page: Page, take: Callable[[], Awaitable[bytes]]) -> bytes | None:
    """None if they cannot be hidden. The page is read again after each picture, since it may have been redrawn."""
    masked: list[World] = []
    image = None
    try:
        for _ in range(_ATTEMPTS + 1):
            for world in await _shown_frames(page):
                if owners := list(_secret_owners(call, await world.call("unmaskedTexts"))):
                    masked.append(world)
                    image = None
                    if not await world.call("maskTexts", owners):
                        return None
            if image:
                return image
            image = await take()
    except DocumentGone:
        return None
    finally:
        for world in masked:
            with contextlib.suppress(DocumentGone, TimeoutError):
                await asyncio.wait_for(world.call("removeMasks"), _UNMASK_SECONDS)
    return None
