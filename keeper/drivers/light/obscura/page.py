"""Obscura's page. While it loads a document, Obscura sends no event and answers no command."""

import asyncio
import contextlib
import re
from typing import Any, Self, cast

from cloakctl.contract.browser.page import Button
from keeper.base.signals import background
from keeper.drivers.base import DocumentGone, next_seq
from keeper.drivers.cdp.context import CdpContext
from keeper.drivers.cdp.frame import CdpFrame
from keeper.drivers.cdp.link import CdpError, CdpSession, Message
from keeper.drivers.light.input import LightInput
from keeper.drivers.light.obscura.cookies import CookieScopes
from keeper.drivers.light.obscura.storage import StorageCopy
from keeper.drivers.light.page import LightPage
from keeper.drivers.light.world import LightWorld
from keeper.drivers.polled import PolledDriver
from registry.errors import Usage
from registry.journal import Cookie

_FAILED_URL = re.compile(r"for url \((\S+)\)")
_ANSWER_SECONDS = 0.5


class ObscuraWorld(LightWorld):
    @classmethod
    async def create(cls, frame: CdpFrame) -> Self:
        committed_at = frame.committed_at
        if frame.origin and await cast(ObscuraPage, frame.page).storage.repair(frame, frame.origin):
            frame.notice = (
                "This page started with older localStorage, which has been put right."
                " If it looks signed out, run `navigate --reload`."
            )
        if committed_at != frame.committed_at:
            raise DocumentGone
        return await super().create(frame)

    async def call(self, method: str, *args: Any) -> Any:
        origin = self.frame.origin
        answer = await super().call(method, *args)
        if method == "loginChanges" and origin and answer["items"] is not None:
            await cast(ObscuraPage, self.frame.page).storage.remember(origin, answer["items"], answer["whole"])
        return answer

    async def still_exists(self) -> bool:
        """Obscura may call a function on something else when it does not know the object."""
        with contextlib.suppress(CdpError):
            answer = await self.frame.session.send(
                "Runtime.callFunctionOn",
                objectId=self.injected_id,
                functionDeclaration="function () { return typeof this.registerNodes }",
                returnByValue=True,
            )
            return bool(answer["result"].get("value") == "function")
        return False


class ObscuraInput(LightInput):
    """A button's release is answered only when the page that it leads to has loaded, or failed to."""

    _page: "ObscuraPage"

    async def button(self, button: Button, down: bool, count: int = 1) -> None:
        page = self._page
        try:
            await super().button(button, down, count)
        except CdpError as error:
            if down:
                raise
            await page.show_failure(error.reason, page.main.url)
        except asyncio.CancelledError:
            page.may_finish_loading = not down
            raise
        await page.until(lambda: not page.main.loading_since)


class ObscuraPage(LightPage):
    world_class = ObscuraWorld
    may_finish_loading = False  # A click that timed out may have sent a form, whose answer sets the login.

    def __init__(self, browser: PolledDriver, context: CdpContext, session: CdpSession, info: Message) -> None:
        super().__init__(browser, context, session, info)
        self.input = ObscuraInput(self, session, inserts_text=False)
        self.storage = StorageCopy(session)
        self.cookie_scopes = CookieScopes()
        self.recovery: asyncio.Task[None] | None = None
        session.on("Network.responseReceived", self._late_response)
        session.withhold = self._withhold_bare_commit

    def _late_response(self, event: Message) -> None:
        """A document's response is reported after its commit."""
        if event.get("type") == "Document" and event["response"]["url"] == self.main.url:
            self.main.status = event["response"]["status"]

    def _withhold_bare_commit(self, message: Message) -> bool:
        """After a click, one event with no loader stands for a whole load, or for a mere `pushState`."""
        if message.get("method") != "Page.frameNavigated":
            return False
        frame = message["params"]["frame"]
        if frame["id"] != self.main.id or "loaderId" in frame:
            return False
        self.main.navigation_started()
        background(self._replay_commit(frame, self.main.committed_at))
        return True

    async def _replay_commit(self, frame: Message, committed_at: int) -> None:
        world = cast(ObscuraWorld | None, self.main.current_world)
        same_document = world and await world.still_exists()
        if self.main.committed_at != committed_at:
            return
        self.main.navigation_ended()
        if same_document:
            self.session.emit("Page.navigatedWithinDocument", {"frameId": frame["id"], "url": frame["url"]})
        else:
            self.session.emit("Page.frameNavigated", {"frame": frame})
            self.session.emit("Page.frameStoppedLoading", {"frameId": frame["id"]})

    async def goto(self, to: str | int) -> None:
        before = self.main.url
        try:
            await super().goto(to)
        except Usage as error:
            await self.show_failure(error.message.partition(": ")[2], to if isinstance(to, str) else before)
        await self.round_trip()  # The load's events come after its answer, and before this one.

    async def show_failure(self, reason: str, url: str) -> None:
        """It refuses the command where Chromium would show an error page."""
        await super().goto("about:blank")
        await self.round_trip()
        named = _FAILED_URL.search(reason)
        self.main.failure = named[1] if named else url, reason.rstrip(".")
        self.main.committed_at = next_seq()

    async def recover(self, stop_loading: bool) -> None:
        spared, self.may_finish_loading = self.may_finish_loading, False
        if not spared and (not self.recovery or self.recovery.done()):
            self.recovery = background(self._stop_or_restart())

    async def _stop_or_restart(self) -> None:
        """Only some versions can stop a load."""
        try:
            await asyncio.wait_for(self.round_trip(), _ANSWER_SECONDS)
        except TimeoutError:
            self.session.post("Page.stopLoading")
            await self._restart_if_spinning()

    async def cookies(self) -> list[Cookie]:
        return self.cookie_scopes.restore(await super().cookies())
