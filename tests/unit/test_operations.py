"""Refusals that come with a status of success, in the shapes that the client libraries read."""

import json

import pytest

from cloakctl.contract.browser.instruments import Exchange
from cloakctl.skills.operations import operation_of, reports_error

ADD, LIST = {"query": "mutation Add($name: String!) { add(name: $name) }"}, {"query": "query List { list }"}
STREAM_HEAD = '{"0":[[0],[null,0,0]]}\n'


def post(body, path="/api"):
    return Exchange(
        1, "POST", f"https://example.test{path}", "fetch", 0, {}, body if body is None else json.dumps(body)
    )


@pytest.mark.parametrize(
    ("exchange", "answer", "is_refusal"),
    [
        (post(ADD), '{"data": {"add": 1}}', False),
        (post(ADD), '{"errors": [{"message": "No"}], "data": null}', True),
        (post(ADD), '{"data": {"add": {"order": null, "userErrors": [{"message": "No"}]}}}', True),
        (post(ADD), '{"data": {"add": {"order": 1, "userErrors": [], "errors": []}}}', False),
        (post(LIST), '{"data": {"job": {"error": "It ran out of memory"}}}', False),
        (post([ADD]), '[{"errors": [{"message": "No"}]}]', True),
        (post([ADD, LIST]), '[{"data": {"add": 1}}, {"data": {"list": []}}]', False),
        (post({"search": "failed jobs"}), '[{"id": 1, "error": "It ran out of memory"}]', False),
        (post({}, "/trpc/add?batch=1"), '[{"result": {"data": 1}}, {"error": {"code": -32600}}]', True),
        (post({}, "/trpc/add?batch=1"), STREAM_HEAD + '[0,0,[[{"error":{"code":-32600}}]]]\n', True),
        (post({}, "/trpc/add?batch=1"), STREAM_HEAD + '[0,0,[[{"result":0}],["result",0,1]]]\n', False),
        (post(None), "not JSON", False),
    ],
)
def test_which_answers_are_refusals(exchange, answer, is_refusal):
    assert reports_error(exchange, answer.encode()) is is_refusal


@pytest.mark.parametrize(
    ("body", "only_reads"),
    [
        (LIST, True),
        ({"query": "{ list }"}, True),
        ([LIST, LIST], True),
        (ADD, False),
        ([LIST, ADD], False),
        ({"query": "fragment Row on Order { id } mutation { add { ...Row } }"}, False),
        ({"operationName": "List"}, False),
        ({"query": "query about my order"}, False),
        ({"query": '{"status": "open"}', "name": "A saved search"}, False),
        (None, False),
    ],
)
def test_only_a_graphql_query_is_known_to_read(body, only_reads):
    assert operation_of(post(body)).only_reads is only_reads
