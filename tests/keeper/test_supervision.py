"""Crashes, sleep and upgrades: the profile comes back, the caller is told, and nothing is left behind."""

import concurrent.futures
import json
import shutil
import sys
import time
from pathlib import Path

import psutil
import pytest

import cloakctl
from tests.support.processes import (
    assert_none_left,
    command_lines,
    for_survivors,
    kill,
    renderer_pids,
    running,
    started_under,
    tree,
)
from tests.support.snapshots import ref
from tests.support.waiting import until


def test_twenty_opens_at_once_give_one_browser(cli, home):
    opens = [cli.start("open", "work", "--create", "--json") for _ in range(20)]
    results = [json.loads(process.communicate()[0]) for process in opens]
    assert len({(result["pid"], result["browserPid"]) for result in results}) == 1, results
    assert [result["reattached"] for result in results].count(False) == 1
    commands = command_lines(started_under(home))
    browsers = [pid for pid, command in commands.items() if "--user-data-dir" in command and "--type=" not in command]
    assert browsers == [results[0]["browserPid"]], commands


@pytest.mark.parametrize("victim", ["pid", "browserPid"])
def test_tabs_come_back_by_get_and_an_action_is_refused(work, site, victim):
    site.route("/sent", "<button onclick='fetch(`/hit`)'>Again</button>")
    work.navigate(site.page("<form method=post action=/sent><button>Send</button></form>"))
    work.act("click", role="button", name="Send")
    old = ref(work, "Again")
    first = work.tabs()["tabs"][0]["id"]
    second = work.tabs("new", url=site.route("/second", "<button onclick='fetch(`/hit`)'>Two</button>"))["id"]
    kill(work.status()[victim])

    with pytest.raises(cloakctl.StaleRef) as caught:
        work.act("click", ref=old, tab=first)
    assert caught.value.details["restarted"] is True
    assert [request.method for request in site.hits("/sent")] == ["POST", "GET"]
    assert len(site.hits("/second")) == 1
    assert {tab["id"] for tab in work.tabs()["tabs"]} == {first, second}
    with pytest.raises(cloakctl.Restarted):
        work.act("click", role="button", name="Two")
    assert int(ref(work, "Again", tab=first)[1:]) > int(old[1:])
    assert "restarted" not in work.snapshot()
    assert not site.hits("/hit")


def test_a_crashed_renderer_costs_only_a_reload(work, site):
    work.navigate(site.page("<p>still here</p>"))
    status = work.status()
    kill(*renderer_pids(status["browserPid"]))
    seen = work.snapshot()
    assert seen["restarted"] and "still here" in seen["snapshot"]
    assert work.status()["browserPid"] == status["browserPid"]


def test_a_browser_that_keeps_dying_keeps_being_relaunched(work, site):
    work.navigate(f"{site.origin}/login?session")
    for _ in range(3):
        dead = work.status()["browserPid"]
        kill(dead)
        until(lambda dead=dead: work.status().get("browserPid") not in (None, dead))
    work.navigate(f"{site.origin}/whoami")
    assert "user=ada" in work.read(format="text")["content"]
    assert not [child for child in psutil.Process(work.status()["pid"]).children() if not running(child)]


@pytest.mark.parametrize("state", ["spinning", "stopped"])
def test_nothing_outlives_a_killed_keeper(work, site, home, state):
    work.navigate(site.page(""))
    work.exec("void setTimeout(() => { while (true); }, 200)")
    status = work.status()
    family = tree(status["pid"])
    if state == "stopped":
        for_survivors(tree(status["browserPid"]), psutil.Process.suspend)
    kill(status["pid"])
    assert_none_left(home, seconds=5)
    assert not any(map(running, family))


def test_a_stuck_page_stalls_neither_other_tabs_nor_close(work, site, home):
    url = site.page("<button onclick='navigator.sendBeacon(`/began`); while (true);'>Spin</button>")
    stuck = work.navigate(url)["tab"]
    with concurrent.futures.ThreadPoolExecutor() as pool:
        click = pool.submit(work.act, "click", role="button", name="Spin", tab=stuck, timeout=100)
        until(lambda: site.hits("/began"))
        assert work.status()["live"]
        other = work.tabs("new", url=site.page("<p>other</p>", other_site=True))["id"]
        assert len(work.tabs()["tabs"]) == 2
        assert work.dialog("status", tab=stuck)["dialog"] is None
        waiting = pool.submit(work.run, "fetch('/waiting'); await new Promise(() => {})", tab=other, timeout=100)
        until(lambda: site.hits("/waiting"))
        assert work.close()["closed"]
        for call in (click, waiting):
            assert isinstance(call.exception(), cloakctl.OutcomeUnknown)
    assert_none_left(home)


def test_a_stopped_keeper_gives_errors_and_can_be_closed(work, site, cli):
    work.navigate(f"{site.origin}/login?session")
    psutil.Process(work.status()["pid"]).suspend()
    assert "close work" in cli.fails("timeout", "snapshot", "work", "--timeout", "0.1")["hint"]
    assert cli.ok("status", "work")["state"] == "unresponsive"
    assert cli.ok("close", "work")["closed"]
    cli.fails("not_open", "snapshot", "work")
    work.open(url=f"{site.origin}/whoami")
    assert "user=ada" in work.read(format="text")["content"]


def test_idle_sleep_frees_everything_and_wakes_signed_in(home, site):
    work = cloakctl.open(
        "work", home=home, create=True, allow_localhost=True, idle=3, url=f"{site.origin}/login?session"
    )
    work.navigate(f"{site.origin}/whoami")
    first, past_idle = work.open()["pid"], time.monotonic() + 4
    while time.monotonic() < past_idle:  # An `open` hands out an endpoint, so it counts as use. A `status` does not.
        assert work.open()["pid"] == first
    until(lambda: work.status()["state"] == "asleep")
    until(lambda: not started_under(home))
    page = work.read(format="text")
    assert "user=ada" in page["content"]
    assert (page["restarted"], page["restartReason"]) == (True, "idle")


def test_a_tab_outlives_its_callers(cli, work, site):
    cli.ok("navigate", "work", site.page("<input aria-label=Note>"))
    cli.ok("act", "work", "fill", "--label", "Note", "--text", "half done")
    assert cli.ok("open", "work")["reattached"] is True
    assert cli.ok("inspect", "work", "value", "--label", "Note")["value"] == "half done"


@pytest.fixture
def old_install(cli, tmp_path):
    """A copy of this release that calls itself an older one."""
    root = tmp_path / "old"
    for package in ("bridge", "cloakctl", "keeper", "registry"):
        shutil.copytree(Path(cloakctl.__file__).parents[1] / package, root / package)
    (root / "cloakctl/version.py").write_text('__version__ = "0.0.1"\n')
    old = type(cli)(cli.home, root)
    old.command = [sys.executable, "-m", "cloakctl"]
    return old


def test_an_upgrade_restarts_the_keeper_once_with_the_login(cli, old_install, site):
    first = old_install.ok("open", "work", "--create", "--allow-localhost", "--url", f"{site.origin}/login?session")
    old_install.ok("navigate", "work", f"{site.origin}/whoami")

    (old_install.cwd / "cloakctl/version.py").write_text('__version__ = "0.0.1"  # Installed again.\n')
    assert old_install.ok("exec", "work", "1")["restartReason"] == "upgrade"
    page = cli.ok("read", "work", "--text")
    assert page["restartReason"] == "upgrade" and "user=ada" in page["content"]
    upgraded = cli.ok("status", "work")["pid"]
    assert upgraded != first["pid"]
    assert "restarted" not in old_install.ok("exec", "work", "1")
    assert cli.ok("status", "work")["pid"] == upgraded


def test_a_timed_out_submit_is_unknown_and_is_never_sent_again(work, site, cli):
    site.route("/slow", lambda _: site.release.wait() and "<p>done</p>")
    work.navigate(site.page("<form method=post action=/slow><button>Pay</button></form>"))
    cli.fails("outcome_unknown", "act", "work", "click", "--role", "button", "--timeout", "3")
    site.release.set()
    assert work.wait(text="done")["matched"]
    assert len(site.hits("/slow")) == 1


def test_a_request_id_acts_once_though_the_client_or_the_keeper_dies(work, site, cli):
    site.route("/slow", lambda _: site.release.wait() and "<p>done</p>")
    form = site.page("<form method=post action=/slow><button>Pay</button></form>")
    work.navigate(form)
    click = ("act", "work", "click", "--role", "button", "--request-id")
    with cli.start(*click, "pay-1") as dropped:
        until(lambda: site.hits("/slow"))
        dropped.kill()
    site.release.set()
    first = cli.ok(*click, "pay-1")
    assert first["navigated"] and len(site.hits("/slow")) == 1

    site.release.clear()
    work.navigate(form)
    with cli.start(*click, "pay-2", "--json") as cut_off:
        until(lambda: len(site.hits("/slow")) == 2)
        kill(work.status()["pid"])
        assert json.loads(cut_off.communicate()[0])["code"] == "outcome_unknown"
    cli.fails("outcome_unknown", *click, "pay-2")
    assert cli.ok(*click, "pay-1") == first
    cli.fails("usage", "exec", "work", "1", "--request-id", "pay-1")
    assert len(site.hits("/slow")) == 2


def test_a_request_id_is_for_one_call(show, page_cli, tmp_path):
    page, once = show(""), ("--request-id", tmp_path.name)
    first = page_cli.ok("exec", "shared", "note('a')", *once)
    assert page.exec("note('a')", request_id=tmp_path.name, timeout=9, isolated=False) == first
    assert "other arguments" in page_cli.fails("usage", "exec", "shared", "note('b')", *once)["error"]
    page_cli.fails("usage", "exec", "shared", "note('c')", "--request-id", "")
    assert page.exec("notes")["value"] == ["a"]

    page_cli.ok("skill", "save", "once", "--description", "one", *once)
    page_cli.fails("usage", "skill", "save", "once", "--description", "two", *once)
    page_cli.ok("skill", "rm", "once")


def test_an_endless_script_or_load_times_out_and_frees_the_tab(work, site):
    work.navigate(site.page("<p>here</p>"))
    with pytest.raises(cloakctl.OutcomeUnknown):
        work.exec("while (true);", timeout=1)
    assert work.exec("1 + 1")["value"] == 2
    with pytest.raises(cloakctl.OutcomeUnknown):
        work.navigate(site.route("/never", lambda _: site.release.wait() and ""), timeout=1)
    assert "here" in work.snapshot()["snapshot"]


def test_deleting_the_home_leaves_no_keeper(work, home):
    shutil.rmtree(home / "runtime")
    assert_none_left(home, seconds=15)
