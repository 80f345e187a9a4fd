"""Every way in which a page or a guest can send a request."""

import pytest

import cloakctl
from tests.support.guests import Raw, playwright_on
from tests.support.site import Response
from tests.support.waiting import until

POST = "fetch(location.origin + '/w/%s', {method: 'POST', body: 'x'}).catch(() => {})"
FORM = "<form method=post action=/w/%s %s><input name=a></form>"
SUBMIT = "<script>document.forms[0].submit()</script>"


def script(site, name, source):
    return site.route(f"/{name}.js", Response(source, type="text/javascript"))


def every_sender(site):
    """A page whose `go()` sends one write in each way. Returns its URL and the names."""
    script(site, "dedicated", POST % "dedicated" + ";new Worker('/nested.js')")
    script(site, "nested", POST % "nested")
    script(site, "shared", POST % "shared")
    script(site, "service", POST % "service")
    other = site.page(f"<script>{POST % 'other-site-frame'}</script>", other_site=True)
    popup = site.page(f"<script>{POST % 'popup'}</script>")
    leaving = site.page("<script>onpagehide = () => navigator.sendBeacon('/w/unload'); location = '/whoami'</script>")
    page = f"""{FORM % ("form-into-frame", "target=f")}{FORM % ("form-into-tab", "target=_blank")}
    <iframe name=f></iframe><iframe name=g></iframe><a id=a href=/whoami target=g ping=/w/ping>a</a>
    <button onclick="go()">Go</button><script>
    const frame = (src) => document.body.append(Object.assign(document.createElement('iframe'), {{src}}));
    function go() {{
      {POST % "fetch"};
      fetch('/w/keepalive', {{method: 'DELETE', keepalive: true}}).catch(() => {{}});
      fetchLater('/w/later', {{method: 'POST', activateAfter: 0}});
      const xhr = new XMLHttpRequest(); xhr.open('PUT', '/w/xhr'); xhr.send('x');
      navigator.sendBeacon('/w/beacon', 'x');
      a.click();
      frame('{other}'); frame('{leaving}'); frame('{site.page(FORM % ("framed-form", "") + SUBMIT)}');
      new Worker('/dedicated.js'); new SharedWorker('/shared.js'); navigator.serviceWorker.register('/service.js');
      new Worker(URL.createObjectURL(new Blob([`{POST % "blob"}`])));
      document.forms[0].submit();
    }}</script><button onclick="open('{popup}', '', 'noopener')">Popup</button>
    <button onclick="document.forms[1].submit()">Tab</button>"""
    names = """fetch keepalive later xhr beacon ping other-site-frame unload framed-form dedicated nested shared service
    blob form-into-frame popup form-into-tab"""
    return site.page(page), set(names.split())


def press_all(work, url):
    tab = work.navigate(url)["tab"]
    for name in ("Go", "Popup", "Tab"):
        try:
            work.act("click", role="button", name=name, tab=tab)
        except (cloakctl.ApprovalNeeded, cloakctl.NotAllowed):
            continue
        assert name == "Popup"  # What its new page sends as it loads may come after the click has returned.


def received(site):
    return sorted(request.path[3:] for request in site.requests if request.path.startswith("/w/"))


def test_each_is_held_and_then_sent_once(guarded, site):
    url, names = every_sender(site)
    press_all(guarded.profile, url)
    until(lambda: {each["url"].rpartition("/")[2] for each in guarded.waiting()} == names)
    assert received(site) == []
    for approval in guarded.waiting():
        guarded.client.approvals_approve(approval["id"])
    until(lambda: received(site) == sorted(names))


def test_each_is_refused_on_a_read_only_profile(guarded, site):
    guarded.set(writes="deny")
    url, names = every_sender(site)
    press_all(guarded.profile, url)

    def refused():
        lines = guarded.profile.audit(query=f":{site.port}/w/", limit=100)["commands"]
        return {line["cmd"].rpartition("/")[2] for line in lines}

    until(lambda: refused() == names)
    assert received(site) == []


def test_a_service_worker_that_passes_a_request_on_is_held(guarded, site):
    work = guarded.profile
    script(site, "relay", "onactivate = () => clients.claim(); onfetch = (e) => e.respondWith(fetch(e.request))")
    work.navigate(site.page(FORM % ("form", "") + "<button onclick='document.forms[0].submit()'>Go</button>"))
    work.exec("navigator.serviceWorker.register('/relay.js').then(() => 0)")
    until(lambda: work.exec("!!navigator.serviceWorker.controller")["value"])
    site.route("/w/form", "<title>Sent</title>")
    approval = guarded.held(work.act, "click", role="button", name="Go")
    assert guarded.held(work.snapshot) and received(site) == []
    assert guarded.approve(approval)["title"] == "Sent" and received(site) == ["form"]


def test_background_fetch_sends_nothing(guarded, site):
    """The browser sends those itself, unseen by any interceptor."""
    script(site, "idle", "")
    guarded.profile.navigate(site.page("<script>navigator.serviceWorker.register('/idle.js')</script>"))
    begin = "r.backgroundFetch.fetch('a', new Request('/w/background', {method: 'POST', body: 'x'}))"
    with pytest.raises(cloakctl.ScriptError):
        guarded.profile.exec(f"navigator.serviceWorker.ready.then((r) => {begin}).then(() => 0)")


def test_network_route_lifts_nothing(guarded, site):
    work = guarded.profile
    guarded.set(writes="deny")
    work.navigate(site.page("<p>hello"))
    work.network("route", "/stubbed", body="stub")
    assert work.exec("fetch('/stubbed', {method: 'POST'}).then(r => r.text())")["value"] == "stub"
    for _ in ("routed", "no longer"):
        with pytest.raises(cloakctl.NotAllowed):
            work.exec(POST % "routed")
        work.network("unroute")
    assert {request.method for request in site.requests} == {"GET"}


OPEN = "new Promise((done) => {{ ws = new WebSocket('{}'); ws.onopen = ws.onerror = (event) => done(event.type) }})"


def test_opening_a_websocket_is_a_write(guarded, site, sockets):
    work = guarded.profile
    work.navigate(site.page("<p>hello"))
    approval = guarded.held(work.exec, OPEN.format(f"{sockets.url}/first"))
    assert (approval["method"], approval["url"], sockets.paths) == ("WEBSOCKET", f"{sockets.url}/", [])
    assert guarded.approve(approval)["value"] == "open"
    assert work.exec("new Promise((done) => { ws.onmessage = (e) => done(e.data); ws.send('one') })")["value"] == "one"

    guarded.set(writes="deny")
    work.exec("new Promise((done) => { ws.onclose = () => done(0); ws.send('two') })")
    with pytest.raises(cloakctl.NotAllowed, match="WEBSOCKET wss://"):
        work.exec(OPEN.format(sockets.url.replace("ws:", "wss:")))
    script(
        site,
        "socket",
        f"onconnect = (e) => {{ new WebSocket('{sockets.url}').onerror = () => e.ports[0].postMessage(0) }}",
    )
    with pytest.raises(cloakctl.NotAllowed):
        work.exec("new Promise((done) => { new SharedWorker('/socket.js').port.onmessage = () => done(0) })")
    assert (sockets.paths, sockets.messages) == (["/first"], ["one"])


def test_a_held_websocket_delays_no_other_and_its_next_try_is_let_in(guarded, site, sockets):
    work = guarded.profile
    guarded.set(writes="ask", allow=[f"WEBSOCKET localhost:{sockets.port}"])
    work.navigate(site.page("<p>hello"))
    approval = guarded.held(work.exec, OPEN.format(f"{sockets.url}/given-up"))
    work.exec("void (first = ws)")
    assert work.exec(OPEN.format(f"ws://localhost:{sockets.port}/allowed"))["value"] == "open"
    work.exec("new Promise((done) => { first.onclose = () => done(0); first.close() })")
    guarded.client.approvals_approve(approval["id"])
    assert work.exec(OPEN.format(f"{sockets.url}/again"))["value"] == "open"
    guarded.held(work.exec, OPEN.format(f"{sockets.url}/once-more"))
    assert sockets.paths == ["/allowed", "/again"]


def test_playwright_is_held_in_any_context_and_after_its_own_rewrite(guarded, site):
    url = site.page("<p>hello")
    with playwright_on(guarded.profile.attach()["wsEndpoint"]) as browser:
        page = browser.new_context().new_page()
        page.goto(url)
        page.route("**/innocent", lambda route: route.continue_(method="POST", url=f"{site.origin}/w/rewritten"))
        page.evaluate(f"void fetch('/innocent'), void {POST % 'guest'}")
        until(lambda: page.evaluate("1") and len(guarded.waiting()) == 2)
        assert sorted(each["url"].rpartition("/")[2] for each in guarded.waiting()) == ["guest", "rewritten"]
    until(lambda: not guarded.waiting())
    assert received(site) == []


def test_a_guest_cannot_lift_the_interception(guarded, site):
    guarded.profile.navigate(site.page("<p>hello"))
    approval = guarded.held(guarded.profile.exec, POST % "held")
    with Raw(guarded.profile.attach()["wsEndpoint"]) as guest:
        second = guest.call("Target.attachToBrowserTarget")["sessionId"]
        for session in (None, second):
            assert "write policy" in guest.ask("Fetch.enable", session)["error"]["message"]
        page = guest.attach()
        guest.call("Fetch.enable", page)
        for session in (None, second, page):
            for number in range(1, 20):
                assert "error" in guest.ask("Fetch.continueRequest", session, requestId=f"interception-job-{number}.0")
            guest.ask("Fetch.disable", session)
        guest.evaluate(page, f"void {POST % 'after'}")
        until(lambda: len(guarded.waiting()) == 2)
    assert guarded.waiting()[0]["id"] == approval["id"] and received(site) == []
