"""Nothing that a guest does, or fails to do, harms the profile or another guest."""

import contextlib
import json
import signal

import pytest
from websockets.exceptions import ConnectionClosed, WebSocketException

import cloakctl
from tests.support.guests import Puppeteer, Raw, playwright_on
from tests.support.processes import kill
from tests.support.waiting import until


def assert_dropped(raw):
    with pytest.raises(ConnectionClosed):
        while True:
            raw.socket.recv(30)


def test_closing_the_browser_or_its_last_tab_ends_only_the_guest(work, site):
    work.navigate(f"{site.origin}/login?session")
    before = work.open()
    with Raw(before["wsEndpoint"]) as other, Raw(before["wsEndpoint"]) as raw:
        assert "refused" in raw.ask("Browser.crash")["error"]["message"]
        raw.call("Target.closeTarget", targetId=raw.pages()[0]["targetId"])
        until(lambda: [page["url"] for page in raw.pages()] == ["about:blank"])
        assert raw.call("Browser.close") == {}
        assert_dropped(raw)
        assert len(other.pages()) == 1
    work.tabs("new", url=f"{site.origin}/whoami")
    assert "user=ada" in work.read(format="text")["content"] and work.status()["browserPid"] == before["browserPid"]


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP])
def test_a_client_that_dies_or_freezes_while_intercepting_holds_nothing_up(work, site, fate):
    with Puppeteer(work.attach()["wsEndpoint"]) as puppeteer:
        puppeteer.run("await (await browser.pages())[0].setRequestInterception(true)")
        puppeteer.process.send_signal(fate)
        assert work.navigate(site.page(""))["status"] == 200
        assert work.tabs("new", url=site.page(""))["status"] == 200


def test_a_client_that_stops_reading_is_dropped(work, home):
    endpoint = work.attach()["wsEndpoint"]
    with Raw(endpoint, max_queue=1) as deaf, Raw(endpoint) as other:
        session = deaf.attach()
        for _ in range(80):
            deaf.post("Runtime.evaluate", session, expression="'x'.repeat(1 << 20)")
        until(lambda: "does not read" in (home / "profiles/work/keeper.log").read_text(), 60)
        assert other.evaluate(other.attach(), "1") == work.exec("1")["value"] == 1


def test_bad_frames_drop_only_their_sender_and_a_large_one_passes(page):
    endpoint = page.attach()["wsEndpoint"]
    deep = '{"id":1,"method":"A.b","params":{"a":' + "[" * 400 + "]" * 400 + "}}"
    with Raw(endpoint) as other:
        for frame in ("{", "[]", '{"id":"1","method":"A.b"}', b"\xff\x00", deep, "x" * (65 << 20)):
            with Raw(endpoint) as raw, pytest.raises(ConnectionClosed):
                raw.socket.send(frame)
                raw.socket.recv(30)
        session = other.attach(page.identify()["targetId"])
        with Raw(endpoint) as raw:
            assert "not found" in raw.ask("Runtime.evaluate", session, expression="1")["error"]["message"]
            assert "error" in raw.ask("Target.detachFromTarget", sessionId=session)
            assert "error" in raw.ask("No.such")
        assert len(other.evaluate(session, json.dumps("x" * (20 << 20)))) == 20 << 20


def test_the_network_policy_holds_in_a_guests_own_context(home, site, tmp_path):
    work = cloakctl.open("work", home=home, create=True)
    (tmp_path / "secret.txt").write_text("secret")
    with playwright_on(work.attach()["wsEndpoint"]) as browser, Raw(work.attach()["wsEndpoint"]) as raw:
        for page in (browser.contexts[0].pages[0], browser.new_page()):
            for url, why in ((site.page(""), "SOCKS"), (f"file://{tmp_path}/secret.txt", "policy")):
                with pytest.raises(Exception, match=why):
                    page.goto(url)
        context = raw.call("Target.createBrowserContext", proxyServer="direct://", proxyBypassList="*")
        session = raw.attach(raw.call("Target.createTarget", url="about:blank", **context)["targetId"])
        assert "SOCKS" in raw.call("Page.navigate", session, url=site.page(""))["errorText"]
        for url in ("chrome://quit", " file:///", "view-source:file:///"):
            assert "policy" in raw.ask("Target.createTarget", url=url)["error"]["message"]
    assert not site.requests


def test_guests_keep_a_profile_awake_and_can_return_after_a_crash(home, tmp_path):
    work = cloakctl.open("work", home=home, create=True, idle=1)

    def joined(ask):
        """On a busy machine it may fall asleep before the guest is in."""
        with contextlib.suppress(OSError, WebSocketException), contextlib.ExitStack() as stack:
            raw = stack.enter_context(Raw(ask()["wsEndpoint"]))
            raw.pages()
            stack.pop_all()
            return raw

    with until(lambda: joined(work.open), 60) as raw:
        raw.evaluate(raw.attach(), "new Promise((done) => setTimeout(done, 2500))")
        kill(work.status()["browserPid"])
        assert_dropped(raw)
    with until(lambda: joined(work.attach), 60) as raw:
        assert raw.evaluate(raw.attach(), "1") == 1


def test_a_guest_may_navigate_a_tab_in_the_moment_that_it_is_made(page, site):
    with Raw(page.attach()["wsEndpoint"]) as raw:
        for _ in range(4):
            session = raw.attach(raw.call("Target.createTarget", url="about:blank")["targetId"])
            raw.call("Page.navigate", session, url=site.page("", title="Alive"))
            until(lambda session=session: raw.evaluate(session, "document.title") == "Alive")
