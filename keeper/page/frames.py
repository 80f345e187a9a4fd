"""A page's frames: choosing one, reading from one, and where it is on the screen."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from typing import TypeVar
from urllib.parse import urlsplit

from cloakctl.contract.browser.page import Box, FrameInfo
from keeper.drivers.base import DocumentGone, Frame, Page, World
from registry.compat import keep_released_names
from registry.errors import Ambiguous, NotFound, NotVisible
from registry.hints import Hint, command

Value = TypeVar("Value")
_SHORT_ID = 8
_CHILD_FRAME_SECONDS = 5.0  # One stuck advert must not cost the whole snapshot.


async def in_frame(frame: Frame, read: Callable[[World], Awaitable[Value]]) -> Value:
    """Reading changes nothing, so if the frame navigates meanwhile, the next document is read."""
    while True:
        try:
            return await read(await frame.world())
        except DocumentGone:
            if frame.id not in frame.page.frames:
                raise
            await frame.page.until(lambda: False, 0.01)


async def in_child(page: Page, frame_id: str, read: Callable[[Frame], Awaitable[Value]]) -> Value | None:
    """None if the frame has gone or does not answer."""
    with contextlib.suppress(DocumentGone, TimeoutError):
        if frame := page.frames.get(frame_id):
            return await asyncio.wait_for(read(frame), _CHILD_FRAME_SECONDS)
    return None


def choose(page: Page, which: str | None) -> Frame:
    if which in (None, "main"):
        return page.main
    page.require("frames")
    frames = list(page.walk_frames())
    found = (
        [frame for frame in frames if which in (frame.id, frame.id[:_SHORT_ID], frame.name)]
        or [frame for frame in frames if which == frame.url]
        or [frame for frame in frames[1:] if which in frame.url]
    )
    if len(found) == 1:
        return found[0]
    name = page.spec.profile.name
    if found:
        raise Ambiguous(f"{len(found)} frames match {which!r}.", "Pass one's id.", frames=listing(page, None))
    raise NotFound(
        f"This page has no frame {which!r}.",
        Hint(
            command("frames", profile=name, action="list"),
            " shows them, and ",
            command("frames", profile=name, action="select", which="main"),
            " leaves a selected one.",
        ),
    )


def short_id(frame: Frame) -> str:
    return frame.id[:_SHORT_ID]


def listing(page: Page, selected: str | None) -> list[FrameInfo]:
    return [
        {
            "id": short_id(frame),
            "name": frame.name,
            "url": frame.url,
            "parent": short_id(frame.parent) if frame.parent else None,
            "selected": frame.id == (selected or page.main.id),
        }
        for frame in page.walk_frames()
    ]


def _place(frame: Frame) -> dict[str, str]:
    """The host is left out where it is the page's own, so that a skill works on another deployment."""
    parts = urlsplit(frame.url)
    own = parts.hostname in (None, urlsplit(frame.page.main.url).hostname)
    return {"host": "" if own else str(parts.hostname), "name": frame.name, "path": parts.path[:200]}


def describe(frame: Frame) -> dict[str, str]:
    """A path that other frames share could later vouch for one of them, so a name then stands alone."""
    place = _place(frame)
    others = [_place(other) for other in frame.page.walk_frames() if other.parent and other is not frame]
    if place["name"] and any((other["host"], other["path"]) == (place["host"], place["path"]) for other in others):
        del place["path"]
    return {key: value for key, value in place.items() if value}


def matching(page: Page, wanted: dict[str, str] | None) -> list[Frame]:
    if wanted is None:
        return [page.main]
    page.require("frames")
    places = [(frame, _place(frame)) for frame in page.walk_frames() if frame.parent]
    places = [(frame, place) for frame, place in places if place["host"] == wanted.get("host", "")]
    by_name, by_path = ([f for f, place in places if place[key] == wanted.get(key)] for key in ("name", "path"))
    return by_name or by_path


async def matrix_of(frame: Frame) -> list[float]:
    """From a frame's viewport to the top page's, as CSS writes a matrix."""
    if not frame.parent:
        return [1, 0, 0, 1, 0, 0]
    matrix = await (await frame.parent.world()).call("frameTransform", frame.id, await matrix_of(frame.parent))
    if not isinstance(matrix, list):
        raise NotVisible("That frame is not visible.", "Open or hover over what holds it.")
    return matrix


async def in_top_page(world: World, box: Box) -> Box:
    placed: Box = await world.call("transformBox", await matrix_of(world.frame), box) if world.frame.parent else box
    return placed


keep_released_names(__name__)
