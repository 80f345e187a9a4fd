"""Whatever gets stuck or is cut off, the caller gets an answer, and the records say what happened."""

import asyncio
import json
import os
import signal
import socket
import subprocess
import sys
import threading
from types import SimpleNamespace

import filelock
import psutil
import pytest

import cloakctl
from cloakctl.contract.options import OpenOptions
from keeper.egress import dial
from registry import requests
from registry.home import Home
from tests.support.processes import for_survivors, kill, tree
from tests.support.shell import CLOAKCTL
from tests.support.waiting import until

SHELL = ("--create", "--allow-localhost", "--browser", "chromium-headless-shell")


def patched(folder, code):
    """An environment in which keepers run this first."""
    (folder / "sitecustomize.py").write_text(f"import sys\nif 'keeper' in sys.orig_argv:\n  {code}\n")
    return {"PYTHONPATH": str(folder)}


def test_a_bug_in_the_supervisor_ends_the_keeper_and_the_next_call_starts_another(cli, home, site, tmp_path):
    env = patched(tmp_path, "import keeper.logins.capture as c; c.LoginManager.keep_tabs = lambda *_: 1 / 0")
    first = cli.ok("open", "work", *SHELL, env=env)["pid"]
    until(lambda: not cli.ok("status", "work")["live"])
    assert cli.ok("exec", "work", "1")["restarted"] and cli.ok("status", "work")["pid"] != first
    log = home / "profiles/work/keeper.log"
    assert "ZeroDivisionError" in log.read_text()
    log.write_text("")


def test_open_keeps_its_deadline_while_the_browser_is_stuck(cli):
    browser = tree(cli.ok("open", "work", *SHELL)["browserPid"])
    for_survivors(browser, psutil.Process.suspend)
    cli.fails("timeout", "open", "work", "--timeout", 1)
    for_survivors(browser, psutil.Process.resume)


def test_a_lookup_that_hangs_times_out_and_delays_nothing_else(monkeypatch):
    release = threading.Event()
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: release.wait() and [])
    monkeypatch.setattr(dial, "LOOKUP_SECONDS", 0.2)
    dialer = dial.Dialer(SimpleNamespace(options=OpenOptions(), profile=SimpleNamespace(name="work")))

    async def run():
        lookups = [dialer.connect(f"host{number}.test", 80) for number in range(40)]
        try:
            failures = await asyncio.gather(*lookups, return_exceptions=True)
            assert await asyncio.wait_for(asyncio.to_thread(str, "free"), 10) == "free"
        finally:
            release.set()
        return failures

    assert all(isinstance(each, cloakctl.Network) and "within" in each.message for each in asyncio.run(run()))


def test_close_all_goes_on_past_a_failure_and_says_what_it_closed(cli, home):
    cli.ok("profiles", "create", "a-locked")
    cli.ok("open", "work", *SHELL)
    with filelock.FileLock(home / "runtime" / "a-locked.lock"):
        error = cli.fails("profile_busy", "close", "--all", "--timeout", 4)
    assert (error["profiles"], [each["profile"] for each in error["failed"]]) == (["work"], ["a-locked"])
    assert cli.ok("status", "work")["state"] == "closed"


def test_popups_count_against_the_tab_limit(cli, site, tmp_path):
    env = patched(tmp_path, "import cloakctl.contract.browser.keeper as k; k.MAX_TABS = 3")
    cli.ok(
        "open",
        "work",
        *SHELL,
        "--url",
        site.page("<button onclick='popups.push(window.open())'>Open</button>"),
        env=env,
    )
    cli.ok("exec", "work", "popups = []")
    results = [cli.ok("act", "work", "click", "--role", "button") for _ in range(3)]
    assert ["newTab" in result for result in results] == [True, True, False]
    assert "may have 3" in results[2]["notice"]
    cli.ok("wait", "work", "--fn", "popups[2].closed")
    assert len(cli.ok("tabs", "work")["tabs"]) == 3


def test_a_request_id_that_ctrl_c_cut_off_is_not_still_running(home, site):
    work = cloakctl.open("work", home=home, create=True, allow_localhost=True, browser="chromium-headless-shell")
    url = site.route("/slow", lambda _: os.kill(os.getpid(), signal.SIGINT) or (site.release.wait() and ""))
    with pytest.raises(KeyboardInterrupt):
        work.open(url=url, request_id="once")
    with pytest.raises(cloakctl.OutcomeUnknown, match="cut off"):
        work.open(url=url, request_id="once", timeout=5)


def test_ctrl_c_while_the_mcp_server_loads_is_quiet(cli, tmp_path):
    (tmp_path / "orjson.py").write_text("import os, signal\nos.kill(os.getpid(), signal.SIGINT)\nsignal.pause()")
    done = subprocess.run(
        [sys.executable, f"{CLOAKCTL}-mcp"],
        env=cli.environment({"PYTHONPATH": str(tmp_path)}),
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    assert (done.returncode, done.stderr) == (130, b"")


def test_a_command_whose_keeper_died_is_audited(cli, site):
    keeper = cli.ok("open", "work", *SHELL, "--url", site.page(""))["pid"]
    site.route("/slow", lambda _: site.release.wait() and "")
    with cli.start("--json", "run", "work", "await fetch('/slow')") as running:
        until(lambda: site.hits("/slow"))
        kill(*(process.pid for process in tree(keeper)))
        assert json.loads(running.communicate()[0])["code"] == "outcome_unknown"
    assert "outcome_unknown" in str(cli.ok("audit", "work"))


def test_request_records_stay_bounded_and_are_seldom_listed(tmp_path, monkeypatch):
    listed, iterdir = [], type(tmp_path).iterdir
    monkeypatch.setattr(type(tmp_path), "iterdir", lambda path: listed.append(path) or iterdir(path))
    monkeypatch.setattr(requests, "KEPT", 50)
    for number in range(600):
        assert requests.RequestRecord(Home(tmp_path), None, str(number), "status").claim()
    assert len(listed) < 40 and 50 <= len(os.listdir(tmp_path / "runtime" / "requests")) < 200
