"""HTTP and WebSockets on the bridge's port."""

import logging
from http import HTTPStatus
from socket import socket as Socket

import orjson
from websockets.asyncio.server import ServerConnection, serve
from websockets.datastructures import Headers
from websockets.frames import CloseCode
from websockets.http11 import Request, Response

from bridge import live_view
from bridge.access import Allowed, Denied, Endpoint, Handshake, authorize
from bridge.channel import WebSocketChannel
from bridge.interfaces import SharedBrowser
from bridge.tokens import Tokens
from registry.compat import keep_released_names
from registry.errors import CloakError

MAX_MESSAGE_BYTES = 64 << 20
_HINT = "`cloakctl attach PROFILE` and `cloakctl handoff PROFILE` print URLs that work."

_quiet = logging.getLogger("websockets.bridge")
_quiet.disabled = True  # It would log request paths, which hold tokens, and a traceback for each port scan.


async def serve_bridge(sock: Socket, browser: SharedBrowser, tokens: Tokens) -> None:
    server = _Server(browser, tokens)
    options = {"max_size": MAX_MESSAGE_BYTES, "max_queue": 4, "ping_interval": None, "close_timeout": 1}
    async with serve(
        server.connected,
        sock=sock,
        process_request=server.requested,
        compression=None,
        server_header=None,
        logger=_quiet,
        **options,  # type: ignore[arg-type]
    ) as running:
        await running.serve_forever()


def _response(status: int, body: bytes, headers: dict[str, str]) -> Response:
    usual = {"Content-Length": str(len(body)), "Connection": "close", "Cache-Control": "no-store"}
    return Response(status, HTTPStatus(status).phrase, Headers({**usual, **headers}), body)


def _json(status: int, document: object) -> Response:
    return _response(status, orjson.dumps(document), {"Content-Type": "application/json"})


class _Server:
    def __init__(self, browser: SharedBrowser, tokens: Tokens) -> None:
        self._browser = browser
        self._tokens = tokens

    def _authorize(self, request: Request) -> Allowed | Denied:
        tokens, named = self._tokens, request.headers.get_all
        handshake = Handshake(request.path, named("Host"), named("Origin"), named("Authorization"))
        return authorize(handshake, [tokens.guest, *tokens.observers], tokens.live_views)

    async def requested(self, _socket: ServerConnection, request: Request) -> Response | None:
        access, browser = self._authorize(request), self._browser
        if isinstance(access, Denied):
            return _json(access.status, {"error": access.reason, "code": "not_allowed", "hint": _HINT})
        devtools = f"ws://{request.headers['Host']}/devtools"
        try:
            match access.endpoint:
                case Endpoint.VERSION:
                    endpoint = f"{devtools}/browser/{access.token}"
                    return _json(200, {**await browser.version(), "webSocketDebuggerUrl": endpoint})
                case Endpoint.LIST:
                    link = f"{devtools}/page/{{id}}?token={access.token}"
                    pages = [{**p, "type": "page", "webSocketDebuggerUrl": link.format(**p)} for p in browser.pages()]
                    return _json(200, pages)
                case Endpoint.VIEW:
                    return _response(200, *live_view.page())
                case Endpoint.PAGE if not any(page["id"] == access.page for page in browser.pages()):
                    return _json(
                        404, {"error": "There is no such page.", "code": "not_found", "hint": "See /json/list."}
                    )
        except CloakError as error:
            return _json(503, error.document())
        return None

    async def connected(self, socket: ServerConnection) -> None:
        assert socket.request
        tokens, access = self._tokens, self._authorize(socket.request)  # Again: the token may have been rotated since.
        if isinstance(access, Denied):
            return
        if access.endpoint is Endpoint.VIEW_SOCKET:
            await live_view.show(socket, tokens.live_views[access.token])
            return
        channel = WebSocketChannel(socket)
        tokens.channels[channel] = access.token
        try:
            await channel.run(await self._browser.accept(channel, access.page, tokens.observers.get(access.token)))
        except CloakError as error:
            await socket.close(CloseCode.TRY_AGAIN_LATER, error.code)
        finally:
            del tokens.channels[channel]


keep_released_names(__name__)
