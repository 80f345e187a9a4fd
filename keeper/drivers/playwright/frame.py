"""A frame on Playwright, and its injected script. Camoufox runs `evaluate` in an isolated world."""

import asyncio
import contextlib
import os
from typing import Any

import orjson
from playwright.async_api import ElementHandle, JSHandle
from playwright.async_api import Frame as NativeFrame

from keeper.drivers.base import DocumentGone, Frame, Page, World, next_seq, script_failed
from keeper.drivers.playwright.session import PlaywrightSession
from keeper.injected.scripts import injected_script, script


class PlaywrightFrame(Frame):
    def __init__(
        self, page: Page, frame_id: str, parent: Frame | None, native: NativeFrame, session: PlaywrightSession
    ) -> None:
        super().__init__(page, frame_id, parent)
        self.native = native
        self.session = session
        self._making_world = asyncio.Lock()

    async def world(self) -> "PlaywrightWorld":
        async with self._making_world:
            if not isinstance(self.current_world, PlaywrightWorld) or self.current_world.gone:
                committed_at = self.committed_at
                source = f"({script('playwright/messenger.js')})({injected_script()})"
                messenger = await self.session.in_document(self.native.evaluate_handle(source))
                if committed_at != self.committed_at:
                    raise DocumentGone
                self.current_world = PlaywrightWorld(self, messenger)
            return self.current_world

    async def evaluate_expression(self, source: str, isolated: bool) -> Any:
        """Camoufox's way into the page's world takes no handles and awaits nothing, so the answer comes as an event."""
        world, name = await self.world(), f"e{os.urandom(12).hex()}"
        prefix = "" if isolated else self.session.connection.main_world_prefix
        source = f"{prefix}({script('playwright/reply.js')})(() => {source}, '{name}', {script('as-json.js')})"
        await world.call("expect", name)
        answer, _ = await asyncio.gather(
            world.call("answer", name), self.session.in_document(self.native.evaluate(source))
        )
        if "error" in answer:
            raise script_failed(answer["error"])
        return answer.get("value")


class PlaywrightWorld(World):
    frame: PlaywrightFrame

    def __init__(self, frame: PlaywrightFrame, messenger: JSHandle) -> None:
        super().__init__(frame)
        self._messenger = messenger
        self._known_frames: set[str] = set()

    async def call(self, method: str, *args: Any) -> Any:
        frame, page = self.frame, self.frame.page
        if self.gone:
            page.require_usable()
            raise DocumentGone
        given = [method, orjson.dumps(args).decode()]
        try:
            answer = await self.frame.session.in_document(
                self._messenger.evaluate("(it, given) => it.call(...given)", given)
            )
        except DocumentGone:
            self.gone = True
            raise
        if "error" in answer:
            raise script_failed(answer["error"])
        if answer["leaving"] and not self.gone and not frame.loading_since:
            frame.requested_at = next_seq()
        if answer["opening"]:
            page.popup_requested_at = next_seq()
        return orjson.loads(answer["json"])

    async def element(self, local_id: int) -> ElementHandle:
        found = await self.frame.session.in_document(
            self._messenger.evaluate_handle("(it, id) => it.node(id)", local_id)
        )
        if not (element := found.as_element()):
            raise DocumentGone
        return element

    async def pass_nodes(self, kind: str, fact: str | None, element: ElementHandle) -> None:
        learn = "(it, [kind, fact, element]) => it.registerNodes(kind, [fact], element)"
        await self.frame.session.in_document(self._messenger.evaluate(learn, [kind, fact, element]))

    async def storage_key(self) -> str | None:
        """Firefox partitions the storage of a frame from another site in a way that the journal cannot name."""
        frame: Frame | None = self.frame
        while frame and frame.origin == self.frame.origin:
            frame = frame.parent
        return None if frame else self.frame.origin

    async def sync_dom_info(self, listeners: bool, first: int = 0, max_age: float = 0) -> None:
        """Neither listeners nor closed shadow roots can be asked for."""
        page = self.frame.page
        for child in [frame for frame in page.frames.values() if frame.parent is self.frame]:
            if child.id not in self._known_frames and isinstance(child, PlaywrightFrame):
                with contextlib.suppress(DocumentGone):
                    owner = await self.frame.session.in_document(child.native.frame_element())
                    await self.pass_nodes("frame", child.id, owner)
                    self._known_frames.add(child.id)
