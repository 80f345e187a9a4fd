"""The browser's SOCKS5 proxy. Every connection passes it, so redirects, workers and WebSockets need no special case."""

import asyncio
import contextlib
import logging
import socket
import time
from collections import OrderedDict

from cloakctl.network_rules import endpoint_of
from keeper.egress.dial import Dialer, Stream
from keeper.engines.launch import LaunchSpec
from keeper.sockets import is_own_user
from registry.errors import CloakError, NetworkPolicy, Usage

log = logging.getLogger(__name__)

_VERSION, _CONNECT = 5, 1
_IPV4, _NAME, _IPV6 = 1, 3, 4
_SUCCEEDED, _NOT_ALLOWED, _UNREACHABLE = 0, 2, 4
_HANDSHAKE_SECONDS = 10
_REMEMBERED_FAILURES = 256
_FAILURE_SECONDS = 60
_CHUNK = 1 << 16


class EgressProxy:
    def __init__(self, listener: socket.socket, spec: LaunchSpec) -> None:
        self._listener = listener
        self._dialer = Dialer(spec)
        self._failures: OrderedDict[tuple[str, int], tuple[float, CloakError]] = OrderedDict()

    async def start(self) -> None:
        self._server = await asyncio.start_server(self._serve, sock=self._listener)

    def explain(self, url: str) -> CloakError | None:
        """Why the last connection for this URL failed. The browser only learns that it did."""
        with contextlib.suppress(Usage, KeyError):
            when, error = self._failures[endpoint_of(url)]
            if time.monotonic() - when < _FAILURE_SECONDS:
                return error.copy()
        return None

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer), contextlib.suppress(OSError, EOFError, UnicodeError):
            peer = writer.get_extra_info("peername")
            if not peer or not is_own_user(peer, self._listener.getsockname()):
                return
            destination = await asyncio.wait_for(_handshake(reader, writer), _HANDSHAKE_SECONDS)
            try:
                far = await self._dialer.connect(*destination)
            except CloakError as error:
                log.debug("no connection to %s:%s: %s", *destination, error.code)
                self._failures.pop(destination, None)
                self._failures[destination] = time.monotonic(), error
                if len(self._failures) > _REMEMBERED_FAILURES:
                    self._failures.popitem(last=False)
                writer.write(_reply(_NOT_ALLOWED if isinstance(error, NetworkPolicy) else _UNREACHABLE))
                return
            self._failures.pop(destination, None)
            writer.write(_reply(_SUCCEEDED))
            await _relay((reader, writer), far)


async def _handshake(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> tuple[str, int]:
    version, methods = await reader.readexactly(2)
    if version != _VERSION:
        raise ConnectionAbortedError
    await reader.readexactly(methods)
    writer.write(bytes((_VERSION, 0)))
    _, command, _, form = await reader.readexactly(4)
    if command != _CONNECT or form not in (_IPV4, _NAME, _IPV6):
        raise ConnectionAbortedError
    if form == _NAME:
        host = (await reader.readexactly((await reader.readexactly(1))[0])).decode("ascii")
    else:
        family, size = (socket.AF_INET, 4) if form == _IPV4 else (socket.AF_INET6, 16)
        host = socket.inet_ntop(family, await reader.readexactly(size))
    return host.lower().rstrip(".").strip("[]"), int.from_bytes(await reader.readexactly(2))


def _reply(status: int) -> bytes:
    return bytes((_VERSION, status, 0, _IPV4)) + bytes(6)


async def _relay(near: Stream, far: Stream) -> None:
    await asyncio.gather(_copy(near[0], far[1]), _copy(far[0], near[1]))


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """Browsers never half-close, so either side's end is the end of both."""
    try:
        while chunk := await reader.read(_CHUNK):
            writer.write(chunk)
            await writer.drain()
    except OSError:
        writer.transport.abort()
    finally:
        writer.close()
