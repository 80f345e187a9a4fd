"""Playwright, Puppeteer and a raw client share the profile's real session."""

import cloakctl
from tests.support.guests import Puppeteer, Raw, playwright_on
from tests.support.processes import kill
from tests.support.site import Response
from tests.support.waiting import until

WORKER = """new Promise((done) =>
    new Worker(URL.createObjectURL(new Blob(['postMessage(6 * 7)']))).onmessage = (event) => done(event.data))"""


def test_three_clients_at_once_see_the_real_tabs_and_cookies(work, site):
    url = f"{site.origin}/whoami"
    work.navigate(f"{site.origin}/login?session")
    work.navigate(url)
    framed = site.page(
        f"<iframe src='{site.page('<button onclick=innerText=`hit`>In</button>', other_site=True)}'></iframe>"
    )
    attached = work.attach()
    assert (attached["protocol"], attached["wsEndpoint"]) == ("cdp", work.open()["wsEndpoint"])
    endpoint = attached["wsEndpoint"]
    with playwright_on(endpoint) as browser, Puppeteer(endpoint) as puppeteer, Raw(endpoint) as raw:
        context = browser.contexts[0]
        assert [page.url for page in context.pages] == [url] == [page["url"] for page in raw.pages()]
        assert puppeteer.run("return (await browser.pages()).map((page) => page.url())") == [url]
        assert [cookie["value"] for cookie in context.cookies()] == ["ada"]
        assert puppeteer.run("return (await browser.cookies())[0].value") == "ada"
        assert raw.evaluate(raw.attach(), "document.body.innerText") == "user=ada"

        page = context.new_page()
        page.route("**/api", lambda route: route.fulfill(body="from playwright"))
        page.goto(framed)
        page.frame_locator("iframe").get_by_role("button").click()
        assert page.frames[1].inner_text("button") == "hit"
        assert page.evaluate(WORKER) == 42
        assert page.evaluate("fetch('/api').then((r) => r.text())") == "from playwright"
        page.close()

        assert puppeteer.run(f"""
            const page = await browser.newPage();
            await page.setRequestInterception(true);
            page.on('request', (r) => r.url().endsWith('/api') ? r.respond({{body: 'from puppeteer'}}) : r.continue());
            await page.goto('{framed}');
            const frame = await page.waitForFrame((one) => one.url().includes('localhost'));
            await frame.locator('button').click();
            return [await frame.$eval('button', (b) => b.innerText), await page.evaluate({WORKER!r}),
                    await page.evaluate("fetch('/api').then((r) => r.text())")];
        """) == ["hit", 42, "from puppeteer"]
        assert [tab["url"] for tab in work.tabs("list")["tabs"]] == [url, framed]
        assert work.exec("location.href")["value"] == url
    assert not site.hits("/api")


def test_each_party_gets_its_own_downloads(work, site, tmp_path):
    site.route("/file", Response("contents", headers=[("Content-Disposition", "attachment; filename=a.txt")]))
    work.navigate(site.page("<a href=/file>Get</a>"))
    endpoint = work.attach()["wsEndpoint"]
    with playwright_on(endpoint) as browser, Raw(endpoint) as raw:
        raw.call("Browser.setDownloadBehavior", behavior="allow", downloadPath=str(tmp_path / "raw"))
        for page in (browser.contexts[0].pages[0], browser.new_context().new_page()):
            page.goto(work.inspect("url")["value"])
            with page.expect_download() as download:
                page.click("a")
            assert download.value.path().read_text() == "contents"
        assert until(lambda: list(tmp_path.glob("raw/a.txt")))[0].read_text() == "contents"
        assert work.download(role="link", out_dir=tmp_path / "during")["bytes"] == 8
    assert work.download(role="link", out_dir=tmp_path / "after")["bytes"] == 8


def test_a_guests_login_is_journalled_and_its_own_context_is_not(work, site, home):
    with playwright_on(work.attach()["httpEndpoint"]) as browser:
        page = browser.contexts[0].new_page()
        page.goto(f"{site.origin}/login?session&user=guest")
        page.evaluate("localStorage.token = 'from-guest'")
        private = browser.new_context()
        private.new_page().goto(f"{site.origin}/login?user=private")
        private.pages[0].evaluate("localStorage.token = 'private'")
        private.close()
    journal = home / "profiles/work/logins.jsonl"
    until(lambda: b"from-guest" in journal.read_bytes() and b'"guest"' in journal.read_bytes())
    status = work.status()
    kill(status["pid"], status["browserPid"])
    work.navigate(f"{site.origin}/whoami")
    assert work.exec("[document.body.innerText, localStorage.token]")["value"] == ["user=guest", "from-guest"]


def test_owned_tabs_and_their_popups_are_hidden(work, site, home):
    owner = cloakctl.Profile("work", home=home, owner="a")
    secret = site.page("<a href=/whoami target=_blank>Pop</a>", title="Secret")
    before = owner.tabs("new", url=secret, own=True)
    endpoint = work.attach()["wsEndpoint"]
    with playwright_on(endpoint) as browser, Puppeteer(endpoint) as puppeteer, Raw(endpoint) as raw:

        def seen():
            browser.contexts[0].cookies()  # Playwright takes events in only during a call.
            by_puppeteer = puppeteer.run("return (await browser.pages()).map((page) => page.url())")
            return [[page.url for page in browser.contexts[0].pages], by_puppeteer, [p["url"] for p in raw.pages()]]

        raw.call("Target.setDiscoverTargets", discover=True, filter=[{}])
        owner.tabs("new", url=secret, own=True)
        assert owner.act("click", role="link")["newTab"]["url"].endswith("/whoami")
        assert seen() == [["about:blank"]] * 3
        assert site.origin not in str(raw.events) + str(raw.call("Target.getTargets", filter=[{}]))
        for method in ("Target.attachToTarget", "Target.closeTarget"):
            assert "No target" in raw.ask(method, targetId=before["targetId"], flatten=True)["error"]["message"]

        work.tabs("activate", before["id"], take_over=True)  # With no owner of its own, this frees the tab.
        until(lambda: all(sorted(urls) == ["about:blank", secret] for urls in seen()))
        session = raw.attach(before["targetId"])
        owner.tabs("activate", before["id"], own=True)
        assert "not found" in raw.ask("Runtime.evaluate", session, expression="1")["error"]["message"]
        until(lambda: seen() == [["about:blank"]] * 3)


def test_a_dialog_belongs_to_whoever_raised_it(work, site):
    work.navigate(site.page("<button onclick='document.title = confirm(`Sure?`)'>Ask</button>"))
    endpoint = work.attach()["wsEndpoint"]
    with playwright_on(endpoint) as first, Puppeteer(endpoint) as puppeteer, Raw(endpoint) as raw:
        page, session = first.contexts[0].pages[0], raw.attach()
        raw.call("Page.enable", session)
        assert work.act("click", role="button")["dialog"]["message"] == "Sure?"
        first.contexts[0].cookies()  # Playwright would now dismiss a dialog that it had heard of.
        late = first.browser_type.connect_over_cdp(endpoint)
        work.dialog("accept")
        assert page.title() == "true"
        until(lambda: late.contexts[0].cookies() is not None and late.contexts[0].pages)

        page.click("button")  # Its own, which it dismisses.
        assert page.title() == "false"
        assert raw.call("Page.handleJavaScriptDialog", session, accept=True) == {}
        assert puppeteer.run("return (await browser.pages())[0].title()") == "false"
        assert work.inspect("title")["value"] == late.contexts[0].pages[0].title() == "false"
