"""Who may reach the dashboard, and what its pages may do in a browser."""

import hmac
import re

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d{1,5})?")  # Any port: `ssh -L` may change it.
_OWN_FILES = "script-src 'self'; style-src 'self'; connect-src 'self'; require-trusted-types-for 'script'"


def response_headers(allowed: str = _OWN_FILES) -> dict[str, str]:
    nothing_else = "default-src 'none'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    return {
        "Content-Security-Policy": f"{nothing_else}; {allowed}",
        "Cache-Control": "no-store",
        "Cross-Origin-Resource-Policy": "same-origin",
        "Referrer-Policy": "no-referrer",  # The token is in the path.
        "X-Content-Type-Options": "nosniff",
    }


def is_same(token: str, offered: str) -> bool:
    return hmac.compare_digest(token.encode(), offered.encode(errors="replace"))


def refusal(text: str, status: int) -> PlainTextResponse:
    return PlainTextResponse(text + "\n", status, response_headers())


def _objection(headers: Headers) -> str | None:
    hosts = [host.lower() for host in headers.getlist("host")]
    if len(hosts) != 1 or not _LOOPBACK.fullmatch(hosts[0]):
        return "The Host header must name loopback. From another machine, use `ssh -L`."
    if headers.getlist("origin") not in ([], [f"http://{hosts[0]}"]):
        return "Other web pages may not call the dashboard."
    return None


def same_origin_only(app: ASGIApp) -> ASGIApp:
    async def answer(scope: Scope, receive: Receive, send: Send) -> None:
        chosen = app
        if scope["type"] != "lifespan" and (objection := _objection(Headers(scope=scope))):
            chosen = refusal(objection, 403) if scope["type"] == "http" else WebSocketClose()
        await chosen(scope, receive, send)

    return answer
