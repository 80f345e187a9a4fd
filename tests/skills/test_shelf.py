"""Storage that skills and workflows share."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

import cloakctl
from registry.entries import EntryStore
from registry.home import Home
from registry.runs import stale_names


@pytest.fixture
def client(home):
    return cloakctl.Client(home=home)


def test_concurrent_saves_and_runs_lose_nothing(client):
    client.skill_save("busy")

    def work(number):
        client.skill_save("busy", notes=[f"note {number}"])
        return client.skill_log_run("busy", failed=number % 4 == 0)["stamp"]

    with ThreadPoolExecutor(8) as pool:
        stamps = set(pool.map(work, range(24)))

    skill = client.skill_show("busy")
    assert (len(stamps), skill["runs"], skill["cleanRuns"], len(skill["learnedNotes"])) == (24, 24, 18, 24)
    assert [len(client.skill_show("busy", revision=n)["learnedNotes"]) for n in range(1, 26)] == list(range(25))


def test_rename_keeps_history_and_never_overwrites(client):
    client.skill_save("one", description="first")
    client.skill_save("two", description="second")
    client.skill_log_run("one")
    with pytest.raises(cloakctl.Exists):
        client.skill_rename("one", "two")
    client.skill_rename("one", "three")

    listed = [(skill["name"], skill["description"], skill["runs"]) for skill in client.skill_list()["skills"]]
    assert listed == [("three", "first", 1), ("two", "second", 0)]
    assert [client.skill_rm("two")["existed"] for _ in range(2)] == [True, False]
    with pytest.raises(cloakctl.Usage):
        client.skill_rm("../profiles")


def test_search_needs_every_word(client):
    client.skill_save("invoices", description="Download the PDF", site="bank.example", notes=["Needs a TAN"])
    client.skill_save("statements", site="bank.example")

    assert [skill["name"] for skill in client.skill_search("BANK tan")["skills"]] == ["invoices"]


def test_stale_means_failing_or_long_unused(client, home):
    for name in ("fresh", "failing", "repaired", "old"):
        client.skill_save(name)
    client.skill_log_run("failing", failed=True)
    client.skill_log_run("repaired", failed=True)
    client.skill_save("repaired", notes=["fixed"])
    entry = home / "skills/old/entry.json"
    entry.write_text(json.dumps({**json.loads(entry.read_text()), "updated": "2020-01-01T00:00:00Z"}))

    assert [skill["name"] for skill in client.skill_list()["skills"] if skill["stale"]] == ["failing", "old"]
    assert stale_names(EntryStore(Home(home), "skill")) == ["failing", "old"]


@pytest.mark.parametrize("content", ["{", '{"format": 99}'])
def test_an_unreadable_entry_is_left_alone_and_hides_no_other(client, home, content):
    client.skill_save("good")
    client.skill_save("odd")
    (home / "skills/odd/entry.json").write_text(content)
    with pytest.raises(cloakctl.BadFormat):
        client.skill_save("odd", description="over it")

    assert [skill.get("damaged") for skill in client.skill_list()["skills"]] == [None, True]
    assert (home / "skills/odd/entry.json").read_text() == content
