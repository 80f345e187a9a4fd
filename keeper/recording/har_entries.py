"""One exchange in the form of HAR 1.2."""

import base64
import re
from datetime import UTC, datetime
from typing import Any
from urllib.parse import parse_qsl, urlsplit, urlunsplit

from cloakctl.contract.browser.instruments import Exchange

_HIDDEN = "REDACTED"
_PATH_PARAMETER = re.compile(r"(;[^/;=]*=)[^/;]*")

Pairs = list[tuple[str, str]]


def _without_values(url: str) -> str:
    parts = urlsplit(url)
    # A query with no `=` is all value.
    pieces = (piece.partition("=") for piece in parts.query.split("&") if piece)
    query = "&".join(f"{name}={_HIDDEN}" if equals else _HIDDEN for name, equals, _ in pieces)
    path = _PATH_PARAMETER.sub(rf"\1{_HIDDEN}", parts.path)
    return urlunsplit((parts.scheme, parts.netloc.rpartition("@")[2], path, query, ""))


def _headers(given: dict[str, str]) -> Pairs:
    return [(name, line) for name, value in given.items() for line in value.split("\n")]


def _values(headers: Pairs, wanted: str) -> list[str]:
    return [value for name, value in headers if name.lower() == wanted]


def _cookies(pieces: list[str]) -> Pairs:
    split = (piece.strip().partition("=") for piece in pieces)
    return [(name, value) if equals else ("", name) for name, equals, value in split]


def entry_for(exchange: Exchange, body: bytes | None, full: bool) -> dict[str, Any]:
    """Without `full` it holds names only: no body, and no value of a header, cookie, query or form."""

    def listed(pairs: Pairs) -> list[dict[str, str]]:
        return [{"name": name, "value": value if full else _HIDDEN} for name, value in pairs]

    sent, received = _headers(exchange.request_headers), _headers(exchange.response_headers)
    url, location = exchange.url, "".join(_values(received, "location")[:1])
    if not full:
        url, location = _without_values(url), _without_values(location.replace("[", "").replace("]", ""))
    shared = {"httpVersion": exchange.protocol.upper() or "HTTP/1.1", "headersSize": -1}
    request = {
        "method": exchange.method,
        "url": url,
        "headers": listed(sent),
        "cookies": listed(_cookies([piece for line in _values(sent, "cookie") for piece in line.split(";")])),
        "queryString": listed(parse_qsl(urlsplit(url).query, keep_blank_values=True)),
        "bodySize": len((exchange.request_body or "").encode()),
        **shared,
    }
    if full and exchange.request_body is not None:
        request["postData"] = {"mimeType": "".join(_values(sent, "content-type")), "text": exchange.request_body}
    response = {
        "status": exchange.status or 0,
        "statusText": exchange.status_text,
        "headers": listed(received),
        "cookies": listed(_cookies([line.partition(";")[0] for line in _values(received, "set-cookie")])),
        "content": {"size": exchange.size or 0, "mimeType": exchange.mime or "x-unknown", **_content(body)},
        "redirectURL": location,
        "bodySize": -1,
        **shared,
        **({"_error": exchange.failure} if exchange.failure else {}),
    }
    return {
        "startedDateTime": datetime.fromtimestamp(exchange.started, UTC).isoformat(timespec="milliseconds"),
        "time": exchange.ms or 0,
        "request": request,
        "response": response,
        "cache": {},
        "timings": {"send": 0, "wait": exchange.ms or 0, "receive": 0},
        "_resourceType": exchange.kind,
    }


def _content(body: bytes | None) -> dict[str, Any]:
    if body is None:
        return {}
    try:
        return {"size": len(body), "text": body.decode()}
    except UnicodeDecodeError:
        return {"size": len(body), "text": base64.b64encode(body).decode(), "encoding": "base64"}
