"""The loopback port and its tokens. The server behind it is loaded when the first visitor knocks."""

import asyncio
import contextlib
import os
import socket
from collections.abc import Iterator

from bridge.parties import Host, Line, Stage

_TOKEN_BYTES = 24


def new_token() -> str:
    return os.urandom(_TOKEN_BYTES).hex()


class Door:
    def __init__(self, listener: socket.socket, host: Host) -> None:
        self.listener = listener
        self.port: int = listener.getsockname()[1]
        self.host = host
        self.token = new_token()
        self.watchers: dict[str, str] = {}  # Tokens for watching one page, to that page.
        self.stages: dict[str, Stage] = {}  # By the token of each live view.
        self.lines: dict[Line, str] = {}  # Connected guests, to the token that each came with.

    def start(self) -> None:
        asyncio.get_running_loop().add_reader(self.listener, self._first_knock)

    def _first_knock(self) -> None:
        from bridge.server import serve_door

        asyncio.get_running_loop().remove_reader(self.listener)
        self._serving = asyncio.create_task(serve_door(self))

    def endpoint(self, token: str | None = None) -> str:
        return f"ws://127.0.0.1:{self.port}/devtools/browser/{token or self.token}"

    def rotate(self) -> None:
        old, self.token = self.token, new_token()
        self._cut_off(old, "The token was rotated.")

    @contextlib.contextmanager
    def watching(self, page: str) -> Iterator[str]:
        """An endpoint that shows one page, whoever owns it."""
        self.watchers[token := new_token()] = page
        try:
            yield self.endpoint(token)
        finally:
            del self.watchers[token]
            self._cut_off(token, "The recording has ended.")

    def _cut_off(self, token: str, reason: str) -> None:
        for line in [line for line, its in self.lines.items() if its == token]:
            line.drop(reason)
