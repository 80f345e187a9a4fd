"""APIs that do many things at one endpoint, and answer a refusal with a status of success: GraphQL, JSON-RPC, tRPC."""

import contextlib
import re
from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlsplit

import orjson

from cloakctl.contract.browser.instruments import Exchange

_NAMING_KEYS = ("operationName", "method", "action")
_GRAPHQL_KEYS = {"query", "operationName", "variables", "extensions"}
_GRAPHQL = re.compile(r"\s*(\{\s*\w|(query|mutation|fragment)\b[^{]*\{)")
_MUTATION = re.compile(r"\bmutation\b")


class Operation(NamedTuple):
    name: str = ""
    only_reads: bool = False


def operation_of(exchange: Exchange) -> Operation:
    calls = _objects(_request_document(exchange))
    queries = [query for call in calls if isinstance(query := call.get("query"), str) and _GRAPHQL.match(query)]
    names = [name for call in calls for key in _NAMING_KEYS if isinstance(name := call.get(key), str)]
    is_graphql = len(queries) == len(calls) > 0 and all(call.keys() <= _GRAPHQL_KEYS for call in calls)
    only_reads = is_graphql and not any(map(_MUTATION.search, queries))
    return Operation(" ".join(names + queries), only_reads)


def reports_error(exchange: Exchange, body: bytes) -> bool:
    """A list is searched only if it answers a batch: elsewhere its items are records, which may have any field."""
    if ("batch", "1") in parse_qsl(urlsplit(exchange.url).query):  # tRPC, which may stream a line at a time.
        return any(each.keys() == {"error"} for line in body.splitlines() for each in _nested(_loads(line)))
    request, answer = _request_document(exchange), _loads(body)
    answers = _objects(answer) if isinstance(answer, dict) or isinstance(request, list) else []
    if _MUTATION.search(operation_of(exchange).name):  # Its refusal may be part of its result.
        data = _objects([each.get("data") for each in answers])
        answers += _objects([result for each in data for result in each.values()])
    return any(map(_refuses, answers))


def _refuses(answer: dict[str, Any]) -> bool:
    denied = answer.get("ok") is False or answer.get("success") is False
    return denied or any(map(answer.get, ("error", "errors", "userErrors")))


def _request_document(exchange: Exchange) -> Any:
    body = exchange.request_body or ""
    return _loads(body) or dict(parse_qsl(body))


def _loads(text: str | bytes) -> Any:
    with contextlib.suppress(orjson.JSONDecodeError):
        return orjson.loads(text)


def _objects(document: Any) -> list[dict[str, Any]]:
    return [each for each in (document if isinstance(document, list) else [document]) if isinstance(each, dict)]


def _nested(document: Any) -> Iterator[dict[str, Any]]:
    """The outermost objects, in lists of any depth, and under the `json` that superjson wraps a line in."""
    waiting = [document]
    for each in waiting:
        if isinstance(each, list):
            waiting += each
        elif isinstance(each, dict):
            waiting.append(each.get("json"))
            yield each
