"""A handoff: from the link being made, through the pause, to the login being journalled."""

import asyncio
import contextlib
import getpass
import socket
import time
from typing import TYPE_CHECKING, Any

from bridge.door import new_token
from cloakctl.contract.browser.instruments import url_matches
from cloakctl.contract.browser.sharing import HandoffRequest, Handoffs
from cloakctl.contract.call import Call
from keeper.base.signals import Signal, background
from keeper.guests.stage import TabStage
from registry.errors import CloakError, Paused
from registry.profiles import timestamp

if TYPE_CHECKING:
    from keeper.daemon import Daemon

DEFAULT_TTL = 900
_CHECK_SECONDS = 0.2
_PAGE_SECONDS = 3
_UNSEEN_SECONDS = 120  # A `--wait` that comes this soon after the end was meant for it.
_NOTE_CHARS = 300


class Handoff(Handoffs):
    def __init__(self, keeper: "Daemon") -> None:
        self.stage: TabStage | None = None
        self._keeper = keeper
        self._door = keeper.reception.door
        self._changed = Signal()
        self._token = ""
        self._owner: str | None = None
        self._until_text: str | None = None
        self._until_url: str | None = None
        self._outcome: dict[str, Any] = {"active": False, "ended": None}
        self._unseen_until = 0.0
        self._ending = asyncio.Lock()

    def require_unpaused(self, call: Call) -> None:
        if self.stage and call.mutates and (self._owner is None or call.caller.owner != self._owner):
            name = self._keeper.profile.name
            raise Paused(
                "A person has the browser, so nothing was done.",
                f"Wait for them with `cloakctl handoff {name} --wait`, or end it with --done.",
            )

    async def begin(self, call: Call, errand: HandoffRequest, *, or_collect: bool) -> dict[str, Any]:
        await self._keeper.ready()
        if not self.stage and or_collect and errand == HandoffRequest(None, None, None, None) and self._is_unseen:
            return self._state()
        if not (stage := self.stage):
            self.stage = stage = TabStage(self._keeper, self._keeper.tabs.current(call)["id"], self._end)
            self._token, self._owner = new_token(), call.caller.owner
            self._until_text = self._until_url = None
            self._door.stages[self._token] = stage
            stage.expires = time.time() + DEFAULT_TTL
            background(self._supervise(stage))
        stage.note = errand.note[:_NOTE_CHARS] if errand.note else stage.note
        stage.expires = time.time() + errand.ttl if errand.ttl else stage.expires
        self._until_text, self._until_url = errand.until_text or self._until_text, errand.until_url or self._until_url
        return self._state()

    @property
    def _is_unseen(self) -> bool:
        return time.monotonic() < self._unseen_until

    async def watch(self, seconds: float) -> dict[str, Any]:
        await self._changed.until(lambda: not self.stage, seconds)
        return self._state()

    async def finish(self) -> dict[str, Any]:
        if not self.stage:
            return {"active": False, "ended": None}
        await self._end("done")
        return self._outcome

    def _state(self) -> dict[str, Any]:
        if not self.stage:
            self._unseen_until = 0
            return self._outcome
        port = self._door.port
        return {
            "active": True,
            "url": f"http://127.0.0.1:{port}/handoff/{self._token}",
            "ssh": f"ssh -N -L {port}:127.0.0.1:{port} {_account()}",
            "expiresAt": timestamp(self.stage.expires),
        }

    async def _supervise(self, stage: TabStage) -> None:
        while not stage.ended:
            met = False
            with contextlib.suppress(CloakError, TimeoutError):
                async with asyncio.timeout(_PAGE_SECONDS):
                    await stage.refresh()
                    met = await self._is_met(stage)
            if not stage.ended and (met or time.time() > stage.expires):
                await self._end("matched" if met else "expired")
            await asyncio.sleep(_CHECK_SECONDS)

    async def _is_met(self, stage: TabStage) -> bool:
        text, url, slot = self._until_text, self._until_url, stage.slot
        if not (text or url) or not slot or not slot.page or (url and not url_matches(slot.page.main.url, url)):
            return False
        shown = await (await slot.page.main.world()).call("content", 0, "text") if text else ""
        return " ".join((text or "").casefold().split()) in " ".join(shown.casefold().split())

    async def _end(self, reason: str) -> None:
        async with self._ending:
            if not (stage := self.stage):
                return
            page = stage.slot.page if stage.slot else None
            with contextlib.suppress(CloakError, OSError, TimeoutError):  # The next verb reports a full disk.
                await asyncio.wait_for(self._keeper.capture_login(page), _PAGE_SECONDS)
            self._outcome = {"active": False, "ended": reason, "ok": reason != "expired"}
            self._outcome |= {"pageUrl": page.main.url} if page else {}
            self._unseen_until = time.monotonic() + _UNSEEN_SECONDS
            self.stage = None
            del self._door.stages[self._token]
            stage.close(reason)
            self._changed.fire()


def _account() -> str:
    try:
        return f"{getpass.getuser()}@{socket.gethostname()}"
    except (KeyError, OSError):  # A container's user may have no name.
        return socket.gethostname()
