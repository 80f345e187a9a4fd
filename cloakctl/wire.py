"""Frames on a keeper's socket: a kind byte, a four-byte length and the payload.

A call's payload starts with the client's version and a NUL. The keeper sends BEAT before it starts work and then
every second, so a client knows both that a call without a beat is safe to send again and that a silent keeper is stuck.
The CLI's hot path uses this module, so it imports only what the interpreter has already loaded.
"""

import _socket
import os

from cloakctl.version import __version__

REQUEST = b"R"  # A JSON request, answered by REPLY: {"result": …} or {"failure": …}.
REPLY = b"J"
ARGV = b"A"  # NUL-separated cwd, tab, owner and argv, answered by PRINT or DECLINE.
PRINT = b"P"  # An exit code byte, a descriptor byte and the text.
DECLINE = b"D"
BEAT = b"B"

HEADER_BYTES = 5
MAX_REQUEST_BYTES = 96 << 20
BEAT_SECONDS = 1.0
SILENCE_SECONDS = 10.0


class NotDelivered(Exception):
    """No keeper took the call, so it is safe to send again."""


class Unanswered(Exception):
    """A keeper may have started the call, and then died or fell silent."""

    def __init__(self, silent: bool) -> None:
        self.silent = silent


def frame(kind: bytes, payload: bytes = b"") -> bytes:
    return kind + len(payload).to_bytes(4) + payload


def connect(path: str) -> _socket.socket:
    connection = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
    try:
        found = os.stat(path)
        if found.st_uid != os.geteuid():
            raise PermissionError(path)
        connection.settimeout(SILENCE_SECONDS)
        # Where the home is too deep for a socket address, the path is a link to a short one.
        is_link = os.path.islink(path)
        connection.connect(os.readlink(path) if is_link else path)
        if is_link or found.st_nlink > 1:
            _require_same_home(path, connection.getpeername())
    except OSError:
        connection.close()
        raise NotDelivered from None
    return connection


def _require_same_home(path: str, bound: str) -> None:
    """In a copy of a home, a link still leads to the original's keeper."""
    folder = os.path.dirname(bound)
    runtime = folder if os.path.basename(folder) == "runtime" else f"{folder}/runtime"
    if os.path.lexists(runtime) and not os.path.samefile(runtime, os.path.dirname(path)):
        raise FileNotFoundError(path)


def exchange(connection: _socket.socket, kind: bytes, payload: bytes, silence: float) -> tuple[bytes, bytes]:
    accepted = False
    try:
        connection.settimeout(silence)
        connection.sendall(frame(kind, __version__.encode() + b"\0" + payload))
        received = bytearray()
        while chunk := connection.recv(1 << 16):
            received += chunk
            while len(received) >= (end := HEADER_BYTES + int.from_bytes(received[1:HEADER_BYTES])):
                if received[:1] != BEAT:
                    return bytes(received[:1]), bytes(received[HEADER_BYTES:end])
                accepted = True
                del received[:end]
    except TimeoutError:
        raise Unanswered(silent=True) from None
    except OSError:
        pass
    raise Unanswered(silent=False) if accepted else NotDelivered


def silence_limit(timeout: float) -> float:
    """How long a call with this timeout waits for a keeper that has stopped beating."""
    return max(0, min(SILENCE_SECONDS, timeout)) + 2 * BEAT_SECONDS


def write_all(descriptor: int, data: bytes) -> None:
    """A reader that has left, such as `head`, is no failure."""
    rest = memoryview(data)
    try:
        while rest:
            rest = rest[os.write(descriptor, rest) :]
    except BrokenPipeError:
        return
    except OSError as error:
        problem = f"The command ran, but its output could not be written: {error.strerror}."
        raise SystemExit(f"error: {problem}\nhelp: Send the output somewhere else.") from None


patience = silence_limit  # Its released name.
