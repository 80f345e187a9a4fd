"""What the release at commit 023483a stored still opens and runs.

That release wrote `format_1/`: it recorded two skills, promoted one, and was killed during row 2 of a map.
"""

import re
import shutil
from pathlib import Path

import pytest

import cloakctl
from tests.support.portal import Portal
from tests.support.workflows import results


@pytest.fixture
def old(work, home, site, tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).with_name("format_1"), home, dirs_exist_ok=True)
    for entry in home.glob("*/*/entry.json"):
        entry.write_text(re.sub(r"http://127\.0\.0\.1:\d+", site.origin, entry.read_text()))
    monkeypatch.chdir(tmp_path)
    for name in ("rows.csv", "out.jsonl", "out.jsonl.started"):
        (home / name).rename(tmp_path / name)
    return cloakctl.Client(home=home)


def test_its_skills_run_as_before_and_say_that_nothing_was_checked(old, site):
    portal = Portal(site)
    site.route("/list", "<table><tr><td>Bo<td>5.00<td><button onclick=\"fetch('/paid')\">Pay</button></table>")
    run = old.skill_run("order", profile="work")

    assert (run["ok"], run["checked"]) == (True, False) and "Nothing was checked" in run["notice"]
    assert old.skill_run("order", profile="work", set=["kunde=Bo"])["ok"]
    assert portal.orders == [("ACME", "3"), ("Bo", "3")]
    assert old.skill_run("pay", profile="work")["ok"] and len(site.hits("/paid")) == 1
    assert [run["ok"] for run in old.skill_show("order")["recentRuns"]] == [True] * 3


def test_its_workflow_keeps_its_defaults_and_a_map_warns_of_them(old, site, tmp_path):
    portal = Portal(site)
    (tmp_path / "misspelt.csv").write_text("kunde,mengen\nAnn,7\n")
    (tmp_path / "short.csv").write_text("kunde,menge\nAnn,7\nExported on Monday\n")

    assert old.wf_run("order-promoted", profile="work")["ok"] and old.wf_runs("order-promoted")["total"] == 2
    (warning,) = old.wf_map("order-promoted", inputs="misspelt.csv", out="new.jsonl", profile=["work"])["warnings"]
    assert "'menge'" in warning and "--column menge=mengen" in warning
    with pytest.raises(cloakctl.Usage, match="line 3"):
        old.wf_map("order-promoted", inputs="short.csv", dry_run=True)
    assert portal.orders == [("ACME", "3"), ("Ann", "3")]


def test_its_unfinished_map_resumes_and_repeats_no_row_that_may_have_been_sent(old, site, tmp_path):
    portal = Portal(site)
    files = {"inputs": "rows.csv", "out": "out.jsonl", "profile": ["work"], "resume": True}
    summary = old.wf_map("order-promoted", retry_failed=True, **files)

    assert (summary["inFlight"], summary["toSettle"], portal.orders) == ([2], [1, 2], [("Di", "4")])
    old.wf_settle("out.jsonl", to_do=[1], done=[2])
    assert old.wf_map("order-promoted", **files)["ok"] and portal.orders[1:] == [("Bo", "2")]
    assert [line["index"] for line in results(tmp_path / "out.jsonl")] == [0, 1, 2, 3]
