"""The same verbs, and the same promises, on every engine."""

import hashlib

import pytest
from reportlab.pdfgen.canvas import Canvas

import cloakctl
from tests.support.site import Response, Site, body_after, redirect
from tests.support.snapshots import outline, ref
from tests.support.waiting import until

FORM = """<form action=/sent method=post>
<label>Name <input name=name value=old></label> <textarea name=note aria-label=Note></textarea>
<select name=size aria-label=Size><option value=s>Small<option value=l>Large</select>
<label><input type=checkbox name=gift> Gift</label> <button>Send</button></form>"""


def text(browser):
    return browser.read(format="text")["content"]


def test_navigate_reports_url_title_and_status(browser, site):
    url = site.page("<p>hello</p>", title="Greeting")
    arrived = browser.navigate(site.route("/hop", redirect(url)))
    assert (arrived["url"], arrived["title"], arrived["status"]) == (url, "Greeting", 200)
    busy = browser.navigate(site.route("/busy", Response("<p>later</p>", 429)))
    assert busy["httpRecovery"]["kind"] == "rate_limited"


def test_back_forward_and_reload(browser, site):
    first, second = site.page(f"<iframe src={site.page('inner')}></iframe>"), site.route("/second", "<p>two</p>")
    browser.navigate(first)
    browser.navigate(second)
    assert browser.navigate(back=True)["url"] == first
    assert browser.navigate(forward=True)["url"] == second
    before = len(site.hits("/second"))
    assert browser.navigate(reload=True)["url"] == second
    assert len(site.hits("/second")) == before + 1


def test_a_dead_server_is_a_network_error_and_the_tab_goes_on(browser, site):
    dead = Site()
    dead.close()
    with pytest.raises(cloakctl.Network, match=f"{dead.port}"):
        browser.navigate(dead.origin)
    assert browser.navigate(site.page("<p>alive</p>"))["status"] == 200


def test_snapshot_shows_what_is_visible_and_masks_passwords(load):
    page = load(
        "<style>.gone{display:none}</style><h1>Shop</h1><p>Price: <b>5</b> euros</p><p class=gone>secret</p>"
        "<p hidden>also</p><a href=/x>Cart</a><input type=password aria-label=Pin value=hunter22>"
        "<table><tr><td>a</td><td>b</td></tr></table>"
    )
    shown = outline(page)
    for wanted in ("heading 'Shop'", "Price: 5 euros", "link 'Cart' [ref]", "textbox 'Pin' [ref]"):
        assert wanted in shown
    assert not {"secret", "also", "hunter22"} & set(shown.replace("'", " ").split())
    assert "a\tb" in text(page)
    assert "# Shop" in page.read()["content"]
    assert [link["text"] for link in page.read(format="links")["links"]] == ["Cart"]


def test_a_form_reaches_the_server_as_it_was_filled(load, site):
    site.route("/sent", "<p>thanks</p>")
    page = load(FORM)
    page.act("fill", label="Name", text="Zoë 🐼")
    page.act("type", label="Note", text="Hi!")
    page.act("type", label="Note", text=" é")
    assert page.act("select", label="Size", value=["Large"])["selected"] == ["l"]
    page.act("check", label="Gift")
    sent = page.act("click", role="button", name="Send")
    assert (sent["navigated"], sent["url"]) == (True, site.origin + "/sent")
    assert site.hits("/sent")[0].body == b"name=Zo%C3%AB+%F0%9F%90%BC&note=Hi%21+%C3%A9&size=l&gift=on"


def test_clear_and_enter(load, site):
    site.route("/sent", "<p>thanks</p>")
    page = load(FORM)
    page.act("clear", label="Name")
    assert page.act("key", label="Name", key="Enter")["navigated"]
    assert site.hits("/sent")[0].body.startswith(b"name=&")


def test_a_click_lands_once_on_its_own_element_and_says_what_changed(load):
    rows = "".join(f"<p><button onclick='note({n}); this.after(`done {n}`)'>Row {n}</button></p>" for n in range(400))
    page = load(f"<meta http-equiv=Content-Security-Policy content=\"script-src 'unsafe-inline'\">{rows}")
    for n in (399, 0):
        assert f"done {n}" in page.act("click", role="button", name=f"Row {n}")["changes"]
    assert page.exec("notes")["value"] == [399, 0]


def test_a_click_waits_for_the_request_that_it_starts(load, site):
    site.route("/price", "42 euros")
    page = load("<button onclick='fetch(`/price`).then(r => r.text()).then(t => this.after(t))'>Ask</button>")
    assert "42 euros" in page.act("click", role="button")["changes"]


def test_hover_dblclick_and_open_shadow_roots(load, build):
    page = load(
        "<button onmouseover='note(`over`)' ondblclick='note(`twice`)'>Out</button><div id=host></div><script>"
        "host.attachShadow({mode: 'open'}).innerHTML = '<button onclick=\"note(1)\">In</button>'</script>"
    )
    page.act("hover", role="button", name="Out")
    page.act("dblclick", role="button", name="Out")
    page.act("click", role="button", name="In")
    counts_clicks = build.label != "firefox"  # WebDriver BiDi, which only the stand-in uses, does not.
    assert list(dict.fromkeys(page.exec("notes")["value"])) == ["over", *["twice"] * counts_clicks, 1]


def test_wrong_targets_are_refused_and_nothing_happens(load, site):
    page = load(
        "<button id=a onclick='note(1)'>Pay Ada</button><button disabled>Off</button><button hidden>Gone</button>"
        "<input aria-label=Fixed oninput='this.value = ``'>"
    )
    old = ref(page, "Pay Ada")
    page.exec("a.textContent = 'Pay Bob'")
    with pytest.raises(cloakctl.StaleRef):
        page.act("click", ref=old)
    with pytest.raises(cloakctl.Disabled):
        page.act("click", role="button", name="Off", timeout=1.5)
    with pytest.raises(cloakctl.NotVisible):
        page.act("click", selector="[hidden]", timeout=1.5)
    with pytest.raises(cloakctl.NoEffect):
        page.act("fill", label="Fixed", text="x")
    assert page.exec("notes")["value"] == []
    current = ref(page, "Pay Bob")
    page.navigate(site.page("<button>Pay Bob</button>"))
    with pytest.raises(cloakctl.StaleRef):
        page.act("click", ref=current)


def test_frames_are_read_and_driven(load, site, build, needs):
    inner = "<input aria-label=Code><button onclick='this.after(`got ` + this.previousSibling.value)'>Go</button>"
    other_site = build.label != "firefox"  # WebDriver BiDi, which only the stand-in uses, sends no input there.
    url = site.page(inner, other_site=other_site)
    page = load(f"<iframe name=pay src={url}></iframe>")
    assert outline(page).count("Code") == build.can("frames")
    with needs("frames"):
        assert page.exec("location.href", frame="pay")["value"] == url
        page.act("fill", label="Code", text="12")
        page.act("type", label="Code", text="3")
        assert "got 123" in page.act("click", role="button", name="Go")["changes"]
    with needs("frames"):
        assert page.frames("list")["frames"][1]["url"] == url


def test_scripts_see_page_globals(load):
    page = load("<script>answer = 42</script>")
    assert page.exec("answer + arg.more", arg={"more": 1})["value"] == 43
    assert page.run("await new Promise(r => setTimeout(r, 1)); return ['Browser.close']")["value"] == ["Browser.close"]
    with pytest.raises(cloakctl.ScriptError, match="nope"):
        page.exec("nope()")


def test_scripts_and_storage_on_a_page_that_patches_built_ins(load):
    page = load(
        """<script>Array.prototype.toJSON = () => 'wrong'; library = () => 0; sessionStorage.k = 'v'</script>"""
    )
    assert page.exec("const list = [1, new Map([['a', [2]]])]; list")["value"] == [1, {"a": [2]}]
    assert page.wait(fn="library")["matched"] and page.storage("session")["items"] == {"k": "v"}
    with pytest.raises(cloakctl.ScriptError, match="SyntaxError"):
        page.exec("1 +* 2")


def test_wait_sees_later_changes(load):
    page = load(
        "<script>setTimeout(() => { document.body.append('Ready'); history.pushState(0, '', '/on') }, 50)</script><p>"
    )
    assert page.wait(text="ready", url="/on")["matched"]


def test_a_page_that_never_answers_times_out_and_the_tab_goes_on(browser, site):
    with pytest.raises((cloakctl.Timeout, cloakctl.OutcomeUnknown)):
        browser.navigate(site.route("/hang", lambda _: site.release.wait(30) and ""), timeout=1)
    assert browser.navigate(site.page("<p>alive</p>"))["status"] == 200


def test_tabs_and_popups(load, site, needs):
    popup = site.page("<p>popup</p>")
    page = load(f"<a href={popup} target=_blank>More</a>")
    with needs("tabs"):
        opened = page.act("click", role="link")["newTab"]
        assert opened["url"] == popup
        assert "popup" in page.read(format="text", tab=opened["id"])["content"]
    with needs("tabs"):
        page.tabs("new", url=site.page("<p>third</p>"))
        assert "third" in text(page)
        assert len(page.tabs("list")["tabs"]) == 3


def test_dialogs(load, needs):
    page = load("<button onclick='note(confirm(`Sure?`))'>Delete</button>")
    assert page.act("click", role="button")["dialog"]["message"] == "Sure?"
    with needs("dialogs"):
        page.dialog("accept")
        assert page.exec("notes")["value"] == [True]


def test_covers_and_drags_need_layout(load, needs):
    page = load("<p id=from onmousedown='note(`down`)'>a</p><p id=to onmouseup='note(`up`)'>b</p><button>Pay</button>")
    with needs("layout"):
        page.act("drag", selector="#from", to="#to")
        assert page.exec("notes.splice(0)")["value"] == ["down", "up"]
        page.exec("document.body.insertAdjacentHTML('beforeend', '<div style=\"position:fixed;inset:0\"></div>')")
        with pytest.raises(cloakctl.Covered):
            page.act("click", role="button", timeout=1.5)
    assert page.exec("notes")["value"] == []


def test_download(load, site, needs, tmp_path):
    headers = [("Content-Disposition", "attachment; filename=report.bin")]
    page = load(f"<a href={site.route('/file', Response(b'abc', 200, headers, 'application/octet-stream'))}>Get</a>")
    with needs("downloads"):
        saved = page.download(role="link", out_dir=tmp_path)
        assert (saved["name"], saved["sha256"]) == ("report.bin", hashlib.sha256(b"abc").hexdigest())


def test_upload(load, site, needs, tmp_path):
    (tmp_path / "cv.txt").write_text("my life")
    site.route("/sent", "<p>thanks</p>")
    page = load("<form action=/sent method=post enctype=multipart/form-data><input type=file name=f><button>Go</form>")
    with needs("uploads"):
        page.upload(selector="input", file=[tmp_path / "cv.txt"])
        page.act("click", selector="button")
        assert b"my life" in until(lambda: site.hits("/sent"))[0].body


def test_screenshot(load, needs, build, tmp_path):
    with needs("screenshot"):
        shot = load("<h1>Hello</h1>").screenshot(out=tmp_path / "shot.png")
        assert (tmp_path / "shot.png").read_bytes().startswith(b"\x89PNG")
        assert shot["rendering"] == ("pixels" if build.can("layout") else "text")


def test_console_and_errors(load, needs):
    page = load("<script>console.warn('careful', 1)</script><script>broken()</script>")
    with needs("console"):
        assert ("warning", "careful 1") in [(entry["level"], entry["text"]) for entry in page.console()["entries"]]
        assert any("broken" in entry["text"] for entry in page.errors()["entries"])


def test_network_list_and_routes(load, site, needs):
    page = load("<p>app</p>")
    url = site.route("/api", "real")
    ask = "fetch('/api').then((response) => response.text())"
    assert page.run(ask)["value"] == "real"
    with needs("network"):
        assert [each["status"] for each in page.network("list", filter=url)["requests"]] == [200]
    with needs("routes"):
        page.network("route", filter=url, body="stub")
        assert page.run(ask)["value"] == "stub"
        page.network("unroute")
    assert page.run(ask)["value"] == "real"


def test_fetch_sends_the_login(browser, site):
    browser.navigate(site.origin + "/login")
    assert "user=ada" in browser.fetch(site.origin + "/whoami")["body"]


def test_fetch_carries_any_bytes_both_ways_with_their_headers(load, site, tmp_path):
    data = bytes(range(256)) * 100
    (tmp_path / "in").write_bytes(data)
    url = site.route("/mirror", lambda request: Response(request.body[::-1], 201, [("X-Kind", request.headers["X-A"])]))
    got = load("<p>").fetch(url, method="PUT", header=["X-A: b"], data_file=tmp_path / "in", out=tmp_path / "out")
    assert (got["status"], got["headers"]["x-kind"], (tmp_path / "out").read_bytes()) == (201, "b", data[::-1])


@pytest.mark.parametrize("build", ["firefox", "shell"], indirect=True)
def test_an_injected_style_joins_the_pages_own_sheets(load):
    own = "own = new CSSStyleSheet(); own.replaceSync('p {order: 3}'); document.adoptedStyleSheets = [own]"
    page = load(f"<p>text</p><script>{own}</script>")
    page.inject("style", "p {z-index: 7}")
    style = "getComputedStyle(document.querySelector('p'))"
    assert page.exec(f"[{style}.order, {style}.zIndex]")["value"] == ["3", "7"]
    assert page.exec("typeof own", isolated=True)["value"] == "undefined"


def test_init_scripts(load, needs):
    with needs("inject"):
        load("<p>").inject("init", "window.early = 7")
        page = load("<script>note(window.early)</script>")
        page.inject("clear")
        assert page.exec("notes")["value"] == [7]


def test_pdf(load, needs, tmp_path):
    with needs("pdf"):
        load("<h1>Invoice</h1>").pdf(out=tmp_path / "page.pdf")
        assert (tmp_path / "page.pdf").read_bytes().startswith(b"%PDF")


def test_a_pdf_is_read(browser, site):
    canvas = Canvas(None)
    canvas.drawString(72, 700, "Total 42.00")
    arrival = browser.navigate(site.route("/bill", Response(canvas.getpdfdata(), type="application/pdf")))
    saved = arrival.get("download", {}).get("path")  # The headless shell has no viewer.
    assert "Total 42.00" in browser.read(file=saved)["content"]


def test_clipboard(load, needs):
    browser = load("<button onclick=\"navigator.clipboard.writeText('k-17').then(() => note(1))\">Copy</button>")
    with needs("clipboard"):
        assert browser.clipboard("write", text="old")["chars"] == 3
        browser.act("click", name="Copy")
        browser.wait(fn="notes.length")
        assert browser.clipboard("read")["text"].splitlines()[1:-1] == ["k-17"]


@pytest.mark.parametrize("kind", ["fill", "type"])
def test_a_secret_goes_from_the_vault_to_its_own_origin(load, site, monkeypatch, kind):
    monkeypatch.setenv("TEST_PASSWORD", password := "pä ss&wörd-1")
    site.route("/session", "<p>Welcome")
    browser = load(
        "<form action=/session><input name=u id=u><input name=p id=p type=password><button>Go</button></form>"
    )
    for name, origin in (("own", site.origin), ("other", site.other_origin)):
        browser.vault("set", name, origin=[origin], username="ada", password_env="TEST_PASSWORD")
    for selector, name in (("#p", "other"), ("#u", "own")):
        with pytest.raises(cloakctl.NotAllowed):
            browser.act(kind, selector=selector, secret=f"{name}.password")
    browser.act(kind, selector="#u", secret="own.username")
    browser.act(kind, selector="#p", secret="own.password")
    assert "rd-1" not in str(browser.act("click", role="button"))
    assert [request.query for request in site.hits("/session")] == [{"u": "ada", "p": password}]


@pytest.mark.parametrize("is_read", [True, False])
def test_a_replay_waits_for_a_json_body_that_the_page_reads(build, load, site, home_of_browser, is_read):
    if not build.can("network"):
        pytest.skip("It does not show requests.")
    answer = Response('{"errors": ["No"]}' if is_read else "{}", type="application/json")
    site.route("/add", lambda _: body_after(lambda: site.release.wait(2 * is_read), answer))
    page = load(f"<button onclick=\"fetch('/add', {{method: 'POST'}}).then((r) => {int(is_read)} && r.json())\">Add")
    client = cloakctl.Client(home=home_of_browser)
    step = {"cmd": ["act", "click", "--name", "Add"], "expect": {"requests": ["POST /add 2xx json"]}}
    client.skill_save("add", steps=[step])

    run = client.skill_run("add", profile=page.name)
    assert run["got"]["requests"] == ["POST /add error"] if is_read else run["ok"], run
