"""Proof that input arrived, for the kinds that have no result to read back."""

import contextlib
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING, Literal

from keeper.drivers.base import DocumentGone, Frame
from keeper.page import refusals

if TYPE_CHECKING:
    from keeper.page.tab import PageTab


@contextlib.asynccontextmanager
async def heard(
    tab: "PageTab", frame: Frame, kind: Literal["keys", "pointer"], at: tuple[float, float] | int | None = None
) -> AsyncIterator[None]:
    """`NoEffect` if nothing that the block sent reached the frame. `at` is a point, or an element just aimed at."""
    listening = None
    if tab.page.input.may_be_dropped and tab.can("layout"):
        with contextlib.suppress(DocumentGone):
            world = await frame.world()
            listening = world if await world.call("listenFor", kind, at) else None
    yield
    with contextlib.suppress(DocumentGone):  # It navigated, so the input landed.
        if listening and not await listening.call("stopListening"):
            tab.page.input_was_dropped()
            raise refusals.unheard("The key" if kind == "keys" else "The pointer", tab.profile)
