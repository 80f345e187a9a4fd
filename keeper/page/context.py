"""What every action needs of its tab: what the tab keeps between calls, and the state of the call itself."""

import contextlib
import math
import time
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

from cloakctl.contract.browser.page import ActionOutcome, Button, DownloadInfo, SoleStep
from cloakctl.contract.call import Call
from keeper.drivers.base import DocumentGone, Download, Frame, Page, ScriptCall, World
from keeper.page import frames
from keeper.page.frames import in_frame
from keeper.page.loading import NetworkErrorLookup
from keeper.page.refs import RefTable
from registry.errors import CloakError, DialogOpen, NotFound, Usage

_TITLE_CHARS = 500


class Baseline(NamedTuple):
    """The page's lines when it was last read whole. They hold while its version stays the same."""

    world: World
    version: str
    lines: list[str]


class TabState(ABC):
    """What a tab keeps between calls. The abstract methods need to know the profile's other tabs."""

    def __init__(self, tab_id: str, refs: RefTable, network_error_for: NetworkErrorLookup) -> None:
        self.id = tab_id
        self.refs = refs
        self.network_error_for = network_error_for
        self.last_snapshot: list[str] | None = None
        self.baseline: Baseline | None = None
        self.traffic_mark = 0  # How many requests the tab had made when its last action ended.
        self.lines_before_dialog: list[str] | None = None  # From before the action that opened it.
        self.dialog_policy: tuple[str, str | None] = ("ask", None)
        self.after_dialog: Callable[[], Awaitable[None]] | None = None  # The rest of an input that a dialog cut short.
        self._frames: dict[str | None, str] = {}  # The frame that each owner has selected.

    def chosen_frame(self, call: Call) -> str | None:
        return self._frames.get(call.caller.owner)

    def choose_frame(self, call: Call, frame_id: str | None) -> None:
        self._frames.pop(call.caller.owner, None)
        if frame_id:
            self._frames[call.caller.owner] = frame_id

    @abstractmethod
    def id_of(self, page: Page) -> str | None:
        """The id of the tab that shows another page, such as a popup."""

    @abstractmethod
    def unknown_ref(self, ref: str) -> CloakError:
        """The error for a ref that is not in this tab."""

    @abstractmethod
    def take_restart_notice(self) -> dict[str, Any]: ...


class TabContext:
    """A tab during one call: the deadline, the frame, raw input, and the notices for the result."""

    def __init__(self, state: TabState, page: Page, call: Call) -> None:
        self.id = state.id
        self.state = state
        self.page = page
        self.call = call
        self.refs = state.refs
        self.profile = page.spec.profile.name
        self.acted_in = page.main
        self.final_checks: list[Callable[[], Awaitable[None]]] = []  # Checks for when an input's effects have ended.
        self.rechecks: list[Callable[[], Awaitable[None]]] = []  # The same, for fields that have been read back.
        self.closing_calls: dict[SoleStep, list[ScriptCall]] = {}  # For that step to prefetch with its last check.
        self.notices: list[str] = []
        self.verified = True
        self._auto_wait_until = time.monotonic() + call.time_left()
        if call.mutates and not call.verb.acts:  # A script or an emulation can change what no version counts.
            state.baseline = None
            state.lines_before_dialog = state.lines_before_dialog if call.verb.answers_dialog else None

    def time_left(self) -> float:
        return self._auto_wait_until - time.monotonic()

    def restart_auto_wait(self, at_most: float = math.inf) -> None:
        """For an action with several targets, each of which may have to be waited for."""
        self._auto_wait_until = time.monotonic() + min(self.call.time_left(), at_most)

    def begin_input(self) -> None:
        """From here on, a call that is cut off may have acted."""
        self.call.began_acting = True
        self.page.requests.input_sent()

    def unverified(self, why: str) -> None:
        self.verified = False
        self.notices.append(f"Sent, but not verified: {why}.")

    @property
    def frame(self) -> Frame:
        return frames.choose(self.page, self.call.args.get("frame") or self.state.chosen_frame(self.call))

    async def title(self) -> str:
        with contextlib.suppress(DialogOpen):
            return self.note_title(await in_frame(self.page.main, lambda world: world.call("title")))
        return self.note_title(self.page.title)

    def note_title(self, title: str) -> str:
        self.page.title = title
        return title[:_TITLE_CHARS]

    def can(self, ability: str) -> bool:
        return ability in self.page.spec.engine.abilities

    def require(self, ability: str) -> None:
        self.page.require(ability)

    def take_events(self) -> ActionOutcome:
        events: ActionOutcome = {}
        page = self.page
        while page.popups and "newTab" not in events:
            if (popup := page.popups.popleft()) and (tab_id := self.state.id_of(popup)):
                events["newTab"] = {
                    "id": tab_id,
                    "targetId": popup.target_id,
                    "url": popup.pending_url or popup.main.url,
                }
                if popup.pending_url:
                    events["pending"] = (
                        f"The new tab's page has not arrived yet; use `wait --load load --tab {tab_id}`."
                    )
        if page.downloads:
            events["download"] = _describe_download(page.downloads[0])
            if page.downloads[0].state != "inProgress":
                page.downloads.popleft()
            else:  # It is mentioned again once it has ended.
                page.downloads.rotate(-1)
        if page.handled_dialogs:
            events["dialog"] = page.handled_dialogs.pop()
        return events

    async def changed(self, seconds: float, frame: Frame | None = None) -> None:
        try:
            await (await (frame or self.frame).world()).call("waitForMutation", seconds * 1000)
        except DocumentGone:
            await self.page.until(lambda: False, 0.01)

    async def press_keys(self, names: list[str], phase: str = "press") -> None:
        self.begin_input()
        try:
            for name in names if phase != "up" else ():
                await self.page.input.key(name, True)
        finally:  # Even behind a dialog the driver must learn that the modifiers are up again.
            for name in reversed(names) if phase != "down" else ():
                with contextlib.suppress(DialogOpen, NotFound):
                    await self.page.input.key(name, False)
        self.page.require_usable()

    async def press_button(self, button: Button, count: int) -> None:
        self.begin_input()
        for nth in range(1, count + 1):
            await self.page.input.button(button, True, nth)
            await self.page.input.button(button, False, nth)

    async def require_on_screen(self, x: float, y: float) -> None:
        if not await (await self.page.main.world()).call("isOnScreen", x, y):
            raise Usage(f"The point {x:g},{y:g} is outside the viewport.", "Scroll first, or pass a target.")

    async def find_focus(self) -> tuple[World, dict[str, Any]] | None:
        """The focused element, through any frames. Its frame becomes `acted_in`."""
        frame: Frame | None = self.page.main
        while frame:
            world = await frame.world()
            await world.sync_dom_info(listeners=False, max_age=math.inf)
            found = await world.call("focusedRef")
            if found and "id" in found:
                self.acted_in = frame
                return world, found
            frame = self.page.frames.get(found.get("frame")) if found else None
        return None


def _describe_download(download: Download) -> DownloadInfo:
    info: DownloadInfo = {"name": download.name, "state": download.state}
    if download.state != "canceled":
        info["path"] = str(download.path)
    if download.state == "completed":
        with contextlib.suppress(OSError):
            info["bytes"] = download.path.stat().st_size
    return info
