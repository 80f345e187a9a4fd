"""Which of a tab's requests may have changed something, what they carried and how they were answered."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urljoin, urlsplit

import orjson

from cloakctl.contract.browser.instruments import Exchange, Traffic
from cloakctl.contract.browser.page import Tab
from cloakctl.skills.operations import operation_of, reports_error
from cloakctl.skills.patterns import holds, route, words

_READING = ("GET", "HEAD", "OPTIONS")
_ANSWERED_KINDS = ("document", "xhr", "fetch")  # The page never reads the answer to a beacon or a report.
# What the common analytics and monitoring libraries call their endpoints.
_TELEMETRY = re.compile(
    r"/_*(analytics|telemetry|beacon|metrics|rum|pixel|heartbeat|vitals)\b"
    r"|/_*(collect|track|tracking|stats|ping|envelope|matomo\.php)/?$",
    re.IGNORECASE,
)
_MULTIPART_VALUE = re.compile(r"\r\n\r\n(.*?)\r\n--", re.DOTALL)
_VERDICT_BYTES = 100_000
_SHOWN_CHARS = 100
_CANCELLED = re.compile("abort|cancel|blocked", re.IGNORECASE)  # By the page, or by a rule of ours.


def traffic_of(tab: Tab) -> Traffic | None:
    return tab.feature(Traffic) if tab.can("network") else None


def writes_after(traffic: Traffic, mark: int) -> list[Exchange]:
    found = []
    for exchange in reversed(traffic.exchanges):
        if exchange.id <= mark:
            break
        if exchange.method not in _READING and exchange.kind in _ANSWERED_KINDS:
            found.append(exchange)
    return found[::-1]


def _header(headers: dict[str, str], name: str) -> str:
    return next((value for key, value in headers.items() if key.lower() == name), "")


def is_foreign(exchange: Exchange, page_url: str) -> bool:
    hosts = [(urlsplit(url).hostname or "").split(".")[-2:] for url in (exchange.url, page_url)]
    return hosts[0] != hosts[1]


def is_telemetry(exchange: Exchange, page_url: str) -> bool:
    if exchange.kind == "document" or exchange.method != "POST":
        return False
    is_blind = _header(exchange.request_headers, "sec-fetch-mode") == "no-cors" and is_foreign(exchange, page_url)
    return is_blind or is_telemetry_path(exchange.url)


def is_telemetry_path(url: str) -> bool:
    return bool(_TELEMETRY.search(route(url)))


def last_tries(sent: list[Exchange], mark: int, page_url: str) -> Iterator[Exchange]:
    """Of each write after `mark` that is an action's own. One that was failing before is a timer's."""
    refused_before = {
        (each.method, route(each.url), operation_of(each)) for each in sent if each.id <= mark and is_refused(each)
    }
    tries = {(each.method, each.url, operation_of(each)): each for each in sent if each.id > mark}
    for (method, url, operation), exchange in tries.items():
        is_the_page = exchange.kind == "document" and route(url) == route(page_url)  # Its status is in the result.
        is_noise = operation.only_reads or is_telemetry(exchange, page_url) or is_foreign(exchange, page_url)
        if not (is_the_page or is_noise or (method, route(url), operation) in refused_before):
            yield exchange


def refusal_notice(sent: list[Exchange], mark: int, page_url: str) -> str | None:
    """For a write that got an error status, or no answer."""
    refused = next(filter(is_refused, last_tries(sent, mark, page_url)), None)
    return _notice(refused, str(refused.status or "no answer")) if refused else None


async def json_refusal_notice(traffic: Traffic, sent: list[Exchange], mark: int, page_url: str) -> str | None:
    for exchange in last_tries(sent, mark, page_url):
        if exchange.ms is not None and await answer_of(traffic, exchange) == "error":
            return _notice(exchange, "an answer that reports an error")
    return None


def _notice(exchange: Exchange, got: str) -> str:
    request = f"{exchange.method[:_SHOWN_CHARS]} {quote(route(exchange.url)[:_SHOWN_CHARS], safe='/%')}"
    return f"{request} got {got}, so the action may not have taken effect."


def is_refused(exchange: Exchange) -> bool:
    if exchange.status is None:
        return bool(exchange.failure and not _CANCELLED.search(exchange.failure))
    return exchange.status >= 400


def is_pending(exchange: Exchange) -> bool:
    return exchange.status is None and exchange.ms is None


def redirect_of(exchange: Exchange) -> str:
    """Where a script's request was sent on to. A form's redirect shows as the page."""
    location = _header(exchange.response_headers, "location")
    is_followed = location and exchange.kind != "document" and (exchange.status or 0) // 100 == 3
    return route(urljoin(exchange.url, location)) if is_followed else ""


def body_type_of(exchange: Exchange) -> str:
    has_body = exchange.kind != "document" and exchange.status in (200, 201, 202)
    return next((name for name in ("json", "html") if has_body and name in exchange.mime), "")


async def answer_of(traffic: Traffic, exchange: Exchange) -> str:
    """A class of status, `pending`, `failed`, or `error` for JSON that refuses under a status of success."""
    if exchange.status is None:
        return "pending" if exchange.ms is None else "failed"
    may_refuse = exchange.status // 100 == 2 and "json" in exchange.mime and (exchange.size or 0) < _VERDICT_BYTES
    if may_refuse and traffic.awaits_body(exchange):  # A server that streams sends its status before it has decided.
        return "pending"
    if may_refuse and reports_error(exchange, await traffic.body(exchange) or b""):
        return "error"
    return f"{exchange.status // 100}xx"


def values_in(exchange: Exchange) -> list[str] | None:
    """Every value in its URL and body. None if the browser did not show the body, as with one that holds a file."""
    body, parts = exchange.request_body, urlsplit(exchange.url)
    content_type = _header(exchange.request_headers, "content-type")
    if body is None and content_type and _header(exchange.request_headers, "content-length") != "0":
        return None
    found = [*map(unquote, parts.path.split("/")), *(value for _, value in parse_qsl(parts.query))]
    if body and "multipart" in content_type:
        return found + _MULTIPART_VALUE.findall(body)
    try:
        return [*found, *_leaves(orjson.loads(body or "null"))]
    except orjson.JSONDecodeError:
        return [*found, *(value for _, value in parse_qsl(body)), str(body)]


def _leaves(value: Any) -> Iterator[str]:
    waiting = [value]
    for item in waiting:
        if isinstance(item, dict | list):
            waiting += item.values() if isinstance(item, dict) else item
        elif item is not None:
            yield str(item)


def is_among(value: str, sent: list[str]) -> bool:
    """Allowing for what a page does to a value on its way out: case, spacing, punctuation and trailing zeros."""
    if (number := _number(value)) is not None:
        return any(_number(each) == number or words(each) == words(value) for each in sent)
    plain = "".join(words(value))
    return not plain or any("".join(words(each)) == plain or holds(each, value) for each in sent)


def _number(text: str) -> float | None:
    return float(text.replace(",", ".")) if re.fullmatch(r"\s*-?\d{1,15}([.,]\d+)?\s*", text) else None
