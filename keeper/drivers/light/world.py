"""The injected script, on an engine that has no real layout."""

import functools
from pathlib import Path
from typing import Any, Self, cast

from cloakctl.engines.catalog import unsupported
from keeper.drivers.base import DocumentGone
from keeper.drivers.cdp.frame import CdpFrame, CdpWorld, script_result
from keeper.drivers.light.input import LightInput
from keeper.injected.scripts import injected_script
from registry.hints import Hint

_NEED_LAYOUT = frozenset(
    {"boundingBox", "frameTransform", "isOnScreen", "scrollPage", "highlight", "drawMarks", "viewport"}
)


@functools.cache
def script(name: str) -> str:
    return Path(__file__).with_name(name).read_text()


class LightWorld(CdpWorld):
    """It runs in the main world, with no global: events from an isolated world break the page's handlers."""

    @classmethod
    async def create(cls, frame: CdpFrame) -> Self:
        source, committed_at = injected_script(light=True), frame.committed_at
        if frame.parent:
            anchor = await _document_of(frame)
            injected = await frame.send(
                "Runtime.callFunctionOn", objectId=anchor, functionDeclaration=f"() => {source}"
            )
        else:
            injected = await frame.send("Runtime.evaluate", expression=source)
        if committed_at != frame.committed_at:
            raise DocumentGone
        return cls(frame, None, script_result(injected)["objectId"])

    async def call(self, method: str, *args: Any) -> Any:
        page = self.frame.page
        page_input = cast(LightInput, page.input)
        if method in _NEED_LAYOUT or (method == "findClickPoint" and args[1]["offset"]):
            page.require("layout")
        answer = await super().call(method, *args)
        if method == "findClickPoint" and "failure" not in answer:
            page_input.pointer_world = self if answer["direct"] else None
        elif method == "startHitTargetCheck" and answer and "opens" in answer:
            error = unsupported(page.spec.engine.name, "tabs")
            error.message = f"That opens a new tab. {error.message}"
            error.hint = Hint("Navigate to its `url` instead. ", error.hint)
            error.details["url"] = answer["opens"]
            raise error
        elif method == "focusField":
            page_input.focus_world = self
        return answer

    async def storage_key(self) -> str | None:
        return self.frame.origin  # Storage is not partitioned.

    async def sync_dom_info(self, listeners: bool, first: int = 0, max_age: float = 0) -> None:
        """Neither listeners nor closed shadow roots can be asked for."""
        await self._sync_frames()


async def _document_of(frame: CdpFrame) -> str:
    """Without Runtime enabled, a child frame's own world is reached through one of its nodes."""
    context = (await frame.send("Page.createIsolatedWorld", frameId=frame.id, worldName="cloakctl"))[
        "executionContextId"
    ]
    document = script_result(await frame.send("Runtime.evaluate", expression="document", contextId=context))
    node = (await frame.send("DOM.describeNode", objectId=document["objectId"]))["node"]
    return str((await frame.send("DOM.resolveNode", backendNodeId=node["backendNodeId"]))["object"]["objectId"])
