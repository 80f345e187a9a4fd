"""One CDP connection: ids, flat sessions and events, over any transport that carries whole messages."""

import asyncio
import itertools
import json
import logging
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import orjson

from keeper.drivers.base import browser_gone
from registry.errors import CloakError
from registry.journal import storable

log = logging.getLogger(__name__)

Message = dict[str, Any]
Handler = Callable[[Message], object]


class CdpError(CloakError):
    """The browser refused a command."""

    def __init__(self, method: str, reason: str) -> None:
        super().__init__(f"The browser refused {method}: {reason}.", "Check the arguments, and try again.")
        self.reason = reason


class CdpLink:
    def __init__(self, write: Callable[[bytes], object]) -> None:
        self.closed = asyncio.Event()
        self.sessions: dict[str | None, CdpSession] = {}
        self.root = self.session(None)
        self.write = write
        self.intercept: Callable[[Message], bool] | None = None  # Takes the messages that are for guests.
        # Called when any session ends, with the one that reported it, or None if that is a guest's.
        self.detach_hooks: list[Callable[[CdpSession | None], None]] = []
        self.next_id = itertools.count(1).__next__

    def session(self, session_id: str | None) -> "CdpSession":
        self.sessions[session_id] = made = CdpSession(self, session_id)
        return made

    async def attach(self, target_id: str) -> "CdpSession":
        """One more session on a target, with settings of its own."""
        attached = await self.root.send("Target.attachToTarget", targetId=target_id, flatten=True)
        return self.session(attached["sessionId"])

    def detach(self, session: "CdpSession", reason: CloakError) -> None:
        self.root.post("Target.detachFromTarget", sessionId=session.id)
        session.end(reason)

    def receive(self, data: bytes) -> None:
        try:
            message = orjson.loads(data)
        except orjson.JSONDecodeError:  # Pages can hold half a surrogate pair, which is not UTF-8.
            lenient = json.loads(data.decode(errors="replace"))
            if "newValue" in lenient.get("params", ()):  # A storage event.
                lenient["params"]["newValue"] = storable(lenient["params"]["newValue"])
            message = orjson.loads(json.dumps(lenient, ensure_ascii=False).encode(errors="replace"))
        if self.detach_hooks and message.get("method") == "Target.detachedFromTarget":
            for hook in self.detach_hooks:
                hook(self.sessions.get(message.get("sessionId")))
        if self.intercept and self.intercept(message):
            return
        if session := self.sessions.get(message.get("sessionId")):
            session.receive(message)

    def close(self) -> None:
        self.closed.set()
        for session in list(self.sessions.values()):
            session.end(browser_gone())


class CdpSession:
    def __init__(self, link: CdpLink, session_id: str | None) -> None:
        self.link = link
        self.id = session_id
        self.ended: CloakError | None = None
        self._pending: dict[int, tuple[str, asyncio.Future[Message]]] = {}
        self._handlers: defaultdict[str, list[Handler]] = defaultdict(list)
        self.withhold: Callable[[Message], bool] | None = None  # Takes the events that an engine gets wrong.

    def on(self, event: str, handler: Handler) -> None:
        self._handlers[event].append(handler)

    def off(self, event: str, handler: Handler) -> None:
        if not self.ended:
            self._handlers[event].remove(handler)

    def post(self, method: str, /, **params: Any) -> int:
        """Send without waiting for the answer. Parameters that are None are left out."""
        message: Message = {"id": self.link.next_id(), "method": method, "params": _given(params)}
        if not self.ended:
            self.link.write(orjson.dumps({**message, "sessionId": self.id} if self.id else message))
        return int(message["id"])

    def send(self, method: str, /, **params: Any) -> asyncio.Future[Message]:
        """The command goes out at once, so several can be under way and still arrive in order."""
        answer: asyncio.Future[Message] = asyncio.get_running_loop().create_future()
        if self.ended:
            answer.set_exception(self.ended.copy())
        else:
            self._pending[self.post(method, **params)] = method, answer
        return answer

    def emit(self, event: str, params: Message) -> None:
        for handler in tuple(self._handlers.get(event, ())):
            try:
                handler(params)
            except Exception:
                log.exception("handling %s", event)

    def receive(self, message: Message) -> None:
        if "id" not in message:
            if not (self.withhold and self.withhold(message)):
                self.emit(message.get("method", ""), message.get("params", {}))
            return
        method, answer = self._pending.pop(message["id"], ("", None))
        if answer is None or answer.done():
            return
        if "error" in message:
            answer.set_exception(CdpError(method, message["error"].get("message", "")))
        else:
            answer.set_result(message.get("result", {}))

    def interrupt(self, error: CloakError) -> None:
        pending, self._pending = self._pending, {}
        for _, answer in pending.values():
            if not answer.done():
                answer.set_exception(error.copy())

    def end(self, error: CloakError) -> None:
        self.ended = self.ended or error
        self.link.sessions.pop(self.id, None)
        self._handlers.clear()
        self.interrupt(self.ended)


def _given(params: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in params.items() if value is not None}
