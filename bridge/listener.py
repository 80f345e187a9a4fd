"""The loopback port and its tokens. The server behind it is loaded when the first visitor knocks."""

import asyncio
import contextlib
import os
import socket
from collections.abc import Iterator

from bridge.interfaces import GuestChannel, LiveViewSource, SharedBrowser

_TOKEN_BYTES = 24


def new_token() -> str:
    return os.urandom(_TOKEN_BYTES).hex()


class BridgeListener:
    def __init__(self, listener: socket.socket, host: SharedBrowser) -> None:
        self.listener = listener
        self.port: int = listener.getsockname()[1]
        self.host = host
        self.token = new_token()
        self.watchers: dict[str, str] = {}  # Tokens for watching one page, to that page.
        self.live_views: dict[str, LiveViewSource] = {}  # By the token of each live view.
        self.channels: dict[GuestChannel, str] = {}  # Connected guests, to the token that each came with.

    def start(self) -> None:
        asyncio.get_running_loop().add_reader(self.listener, self._first_connection)

    def _first_connection(self) -> None:
        from bridge.server import serve_bridge

        asyncio.get_running_loop().remove_reader(self.listener)
        self._serving = asyncio.create_task(serve_bridge(self))

    def endpoint(self, token: str | None = None) -> str:
        return f"ws://127.0.0.1:{self.port}/devtools/browser/{token or self.token}"

    def rotate(self) -> None:
        old, self.token = self.token, new_token()
        self._revoke(old, "The token was rotated.")

    @contextlib.contextmanager
    def watching(self, page: str) -> Iterator[str]:
        """An endpoint that shows one page, whoever owns it."""
        self.watchers[token := new_token()] = page
        try:
            yield self.endpoint(token)
        finally:
            del self.watchers[token]
            self._revoke(token, "The recording has ended.")

    def _revoke(self, token: str, reason: str) -> None:
        for channel in [channel for channel, its in self.channels.items() if its == token]:
            channel.disconnect(reason)
