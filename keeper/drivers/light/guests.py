"""Guests on an engine whose page and cookies live in the keeper's one connection.

They share the keeper's session on the page. Everything about targets is answered here, for a browser of one page.
"""

import itertools
from dataclasses import dataclass, field

import orjson

from bridge import rules
from bridge.interfaces import GuestChannel, GuestConnection, Message
from bridge.routing import MAX_PENDING, parse_command
from keeper.base.signals import background
from keeper.drivers.cdp.features.guests import browser_version
from keeper.drivers.features import GuestServer
from keeper.drivers.light.page import LightPage
from keeper.drivers.storage import STORAGE_PATH
from registry.compat import keep_released_names
from registry.errors import TabBusy

_REFUSED, _NO_SESSION = -32000, -32001
_ONE_PAGE = "This engine has one page: use the one that is open, or a profile opened with `--engine chromium`."
_NEED_MORE_PAGES = frozenset(
    {"Target.createTarget", "Target.createBrowserContext", "Target.disposeBrowserContext", "Target.closeTarget"}
    | {"Page.close"}
)
# The keeper depends on these, so they are acknowledged and not carried out.
_IGNORED = frozenset(
    {"Page.disable", "Network.disable", "Runtime.disable", "DOM.disable", "Browser.setDownloadBehavior"}
    | {"Target.activateTarget", "Target.setAutoAttach", "Target.setDiscoverTargets"}
)
# What a guest that leaves would otherwise leave behind.
_UNDONE_BY: dict[str, tuple[str, Message]] = {
    "Fetch.enable": ("Fetch.disable", {}),
    "Network.setExtraHTTPHeaders": ("Network.setExtraHTTPHeaders", {"headers": {}}),
}


@dataclass(eq=False)
class _LightGuest:
    host: "LightGuestServer"
    channel: GuestChannel
    # Its own names for sessions, to whether each is on the page. None is the connection itself.
    sessions: dict[str | None, bool]
    runtime_sessions: set[str | None] = field(default_factory=set)
    discovers: bool = False
    undo: list[tuple[str, Message]] = field(default_factory=list)

    def send(self, session: str | None, message: Message) -> None:
        self.channel.send(orjson.dumps({**message, "sessionId": session} if session else message))

    def emit(self, session: str | None, method: str, **params: object) -> None:
        self.send(session, {"method": method, "params": params})

    def receive(self, data: bytes) -> None:
        self.host.from_guest(self, data)

    def leave(self) -> None:
        self.host.remove_guest(self)


class LightGuestServer(GuestServer):
    def __init__(self, page: LightPage) -> None:
        self._page = page
        self._guests: list[_LightGuest] = []
        self._pending: dict[int, tuple[_LightGuest, Message]] = {}
        self._contexts: dict[int, Message] = {}  # The engine announces them only to the first who enables Runtime.
        self._runtime_enabled = False
        self._session_numbers = itertools.count(1)
        page.link.intercept = self._from_browser
        background(self._end_with_link())

    async def _end_with_link(self) -> None:
        await self._page.link.closed.wait()
        self._disconnect_all("The browser has ended; connect again.")

    def _disconnect_all(self, reason: str) -> None:
        for guest in list(self._guests):
            guest.channel.disconnect(reason)
            self.remove_guest(guest)

    async def accept(self, channel: GuestChannel, page: str | None, only_page: str | None) -> GuestConnection:
        if self.tabs.is_owned(self._page):
            raise TabBusy("The only tab belongs to a caller.", "Wait until its owner lets go of it.")
        self._guests.append(guest := _LightGuest(self, channel, {None: bool(page)}))
        return guest

    async def version(self) -> Message:
        return await browser_version(self._page.link.root)

    def refresh_visibility(self) -> None:
        if self._guests and self.tabs.is_owned(self._page):
            self._disconnect_all("Its page now belongs to another caller.")

    def remove_guest(self, guest: _LightGuest) -> None:
        if guest in self._guests:
            self._guests.remove(guest)
            for method, params in guest.undo:
                self._page.note_interception(method, params)
                self._page.session.post(method, **params)

    def from_guest(self, guest: _LightGuest, data: bytes) -> None:
        if guest not in self._guests:
            return
        if not (command := parse_command(data)) or len(self._pending) >= MAX_PENDING:
            guest.channel.disconnect("The client sent something that is not a CDP command, or too many of them.")
            self.remove_guest(guest)
            return
        session, method = command.get("sessionId") or None, command["method"]
        params = {name: value for name, value in (command.get("params") or {}).items() if name != "browserContextId"}
        denial = rules.denial_reason(method, params, self._page.spec.options.allow_files)
        if session not in guest.sessions:
            outcome: Message = {"error": {"code": _NO_SESSION, "message": "Session with given id not found."}}
        elif denial or method in _NEED_MORE_PAGES:
            outcome = {"error": {"code": _REFUSED, "message": denial or _ONE_PAGE}}
        elif (result := self._answer(guest, session, method, params)) is not None:
            outcome = {"result": result}
        else:
            self._forward(guest, {"id": command["id"], "sessionId": session, "method": method, "params": params})
            return
        guest.send(session, {"id": command["id"], **outcome})
        if method == "Browser.close":
            guest.channel.disconnect("The client closed its browser; the profile's stays up.")

    def _forward(self, guest: _LightGuest, command: Message) -> None:
        method, params, link = command["method"], command["params"], self._page.link
        if method in _UNDONE_BY and _UNDONE_BY[method] not in guest.undo:
            guest.undo.append(_UNDONE_BY[method])
        self._page.note_interception(method, params)
        if method == "Runtime.enable":
            # Its contexts must follow the answers to the guest's earlier commands, so something always goes out.
            method, self._runtime_enabled = "Page.enable" if self._runtime_enabled else method, True
        self._pending[number := link.next_id()] = guest, command
        on_page = {"sessionId": self._page.session.id} if guest.sessions[command["sessionId"]] else {}
        link.write(orjson.dumps({"id": number, "method": method, "params": params, **on_page}))

    def _target(self, on_page: bool = True) -> Message:
        page = self._page
        if not on_page:
            return {"targetId": "browser", "type": "browser", "title": "", "url": "", "attached": True}
        described = {"targetId": page.target_id, "type": "page", "title": page.title, "url": page.main.url}
        return {**described, "attached": True, "canAccessOpener": False, "browserContextId": "default"}

    def _attach(self, guest: _LightGuest, parent: str | None, on_page: bool) -> Message:
        guest.sessions[session := f"GUEST-{next(self._session_numbers)}"] = on_page
        attached = {"sessionId": session, "targetInfo": self._target(on_page), "waitingForDebugger": False}
        guest.emit(parent, "Target.attachedToTarget", **attached)
        return {"sessionId": session}

    def _answer(self, guest: _LightGuest, session: str | None, method: str, params: Message) -> Message | None:
        """None for a command that the engine must carry out."""
        on_page = guest.sessions[session]
        match method:
            case "Target.setAutoAttach" if params.get("autoAttach") and not any(guest.sessions.values()):
                self._attach(guest, session, on_page=True)
            case "Target.setDiscoverTargets" if params.get("discover") and not guest.discovers:
                guest.discovers = True
                guest.emit(session, "Target.targetCreated", targetInfo=self._target())
            case "Target.attachToTarget" if params.get("targetId") == self._page.target_id:
                return self._attach(guest, session, on_page=True)
            case "Target.attachToBrowserTarget":
                return self._attach(guest, session, on_page=False)
            case "Target.detachFromTarget":
                if guest.sessions.pop(str(params.get("sessionId")), None) is not None:
                    guest.emit(session, "Target.detachedFromTarget", sessionId=params["sessionId"])
                return {}
            case "Target.getTargets":
                return {"targetInfos": [self._target()]}
            case "Target.getTargetInfo":
                return {"targetInfo": self._target(on_page or params.get("targetId") == self._page.target_id)}
            case "Target.getBrowserContexts":
                return {"browserContextIds": []}
            case "Page.setLifecycleEventsEnabled" if not params.get("enabled"):
                return {}
        return {} if method in _IGNORED or method == "Browser.close" else None

    def _replay_contexts(self, guest: _LightGuest, session: str | None) -> None:
        if session not in guest.runtime_sessions:
            guest.runtime_sessions.add(session)
            for context in self._contexts.values():
                guest.emit(session, "Runtime.executionContextCreated", context=context)

    def _from_browser(self, message: Message) -> bool:
        """Returns whether the message was for a guest alone."""
        if "id" not in message:
            self._forward_event(message.get("method", ""), message.get("params", {}), "sessionId" in message)
            return False
        guest, command = self._pending.pop(message["id"], (None, {}))
        if guest and command["method"] == "Page.addScriptToEvaluateOnNewDocument" and "result" in message:
            guest.undo.append(("Page.removeScriptToEvaluateOnNewDocument", message["result"]))
        if guest in self._guests and guest:
            if command["method"] == "Runtime.enable":
                self._replay_contexts(guest, command["sessionId"])
            outcome: Message = {key: message[key] for key in ("result", "error") if key in message}
            guest.send(command["sessionId"], {"id": command["id"], **outcome})
        return bool(guest)

    def _forward_event(self, method: str, params: Message, from_page: bool) -> None:
        if method == "Runtime.executionContextCreated":
            self._contexts[params["context"]["id"]] = params["context"]
        elif method == "Runtime.executionContextDestroyed":
            self._contexts.pop(params.get("executionContextId", 0), None)
        elif method == "Runtime.executionContextsCleared":
            self._contexts.clear()
        elif method == "Fetch.requestPaused" and params["request"]["url"].endswith(STORAGE_PATH):
            return  # The keeper's own.
        for guest in self._guests:
            if method == "Target.targetInfoChanged" and guest.discovers:
                latest = {key: params["targetInfo"][key] for key in ("url", "title")}
                guest.emit(None, method, targetInfo={**self._target(), **latest})
            for session, on_page in guest.sessions.items() if from_page and not method.startswith("Target.") else ():
                if on_page and (session in guest.runtime_sessions or not method.startswith("Runtime.")):
                    guest.send(session, {"method": method, "params": params})
            if method == "Fetch.requestPaused":
                guest.channel.check_alive()


keep_released_names(__name__)
