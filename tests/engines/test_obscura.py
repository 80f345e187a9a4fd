"""Where Obscura's protocol differs from Chromium's."""

import json

import psutil
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

import cloakctl
from tests.support.engines import LABELS, build_named
from tests.support.site import Response, Site
from tests.support.snapshots import ref

ITEMS = "Object.fromEntries(Object.keys(localStorage).map((name) => [name, localStorage[name]]))"


@pytest.fixture(scope="module", params=[label for label in LABELS if label.startswith("obscura")])
def build(request, tmp_path_factory):
    return build_named(request.param, tmp_path_factory.mktemp("build"))


def test_a_click_that_navigates_brings_back_no_older_storage(build, home, site):
    work = build.open(home)
    landing = site.page("<script>localStorage.visits = 2</script>", title="Landed")
    start = site.page(f"<a href={landing}>On</a>")
    work.navigate(start)
    work.exec("Object.assign(localStorage, {token: 'old', ended: 'x'})")
    work.navigate(start)
    work.exec("Object.assign(localStorage, {token: 'new', added: 'y', visits: 1}); localStorage.removeItem('ended')")
    arrived = work.act("click", role="link")
    assert (arrived["url"], arrived["title"], "older localStorage" in arrived["notice"]) == (landing, "Landed", True)
    work.close()
    work = build.open(home)
    assert "notice" not in work.navigate(start)
    assert work.exec(ITEMS)["value"] == {"token": "new", "added": "y", "visits": "2"}
    assert "notice" not in work.act("click", role="link")


def test_a_click_that_only_changes_the_address_keeps_the_refs(load, site):
    page = load(
        "<button onclick=\"history.pushState(0, '', '/on')\">Route</button><button onclick='note(1)'>Stay</button>"
    )
    stay = ref(page, "Stay")
    assert page.act("click", name="Route")["url"] == site.origin + "/on"
    page.act("click", ref=stay)
    assert page.exec("notes")["value"] == [1]


def test_a_click_on_a_dead_link_is_a_network_error(load):
    dead = Site()
    dead.close()
    with pytest.raises(cloakctl.Network, match=f"{dead.port}"):
        load(f"<a href={dead.origin}/>On</a>").act("click", role="link")


def test_a_click_that_times_out_still_gets_its_login(load, site):
    answer = Response("<p>welcome</p>", headers=[("Set-Cookie", "late=1")])
    site.route("/late", lambda _: site.release.wait(60) and answer)
    page = load("<form action=/late method=post><button>Sign in</button></form>")
    before = page.status()["browserPid"]
    with pytest.raises(cloakctl.OutcomeUnknown):
        page.act("click", role="button", timeout=2)
    site.release.wait(4)  # Longer than an engine that is taken for stuck has left.
    site.release.set()
    assert page.wait(text="welcome")["matched"]
    assert (page.exec("document.cookie")["value"], page.status()["browserPid"]) == ("late=1", before)


def test_a_slow_load_is_neither_cut_short_nor_taken_for_a_hang(browser, site, request):
    if not request.config.getoption("--apps"):
        pytest.skip("needs --apps: the page takes 32 s")
    url = site.route("/slow", lambda _: site.release.wait(32) or "<p>at last</p>")
    assert browser.navigate(url, timeout=90)["status"] == 200


def test_cookies_keep_the_scope_that_the_journal_knows(build, home, tmp_path):
    given = {
        ("wide", ".shop.test", "1"),
        ("narrow", "shop.test", "2"),
        ("both", "a.test", "3"),
        ("both", ".a.test", "4"),
    }
    jar = [{"name": name, "domain": domain, "value": value, "path": "/"} for name, domain, value in given]
    (tmp_path / "in.json").write_text(json.dumps({"cookies": jar, "origins": []}))
    work = build.open(home)
    work.state("load", str(tmp_path / "in.json"))
    work.close()
    build.open(home).state("save", str(tmp_path / "out.json"))
    saved = json.loads((tmp_path / "out.json").read_text())["cookies"]
    assert {(each["name"], each["domain"], each["value"]) for each in saved} == given


def test_its_port_takes_a_token_that_is_on_no_command_line(browser):
    engine = psutil.Process(browser.status()["browserPid"])
    argv = engine.cmdline()
    with pytest.raises(InvalidStatus, match="401"):
        connect(f"ws://127.0.0.1:{argv[argv.index('--port') + 1]}/devtools/browser", proxy=None)
    token = engine.environ()["OBSCURA_CDP_TOKEN"]
    assert len(token) >= 32 and token not in " ".join(argv)  # Obscura refuses a shorter one.
