"""CDP over a WebSocket."""

import asyncio
import contextlib

from websockets.asyncio.client import ClientConnection
from websockets.exceptions import ConnectionClosed

from keeper.base.signals import background
from keeper.drivers.cdp.link import CdpLink


def link_over(socket: ClientConnection) -> CdpLink:
    """The link closes with the socket. Connect with `max_size=None`: a screenshot is one message."""
    outgoing: asyncio.Queue[bytes] = asyncio.Queue()
    link = CdpLink(outgoing.put_nowait)

    async def write() -> None:
        with contextlib.suppress(ConnectionClosed):
            while True:
                await socket.send(await outgoing.get(), text=True)

    async def read() -> None:
        writing = background(write())
        try:
            with contextlib.suppress(ConnectionClosed):
                while True:
                    link.receive(await socket.recv(decode=False))
        finally:
            writing.cancel()
            link.close()

    background(read())
    return link
