"""Tabs' events and reads reach the keeper in any order, and some never do. The journal only ever goes forward."""

import asyncio
import random
from types import SimpleNamespace

import pytest

from keeper.logins import storage
from registry.journal import Journal

SITE = "https://example.test"


class Tab:
    """A page and its world. It holds one of the token's `values`, at least the last one that it has reported."""

    ended = None

    def __init__(self, values, clears=True):
        self.clears = clears
        self.main = self.frame = SimpleNamespace(page=self, origin=SITE, committed_at=0)
        self.frames = {"main": self.main}
        self.values, self.shown = values, values[0]
        self.holds = self.reported = 0

    async def storage_key(self):
        return SITE

    async def call(self, *_):
        value = self.values[self.holds]
        items, self.shown = {} if self.shown == value else {"token": value}, value
        self.before_answer_is_taken()
        return {"items": items, "whole": False, "session": None, "cookiesChanged": False}

    @property
    def is_behind(self):
        return self.reported < len(self.values) - 1

    def report_next(self, tracker):
        self.reported += 1
        self.holds = max(self.holds, self.reported)
        old, new = self.values[self.reported - 1 : self.reported + 1]
        if new is None and self.clears and self.reported % 2:  # Every other removal is a clear().
            tracker.on_event(SITE, None, None, self)
        else:
            tracker.on_event(SITE, {"token": new}, None, self, old)

    def write(self, dice, repeats):
        """A new token. With `repeats`, a tab that has reported everything may write an earlier one, or remove it."""
        values = self.values
        earlier = dice.choice([None, *values])
        values.append(earlier if repeats and not self.is_behind and earlier != values[-1] else str(len(values)))
        self.holds = len(values) - 1


async def play(dice, journal, repeats):
    values = ["0"]
    journal.note_items(SITE, {"token": "0"})
    clears = storage._TRAILING_SECONDS > 0  # A clear does not say what it removed, so an overdue one is taken as newer.
    tabs = [Tab(values, clears) for _ in range(dice.randint(1, 3))]
    tracker, least = storage.StorageTracker(journal, True), 0

    def report_some():
        while (others := [tab for tab in tabs if tab.is_behind]) and dice.random() < 0.7:
            dice.choice(others).report_next(tracker)

    for tab in tabs:
        tab.before_answer_is_taken = report_some
    for _ in range(60):
        tab, step = dice.choice(tabs), dice.choice(("write", "event", "event", "read", "wait"))
        if step == "write":
            dice.choice([tab for tab in tabs if tab.holds == len(values) - 1]).write(dice, repeats)
        elif step == "event" and tab.is_behind:
            tab.report_next(tracker)
        elif step == "read":
            if tab.shown != values[tab.holds]:  # A page tells only what differs from its last answer.
                least = max(least, tab.holds)
            await tracker.read_page(tab, None)
        elif step == "wait":
            tracker.expire()
        now = journal.items(SITE).get("token")
        assert now in values[least:]
        least = values.index(now, least)
    for tab in tabs:
        while tab.is_behind:
            tab.report_next(tracker)
    assert journal.items(SITE).get("token") == values[-1]


@pytest.mark.parametrize("repeats", [False, True], ids=["new values", "repeated values"])
@pytest.mark.parametrize("trailing_seconds", [-1, 60], ids=["events are overdue", "events are awaited"])
def test_the_journal_never_goes_back(tmp_path, monkeypatch, trailing_seconds, repeats):
    monkeypatch.setattr(storage, "_TRAILING_SECONDS", trailing_seconds)
    for seed in range(300):
        asyncio.run(play(random.Random(seed), Journal(tmp_path / "logins.jsonl"), repeats))


async def come_and_go(dice, journal):
    values = ["0"]
    journal.note_items(SITE, {"token": "0"})
    tracker, tabs = storage.StorageTracker(journal, True), []
    for _ in range(80):
        step = dice.choice(("open", "close", "write", "write", "event", "event", "event", "read")) if tabs else "open"
        tab = dice.choice(tabs or [None])
        if step == "open" and not any(tab.holds > tab.reported for tab in tabs):
            tabs.append(tab := Tab(values))  # Its page loaded long ago, and only now uses the storage.
            tab.holds = tab.reported = len(values) - 1
            tab.shown, tab.before_answer_is_taken = object(), lambda: None
        elif step == "close" and not tab.is_behind:
            tab.ended = tabs.pop(tabs.index(tab))
        elif step == "write" and tab.holds == len(values) - 1:
            tab.write(dice, True)
        elif step == "event" and tab.is_behind:
            tab.report_next(tracker)
        elif step == "read":
            await tracker.read_page(tab, None)
    while behind := [tab for tab in tabs if tab.is_behind]:
        dice.choice(behind).report_next(tracker)
    tracker.expire()
    assert journal.items(SITE).get("token") == values[-1]


def test_the_last_write_stands_whichever_tabs_come_and_go(tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "_TRAILING_SECONDS", -1)
    for seed in range(1000):
        asyncio.run(come_and_go(random.Random(seed), Journal(tmp_path / "logins.jsonl")))


@pytest.mark.parametrize("last", ["3", None])
def test_a_read_stands_when_its_tab_dies_halfway_through_the_events(tmp_path, monkeypatch, last):
    monkeypatch.setattr(storage, "_TRAILING_SECONDS", -1)
    monkeypatch.setattr(storage, "_AWAITED_SECONDS", -1)
    journal, tab = Journal(tmp_path / "logins.jsonl"), Tab(["0", "1", "2", last])
    journal.note_items(SITE, {"token": "0"})
    tracker, tab.holds, tab.before_answer_is_taken = storage.StorageTracker(journal, True), 3, lambda: None
    asyncio.run(tracker.read_page(tab, None))
    tab.report_next(tracker)
    tracker.expire()
    assert journal.items(SITE).get("token") == last
