"""The console, the network, injection, emulation and pictures."""

import pytest

import cloakctl
from tests.support.site import Response, redirect
from tests.support.snapshots import ref
from tests.support.waiting import until


def texts(result):
    return [(entry["level"], entry["text"].partition("\n")[0]) for entry in result["entries"]]


def test_the_console_holds_what_was_logged_before_anyone_asked(show, site):
    frame = site.page("<script>console.warn('from a frame')</script>", other_site=True)
    script = "<script>console.log('%cn=%d', 'color: red', 1, {a: [2]}, null); missing()</script>"
    page = show(f"<button>Kept</button>{script}<iframe src={frame}></iframe>")
    button, thrown = ref(page, "Kept"), ("error", "Uncaught ReferenceError: missing is not defined")
    assert texts(page.console()) == [("log", 'n=1 {"a":[2]} null'), thrown, ("warning", "from a frame")]
    assert [entry["level"] for entry in page.read(format="console")["errors"]] == ["error"]
    assert texts(page.errors(clear=True)) == [thrown] and page.errors()["entries"] == []
    assert page.console(clear=True)["count"] == 2
    page.exec("for (let n = 0; n < 300; n++) console.log(n, 'é'.repeat(3000))")
    last = page.console(limit=1)
    assert (last["count"], last["truncated"]) == (300, True) and last["entries"][0]["text"].endswith("é…")
    page.act("click", ref=button)


def test_requests_are_listed_and_shown_without_the_login(show, site):
    site.route("/old", redirect("/api", ("Set-Cookie", "net=c00kie")))
    site.route("/api", Response('{"n": 1}', type="application/json"))
    page = show("")
    page.network("list", clear=True)
    page.run(
        "await (await fetch('/old', { method: 'POST', body: 'q=1', "
        "headers: { Authorization: 'Bearer t0ken' } })).text()"
    )
    listed = until(
        lambda: [r for r in page.network("list")["requests"] if r["type"] == "fetch" and r["ms"] is not None][1:]
    )
    assert [(r["method"], r["status"]) for r in page.network("list", filter="*/old")["requests"] + listed] == [
        ("POST", 302),
        ("GET", 200),
    ]
    shown = [page.network("show", filter="/old")["request"], page.network("show", str(listed[0]["id"]))["request"]]
    assert (shown[0]["requestBody"], shown[1]["body"]) == ("q=1", '{"n": 1}')
    assert "c00kie" not in str(shown) and "t0ken" not in str(shown)
    assert "net=c00kie" in page.network("show", filter="/api", values=True)["request"]["requestHeaders"]["Cookie"]


def test_routes_abort_and_answer_until_they_are_removed(show, site):
    site.route("/api/a", "real")
    page = show("")

    def get(url):
        return page.run("fetch(arg, { headers: { 'X-A': 1 } }).then((r) => r.text(), () => 'failed')", arg=url)["value"]

    page.network("route", filter="*/api/*", abort=True)
    page.network("route", filter="/api/b", body='{"é": 1}')
    assert [get(url) for url in ("/api/a", "/api/b", f"{site.other_origin}/api/b")] == [
        "failed",
        '{"é": 1}',
        '{"é": 1}',
    ]
    assert not site.hits("/api/a") and not site.hits("/api/b")
    assert page.network("unroute", filter="*/api/*")["routes"] == [{"filter": "/api/b", "answer": 200}]
    assert get("/api/a") == "real"
    assert page.network("unroute")["routes"] == [] and "no such page" in get("/api/b")
    with pytest.raises(cloakctl.Usage):
        page.network("route", filter="/x")


def test_injection_works_under_a_strict_content_policy(page, site, tmp_path):
    frame = site.page("<script>document.title = globalThis.early</script>", other_site=True)
    url = site.route(
        "/strict",
        Response(
            f"<p>Hi</p><iframe src={frame}></iframe>",
            headers=[("Content-Security-Policy", "script-src 'none'; style-src 'none'")],
        ),
    )
    (tmp_path / "init.js").write_text("early = 'é'", encoding="utf-8-sig")
    page.inject("init", file=tmp_path / "init.js")
    page.navigate(url)
    page.inject("script", "function late() { return 2 }")
    page.inject("style", "p { color: rgb(1, 2, 3) }")
    assert (
        page.exec("[early, late()]")["value"] == ["é", 2] and page.exec("document.title", frame=frame)["value"] == "é"
    )
    assert page.inspect("styles", "color", selector="p")["value"] == {"color": "rgb(1, 2, 3)"}
    page.inject("clear")
    page.navigate(reload=True)
    assert page.exec("typeof early")["value"] == "undefined"
    with pytest.raises(cloakctl.ScriptError):
        page.inject("script", "nope(")


def test_emulation_adds_up_and_resets(show):
    page = show("<meta name=viewport content='width=device-width'><button onclick=note(1)>Tap</button>")
    seen = (
        "[innerWidth, devicePixelRatio, /iPhone/.test(navigator.userAgent), "
        "navigator.onLine, matchMedia('(prefers-color-scheme: dark)').matches]"
    )
    before = page.exec(seen)["value"]
    page.emulate(viewport="500x400", color_scheme="dark")
    assert page.emulate(offline=True, geo="52.5,-13.4")["viewport"] == "500x400"
    assert page.exec(seen)["value"] == [500, 1, False, False, True]
    assert (
        page.run("new Promise((ok) => navigator.geolocation.getCurrentPosition((p) => ok(p.coords.longitude)))")[
            "value"
        ]
        == -13.4
    )
    with pytest.raises(cloakctl.Network):
        page.fetch("/whoami")
    page.emulate(device="iphone-15", offline=False)
    page.navigate(reload=True)
    page.act("click", name="Tap")
    assert page.exec(f"[...{seen}, notes]")["value"] == [393, 3, True, True, True, [1]]
    page.emulate(reset=True)
    until(lambda: page.exec(seen)["value"] == before)
    for bad in ({"viewport": "0x5"}, {"geo": "91,0"}, {"device": "Nokia"}):
        with pytest.raises(cloakctl.Usage):
            page.emulate(**bad)


def test_pictures_and_pdf(show, tmp_path):
    page = show("<body style='margin: 0; height: 2000px'><button style='width: 120px; height: 40px'>Shot</button>")
    markup = page.read(format="html")["content"].splitlines()[1]
    plain, marked = (page.screenshot(out=tmp_path / f"{annotate}.png", annotate=annotate) for annotate in (False, True))
    assert marked["bytes"] > plain["bytes"] and page.read(format="html")["content"].splitlines()[1] == markup
    assert page.screenshot(out=tmp_path / "full.jpg", full=True, quality=30)["height"] == 2000
    part = page.screenshot(out=tmp_path / "part.png", role="button")
    assert (part["width"], part["height"], (tmp_path / "part.png").stat().st_mode & 0o777) == (120, 40, 0o600)
    with pytest.raises(cloakctl.Exists):
        page.screenshot(out=tmp_path / "part.png")
    page.highlight(role="button", seconds=60)
    assert page.screenshot(out=tmp_path / "lit.png")["bytes"] > plain["bytes"]
    page.pdf(out=tmp_path / "a.pdf", landscape=True)
    assert (tmp_path / "a.pdf").read_bytes().startswith(b"%PDF") and b"/MediaBox [0 0 792 612]" in (
        tmp_path / "a.pdf"
    ).read_bytes()


def test_perf_reports_timing_vitals_and_resources(show, site):
    page = show(f"<h1>Paint</h1><script src={site.route('/a.js', Response('', type='text/javascript'))}></script>")
    report = until(lambda: (found := page.perf())["vitals"]["lcpMs"] and found)
    assert 0 < report["vitals"]["ttfbMs"] <= report["navigation"]["loadMs"] and report["vitals"]["cls"] == 0
    assert report["resources"]["byType"]["script"] == 1


def test_history_counts_visits_and_survives_close(work, site):
    first, second = site.page("", title="Alpha"), site.page("", title="Beta")
    for url in (first, second, first):
        work.navigate(url)
    work.close()
    assert [(e["url"], e["title"], e["visits"]) for e in work.history()["entries"]] == [
        (first, "Alpha", 2),
        (second, "Beta", 1),
    ]
    assert work.history(query="BETA")["count"] == work.history(limit=1)["count"] == 1


def test_navigation_through_history_and_http_trouble(page, site):
    first = site.page("")
    page.navigate(first)
    limited = page.navigate(site.route("/busy", Response("slow down", 429, [("Retry-After", "7")])))
    assert (limited["httpRecovery"]["kind"], limited["httpRecovery"]["retryAfter"]) == ("rate_limited", "7")
    assert page.navigate(back=True)["url"] == first and page.navigate(forward=True)["status"] == 429
    with pytest.raises(cloakctl.NotFound):
        page.navigate(forward=True)
