"""Chromium lets paused requests go when its client leaves. However it ends, the site must receive none."""

import contextlib
import os
import signal

import psutil
import pytest

import cloakctl
from tests.support.processes import running, tree
from tests.support.proxies import tinyproxy
from tests.support.waiting import until

SHELL = {"browser": "chromium-headless-shell"}
PAGE = """<form method=post action=/w/form><button>Pay</button></form><script>
fetch('/w/fetch', {method: 'POST', keepalive: true}); navigator.sendBeacon('/w/beacon'); new WebSocket('%s');
onpagehide = () => navigator.sendBeacon('/w/unload')</script>"""


@pytest.mark.parametrize(
    ("which", "how"), [("pid", signal.SIGKILL), ("browserPid", signal.SIGTERM), ("pid", signal.SIGTERM), (None, None)]
)
def test_held_requests_end_with_the_browser(own, site, sockets, which, how):
    guarded = own(writes="ask", options={} if how == signal.SIGKILL or which == "browserPid" else SHELL)
    work = guarded.profile
    work.navigate(site.page(PAGE % sockets.url))
    until(lambda: len(guarded.waiting()) == 3)
    guarded.held(work.act, "click", role="button", name="Pay")
    held, status = guarded.waiting(), work.status()
    browser = tree(status["browserPid"])

    os.kill(status[which], how) if which else work.close()
    until(lambda: not any(map(running, browser)))
    assert {guarded.client.approvals_wait(each["id"])["decision"] for each in held} == {"expired"}
    with pytest.raises(cloakctl.NotFound):
        guarded.client.approvals_approve(held[0]["id"])

    if which:  # The restored tab sends its requests again as it loads.
        work.snapshot()
        until(lambda: len(guarded.waiting()) == 3)
        assert all(work.audit(query=f"approval {each['id']} expired")["total"] == 1 for each in held)
    assert {request.method for request in site.requests} == {"GET"} and not sockets.paths


def test_a_form_that_a_script_sends_has_a_screenshot(own, site):
    guarded = own(writes="ask", options=SHELL)
    guarded.profile.navigate(site.page("<form method=post>Hello</form>"))
    guarded.held(guarded.profile.exec, "new Promise(() => document.forms[0].submit())")
    until(lambda: guarded.waiting()[0]["screenshot"])


@pytest.mark.parametrize("sockets", ["wss"], indirect=True)
def test_it_holds_over_tls_and_behind_an_upstream_proxy(own, site, sockets, tmp_path):
    with contextlib.closing(tinyproxy(tmp_path)) as proxy:
        options = {**SHELL, "proxy": proxy.url(), "browser_arg": ["--ignore-certificate-errors"]}
        guarded = own(writes="ask", options=options)
        work, https = guarded.profile, sockets.url.replace("wss:", "https:")
        work.navigate(site.page("<p>hello"))
        assert work.exec(f"fetch('{https}', {{mode: 'no-cors'}}).then((r) => r.type)")["value"] == "opaque"
        assert guarded.held(work.exec, f"fetch('{https}', {{mode: 'no-cors', method: 'POST'}})")["url"] == f"{https}/"
        approval = guarded.held(
            work.exec, f"new Promise((done) => new WebSocket('{sockets.url}/a').onopen = () => done(1))"
        )
        assert (approval["url"], sockets.paths) == (f"{sockets.url}/", [])
        assert guarded.approve(approval)["value"] == 1 and until(lambda: sockets.paths) == ["/a"]
        site.route("/save", "saved")
        assert (
            guarded.approve(guarded.held(work.fetch, f"{site.origin}/save", method="POST", data="a"))["body"] == "saved"
        )


def test_a_policy_covers_the_pages_that_were_open_before_it(work, site, sockets):
    def proxy_flag():
        words = " ".join(psutil.Process(work.status()["browserPid"]).cmdline()).split()
        return next(word for word in words if word.startswith("--proxy-server"))

    site.route("/save", "saved")
    work.navigate(site.route("/app", "<p>app"))
    work.fetch(f"{site.origin}/login")
    assert "socks=" not in proxy_flag()
    assert work.policy("set", writes="deny")["restarted"] and "socks=" in proxy_flag()
    assert "user=ada" in work.fetch(f"{site.origin}/whoami")["body"]
    with pytest.raises(cloakctl.NotAllowed):
        work.exec("fetch('/save', {method: 'POST'})")
    assert "restarted" not in work.policy("set", allow=["POST /save"])
    assert work.fetch(f"{site.origin}/save", method="POST")["body"] == "saved"
    assert work.policy("set", clear=True)["restarted"] and "socks=" not in proxy_flag()
    assert len(site.hits("/save")) == 1


def test_it_does_not_open_where_it_cannot_be_enforced(cli, home, site):
    cli.ok("profiles", "create", "work")
    cli.ok("policy", "work", "set", "--writes", "deny")
    assert "write policy" in cli.fails("unsupported", "open", "work", "--endpoint", site.origin)["error"]
    assert not site.requests
    stored = home / "profiles/work/policy.json"
    for damage in ("", '{"format": 1}', stored.read_text().replace("deny", "Deny")):
        stored.write_text(damage)
        assert "--clear" in cli.fails("bad_format", "open", "work")["hint"]
    assert cli.ok("policy", "work", "set", "--clear", "--writes", "ask")["writes"] == "ask"
