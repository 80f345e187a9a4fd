"""Who may come in, and what they ask for. Pure: it sees a request's path and headers, and nothing else."""

import enum
import hmac
import re
from collections.abc import Iterable
from dataclasses import dataclass
from urllib.parse import parse_qs

_LOOPBACK = r"(?:127\.0\.0\.1|localhost|\[::1\])(?::\d{1,5})?"  # Any port: `ssh -L` may change it.


class Want(enum.Enum):
    BROWSER = r"/devtools/browser(?:/(?P<token>[^/]+))?"
    PAGE = r"/devtools/page/(?P<page>[^/]+)"
    VERSION = r"(?:/(?P<token>[^/]+))?/json/version"
    LIST = r"(?:/(?P<token>[^/]+))?/json(?:/list)?"
    VIEW = r"/handoff/(?P<token>[^/]+)"
    VIEW_SOCKET = r"/handoff/(?P<token>[^/]+)/socket"


@dataclass(frozen=True)
class Knock:
    target: str  # The path and query.
    hosts: list[str]
    origins: list[str]
    authorizations: list[str]


@dataclass(frozen=True)
class Admitted:
    want: Want
    token: str
    page: str | None


@dataclass(frozen=True)
class Refused:
    status: int
    reason: str


def judge(knock: Knock, guest_tokens: Iterable[str], view_tokens: Iterable[str]) -> Admitted | Refused:
    if len(knock.hosts) != 1 or not re.fullmatch(_LOOPBACK, knock.hosts[0], re.IGNORECASE):
        return Refused(403, "The Host header must name loopback.")
    path, _, query = knock.target.partition("?")
    want, parts = _route(path.removesuffix("/"))
    for_view = want in (Want.VIEW, Want.VIEW_SOCKET)
    # A page may speak only to the live view, and only if it is the live view.
    if knock.origins and not (for_view and knock.origins == [f"http://{knock.hosts[0]}"]):
        return Refused(403, "Web pages may not connect.")
    offered = [parts.get("token") or "", *parse_qs(query).get("token", ())]
    offered += [header[7:] for header in knock.authorizations if header[:7].lower() == "bearer "]
    matches = [token for token in (view_tokens if for_view else guest_tokens) for one in offered if _same(token, one)]
    if not matches:
        return Refused(401, "This link has ended." if for_view else "The token is missing or wrong.")
    return Admitted(want, matches[0], parts.get("page")) if want else Refused(404, "There is no such path.")


def _route(path: str) -> tuple[Want | None, dict[str, str | None]]:
    for want in Want:
        if found := re.fullmatch(want.value, path):
            return want, found.groupdict()
    return None, {}


def _same(token: str, offered: str) -> bool:
    return hmac.compare_digest(token.encode(), offered.encode(errors="replace"))
