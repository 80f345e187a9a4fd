"""The browser's proxy. Every connection passes it, so redirects, workers and WebSockets need no special case.

It speaks SOCKS5 and HTTP on one port; the first byte tells them apart.
"""

import asyncio
import contextlib
import logging
import re
import socket
import time
from collections import OrderedDict
from dataclasses import dataclass, replace

from cloakctl.contract.network_rules import endpoint_of, plain_host
from keeper.base.sockets import is_own_user
from keeper.base.spec import LaunchSpec
from keeper.egress import socks
from keeper.egress.checked import CheckedReader, EgressFilter
from keeper.egress.dial import Dialer
from keeper.egress.http import MAX_HEAD_BYTES, HttpHead, exchange
from keeper.egress.streams import STREAM_ERRORS, Stream, relay
from keeper.egress.upstream import HttpForwarder
from registry.errors import CloakError, NetworkPolicy, Usage

log = logging.getLogger(__name__)

_HANDSHAKE_SECONDS = 10
_REMEMBERED_FAILURES = 256
_FAILURE_SECONDS = 60
_HOST = re.compile(r"[a-z0-9_.:~*+-]{1,255}")  # Nothing that could end a line or a host in an upstream's request.


@dataclass(frozen=True)
class _ProxyRequest:
    """The browser's destination, and the reply for each outcome."""

    destination: tuple[str, int]
    granted: bytes = b""
    forbidden: bytes = b""
    unreachable: bytes = b""
    # Plain HTTP sent without a tunnel. It is refused by hanging up: any response would pass for the site's own page.
    request: HttpHead | None = None
    is_socks: bool = False


class EgressProxy:
    def __init__(self, listener: socket.socket, spec: LaunchSpec) -> None:
        self.filter: EgressFilter | None = None
        self._listener = listener
        self._dialer = Dialer(spec)
        self._failures: OrderedDict[tuple[str, int], tuple[float, CloakError]] = OrderedDict()

    async def start(self) -> None:
        self._server = await asyncio.start_server(self._serve, sock=self._listener, limit=MAX_HEAD_BYTES)

    def explain(self, url: str) -> CloakError | None:
        """Why the last connection for this URL failed. The browser only learns that it did."""
        with contextlib.suppress(Usage, KeyError):
            when, error = self._failures[endpoint_of(url)]
            if time.monotonic() - when < _FAILURE_SECONDS:
                return error.copy()
        return None

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer), contextlib.suppress(*STREAM_ERRORS, Usage):
            peer = writer.get_extra_info("peername")
            if not peer or not is_own_user(peer, self._listener.getsockname()):
                return
            asked = await asyncio.wait_for(_read_request((reader, writer)), _HANDSHAKE_SECONDS)
            if not _HOST.fullmatch(asked.destination[0]):
                return
            if self.filter:
                reader = checked = CheckedReader(reader, self.filter)
                if not asked.is_socks:  # Under a write policy, the browser uses HTTP only to open a WebSocket.
                    writer.write(asked.granted)
                    if asked.request or not await checked.admit_socket(*asked.destination):
                        return
                    asked = replace(asked, granted=b"", forbidden=b"", unreachable=b"")
            try:
                await self._forward(asked, (reader, writer))
            except CloakError as error:
                self._remember(asked.destination, error)

    async def _forward(self, asked: _ProxyRequest, client: Stream) -> None:
        try:
            server = await self._dialer.connect(*asked.destination)
        except CloakError as error:
            client[1].write(asked.forbidden if isinstance(error, NetworkPolicy) else asked.unreachable)
            raise
        client[1].write(asked.granted)
        if isinstance(server, HttpForwarder):
            await server.forward(client, asked.request)
            return
        self._failures.pop(asked.destination, None)
        with contextlib.closing(server[1]):
            if asked.request:
                await exchange(asked.request.with_origin("").without_keep_alive(), client, server)
            else:
                await relay(client, server)

    def _remember(self, destination: tuple[str, int], error: CloakError) -> None:
        log.debug("no connection to %s:%s: %s", *destination, error.message)
        self._failures.pop(destination, None)
        self._failures[destination] = time.monotonic(), error.copy()  # The copy holds no frames.
        if len(self._failures) > _REMEMBERED_FAILURES:
            self._failures.popitem(last=False)


async def _read_request(client: Stream) -> _ProxyRequest:
    begun = await client[0].readexactly(1)
    if begun[0] == socks.VERSION:
        host, port = await socks.accept(client)
        statuses = (socks.SUCCEEDED, socks.NOT_ALLOWED, socks.UNREACHABLE)
        granted, forbidden, unreachable = map(socks.reply, statuses)
        return _ProxyRequest((plain_host(host), port), granted, forbidden, unreachable, is_socks=True)
    request = await HttpHead.read(client[0], begun)
    if request.first != "CONNECT":
        return _ProxyRequest(endpoint_of(request.second), request=request)
    return _ProxyRequest(
        endpoint_of(f"https://{request.second}"),
        granted=b"HTTP/1.1 200 Connection established\r\n\r\n",
        forbidden=b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n",
        unreachable=b"HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\n\r\n",
    )
