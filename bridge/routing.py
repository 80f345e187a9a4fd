"""Many CDP clients over one connection. Messages go in and steps come out; nothing here does I/O.

Each guest has a browser session of its own, so its settings end with it. Command ids are rewritten on the way.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import orjson

from bridge import downloads, rules
from bridge.guest import Awaiting, Drop, Guest, KeepOpen, Session, Standing, Step, ToBrowser, ToGuest
from bridge.parties import Message

MAX_PENDING = 20_000
_REFUSED, _NO_SESSION, _BAD_PARAMS = -32000, -32001, -32602
_DRIVES = ("Input.", "Page.navigate", "Page.reload", "Page.close", "Runtime.evaluate", "Runtime.callFunctionOn")
_HOLDS_UP = ("Fetch.requestPaused", "Fetch.authRequired", "Debugger.paused")
_ANNOUNCEMENTS = ("Target.targetCreated", "Target.targetInfoChanged")
_FAREWELLS = ("Target.targetDestroyed", "Target.targetCrashed")


@dataclass(frozen=True)
class _Asked:
    guest: Guest
    session: Session
    method: str
    address: Message  # The id, and the session id if any, that the answer must carry.


class Router:
    def __init__(self, next_id: Callable[[], int], allow_files: bool = False) -> None:
        self.guests: list[Guest] = []
        self.pending: dict[int, _Asked] = {}
        # The guest that last drove each page. Its dialogs are that guest's, and otherwise the keeper's.
        self.drivers: dict[str, Guest] = {}
        self._owners: dict[str, Guest] = {}
        self._next_id = next_id
        self._allow_files = allow_files

    def join(self, guest: Guest) -> None:
        self.guests.append(guest)
        self._add(guest, guest.root)

    def leave(self, guest: Guest) -> Iterator[Step]:
        """Detaching its root ends all that it set up, which might else hold every new tab up."""
        if guest in self.guests:
            self.guests.remove(guest)
            self._forget(guest, guest.root)
            self.drivers = {page: driver for page, driver in self.drivers.items() if driver is not guest}
            yield self._own(None, "Target.detachFromTarget", sessionId=guest.root.id)

    def _add(self, guest: Guest, session: Session) -> None:
        guest.sessions[session.id] = session
        self._owners[session.id] = guest

    def _forget(self, guest: Guest, session: Session) -> None:
        for child in [other for other in guest.sessions.values() if other.parent is session]:
            self._forget(guest, child)
        del guest.sessions[session.id], self._owners[session.id]
        for command in session.pending:
            del self.pending[command]
        if session.target.get("type") == "page" and self.drivers.get(session.page or "") is guest:
            del self.drivers[session.page or ""]

    def _own(self, session: str | None, method: str, /, **params: object) -> ToBrowser:
        """A command whose answer nobody gets."""
        message = {"id": self._next_id(), "method": method, "params": params}
        return ToBrowser({**message, "sessionId": session} if session else message)

    # From a guest.

    def from_guest(self, guest: Guest, data: bytes) -> Iterator[Step]:
        if guest not in self.guests:
            return
        if not (command := parse_command(data)):
            yield Drop(guest, "The client sent something that is not a CDP command.")
            return
        address = {key: command[key] for key in ("id", "sessionId") if command.get(key) not in (None, "")}
        method, params = command["method"], command.get("params") or {}
        session = guest.sessions.get(address.get("sessionId", guest.root.id))

        def failure(code: int, text: str) -> ToGuest:
            return ToGuest(guest, {**address, "error": {"code": code, "message": text}})

        if not session:
            yield failure(_NO_SESSION, "Session with given id not found.")
        elif len(session.pending) >= MAX_PENDING:
            yield Drop(guest, "The client has too many commands under way.")
        elif objection := rules.objection(method, params, self._allow_files):
            yield failure(_REFUSED, objection)
        elif "targetId" in params and guest.standing({"targetId": str(params["targetId"])}) is Standing.HIDDEN:
            yield failure(_BAD_PARAMS, "No target with given id found")
        elif method == "Target.detachFromTarget" and str(params.get("sessionId", guest.root.id)) not in guest.sessions:
            yield failure(_BAD_PARAMS, "No session with given id")
        elif method == "Browser.close":
            yield ToGuest(guest, {**address, "result": {}})
            yield Drop(guest, "The client closed its browser; the profile's stays up.")
        elif (sent := downloads.intercept(guest, method, rules.confined(method, params))) is None:
            yield ToGuest(guest, {**address, "result": {}})
        else:
            yield from self._note(guest, session, method, params)
            self.pending[number := self._next_id()] = _Asked(guest, session, method, address)
            session.pending.add(number)
            yield ToBrowser({"id": number, "method": method, "params": sent, "sessionId": session.id})

    def _note(self, guest: Guest, session: Session, method: str, params: Message) -> Iterator[Step]:
        if session.page and method.startswith(_DRIVES) and not guest.watches_only:
            self.drivers[session.page] = guest
        if method == "Runtime.runIfWaitingForDebugger":
            session.paused = False
        elif method == "Target.attachToTarget":
            guest.asked_for.add(str(params.get("targetId")))
        elif method == "Target.setAutoAttach" and session is guest.root:
            guest.auto_attaches = bool(params.get("autoAttach"))
        elif method == "Target.setDiscoverTargets" and session is guest.root:
            guest.discovers = bool(params.get("discover"))
        elif method in ("Target.closeTarget", "Page.close"):
            yield KeepOpen(str(params.get("targetId", session.page)))

    # From the browser.

    def from_browser(self, message: Message) -> Iterator[Step]:
        if "id" in message:
            if asked := self.pending.pop(message["id"], None):
                asked.session.pending.remove(message["id"])
                yield ToGuest(asked.guest, {**asked.address, **self._answer(asked, message)})
        elif "sessionId" not in message:
            for guest in self.guests:
                yield from downloads.relay(guest, message)
        elif owner := self._owners.get(message["sessionId"]):
            yield from self._event(owner, owner.sessions[message["sessionId"]], message["method"], message["params"])

    def _answer(self, asked: _Asked, message: Message) -> Message:
        guest, result = asked.guest, message.get("result")
        if result is None:
            # Someone else answered the dialog first, which Playwright would die of.
            return {"result": {}} if asked.method == "Page.handleJavaScriptDialog" else {"error": message["error"]}
        if asked.method == "Target.getTargets":
            shown = [info for info in result["targetInfos"] if guest.standing(info) is not Standing.HIDDEN]
            return {"result": {"targetInfos": shown}}
        if asked.method == "Target.createBrowserContext":
            guest.contexts.add(result["browserContextId"])
        return {"result": result}

    def _event(self, guest: Guest, session: Session, method: str, params: Message) -> Iterator[Step]:
        if method == "Target.attachedToTarget":
            yield from self._attached(guest, session, params)
            return
        if method == "Target.detachedFromTarget":
            if params["sessionId"] not in guest.sessions or params["sessionId"] == guest.root.id:
                return
            self._forget(guest, guest.sessions[params["sessionId"]])
        elif method in _ANNOUNCEMENTS:
            info = params["targetInfo"]
            if info["targetId"] in guest.unannounced or guest.standing(info) is Standing.HIDDEN:
                guest.unannounced[info["targetId"]] = info
                return
        elif method in _FAREWELLS and params["targetId"] in guest.unannounced:
            if method == "Target.targetDestroyed":
                del guest.unannounced[params["targetId"]]
            return
        elif method == "Page.javascriptDialogOpening" and self.drivers.get(session.page or "") is not guest:
            return  # Playwright dismisses every dialog that it sees.
        yield _event_for(guest, session, method, params)
        if method in _HOLDS_UP:
            yield Awaiting(guest, None)
        elif method == "Inspector.detached" and session is guest.root:
            yield Drop(guest, "Its page has closed.")

    def _attached(self, guest: Guest, parent: Session, params: Message) -> Iterator[Step]:
        info, session_id = params["targetInfo"], params["sessionId"]
        target_id, by_name = info["targetId"], info["targetId"] in guest.asked_for
        guest.asked_for.discard(target_id)
        standing = Standing.OPEN if parent.target or info["type"] == "browser" else guest.standing(info)
        if standing is Standing.HIDDEN or (standing is Standing.BLOCKED and not by_name):
            guest.withheld[target_id] = info
            yield self._own(session_id, "Runtime.runIfWaitingForDebugger")
            yield self._own(parent.id, "Target.detachFromTarget", sessionId=session_id)
            return
        page = target_id if info["type"] == "page" else parent.page
        target = {} if info["type"] == "browser" else info
        self._add(guest, Session(session_id, parent, target, page, params.get("waitingForDebugger", False)))
        if self.drivers.get(info.get("openerId", "")) is guest:
            self.drivers[target_id] = guest
        yield _event_for(guest, parent, "Target.attachedToTarget", params)
        if params.get("waitingForDebugger"):
            yield Awaiting(guest, session_id)

    # From the keeper.

    def resume(self, guest: Guest, session_id: str) -> Iterator[Step]:
        """Its guest has had its time to set this new target up."""
        if (session := guest.sessions.get(session_id)) and session.paused:
            session.paused = False
            yield self._own(session_id, "Runtime.runIfWaitingForDebugger")

    def review(self, exists: Callable[[Message], bool]) -> Iterator[Step]:
        """Take away the targets that have become hidden, and offer those that no longer are."""
        for guest in self.guests:
            if guest.root.target and guest.standing(guest.root.target) is Standing.HIDDEN:
                yield Drop(guest, "Its page now belongs to another caller.")
            yield from self._take_away(guest)
            for target_id, info in list(guest.unannounced.items()):
                if guest.standing(info) is not Standing.HIDDEN and exists(info):
                    del guest.unannounced[target_id]
                    if guest.discovers:
                        yield _event_for(guest, guest.root, "Target.targetCreated", {"targetInfo": info})
            for target_id, info in list(guest.withheld.items()):
                if not exists(info):
                    del guest.withheld[target_id]
                elif guest.standing(info) is Standing.OPEN and guest.auto_attaches:
                    del guest.withheld[target_id]
                    yield self._own(guest.root.id, "Target.attachToTarget", targetId=target_id, flatten=True)

    def _take_away(self, guest: Guest) -> Iterator[Step]:
        for session in list(guest.sessions.values()):
            parent, info = session.parent, session.target
            if parent and info and not parent.target and guest.standing(info) is Standing.HIDDEN:
                yield from self._detachments(guest, session)
                self._forget(guest, session)
                guest.withheld[info["targetId"]] = info
                gone = {"targetId": info["targetId"]}
                yield self._own(parent.id, "Target.detachFromTarget", sessionId=session.id)
                if guest.discovers and info["targetId"] not in guest.unannounced:
                    guest.unannounced[info["targetId"]] = info
                    yield _event_for(guest, parent, "Target.targetDestroyed", gone)

    def _detachments(self, guest: Guest, session: Session) -> Iterator[Step]:
        """What the browser would say if the target had closed: the innermost first."""
        for child in [other for other in guest.sessions.values() if other.parent is session]:
            yield from self._detachments(guest, child)
        if session.parent:
            params = {"sessionId": session.id, "targetId": session.target.get("targetId")}
            yield _event_for(guest, session.parent, "Target.detachedFromTarget", params)


def _event_for(guest: Guest, session: Session, method: str, params: Message) -> ToGuest:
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
