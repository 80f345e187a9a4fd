"""HTTP and WebSockets on the door's port."""

import logging
from http import HTTPStatus

import orjson
from websockets.asyncio.server import ServerConnection, serve
from websockets.datastructures import Headers
from websockets.frames import CloseCode
from websockets.http11 import Request, Response

from bridge import live_view
from bridge.access import Admitted, Knock, Refused, Want, judge
from bridge.door import Door
from bridge.line import SocketLine
from registry.errors import CloakError

MAX_MESSAGE_BYTES = 64 << 20
_HINT = "`cloakctl attach PROFILE` and `cloakctl handoff PROFILE` print URLs that work."

_quiet = logging.getLogger("websockets.door")
_quiet.disabled = True  # It would log request paths, which hold tokens, and a traceback for each port scan.


async def serve_door(door: Door) -> None:
    server = _Server(door)
    options = {"max_size": MAX_MESSAGE_BYTES, "max_queue": 4, "ping_interval": None, "close_timeout": 1}
    async with serve(
        server.connected,
        sock=door.listener,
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
    def __init__(self, door: Door) -> None:
        self._door = door

    def _judge(self, request: Request) -> Admitted | Refused:
        door, named = self._door, request.headers.get_all
        knock = Knock(request.path, named("Host"), named("Origin"), named("Authorization"))
        return judge(knock, [door.token, *door.watchers], door.stages)

    async def requested(self, _socket: ServerConnection, request: Request) -> Response | None:
        verdict, host = self._judge(request), self._door.host
        if isinstance(verdict, Refused):
            return _json(verdict.status, {"error": verdict.reason, "code": "not_allowed", "hint": _HINT})
        devtools = f"ws://{request.headers['Host']}/devtools"
        try:
            match verdict.want:
                case Want.VERSION:
                    endpoint = f"{devtools}/browser/{verdict.token}"
                    return _json(200, {**await host.version(), "webSocketDebuggerUrl": endpoint})
                case Want.LIST:
                    link = f"{devtools}/page/{{id}}?token={verdict.token}"
                    pages = [{**p, "type": "page", "webSocketDebuggerUrl": link.format(**p)} for p in host.pages()]
                    return _json(200, pages)
                case Want.VIEW:
                    return _response(200, *live_view.page())
                case Want.PAGE if not any(page["id"] == verdict.page for page in host.pages()):
                    return _json(
                        404, {"error": "There is no such page.", "code": "not_found", "hint": "See /json/list."}
                    )
        except CloakError as error:
            return _json(503, error.document())
        return None

    async def connected(self, socket: ServerConnection) -> None:
        assert socket.request
        door, verdict = self._door, self._judge(socket.request)  # Again: the token may have been rotated since.
        if isinstance(verdict, Refused):
            return
        if verdict.want is Want.VIEW_SOCKET:
            await live_view.show(socket, door.stages[verdict.token])
            return
        line = SocketLine(socket)
        door.lines[line] = verdict.token
        try:
            await line.carry(await door.host.admit(line, verdict.page, door.watchers.get(verdict.token)))
        except CloakError as error:
            await socket.close(CloseCode.TRY_AGAIN_LATER, error.code)
        finally:
            del door.lines[line]
