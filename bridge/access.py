"""Authorizes and routes a request to the bridge, from its path and headers alone. It does no I/O."""

import enum
import hmac
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from urllib.parse import parse_qs, urlsplit

from registry.compat import keep_released_names

_LOOPBACK = r"(?:127\.0\.0\.1|localhost|\[::1\])(?::\d{1,5})?"  # Any port: `ssh -L` may change it.


class Endpoint(enum.Enum):
    BROWSER = r"/devtools/browser(?:/(?P<token>[^/]+))?"
    PAGE = r"/devtools/page/(?P<page>[^/]+)"
    VERSION = r"(?:/(?P<token>[^/]+))?/json/version"
    LIST = r"(?:/(?P<token>[^/]+))?/json(?:/list)?"
    # A reverse proxy may leave its own prefix on these.
    VIEW_SOCKET = r".*/handoff/(?P<token>[^/]+)/socket"
    VIEW_FILE = r".*/handoff/(?P<token>[^/]+)/(?P<page>[\w-]+\.(?:js|css))"
    VIEW = r".*/handoff/(?P<token>[^/]+)"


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
    page: str | None  # A target's id, or the name of one of the view's files.


@dataclass(frozen=True)
class Denied:
    status: int
    reason: str
    link: str | None = None  # The token in the path, if the live view's page was asked for.


def authorize(
    handshake: Handshake,
    guest_tokens: Iterable[str],
    view_tokens: Iterable[str],
    public_urls: Mapping[str, str] | None = None,
) -> Allowed | Denied:
    """`public_urls` gives, by its token, the one other address at which a live view may be opened."""
    path, _, query = handshake.target.partition("?")
    endpoint, parts = _route(path.removesuffix("/"))
    for_view = endpoint in (Endpoint.VIEW, Endpoint.VIEW_SOCKET, Endpoint.VIEW_FILE)
    in_path = parts.get("token") or ""
    link = in_path if endpoint is Endpoint.VIEW else None
    public = [urlsplit(url) for token, url in (public_urls or {}).items() if for_view and _same(token, in_path)]
    host = handshake.hosts[0].lower() if len(handshake.hosts) == 1 else ""
    is_loopback = bool(re.fullmatch(_LOOPBACK, host))
    # A proxy passes on the public host, with or without its port, or names loopback.
    if not is_loopback and _without_port(host) not in [_without_port(url.netloc) for url in public]:
        return Denied(403, "The Host header must name loopback.", link)
    # The only web page that may connect is the live view, to its own paths.
    own_origins = [f"{url.scheme}://{url.netloc}" for url in public] + [f"http://{host}"] * (for_view and is_loopback)
    if handshake.origins and (len(handshake.origins) > 1 or handshake.origins[0] not in own_origins):
        return Denied(403, "Web pages may not connect.", link)
    offered = [in_path]
    if not for_view:
        offered += parse_qs(query).get("token", ())
        offered += [header[7:] for header in handshake.authorizations if header[:7].lower() == "bearer "]
    matches = [token for token in (view_tokens if for_view else guest_tokens) for one in offered if _same(token, one)]
    if not matches:
        return Denied(401, "This link has ended." if for_view else "The token is missing or wrong.", link)
    return Allowed(endpoint, matches[0], parts.get("page")) if endpoint else Denied(404, "There is no such path.")


def _without_port(host: str) -> str:
    return re.sub(r":\d+$", "", host)


def _route(path: str) -> tuple[Endpoint | None, dict[str, str | None]]:
    for endpoint in Endpoint:
        if found := re.fullmatch(endpoint.value, path):
            return endpoint, found.groupdict()
    return None, {}


def _same(token: str, offered: str) -> bool:
    return hmac.compare_digest(token.encode(), offered.encode(errors="replace"))


keep_released_names(__name__)
