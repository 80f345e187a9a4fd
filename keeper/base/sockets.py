"""The sockets that a keeper listens on, and who is at the other end of one."""

import contextlib
import os
import socket
import struct
from pathlib import Path

import psutil

from registry.locks import SOCKET_FOLDER_PREFIX

_MAX_UNIX_PATH = 103  # macOS; Linux allows 107.
_BACKLOG = 512
_NETLINK_SOCK_DIAG, _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST = 4, 20, 1
_UID_OFFSET = 80


def listen_on_loopback(port: int = 0) -> socket.socket:
    return socket.create_server(("127.0.0.1", port), backlog=_BACKLOG)


def listen_for_callers(path: Path) -> socket.socket:
    """Where `path` is too long for a socket address, it becomes a link into a short private folder."""
    address = path
    if len(os.fsencode(path)) > _MAX_UNIX_PATH:
        import tempfile

        address = Path(tempfile.mkdtemp(prefix=SOCKET_FOLDER_PREFIX, dir="/tmp"), "keeper.sock")
        address.with_name("runtime").symlink_to(path.parent)  # So that a copy of the link can be told from it.
        path.symlink_to(address)
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(str(address))
    listener.listen(_BACKLOG)
    return listener


def is_own_user(peer: tuple[str, int], local: tuple[str, int]) -> bool:
    """Whether the far end of a loopback TCP connection belongs to this user."""
    if psutil.LINUX:
        with contextlib.suppress(OSError):  # Some sandboxed kernels cannot be asked.
            return _socket_owner(peer, local) == os.geteuid()
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            if process.uids().effective == os.geteuid() and any(
                (tuple(found.laddr), tuple(found.raddr)) == (peer, local) for found in process.net_connections("tcp4")
            ):
                return True
    return False


def _socket_owner(source: tuple[str, int], destination: tuple[str, int]) -> int | None:
    """One sock_diag(7) lookup, where listing every connection would take milliseconds."""
    ends = struct.pack("!HH16s16s", source[1], destination[1], *(socket.inet_aton(a[0]) for a in (source, destination)))
    any_state, no_cookie = 0xFFFFFFFF, b"\xff" * 8
    query = struct.pack("=BBxxI36sI8s", socket.AF_INET, socket.IPPROTO_TCP, any_state, ends, 0, no_cookie)
    with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG) as kernel:
        kernel.send(struct.pack("=IHHII", 16 + len(query), _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST, 0, 0) + query)
        answer = kernel.recv(1024)
    if struct.unpack_from("=H", answer, 4)[0] != _SOCK_DIAG_BY_FAMILY:
        raise OSError("sock_diag gave no answer")
    uid, inode = struct.unpack_from("=II", answer, _UID_OFFSET)
    return int(uid) if inode else None  # A socket that is already closed has no inode, and reads as root's.
