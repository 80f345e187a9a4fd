"""The proxy's part in a write policy: what the browser sends goes on only after a check."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from typing import Any

from keeper.egress.http import MAX_HEAD_BYTES

Check = Callable[[], Awaitable[bool]]

_TLS_HANDSHAKE = 0x16
_CHUNK = 1 << 16


class EgressFilter(ABC):
    @abstractmethod
    def connection_check(self) -> Check:
        """For a new connection. It is awaited after each read from the browser, and False ends the connection."""

    @abstractmethod
    async def admit_socket(self, host: str, port: int, is_secure: bool) -> Callable[[], bool] | None:
        """Wait for the verdict on a WebSocket. None refuses it; the function says whether it may still be open."""


class CheckedReader(asyncio.StreamReader):
    """Stands in for the browser's side of a connection, with the three ways of reading that the proxy uses."""

    def __init__(self, source: asyncio.StreamReader, egress_filter: EgressFilter) -> None:
        super().__init__()
        self._source = source
        self._filter = egress_filter
        self._check = egress_filter.connection_check()
        self._may_stay_open: Callable[[], bool] = lambda: True
        self._unread = b""

    async def _fill(self) -> bool:
        chunk = await self._source.read(_CHUNK)
        if chunk and not (await self._check() and self._may_stay_open()):
            raise ConnectionAbortedError
        self._unread += chunk
        return bool(chunk)

    def _take(self, count: int) -> bytes:
        taken, self._unread = self._unread[:count], self._unread[count:]
        return taken

    async def read(self, n: int = -1) -> bytes:
        return self._take(n if n >= 0 else _CHUNK) if self._unread or await self._fill() else b""

    async def readexactly(self, n: int) -> bytes:
        while len(self._unread) < n:
            if not await self._fill():
                raise EOFError
        return self._take(n)

    async def readuntil(self, separator: Any = b"\n") -> bytes:
        while (at := self._unread.find(separator)) < 0:
            if len(self._unread) > MAX_HEAD_BYTES or not await self._fill():
                raise EOFError
        return self._take(at + len(separator))

    async def admit_socket(self, host: str, port: int) -> bool:
        """Call once the tunnel has been granted: only its first byte tells ws: from wss:."""
        if not await self._fill():
            return False
        verdict = asyncio.ensure_future(self._filter.admit_socket(host, port, self._unread[0] == _TLS_HANDSHAKE))
        hung_up = asyncio.ensure_future(self._until_hung_up())
        try:
            await asyncio.wait([verdict, hung_up], return_when=asyncio.FIRST_COMPLETED)
        finally:
            verdict.cancel()
            hung_up.cancel()
        await asyncio.gather(verdict, hung_up, return_exceptions=True)
        if verdict.cancelled() or not (may_stay_open := verdict.result()):
            return False
        self._may_stay_open = may_stay_open
        return True

    async def _until_hung_up(self) -> None:
        while len(self._unread) <= _CHUNK and await self._fill():
            pass
