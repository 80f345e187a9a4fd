"""Tabs' events and reads reach the keeper in any order, and some never do. The journal only ever goes forward."""

import asyncio
import random
from types import SimpleNamespace

import pytest

from keeper.logins import storage
from registry.journal import Journal

SITE = "https://example.test"


class Tab:
    """A page and its world. Its token is a count, and it holds at least the last one that it has reported."""

    ended = None

    def __init__(self):
        self.main = self.frame = SimpleNamespace(page=self, origin=SITE, committed_at=0)
        self.frames = {"main": self.main}
        self.holds = self.reported = self._shown = 0

    async def storage_key(self):
        return SITE

    async def call(self, *_):
        items, self._shown = {} if self._shown == self.holds else {"token": str(self.holds)}, self.holds
        self.before_answer_is_taken()
        return {"items": items, "whole": False, "session": None, "cookiesChanged": False}

    def report_next(self, tracker):
        self.reported += 1
        self.holds = max(self.holds, self.reported)
        tracker.on_event(SITE, {"token": str(self.reported)}, None, self, str(self.reported - 1))


async def play(dice, journal):
    journal.note_items(SITE, {"token": "0"})
    tracker, tabs = storage.StorageTracker(journal, True), [Tab() for _ in range(dice.randint(1, 3))]
    writer, least = tabs[0], 0

    def report_some():
        while (others := [tab for tab in tabs if tab.reported < writer.holds]) and dice.random() < 0.7:
            dice.choice(others).report_next(tracker)

    for tab in tabs:
        tab.before_answer_is_taken = report_some
    for _ in range(60):
        tab, step = dice.choice(tabs), dice.choice(("write", "event", "event", "read", "wait"))
        if step == "write":
            writer.holds += 1
        elif step == "event" and tab.reported < writer.holds:
            tab.report_next(tracker)
        elif step == "read":
            least = max(least, tab.holds)
            await tracker.read_page(tab, None)
        elif step == "wait":
            tracker.expire()
        now = int(journal.items(SITE)["token"])
        assert now >= least
        least = now
    while writer.reported < writer.holds:
        writer.report_next(tracker)
    assert journal.items(SITE)["token"] == str(writer.holds)


@pytest.mark.parametrize("trailing_seconds", [-1, 60], ids=["events are overdue", "events are awaited"])
def test_the_journal_never_goes_back(tmp_path, monkeypatch, trailing_seconds):
    monkeypatch.setattr(storage, "_TRAILING_SECONDS", trailing_seconds)
    for seed in range(300):
        asyncio.run(play(random.Random(seed), Journal(tmp_path / "logins.jsonl")))
