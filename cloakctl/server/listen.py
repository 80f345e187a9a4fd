"""Run an ASGI app behind a bearer token."""

import asyncio
import hmac
import ipaddress
import os
import re
import signal
import socket
import ssl
import threading
from collections.abc import Callable, Sequence

import orjson
import uvicorn
from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cloakctl.client.cancel import on_cancel
from cloakctl.client.remote.protocol import TOKEN_VARIABLE
from cloakctl.contract.declare import Result
from cloakctl.server.address import Address
from cloakctl.version import __version__
from registry.errors import CloakError, FileError, Network, NotAllowed, OutcomeUnknown, Usage

HEALTH_ROUTE = "/health"
MIN_TOKEN_CHARS = 16
_MAX_MESSAGE_BYTES = 64 << 20  # As the bridge takes.
_SHUTDOWN_SECONDS = 3
_LOOPBACK_ORIGIN = re.compile(r"https?://(localhost|127\.0\.0\.1|\[::1])(:\d+)?")


def take_token() -> str:
    """It leaves the environment, which keepers, browsers and workflows would inherit."""
    token = os.environ.pop(TOKEN_VARIABLE, "").strip()
    if len(token) < MIN_TOKEN_CHARS or not (token.isascii() and token.isprintable()):
        raise Usage(
            f"A server needs ${TOKEN_VARIABLE}, of at least {MIN_TOKEN_CHARS} ASCII characters.",
            f"Run `export {TOKEN_VARIABLE}=$(openssl rand -hex 32)`, and give callers the same value.",
        )
    return token


def json_response(document: Result, status: int = 200) -> Response:
    return Response(orjson.dumps(document), status, media_type="application/json")


def error_response(error: CloakError, status: int) -> Response:
    return json_response(error.document(), status)


def _guarded(app: ASGIApp, token: str) -> ASGIApp:
    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        chosen = app
        if scope["type"] == "http":
            scheme, _, given = Headers(scope=scope).get("authorization", "").partition(" ")
            if scope["path"] == HEALTH_ROUTE:
                chosen = json_response({"ok": True, "version": __version__})
            elif scheme.lower() != "bearer" or not hmac.compare_digest(given.strip().encode(), token.encode()):
                refusal = NotAllowed(
                    "The bearer token is missing or wrong.",
                    f"Set ${TOKEN_VARIABLE} to the server's token, or send it as `Authorization: Bearer TOKEN`.",
                )
                chosen = error_response(refusal, 401)
                chosen.headers["WWW-Authenticate"] = "Bearer"
        await chosen(scope, receive, send)

    return answer


def _origin_checked(app: ASGIApp, origins: Sequence[str]) -> ASGIApp:
    """The Host header proves nothing: a page that rebinds its name to this port sends a matching one."""
    allowed = {origin.lower().rstrip("/") for origin in origins}

    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        given = Headers(scope=scope).getlist("origin") if scope["type"] == "http" else []
        chosen = app
        for origin in map(str.lower, given):
            if origin not in allowed and not _LOOPBACK_ORIGIN.fullmatch(origin):
                hint = "The operator can name it in the server's `--allow-origin`."
                chosen = error_response(NotAllowed(f"Pages of {origin[:200]!r} may not call this server.", hint), 403)
        await chosen(scope, receive, send)

    return answer


def _stoppable(app: ASGIApp) -> ASGIApp:
    """A stopping uvicorn cancels the calls that outlast its wait, and would log each as a crash."""

    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        has_begun = False

        async def noting(message: Message) -> None:
            nonlocal has_begun
            has_begun = True
            await send(message)

        try:
            await app(scope, receive, noting)
        except asyncio.CancelledError:
            if scope["type"] == "http" and not has_begun:
                hint = "Once it is back, check the result before you repeat the call."
                stopped = OutcomeUnknown("The server was stopped during the call.", hint)
                await error_response(stopped, 503)(scope, receive, send)

    return answer


def listen(
    app: ASGIApp,
    token: str,
    address: Address,
    usual_port: int,
    announce: Callable[[Result], None],
    path: str = "",
    origins: Sequence[str] | None = None,
) -> None:
    """Returns after SIGTERM or SIGINT. With `origins`, only their pages and this machine's may call."""
    guarded = _guarded(app, token)
    run_server(guarded if origins is None else _origin_checked(guarded, origins), address, usual_port, announce, path)


def run_server(
    app: ASGIApp, address: Address, usual_port: int, announce: Callable[[Result], None], path: str, ws: bool = False
) -> None:
    """For an app that checks its callers itself."""
    if address.tls_key and not address.tls_cert:
        raise Usage("--tls-key needs a certificate.", "Add --tls-cert FILE.", field="tls_cert")
    config = uvicorn.Config(
        _stoppable(app),
        log_level="warning",
        ws="websockets-sansio" if ws else "none",
        ws_max_size=_MAX_MESSAGE_BYTES,
        ws_per_message_deflate=False,
        server_header=False,
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
        ssl_certfile=address.tls_cert,
        ssl_keyfile=address.tls_key,
    )
    try:
        config.load()
    except ssl.SSLError as error:
        raise FileError(f"{address.tls_cert} cannot be used: {error}.", "Give a PEM certificate and its key.") from None
    with _bound(address.bind, usual_port if address.port is None else address.port) as listener:
        server = uvicorn.Server(config)
        if threading.current_thread() is threading.main_thread():
            # Uvicorn raises the signal again when it has finished, which would skip our own last steps.
            for number in (signal.SIGTERM, signal.SIGINT):
                signal.signal(number, server.handle_exit)
        host, port = listener.getsockname()[:2]
        where = f"[{host}]" if ":" in host else host
        listening: Result = {"url": f"http{'s' * bool(address.tls_cert)}://{where}:{port}{path}"}
        if not (address.tls_cert or ipaddress.ip_address(host).is_loopback):
            listening["notice"] = "The token and every page travel in the clear. Use --tls-cert, a tunnel or a proxy."
        announce(listening)
        with on_cancel(lambda: setattr(server, "should_exit", True)):
            server.run([listener])


def _bound(host: str, port: int) -> socket.socket:
    if not host:
        raise Usage("--bind is empty.", "Give an address, such as 127.0.0.1.", field="bind")
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise Network(f"Cannot listen on {host}:{port}: {reason}.", "Choose another --port or address.") from None
    # Accepted sockets inherit it. asyncio sets it only on sockets that it made itself.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
