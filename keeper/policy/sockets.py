"""A WebSocket that is being opened. CDP cannot pause one, so it waits in the egress proxy."""

import asyncio

from cloakctl.contract.write_policy import WEBSOCKET
from keeper.drivers.features import PausedRequest

_DEFAULT_PORTS = {"ws": 80, "wss": 443}
_NEXT_TRY_SECONDS = 60


def socket_url(host: str, port: int, is_secure: bool) -> str:
    scheme = "wss" if is_secure else "ws"
    return f"{scheme}://{f'[{host}]' if ':' in host else host}{f':{port}' * (port != _DEFAULT_PORTS[scheme])}/"


class PausedSocket(PausedRequest):
    """The browser soon gives up on a handshake, and pages then try again. So this stands for each try in turn."""

    method = WEBSOCKET

    def __init__(self, url: str) -> None:
        self.url, self.headers = url, {}
        self._try: asyncio.Future[bool] | None = None
        self._open_until = 0.0  # It was approved between two tries.

    def add_try(self) -> "asyncio.Future[bool]":
        """It tells whether this connection may go on. The caller cancels it if the browser hangs up."""
        loop = asyncio.get_running_loop()
        self._end_try(False)
        self._try = made = loop.create_future()
        if loop.time() < self._open_until:
            self._open_until = 0
            made.set_result(True)
        return made

    @property
    def admits_next_try(self) -> bool:
        return asyncio.get_running_loop().time() < self._open_until

    def _end_try(self, goes_on: bool) -> bool:
        if is_waiting := self._try is not None and not self._try.done():
            assert self._try
            self._try.set_result(goes_on)
        return is_waiting

    def body(self) -> tuple[bytes, bool]:
        return b"", True

    def resume(self) -> None:
        if not self._end_try(True):
            self._open_until = asyncio.get_running_loop().time() + _NEXT_TRY_SECONDS

    def abort(self) -> None:
        self._end_try(False)

    async def send(self) -> "asyncio.Future[int | None]":
        self.resume()
        answer: asyncio.Future[int | None] = asyncio.get_running_loop().create_future()
        answer.set_result(0)
        return answer

    async def is_waiting(self) -> bool:
        return True
