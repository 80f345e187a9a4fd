"""Schedules, maps and past runs, through the page."""

import pytest

from tests.support.waiting import until
from tests.support.workflows import source

FETCH = """
while inputs["gate"] and not os.path.exists(inputs["gate"]):
    time.sleep(0.05)
if inputs["gate"] and (text := pathlib.Path(inputs["gate"]).read_text()):
    raise RuntimeError(text)
"""


@pytest.fixture(scope="module", autouse=True)
def workflow(server):
    server.open("work")
    server.client.wf_save("fetch", code=source(FETCH, inputs={"gate": {"type": "str", "default": ""}}))


def test_a_failing_schedule_is_read_paused_and_run_again(server, visit, tmp_path):
    (gate := tmp_path / "gate").write_text("<b>The site is down</b>")
    server.client.schedule_add("nightly", profile="work", workflow="fetch", set=[f"gate={gate}"], cron="0 3 1 1 *")
    operator = visit(server)
    row = operator.item("jobs", "nightly")
    operator.sees("Next run in", row)
    operator.press("Run now: nightly")
    operator.sees("<b>The site is down</b>", operator.item("needs-you", "nightly failed"))
    report = operator.follows("Report: fetch", role="link")
    operator.sees("<b>The site is down</b>", report)
    assert report.evaluate("origin") == "null"
    report.close()

    operator.press("Pause: nightly")
    operator.sees("Nothing needs you")
    assert server.client.schedule_show("nightly")["paused"]
    operator.press("Resume: nightly")
    operator.sees("Failing", row)

    gate.unlink()
    operator.press("Run now: nightly")
    operator.sees("Running", row)
    operator.view.close()  # The run goes on.
    (tmp_path / "empty").touch()
    (tmp_path / "empty").rename(gate)
    until(lambda: server.client.schedule_show("nightly")["lastOk"], 60)


def test_it_runs_the_schedules_that_are_due(server):
    server.client.schedule_add("often", profile="work", workflow="fetch", every="1s")
    assert until(lambda: server.client.schedule_show("often")["runs"], 60)[0]["trigger"] == "tick"
    server.client.schedule_rm("often")


def test_a_map_shows_its_progress_and_then_its_report(server, visit, tmp_path):
    (bad := tmp_path / "bad").write_text("No such order")
    (rows := tmp_path / "rows.jsonl").write_text(f'{{}}\n{{"gate": "{bad}"}}\n{{"gate": "{tmp_path}/last"}}\n')
    operator = visit(server)
    with server.cli.start("wf", "map", "fetch", "--inputs", rows, "--out", tmp_path / "out.jsonl") as mapping:
        try:
            operator.sees("2 of 3 rows, 1 failed", operator.item("jobs", "out.jsonl"))
        finally:
            (tmp_path / "last").touch()
            mapping.communicate(timeout=60)
    operator.sees("3 of 3 rows, 1 failed")
    operator.view.get_by_role("progressbar").wait_for(state="detached")
    with operator.context.expect_page() as report:
        operator.item("jobs", "3 of 3 rows").get_by_role("link").click()
    operator.sees("No such order", report.value)


def test_a_map_that_was_killed_is_not_under_way(server, tmp_path):
    (rows := tmp_path / "rows.jsonl").write_text(f'{{"gate": "{tmp_path}/never"}}\n')
    with server.cli.start("wf", "map", "fetch", "--inputs", rows, "--out", tmp_path / "out.jsonl") as mapping:
        try:
            until(lambda: server.call("dashboard-overview")["maps"], 60)
        finally:
            mapping.kill()
    assert server.call("dashboard-overview")["maps"] == []
