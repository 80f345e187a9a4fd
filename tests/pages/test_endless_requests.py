"""Workers, streams and polls hold up neither an action nor a wait for an idle network."""

import queue
import threading

import pytest

from cloakctl.contract.untrusted import unfence
from tests.support.site import Response, body_after
from tests.support.waiting import until

READ_ALL = ".then(async (r) => { for await (const _ of r.body); })"
ENDLESS = {
    "shared worker": "new SharedWorker('/worker.js').port.start()",
    "worker": "new Worker('/worker.js')",
    "event source": "new EventSource('/events')",
    "fetched events": f"fetch('/events'){READ_ALL}",
    "events by XHR": "{ const x = new XMLHttpRequest(); x.open('GET', '/events'); x.send() }",
}
UNDECLARED = {
    "trickle": f"fetch('/trickle'){READ_ALL}",
    "long poll": "fetch('/held')",
    "answered poll": "(async () => { for (let n = 0; ; n++) await (await fetch(`/slow?n=${n}`)).text() })()",
    "timer": "setInterval(() => fetch(`/slow?t=${Date.now()}`).then((r) => r.text()), 150)",
}
SAVE = """<button onclick="fetch('/slow?save').then((r) => r.text()).then((t) => out.innerText = t)">Save</button>
<p id=out></p>"""


@pytest.fixture(autouse=True)
def endpoints(site):
    def ticks():
        while not site.release.wait(0.05):
            yield b"data: tick\n\n"

    site.route("/worker.js", Response("onconnect = () => {}", type="text/javascript"))
    site.route("/events", lambda request: Response(ticks(), type="text/event-stream"))
    site.route("/trickle", lambda request: Response(ticks(), type="text/plain"))
    site.route("/held", lambda request: site.release.wait() and "")
    site.route("/slow", lambda request: threading.Event().wait(0.4) or "Saved")


@pytest.mark.parametrize("start", ENDLESS.values(), ids=ENDLESS)
def test_what_is_known_to_be_endless_is_not_waited_for(show, site, start):
    following = site.page(f"<script>{start}</script>")
    page = show(f'<button onclick="{start}">Start</button><a href={following}>Next</a>')
    assert "pending" not in page.act("click", name="Start")
    assert "pending" not in page.act("click", name="Next")
    assert page.wait(load="networkidle")["matched"]


@pytest.mark.parametrize("start", UNDECLARED.values(), ids=UNDECLARED)
def test_a_page_that_polls_or_streams_goes_idle_and_its_actions_end(page, site, start):
    page.navigate(site.page(f"<button>Nothing</button>{SAVE}<script>{start}</script>"), wait_until="networkidle")
    assert "pending" not in page.act("click", name="Nothing")
    saved = page.act("click", name="Save")
    assert "Saved" in saved["changes"] and "pending" not in saved


def test_a_poll_that_the_action_wakes_is_sent_again_without_holding_it(show, site):
    def send(request):
        messages.put("Hello")
        until(lambda: len(site.hits("/poll")) == 2)
        return ""

    messages = queue.Queue()
    site.route("/poll", lambda request: messages.get())
    site.route("/send", send)
    page = show(
        """<button onclick="fetch('/send', { method: 'POST' })">Send</button><p id=out></p><script>(async () => {
        for (;;) out.innerText = await (await fetch('/poll?t=' + Math.random().toString(36))).text() })()</script>"""
    )
    until(lambda: site.hits("/poll"))

    sent = page.act("click", name="Send")

    messages.put("")
    assert "Hello" in unfence(sent["changes"]) and "pending" not in sent


def test_a_request_like_one_that_is_still_loading_is_the_actions_own(show, site):
    site.route("/rows", lambda request: site.release.wait(0.4 if request.query["page"] == "2" else None) or "Page two")
    page = show(
        """<button onclick="fetch('/rows?page=2').then((r) => r.text()).then((t) => out.innerText = t)">More</button>
        <p id=out></p><script>fetch('/rows?page=1')</script>"""
    )
    assert "Page two" in page.act("click", name="More")["changes"]


def test_an_action_that_leaves_its_request_unfinished_says_so(show):
    page = show(f'<button onclick="{UNDECLARED["trickle"]}">Ask</button>')
    assert "still under way" in page.act("click", name="Ask")["pending"]


@pytest.mark.parametrize("cache", ["no-store", "no-cache"])
def test_a_body_that_comes_after_its_headers_is_waited_for(show, site, cache):
    site.route("/slow", lambda request: body_after(lambda: site.release.wait(0.4), Response("Saved", cache=cache)))
    assert "Saved" in show(SAVE).act("click", name="Save")["changes"]


@pytest.mark.parametrize("cache", ["no-store", "no-cache"])
def test_a_body_that_has_not_begun_is_reported_as_pending(show, site, cache):
    site.route("/slow", lambda request: body_after(site.release.wait, Response("Saved", cache=cache)))
    assert "still under way" in show(SAVE).act("click", name="Save")["pending"]


def test_idle_still_waits_for_requests_that_end(page, site):
    chain = "fetch('/slow?a').then(() => fetch('/slow?b')).then((r) => r.text()).then((t) => document.title = t)"
    url = site.page(f"<script>new EventSource('/events'); {chain}</script>")
    assert page.navigate(url, wait_until="networkidle")["title"] == "Saved"
