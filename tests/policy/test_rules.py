"""The rules, the fields that are shown, and who may change what. None of it needs a browser."""

import pytest

from cloakctl.contract.secrets import Secrets
from cloakctl.contract.write_policy import Rule, WritePolicy
from keeper.policy.fields import shown_fields, shown_url
from tests.support.servers import TOKEN, listening


@pytest.mark.parametrize(
    ("action", "rule", "sent", "matches"),
    [
        ("allow", "POST https://a.test/search", "POST https://a.test/search?q=1", True),
        ("allow", "POST https://a.test/search", "PUT https://a.test/search", False),
        ("allow", "POST https://a.test/search", "POST http://a.test/search", False),
        ("allow", "POST */search", "POST https://a.test/delete?next=/search", False),
        ("allow", "POST /search/*", "POST https://a.test/search/..%2Fdelete", False),
        ("allow", "POST /search/*", "POST https://a.test/search/..;/delete", False),
        ("allow", "POST /search/*", "POST https://a.test/search/", True),
        ("allow", "* *.a.test/*", "POST https://b.test/x.a.test/", False),
        ("allow", "* *.a.test/*", "POST https://api.a.test/", True),
        ("allow", "* a.test", "POST https://a.test@b.test/", False),
        ("allow", "* a.test", "WEBSOCKET wss://a.test:8443/", True),
        ("allow", "* https://a.test/*", "WEBSOCKET wss://a.test/", True),
        ("allow", "* wss://a.test", "POST https://a.test/", False),
        ("allow", "post a.test:443", "POST https://a.test/x", True),
        ("allow", "POST [::1]:81/x", "POST http://[::1]:81/x", True),
        ("deny", "GET a.test/delete", "GET https://A.test.//%44elete/?id=1", True),
        ("deny", "GET /delete", "GET https://a.test/deleted", False),
        ("deny", "GET */delete*", "GET https://a.test/items/4/delete", True),
        ("deny", "GET *action=delete*", "GET https://a.test/?action=delete&id=1", True),
        ("deny", "GET /index.php?*action=delete*", "GET https://a.test/index.php?id=1&action=%64elete", True),
        ("deny", "GET /index.php?*action=delete*", "GET https://a.test/index.php?action=view", False),
        ("deny", "GET a.test?do=*", "GET https://a.test/?do=1", True),
    ],
)
def test_a_rule_matches(action, rule, sent, matches):
    assert Rule.parse(action, rule).matches(*sent.split()) == matches


def test_the_strictest_rule_wins_and_any_beats_writes():
    rules = Rule.parse("deny", "DELETE /api/*"), Rule.parse("allow", "* /api/*"), Rule.parse("ask", "* /api/pay")
    sent = ["POST /api/a", "GET /api/pay", "DELETE /api/pay", "POST /b", "GET /b", "PURGE /b"]
    policy = WritePolicy("deny", rules)
    actions = [policy.judge(*each.replace(" ", " http://a.test").split()).action for each in sent]
    assert actions == ["allow", "ask", "deny", "deny", "allow", "deny"]


@pytest.mark.parametrize(
    ("content_type", "body", "fields"),
    [
        (
            "application/x-www-form-urlencoded",
            b"a=1&a=%C3%A9&user[pin]=7&shipping=",
            "a=1 a=é user[pin]=[REDACTED] shipping=",
        ),
        (
            "text/plain",
            b'{"a": [1, {"newPassword": 5}], "b": "x known-secret"}',
            "a[0]=1 a[1].newPassword=[REDACTED] b=x [REDACTED]",
        ),
        ("application/xml", b"<a b='c'/>", "(body)=<a b='c'/>"),
        ("multipart/form-data", b"no boundary", "(body)=no boundary"),
        ("", b"\0\1\2", "(body)=(3 bytes)"),
    ],
)
def test_the_fields_are_shown_without_secrets(content_type, body, fields):
    (secrets := Secrets()).add("known-secret")
    shown, is_cut = shown_fields(content_type, body, secrets)
    assert (" ".join(f"{each['name']}={each['value']}" for each in shown), is_cut) == (fields, False)


def test_what_is_left_out_is_admitted():
    for body in (b"a=" + b"x" * 3000, b"a=1&" * 300, b"x" * (2 << 20)):
        assert shown_fields("", body, Secrets())[1]
    assert (
        shown_url("https://u:p@a.test/?id=4&access_token=t", Secrets())
        == "https://a.test/?id=4&access_token=[REDACTED]"
    )


def test_set_adds_to_the_policy_and_bad_input_changes_nothing(cli):
    cli.ok("profiles", "create", "work")
    cli.ok("policy", "work", "set", "--writes", "deny", "--ask", "POST /a")
    before = cli.ok("policy", "work", "set", "--allow", "post /a")
    assert (before["writes"], before["rules"]) == ("deny", [{"action": "allow", "method": "POST", "url": "/a"}])
    for rule in ("/a", "PSOT /a", "POST ftp://a.test/", "WEBSOCKET wss://a.test/chat", "GET /#/delete"):
        assert cli.fails("usage", "policy", "work", "set", "--clear", "--deny", rule)["field"] == "deny"
    cli.fails("usage", "policy", "work", "--writes", "allow")
    cli.fails("not_found", "approvals", "wait", "../../x")
    assert cli.ok("policy", "work", "show") == before


def test_a_server_can_look_and_cannot_decide(cli):
    cli.ok("profiles", "create", "work")
    before = cli.ok("policy", "work", "set", "--writes", "ask")
    with listening(cli, "serve") as server:
        remote, env = ("--server", server.url), {"CLOAKCTL_TOKEN": TOKEN}
        assert cli.ok(*remote, "policy", "work", "show", env=env) == before
        assert cli.ok(*remote, "approvals", "list", env=env)["approvals"] == []
        for argv in (
            ("policy", "work", "set", "--clear"),
            ("approvals", "approve", "0" * 10),
            ("approvals", "deny", "0" * 10),
        ):
            cli.fails("not_allowed", *remote, *argv, env=env)
        for verb in ("keeper decide", "keeper policy", "approvals approve"):
            assert server.post(verb, {"profile": "work"})[0] >= 400
    assert cli.ok("policy", "work") == before
