"""Passes live views on from their keepers' ports, so that one tunnel serves every profile.

A view's own token is its only key, so its link gives away nothing of the dashboard's.
"""

import asyncio
import contextlib
import http.client

from starlette.requests import HTTPConnection, Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route, WebSocketRoute
from starlette.websockets import WebSocket, WebSocketDisconnect
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import WebSocketException

from cloakctl.server.dashboard.access import is_same, refusal
from registry.handoffs import SavedLinks
from registry.home import NAME, Home
from registry.locks import KeeperLock
from registry.profiles import Profile

_VIEW = "/live/{profile}/handoff/{token}"
_SECONDS = 10
_OWN_HEADERS = ("connection", "content-length", "date", "server")


class LiveViews:
    def __init__(self, home: Home) -> None:
        self._home = home

    def routes(self) -> list[BaseRoute]:
        return [
            WebSocketRoute(_VIEW + "/socket", self._socket),
            Route(_VIEW, self._file),
            Route(_VIEW + "/{file}", self._file),
        ]

    def _address(self, request: HTTPConnection) -> str | None:
        """That of the running keeper which gave out this link."""
        name, token = request.path_params["profile"], request.path_params["token"]
        if not NAME.fullmatch(name) or not KeeperLock(profile := Profile(self._home, name)).holder():
            return None
        saved = SavedLinks(profile)
        return f"127.0.0.1:{saved.port}" if any(is_same(link.token, token) for link in saved.links) else None

    def _file(self, request: Request) -> Response:
        path = "/".join(filter(None, ("/handoff", request.path_params["token"], request.path_params.get("file"))))
        if address := self._address(request):
            with (
                contextlib.suppress(OSError, ValueError, http.client.HTTPException),
                contextlib.closing(http.client.HTTPConnection(address, timeout=_SECONDS)) as keeper,
            ):
                keeper.request("GET", path, headers={"Accept": request.headers.get("accept", "*/*")})
                reply = keeper.getresponse()
                headers = {name: value for name, value in reply.getheaders() if name.lower() not in _OWN_HEADERS}
                return Response(reply.read(), reply.status, headers)
        return refusal("This live view has ended, or its profile is not running. Open it from the dashboard.", 404)

    async def _socket(self, person: WebSocket) -> None:
        with contextlib.suppress(OSError, WebSocketException):
            if address := self._address(person):
                url = f"ws://{address}/handoff/{person.path_params['token']}/socket?{person.url.query}"
                async with connect(url, proxy=None, compression=None, ping_interval=None, max_size=None) as keeper:
                    await person.accept()
                    await _relay(person, keeper)
        with contextlib.suppress(RuntimeError, WebSocketDisconnect):  # The person has left.
            await person.close()


async def _relay(person: WebSocket, keeper: ClientConnection) -> None:
    """Until either side leaves."""

    async def inward() -> None:
        with contextlib.suppress(WebSocketException):
            while (message := await person.receive())["type"] == "websocket.receive":
                await keeper.send(message["bytes"] if message.get("text") is None else message["text"])
        await keeper.close()

    task = asyncio.create_task(inward())
    try:
        with contextlib.suppress(WebSocketException, WebSocketDisconnect, RuntimeError):
            async for data in keeper:
                await (person.send_text(data) if isinstance(data, str) else person.send_bytes(data))
    finally:
        task.cancel()
