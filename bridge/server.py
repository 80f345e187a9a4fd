"""HTTP and WebSockets on the bridge's port."""

import logging
from http import HTTPStatus
from socket import socket as Socket
from urllib.parse import parse_qs

import orjson
from websockets.asyncio.server import ServerConnection, serve
from websockets.datastructures import Headers
from websockets.frames import CloseCode
from websockets.http11 import Request, Response

from bridge import live_pages, live_view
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


async def serve_bridge(sock: Socket, browser: SharedBrowser, tokens: Tokens, *, takes_guests: bool = True) -> None:
    server = _Server(browser, tokens, takes_guests)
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
    def __init__(self, browser: SharedBrowser, tokens: Tokens, takes_guests: bool) -> None:
        self._browser = browser
        self._takes_guests = takes_guests
        self._tokens = tokens

    def _authorize(self, request: Request) -> Allowed | Denied:
        tokens, named = self._tokens, request.headers.get_all
        handshake = Handshake(request.path, named("Host"), named("Origin"), named("Authorization"))
        guests = [tokens.guest, *tokens.observers] if self._takes_guests else []
        return authorize(handshake, guests, tokens.live_views, tokens.public_urls)

    def _refusal(self, request: Request, denied: Denied) -> Response:
        document: dict[str, object] = {"error": denied.reason, "code": "not_allowed", "hint": _HINT}
        if denied.link is not None:
            reason = self._tokens.ended_links.get(denied.link, "unknown") if denied.status == 401 else "foreign"
            if "application/json" not in "".join(request.headers.get_all("Accept")):
                return _response(denied.status, *live_pages.ended_page(reason))
            document |= {"ended": reason, "ending": live_pages.ending(reason)}
        return _json(denied.status, document)

    async def requested(self, _socket: ServerConnection, request: Request) -> Response | None:
        access, browser = self._authorize(request), self._browser
        if isinstance(access, Denied):
            return self._refusal(request, access)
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
                    in_folder = request.path.partition("?")[0].endswith("/")
                    return _response(200, *live_pages.page("./" if in_folder else f"{access.token}/"))
                case Endpoint.VIEW_FILE:
                    found = live_pages.asset(access.page or "")
                    missing = {"error": "There is no such file.", "code": "not_found", "hint": "Reload the page."}
                    return _response(200, *found) if found else _json(404, missing)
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
            viewer = parse_qs(socket.request.path.partition("?")[2]).get("viewer", [""])[0]
            await live_view.show(socket, tokens.live_views[access.token], viewer)
            return
        channel = WebSocketChannel(socket, tokens.rewrites.get(access.token, bytes))
        tokens.channels[channel] = access.token
        try:
            await channel.run(await self._browser.accept(channel, access.page, tokens.observers.get(access.token)))
        except CloakError as error:
            await socket.close(CloseCode.TRY_AGAIN_LATER, error.code)
        finally:
            del tokens.channels[channel]


keep_released_names(__name__)
