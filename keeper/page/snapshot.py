"""Reading a page through all of its frames: its snapshot, its content and its alerts."""

import contextlib
import math
import re
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from cloakctl.contract.browser.page import PageAlerts
from keeper.drivers.base import DocumentGone, Frame, Page, World
from keeper.page import frames
from keeper.page.context import Baseline, TabContext
from keeper.page.element import ElementHandle
from keeper.page.frames import in_child, in_frame
from registry.errors import Crashed, DialogOpen, NotFound, NotVisible

REUSE_SECONDS = 2.0  # How long a list of very many listeners stands for the elements that were in it.
_WHOLE_ELEMENTS = 40_000
_FIRST_ELEMENTS = 5000
_FRAME_MARK = "\0"
_ALERT_FRAMES = 8
_ALWAYS_SHOWN = ("- alert", "- status", "- dialog")
_NAMELESS = re.compile(r"- \w+ \[ref=(?!.*(\[scrollable\]|\(label=))")
_SHORT_TEXT = re.compile(r"- text '.{1,100}'")
_last_alerts: weakref.WeakKeyDictionary[Page, PageAlerts] = weakref.WeakKeyDictionary()


@dataclass(frozen=True, slots=True)
class SnapshotLine:
    depth: int
    text: str
    is_interactive: bool


def only_interactive(lines: list[SnapshotLine]) -> list[str]:
    """A nameless control keeps the short text that it starts with, since nothing else tells it from its like."""
    texts = []
    for before, line in zip([None, *lines], lines, strict=False):
        if line.is_interactive or line.text.startswith(_ALWAYS_SHOWN):
            texts.append(line.text)
        elif before and line.depth > before.depth and _NAMELESS.match(before.text) and _SHORT_TEXT.fullmatch(line.text):
            texts.append(f"  {line.text}")
    return texts


class TooManyElements(Exception):
    """The page has more elements than the caller wanted to pay for."""


class SnapshotBuilder:
    """With `for_changes`, the listeners that were last found may stand for the elements that were there then."""

    def __init__(self, tab: TabContext, *, for_changes: bool = False) -> None:
        self._tab = tab
        self._for_changes = for_changes
        self.title: str | None = None  # The top page's, if that was read.

    async def lines(
        self, frame: Frame, scope: ElementHandle | None, values: bool, max_elements: int = 0, boxes: bool = False
    ) -> list[SnapshotLine]:
        return (await self._lines(frame, scope, values, max_elements, boxes, 0))[0]

    async def lines_if_done(self, max_elements: int) -> list[SnapshotLine] | None:
        """In one trip, if the top page has shown an input's effects and has no task pending."""
        with contextlib.suppress(DocumentGone):
            world = await self._tab.page.main.world()
            if answer := await world.call("snapshotIfDone", max_elements):
                return await self._assemble(world, answer, True, max_elements, False, is_whole=True)
        return None

    async def first_lines(
        self, frame: Frame, values: bool, boxes: bool, enough: Callable[[list[SnapshotLine]], bool]
    ) -> tuple[list[SnapshotLine], bool]:
        """Of a very large page only as many as are `enough`, and whether there are more."""
        is_large = await in_frame(frame, lambda world: world.call("elementCount")) > _WHOLE_ELEMENTS
        elements = _FIRST_ELEMENTS * is_large
        while True:
            lines, cut = await self._lines(frame, None, values, 0, boxes, elements)
            if cut:  # The last row may lack its end.
                lines = lines[: len(lines) * 9 // 10]
            if not cut or enough(lines):
                return lines, cut
            elements *= 4

    async def _lines(
        self, frame: Frame, scope: ElementHandle | None, values: bool, max_elements: int, boxes: bool, first: int
    ) -> tuple[list[SnapshotLine], bool]:
        async def read(world: World) -> tuple[World, Any]:
            may_skip = self._for_changes and len(frame.page.frames) == 1
            if may_skip and (answer := await world.call("snapshotIfNothingAdded", max_elements)):
                return world, answer
            if max_elements and await world.call("elementCount") > max_elements:
                raise TooManyElements
            max_age = math.inf if self._for_changes else REUSE_SECONDS
            await world.sync_dom_info(listeners=True, first=first, max_age=max_age)
            place = None
            with contextlib.suppress(NotVisible):
                place = await frames.matrix_of(world.frame) if boxes else None
            if scope:
                return world, await scope.query("snapshot", values, place)
            return world, await world.call("snapshot", 0, values, place, first)

        world, answer = await in_frame(scope.world.frame if scope else frame, read)
        is_whole = values and not (frame.parent or scope or boxes)
        lines = await self._assemble(world, answer, values, max_elements, boxes, is_whole=is_whole)
        return lines, answer.get("cut", False)

    async def _assemble(
        self, world: World, answer: Any, values: bool, max_elements: int, boxes: bool, *, is_whole: bool
    ) -> list[SnapshotLine]:
        if not world.frame.parent:
            self.title = answer.get("title")
        for secret in answer["secrets"]:
            self._tab.call.secrets.add(secret)
        lines = []
        for depth, head, local_id, tail, *child in answer["lines"]:
            ref = f" [ref={self._tab.refs.ref_for(world, local_id)}]" if local_id else ""
            inner = child and await in_child(
                self._tab.page, child[0], lambda f: self.lines(f, None, values, max_elements, boxes)
            )
            lines.append(SnapshotLine(depth, f"- {head}{ref}{tail}{' [not loaded]' * (inner is None)}", bool(local_id)))
            lines += (SnapshotLine(depth + 1 + line.depth, line.text, line.is_interactive) for line in inner or ())
        has_frames = any(child for _, _, _, _, *child in answer["lines"])
        if answer.get("version") and is_whole and not (answer["cut"] or has_frames):
            self._tab.state.baseline = Baseline(world, answer["version"], [line.text for line in lines])
        return lines

    async def content(self, frame: Frame, form: str, scope: ElementHandle | None) -> Any:
        async def read(world: World) -> Any:
            await world.sync_dom_info(listeners=False)
            found = await (scope.query("content", form) if scope else world.call("content", 0, form))
            return found, await world.call("visibleFrames") if form == "links" and not scope else []

        found, children = await in_frame(scope.world.frame if scope else frame, read)
        if form == "links":
            for frame_id in children:
                found += await in_child(self._tab.page, frame_id, lambda child: self.content(child, form, None)) or []
        if form in ("links", "html"):
            return found
        parts = found.split(_FRAME_MARK)
        for index in range(1, len(parts), 2):
            parts[index] = (
                await in_child(self._tab.page, parts[index], lambda child: self.content(child, form, None)) or ""
            )
        return "".join(parts)


async def alerts(tab: TabContext, colours: bool) -> PageAlerts:
    page = tab.page

    async def read(frame: Frame) -> PageAlerts:
        return PageAlerts(**await in_frame(frame, lambda world: world.call("pageAlerts", colours)))

    if isinstance(page.ended, Crashed):
        raise page.ended.copy()
    if page.ended or not tab.can("layout"):
        return PageAlerts()
    with contextlib.suppress(DialogOpen, NotFound):
        page.require_usable()
        found = await read(page.main)
        own = [f for f in page.walk_frames() if f.parent and (f.origin == page.main.origin or f is tab.acted_in)]
        for frame in own[:_ALERT_FRAMES]:
            found += await in_child(tab.page, frame.id, read) or PageAlerts()
        _last_alerts[page] = found
    return _last_alerts.get(page, PageAlerts())
