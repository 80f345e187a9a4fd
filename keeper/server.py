"""The keeper's socket: one call a connection, as JSON or as a command line."""

import asyncio
import contextlib
import os
import socket
from collections.abc import Awaitable, Callable

import orjson

from cloakctl import version, wire
from cloakctl.contract.call import Call
from cloakctl.contract.declare import Result, Scope
from cloakctl.contract.index import CONTROLS
from cloakctl.contract.request import Caller, Request
from cloakctl.contract.secrets import Secrets
from cloakctl.syntax.parser import parse
from cloakctl.syntax.render import show_error, show_result
from keeper.base.signals import Signal, background
from keeper.logins.vault_access import VaultAccess
from registry.errors import CloakError, Usage, explain, from_document
from registry.home import KEY_VARIABLE
from registry.profiles import Profile

_CONTROL_REQUESTS = tuple(b'{"verb":' + orjson.dumps(name) for name in CONTROLS)


def _install_stamp() -> tuple[int, int] | None:
    with contextlib.suppress(OSError):
        found = os.stat(version.__file__)
        return found.st_ino, found.st_mtime_ns
    return None


def _release(text: str) -> list[int]:
    return [int(part) for part in text.split(".") if part.isdecimal()]


class CallServer:
    def __init__(
        self,
        profile: Profile,
        secrets: Secrets,
        dispatch: Callable[[Call], Awaitable[Result]],
        on_outdated: Callable[[], bool],  # Whether the keeper now leaves.
    ) -> None:
        self.calls: dict[asyncio.Task[None], Call] = {}
        self.changed = Signal()
        self.last_call_ended = asyncio.get_running_loop().time()
        self.accepting = True  # While false, only the hidden verbs are served, and other callers try again.
        self._profile = profile
        self._dispatch = dispatch
        self._secrets = secrets
        self._on_outdated = on_outdated
        self._stamp = _install_stamp()
        self._vault = VaultAccess(profile, secrets)
        self._vault.unlock()

    def start(self, listener: socket.socket) -> None:
        listener.setblocking(False)
        asyncio.get_running_loop().add_reader(listener, self._accept, listener)

    @property
    def working(self) -> list[asyncio.Task[None]]:
        return [task for task, call in self.calls.items() if not call.verb.hidden]

    @property
    def in_use(self) -> bool:
        return any(call.verb.keeps_awake for call in self.calls.values())

    def _accept(self, listener: socket.socket) -> None:
        with contextlib.suppress(BlockingIOError, ConnectionError):
            connection, _ = listener.accept()
            connection.setblocking(False)
            background(self._serve(connection))

    async def _serve(self, connection: socket.socket) -> None:
        with connection, contextlib.suppress(ConnectionError):
            kind, payload = await _read_frame(connection)
            their_version, _, payload = payload.partition(b"\0")
            if kind == wire.ARGV:
                await self._serve_argv(connection, their_version.decode(), payload)
            elif kind == wire.REQUEST:
                await self._serve_request(connection, their_version.decode(), payload)

    async def _serve_argv(self, connection: socket.socket, their_version: str, payload: bytes) -> None:
        call = None
        with contextlib.suppress(CloakError, UnicodeDecodeError):  # The caller's own parser will word the error.
            cwd, tab, owner, *argv = payload.decode().split("\0")
            parsed = parse(argv)
            # Only a full request says where the caller keeps the vault's key.
            if not parsed.needs_caller and not self._outdated(their_version) and self._vault.unlock():
                call = self._call(Request(parsed.verb.name, parsed.args, Caller(cwd, owner or None, tab or None)))
        if call is None or not self.accepting:
            await _send(connection, wire.DECLINE, b"")
            return

        def printed(reply: Result) -> bytes:
            if "failure" in reply:
                printout = show_error(from_document(reply["failure"]), parsed.output)
            else:
                printout = show_result(call.verb, reply["result"], parsed.output, parsed.said)
            return bytes((printout.exit_code, printout.descriptor)) + printout.encode()

        await self._answer(connection, call, wire.PRINT, printed)

    async def _serve_request(self, connection: socket.socket, their_version: str, payload: bytes) -> None:
        # Status and stop are answered by a keeper of any age: an upgrade must not be needed to close one.
        controls = payload.startswith(_CONTROL_REQUESTS)
        if not controls and (self._outdated(their_version) or not self.accepting):
            return
        try:
            call = self._call(Request.decode(payload))
            if not call.verb.control:
                self._vault.unlock(call.caller.variables.get(KEY_VARIABLE))
        except CloakError as error:
            await _send(connection, wire.REPLY, orjson.dumps({"failure": error.document()}))
        else:
            await self._answer(connection, call, wire.REPLY, orjson.dumps)

    def _call(self, request: Request) -> Call:
        call = Call(request, self._profile.home, self._secrets)
        if call.verb.scope is Scope.CALLER or call.args["profile"] != self._profile.name:
            raise Usage(f"`{request.verb}` is not for this keeper.", "Call it through the CLI or the SDK.")
        return call

    def _outdated(self, their_version: str) -> bool:
        """An older client is served as it is, so two installs on one machine never take turns restarting it."""
        outdated = _release(their_version) > _release(version.__version__) or _install_stamp() != self._stamp
        return outdated and self._on_outdated()

    async def _answer(
        self, connection: socket.socket, call: Call, kind: bytes, encode: Callable[[Result], bytes]
    ) -> None:
        loop = asyncio.get_running_loop()
        task = asyncio.current_task()
        assert task
        connection.send(wire.frame(wire.BEAT))  # It raises if the caller gave up while we were stopped.

        timer: asyncio.TimerHandle
        descriptor = connection.fileno()

        def beat() -> None:
            nonlocal timer
            with contextlib.suppress(OSError):
                connection.send(wire.frame(wire.BEAT))
            timer = loop.call_later(wire.BEAT_SECONDS, beat)

        def hung_up() -> None:
            loop.remove_reader(descriptor)
            if "request_id" not in call.args and not call.verb.hidden:  # With an id, the caller may be back for it.
                task.cancel()

        timer = loop.call_later(wire.BEAT_SECONDS, beat)
        loop.add_reader(descriptor, hung_up)
        self.calls[task] = call
        try:
            reply = await self._dispatch(call)
            loop.remove_reader(descriptor)
            timer.cancel()
            try:
                payload = encode(reply)
            except Exception as error:
                payload = encode({"failure": explain(error).document()})
            await _send(connection, kind, payload)
        finally:
            loop.remove_reader(descriptor)
            timer.cancel()
            del self.calls[task]
            if call.verb.keeps_awake:
                self.last_call_ended = loop.time()
            self.changed.fire()


async def _read_frame(connection: socket.socket) -> tuple[bytes, bytes]:
    loop = asyncio.get_running_loop()
    received = bytearray()
    while len(received) < (end := wire.HEADER_BYTES + int.from_bytes(received[1 : wire.HEADER_BYTES])):
        chunk = await loop.sock_recv(connection, 1 << 16)
        if not chunk or end > 2 * wire.MAX_REQUEST_BYTES:
            raise ConnectionAbortedError
        received += chunk
    return bytes(received[:1]), bytes(received[wire.HEADER_BYTES : end])


async def _send(connection: socket.socket, kind: bytes, payload: bytes) -> None:
    await asyncio.get_running_loop().sock_sendall(connection, wire.frame(kind, payload))
