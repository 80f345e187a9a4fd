"""A tab's requests: seeing them, and answering them in the site's place."""

import re
from typing import Annotated, Any, Literal

from cloakctl.contract.browser.instruments import KEPT_EXCHANGES, Exchange, Route, Routes, Traffic, url_matches
from cloakctl.contract.browser.page import Tab
from cloakctl.contract.call import Call
from cloakctl.contract.declare import Effect, verb
from cloakctl.contract.gates import Gate
from cloakctl.contract.params import Arg
from cloakctl.contract.secrets import MASK
from cloakctl.contract.untrusted import PageResult, clip, shorten
from registry.errors import NotFound, TooLarge, Usage
from registry.hints import Hint, command

_SENSITIVE_HEADER = re.compile(r"cookie|auth|token|secret|session|csrf|xsrf|api.?key|signature", re.IGNORECASE)
_LISTED_URL_BYTES = 300
_BODY_BYTES = 20_000
_MAX_ROUTES = 100

Values = Annotated[bool, Arg("Show the values of cookie and authorization headers.", gate=Gate.EXPORT)]


class NetworkResult(PageResult, total=False):
    requests: list[dict[str, Any]]
    count: int
    truncated: bool
    request: dict[str, Any]
    routes: list[dict[str, Any]]


def shown_headers(headers: dict[str, str], values: bool) -> dict[str, str]:
    def hidden(name: str) -> bool:
        return not values and name != ":authority" and bool(_SENSITIVE_HEADER.search(name))

    return {name: MASK if hidden(name) else value for name, value in headers.items()}


@verb("network", Effect.WRITES, reading_actions=("list", "show"))
async def network(
    call: Call,
    tab: Tab,
    action: Annotated[Literal["list", "show", "route", "unroute"], Arg("What to do.")] = "list",
    which: Annotated[str | None, Arg("show: a request's id. Otherwise the same as --filter.")] = None,
    *,
    filter: Annotated[str | None, Arg("Part of a URL, or a pattern for all of it with *.")] = None,
    limit: Annotated[int, Arg("list: most requests, the newest.", min=1, max=KEPT_EXCHANGES)] = 100,
    clear: Annotated[bool, Arg("list: return these requests, and never again.", writes=True)] = False,
    values: Values = False,
    abort: Annotated[bool, Arg("route: fail the requests.")] = False,
    body: Annotated[
        str | None, Arg("route: answer with this text.", gate=Gate.EVAL, secret=True, recorded=True, stdin=True)
    ] = None,
    status: Annotated[int, Arg("route: the answer's status.", min=200, max=599)] = 200,
    content_type: Annotated[str | None, Arg("route: by default JSON or HTML, as the body looks.")] = None,
) -> NetworkResult:
    """List the tab's last 500 requests or show one, or abort or answer those that match.

    The newest route that matches wins. Routes end with the tab or a restart; `unroute` alone removes them all.
    """
    pattern = filter if which is None else which
    if pattern == "" or (which and filter) or (action != "route" and (abort or body is not None)):
        raise Usage(f"Those flags do not fit `network {action}`.", "See `cloakctl network --help`.")
    if action == "list":
        return _listing(call, tab.feature(Traffic), pattern, limit, clear)
    if action == "show":
        return {"request": await _details(call, tab.feature(Traffic), which, filter, values)}
    router = tab.feature(Routes)
    routes = [route for route in router.routes if pattern not in (None, route.pattern)]
    if action == "route":
        if not pattern or abort == (body is not None):
            raise Usage("`network route` needs a pattern and one answer.", "Add --filter, and --abort or --body.")
        if len(routes) >= _MAX_ROUTES:
            raise TooLarge(f"A tab may have {_MAX_ROUTES} routes.", "Remove some with `network unroute`.")
        routes.insert(0, Route(pattern, body, status, _content_type(content_type, body or "")))
    elif pattern and routes == router.routes:
        raise NotFound(f"There is no route {pattern!r}.", "Give it as it was added.", routes=_described(routes))
    await router.replace(routes)
    return {"routes": _described(routes)}


def _content_type(given: str | None, body: str) -> str:
    if given and not (given.isascii() and given.isprintable()):
        raise Usage("That is not a content type.", "Write it like text/plain.", field="content_type")
    return given or ("application/json" if body.lstrip().startswith(("{", "[")) else "text/html; charset=utf-8")


def _described(routes: list[Route]) -> list[dict[str, Any]]:
    return [{"filter": route.pattern, "answer": "abort" if route.body is None else route.status} for route in routes]


def _summary(exchange: Exchange) -> dict[str, Any]:
    known = {"id": exchange.id, "method": exchange.method, "status": exchange.status, "type": exchange.kind}
    failure = {"failure": exchange.failure} if exchange.failure else {}
    return {**known, "bytes": exchange.size, "ms": exchange.ms, "url": exchange.url, **failure}


def _listing(call: Call, traffic: Traffic, pattern: str | None, limit: int, clear: bool) -> NetworkResult:
    found = [item for item in traffic.exchanges if not pattern or url_matches(item.url, pattern)]
    cut = len(found) > limit or len(traffic.exchanges) == KEPT_EXCHANGES < traffic.seen
    for item in found if clear else ():
        traffic.exchanges.remove(item)
    listed = [
        {**_summary(item), "url": shorten(call.secrets.redact(item.url), _LISTED_URL_BYTES)} for item in found[-limit:]
    ]
    return {"requests": listed, "count": len(found), "truncated": cut}


async def _details(
    call: Call, traffic: Traffic, which: str | None, pattern: str | None, values: bool
) -> dict[str, Any]:
    if not (which or pattern):
        raise Usage("`network show` needs a request.", "Add its id from `network list`, or --filter.", field="which")
    matching = (
        x for x in reversed(traffic.exchanges) if (url_matches(x.url, pattern) if pattern else str(x.id) == which)
    )
    if not (exchange := next(matching, None)):
        raise NotFound(
            "This tab has no such request.",
            Hint(command("network", profile=call.profile.name, action="list"), " shows them."),
        )
    body = await traffic.body(exchange)
    text = None if body is None else call.secrets.redact(body.decode(errors="replace"))
    return {
        **_summary(exchange),
        "requestHeaders": shown_headers(exchange.request_headers, values),
        "requestBody": exchange.request_body and shorten(call.secrets.redact(exchange.request_body), _BODY_BYTES),
        "responseHeaders": shown_headers(exchange.response_headers, values),
        "body": text and clip(text, _BODY_BYTES),
        "truncated": len((text or "").encode()) > _BODY_BYTES,
    }
