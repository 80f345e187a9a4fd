"""A handoff: from the link being made, through the pause, to the login being journalled."""

import asyncio
import contextlib
import getpass
import socket
import time
from typing import Any

from bridge.listener import BridgeListener
from bridge.tokens import new_token
from cloakctl.contract.browser.instruments import url_matches
from cloakctl.contract.browser.sharing import HandoffRequest, Handoffs
from cloakctl.contract.call import Call
from keeper.base.signals import Signal, background
from keeper.guests.live_view import LiveView
from keeper.logins.capture import LoginManager
from keeper.supervisor import Supervisor
from keeper.tabs.manager import TabManager
from registry.compat import keep_released_names
from registry.errors import CloakError, Paused
from registry.hints import Hint, command
from registry.profiles import timestamp

DEFAULT_TTL = 900
_CHECK_SECONDS = 0.2
_PAGE_SECONDS = 3
_UNREPORTED_SECONDS = 120  # A `--wait` that comes this soon after the end was meant for it.
_NOTE_CHARS = 300


class HandoffManager(Handoffs):
    def __init__(
        self, supervisor: Supervisor, tabs: TabManager, logins: LoginManager, listener: BridgeListener
    ) -> None:
        self.view: LiveView | None = None
        self._supervisor = supervisor
        self._tabs = tabs
        self._logins = logins
        self._listener = listener
        self._changed = Signal()
        self._token = ""
        self._owner: str | None = None
        self._standby = False
        self._until_text: str | None = None
        self._until_url: str | None = None
        self._outcome: dict[str, Any] = {"active": False, "ended": None}
        self._unreported_until = 0.0
        self._ending = asyncio.Lock()

    @property
    def is_active(self) -> bool:
        return self.view is not None

    @property
    def _is_pausing(self) -> bool:
        return self.view is not None and (self.view.has_viewers or not self._standby)

    async def withdraw(self) -> None:
        if not self._is_pausing:
            await self._end("expired")

    def require_unpaused(self, call: Call) -> None:
        if self._is_pausing and call.mutates and (self._owner is None or call.caller.owner != self._owner):
            name = self._tabs.profile.name
            raise Paused(
                "A person has the browser, so nothing was done.",
                Hint(
                    "Wait for them with ",
                    command("handoff", profile=name).with_flags(wait=True),
                    ", or end it with --done.",
                ),
            )

    async def begin(self, call: Call, request: HandoffRequest, *, or_collect: bool) -> dict[str, Any]:
        await self._supervisor.ready()
        if not self.view and or_collect and request == HandoffRequest(None, None, None, None) and self._is_unreported:
            return self._state()
        if request.standby and self._is_pausing:
            return self._state()
        if not (view := self.view):
            self.view = view = LiveView(self._supervisor, self._tabs, self._tabs.current(call)["id"], self._end)
            self._token, self._standby = new_token(), request.standby
            self._owner = None if request.standby else call.caller.owner
            self._until_text = self._until_url = None
            self._listener.tokens.live_views[self._token] = view
            view.expires = time.time() + DEFAULT_TTL
            background(self._supervise(view))
        elif request.standby:
            view.start_at(self._tabs.current(call)["id"])
        elif self._standby and not or_collect:
            self._standby, self._owner, view.expires = False, call.caller.owner, time.time() + DEFAULT_TTL
        view.note = request.note[:_NOTE_CHARS] if request.note else view.note
        view.expires = time.time() + request.ttl if request.ttl else view.expires
        self._until_text, self._until_url = request.until_text or self._until_text, request.until_url or self._until_url
        return self._state()

    @property
    def _is_unreported(self) -> bool:
        return time.monotonic() < self._unreported_until

    async def watch(self, seconds: float) -> dict[str, Any]:
        await self._changed.until(lambda: not self.view, seconds)
        return self._state()

    async def finish(self) -> dict[str, Any]:
        if not self.view:
            return {"active": False, "ended": None}
        await self._end("done")
        return self._outcome

    def _state(self) -> dict[str, Any]:
        if not self.view:
            self._unreported_until = 0
            return self._outcome
        port = self._listener.port
        return {
            "active": True,
            "url": f"http://127.0.0.1:{port}/handoff/{self._token}",
            "ssh": f"ssh -N -L {port}:127.0.0.1:{port} {_account()}",
            "expiresAt": timestamp(self.view.expires),
        }

    async def _supervise(self, view: LiveView) -> None:
        while not view.ended:
            met = False
            with contextlib.suppress(CloakError, TimeoutError):
                async with asyncio.timeout(_PAGE_SECONDS):
                    await view.refresh()
                    met = await self._is_met(view)
            if not view.ended and (met or time.time() > view.expires):
                await self._end("matched" if met else "expired")
            await asyncio.sleep(_CHECK_SECONDS)

    async def _is_met(self, view: LiveView) -> bool:
        text, url, entry = self._until_text, self._until_url, view.entry
        if not (text or url) or not entry or not entry.page or (url and not url_matches(entry.page.main.url, url)):
            return False
        shown = await (await entry.page.main.world()).call("content", 0, "text") if text else ""
        return " ".join((text or "").casefold().split()) in " ".join(shown.casefold().split())

    async def _end(self, reason: str) -> None:
        async with self._ending:
            if not (view := self.view):
                return
            page = view.entry.page if view.entry else None
            with contextlib.suppress(CloakError, OSError, TimeoutError):  # The next verb reports a full disk.
                await asyncio.wait_for(self._logins.capture(page), _PAGE_SECONDS)
            self._outcome = {"active": False, "ended": reason, "ok": reason != "expired"}
            self._outcome |= {"pageUrl": page.main.url} if page else {}
            self._unreported_until = time.monotonic() + _UNREPORTED_SECONDS
            self.view = None
            del self._listener.tokens.live_views[self._token]
            view.close(reason)
            self._changed.fire()


def _account() -> str:
    try:
        return f"{getpass.getuser()}@{socket.gethostname()}"
    except (KeyError, OSError):  # A container's user may have no name.
        return socket.gethostname()


keep_released_names(__name__)
