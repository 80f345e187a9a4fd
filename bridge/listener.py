"""The bridge's loopback port. The server behind it is loaded at the first connection, to save memory."""

import asyncio
import contextlib
import socket
from collections.abc import Callable, Iterator

from bridge.interfaces import SharedBrowser
from bridge.tokens import Tokens, new_token


class BridgeListener:
    def __init__(self, sock: socket.socket, browser: SharedBrowser) -> None:
        self.port: int = sock.getsockname()[1]
        self.tokens = Tokens()
        self._socket = sock
        self._browser = browser

    def start(self) -> None:
        asyncio.get_running_loop().add_reader(self._socket, self._first_connection)

    def _first_connection(self) -> None:
        from bridge.server import serve_bridge

        asyncio.get_running_loop().remove_reader(self._socket)
        self._serving = asyncio.create_task(serve_bridge(self._socket, self._browser, self.tokens))

    def serve_views_on(self, sock: socket.socket) -> Callable[[], object]:
        """One more port, which takes no guests. Returns how to close it."""
        from bridge.server import serve_bridge

        return asyncio.create_task(serve_bridge(sock, self._browser, self.tokens, takes_guests=False)).cancel

    def endpoint(self, token: str | None = None) -> str:
        return f"ws://127.0.0.1:{self.port}/devtools/browser/{token or self.tokens.guest}"

    @contextlib.contextmanager
    def observer_endpoint(self, page: str, rewrite: Callable[[bytes], bytes] = bytes) -> Iterator[str]:
        """An endpoint that shows one page, whoever owns it."""
        self.tokens.observers[token := new_token()] = page
        self.tokens.rewrites[token] = rewrite
        try:
            yield self.endpoint(token)
        finally:
            del self.tokens.observers[token], self.tokens.rewrites[token]
            self.tokens.disconnect(token, "The recording has ended.")
