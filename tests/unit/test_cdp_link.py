"""`CdpLink` over an in-memory transport: the test plays the browser."""

import asyncio
import functools
import json
import os

import pytest

from keeper.drivers.cdp.link import CdpError, CdpLink
from keeper.drivers.cdp.pipe import open_pipe
from registry.errors import Crashed, NotFound
from registry.journal import storable


class FakeBrowser:
    def __init__(self):
        self.commands = []
        self.link = CdpLink(lambda data: self.commands.append(json.loads(data)))

    def emit(self, **message):
        self.link.receive(json.dumps(message).encode())

    def reply(self, index, **outcome):
        self.emit(
            **{key: self.commands[index][key] for key in ("id", "sessionId") if key in self.commands[index]}, **outcome
        )


@pytest.fixture
def browser():
    return FakeBrowser()


def in_event_loop(test):
    @functools.wraps(test)
    def run(**fixtures):
        asyncio.run(asyncio.wait_for(test(**fixtures), 10))

    return run


@in_event_loop
async def test_commands_go_out_at_once_in_order_with_ids_that_no_session_shares(browser):
    browser.link.root.send("Browser.getVersion")
    browser.link.session("A").send("Page.navigate", url="about:blank", referrer=None, flag=False)
    browser.link.root.post("Browser.close")
    assert browser.commands == [
        {"id": 1, "method": "Browser.getVersion", "params": {}},
        {"id": 2, "method": "Page.navigate", "params": {"url": "about:blank", "flag": False}, "sessionId": "A"},
        {"id": 3, "method": "Browser.close", "params": {}},
    ]


@in_event_loop
async def test_each_reply_reaches_its_own_command_in_any_order(browser):
    page = browser.link.session("A")
    calls = [browser.link.root.send("One"), page.send("Two"), page.send("Three")]
    for index in (2, 0, 1):
        browser.reply(index, result={"to": index})
    assert await asyncio.gather(*calls) == [{"to": 0}, {"to": 1}, {"to": 2}]


@in_event_loop
async def test_an_error_fails_only_its_command_and_names_the_method(browser):
    failing, other = browser.link.root.send("DOM.focus"), browser.link.root.send("DOM.enable")
    browser.reply(0, error={"code": -32000, "message": "Element is not focusable"})
    with pytest.raises(CdpError, match=r"DOM\.focus") as caught:
        await failing
    assert caught.value.reason == "Element is not focusable" and not other.done()


@in_event_loop
async def test_a_reply_that_nobody_awaits_is_dropped(browser):
    browser.link.root.post("Posted")
    waiting = browser.link.root.send("Sent")
    browser.reply(0, error={"message": "no"})
    browser.emit(id=99, result={})
    browser.emit(id=2, sessionId="unknown", result={})
    assert not waiting.done()


@in_event_loop
async def test_a_reply_after_a_timeout_is_dropped_and_the_link_goes_on(browser):
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(browser.link.root.send("Slow"), 0)
    following = browser.link.root.send("Next")
    browser.reply(0, result={"late": True})
    browser.reply(1, result={"late": False})
    assert await following == {"late": False}


def test_an_event_reaches_only_its_own_sessions_handlers_until_they_are_removed(browser):
    of_root, of_page, page = [], [], browser.link.session("A")
    browser.link.root.on("Ping", of_root.append)
    page.on("Ping", of_page.append)
    browser.emit(method="Ping", params={"n": 1}, sessionId="A")
    browser.emit(method="Ping")
    browser.emit(method="Other", sessionId="A")
    page.off("Ping", of_page.append)
    browser.emit(method="Ping", params={"n": 2}, sessionId="A")
    assert (of_root, of_page) == ([{}], [{"n": 1}])


def test_a_handler_that_raises_is_logged_and_the_next_still_runs(browser, caplog):
    seen = []
    browser.link.root.on("Ping", lambda event: event["missing"])
    browser.link.root.on("Ping", seen.append)
    browser.emit(method="Ping", params={"n": 1})
    assert seen == [{"n": 1}] and "handling Ping" in caplog.text


@in_event_loop
async def test_closing_fails_every_pending_call_and_every_later_one(browser):
    page = browser.link.session("A")
    calls = [browser.link.root.send("One"), page.send("Two")]
    browser.link.close()
    calls.append(page.send("Three"))
    page.post("Four")
    errors = await asyncio.gather(*calls, return_exceptions=True)
    assert [type(error) for error in errors] == [Crashed] * 3
    assert len(set(map(id, errors))) == 3  # Callers add their own details to an error.
    assert browser.link.closed.is_set() and len(browser.commands) == 2


@in_event_loop
async def test_detaching_ends_one_session_and_spares_the_others(browser):
    attaching = asyncio.create_task(browser.link.attach("target"))
    await asyncio.sleep(0)
    assert browser.commands[0]["params"] == {"targetId": "target", "flatten": True}
    browser.reply(0, result={"sessionId": "A"})
    page, seen = await attaching, []
    page.on("Ping", seen.append)
    ours, theirs = page.send("One"), browser.link.root.send("Two")

    browser.link.detach(page, NotFound("The tab was closed.", "Open another."))
    browser.emit(method="Ping", sessionId="A")

    with pytest.raises(NotFound):
        await ours
    assert browser.commands[-1] == {"id": 4, "method": "Target.detachFromTarget", "params": {"sessionId": "A"}}
    assert not theirs.done() and not seen


@in_event_loop
async def test_an_interrupt_fails_the_pending_calls_and_leaves_the_session_usable(browser):
    page = browser.link.session("A")
    blocked = page.send("One")
    page.interrupt(NotFound("Interrupted.", "Try again."))
    with pytest.raises(NotFound):
        await blocked
    following = page.send("Two")
    browser.reply(0, result={"n": 1})
    browser.reply(1, result={"n": 2})
    assert await following == {"n": 2}


def test_an_intercepted_message_reaches_no_session(browser):
    seen = []
    browser.link.root.on("Ping", seen.append)
    browser.link.intercept = lambda message: message["params"]["forGuest"]
    browser.emit(method="Ping", params={"forGuest": True})
    browser.emit(method="Ping", params={"forGuest": False})
    assert seen == [{"forGuest": False}]


def test_half_a_surrogate_pair_is_kept_in_a_stored_value_and_replaced_elsewhere(browser):
    seen = []
    browser.link.root.on("DOMStorage.domStorageItemAdded", seen.append)
    browser.emit(method="DOMStorage.domStorageItemAdded", params={"newValue": "a\ud800", "other": "b\ud800"})
    assert seen == [{"newValue": storable("a\ud800"), "other": "b?"}]


@in_event_loop
async def test_a_pipe_joins_split_messages_and_its_end_closes_the_link():
    (from_browser, browser_out), (browser_in, to_browser) = os.pipe(), os.pipe()
    link = await open_pipe(from_browser, to_browser)
    first, second, third = (link.root.send(method) for method in ("One", "Two", "Three"))
    assert [json.loads(sent)["id"] for sent in os.read(browser_in, 4096).split(b"\0")[:-1]] == [1, 2, 3]

    os.write(browser_out, b'{"id":1,"result":{"n":1}}\0{"id":2,"res')
    assert await first == {"n": 1}
    os.write(browser_out, b'ult":{"n":2}}\0')
    assert await second == {"n": 2}

    os.close(browser_out)
    with pytest.raises(Crashed):
        await third
    os.close(browser_in)
