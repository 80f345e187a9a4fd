"""As much HTTP/1.1 as a proxy needs: it rewrites the heads of messages and copies their bodies untouched."""

import asyncio
import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from keeper.base.signals import background
from keeper.egress.streams import Stream, copy
from registry.compat import keep_released_names

MAX_HEAD_BYTES = 1 << 18  # Chromium's own limit.
_SWITCHING_PROTOCOLS = 101
_HOP_HEADERS = ("connection", "keep-alive", "proxy-connection", "proxy-authorization")
_ABSOLUTE = re.compile(r"\A[a-z]+://[^/?]*/?", re.IGNORECASE)
_FIRST_LINE = re.compile(r"(\S+) (\S+) ?(.*)")


@dataclass(frozen=True)
class HttpHead:
    """A request's first line is its method, target and version. A response's is its version, status and reason."""

    first: str
    second: str
    third: str
    headers: tuple[str, ...] = ()

    @classmethod
    async def read(cls, reader: asyncio.StreamReader, begun: bytes = b"") -> "HttpHead":
        lines: list[str] = []
        size = 0
        while line := (begun + await reader.readuntil(b"\n")).rstrip(b"\r\n"):
            lines.append(line.decode("latin-1"))
            begun = b""
            if (size := size + len(line)) > MAX_HEAD_BYTES or "HTTP/1." not in lines[0]:
                raise ValueError("not an HTTP head")
        if not lines or not (parts := _FIRST_LINE.fullmatch(lines[0])):
            raise ValueError("not an HTTP head")
        return cls(parts[1], parts[2], parts[3], tuple(lines[1:]))

    @property
    def status(self) -> int:
        return int(self.second)

    def encode(self) -> bytes:
        return "\r\n".join((f"{self.first} {self.second} {self.third}", *self.headers, "", "")).encode("latin-1")

    def with_origin(self, origin: str) -> "HttpHead":
        """A proxy needs the target as an absolute URL. A site needs only the path, for which `origin` is empty."""
        path = _ABSOLUTE.sub("/", self.second)
        return replace(self, second=origin + path)

    def without_keep_alive(self, *extra: str) -> "HttpHead":
        """Otherwise a client could send its next request, meant for another site, down the same connection."""
        names = [header.partition(":")[0].strip().lower() for header in self.headers]
        kept = (header for header, name in zip(self.headers, names, strict=True) if name not in _HOP_HEADERS)
        upgrades = "upgrade" in names and (not self.first.startswith("HTTP/") or self.status == _SWITCHING_PROTOCOLS)
        return replace(self, headers=(*kept, *extra, f"Connection: {'Upgrade' if upgrades else 'close'}"))


async def exchange(
    request: HttpHead, client: Stream, server: Stream, check: Callable[[HttpHead], None] | None = None
) -> None:
    """Pass on one request and its response. `check` may refuse the response by raising."""
    server[1].write(request.encode())
    sending = background(copy(client[0], server[1]))
    try:
        while (
            100 <= (response := await HttpHead.read(server[0])).status < 200 and response.status != _SWITCHING_PROTOCOLS
        ):
            client[1].write(response.encode())
        if check:
            check(response)
        client[1].write(response.without_keep_alive().encode())
        await copy(server[0], client[1])
    finally:
        sending.cancel()


keep_released_names(__name__)
