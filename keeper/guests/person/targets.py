"""The element that a person's input goes to, through any frames."""

import asyncio
import contextlib
import weakref
from dataclasses import dataclass
from typing import Any

from bridge.interfaces import Message
from cloakctl.contract.browser.instruments import Picture
from keeper.drivers.base import Frame, Page, World
from keeper.page.frames import matrix_of
from registry.errors import CloakError

_FRAME_SECONDS = 0.5
_MAX_FRAMES = 12

_synced: weakref.WeakKeyDictionary[World, set[str]] = weakref.WeakKeyDictionary()  # The page's frames at that time.


@dataclass(frozen=True)
class InputTarget:
    world: World
    facts: dict[str, Any]  # The injected script's `InputTarget`.

    def __getitem__(self, name: str) -> Any:
        return self.facts.get(name)

    def is_same(self, other: "InputTarget | None") -> bool:
        return other is not None and (self.world, self["id"]) == (other.world, other["id"])

    async def call(self, method: str, *args: Any) -> Any:
        return await self.world.call(method, self["id"], *args)


async def _world_of(frame: Frame, thorough: bool) -> World:
    """Syncing reads the whole document, so it is repeated only for a recording or when frames have changed."""
    world = await frame.world()
    if thorough or _synced.get(world) != set(frame.page.frames):
        frames = set(frame.page.frames)
        await world.sync_dom_info(listeners=thorough)
        _synced[world] = frames
    return world


async def find_target(page: Page, point: tuple[float, float] | None, *, thorough: bool) -> InputTarget | None:
    """At a point, or with the focus. Unless `thorough`, it finds only a field that has a picker."""
    frame: Frame | None = page.main
    while frame:
        world = await _world_of(frame, thorough)
        found = await (world.call("targetAt", *point, thorough) if point else world.call("focusedTarget", thorough))
        if not found or "frame" not in found:
            return InputTarget(world, found) if found else None
        frame, point = page.frames.get(found["frame"]), point and (found["x"], found["y"])
    return None


async def text_fields(page: Page, picture: Picture) -> list[Message]:
    """Those that can be seen, with their boxes as fractions of the picture."""

    async def within(frame: Frame) -> list[Message]:
        with contextlib.suppress(CloakError, TimeoutError):  # It is hidden, has gone or hangs.
            async with asyncio.timeout(_FRAME_SECONDS if frame.parent else None):
                world = await _world_of(frame, thorough=False)
                return list(await world.call("textFields", await matrix_of(frame)))
        return []

    sides = {"x": picture.width, "y": picture.height, "width": picture.width, "height": picture.height}
    found = [field for frame in list(page.walk_frames())[:_MAX_FRAMES] for field in await within(frame)]
    return [field | {key: round(field[key] / side, 4) for key, side in sides.items()} for field in found]
