"""Damaged, newer and copied files, and a full disk: none locks the user out or misleads them."""

import json
import re
import resource
import subprocess
from pathlib import Path

import psutil
import pytest

import cloakctl
from tests.conftest import checked_home
from tests.support.processes import kill, tree


def test_a_damaged_identity_or_state_is_set_aside_and_told_of(work, site, home):
    work.navigate(f"{site.origin}/login?session")
    folder = home / "profiles" / "work"
    for damage in (bytes(100), b'{"format": 1}', b'{"format": 1, "tabs": [3, {"id": []}], "locale": 7}'):
        work.close()
        for name in ("identity.json", "state.json"):
            (folder / name).write_bytes(damage)
        assert work.status()["state"] == "closed"
        opened = work.open(url=f"{site.origin}/whoami")
        copies = re.findall(r"is kept as (\S+)\. ", opened["notice"])
        assert [Path(copy).read_bytes() for copy in copies] == [damage] * 2
        assert site.hits("/whoami")[-1].cookies == {"sid": "ada"}


def test_the_tabs_that_can_be_read_come_back_and_the_verb_that_woke_them_says_so(work, site, home):
    url = work.navigate(site.page("<button>Go</button>"))["url"]
    old = re.search(r"e\d+", work.snapshot()["snapshot"].partition("\n")[2])[0]
    kill(*(process.pid for process in tree(work.status()["pid"])))
    path = home / "profiles" / "work" / "state.json"
    state = json.loads(path.read_text())
    path.write_text(json.dumps({**state, "next_ref": "lost", "tabs": [None, *state["tabs"]]}))
    seen = work.snapshot()
    assert "state.json was damaged" in seen["notice"] and work.exec("location.href")["value"] == url
    with pytest.raises(cloakctl.StaleRef):
        work.act("click", ref=old)


def test_a_newer_state_is_left_alone(work, home, cli):
    work.close()
    path = home / "profiles" / "work" / "state.json"
    path.write_text(newer := '{"format": 99, "open": true}')
    for verb in ("open", "snapshot"):
        assert "format 99" in cli.fails("bad_format", verb, "work")["error"]
    assert cli.ok("status", "work")["state"] == "damaged"
    assert "format 99" in str(json.loads(cli.run("--json", "doctor", "--fix").stdout)["problems"])
    cli.ok("close", "--all")
    assert path.read_text() == newer


def test_damaged_options_are_replaced_only_when_asked(work, site, home, cli):
    work.navigate(f"{site.origin}/login?session")
    work.close()
    (home / "profiles" / "work" / "profile.json").write_bytes(bytes(50))
    assert "doctor --fix" in cli.fails("bad_format", "open", "work")["hint"]
    assert cli.ok("doctor", "--fix")["fixed"] == ["work"]
    work.open(allow_localhost=True, url=f"{site.origin}/whoami")
    assert site.hits("/whoami")[-1].cookies == {"sid": "ada"}


def test_what_was_done_on_a_full_disk_says_so(work, site, home):
    site.route("/pay", "paid")
    pay = "fetch('/pay'); localStorage.receipt = `${Math.random()}`.repeat(5000)"
    work.navigate(site.page(f'<button onclick="{pay}">Pay</button>'))
    keeper = psutil.Process(work.status()["pid"])
    keeper.rlimit(resource.RLIMIT_FSIZE, (20_000, resource.RLIM_INFINITY))
    for paying in (lambda: work.act("click", name="Pay"), lambda: work.run(f"{pay}; await fetch('/whoami')")):
        with pytest.raises(cloakctl.DiskFull, match="was done") as caught:
            paying()
        assert caught.value.details["acted"] is True and "not repeat" in caught.value.hint
    assert len(site.hits("/pay")) == 2
    batched = work.batch([["act", "click", "--name", "Pay"], ["snapshot"]])
    assert (batched["completed"], [each["acted"] for each in batched["results"]]) == (0, [True])
    with pytest.raises(cloakctl.NotFound) as refused:
        work.act("click", name="Refund", timeout=0.5)
    assert "acted" not in refused.value.details
    keeper.rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)


@pytest.mark.parametrize("name", ["short", "long-" + "x" * 90], ids=["short", "long"])
def test_commands_on_a_copy_of_a_home_never_reach_the_original(tmp_path, site, name):
    with checked_home(tmp_path / name) as home, checked_home(tmp_path / "copy") as copied:
        options = {"create": True, "allow_localhost": True, "browser": "chromium-headless-shell"}
        work = cloakctl.open("work", home=home, url=f"{site.origin}/login?session", **options)
        before = work.status()
        subprocess.run(["cp", "-a", home, copied], capture_output=True)  # The browser's files may change under it.
        subprocess.run(["cp", "-al", home, tmp_path / "linked"], capture_output=True)
        assert cloakctl.Profile("work", home=tmp_path / "linked").status()["live"] is False
        copy = cloakctl.Profile("work", home=copied)
        assert copy.status()["state"] == "crashed"
        assert copy.cookies("clear")["cleared"] == 1
        copy.close()
        after = work.status()
        assert [after[key] for key in ("pid", "browserPid", "cookieCount")] == [before["pid"], before["browserPid"], 1]
