"""Finding the elements that a target matches, through all of a page's frames."""

import asyncio
import contextlib
import math
from pathlib import Path
from typing import Any

from cloakctl.contract.browser.page import Element, SecretRule
from cloakctl.contract.browser.target import Target, as_ref
from keeper.drivers.base import DocumentGone, Frame, World
from keeper.page import errors, fields, frames, secret_input, text_input, uploads
from keeper.page.context import TabContext
from keeper.page.element import ElementHandle
from keeper.page.errors import label
from keeper.page.frames import in_child, in_frame
from keeper.page.snapshot import REUSE_SECONDS
from registry.errors import Ambiguous, NotFound, StaleRef
from registry.hints import Hint, command

Answers = list[tuple[World, dict[str, Any]]]

_RETRY_SECONDS = 0.2
_LISTED_MATCHES = 10


class PageElement(ElementHandle, Element):
    """The `Element` that verbs are given: a handle, with the actions that are built on one."""

    async def fill(self, text: str) -> str | None:
        return await fields.fill(self, text)

    async def type(self, text: str) -> str | None:
        return await text_input.type_into(self, text)

    async def paste(self, text: str | None) -> tuple[str | None, str | None]:
        self.page.require("clipboard")
        return await text_input.paste_into(self, text)

    async def check_secret(self, rule: SecretRule) -> None:
        await secret_input.check(self, rule)

    async def enter_secret(self, text: str, rule: SecretRule, *, keys: bool, append: bool) -> None:
        await secret_input.enter(self, text, rule, keys=keys, append=append)

    async def code_boxes(self) -> list[Element]:
        return [PageElement(self.tab, self.world, box) for box in await self.query("codeBoxes")]

    async def select(self, values: list[str]) -> list[str]:
        return await fields.select(self, values)

    async def set_checked(self, checked: bool) -> None:
        await fields.set_checked(self, checked)

    async def upload(self, files: list[Path]) -> None:
        await uploads.upload(self, files)


# By a ref, selector, role or text.


async def _matches(tab: TabContext, frame: Frame, target: Target, max_age: float) -> Answers:
    async def read(world: World) -> tuple[World, Any, list[str]]:
        may_skip = max_age == math.inf and len(frame.page.frames) == 1
        if may_skip and (found := await world.call("locateIfNothingAdded", target.parts())):
            return world, found, []
        await world.sync_dom_info(listeners=True, max_age=max_age)
        has_children = any(other.parent is frame for other in frame.page.frames.values())
        found = await world.call("locate", target.parts())
        return world, found, await world.call("visibleFrames") if has_children else []

    world, found, children = await in_frame(frame, read)
    if isinstance(found, dict):
        raise errors.from_problem(found["failure"], "", repr(target.selector), tab.profile)
    matches = [(world, match) for match in found]
    for frame_id in children:
        matches += await in_child(tab.page, frame_id, lambda child: _matches(tab, child, target, max_age)) or []
    return matches


async def find(tab: TabContext, target: Target, hidden: bool) -> list[PageElement]:
    target.check()
    if target.ref:
        return [await _by_ref(tab, as_ref(target.ref) or target.ref)]
    by_listeners = target.name is not None and target.role is None and target.selector is None
    is_acting = tab.call.verb.acts and not tab.call.obstacle  # After a miss, an old element may hold a new root.
    max_age = 0 if by_listeners else math.inf if is_acting else REUSE_SECONDS
    matches = await _matches(tab, tab.frame, target, max_age)
    matches = [match for match in matches if match[1]["visible"]] or (matches if hidden else [])
    matches = [match for match in matches if match[1]["exact"]] or matches
    if target.nth is not None:
        matches = [matches[target.nth]] if -len(matches) <= target.nth < len(matches) else []
    return [PageElement(tab, world, match) for world, match in matches]


async def _by_ref(tab: TabContext, ref: str) -> PageElement:
    if not (place := tab.refs.lookup(ref)):
        raise tab.state.unknown_ref(ref)
    world, local_id = place
    element = PageElement(tab, world, {"id": local_id, "role": "element", "name": ""})
    try:
        return PageElement(tab, world, {"id": local_id, **await element.query("describeRef")})
    except StaleRef as error:
        if "now" in error.details:
            with contextlib.suppress(DocumentGone):
                error.details["now"]["ref"] = PageElement(tab, world, await world.call("reissueRef", local_id)).ref
        raise


async def resolve(tab: TabContext, target: Target) -> PageElement:
    while not (found := await find(tab, target, hidden=True)):
        which = "" if target.nth is None else f" --nth {target.nth}"
        hint = Hint("Run ", command("snapshot", profile=tab.profile), " to see what is there.")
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


# By what a skill recorded, in the frame that it was recorded in.


async def _answers(tab: TabContext, meaning: dict[str, Any]) -> Answers:
    async def query(world: World) -> tuple[World, dict[str, Any]]:
        await world.sync_dom_info(listeners=True)
        return world, await world.call("findRecorded", meaning)

    try:
        return [await in_frame(frame, query) for frame in frames.matching(tab.page, meaning.get("frame"))]
    except DocumentGone:
        return []


def _plausible(answers: Answers) -> Answers:
    return [(world, answer) for world, answer in answers if answer.get("problem") != "missing"]


async def find_recorded(tab: TabContext, meaning: dict[str, Any]) -> tuple[Element, dict[str, Any]]:
    answers = await _answers(tab, meaning)
    with contextlib.suppress(TimeoutError):  # Even on a slow page, time is left to list the candidates.
        async with asyncio.timeout(tab.time_left()):
            while not _plausible(answers):
                await tab.changed(_RETRY_SECONDS, tab.page.main)
                answers = await _answers(tab, meaning)
    plausible = _plausible(answers)
    if len(plausible) == 1 and "match" in plausible[0][1]:
        world, answer = plausible[0]
        return PageElement(tab, world, answer["match"]), {"changed": answer["changed"], "by": answer["by"]}
    elements = [
        PageElement(tab, world, described)
        for world, answer in plausible or answers
        for described in answer.get("candidates", [answer.get("match")])
    ]
    candidates = [{"ref": e.ref, "role": e.role, "name": e.name, "row": e.row or None} for e in elements]
    wanted = label({**meaning, "row": " | ".join(meaning.get("row", ())) or meaning.get("section")})
    look = command("snapshot", profile=tab.profile)
    hint = Hint("Nothing was done. Look with ", look, ", then edit the step or record it again.")
    if plausible:
        raise Ambiguous(f"The recorded {wanted} cannot be told from others like it.", hint, candidates=candidates)
    raise NotFound(f"Nothing on the page is surely the recorded {wanted}.", hint, candidates=candidates)
