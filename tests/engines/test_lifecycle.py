"""The login, the network policy and the process tree, on every engine."""

import contextlib
import os
import signal

import pytest

import cloakctl
from tests.support.processes import assert_none_left, command_lines, kill, tree
from tests.support.proxies import PASSWORD, tinyproxy
from tests.support.site import redirect
from tests.support.waiting import until

STORED = "<script>seen = localStorage.token ?? null</script>"


def login_at(profile, site):
    """The cookie that the server gets, and the token that the page's first script sees."""
    profile.navigate(site.route("/stored", STORED))
    return site.hits("/stored")[-1].cookies.get("sid"), profile.exec("seen")["value"]


@pytest.mark.timeout(400)
def test_a_profile_is_the_same_after_a_close_and_after_each_kind_of_kill(build, home, site, monkeypatch):
    """It is one story because a launch is the dearest step."""
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    work = build.open(home)
    assert work.exec("new Date(0).getHours()")["value"] == 9
    work.navigate(site.origin + "/login?session")
    # Stored on the way out, as the last page of a sign-in does it.
    leave = f"localStorage.token = 'abc'; location = '{site.page('<p>landed', other_site=True)}'"
    if build.engine == "obscura":  # It shows a page's storage only while that page is open.
        work.exec("localStorage.token = 'abc'")
    work.exec(leave)
    work.wait(text="landed")
    work.close()

    before = len(site.requests)
    monkeypatch.setenv("TZ", "America/Lima")  # A later caller's must not show.
    work = build.open(home)
    assert len(site.requests) == before
    assert login_at(work, site) == ("ada", "abc")
    assert work.exec("new Date(0).getHours()")["value"] == 9

    work.navigate(site.origin + "/login?user=grace")
    work.exec("localStorage.token = 'def'")
    first = work.status()["browserPid"]
    kill(*(process.pid for process in tree(first)))
    until(lambda: work.status()["browserPid"] not in (None, first), 60)
    assert work.snapshot()["restarted"]
    assert login_at(work, site) == ("grace", "def")

    work.navigate(site.origin + "/logout")
    work.exec("localStorage.clear()")
    kill(*(process.pid for process in tree(work.status()["pid"])))
    assert login_at(work, site) == (None, None)

    status = work.status()
    os.kill(status["browserPid"], signal.SIGSTOP)  # A stopped browser notices nothing by itself.
    kill(status["pid"])
    assert_none_left(home, 10)


@pytest.fixture
def proxy(tmp_path):
    with contextlib.closing(tinyproxy(tmp_path)) as server:
        yield server


def test_the_network_policy_holds_and_a_dead_proxy_is_never_gone_around(build, home, site, proxy, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "*")
    monkeypatch.setenv("no_proxy", "*")
    work = build.open(home, allowed_origins=[site.origin], proxy=proxy.url())
    outside = site.route("/outside", "<p>outside</p>").replace(site.origin, site.other_origin)
    with pytest.raises(cloakctl.NetworkPolicy):
        work.navigate(site.route("/hop", redirect(outside)))
    work.navigate(site.page(f"<iframe src={outside}></iframe><script src={outside}></script>"))
    work.run(
        "await fetch(arg, {mode: 'no-cors'}).catch(() => {});"
        "await new Promise((done) => { new WebSocket(arg.replace('http', 'ws')).onclose = done })",
        arg=outside,
    )
    assert not site.hits("/outside")
    status = work.status()
    commands = command_lines(tree(status["pid"]))
    assert status["browserPid"] in commands and not any(PASSWORD in command for command in commands.values())
    proxy.close()
    with pytest.raises(cloakctl.Network, match="proxy"):
        work.navigate(site.route("/direct", "<p>direct</p>"))
    assert not site.hits("/direct")


@pytest.mark.parametrize("build", ["lightpanda"], indirect=True)
def test_a_script_that_never_yields_costs_a_light_engine_only_a_restart(build, home, site):
    work = build.open(home)
    work.navigate(site.origin + "/login?session")
    with pytest.raises(cloakctl.OutcomeUnknown):
        work.exec("while (true);", timeout=1)
    assert login_at(work, site) == ("ada", None)
