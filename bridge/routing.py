"""Many CDP clients over one connection. Messages go in and a `RouterOutput` comes out; nothing here does I/O.

Each guest has a browser session of its own, so its settings end with it. Command ids are rewritten on the way.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import orjson

from bridge import downloads, rules
from bridge.guest import (
    Disconnect,
    Guest,
    GuestSession,
    KeepBrowserOpen,
    RouterOutput,
    ToBrowser,
    ToGuest,
    Visibility,
    WaitingForGuest,
)
from bridge.interfaces import Message

MAX_PENDING = 20_000
_REFUSED, _NO_SESSION, _BAD_PARAMS = -32000, -32001, -32602
_CONTROLLING_COMMANDS = (
    "Input.",
    "Page.navigate",
    "Page.reload",
    "Page.close",
    "Runtime.evaluate",
    "Runtime.callFunctionOn",
)
_PAUSING_EVENTS = ("Fetch.requestPaused", "Fetch.authRequired", "Debugger.paused")
_TARGET_INFO_EVENTS = ("Target.targetCreated", "Target.targetInfoChanged")
_TARGET_END_EVENTS = ("Target.targetDestroyed", "Target.targetCrashed")


@dataclass(frozen=True)
class _PendingCommand:
    guest: Guest
    session: GuestSession
    method: str
    reply_to: Message  # The id, and the session id if any, that the answer must carry.


class Router:
    def __init__(self, next_id: Callable[[], int], allow_files: bool = False) -> None:
        self.has_write_policy = False
        self.guests: list[Guest] = []
        self.pending: dict[int, _PendingCommand] = {}
        # The guest that last drove each page. Its dialogs are that guest's, and otherwise the keeper's.
        self.controllers: dict[str, Guest] = {}
        self._owners: dict[str, Guest] = {}
        self._next_id = next_id
        self._allow_files = allow_files

    def join(self, guest: Guest) -> None:
        self.guests.append(guest)
        self._add(guest, guest.root)

    def leave(self, guest: Guest) -> Iterator[RouterOutput]:
        """Detaching its root session undoes its settings. Left alone, its auto-attach would pause every new tab."""
        if guest in self.guests:
            self.guests.remove(guest)
            self._forget(guest, guest.root)
            self.controllers = {
                page: controller for page, controller in self.controllers.items() if controller is not guest
            }
            yield self._internal_command(None, "Target.detachFromTarget", sessionId=guest.root.id)

    def _add(self, guest: Guest, session: GuestSession) -> None:
        guest.sessions[session.id] = session
        self._owners[session.id] = guest

    def _forget(self, guest: Guest, session: GuestSession) -> None:
        for child in [other for other in guest.sessions.values() if other.parent is session]:
            self._forget(guest, child)
        del guest.sessions[session.id], self._owners[session.id]
        for command in session.pending:
            del self.pending[command]
        if session.target.get("type") == "page" and self.controllers.get(session.page or "") is guest:
            del self.controllers[session.page or ""]

    def _internal_command(self, session: str | None, method: str, /, **params: object) -> ToBrowser:
        """A command of the router's own, whose response is dropped."""
        message = {"id": self._next_id(), "method": method, "params": params}
        return ToBrowser({**message, "sessionId": session} if session else message)

    # From a guest.

    def from_guest(self, guest: Guest, data: bytes) -> Iterator[RouterOutput]:
        if guest not in self.guests:
            return
        if not (command := parse_command(data)):
            yield Disconnect(guest, "The client sent something that is not a CDP command.")
            return
        reply_to = {key: command[key] for key in ("id", "sessionId") if command.get(key) not in (None, "")}
        method, params = command["method"], command.get("params") or {}
        session = guest.sessions.get(reply_to.get("sessionId", guest.root.id))

        def failure(code: int, text: str) -> ToGuest:
            return ToGuest(guest, {**reply_to, "error": {"code": code, "message": text}})

        if not session:
            yield failure(_NO_SESSION, "Session with given id not found.")
        elif len(session.pending) >= MAX_PENDING:
            yield Disconnect(guest, "The client has too many commands under way.")
        elif denial := rules.denial_reason(method, params, self._allow_files):
            yield failure(_REFUSED, denial)
        elif self.has_write_policy and rules.evades_write_policy(method, is_browser_session=not session.target):
            yield failure(_REFUSED, f"{method} is refused here: it would go around the profile's write policy.")
        elif "targetId" in params and guest.visibility({"targetId": str(params["targetId"])}) is Visibility.HIDDEN:
            yield failure(_BAD_PARAMS, "No target with given id found")
        elif method == "Target.detachFromTarget" and str(params.get("sessionId", guest.root.id)) not in guest.sessions:
            yield failure(_BAD_PARAMS, "No session with given id")
        elif method == "Browser.close":
            yield ToGuest(guest, {**reply_to, "result": {}})
            yield Disconnect(guest, "The client closed its browser; the profile's stays up.")
        elif (sent := downloads.intercept(guest, method, rules.sanitize(method, params))) is None:
            yield ToGuest(guest, {**reply_to, "result": {}})
        else:
            yield from self._note(guest, session, method, params)
            self.pending[number := self._next_id()] = _PendingCommand(guest, session, method, reply_to)
            session.pending.add(number)
            yield ToBrowser({"id": number, "method": method, "params": sent, "sessionId": session.id})

    def _note(self, guest: Guest, session: GuestSession, method: str, params: Message) -> Iterator[RouterOutput]:
        if session.page and method.startswith(_CONTROLLING_COMMANDS) and not guest.is_observer:
            self.controllers[session.page] = guest
        if method == "Runtime.runIfWaitingForDebugger":
            session.paused = False
        elif method == "Target.attachToTarget":
            guest.attaching.add(str(params.get("targetId")))
        elif method == "Target.setAutoAttach" and session is guest.root:
            guest.auto_attaches = bool(params.get("autoAttach"))
        elif method == "Target.setDiscoverTargets" and session is guest.root:
            guest.discovers = bool(params.get("discover"))
        elif method in ("Target.closeTarget", "Page.close"):
            yield KeepBrowserOpen(str(params.get("targetId", session.page)))

    # From the browser.

    def from_browser(self, message: Message) -> Iterator[RouterOutput]:
        if "id" in message:
            if pending_command := self.pending.pop(message["id"], None):
                pending_command.session.pending.remove(message["id"])
                yield ToGuest(
                    pending_command.guest, {**pending_command.reply_to, **self._answer(pending_command, message)}
                )
        elif "sessionId" not in message:
            for guest in self.guests:
                yield from downloads.relay(guest, message)
        elif owner := self._owners.get(message["sessionId"]):
            yield from self._event(owner, owner.sessions[message["sessionId"]], message["method"], message["params"])

    def _answer(self, pending_command: _PendingCommand, message: Message) -> Message:
        guest, result = pending_command.guest, message.get("result")
        if result is None:
            # Someone else answered the dialog first, and Playwright would crash on the error.
            return (
                {"result": {}}
                if pending_command.method == "Page.handleJavaScriptDialog"
                else {"error": message["error"]}
            )
        if pending_command.method == "Target.getTargets":
            shown = [info for info in result["targetInfos"] if guest.visibility(info) is not Visibility.HIDDEN]
            return {"result": {"targetInfos": shown}}
        if pending_command.method == "Target.createBrowserContext":
            guest.contexts.add(result["browserContextId"])
        return {"result": result}

    def _event(self, guest: Guest, session: GuestSession, method: str, params: Message) -> Iterator[RouterOutput]:
        if method == "Target.attachedToTarget":
            yield from self._attached(guest, session, params)
            return
        if method == "Target.detachedFromTarget":
            if params["sessionId"] not in guest.sessions or params["sessionId"] == guest.root.id:
                return
            self._forget(guest, guest.sessions[params["sessionId"]])
        elif method in _TARGET_INFO_EVENTS:
            info = params["targetInfo"]
            if info["targetId"] in guest.deferred_discovery or guest.visibility(info) is Visibility.HIDDEN:
                guest.deferred_discovery[info["targetId"]] = info
                return
        elif method in _TARGET_END_EVENTS and params["targetId"] in guest.deferred_discovery:
            if method == "Target.targetDestroyed":
                del guest.deferred_discovery[params["targetId"]]
            return
        elif method == "Page.javascriptDialogOpening" and self.controllers.get(session.page or "") is not guest:
            return  # Playwright dismisses every dialog that it sees.
        yield _event_for(guest, session, method, params)
        if method in _PAUSING_EVENTS:
            yield WaitingForGuest(guest, None)
        elif method == "Inspector.detached" and session is guest.root:
            yield Disconnect(guest, "Its page has closed.")

    def _attached(self, guest: Guest, parent: GuestSession, params: Message) -> Iterator[RouterOutput]:
        info, session_id = params["targetInfo"], params["sessionId"]
        target_id, by_name = info["targetId"], info["targetId"] in guest.attaching
        guest.attaching.discard(target_id)
        visibility = Visibility.VISIBLE if parent.target or info["type"] == "browser" else guest.visibility(info)
        if visibility is Visibility.HIDDEN or (visibility is Visibility.BLOCKED and not by_name):
            guest.deferred_attach[target_id] = info
            yield self._internal_command(session_id, "Runtime.runIfWaitingForDebugger")
            yield self._internal_command(parent.id, "Target.detachFromTarget", sessionId=session_id)
            return
        page = target_id if info["type"] == "page" else parent.page
        target = {} if info["type"] == "browser" else info
        self._add(guest, GuestSession(session_id, parent, target, page, params.get("waitingForDebugger", False)))
        if self.controllers.get(info.get("openerId", "")) is guest:
            self.controllers[target_id] = guest
        yield _event_for(guest, parent, "Target.attachedToTarget", params)
        if params.get("waitingForDebugger"):
            yield WaitingForGuest(guest, session_id)

    # From the keeper.

    def resume(self, guest: Guest, session_id: str) -> Iterator[RouterOutput]:
        """Its guest has had its time to set this new target up."""
        if (session := guest.sessions.get(session_id)) and session.paused:
            session.paused = False
            yield self._internal_command(session_id, "Runtime.runIfWaitingForDebugger")

    def refresh_visibility(self, exists: Callable[[Message], bool]) -> Iterator[RouterOutput]:
        """Detach the targets that have become hidden, and report those that have become visible."""
        for guest in self.guests:
            if guest.root.target and guest.visibility(guest.root.target) is Visibility.HIDDEN:
                yield Disconnect(guest, "Its page now belongs to another caller.")
            yield from self._detach_hidden(guest)
            for target_id, info in list(guest.deferred_discovery.items()):
                if guest.visibility(info) is not Visibility.HIDDEN and exists(info):
                    del guest.deferred_discovery[target_id]
                    if guest.discovers:
                        yield _event_for(guest, guest.root, "Target.targetCreated", {"targetInfo": info})
            for target_id, info in list(guest.deferred_attach.items()):
                if not exists(info):
                    del guest.deferred_attach[target_id]
                elif guest.visibility(info) is Visibility.VISIBLE and guest.auto_attaches:
                    del guest.deferred_attach[target_id]
                    yield self._internal_command(
                        guest.root.id, "Target.attachToTarget", targetId=target_id, flatten=True
                    )

    def _detach_hidden(self, guest: Guest) -> Iterator[RouterOutput]:
        for session in list(guest.sessions.values()):
            parent, info = session.parent, session.target
            if parent and info and not parent.target and guest.visibility(info) is Visibility.HIDDEN:
                yield from self._detachments(guest, session)
                self._forget(guest, session)
                guest.deferred_attach[info["targetId"]] = info
                gone = {"targetId": info["targetId"]}
                yield self._internal_command(parent.id, "Target.detachFromTarget", sessionId=session.id)
                if guest.discovers and info["targetId"] not in guest.deferred_discovery:
                    guest.deferred_discovery[info["targetId"]] = info
                    yield _event_for(guest, parent, "Target.targetDestroyed", gone)

    def _detachments(self, guest: Guest, session: GuestSession) -> Iterator[RouterOutput]:
        """The events that the browser would send if the target had closed: the innermost first."""
        for child in [other for other in guest.sessions.values() if other.parent is session]:
            yield from self._detachments(guest, child)
        if session.parent:
            params = {"sessionId": session.id, "targetId": session.target.get("targetId")}
            yield _event_for(guest, session.parent, "Target.detachedFromTarget", params)


def _event_for(guest: Guest, session: GuestSession, method: str, params: Message) -> ToGuest:
    event = {"method": method, "params": params}
    return ToGuest(guest, event if session is guest.root else {**event, "sessionId": session.id})


def parse_command(data: bytes) -> Message | None:
    try:
        command = orjson.loads(data)
        orjson.dumps(command)  # It may nest too deeply to be sent on.
    except (orjson.JSONDecodeError, orjson.JSONEncodeError):
        return None
    well_formed = (
        isinstance(command, dict)
        and type(command.get("id")) is int
        and isinstance(command.get("method"), str)
        and isinstance(command.get("params"), dict | None)
        and isinstance(command.get("sessionId"), str | None)
    )
    return command if well_formed else None
