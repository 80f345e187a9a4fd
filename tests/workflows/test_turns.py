"""Runs that share a tab, maps that meet a broken site, and rows whose outcome is in doubt."""

import json
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

import cloakctl
from tests.support.portal import Portal
from tests.support.processes import kill
from tests.support.site import Response
from tests.support.waiting import until
from tests.support.workflows import results, source

ORDERS = """
ctx.navigate(inputs["url"])
ctx.fill_form({"Kunde": inputs["customer"], "Menge": 1}, "Bestellen", expect={"requests": ["POST /orders 3xx"]})
"""


@pytest.fixture
def portal(shared, site):
    made = Portal(site)
    shared.wf_save("order", code=source(ORDERS, inputs={"customer": "str", "url": {"default": made.url}}))
    return made


@pytest.fixture
def order(shared, portal, tmp_path):
    def run(count, **options):
        (tmp_path / "rows.csv").write_text("customer\n" + "".join(f"c{n}\n" for n in range(count)))
        return shared.wf_map("order", inputs=tmp_path / "rows.csv", out=tmp_path / "out", profile=["shared"], **options)

    return run


def customers(portal):
    return [customer for customer, _ in portal.orders]


def test_runs_on_one_tab_take_turns(shared, portal):
    shared.skill_save(
        "order",
        steps=[
            ["navigate", portal.url],
            ["act", "fill", "--label", "Kunde", "--text", "x"],
            ["act", "key", "--key", "Enter"],
        ],
    )
    with ThreadPoolExecutor(4) as pool:
        starts = (shared.wf_run, shared.wf_run, shared.wf_run, shared.skill_run)
        pairs = ("customer=a", "customer=b", "customer=c", "kunde=d")
        runs = list(pool.map(lambda start, pair: start("order", profile="shared", set=[pair]), starts, pairs))
    shared.skill_rm("order")

    assert [run["ok"] for run in runs] == [True] * 4
    assert sorted(portal.orders) == [("a", "1"), ("b", "1"), ("c", "1"), ("d", "")]


def test_a_replay_says_which_steps_took_a_new_value(shared, portal, page_cli):
    shared.skill_save("fills", steps=[["navigate", portal.url], ["act", "fill", "--label", "Kunde", "--text", "x"]])
    lines = page_cli.run("skill", "run", "fills", "--profile", "shared", "--set", "kunde=y").stdout.splitlines()
    shared.skill_rm("fills")
    assert [line.endswith("(run with --set kunde)") for line in lines[:2]] == [False, True]


def test_a_replay_that_ctrl_c_ended_is_counted(shared, page_cli, site):
    shared.skill_save("hangs", steps=[["navigate", site.route("/slow", lambda _: site.release.wait() and "")]])
    with page_cli.start("skill", "run", "hangs", "--profile", "shared") as caller:
        until(lambda: site.hits("/slow"))
        caller.send_signal(signal.SIGINT)
        caller.communicate()
    runs = shared.skill_show("hangs")["recentRuns"]
    shared.skill_rm("hangs")
    assert [(run["ok"], run["code"]) for run in runs] == [(False, "interrupted")]


def test_a_held_tab_refuses_others_until_its_run_is_gone(shared, portal, page, page_cli, site):
    body = f"""
        ctx.navigate({portal.url!r})
        import cloakctl; cloakctl.Profile('shared').exec('fetch(`/held`)')
        time.sleep(99)
    """
    shared.wf_save("holds", code=source(body))
    with page_cli.start("wf", "run", "holds", "--profile", "shared") as holder:
        try:
            until(lambda: site.hits("/held"))
            waited = shared.wf_run("order", profile="shared", set=["customer=a"], timeout=3)
            with pytest.raises(cloakctl.TabBusy, match="'holds'"):
                page.act("fill", label="Kunde", text="b")
            assert page.inspect("value", label="Kunde")["value"] == ""
        finally:
            kill(holder.pid)

    assert (waited["code"], waited["sent"]) == ("tab_busy", False)
    assert shared.wf_run("order", profile="shared", set=["customer=c"])["ok"] and customers(portal) == ["c"]


def test_a_map_stops_on_a_changed_site_and_retries_only_what_sent_nothing(shared, portal, order, tmp_path):
    portal.answer = Response("<p role=alert>Oje", 500)
    first = order(8, max_failures=1)
    portal.answer, portal.extra = None, "<input aria-label=Ort required>"
    second = order(8, resume=True)

    assert (first["failed"], first["remaining"], first["toSettle"]) == (1, 7, [0])
    assert (second["code"], second["failed"], second["remaining"]) == ("unexpected_outcome", 6, 2)
    portal.extra = ""
    trial = order(8, resume=True, limit=1)
    last = order(8, resume=True, retry_failed=True)

    assert (trial["remaining"], last["retried"], last["failed"], last["remaining"]) == (1, 5, 1, 0)
    assert shared.wf_settle(tmp_path / "out", to_do=[0])["toSettle"] == [] and order(8, resume=True)["ok"]
    assert sorted(customers(portal)) == [f"c{n}" for n in range(8)]
    assert [(line["index"], line["ok"]) for line in results(tmp_path / "out")] == [(n, True) for n in range(8)]


def test_rows_that_meet_a_handoff_remain(portal, order, page, tmp_path):
    page.handoff()
    try:
        paused = order(3, jobs=2)
    finally:
        page.handoff(done=True)

    assert (paused["code"], paused["failed"], paused["remaining"], results(tmp_path / "out")) == ("paused", 0, 3, [])
    assert order(3, resume=True)["ok"] and customers(portal) == ["c0", "c1", "c2"]


@pytest.mark.parametrize("is_resumed_first", [False, True])
def test_rows_that_were_cut_off_are_settled_with_a_verb(cli, save, tmp_path, is_resumed_first):
    body = "open(f'ran-{inputs[\"n\"]}', 'a').write('x')\nwhile not os.path.exists('go'): time.sleep(0.02)"
    save("holds", body, inputs={"n": "int"})
    (tmp_path / "rows.csv").write_text("n\n0\n1\n")
    argv = ("wf", "map", "holds", "--inputs", "rows.csv", "--out", "out", "--jobs", "2")
    with cli.start(*argv) as first:
        until(lambda: [path.read_text() for path in tmp_path.glob("ran-*")] == ["x", "x"])
        cli.fails("exists", "wf", "settle", "out", "--done", "0")
        kill(first.pid)
    (tmp_path / "go").touch()
    if is_resumed_first:
        assert json.loads(cli.run("--json", *argv, "--resume", "--retry-failed").stdout)["toSettle"] == [0, 1]

    assert [row["code"] for row in cli.ok("wf", "settle", "out")["toSettle"]] == ["outcome_unknown"] * 2
    cli.fails("not_found", "wf", "settle", "out", "--done", "0", "--to-do", "2")
    cli.ok("wf", "settle", "out", "--done", "0", "--to-do", "1")
    assert cli.ok(*argv, "--resume")["succeeded"] == 2
    assert [(tmp_path / f"ran-{n}").read_text() for n in (0, 1)] == ["x", "xx"]
    assert [line.get("settled") for line in results(tmp_path / "out")] == ["done", None]
    cli.fails("usage", "wf", "settle", "out", "--to-do", "1")


@pytest.mark.parametrize(
    ("step", "code"),
    [
        ("ctx.run_js(\"await fetch('/slow', {method: 'POST'})\")", "outcome_unknown"),
        ("ctx.fetch('/slow', data='a=1')", "outcome_unknown"),
        ("ctx.fetch('/slow')", "timeout"),
    ],
)
def test_a_timeout_in_a_step_that_may_write_is_unknown(shared, show, site, step, code):
    show("")
    site.route("/slow", lambda request: site.release.wait() and "")
    shared.wf_save("slow", code=source(step))
    run = shared.wf_run("slow", profile="shared", timeout=2)

    assert run["code"] == code and len(site.hits("/slow")) == 1


def test_a_form_that_a_restart_emptied_is_not_sent(client, save, work, site):
    portal = Portal(site)
    body = f"""
        ctx.navigate({portal.url!r})
        ctx.act("fill", label="Kunde", text="Ann", on="/orders/new")
        os.kill(ctx.status()["pid"], 9)
        while ctx.status()["state"] == "live": pass
        ctx.wait(text="Bestellung")
        ctx.act("click", name="Bestellen", on="/orders/new")
    """
    save("order", body)

    assert (client.wf_run("order", profile="work")["code"], portal.orders) == ("restarted", [])


def test_run_records_are_bounded(client, save, home, monkeypatch):
    monkeypatch.setattr("registry.runs.KEPT_RUNS", 3)
    monkeypatch.setattr("registry.runs.KEPT_OUTPUT_BYTES", 25_000)
    save("big", "return {'text': 'x' * 10_000}")
    stamps = [client.wf_log_run("big")["stamp"] for _ in range(5)]
    assert [run["stamp"] for run in client.wf_runs("big")["runs"]] == stamps[:1:-1]
    for _ in range(3):
        client.wf_run("big")

    assert (len(list(home.glob("workflows/big/runs/*"))), client.wf_show("big")["runs"]) == (4, 8)
