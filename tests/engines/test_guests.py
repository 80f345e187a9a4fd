"""Outside clients on the engines that have no sessions of their own to give them."""

import json
import subprocess

import pytest
from playwright.sync_api import Error, sync_playwright

from tests.support.engines import LABELS, build_named
from tests.support.npm import NODE_MODULES

PUPPETEER = """
const { connect } = await import('puppeteer-core');
const browser = await connect({ browserWSEndpoint: process.argv[1], defaultViewport: null });
const [page] = await browser.pages();
const seen = await page.evaluate(() => document.body.textContent);
const second = await browser.newPage().catch((error) => error.message);
await browser.close();
console.log(JSON.stringify([seen, second]));
"""


@pytest.fixture(scope="module", params=[label for label in LABELS if label not in ("chromium", "shell")])
def build(request, tmp_path_factory):
    return build_named(request.param, tmp_path_factory.mktemp("build"))


@pytest.fixture(scope="module")
def playwright():
    with sync_playwright() as started:
        yield started


def connect(playwright, attached, endpoint=None):
    join = playwright.chromium.connect_over_cdp if attached["protocol"] == "cdp" else playwright.firefox.connect
    return join(endpoint or attached["wsEndpoint"])


def test_each_guest_in_turn_shares_the_page_and_the_login_and_leaves_them_be(browser, build, site, playwright):
    browser.navigate(site.origin + "/login")
    for user in ("bob", "eve"):
        before = browser.exec("window.mark = Math.random()")["value"]
        guest = connect(playwright, browser.attach())
        (context,) = guest.contexts
        (page,) = context.pages
        assert page.title() == ""
        assert "sid" in [cookie["name"] for cookie in context.cookies()]
        assert page.url == browser.exec("location.href")["value"]
        if browser.attach()["protocol"] == "cdp":  # Camoufox keeps a guest's script out of the page's world.
            assert page.evaluate("mark") == before
        page.goto(f"{site.origin}/login?user={user}")
        assert page.text_content("p") == "welcome"
        if build.engine != "obscura":  # It cannot hold a document back.
            page.route("**/whoami", lambda route: route.abort())
        context.close()
        guest.close()
        browser.navigate(site.origin + "/whoami")
        assert f"user={user}" in browser.read(format="text")["content"]
        assert "restarted" not in browser.snapshot()


def test_a_guest_needs_the_token_and_cannot_open_files(browser, playwright, tmp_path):
    attached = browser.attach()
    with pytest.raises(Error):
        connect(playwright, attached, attached["wsEndpoint"][:-4] + "zzzz")
    (tmp_path / "own.html").write_text("mine")
    guest = connect(playwright, attached)
    with pytest.raises(Error, match="scheme"):
        guest.contexts[0].pages[0].goto((tmp_path / "own.html").as_uri())
    guest.close()


@pytest.mark.parametrize("build", ["lightpanda"], indirect=True)
def test_puppeteer_sees_the_page_and_is_told_that_there_is_only_one(browser, site):
    browser.navigate(site.page("<p>the keeper's page</p>"))
    argv = ["node", "--input-type=module", "-e", PUPPETEER, browser.attach()["wsEndpoint"]]
    done = subprocess.run(argv, cwd=NODE_MODULES.parent, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stderr
    seen, second = json.loads(done.stdout)
    assert seen == "the keeper's page"
    assert "--engine chromium" in second
    assert "the keeper's page" in browser.read(format="text")["content"]
