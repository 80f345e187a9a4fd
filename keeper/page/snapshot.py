"""Reading a page through all of its frames: snapshots, content, and the elements that a target matches."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

from cloakctl.contract.browser.target import Target, as_ref
from keeper.drivers.base import DocumentGone, Frame, World
from keeper.page import errors, frames
from keeper.page.element import PageElement
from registry.errors import Ambiguous, NotFound, NotVisible, StaleRef

if TYPE_CHECKING:
    from keeper.page.tab import PageTab

Value = TypeVar("Value")

_CHILD_FRAME_SECONDS = 5.0  # One stuck advert must not cost the whole snapshot.
_WHOLE_ELEMENTS = 40_000
_FIRST_ELEMENTS = 5000
_LISTED_MATCHES = 10
_RETRY_SECONDS = 0.2
_FRAME_MARK = "\0"


@dataclass(frozen=True, slots=True)
class SnapshotLine:
    depth: int
    text: str
    is_interactive: bool


class TooManyElements(Exception):
    """The page has more elements than the caller wanted to pay for."""


class SnapshotBuilder:
    def __init__(self, tab: "PageTab") -> None:
        self._tab = tab

    async def in_frame(self, frame: Frame, read: Callable[[World], Awaitable[Value]]) -> Value:
        """Reading changes nothing, so if the frame navigates under it, it reads the next document."""
        while True:
            try:
                return await read(await frame.world())
            except DocumentGone:
                if frame.id not in frame.page.frames:
                    raise
                await frame.page.until(lambda: False, 0.01)

    async def in_child(self, frame_id: str, read: Callable[[Frame], Awaitable[Value]]) -> Value | None:
        with contextlib.suppress(DocumentGone, TimeoutError):
            if frame := self._tab.page.frames.get(frame_id):
                return await asyncio.wait_for(read(frame), _CHILD_FRAME_SECONDS)
        return None

    async def lines(
        self, frame: Frame, scope: PageElement | None, values: bool, max_elements: int = 0, boxes: bool = False
    ) -> list[SnapshotLine]:
        return (await self._lines(frame, scope, values, max_elements, boxes, 0))[0]

    async def first_lines(
        self, frame: Frame, values: bool, boxes: bool, enough: Callable[[list[SnapshotLine]], bool]
    ) -> tuple[list[SnapshotLine], bool]:
        """Of a very large page only as many as are `enough`, and whether there are more."""
        is_large = await self.in_frame(frame, lambda world: world.call("elementCount")) > _WHOLE_ELEMENTS
        elements = _FIRST_ELEMENTS * is_large
        while True:
            lines, cut = await self._lines(frame, None, values, 0, boxes, elements)
            if cut:  # The last row may lack its end.
                lines = lines[: len(lines) * 9 // 10]
            if not cut or enough(lines):
                return lines, cut
            elements *= 4

    async def _lines(
        self, frame: Frame, scope: PageElement | None, values: bool, max_elements: int, boxes: bool, first: int
    ) -> tuple[list[SnapshotLine], bool]:
        async def read(world: World) -> tuple[World, Any]:
            if max_elements and await world.call("elementCount") > max_elements:
                raise TooManyElements
            await world.sync_dom_info(listeners=True, first=first)
            place = None
            with contextlib.suppress(NotVisible):
                place = await frames.matrix_of(world.frame) if boxes else None
            if scope:
                return world, await scope.query("snapshot", values, place)
            return world, await world.call("snapshot", 0, values, place, first)

        world, answer = await self.in_frame(scope.world.frame if scope else frame, read)
        for secret in answer["secrets"]:
            self._tab.call.secrets.add(secret)
        lines = []
        for depth, head, local_id, tail, *child in answer["lines"]:
            ref = f" [ref={self._tab.refs.ref_for(world, local_id)}]" if local_id else ""
            inner = child and await self.in_child(child[0], lambda f: self.lines(f, None, values, max_elements, boxes))
            lines.append(SnapshotLine(depth, f"- {head}{ref}{tail}{' [not loaded]' * (inner is None)}", bool(local_id)))
            lines += (SnapshotLine(depth + 1 + line.depth, line.text, line.is_interactive) for line in inner or ())
        return lines, answer.get("cut", False)

    async def content(self, frame: Frame, form: str, scope: PageElement | None) -> Any:
        async def read(world: World) -> Any:
            await world.sync_dom_info(listeners=False)
            found = await (scope.query("content", form) if scope else world.call("content", 0, form))
            return found, await world.call("visibleFrames") if form == "links" and not scope else []

        found, children = await self.in_frame(scope.world.frame if scope else frame, read)
        if form == "links":
            for frame_id in children:
                found += await self.in_child(frame_id, lambda child: self.content(child, form, None)) or []
        if form in ("links", "html"):
            return found
        parts = found.split(_FRAME_MARK)
        for index in range(1, len(parts), 2):
            parts[index] = await self.in_child(parts[index], lambda child: self.content(child, form, None)) or ""
        return "".join(parts)

    async def _matches(self, frame: Frame, target: Target) -> list[tuple[World, dict[str, Any]]]:
        async def read(world: World) -> tuple[World, Any, list[str]]:
            await world.sync_dom_info(listeners=True)
            has_children = any(other.parent is frame for other in frame.page.frames.values())
            found = await world.call("locate", target.parts())
            return world, found, await world.call("visibleFrames") if has_children else []

        world, found, children = await self.in_frame(frame, read)
        if isinstance(found, dict):
            raise errors.from_problem(found["failure"], "", repr(target.selector), self._tab.profile)
        matches = [(world, match) for match in found]
        for frame_id in children:
            matches += await self.in_child(frame_id, lambda child: self._matches(child, target)) or []
        return matches

    async def find(self, target: Target, hidden: bool) -> list[PageElement]:
        target.check()
        if target.ref:
            return [await self._by_ref(as_ref(target.ref) or target.ref)]
        matches = await self._matches(self._tab.frame, target)
        matches = [match for match in matches if match[1]["visible"]] or (matches if hidden else [])
        matches = [match for match in matches if match[1]["exact"]] or matches
        if target.nth is not None:
            matches = [matches[target.nth]] if -len(matches) <= target.nth < len(matches) else []
        return [PageElement(self._tab, world, match) for world, match in matches]

    async def _by_ref(self, ref: str) -> PageElement:
        tab = self._tab
        if not (place := tab.refs.lookup(ref)):
            raise tab.entry.unknown_ref(ref)
        world, local_id = place
        element = PageElement(tab, world, {"id": local_id, "role": "element", "name": ""})
        try:
            return PageElement(tab, world, {"id": local_id, **await element.query("describeRef")})
        except StaleRef as error:
            if "now" in error.details:
                with contextlib.suppress(DocumentGone):
                    error.details["now"]["ref"] = PageElement(tab, world, await world.call("reissueRef", local_id)).ref
            raise

    async def resolve(self, target: Target) -> PageElement:
        tab = self._tab
        while not (found := await self.find(target, hidden=True)):
            which = "" if target.nth is None else f" --nth {target.nth}"
            hint = f"Run `cloakctl snapshot {tab.profile}` to see what is there."
            tab.call.obstacle = missing = NotFound(f"Nothing matches {target}{which}.", hint)
            if tab.time_left() <= 0:
                raise missing
            await tab.changed(_RETRY_SECONDS)
        tab.call.obstacle = None
        if len(found) > 1:
            listed = [{"ref": e.ref, "role": e.role, "name": e.name, "row": e.row or None} for e in found]
            raise Ambiguous(
                f"{len(found)} elements match {target}.",
                "Use --ref with one of these, or add --nth.",
                matches=listed[:_LISTED_MATCHES],
            )
        return found[0]
