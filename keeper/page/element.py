"""An element in a page: its actionability checks, pointer input, focus, and what can be read of it."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from typing import Any, TypeVar

from cloakctl.contract.browser.page import Box, Button, Element, SoleStep
from keeper.drivers.base import DocumentGone, ScriptCall, World, failure_in, next_seq
from keeper.page import errors, frames, scrolling
from keeper.page.context import TabContext
from keeper.page.input_ack import InputAck, acknowledged
from registry.compat import keep_released_names
from registry.errors import CloakError, DialogOpen, NoEffect

Value = TypeVar("Value")
Point = tuple[float, float]

_RETRY_SECONDS = 0.1
_HOVER_TRIES = 3  # The browser may route input by where a frame was before it scrolled.
_DRAG_STEPS = 8
_DWELL_SECONDS = 0.06
_OVERSHOOT = 3


class ElementHandle:
    def __init__(self, tab: TabContext, world: World, described: dict[str, Any]) -> None:
        self.tab = tab
        self.page = tab.page
        self.world = world
        self.local_id: int = described["id"]
        self.ref = tab.refs.ref_for(world, self.local_id)
        self.role: str = described["role"]
        self.name: str = described["name"]
        self.row: str = described.get("row", "")

    def __str__(self) -> str:
        return f"{errors.label({'role': self.role, 'name': self.name})} ({self.ref})"

    def element_for(self, described: dict[str, Any]) -> "ElementHandle":
        """Another element of the same document."""
        return ElementHandle(self.tab, self.world, described)

    def error_for(self, failure: dict[str, Any]) -> CloakError:
        return errors.from_problem(failure, self.ref, str(self), self.tab.profile, self.tab.call.may_have_acted)

    async def query(self, method: str, *args: Any) -> Any:
        """Call the injected script with this element."""
        return (await self.query_each((method, *args)))[0]

    async def query_each(self, *calls: ScriptCall) -> list[Any]:
        return await self._query(self.world, *self._with_self(calls))

    def _with_self(self, calls: Iterable[ScriptCall]) -> list[ScriptCall]:
        return [(method, self.local_id, *args) for method, *args in calls]

    async def _query(self, world: World, *calls: ScriptCall) -> list[Any]:
        try:
            answers = await world.call_each(*calls)
        except DocumentGone:
            why = "belongs to a page that has since navigated"
            raise errors.stale(self.ref, self.tab.profile, why, self.tab.call.may_have_acted) from None
        if failure := failure_in(answers[-1]):
            raise self.error_for(failure)
        return answers

    async def mutate(self, method: str, *args: Any) -> Any:
        """Like `query`, for a method that changes the page unless it refuses."""
        return (await self.mutate_and_query((method, *args)))[0]

    async def mutate_and_query(self, change: ScriptCall, *queries: ScriptCall) -> list[Any]:
        call = self.tab.call
        had_acted = call.began_acting
        self.tab.begin_input()
        answers = await self.world.call_each(*self._with_self((change, *queries)))
        if failure_in(answers[0]):
            call.began_acting = had_acted
        if failure := failure_in(answers[-1]):
            raise self.error_for(failure)
        return answers

    async def retry_until_ready(self, attempt: Callable[[], Awaitable[Value]]) -> Value:
        """Repeat while the element is hidden, moving, covered or disabled. The attempt must then have done nothing."""
        while True:
            try:
                value = await attempt()
                self.tab.call.obstacle = None
                return value
            except errors.RETRYABLE as failure:
                self.tab.call.obstacle = failure
                if self.tab.time_left() <= 0:
                    raise
            await self.tab.changed(_RETRY_SECONDS, self.world.frame)

    async def clickable_point(self, at: Point | None = None, *, enabled: bool = True, steady: bool = False) -> Point:
        """A point in the top page's viewport at which input reaches it, through every frame on the way."""
        return await self._through_frames(await self.query(*_find_click_point(at, enabled, steady)))

    async def state_when_clickable(self) -> dict[str, Any]:
        point, state = await self.query_each(_find_click_point(), ("fieldState",))
        await self._through_frames(point)
        return dict(state)

    async def _through_frames(self, point: dict[str, float]) -> Point:
        frame = self.world.frame
        while frame.parent:
            outward = "pointInParentFrame", frame.id, point["x"], point["y"]
            [point] = await self._query(await frame.parent.world(), outward)
            frame = frame.parent
        return point["x"], point["y"]

    async def _move_onto(self, at: Point | None, ack: InputAck | None = None) -> Point:
        point = await self.clickable_point(at)
        mouse = self.page.input
        await (mouse.move(*point) if self.world.frame.parent else mouse.move_to_press(*point))
        # The browser may route input by where a frame was before it scrolled; hovering proves that it has caught up.
        start = "startHitTargetCheck", self.local_id, self.world.frame.parent is not None
        _, *receiver = await self._query(self.world, start, *(ack.start_calls if ack else ()))
        if ack:
            ack.started(*receiver)
        return point

    async def _check_hit_target(self, had_acted: bool = True, ack: InputAck | None = None) -> None:
        with contextlib.suppress(DocumentGone):  # The click navigated, so it landed.
            calls = ("stopHitTargetCheck", True), *(ack.stop_calls if ack else ())
            answer, *count = await self.world.call_each(*calls, prefetch=self.tab.closing_calls.get("click", ()))
            if failure := failure_in(answer):
                if failure["problem"] == "inputDropped":
                    self.page.input_was_dropped()
                self.tab.call.began_acting = had_acted or failure.get("pressed", False)
                raise self.error_for(failure)
            if ack:
                await ack.stopped(self.world, *count)

    async def click(self, button: Button = "left", count: int = 1, at: Point | None = None) -> None:
        async def attempt() -> None:
            ack = InputAck(self.tab, "release", self.local_id, count)
            await self._move_onto(at, ack)
            had_acted = self.tab.call.began_acting
            try:
                await self.tab.press_button(button, count)
                await self._check_hit_target(had_acted, ack)
            except DialogOpen:
                self.tab.state.after_dialog = self._check_hit_target
                raise

        await self.retry_until_ready(attempt)

    async def hover(self, at: Point | None = None) -> None:
        self.page.requests.hovered(next_seq())
        for tries_left in reversed(range(_HOVER_TRIES)):
            point = await self.retry_until_ready(lambda: self.clickable_point(at, enabled=False, steady=True))
            try:
                async with acknowledged(self.tab, self.world.frame, "pointer", self.local_id):
                    self.tab.begin_input()
                    await self.page.input.move(*point)
                return
            except NoEffect:
                if not tries_left:
                    raise

    @contextlib.asynccontextmanager
    async def mouse_down(self, at: Point | None = None) -> AsyncIterator[Point]:
        """The left button is down on it, at that point, for the length of the block."""
        mouse = self.page.input

        async def pick_up() -> Point:
            start = await self._move_onto(at)
            had_acted = self.tab.call.began_acting
            self.tab.begin_input()
            await mouse.button("left", True)
            try:
                await self._check_hit_target(had_acted)
            except CloakError:
                await mouse.button("left", False)
                raise
            return start

        start = await self.retry_until_ready(pick_up)
        async with contextlib.AsyncExitStack() as stack:  # The button is let go even if listening fails.
            try:
                await stack.enter_async_context(acknowledged(self.tab, self.world.frame, "release", self.local_id))
                yield start
            finally:
                await mouse.button("left", False)

    async def drag(
        self, to: "ElementHandle | Element | Point | None", at: Point | None = None, to_at: Point | None = None
    ) -> None:
        self.page.require("layout")
        if isinstance(to, ElementHandle):  # Refuse a bad destination before anything is picked up.
            await to.retry_until_ready(lambda: to.clickable_point(to_at, enabled=False))
        elif to_at:
            await self.tab.require_on_screen(*to_at)
        mouse = self.page.input
        async with self.mouse_down(at) as (x, y):
            await self.world.call("observeText")
            if isinstance(to, ElementHandle):
                end = await to._drop_point((x, y), to_at, lambda: mouse.move(x + 6, y + 6))
            else:
                end = (x + to[0], y + to[1]) if isinstance(to, tuple) else to_at or (x, y)
            for step in range(1, _DRAG_STEPS + 1):
                await mouse.move(x + (end[0] - x) * step / _DRAG_STEPS, y + (end[1] - y) * step / _DRAG_STEPS)
                await self.world.call("nextFrame")  # Libraries look where the pointer is once a frame, or on a timer.
            await asyncio.sleep(_DWELL_SECONDS)
            await mouse.move(*end)  # Some act on the move after the one that arrives.

        async def check_drop() -> None:
            with contextlib.suppress(DocumentGone):
                if not await self.world.call("dragHadEffect", self.local_id) and self.tab.verified:
                    self.tab.unverified("nothing has moved or appeared, so the page may not have taken the drop")

        self.tab.final_checks.append(check_drop)

    async def _drop_point(self, start: Point, at: Point | None, begin_drag: Callable[[], Awaitable[None]]) -> Point:
        if not (area := await self.query("dropArea", at, False)):
            await begin_drag()
            area = await self.query("dropArea", at, True)
        box = await frames.in_top_page(self.world, area)
        return _past_middle(start[0], box["x"], box["width"]), _past_middle(start[1], box["y"], box["height"])

    async def focus(self) -> None:
        await self.retry_until_ready(lambda: self.mutate("focusField", None))

    async def scroll_into_view(self) -> None:
        if not await self.inspect("visible"):
            raise self.error_for({"problem": "hidden"})
        await self.query("scrollIntoView")

    async def scroll_by(self, dx: float, dy: float) -> dict[str, float]:
        return await scrolling.scroll(self.tab, self.world, self.query, dx, dy, True)

    async def scroll_to(self, x: float | None, y: float | None) -> dict[str, float]:
        return await scrolling.scroll(self.tab, self.world, self.query, x, y, False)

    async def inspect(self, what: str, detail: str | None = None) -> Any:
        value = await self.query("inspect", what, detail)
        frame = self.world.frame
        if what == "facts" and frame.parent:
            value["meaning"]["frame"] = frames.describe(frame)
        return value

    async def box(self) -> Box:
        return await frames.in_top_page(self.world, await self.query("boundingBox"))

    async def highlight(self, label: str | None, seconds: float) -> None:
        await self.query("highlight", label, seconds)


def _find_click_point(at: Point | None = None, enabled: bool = True, steady: bool = False) -> ScriptCall:
    return "findClickPoint", {"enabled": enabled, "offset": at, "steady": steady}


def first_looks(local_id: int, step: SoleStep | None) -> list[ScriptCall]:
    """The calls with which a ref is resolved, and then found ready for that step."""
    ready = {"click": [_find_click_point()], "fill": [_find_click_point(), ("fieldState",)], None: []}[step]
    return [(method, local_id, *args) for method, *args in [("describeRef",), *ready]]


def _past_middle(coming_from: float, edge: float, size: float) -> float:
    """Sortable lists give way only once the pointer has crossed an item's middle."""
    middle, reach = edge + size / 2, min(_OVERSHOOT, size / 4)
    return middle + max(-reach, min(reach, middle - coming_from))


keep_released_names(__name__)
