"""A page's forms through all of its frames, and the element behind one of their controls."""

from typing import Any

from cloakctl.contract.browser.forms import Container, Control, FrameForms
from keeper.drivers.base import Frame, World
from keeper.page.context import TabContext
from keeper.page.frames import in_child, in_frame
from keeper.page.locator import PageElement
from registry.errors import StaleRef

_CHILD_FRAMES = 8
_QUICK_ELEMENTS = 1000  # A larger page is not just a frame around a form.
_AUTO_WAIT_SECONDS = 2.0


async def describe(frame: Frame, quick: bool) -> list[FrameForms]:
    async def read(world: World) -> tuple[Any, list[str]]:
        into_frames = any(other.parent is frame for other in frame.page.frames.values())
        if quick and into_frames:
            into_frames = await world.call("elementCount") < _QUICK_ELEMENTS
        if into_frames or not quick:
            await world.sync_dom_info(listeners=not quick)
        return await world.call("describeForms", quick), await world.call("visibleFrames") if into_frames else []

    document, children = await in_frame(frame, read)
    found = [_parsed(frame, document)] if document else []
    for child in children[:_CHILD_FRAMES]:
        found += await in_child(frame.page, child, lambda inner: describe(inner, quick)) or []
    return found


def _parsed(frame: Frame, document: dict[str, Any]) -> FrameForms:
    containers = {each["key"]: Container(**each) for each in document.pop("containers")}
    document["controls"] = [
        Control(**each | {"container": containers[each["container"]]}) for each in document["controls"]
    ]
    document["origin"] = document["origin"] if str(document["origin"]).startswith("http") else None
    return FrameForms(frame.url, frame=frame.id, is_main=not frame.parent, **document)


async def element(tab: TabContext, described: FrameForms, control: Control) -> PageElement:
    tab.restart_auto_wait(_AUTO_WAIT_SECONDS)
    if frame := tab.page.frames.get(described.frame):
        world = await frame.world()
        if "id" in (found := await world.call("identifyControl", described.id, control.key)):
            tab.acted_in = frame
            return PageElement(tab, world, found)
    raise StaleRef("The form changed while it was being filled in.", "Try again.")
