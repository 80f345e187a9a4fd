"""Who may reach the dashboard, and what its link allows."""

import json
from urllib.parse import urlsplit

import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from tests.support.dashboard import running_dashboard
from tests.support.waiting import until

OVERVIEW = json.dumps({"verb": "dashboard-overview"})


def test_it_needs_its_token_host_and_origin(server):
    assert server.address.startswith("127.0.0.1:") and server.address.split(":")[1] in server.announced["ssh"]
    wrong = "/" + "0" * 48
    for path in ("/", f"{wrong}/", f"{wrong}/main.js", f"{wrong}/report/a/b", f"/launch{wrong}", "/%C3%A9/"):
        assert server.send(path).status == 401, path
    assert server.send(f"{wrong}/call", OVERVIEW).status == 401
    for headers in ({"Host": "shop.test"}, {"Origin": "http://127.0.0.1:1"}, {"Origin": "null"}):
        assert (server.send("", **headers).status, server.send("call", OVERVIEW, **headers).status) == (403, 403)
    assert server.send("call", OVERVIEW, Host="localhost:9", Origin="http://localhost:9").status == 200  # A tunnel.
    assert server.send("../app.py").status == server.send("/live/work/handoff/abc").status == 404
    with pytest.raises(InvalidStatus, match="403"):
        connect(f"ws://{server.address}/live/work/handoff/abc/socket", proxy=None)

    policy = server.send("").getheader("Content-Security-Policy")
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy


def test_it_makes_only_the_calls_of_its_page(server):
    assert server.call("exec", profile="work", code="1")["code"] == "not_allowed"
    assert server.call("open", profile="work", create=True)["code"] == "not_allowed"
    assert server.call("open", profile="work")["code"] == "no_profile"
    assert server.call("dashboard-preview", profile="../x")["code"] == "usage"
    for body, code in (("{", "usage"), ("[]", "usage"), ('{"verb": 1}', "usage"), (" " * 70_000, "too_large")):
        assert json.loads(server.send("call", body).body)["code"] == code


def test_a_port_that_is_taken_is_an_error(server):
    assert "--port" in server.cli.fails("network", "dashboard", "--port", server.address.split(":")[1])["hint"]


def test_a_browser_is_handed_a_link_that_works_once(cli, tmp_path):
    (browser := tmp_path / "browser").write_text('#!/bin/sh\necho "$1" > link.new; mv link.new link')
    browser.chmod(0o700)
    with running_dashboard(cli, flags=(), env={"BROWSER": str(browser)}) as dashboard:
        until((tmp_path / "link").exists)
        path = urlsplit((tmp_path / "link").read_text().strip()).path
        assert dashboard.path not in path
        assert dashboard.send(path).getheader("Location") == dashboard.path
        assert dashboard.send(path).status == 401


def test_a_damaged_file_hides_nothing_else(server):
    home = server.cli.home
    for name, file in (("a", "profile.json"), ("b", "validation.json"), ("c", "audit.jsonl")):
        server.client.profiles_create(name)
        (home / "profiles" / name / file).write_text("[1]\n{")
    (home / "schedules").mkdir(exist_ok=True)
    (home / "schedules/torn.json").write_text("{")
    overview = server.call("dashboard-overview")
    assert [(each["state"], "problem" in each) for each in overview["profiles"]] == [
        ("damaged", True),
        ("closed", True),
        ("closed", False),
    ]
    assert overview["schedules"][0]["damaged"]
    assert {each["profile"] for each in server.call("dashboard-activity")["commands"]} == {"a", "b"}
