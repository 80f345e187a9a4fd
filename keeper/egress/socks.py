"""SOCKS5 (RFC 1928 and 1929): as a server to the browser, and as a client to an upstream proxy."""

import asyncio
import ipaddress
import socket

from keeper.egress.streams import Stream
from registry.compat import keep_released_names

VERSION = 5
SUCCEEDED, NOT_ALLOWED, UNREACHABLE = 0, 2, 4
REASONS = {
    NOT_ALLOWED: "its rules do not allow it",
    3: "network unreachable",
    UNREACHABLE: "host unreachable",
    5: "connection refused",
    6: "timed out",
}
_CONNECT = 1
_IPV4, _NAME, _IPV6 = 1, 3, 4
_NO_LOGIN, _PASSWORD, _PASSWORD_VERSION = 0, 2, 1


async def accept(client: Stream) -> tuple[str, int]:
    """The destination that a client asks for. Its version byte has been read."""
    reader, writer = client
    await _counted(reader)
    writer.write(bytes((VERSION, _NO_LOGIN)))
    command, host, port = await _read_message(reader)
    if command != _CONNECT:
        raise ValueError("only CONNECT is served")
    return host, port


def reply(status: int) -> bytes:
    return bytes((VERSION, status, 0, _IPV4)) + bytes(6)


async def authenticate(server: Stream, login: tuple[bytes, bytes] | None) -> bool:
    reader, writer = server
    writer.write(bytes((VERSION,)) + _with_count(bytes((_NO_LOGIN, _PASSWORD) if login else (_NO_LOGIN,))))
    version, method = await reader.readexactly(2)
    if version != VERSION:
        raise ValueError("not SOCKS5")
    if method != _PASSWORD or not login:
        return method == _NO_LOGIN
    writer.write(bytes((_PASSWORD_VERSION,)) + b"".join(map(_with_count, login)))
    return (await reader.readexactly(2))[1] == SUCCEEDED


async def connect(server: Stream, host: str, port: int) -> int:
    """Returns the server's status."""
    try:
        address = ipaddress.ip_address(host)
        destination = bytes((_IPV4 if address.version == 4 else _IPV6,)) + address.packed
    except ValueError:
        destination = bytes((_NAME,)) + _with_count(host.encode())
    server[1].write(bytes((VERSION, _CONNECT, 0)) + destination + port.to_bytes(2))
    return (await _read_message(server[0]))[0]


async def _read_message(reader: asyncio.StreamReader) -> tuple[int, str, int]:
    """A request and a reply have one shape: a command or a status, then an address."""
    _, code, _, form = await reader.readexactly(4)
    if form == _NAME:
        host = (await _counted(reader)).decode("ascii")
    elif form in (_IPV4, _IPV6):
        family, size = (socket.AF_INET, 4) if form == _IPV4 else (socket.AF_INET6, 16)
        host = socket.inet_ntop(family, await reader.readexactly(size))
    else:
        raise ValueError("unknown address type")
    return code, host, int.from_bytes(await reader.readexactly(2))


async def _counted(reader: asyncio.StreamReader) -> bytes:
    return await reader.readexactly((await reader.readexactly(1))[0])


def _with_count(data: bytes) -> bytes:
    return bytes((len(data),)) + data


keep_released_names(__name__)
