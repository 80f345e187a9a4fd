"""Proof that input reached the page, for the kinds that leave no value to read back."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from typing import Literal

from keeper.drivers.base import DocumentGone, Frame, World
from keeper.drivers.keys import parse_chord
from keeper.page import errors
from keeper.page.context import TabContext
from keeper.page.frames import in_child

InputKind = Literal["keys", "pointer", "release"]

_SENT: dict[InputKind, str] = {"keys": "The key", "pointer": "The pointer", "release": "The button's release"}


@contextlib.asynccontextmanager
async def acknowledged(
    tab: TabContext, frame: Frame, kind: InputKind, at: tuple[float, float] | int | None = None, times: int = 1
) -> AsyncIterator[None]:
    """`NoEffect` if the browser dropped what the block sent, `times` over. `at` is a point, or an element aimed at."""
    listening, had_acted = None, tab.call.began_acting
    if times and tab.page.input.may_be_dropped and tab.can("layout"):
        with contextlib.suppress(DocumentGone):
            world = await frame.world()
            receiver = await world.call("startCountingInput", kind, at)
            listening = world if receiver else None
            if receiver and receiver["unreadable"]:
                tab.unverified(f"a {receiver['unreadable']} cannot be read back")
    yield
    with contextlib.suppress(DocumentGone):  # It navigated, so the input landed.
        if not listening or (count := await listening.call("stopCountingInput")) >= times:
            return
        # The first part may have sent the rest elsewhere, as Tab does into a frame. Or it may have opened a prompt.
        if (count or kind == "release") and (not await _drops_all_input(tab) or listening.gone):
            return
        tab.page.input_was_dropped()
        tab.call.began_acting = had_acted or bool(count) or kind == "release"  # A release comes after its press.
        raise errors.input_dropped("The last part of the input" if count else _SENT[kind], tab.profile)


async def press(tab: TabContext, chord: str, phase: Literal["press", "down", "up"] = "press") -> None:
    names = parse_chord(chord)
    if len(tab.page.frames) > 1:
        await tab.find_focus()
    async with acknowledged(tab, tab.acted_in, "keys", times=len(names) if phase != "up" else 0):
        await tab.press_keys(names, phase)


async def _drops_all_input(tab: TabContext) -> bool:
    """Whether no frame at all gets a mouse move."""

    async def listen(frame: Frame) -> World:
        world = await frame.world()
        await world.call("startCountingInput", "pointer")
        return world

    for point in (tab.page.input.position, (0, 0)):  # A drag may have left it outside the viewport.
        asked = await asyncio.gather(*(in_child(tab.page, frame_id, listen) for frame_id in tab.page.frames))
        await tab.page.input.move(*point)
        counts = await asyncio.gather(*(world.call("stopCountingInput") for world in asked if world))
        if not counts or any(counts):
            return False
    return True
