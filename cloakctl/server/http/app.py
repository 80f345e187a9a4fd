"""`serve`: the verbs over HTTP."""

import asyncio
import contextlib
import functools
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import anyio
import orjson
import pydantic
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.requests import Request as HttpRequest
from starlette.responses import FileResponse, Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from cloakctl import wire
from cloakctl.client.closing import require_no_handoff
from cloakctl.client.connection import KeeperClient
from cloakctl.client.remote.protocol import BEAT_SECONDS, CALL_ROUTE, OWNER_HEADER, Envelope
from cloakctl.contract.call import Call
from cloakctl.contract.declare import Result
from cloakctl.contract.gates import Gates
from cloakctl.contract.request import Caller, Request
from cloakctl.schedules.ticker import ticking
from cloakctl.server.address import Address
from cloakctl.server.calls import in_thread
from cloakctl.server.hints import served
from cloakctl.server.http import openapi
from cloakctl.server.http.staging import run_remote_call
from cloakctl.server.listen import error_response, json_response, listen, take_token
from cloakctl.server.schema import public_verb
from registry.errors import CloakError, Exists, NotFound, TooLarge, Usage, explain
from registry.files import write_bytes
from registry.home import Home
from registry.profiles import Profile, all_profiles

PORT = 3741
# Any other code is a conflict with the state of the profile or the page.
_STATUS = {
    "usage": 400,
    "not_allowed": 403,
    "network_policy": 403,
    "no_profile": 404,
    "not_found": 404,
    "too_large": 413,
    "internal": 500,
    "unsupported": 501,
    "network": 502,
    "timeout": 504,
}
_ENVELOPE = pydantic.TypeAdapter(Envelope)
_ROUTES_HINT = "GET /openapi.json describes the routes."


@dataclass(frozen=True)
class HttpApp:
    home: Home
    gates: Gates
    max_body_bytes: int

    def app(self) -> Starlette:
        routes = [
            Route("/openapi.json", lambda _: json_response(openapi.description())),
            Route(CALL_ROUTE, _documented(self._remote_call), methods=["POST"]),
            Route(openapi.VERBS_ROUTE + "{name:path}", _documented(self._verb), methods=["POST"]),
            Route(openapi.FILES_ROUTE + "{path:path}", _documented(self._file), methods=["GET", "PUT"]),
        ]
        return Starlette(routes=routes, exception_handlers={HTTPException: _no_route})

    async def _body(self, request: HttpRequest) -> bytes:
        body = bytearray()
        if int(request.headers.get("content-length", 0)) <= self.max_body_bytes:
            async for chunk in request.stream():
                body += chunk
                if len(body) > self.max_body_bytes:
                    break
            else:
                return bytes(body)
        raise TooLarge(
            f"A request may hold {self.max_body_bytes / (1 << 20):.3g} MiB.",
            "Send less, or start the server with a higher `--max-body-mb`.",
        )

    async def _verb(self, request: HttpRequest) -> Response:
        verb = public_verb(request.path_params["name"].rstrip("/").replace("/", " "))
        args = _json_object(await self._body(request))
        caller = Caller(str(self.gates.files_dir), request.headers.get(OWNER_HEADER) or None, None, self.gates)
        work = functools.partial(served, Request(verb.name, args, caller), self.home)
        return json_response(await _while_connected(request.receive, in_thread(work)))

    async def _remote_call(self, request: HttpRequest) -> Response:
        try:
            envelope = _ENVELOPE.validate_python(_json_object(await self._body(request)))
        except pydantic.ValidationError as error:
            first = error.errors()[0]
            hint = f"Use the server's release of cloakctl. {_ROUTES_HINT}"
            raise Usage(f"The call is malformed at {first['loc'][0]}: {first['msg']}.", hint) from None
        return _Lines(functools.partial(run_remote_call, envelope, self.home, self.gates))

    async def _file(self, request: HttpRequest) -> Response:
        if "\0" in (given := request.path_params["path"]):
            raise Usage("A path cannot hold NUL.", "Name a file in the server's files folder.")
        path = Path(str(self.gates.files_dir), given)
        self.gates.require_path(str(path), self.home)
        if request.method != "PUT":
            if not path.is_file():
                raise NotFound(f"There is no file {path}.", "Give its path inside the server's files folder.")
            return FileResponse(path, media_type="application/octet-stream")
        if path.is_dir():
            raise Usage(f"{path} is a folder.", "Name a file.")
        overwrite = request.query_params.get("overwrite", "").lower() in ("true", "1")
        if path.exists() and not overwrite:
            raise Exists(f"{path} already exists.", "Add ?overwrite=true to the URL, or choose another path.")
        data = await self._body(request)
        path.parent.mkdir(parents=True, exist_ok=True)
        await in_thread(lambda: write_bytes(path, data, overwrite=overwrite))
        return json_response({"path": str(path), "bytes": len(data)})


class _Lines(Response):
    """One JSON object a line, as a thread writes them, with an empty one whenever it has been quiet."""

    def __init__(self, work: Callable[[Callable[[Result], None]], None]) -> None:
        super().__init__()
        self._work = work

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        loop = asyncio.get_running_loop()
        headers = [(b"content-type", b"application/x-ndjson"), (b"x-accel-buffering", b"no")]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        listening = True

        async def line(document: Result) -> None:
            if listening:
                await send({"type": "http.response.body", "body": orjson.dumps(document) + b"\n", "more_body": True})

        def write(document: Result) -> None:
            if listening:  # Or the loop may have ended.
                asyncio.run_coroutine_threadsafe(line(document), loop).result()

        async def beat() -> None:
            while True:
                await anyio.sleep(BEAT_SECONDS)
                await line({})

        beating = loop.create_task(beat())
        try:
            with contextlib.suppress(ClientDisconnect):
                await _while_connected(receive, in_thread(lambda: self._work(write)))
        finally:
            listening = False
            beating.cancel()
        await send({"type": "http.response.body"})


async def _while_connected(receive: Receive, work: Awaitable[Any]) -> Any:
    """A caller that hangs up cancels its call, as on a keeper's own socket."""
    working, leaving = asyncio.ensure_future(work), asyncio.ensure_future(receive())
    try:
        await asyncio.wait((working, leaving), return_when=asyncio.FIRST_COMPLETED)
        if not working.done():
            raise ClientDisconnect
        return working.result()
    finally:
        working.cancel()
        leaving.cancel()


def _json_object(body: bytes) -> dict[str, Any]:
    hint = """Send the arguments as one JSON object in UTF-8, such as {"profile": "work"}."""
    try:
        document = orjson.loads(body or b"{}")
    except orjson.JSONDecodeError as error:
        raise Usage(f"The body is not JSON: {error}.", hint) from None
    if not isinstance(document, dict):
        raise Usage("The body is not a JSON object.", hint)
    return document


def _documented(endpoint: Callable[[HttpRequest], Awaitable[Response]]) -> Callable[[HttpRequest], Awaitable[Response]]:
    async def answer(request: HttpRequest) -> Response:
        try:
            return await endpoint(request)
        except Exception as error:
            failure = explain(error)
            return error_response(failure, _STATUS.get(failure.code, 409))

    return answer


def _no_route(request: HttpRequest, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    methods = (error.headers or {}).get("Allow")
    hint = f"That path takes {methods}. {_ROUTES_HINT}" if methods else _ROUTES_HINT
    failure = Usage(f"There is no route {request.method} {request.url.path[:200]}.", hint)
    return error_response(failure, error.status_code)


def run(home: Home, gates: Gates, max_body_bytes: int, address: Address, announce: Callable[[Result], None]) -> None:
    with contextlib.ExitStack() as stack:

        def on_listening(listening: Result) -> None:
            announce(listening)
            stack.enter_context(ticking(home))

        listen(HttpApp(home, gates, max_body_bytes).app(), take_token(), address, PORT, on_listening)


def stop_browsers(call: Call, gates: Gates) -> None:
    """They flush what they hold and stay open, so that the first call after a restart brings each back."""

    def stop(profile: Profile) -> None:
        with contextlib.suppress(wire.NotDelivered, wire.Unanswered, CloakError):
            require_no_handoff(call, profile)
            KeeperClient(profile).control(call, "keeper stop", wire.SILENCE_SECONDS, reason="signal")

    with ThreadPoolExecutor(gates.max_live) as threads:
        threads.map(stop, [each for each in all_profiles(call.home) if each.name in (gates.profiles or [each.name])])
