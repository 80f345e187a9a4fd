"""An action waits for what the page has pending and for nothing else, and reads again only what may have changed."""

import threading
import time

import pytest

import cloakctl
from cloakctl.contract.untrusted import unfence
from tests.support.guests import Raw
from tests.support.site import Response, body_after
from tests.support.snapshots import lines, ref, refs
from tests.support.waiting import until

LATER = {
    "a timer": "setTimeout(work, 10)",
    "a frame": "requestAnimationFrame(work)",
    "a chain of messages": """{ const {port1, port2} = new MessageChannel(); let left = 5;
        port1.onmessage = () => --left ? port2.postMessage(0) : work(); port2.postMessage(0) }""",
    "a resize": "{ document.body.style.width = '99px'; new ResizeObserver(work).observe(document.body) }",
}
MANY_LISTENERS = (
    "<p id=root></p><script>for (let n = 0; n < 1500; n++) root.addEventListener('e' + n, () => {})</script>"
)


@pytest.mark.parametrize("later", LATER)
def test_a_value_that_the_page_takes_back_a_moment_later_is_no_success(show, later):
    page = show(f"<input id=f><script>work = () => f.value = ''; f.oninput = () => {LATER[later]}</script>")
    with pytest.raises(cloakctl.NoEffect):
        page.act("fill", role="textbox", text="Ada")


@pytest.mark.parametrize("later", LATER)
def test_changes_hold_what_a_click_does_a_moment_later(show, later):
    page = show(
        f"""<button id=b>Go</button><p id=out></p><script>work = () => out.textContent = 'Done';
        b.onclick = () => {{ out.textContent = 'Working'; {LATER[later]} }}</script>"""
    )
    assert unfence(page.act("click", role="button")["changes"]) == "+ text 'Done'"


def test_a_cover_that_the_pointer_brings_out_is_never_pressed(show):
    cover = "<iframe id=c hidden style='position: fixed; inset: 0' srcdoc='<body onpointerdown=top.note(1)>'></iframe>"
    page = show(f"<button onmouseover='c.hidden = false' onclick=note(2)>Pay</button>{cover}")
    with pytest.raises(cloakctl.Covered):
        page.act("click", role="button", timeout=2)
    assert page.exec("notes")["value"] == []


@pytest.mark.parametrize(
    "change",
    ["f.value = 'Bo'", "t.checked = true", "out.textContent = 'Hi'", "host.shadowRoot.firstChild.data = 'New'"],
)
def test_what_the_page_did_between_two_calls_is_not_an_actions_doing(show, site, change):
    site.route("/go", lambda _: site.release.wait() and "")
    page = show(
        f"""<input id=f><input id=t type=checkbox><p id=out></p><p id=host></p><button>Idle</button>
        <script>host.attachShadow({{mode: 'open'}}).append('Old');
        fetch('/go').then(() => {{ {change}; fetch('/changed') }})</script>"""
    )
    button = ref(page, "button")
    site.release.set()
    until(lambda: site.hits("/changed"))

    assert "changes" not in page.act("click", ref=button)


def test_among_very_many_listeners_new_elements_are_seen_at_once_and_old_ones_soon(show):
    page = show(
        f"""{MANY_LISTENERS}<div id=old>Old</div><button id=b>Add</button><script>b.onclick = () => {{
        const [card, host] = ['div', 'div'].map((tag) => document.body.appendChild(document.createElement(tag)));
        card.append('Card');
        host.attachShadow({{mode: 'closed'}}).innerHTML = '<button>Inside</button>';
        for (const each of [card, old]) each.addEventListener('click', () => note(each.textContent));
        }}</script>"""
    )
    changes = page.act("click", ref=ref(page, "button 'Add'"))["changes"]

    assert "+ generic 'Card' [ref=" in changes and "+ button 'Inside' [ref=" in changes
    until(lambda: any("generic 'Old' [ref=" in line for line in lines(page)))
    page.act("click", name="Old")
    assert page.exec("notes")["value"] == ["Old"]


def test_a_text_that_never_stops_changing_can_be_read_by_its_selector(show):
    page = show("<output id=o></output><script>setInterval(() => o.value = 'n' + Math.random(), 25)</script>")
    until(lambda: page.exec("o.value")["value"])
    assert all(page.inspect("text", selector="output")["value"].startswith("n0.") for _ in range(100))


def test_an_action_is_done_whenever_its_tab_closes_itself_afterwards(show, site):
    popup = site.page("<button onclick='setTimeout(() => window.close(), location.search.slice(1))'>Close</button>")
    page = show(f"<button onclick=\"window.open('{popup}?' + delay)\">Open</button>")
    for delay in range(15, 45, 2):
        page.exec(f"delay = {delay}")
        tab = page.act("click", name="Open")["newTab"]["id"]
        assert page.act("click", name="Close", tab=tab)["clicked"]


def test_each_submit_that_the_browser_blocks_has_a_notice(show):
    page = show("<form><input type=email aria-label=Email><button>Send</button></form><button>Other</button>")
    page.act("fill", label="Email", text="bad")

    for action in (
        {"kind": "click", "name": "Send"},
        {"kind": "click", "name": "Send"},
        {"kind": "key", "key": "Enter"},
    ):
        assert "textbox 'Email' is invalid, so the browser did not send" in page.act(**action)["notice"]
    assert "notice" not in page.act("click", name="Other")


def test_the_answer_to_a_dialog_reports_what_changed(show):
    page = show("<button onclick=\"confirm('Sure?') && confirm('Really?') && row.remove()\">Drop</button><p id=row>Tea")
    page.act("click", name="Drop")
    page.dialog("accept")
    assert unfence(page.dialog("accept")["changes"]) == "- text 'Tea'"


def test_a_download_does_not_take_the_old_pages_status(page, site):
    page.navigate(site.route("/broken", Response("<p>Sorry", 500)))
    result = page.navigate(site.route("/file", Response("a", headers=[("Content-Disposition", "attachment")])))
    assert result["status"] is None and "httpRecovery" not in result and result["download"]["bytes"] == 1


def test_a_list_that_ignores_the_pointer_while_it_scrolls_is_left_to_stop(show):
    rows = "".join(f"<p><button onclick=note({row})>Row {row}</button>" for row in range(60))
    page = show(
        f"""<div id=list style='height: 300px; overflow: auto'><div id=rows>{rows}</div></div><script>let timer;
        list.onscroll = () => {{ rows.style.pointerEvents = 'none'; clearTimeout(timer);
        timer = setTimeout(() => rows.style.pointerEvents = '', 300) }}</script>"""
    )
    page.act("click", name="Row 30")
    assert page.exec("notes")["value"] == [30]


def test_a_field_that_passes_the_focus_on_from_a_timer_gets_no_text_into_the_other(show):
    page = show("<input id=a onfocus='setTimeout(() => b.focus())'><input id=b>")
    with pytest.raises(cloakctl.NoEffect):
        page.act("fill", selector="#a", text="Ada")
    assert page.exec("a.value + b.value")["value"] == ""


def test_a_closed_root_that_an_old_element_gets_is_found_by_an_action(show):
    page = show("<p id=host></p>")
    page.snapshot()
    page.exec("host.attachShadow({mode: 'closed'}).innerHTML = '<button onclick=note(1)>Go</button>'")
    page.act("click", role="button")
    assert page.exec("notes")["value"] == [1]


def test_the_first_snapshot_after_a_pause_has_the_listeners_of_a_page_that_changed_in_it(show, site):
    page = show(f"{MANY_LISTENERS}<div id=old>Old</div>")
    page.snapshot()
    wake = "old.className = 'ready'; old.addEventListener('click', () => {}); fetch('/changed')"
    page.exec(f"void setTimeout(() => {{ {wake} }}, 3000)")
    until(lambda: site.hits("/changed"))
    assert any("generic 'Old' [ref=" in line for line in lines(page))


def test_a_request_that_follows_anothers_answer_is_waited_for(show, site):
    """As a sign-in library asks for its server's settings, and then for a token."""
    site.route("/settings", lambda _: "settings")
    site.route("/token", lambda _: time.sleep(0.2) or "token")
    page = show(
        """<p id=out></p><button onclick="signIn()">Sign in</button><script>let round = 0;
        async function signIn() {
          await (await fetch('/settings')).text();
          await new Promise((resolve) => setTimeout(resolve, 12));
          out.textContent = `${await (await fetch('/token')).text()} ${++round}`;
        }</script>"""
    )
    for number in range(1, 13):
        assert f"+ text 'token {number}'" in page.act("click", name="Sign in").get("changes", "")


def test_a_request_that_a_quiet_page_sends_is_waited_for(show, site):
    site.route("/save", lambda _: "Saved")
    page = show(
        """<button id=b>Go</button><p id=out></p><script>b.onclick = async () => {
        out.textContent = 'Saving'; out.textContent = await (await fetch('/save')).text() }</script>"""
    )
    assert unfence(page.act("click", ref=ref(page, "button"))["changes"]) == "+ text 'Saved'"


@pytest.mark.parametrize(
    ("path", "statuses", "notice"),
    [
        ("/save", [500], "POST /save got 500"),
        ("/save", [200], ""),
        ("/save", [401, 200], ""),
        ("/analytics", [500], ""),
    ],
)
def test_a_write_that_the_site_refuses_has_a_notice(show, site, path, statuses, notice):
    answers = iter(statuses)
    site.route(path, lambda _: Response(status=next(answers)))
    page = show(
        f"""<button id=b>Go</button><script>const post = () => fetch('{path}?token=1', {{method: 'POST'}});
        b.onclick = async () => (await post()).status == 401 && post()</script>"""
    )
    assert page.act("click", role="button").get("notice", "").partition(",")[0] == notice
    assert len(site.hits(path)) == len(statuses)


def test_a_refusal_is_told_after_a_dialog_and_not_for_a_timers_writes(show, site):
    for path in ("/poll", "/delete"):
        site.route(path, lambda _: Response(status=403))
    page = show(
        """<button onclick="poll(); this.after('!')">Idle</button>
        <button onclick="confirm('Sure?') && fetch('/delete', {method: 'POST'})">Delete</button>
        <script>poll = () => fetch('/poll', {method: 'POST'})</script>"""
    )
    page.exec("poll().then(() => 0)")
    assert "notice" not in page.act("click", name="Idle")
    page.act("click", name="Delete")
    assert page.dialog("accept")["notice"].startswith("POST /delete got 403")


@pytest.mark.parametrize("kind", ["fill", "type", "paste"])
def test_text_that_the_page_takes_back_after_asking_its_server_is_no_success(show, site, kind):
    site.route("/check", lambda _: "")
    page = show(
        """<input id=f oninput="fetch('/check', {method: 'POST'}).then(() => setTimeout(() => f.value = ''))">"""
    )
    for _ in range(5):
        with pytest.raises(cloakctl.NoEffect):
            page.act(kind, role="textbox", text="A")


def test_a_field_that_a_later_one_empties_is_no_success_and_one_that_is_put_away_is(show, site):
    site.route("/check", lambda _: "")
    page = show(
        """<input id=a><input id=b oninput="a.value = ''">
        <input id=c aria-label=Code oninput="fetch('/check').then(() => { c.value = ''; c.hidden = true })">"""
    )
    first, second, code = refs(page, "textbox")
    with pytest.raises(cloakctl.NoEffect, match=first):
        page.act("fill", field=[f"{first}=1", f"{second}=2"])
    assert page.act("fill", ref=code, text="123")["filled"] == [code]


@pytest.mark.parametrize("meanwhile", ["", "out.before('Hello')"], ids=["as it was read", "changed since"])
def test_changes_hold_what_scrolling_to_the_target_brought(show, meanwhile):
    page = show(
        """<p id=out></p><button style="margin-top: 3000px">Go</button>
        <script>onscroll = () => out.textContent = 'More rows'</script>"""
    )
    button = ref(page, "Go")
    if meanwhile:
        with Raw(page.attach()["wsEndpoint"]) as guest:  # Unlike `exec`, it does not tell the keeper.
            guest.evaluate(guest.attach(), meanwhile)
    assert unfence(page.act("click", ref=button)["changes"]) == "+ text 'More rows'"


def test_changes_hold_what_a_view_transition_brings(show):
    page = show(
        """<button id=b>Go</button><p id=out></p><script>let n = 0; b.onclick = () => {
        out.textContent = 'Working'; document.startViewTransition(() => out.textContent = `Done ${++n}`) }</script>"""
    )
    for number in range(1, 6):
        assert f"+ text 'Done {number}'" in page.act("click", role="button")["changes"]


def test_navigating_within_a_document_waits_for_the_record_that_belongs_there(show, site):
    site.route("/record", lambda request: time.sleep(0.3) or request.query["name"])
    page = show(
        """<a href=#Ada>Ada</a> <a href=#Bob>Bob</a><h1 id=out></h1><script>onpopstate = async () =>
        out.textContent = await (await fetch(`/record?name=${location.hash.slice(1)}`)).text()</script>"""
    )
    for name in ("Ada", "Bob"):
        page.act("click", role="link", name=name)
    assert "notice" not in page.navigate(back=True)
    assert page.exec("out.textContent")["value"] == "Ada"
    page.navigate(page.exec("location.href.replace('Ada', 'Cy')")["value"])
    assert page.exec("out.textContent")["value"] == "Cy"


def test_a_document_with_no_element_yet_is_an_empty_page(page, site):
    url = site.route("/late", lambda request: body_after(site.release.wait, "<button onclick='this.remove()'>Go"))
    page.navigate(url, wait_until="commit")
    assert page.exec("document.documentElement")["value"] is None

    assert lines(page) == []
    assert page.act("scroll", dy=100)["scrolled"]["y"] == 0
    with pytest.raises(cloakctl.NotFound):
        page.act("click", name="Go", timeout=0.5)
    site.release.set()
    page.act("click", name="Go")
    assert page.exec("document.querySelectorAll('button').length")["value"] == 0


def test_a_document_that_lost_its_root_has_a_picture(show, tmp_path):
    page = show("<p>Gone")
    page.exec("document.documentElement.remove()")
    page.screenshot(out=tmp_path / "page.png", full=True)
    assert (tmp_path / "page.png").read_bytes().startswith(b"\x89PNG")


def test_a_page_that_finishes_loading_does_not_end_the_wait_for_the_next(page, site):
    def second(request):
        image.set()
        until(lambda: site.hits("/loaded"))
        return body_after(lambda: site.release.wait(0.6), "<title>Second</title>")

    image = threading.Event()
    # It holds back the report that the page has stopped loading, until the next page's headers have come.
    blocking = "const x = new XMLHttpRequest(); x.open('GET', '/loaded', false); x.send()"
    site.route("/loaded", lambda request: site.release.wait(0.2) or "")
    site.route("/image", lambda request: image.wait(10) and "")
    url = site.route("/first", f'<body onload="{blocking}"><img src=/image>')
    page.navigate(url, wait_until="domcontentloaded")

    assert page.navigate(site.route("/second", second))["title"] == "Second"
