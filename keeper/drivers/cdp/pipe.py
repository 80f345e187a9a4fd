"""CDP over `--remote-debugging-pipe`: messages that end in a NUL."""

import asyncio

from keeper.drivers.cdp.link import CdpLink


class _Reader(asyncio.Protocol):
    def __init__(self, link: CdpLink, writer: asyncio.WriteTransport) -> None:
        self._link = link
        self._writer = writer
        self._parts: list[bytes] = []

    def data_received(self, data: bytes) -> None:
        *ends, rest = data.split(b"\0")
        for end in ends:
            message = b"".join((*self._parts, end))
            self._parts.clear()
            self._link.receive(message)
        if rest:
            self._parts.append(rest)

    def connection_lost(self, exc: Exception | None) -> None:
        if not self._writer.is_closing():
            self._writer.abort()
        self._link.close()


async def open_pipe(read_from: int, write_to: int) -> CdpLink:
    """It takes over both descriptors."""
    loop = asyncio.get_running_loop()
    writer, _ = await loop.connect_write_pipe(asyncio.Protocol, open(write_to, "wb", buffering=0))  # noqa: SIM115
    link = CdpLink(lambda message: None if writer.is_closing() else writer.write(message + b"\0"))
    await loop.connect_read_pipe(lambda: _Reader(link, writer), open(read_from, "rb", buffering=0))  # noqa: SIM115
    return link
