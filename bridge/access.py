"""Authorizes and routes a request to the bridge, from its path and headers alone. It does no I/O."""

import enum
import hmac
import re
from collections.abc import Iterable
from dataclasses import dataclass
from urllib.parse import parse_qs

from registry.compat import keep_released_names

_LOOPBACK = r"(?:127\.0\.0\.1|localhost|\[::1\])(?::\d{1,5})?"  # Any port: `ssh -L` may change it.


class Endpoint(enum.Enum):
    BROWSER = r"/devtools/browser(?:/(?P<token>[^/]+))?"
    PAGE = r"/devtools/page/(?P<page>[^/]+)"
    VERSION = r"(?:/(?P<token>[^/]+))?/json/version"
    LIST = r"(?:/(?P<token>[^/]+))?/json(?:/list)?"
    VIEW = r"/handoff/(?P<token>[^/]+)"
    VIEW_SOCKET = r"/handoff/(?P<token>[^/]+)/socket"


@dataclass(frozen=True)
class Handshake:
    target: str  # The path and query.
    hosts: list[str]
    origins: list[str]
    authorizations: list[str]


@dataclass(frozen=True)
class Allowed:
    endpoint: Endpoint
    token: str
    page: str | None


@dataclass(frozen=True)
class Denied:
    status: int
    reason: str


def authorize(handshake: Handshake, guest_tokens: Iterable[str], view_tokens: Iterable[str]) -> Allowed | Denied:
    if len(handshake.hosts) != 1 or not re.fullmatch(_LOOPBACK, handshake.hosts[0], re.IGNORECASE):
        return Denied(403, "The Host header must name loopback.")
    path, _, query = handshake.target.partition("?")
    endpoint, parts = _route(path.removesuffix("/"))
    for_view = endpoint in (Endpoint.VIEW, Endpoint.VIEW_SOCKET)
    # The only web page that may connect is the live view, to its own paths.
    if handshake.origins and not (for_view and handshake.origins == [f"http://{handshake.hosts[0]}"]):
        return Denied(403, "Web pages may not connect.")
    offered = [parts.get("token") or "", *parse_qs(query).get("token", ())]
    offered += [header[7:] for header in handshake.authorizations if header[:7].lower() == "bearer "]
    matches = [token for token in (view_tokens if for_view else guest_tokens) for one in offered if _same(token, one)]
    if not matches:
        return Denied(401, "This link has ended." if for_view else "The token is missing or wrong.")
    return Allowed(endpoint, matches[0], parts.get("page")) if endpoint else Denied(404, "There is no such path.")


def _route(path: str) -> tuple[Endpoint | None, dict[str, str | None]]:
    for endpoint in Endpoint:
        if found := re.fullmatch(endpoint.value, path):
            return endpoint, found.groupdict()
    return None, {}


def _same(token: str, offered: str) -> bool:
    return hmac.compare_digest(token.encode(), offered.encode(errors="replace"))


keep_released_names(__name__)
