"""Scrolling a page or a box. One that scrolls itself by script is moved with the wheel."""

import math
from collections.abc import Awaitable, Callable
from typing import Any

from cloakctl.contract.browser.page import Box
from keeper.drivers.base import World
from keeper.page import frames
from keeper.page.context import TabContext

Position = dict[str, float]

_MOST_TURNS = 500
_FAR = 100_000
_AXES = ("x", "y")


async def scroll(
    tab: TabContext,
    world: World,
    query: Callable[..., Awaitable[Any]],
    x: float | None,
    y: float | None,
    relative: bool,
) -> Position:
    """`query` calls the injected script with the element, or with the page."""
    answer = await query("scrollPage", x, y, relative)
    tab.begin_input()
    if "wheelOver" not in answer:
        return dict(answer)
    area: Box = await frames.in_top_page(world, answer["wheelOver"])
    await tab.page.input.move(area["x"] + area["width"] / 2, area["y"] + area["height"] / 2)
    start: Position | None = answer["position"]
    asked = dict(zip(_AXES, (x, y), strict=True))

    async def turn(by: Position) -> Any:
        await tab.page.input.wheel(*(max(-_FAR, min(_FAR, by[axis])) for axis in _AXES))
        return await world.call("waitForWheelScroll")

    if start is None:
        if not relative:
            await turn({axis: 0 if asked[axis] is None else -_FAR for axis in _AXES})
        seen = await turn({axis: asked[axis] or 0 for axis in _AXES})
    else:
        goal = {
            axis: start[axis] if (to := asked[axis]) is None else to + start[axis] * relative for axis in _AXES
        }  # fmt: skip
        now, seen, gain = start, {"taken": False, "redrawn": False}, 1.0
        for _ in range(_MOST_TURNS):
            left = {axis: goal[axis] - now[axis] for axis in _AXES}
            if (distance := math.hypot(*left.values())) < 1:
                break
            seen = await turn({axis: left[axis] / gain for axis in _AXES})
            last, now = now, seen["position"] or now
            moved = math.dist(last.values(), now.values())
            # It may move by a notch whatever the distance, or by its own multiple of it.
            if not moved or math.dist(goal.values(), now.values()) >= distance:
                break
            gain = max(gain * moved / distance, 1.0)
        if now != start:
            return {**now, "dx": now["x"] - start["x"], "dy": now["y"] - start["y"]}
    if not seen["taken"] and not (seen["redrawn"] and not seen["outerMoved"]):
        return dict(await query("scrollPage", x, y, relative, True))  # It has no use for the wheel.
    if start is not None and not seen["redrawn"]:
        return {**start, "dx": 0, "dy": 0}
    tab.unverified("the wheel was turned, and what it moves has no position to read")
    return {}
