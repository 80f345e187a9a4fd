"""Proof that input reached the page, for the kinds that leave no value to read back."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from typing import Any, Literal

from keeper.drivers.base import DocumentGone, Frame, ScriptCall, World
from keeper.drivers.keys import parse_chord
from keeper.page import errors
from keeper.page.context import TabContext
from keeper.page.frames import in_child

InputKind = Literal["keys", "pointer", "release"]
Aim = tuple[float, float] | int | None

_SENT: dict[InputKind, str] = {"keys": "The key", "pointer": "The pointer", "release": "The button's release"}


class InputAck:
    """`NoEffect` if the browser dropped some input, which was sent `times` over. `at` is a point, or an element.

    The caller makes the calls that start and stop the count, so it can send them along with its own.
    """

    def __init__(self, tab: TabContext, kind: InputKind, at: Aim = None, times: int = 1) -> None:
        self._tab, self._kind, self._times = tab, kind, times
        self._had_acted = tab.call.began_acting
        is_needed = times and tab.page.input.may_be_dropped and tab.can("layout")
        self.start_calls: list[ScriptCall] = [("startCountingInput", kind, at)] if is_needed else []
        self.stop_calls: list[ScriptCall] = []

    def started(self, receiver: dict[str, Any] | None = None) -> None:
        if receiver:
            self.stop_calls = [("stopCountingInput",)]
            if receiver["unreadable"]:
                self._tab.unverified(f"a {receiver['unreadable']} cannot be read back")

    async def stopped(self, world: World, count: int | None = None) -> None:
        tab, kind = self._tab, self._kind
        if count is None or count >= self._times:
            return
        # The first part may have sent the rest elsewhere, as Tab does into a frame. Or it may have opened a prompt.
        if (count or kind == "release") and (not await _drops_all_input(tab) or world.gone):
            return
        tab.page.input_was_dropped()
        tab.call.began_acting = self._had_acted or bool(count) or kind == "release"  # A release comes after its press.
        raise errors.input_dropped("The last part of the input" if count else _SENT[kind], tab.profile)


@contextlib.asynccontextmanager
async def acknowledged(
    tab: TabContext, frame: Frame, kind: InputKind, at: Aim = None, times: int = 1
) -> AsyncIterator[None]:
    """An `InputAck` of what the block sends."""
    ack = InputAck(tab, kind, at, times)
    if ack.start_calls:
        with contextlib.suppress(DocumentGone):
            world = await frame.world()
            ack.started(*await world.call_each(*ack.start_calls))
    yield
    if ack.stop_calls:
        with contextlib.suppress(DocumentGone):  # It navigated, so the input landed.
            await ack.stopped(world, *await world.call_each(*ack.stop_calls))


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
