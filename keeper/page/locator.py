"""Finding a recorded target again, in the frame that it was recorded in."""

import asyncio
import contextlib
from typing import TYPE_CHECKING, Any

from cloakctl.contract.browser.page import Element
from keeper.drivers.base import DocumentGone, World
from keeper.page import frames
from keeper.page.element import PageElement
from keeper.page.errors import label
from registry.errors import Ambiguous, NotFound

if TYPE_CHECKING:
    from keeper.page.tab import PageTab

Answers = list[tuple[World, dict[str, Any]]]

_RETRY_SECONDS = 0.2


async def _answers(tab: "PageTab", meaning: dict[str, Any]) -> Answers:
    async def query(world: World) -> tuple[World, dict[str, Any]]:
        await world.sync_dom_info(listeners=True)
        return world, await world.call("findRecorded", meaning)

    try:
        return [await tab.snapshots.in_frame(frame, query) for frame in frames.matching(tab.page, meaning.get("frame"))]
    except DocumentGone:
        return []


def _plausible(answers: Answers) -> Answers:
    return [(world, answer) for world, answer in answers if answer.get("problem") != "missing"]


async def find_recorded(tab: "PageTab", meaning: dict[str, Any]) -> tuple[Element, dict[str, Any]]:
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
    hint = f"Nothing was done. Look with `cloakctl snapshot {tab.profile}`, then edit the step or record it again."
    if plausible:
        raise Ambiguous(f"The recorded {wanted} cannot be told from others like it.", hint, candidates=candidates)
    raise NotFound(f"Nothing on the page is surely the recorded {wanted}.", hint, candidates=candidates)
