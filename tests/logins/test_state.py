"""`state` against Playwright itself, and `cookies` and `storage`."""

import json
import os
import time

import pytest
from playwright.sync_api import sync_playwright

import cloakctl
from tests.support.processes import kill

AWKWARD = 'it\'s "quoted" </script> \\ \n é 😀'


@pytest.fixture
def playwright_browser(work):
    with sync_playwright() as playwright:
        binary = cloakctl.Client(home=work._home.root).doctor()["browserBinary"]
        # Nothing but loopback, which goes around the proxy, can be reached.
        flags = ["--disable-background-networking", "--proxy-server=127.0.0.1:9"]
        browser = playwright.chromium.launch(executable_path=binary, args=flags, chromium_sandbox=os.geteuid() != 0)
        yield browser
        browser.close()


def in_order(state):
    cookies = sorted(({**c, "expires": int(c["expires"])} for c in state["cookies"]), key=lambda c: c["name"])
    return cookies, {each["origin"]: {i["name"]: i["value"] for i in each["localStorage"]} for each in state["origins"]}


def test_state_round_trips_with_playwright(work, playwright_browser, site, tmp_path):
    theirs, ours = tmp_path / "theirs.json", tmp_path / "ours.json"
    first = playwright_browser.new_context()
    tab = first.new_page()
    tab.goto(f"{site.origin}/login?user=grace")
    tab.evaluate("(text) => { localStorage.token = text; localStorage.setItem('__proto__', '') }", AWKWARD)
    chip = {"name": "chip", "value": "1", "domain": ".shop.test", "path": "/", "secure": True, "sameSite": "None"}
    first.add_cookies([{**chip, "partitionKey": "https://top.test"}])
    original = first.storage_state(path=theirs)

    loaded = work.state("load", str(theirs))
    assert (loaded["imported"], loaded["storageItems"], site.hits("/whoami")) == (2, 2, [])
    work.navigate(f"{site.origin}/whoami")
    assert work.exec("[document.body.innerText, localStorage.token]")["value"] == ["user=grace", AWKWARD]

    work.state("save", str(ours))
    assert ours.stat().st_mode & 0o777 == 0o600
    second = playwright_browser.new_context(storage_state=ours)
    assert in_order(second.storage_state()) == in_order(original)
    work.navigate(f"{site.origin}/login?user=ada&session")  # Its SameSite is unset, which the format cannot say.
    work.state("save", str(ours), overwrite=True)
    tab = playwright_browser.new_context(storage_state=ours).new_page()
    tab.goto(f"{site.origin}/whoami")
    assert tab.inner_text("body") == "user=ada"


def test_a_saved_state_restores_exactly_and_load_only_adds(cli, work, site, tmp_path):
    work.navigate(f"{site.origin}/login")
    work.storage("local", "set", "token", "t1")
    work.cookies("set", name="other", value="1", domain="other.test")
    assert cli.ok("state", "work", "save", "s.json", "--domain", "127.0.0.1")["cookies"] == 1
    cli.fails("exists", "state", "work", "save", "s.json")
    before = work.cookies(values=True)["cookies"]
    work.navigate(f"{site.origin}/logout")
    work.exec("localStorage.token = 't2'; localStorage.draft = 'keep'")
    cli.ok("state", "work", "load", "s.json")
    kill(work.status()["pid"], work.status()["browserPid"])
    assert work.cookies(values=True)["cookies"] == before
    work.navigate(f"{site.origin}/whoami")
    assert work.storage("local")["items"] == {"draft": "keep", "token": "t1"}


def test_storage_that_does_not_fit_is_reported(page, site, tmp_path):
    items = [{"name": "small", "value": "1"}, {"name": "big", "value": "x" * (11 << 20)}]
    (tmp_path / "s.json").write_text(json.dumps({"origins": [{"origin": site.origin, "localStorage": items}]}))
    loaded = page.state("load", str(tmp_path / "s.json"))
    assert loaded["storageItems"] == 1
    assert "did not keep 1" in loaded["notices"][0]


def test_cookies_are_set_listed_and_cleared(page, page_cli, site):
    page.navigate(f"{site.other_origin}/whoami")
    made = page_cli.ok("cookies", "shared", "set", "--name", "here", "--value", "hush", "--http-only")
    assert [(cookie["domain"], cookie["httpOnly"]) for cookie in made["cookies"]] == [("localhost", True)]
    page.navigate(reload=True)
    assert site.requests[-1].cookies["here"] == "hush"
    assert "hush" not in page_cli.run("cookies", "shared").stdout + str(made) + str(page.audit())
    assert "hush" in page_cli.run("cookies", "shared", "list", "--values").stdout
    assert page.cookies("clear", name="here")["cleared"] == 1

    for domain in (".jar.test", "a.jar.test", "badjar.test"):
        page.cookies("set", name="n", value="1", domain=domain, expires=str(int(time.time()) + 600))
    assert page.cookies("clear", domain="jar.test")["cleared"] == 2
    assert [cookie["domain"] for cookie in page.cookies(name="n")["cookies"]] == ["badjar.test"]


@pytest.mark.parametrize(
    ("error", "action", "args"),
    [
        (cloakctl.NoEffect, "set", {"name": "a", "value": "b;c", "domain": "x.test"}),
        (cloakctl.Usage, "set", {"name": "a", "value": "b"}),
        (cloakctl.Usage, "set", {"name": "a", "value": "b", "domain": "x.test", "expires": "3600"}),
        (cloakctl.Usage, "clear", {"domain": ""}),
        (cloakctl.Usage, "clear", {"path": "/only"}),
    ],
)
def test_cookie_calls_that_would_not_do_what_they_say_fail(page, error, action, args):
    with pytest.raises(error):
        page.cookies(action, **args)


@pytest.mark.parametrize("area", ["local", "session"])
def test_storage_is_set_read_and_cleared(page, show, area):
    with pytest.raises(cloakctl.NotFound):
        page.storage(area)
    show("<p>x</p>")
    page.storage(area, "set", AWKWARD, AWKWARD)
    page.storage(area, "set", "length", "")
    assert page.exec(f"{area}Storage.getItem(arg)", arg=AWKWARD)["value"] == AWKWARD
    assert page.storage(area, "get")["items"] == {AWKWARD: AWKWARD, "length": ""}
    assert page.storage(area, "get", "absent")["value"] is None
    assert page.storage(area, "clear", AWKWARD)["cleared"] == 1
    assert page.storage(area, "keys")["keys"] == ["length"]
    with pytest.raises(cloakctl.TooLarge):
        page.storage(area, "set", "big", "x" * (11 << 20))
    assert page.storage(area, "clear")["cleared"] == 1
