"""Adding schedules, and what their runs do."""

import csv
import json
from datetime import UTC, datetime

import pytest

import cloakctl
from tests.support.marks import needs_apps
from tests.support.portal import Portal
from tests.support.servers import listening
from tests.support.site import Response
from tests.support.waiting import until
from tests.support.workflows import results, source


def test_a_run_opens_a_closed_profile_and_closes_it_again(closed, site):
    url = site.route("/report", "<title>Report</title>")
    flags = ("--profile", "work", "--workflow", "visit", "--every", "1h", "--tz", "UTC")
    added = closed.cli.ok("schedule", "add", "hourly", *flags, "--set", f"url={url}?{{date}}", "--out", "{date}/r.json")
    assert len(added["next"]) == 3 and "schedule install" in added["notice"]
    assert "Nothing runs `schedule tick`" in closed.problems()

    assert closed.tick() == [("hourly", True)]
    assert closed.tick() == []
    (run,) = closed.runs("hourly")
    day = run["at"][:10]
    assert [list(hit.query) for hit in site.hits("/report")] == [[day]]
    assert json.loads((closed.folder / day / "r.json").read_text()) == {"title": "Report"}
    assert closed.work.status()["state"] == "closed"
    (listed,) = closed.client.schedule_list()["schedules"]
    assert (listed["lastRun"], listed["lastOk"], listed["paused"]) == (run["at"], True, False)
    assert (datetime.fromisoformat(listed["next"]) - datetime.fromisoformat(run["at"])).seconds == 3600


@needs_apps
def test_a_profile_that_someone_began_to_use_meanwhile_stays_open(closed, site):
    closed.add("slow", site.route("/slow", lambda _: site.release.wait() and "done"))
    with closed.cli.start("schedule", "tick") as tick:
        until(lambda: site.hits("/slow"))
        closed.work.navigate(mine := site.page("mine"))
        site.release.set()
        tick.communicate()
    assert closed.runs("slow")[0]["ok"]
    assert [tab["url"] for tab in closed.work.tabs()["tabs"]] == [mine]


def test_a_skill_and_a_map_leave_an_open_profile_as_it_was(server, site):
    portal = Portal(site)
    server.client.skill_record("order", profile="work")
    portal.order_in(server.work)
    server.client.skill_stop()
    before = server.work.tabs()["tabs"]
    (server.folder / "rows.csv").write_text(f"Address\n{site.page('', 'A')}\n{site.page('', 'B')}\n")
    common = ("--profile", "work", "--every", "1d")
    server.cli.ok("schedule", "add", "order", *common, "--skill", "order", "--set", "kunde=Globex")
    rows = ("--inputs", "rows.csv", "--column", "url=Address", "--out", "titles-{date}.jsonl")
    server.cli.ok("schedule", "add", "titles", *common, "--workflow", "visit", *rows)

    assert server.tick() == [("order", True), ("titles", True)]
    assert portal.orders == [("ACME", "3"), ("Globex", "3")]
    assert server.client.schedule_run("titles")["rows"]["succeeded"] == 2
    files = list(server.folder.glob("titles-*.jsonl"))  # The second run of a day replaces nothing.
    assert [[row["outputs"]["title"] for row in results(file)] for file in files] == [["A", "B"]] * 2
    assert server.work.tabs()["tabs"] == before


def test_a_single_run_can_end_in_a_spreadsheet(server, site):
    server.add("job", url := site.page("", "=1+1"), out=str(server.folder / "latest.csv"))
    assert server.tick() == [("job", True)]
    (row,) = csv.DictReader((server.folder / "latest.csv").read_text("utf-8-sig").splitlines())
    assert (row["url"], row["title"]) == (url, "'=1+1")
    assert not list(server.folder.glob(".cloakctl-*"))


@pytest.mark.parametrize("kind", ["skill", "workflow"])
@needs_apps
def test_the_tabs_that_a_run_opens_are_closed(server, site, kind):
    url = site.page(f"<a href={site.page('popup')} target=_blank>Open</a>")
    steps = [["tabs", "new", "--url", url], ["act", "click", "--role", "link"]]
    server.client.skill_save("tabs", steps=[{"cmd": step} for step in steps])
    server.client.wf_save("tabs", code=source(f"ctx.tab_new({url!r}); ctx.act('click', role='link'); return {{}}"))
    before = server.work.tabs()["tabs"]
    server.client.schedule_add("tabs", profile="work", every="1h", **{kind: "tabs"})
    assert server.tick() == [("tabs", True)]
    assert server.work.tabs()["tabs"] == before

    (server.client.skill_rm if kind == "skill" else server.client.wf_rm)("tabs")
    assert f"needs {kind} tabs, which no longer exists" in server.problems()


@needs_apps
def test_an_engine_with_one_tab_is_used_only_if_that_loses_no_page(server, site):
    with cloakctl.open("light", home=server.home, create=True, engine="lightpanda", allow_localhost=True) as light:
        light.navigate(site.page("mine"))
        server.add("job", site.route("/job", "ok"), profile="light")
        assert server.client.schedule_run("job")["code"] == "tab_busy"
        light.close()
    assert server.client.schedule_run("job")["ok"] and len(site.hits("/job")) == 1
    assert light.status()["state"] == "closed"


def test_a_paused_schedule_runs_only_by_hand(server, site):
    server.add("job", site.route("/job", Response("down", 500)))
    assert server.client.schedule_pause("job")["next"] is None
    assert server.tick() == [] and not site.hits("/job")
    failed = server.cli.run("--json", "schedule", "run", "job")
    assert failed.returncode == 1 and "down" in json.loads(failed.stdout)["error"]
    assert not server.client.schedule_resume("job")["paused"]
    assert "The last run of schedule 'job' failed" in server.problems()
    assert server.client.schedule_rm("job")["existed"] and not server.client.schedule_rm("job")["existed"]


def test_a_run_waits_for_a_person_to_finish(server, site):
    server.add("job", site.route("/job", "ok"))
    server.work.handoff()
    try:
        assert server.client.schedule_tick()["ran"][0]["postponed"]
    finally:
        server.work.handoff(done=True)
    assert server.runs("job") == [] and not site.hits("/job")
    assert server.tick() == [("job", True)]


def test_secrets_reach_the_run_and_are_not_stored_in_the_clear(server, site):
    body = "ctx.navigate(inputs['url']); ctx.fetch(inputs['url'], method='POST', data=inputs['pin'] + inputs['token'])"
    secret = {"type": "str", "secret": True}
    server.client.wf_save(
        "post", code=source(body + "; return {}", inputs={"url": "str", "pin": secret, "token": secret})
    )
    flags = ("--profile", "work", "--workflow", "post", "--every", "1h", "--set", f"url={site.route('/post', 'ok')}")
    env = {"CLOAKCTL_SECRET_TOKEN": "tok-99731"}
    added = server.cli.ok("schedule", "add", "post", *flags, "--set", "pin=pin-44120", env=env)
    assert added["encrypted"] == ["pin", "$CLOAKCTL_SECRET_TOKEN"]
    # As under cron, which passes on neither the secret nor where the key is.
    ran = server.cli.ok("schedule", "tick", env={"CLOAKCTL_KEY_FILE": "", "HOME": str(server.folder)})["ran"]
    assert ran[0]["ok"], str(ran)
    assert site.hits("/post")[-1].body == b"pin-44120tok-99731"
    stored = "".join(path.read_text() for path in server.home.glob("schedules/*")) + str(server.runs("post"))
    assert "pin-44120" not in stored and "tok-99731" not in stored


@pytest.mark.parametrize(
    ("flags", "error", "says"),
    [
        ({"workflow": None}, cloakctl.Usage, "exactly one"),
        ({"keep_alive": True}, cloakctl.Usage, "exactly one"),
        ({"workflow": "vist"}, cloakctl.NotFound, "wf list"),
        ({"profile": "play"}, cloakctl.NoProfile, "play"),
        ({"cron": "0 9 * * *", "every": "1h"}, cloakctl.Usage, "either"),
        ({"set": []}, cloakctl.Usage, "url"),
        ({"set": ["url=x", "ulr=x"]}, cloakctl.Usage, "ulr"),
        ({"out": "{day}.json"}, cloakctl.Usage, "{date}"),
        ({"out": "missing/out.json"}, cloakctl.NotFound, "mkdir"),
        ({"out": "{date}.xls"}, cloakctl.Usage, ".xlsx"),
        ({"out": "kept.json"}, cloakctl.Exists, "--overwrite"),
        ({"inputs": "kept.json"}, cloakctl.Usage, "--out"),
        ({"inputs": "missing.csv", "out": "{date}.jsonl"}, cloakctl.NotFound, "missing.csv"),
        ({"jobs": 2}, cloakctl.Usage, "--inputs"),
        ({"env": ["TOKEN=hunter2"]}, cloakctl.Usage, "name of a variable"),
        ({"workflow": None, "keep_alive": True, "set": []}, cloakctl.Usage, "--save"),
    ],
)
def test_what_would_fail_at_night_is_refused_now(server, monkeypatch, flags, error, says):
    monkeypatch.chdir(server.folder)
    (server.folder / "kept.json").write_text("{}")
    with pytest.raises(error) as caught:
        server.add("job", "x", **flags)
    assert says in f"{caught.value.message} {caught.value.hint}" and "hunter2" not in str(caught.value.document())
    assert server.client.schedule_list()["schedules"] == []


def test_a_name_is_replaced_only_on_request(server):
    server.add("job", "x")
    with pytest.raises(cloakctl.Exists):
        server.add("job", "y")
    added = server.add("job", "y", cron="0 9 * * mon", tz="Asia/Tokyo", overwrite=True)
    times = [datetime.fromisoformat(each) for each in added["next"]]
    assert [f"{each:%a %H:%M %z}" for each in times] == ["Mon 09:00 +0900"] * 3 and times[0] > datetime.now(UTC)
    assert server.client.schedule_show("job")["set"] == ["url=y"]


def test_a_damaged_schedule_stops_no_other(server, site, webhook):
    server.channel("hook", webhook.url)
    server.add("good", site.page(""))
    good = json.loads((server.home / "schedules/good.json").read_text())
    damaged = {
        "cut": '{"format": 1, "jo',
        "list": "[]",
        "zone": json.dumps({**good, "timing": {"tz": "X", "every": "1h"}}),
    }
    for name, text in damaged.items():
        (server.home / f"schedules/{name}.json").write_text(text)
    ticked = server.client.schedule_tick()
    assert [run["ok"] for run in ticked["ran"]] == [True]
    assert [(each["name"], each["code"]) for each in ticked["problems"]] == [(name, "bad_format") for name in damaged]
    assert server.tick() == []
    server.wait_for_delivery()
    assert [each["title"] for each in webhook.messages] == [f"cloakctl: {name} cannot run" for name in damaged]
    assert "zone.json is damaged" in server.problems()


def test_serve_ticks_by_itself_and_lets_no_client_do_so(closed, site):
    with listening(closed.cli, "serve") as http:
        closed.add("job", site.route("/job", "ok"))
        until(lambda: closed.runs("job"), 60)
        assert http.post("schedule list", {})[1]["schedules"][0]["lastOk"]
        assert http.post("schedule tick", {})[1]["code"] == "not_allowed"
        closed.add("far", "x", cron="@yearly", out=str(closed.folder / "far.json"))
        assert http.post("schedule run", {"name": "far"})[1]["code"] == "not_allowed" and not closed.runs("far")
    assert len(site.hits("/job")) == 1
