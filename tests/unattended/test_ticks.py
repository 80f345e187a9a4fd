"""Ticks that race, runs that are killed, and clocks that change."""

import json
from datetime import UTC, datetime

import psutil
import pytest

from tests.support.marks import needs_apps
from tests.support.processes import kill, tree
from tests.support.shell import Shell
from tests.support.waiting import until


@pytest.fixture
def slow(site):
    return site.route("/slow", lambda _: site.release.wait() and "done")


def test_racing_ticks_start_a_run_once_and_runs_never_overlap(server, site, slow):
    server.add("slow", slow, every="1s")
    ticks = [server.cli.start("--json", "schedule", "tick") for _ in range(5)]
    until(lambda: site.hits("/slow") and sum(tick.poll() is None for tick in ticks) == 1, 60)
    assert server.client.schedule_show("slow")["running"]
    server.cli.fails("profile_busy", "schedule", "run", "slow")
    assert server.tick() == []
    site.release.set()
    ran = [run["ok"] for tick in ticks for run in json.loads(tick.communicate()[0])["ran"]]
    assert ran == [True] and len(site.hits("/slow")) == 1


@pytest.mark.parametrize("victim", ["tick", "run", "all"])
def test_a_killed_run_is_recorded_told_and_not_repeated(server, site, slow, webhook, victim):
    server.channel("hook", webhook.url)
    server.add("slow", slow)
    before = server.work.tabs()["tabs"]
    with server.cli.start("schedule", "tick") as tick:
        until(lambda: site.hits("/slow"))
        chosen = {"tick": [tick], "run": psutil.Process(tick.pid).children(), "all": tree(tick.pid)}[victim]
        kill(*(process.pid for process in chosen))
        assert "Traceback" not in tick.communicate()[1]

    assert server.tick() == []
    (run,) = server.runs("slow")
    assert (run["ok"], run["killed"], run["code"]) == (False, True, "outcome_unknown")
    server.wait_for_delivery()
    assert ["killed" in each["message"] for each in webhook.messages] == [True]
    until(lambda: server.work.tabs()["tabs"] == before)
    assert len(site.hits("/slow")) == 1


@needs_apps
def test_the_next_tick_closes_a_profile_that_a_killed_run_had_opened(closed, site, slow):
    closed.add("slow", slow)
    with closed.cli.start("schedule", "tick") as tick:
        until(lambda: site.hits("/slow"))
        kill(tick.pid, *(child.pid for child in psutil.Process(tick.pid).children()))
    assert closed.client.schedule_list()["schedules"][0]["lastOk"] is False
    assert closed.tick() == []
    until(lambda: closed.work.status()["state"] == "closed")


@needs_apps
def test_a_changed_clock_neither_skips_nor_doubles_a_run(server, site):
    def at(utc, *argv):
        shell = Shell(server.home, server.folder)
        ahead = (datetime.fromisoformat(utc).replace(tzinfo=UTC) - datetime.now(UTC)).total_seconds()
        shell.command[:0] = ["faketime", "-m", "-f", f"{ahead:+.0f}"]
        return shell.ok("schedule", *argv)

    job = ("--profile", "work", "--workflow", "visit", "--set", f"url={site.route('/job', 'ok')}?{{date}}")
    added = at("2027-10-30T12:00", "add", "nightly", *job, "--cron", "30 2 * * *", "--tz", "Europe/Berlin")
    assert added["next"][:2] == ["2027-10-31T02:30:00+02:00", "2027-11-01T02:30:00+01:00"]
    for utc, runs in (
        ("2027-10-31T00:31", 1),
        ("2027-10-31T01:31", 0),  # It is 02:31 for the second time.
        ("2027-10-31T00:31", 0),  # The clock was set back.
        ("2027-11-09T12:00", 1),  # Nine were missed.
        ("2027-11-09T12:01", 0),
    ):
        assert len(at(utc, "tick")["ran"]) == runs, utc
    assert [list(hit.query) for hit in site.hits("/job")] == [["2027-10-31"], ["2027-11-09"]]
