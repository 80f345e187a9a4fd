"""A change in the background is journalled when the browser reports it. benchmarks/logins.py measures how soon."""

import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

import cloakctl
from tests.support.processes import kill, tree
from tests.support.stores import local_storage_folder
from tests.support.tokens import REFRESHES, refreshing_page
from tests.support.waiting import until

NO_SWEEP = """import sys
if "keeper" in sys.orig_argv:
    import keeper.supervisor
    keeper.supervisor._SWEEP_SECONDS = 3600
"""


@pytest.mark.parametrize("cookies", [0, 500])
def test_a_refreshed_token_needs_neither_a_call_nor_the_sweep(cli, home, site, tmp_path, cookies):
    (tmp_path / "sitecustomize.py").write_text(NO_SWEEP)
    env = {"PYTHONPATH": os.pathsep.join(filter(None, (str(tmp_path), os.environ.get("PYTHONPATH"))))}
    cli.ok("open", "work", "--create", "--allow-localhost", "--proxy", site.origin, env=env)
    work, journal = cloakctl.Profile("work", home=home), home / "profiles/work/logins.jsonl"
    if cookies:
        jar = [{"name": "c", "value": "1", "domain": f"site{number}.test"} for number in range(cookies)]
        (tmp_path / "jar.json").write_text(json.dumps(jar))
        work.state("load", str(tmp_path / "jar.json"))
    for number, way in enumerate(REFRESHES):
        site.release.clear()
        work.navigate(refreshing_page(site, way, f"fresh{number}"))
        until(lambda: len(site.hits("/go")) > number)  # noqa: B023
        site.release.set()
        until(lambda: f':"fresh{number}"' in journal.read_text())  # noqa: B023


def test_a_burst_of_writes_is_never_rolled_back_to_its_middle(work, site, home):
    work.navigate(site.page(""))
    work.exec("for (let n = 0; n <= 3000; n++) localStorage.token = n")
    kill(*(process.pid for process in tree(work.status()["pid"])))
    assert work.exec("localStorage.token")["value"] == "3000"


@pytest.mark.parametrize("before", ["", "localStorage.clear()", "delete localStorage.token"])
def test_a_tab_that_is_behind_another_never_rolls_the_journal_back(work, site, home, before):
    """Each renderer has its own copy of an origin's storage, and reports every tab's writes as they reach it."""
    url, journal = site.page(""), home / "profiles/work/logins.jsonl"
    site.route("/hold", lambda request: str(site.release.wait(30)))
    writer = work.navigate(url)["tab"]
    work.exec("localStorage.token = 0")
    behind = work.tabs("new", url=url)["id"]
    hold = "{ const request = new XMLHttpRequest(); request.open('GET', '/hold', false); request.send() }"
    with ThreadPoolExecutor() as pool:
        held = pool.submit(work.exec, hold, tab=behind)
        until(lambda: site.hits("/hold"))
        work.exec(f"{before}; for (let n = 1; n <= 900; n++) localStorage.token = n", tab=writer)
        promised = journal.stat().st_size
        site.release.set()
        held.result()
    until(lambda: work.exec("localStorage.token", tab=behind)["value"] == "900")
    later = [json.loads(line) for line in journal.read_bytes()[promised:].splitlines()]
    assert [line["storage"] for line in later if "storage" in line] == []
    work.exec("localStorage.token = 899", tab=behind)  # An old value is still taken when it is really written again.
    kill(*(process.pid for process in tree(work.status()["pid"])))
    assert work.exec("localStorage.token")["value"] == "899"


@pytest.mark.parametrize("again", ["one", None], ids=["an old value", "a second logout"])
def test_a_tab_that_reaches_a_repeated_value_has_not_caught_up(work, site, home, again):
    url, journal = site.page(""), home / "profiles/work/logins.jsonl"
    site.route("/hold", lambda request: str(site.release.wait(30)))
    writer = work.navigate(url)["tab"]
    work.exec("localStorage.token = 'first'")
    behind = work.tabs("new", url=url)["id"]
    repeated = f"localStorage.token = '{again}'" if again else "delete localStorage.token"
    hold = "{ const request = new XMLHttpRequest(); request.open('GET', '/hold', false); request.send() }"
    with ThreadPoolExecutor() as pool:
        held = pool.submit(work.exec, hold, tab=behind)
        until(lambda: site.hits("/hold"))
        for write in (
            repeated,
            "for (let n = 0; n < 900; n++) localStorage.token = n",
            repeated,
            "localStorage.end = 1",
        ):
            work.exec(write, tab=writer)
        promised = journal.stat().st_size
        site.release.set()
        held.result()
    until(lambda: work.exec("localStorage.end", tab=behind)["value"])
    later = [json.loads(line) for line in journal.read_bytes()[promised:].splitlines()]
    assert [line["storage"] for line in later if "storage" in line] == []


def test_a_large_store_is_journalled_by_what_changed(work, site, home):
    url, journal = site.page(""), home / "profiles/work/logins.jsonl"
    work.navigate(url)
    work.exec(r"for (let n = 0; n < 500; n++) localStorage[`ké${n}`] = '😀\ud800é'.repeat(100); 0")
    work.close()
    with journal.open("a") as file:  # The journal is wrong about one item, which only the whole store can show.
        print(json.dumps({"storage": {site.origin: {"ké7": "wrong"}}, "due": {site.origin: None}}), file=file)
    work.open(url=url)
    work.exec("localStorage.ké1 = 'changed'; delete localStorage.ké2; localStorage.added = 1")
    expected = work.exec("escape(JSON.stringify(Object.entries(localStorage).sort()))")["value"]
    kill(*(process.pid for process in tree(work.status()["pid"])))
    for path in local_storage_folder(home).iterdir():
        path.unlink()
    assert work.exec("escape(JSON.stringify(Object.entries(localStorage).sort()))")["value"] == expected
