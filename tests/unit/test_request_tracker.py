"""An input that falls between two polls. In a browser that gap is a millisecond wide, so the clock is ours."""

import itertools
from types import SimpleNamespace

import pytest

from keeper.drivers import request_tracker
from keeper.drivers.request_tracker import RequestInfo, RequestTracker


class Page:
    def __init__(self):
        self.now = 100.0
        self.tracker = RequestTracker()
        self._seq = itertools.count(1)

    def send(self, url):
        self.now += 0.01
        seq = next(self._seq)
        self.tracker.began(str(seq), seq, RequestInfo("fetch", "main", "GET", url, ""))
        return str(seq)

    def answer(self, request):
        self.now += 0.4
        self.tracker.answered(request, {"content-length": "2"})
        self.tracker.ended(request)

    def poll(self, times):
        for number in range(times):
            self.answer(self.send(f"/items?after={number}"))

    def click(self):
        self.now += 0.01
        self.tracker.input_sent()
        return next(self._seq)


@pytest.fixture
def page(monkeypatch):
    page = Page()
    monkeypatch.setattr(request_tracker, "time", SimpleNamespace(monotonic=lambda: page.now))
    return page


@pytest.mark.parametrize("own", ["/items", "/items?save", "/items?delete=7"])
def test_its_own_request_to_the_polls_path_is_waited_for(page, own):
    page.poll(10)
    waiting = page.send("/items?after=10")
    since = page.click()
    page.answer(waiting)
    request = page.send(own)
    page.send("/items?after=11")
    assert page.tracker.should_wait(since)
    page.answer(request)
    assert not page.tracker.has_pending(since)


def test_it_waits_for_one_poll_and_no_more(page):
    page.poll(10)
    for _ in range(3):
        since = page.click()
        first = page.send("/items?after=10")
        assert page.tracker.should_wait(since)
        page.answer(first)
    page.send("/items?after=11")
    assert not page.tracker.has_pending(since)


def test_a_chain_like_the_last_actions_is_waited_for_whole(page):
    page.click()
    page.poll(4)
    since = page.click()
    page.poll(3)
    page.send("/items?after=3")
    assert page.tracker.should_wait(since)
