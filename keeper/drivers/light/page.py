"""The one page of a light engine."""

import asyncio

from cloakctl.contract.browser.page import Dialog
from keeper.base.signals import background
from keeper.drivers.base import end_of_history
from keeper.drivers.cdp.context import CdpContext
from keeper.drivers.cdp.link import CdpSession, Message
from keeper.drivers.cdp.page import CdpPage
from keeper.drivers.light.input import LightInput
from keeper.drivers.light.world import LightWorld
from keeper.drivers.polled import PolledDriver

_HISTORY = 100
_SPINNING_SECONDS = 3


class LightPage(CdpPage):
    browser: PolledDriver
    input: LightInput
    world_class: type[LightWorld] = LightWorld
    guest_interception: Message | None = None

    def __init__(self, browser: PolledDriver, context: CdpContext, session: CdpSession, info: Message) -> None:
        # The engines' own history is empty or holds the frames' pages too, so the keeper has its own.
        self._history: list[str] = []
        self._position = -1
        self._stepping_to: int | None = None
        session.on("Page.frameNavigated", self._before_commit)
        session.on("Page.navigatedWithinDocument", self._navigated_within_document)
        super().__init__(browser, context, session, info)
        self.input = LightInput(self, session, inserts_text=True)

    def _before_commit(self, event: Message) -> None:
        if event["frame"]["id"] == self.main.id:
            self.browser.note_left(self.main.origin)
            self._arrived(event["frame"]["url"])
        elif not event["frame"].get("name") and "frames" in self.spec.engine.abilities:
            background(self._name_frame(event["frame"]["id"]))

    async def _name_frame(self, frame_id: str) -> None:
        owner = await self.send("DOM.getFrameOwner", frameId=frame_id)
        flat = (await self.send("DOM.describeNode", backendNodeId=owner["backendNodeId"]))["node"].get("attributes", [])
        if frame := self.frames.get(frame_id):
            frame.name = dict(zip(flat[::2], flat[1::2], strict=True)).get("name", "")

    def _navigated_within_document(self, event: Message) -> None:
        if event["frameId"] == self.main.id:
            self._arrived(event["url"])

    def _arrived(self, url: str) -> None:
        if self._stepping_to is not None:
            self._position, self._stepping_to = self._stepping_to, None
        elif self._history[self._position : self._position + 1] != [url]:
            self._history = [*self._history[: self._position + 1], url][-_HISTORY:]
            self._position = len(self._history) - 1

    async def goto(self, to: str | int) -> None:
        await self.browser.before_load(to)
        self._stepping_to = None
        if isinstance(to, int) and to:
            if not 0 <= self._position + to < len(self._history):
                raise end_of_history(to)
            self._stepping_to = self._position + to
            to = self._history[self._stepping_to]
        await super().goto(to)

    async def recover(self, stop_loading: bool) -> None:
        if stop_loading and self.main.loading_since:
            self.session.post("Page.stopLoading")
        else:
            background(self._restart_if_spinning())

    async def _restart_if_spinning(self) -> None:
        """A script cannot be stopped, and holds up the whole engine. The supervisor starts another, signed in."""
        try:
            await asyncio.wait_for(self.session.send("Page.getFrameTree"), _SPINNING_SECONDS)
        except TimeoutError:
            self.link.close()

    def note_interception(self, method: str, params: Message) -> None:
        """Remember a guest's `Fetch` patterns. The session has one set, which the keeper changes and must restore."""
        if method in ("Fetch.enable", "Fetch.disable"):
            self.guest_interception = params if method == "Fetch.enable" else None

    def dialog_opened(self, dialog: Dialog) -> None:
        """The engine has already dismissed it."""
        self.handled_dialogs.append({**dialog, "handled": "dismiss"})
