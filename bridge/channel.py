"""A guest's socket, with a bounded queue in front of it: one that stops reading costs only itself."""

import asyncio
import contextlib
import logging
from collections.abc import Awaitable, Callable
from typing import Any

from websockets.asyncio.server import ServerConnection
from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode

from bridge.interfaces import GuestConnection

log = logging.getLogger(__name__)

MAX_BACKLOG_BYTES = 48 << 20
_MESSAGE_OVERHEAD = 200
_SILENT_SECONDS = 4
_CLOSE_SECONDS = 1


class WebSocketChannel:
    def __init__(self, socket: ServerConnection, rewrite: Callable[[bytes], bytes] = bytes) -> None:
        self._rewrite = rewrite
        self._socket = socket
        self._queue: asyncio.Queue[tuple[bytes, Callable[[], Awaitable[object]] | None] | str] = asyncio.Queue()
        self._backlog = self._received = 0
        self._disconnected: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        self._checking: asyncio.Task[None] | None = None

    def send(self, data: bytes, first: Callable[[], Awaitable[object]] | None = None) -> None:
        if self._backlog > MAX_BACKLOG_BYTES:
            self.disconnect("The client does not read its messages.")
        elif not self._disconnected.done():
            self._backlog += len(data) + _MESSAGE_OVERHEAD
            self._queue.put_nowait((data, first))

    def disconnect(self, reason: str) -> None:
        if not self._disconnected.done():
            log.info("dropping a guest: %s", reason)
            self._disconnected.set_result(reason)
            self._queue.put_nowait(reason)  # After the queued messages, such as the answer to Browser.close.

    def check_alive(self) -> None:
        if not self._checking or self._checking.done():
            self._checking = asyncio.create_task(self._ping_if_silent())

    async def _ping_if_silent(self) -> None:
        # A client that is talking needs no ping, and some answer one only while they wait for a message.
        received = -1
        while received != self._received:
            received = self._received
            await asyncio.sleep(_SILENT_SECONDS)
        try:
            async with asyncio.timeout(_SILENT_SECONDS):
                await (await self._socket.ping())
        except (TimeoutError, ConnectionClosed):
            self.disconnect("The client holds the browser up and does not answer.")

    async def run(self, connection: GuestConnection) -> None:
        """Until the guest leaves or is disconnected."""
        reading, writing = asyncio.create_task(self._read(connection)), asyncio.create_task(self._write())
        try:
            ends: list[asyncio.Future[Any]] = [reading, writing, self._disconnected]
            await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
            reading.cancel()
            connection.leave()
            if self._disconnected.done():
                await asyncio.wait([writing], timeout=_CLOSE_SECONDS)
        finally:
            for task in filter(None, (reading, writing, self._checking)):
                task.cancel()
            self._socket.transport.abort()

    async def _read(self, connection: GuestConnection) -> None:
        with contextlib.suppress(ConnectionClosed):
            while (data := await self._socket.recv(decode=False)) is not None and not self._disconnected.done():
                self._received += 1
                connection.receive(data)

    async def _write(self) -> None:
        with contextlib.suppress(ConnectionClosed):
            while not isinstance(item := await self._queue.get(), str):
                data, first = item
                self._backlog -= len(data) + _MESSAGE_OVERHEAD
                if first:
                    await first()
                await self._socket.send(self._rewrite(data), text=True)
            await self._socket.close(CloseCode.GOING_AWAY, item[:100])
