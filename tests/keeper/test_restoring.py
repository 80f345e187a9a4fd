"""What a page finds after a restart, from its first script on."""

import contextlib
import json
import threading

import pytest

import cloakctl
from tests.support.guests import socket_of
from tests.support.processes import kill, renderer_pids, tree
from tests.support.site import Response, redirect
from tests.support.stores import local_storage_folder
from tests.support.waiting import until

FIRST_SCRIPT = "<script>local = {...localStorage}; session = {...sessionStorage}</script>"


def crash(work):
    kill(*(process.pid for process in tree(work.status()["pid"])))


def journalled(home, word):
    return lambda: word in (home / "profiles/work/logins.jsonl").read_bytes()


def test_each_tab_gets_its_own_session_storage_back(work, site, home):
    framed = site.page(FIRST_SCRIPT, other_site=True)
    url = site.page(f"{FIRST_SCRIPT}<iframe name=f src={framed}></iframe>")
    first = work.navigate(framed)["tab"]
    work.exec("sessionStorage.left = 'behind'")
    work.navigate(url)
    work.exec(r"sessionStorage.token = 'one'; sessionStorage.gone = 1; delete sessionStorage.gone")
    work.exec("sessionStorage.inner = 'framed'", frame="f")
    second = work.tabs("new", url=url)["id"]
    work.exec("sessionStorage.token = 'two'")
    work.exec(f"void open('{site.page(FIRST_SCRIPT)}')")
    popup = until(lambda: work.tabs()["tabs"][2:])[0]["id"]
    work.wait(fn="window.session", tab=popup)  # A reply saves the tab's address.
    until(journalled(home, f'"session":{{"{popup}"'.encode()))

    def kill_renderers():
        kill(*renderer_pids(work.status()["browserPid"]))
        until(lambda: work.snapshot(tab=first).get("restarted"))

    for restart in (lambda: crash(work), lambda: kill(work.status()["browserPid"]), kill_renderers):
        restart()
        assert [work.exec("session", tab=tab)["value"] for tab in (first, second, popup)] == [
            {"token": "one"},
            {"token": "two"},
            {"token": "two"},
        ]
        assert work.exec("session", tab=first, frame="f")["value"] == {"inner": "framed"}
    assert work.exec("history.length", tab=first)["value"] <= 2
    assert not [each for each in site.requests if "cloakctl" in each.path]
    assert "cloakctl" not in str([work.history(), work.network("list", tab=first)["requests"]])
    work.navigate(framed, tab=first)
    assert work.exec("session", tab=first)["value"] == {"left": "behind"}
    work.tabs("new", url=url)
    assert work.exec("session")["value"] == {}


def test_a_logout_from_session_storage_stays_and_close_ends_it(work, site):
    url = work.navigate(site.page(FIRST_SCRIPT))["url"]
    work.exec("sessionStorage.token = 't'")
    crash(work)
    work.exec("sessionStorage.clear(); sessionStorage.step = 2")
    crash(work)
    assert work.exec("session")["value"] == {"step": "2"}
    work.close()
    work.open(url=url)
    assert work.exec("session")["value"] == {}


@pytest.mark.parametrize("loaded_by", ["a call", "a watcher"])
@pytest.mark.parametrize("then_dies", ["pid", "browserPid", None])
def test_a_tab_keeps_its_address_while_it_is_being_reloaded(work, cli, site, loaded_by, then_dies):
    def stalls_once(request):
        if len(site.hits("/report")) == 2:
            site.release.wait()
        return "<h1>Report</h1>"

    url = work.navigate(site.route("/report", stalls_once))["url"]
    link = work.handoff(watch=True)["url"]
    kill(work.status()["browserPid"])
    with contextlib.ExitStack() as stack:
        if loaded_by == "a call":
            call = stack.enter_context(cli.start("snapshot", "work"))
            stack.callback(call.kill)
        else:
            stack.enter_context(socket_of(link))
        until(lambda: len(site.hits("/report")) == 2)
        assert [tab["url"] for tab in work.tabs()["tabs"]] == [url]
        if then_dies:
            kill(work.status()[then_dies])
    threading.Timer(0.5, site.release.set).start()  # The site is slow, and the call comes in the meantime.
    assert work.exec("document.body.innerText")["value"] == "Report"


def test_an_address_that_no_longer_gives_a_page_is_tried_once(work, site):
    work.navigate(site.route("/once", "<h1>Once</h1>"))
    site.route("/once", Response(status=204))
    crash(work)
    assert [work.exec("location.href")["value"] for _ in range(2)] == ["about:blank"] * 2
    assert len(site.hits("/once")) == 2


PARKS = """<script>token = %(area)s.parked; delete %(area)s.parked;
addEventListener('%(event)s', (event) => {
  if (token) { %(area)s.parked = token; document.cookie = `parked=${token}` }
  event.preventDefault();
})</script><button onclick="token = 'in memory'">In</button>"""


def test_what_pages_write_as_they_unload_survives_close(work, site):
    isolated = [("Cross-Origin-Opener-Policy", "same-origin")]
    urls = []
    for name, event, headers in (("a", "pagehide", []), ("b", "beforeunload", []), ("c", "pagehide", isolated)):
        site.route(f"/{name}", Response(PARKS % {"area": "localStorage", "event": event}, headers=headers))
        urls.append(f"http://{name}.localhost:{site.port}/{name}")
        work.tabs("new", url=urls[-1])
        work.act("click", role="button")
    with pytest.raises(cloakctl.DialogOpen):
        work.exec("alert()")
    work.close()
    work.open()
    for url in urls:
        work.tabs("new", url=url)
        assert work.exec("[token, document.cookie]")["value"] == ["in memory", "parked=in memory"], url


@pytest.mark.parametrize("area", ["localStorage", "sessionStorage"])
def test_and_survives_sleep(home, site, area):
    url = site.page(PARKS % {"area": area, "event": "pagehide"})
    work = cloakctl.open("work", home=home, create=True, allow_localhost=True, idle=2, url=url)
    work.exec("token = 'in memory'")
    until(lambda: work.status()["state"] == "asleep")
    assert work.exec("[token, location.href]")["value"] == ["in memory", url]


@pytest.mark.parametrize("browser", ["chromium", "chromium-headless-shell"])
def test_a_thousand_origins_are_each_restored_before_their_first_script(home, site, tmp_path, browser):
    work = cloakctl.open("work", home=home, create=True, allow_localhost=True, browser=browser)
    origins = [f"http://o{number}.localhost:{site.port}" for number in range(1000)]
    site.route("/first", FIRST_SCRIPT)
    site.route("/sw.js", Response(f"onfetch = (e) => e.respondWith({WORKERS_PAGE})", type="text/javascript"))
    work.navigate(f"{origins[4]}/first")
    work.run("await navigator.serviceWorker.register('/sw.js'); await navigator.serviceWorker.ready")
    work.navigate(f"{origins[0]}/first")
    work.exec("localStorage.own = 'stays'")
    state = {"origins": [{"origin": each, "localStorage": [{"name": "of", "value": each}]} for each in origins]}
    (tmp_path / "state.json").write_text(json.dumps(state))
    assert work.state("load", str(tmp_path / "state.json"))["storageItems"] == 1000
    assert work.exec("({...localStorage})")["value"] == {"own": "stays", "of": origins[0]}

    def first_seen(url, **where):
        work.navigate(url)
        return work.exec("local", **where)["value"]

    assert first_seen(f"{origins[1]}/first") == {"of": origins[1]}
    work.exec("localStorage.clear()")
    crash(work)
    for path in local_storage_folder(home).iterdir():
        path.unlink()
    assert first_seen(f"{origins[4]}/made-by-the-worker") == {"of": origins[4]}
    assert first_seen(f"{origins[1]}/first") == {}
    assert first_seen(site.route("/hop", redirect(f"{origins[2]}/first"))) == {"of": origins[2]}
    work.exec(f"void open('{origins[3]}/first')")
    popup = until(lambda: work.tabs()["tabs"][1:])[0]["id"]
    work.wait(fn="window.local", tab=popup)
    assert work.exec("local", tab=popup)["value"] == {"of": origins[3]}
    work.close()
    work.open()
    assert first_seen(f"{origins[999]}/first") == {"of": origins[999]}
    assert work.state("save", str(tmp_path / "out.json"))["origins"] == 999


WORKERS_PAGE = "new Response(`" + FIRST_SCRIPT + "`, {headers: {'Content-Type': 'text/html'}})"

RAW = {
    "auth=Jos\xe9|signature123": "; HttpOnly",
    "n\xe4me=\x80\x81\xff": "; Max-Age=86400; SameSite=Strict",
    "parted=\xe9": "; Secure; SameSite=None; Partitioned; Path=/",
    "utf8=" + "é✓".encode().decode("latin-1"): "",
}


@pytest.mark.parametrize("browser", ["chromium", "chromium-headless-shell"])
def test_a_cookie_that_is_not_utf_8_keeps_its_bytes(home, site, tmp_path, browser):
    def sent(profile):
        profile.navigate(site.route("/check", "ok"))
        return set(filter(None, site.hits("/check")[-1].headers.get("Cookie", "").split("; ")))

    work = cloakctl.open("work", home=home, create=True, allow_localhost=True, browser=browser)
    work.navigate(site.route("/in", Response("in", headers=[("Set-Cookie", "".join(each)) for each in RAW.items()])))
    crash(work)
    assert sent(work) == set(RAW)
    work.close()
    assert "notice" not in work.open()
    assert sent(work) == set(RAW)
    work.state("save", str(tmp_path / "state.json"))
    assert work.cookies("clear")["cleared"] == len(RAW)
    assert sent(work) == set()
    assert work.state("load", str(tmp_path / "state.json"))["imported"] == len(RAW)
    assert sent(work) == set(RAW)
