"""A login is never lost, and a logout never comes back."""

import json
import resource
import shutil

import psutil
import pytest

import cloakctl
from tests.support.processes import helper_pids, kill, tree
from tests.support.site import Response, redirect
from tests.support.waiting import until

COOKIES = {
    "session": "session=1; HttpOnly; Path=/",
    "lasting": "lasting=1; HttpOnly; Max-Age=86400; Path=/",
    "parted": "parted=1; Secure; SameSite=None; Partitioned; Max-Age=86400; Path=/",
    "deep": "deep=1; Path=/deep",
}


def storage_service(profile):
    (pid,) = helper_pids(profile.status()["browserPid"], "storage.mojom.StorageService")
    return psutil.Process(pid)


def crash(profile, victims):
    status = profile.status()
    pids = {
        "keeper": [status["pid"]],
        "browser": [status["browserPid"]],
        "everything": [process.pid for process in tree(status["pid"])],
    }
    kill(*pids[victims])


def login_seen(profile, site):
    """The cookies that the site is sent, and the localStorage that its page finds."""
    profile.navigate(site.route("/deep/check", "<p>check</p>"))
    return set(site.hits("/deep/check")[-1].cookies), profile.exec("({...localStorage})")["value"]


@pytest.mark.parametrize("victims", ["keeper", "browser", "everything"])
def test_login_and_then_logout_survive_a_kill(work, site, victims):
    site.route("/in", Response("ok", headers=[("Set-Cookie", cookie) for cookie in COOKIES.values()]))
    script = "await fetch('/in'); localStorage.token = 'ünï ✓'; document.cookie = 'scripted=1; path=/'"
    work.navigate(site.page(f'<button onclick="(async () => {{ {script} }})()">In</button>'))
    work.act("click", role="button", name="In")
    crash(work, victims)
    assert login_seen(work, site) == ({*COOKIES, "scripted"}, {"token": "ünï ✓"})

    work.close()  # The browser's own store now holds the login too, and could bring it back.
    work.open()
    gone = [("Set-Cookie", cookie.replace("Max-Age=86400; ", "") + "; Max-Age=0") for cookie in COOKIES.values()]
    work.navigate(site.route("/out", Response("<script>localStorage.clear()</script>", headers=gone)))
    crash(work, victims)
    assert login_seen(work, site) == ({"scripted"}, {})


def test_close_at_once_keeps_every_kind_and_reopens_no_tab(work, site):
    headers = [("Set-Cookie", cookie) for cookie in COOKIES.values()]
    work.navigate(site.route("/in", Response("<script>localStorage.token = 't'</script>", headers=headers)))
    work.close()
    work.open()
    assert [tab["url"] for tab in work.tabs()["tabs"]] == ["about:blank"]
    assert login_seen(work, site) == (set(COOKIES), {"token": "t"})
    assert len(site.hits("/in")) == 1


@pytest.mark.parametrize("browser", ["chromium", "chromium-headless-shell"])
def test_a_good_exit_that_wrote_no_cookies_loses_neither_a_login_nor_a_logout(home, site, browser):
    work = cloakctl.open("work", home=home, create=True, allow_localhost=True, browser=browser)
    for step, expected in (("login", {"sid"}), ("logout", set())):
        store = until(lambda: next((home / "profiles" / "work" / "chromium").rglob("Cookies"), None))
        before = shutil.copy2(store, home / "before")
        work.navigate(f"{site.origin}/{step}")
        before.replace(store)  # What the browser writes from now on is lost.
        work.close()
        work.open()
        assert login_seen(work, site)[0] == expected
        work.close()
        work.open()


def test_a_good_exit_that_wrote_no_local_storage_loses_none(work, site):
    work.navigate(site.page("<script>localStorage.getItem('token')</script>"))
    storage_service(work).suspend()
    work.exec("localStorage.token = 't'")
    work.close()
    work.open()
    assert login_seen(work, site)[1] == {"token": "t"}


def test_a_good_exit_that_wrote_everything_is_trusted(work, site, home):
    """So the next start rewrites nothing, and keeps what a page stored as the browser quit."""

    def closes_clean():
        work.open()
        work.navigate(f"{site.origin}/login")
        work.exec("localStorage.token = Math.random()")
        work.close()
        return json.loads((home / "profiles" / "work" / "logins.jsonl").read_text().splitlines()[-1]).get("clean")

    until(closes_clean, 60)  # On a busy machine, some exits really are not.


def test_the_death_of_the_storage_service_is_no_logout(work, site):
    work.navigate(site.page("<script>localStorage.getItem('token')</script>"))
    service, browser = storage_service(work), work.status()["browserPid"]
    service.suspend()
    work.exec("localStorage.token = 't'")
    kill(service.pid)
    until(lambda: work.status()["browserPid"] not in (browser, None))
    assert login_seen(work, site)[1] == {"token": "t"}


def test_storage_of_frames_passed_pages_and_dialogs_survives(work, site):
    framed = site.page("<script>document.title = localStorage.inner ?? ''; localStorage.inner = 'framed'</script>")
    passed = site.page(f"<script>localStorage.top = 'passed'; location = '{site.other_origin}/outer'</script>")
    site.route(
        "/outer", f"<iframe name=f src={framed}></iframe><button onclick='localStorage.x = 1; alert()'>A</button>"
    )
    work.navigate(passed)
    assert work.act("click", role="button", name="A")["dialog"]["type"] == "alert"
    crash(work, "everything")
    assert work.exec("document.title", frame="f")["value"] == "framed"
    assert work.exec("({...localStorage})")["value"] == {"x": "1"}
    assert login_seen(work, site)[1] == {"top": "passed"}


def test_what_a_page_stores_before_it_redirects_is_in_the_journal_at_the_reply(work, site, home):
    """Its event races the change of process, so it is tried on many origins."""
    arrival = site.page("Signed in")
    for number in range(12):
        callback = site.page(f"<script>localStorage.token = 'token{number}.'; location = '{arrival}'</script>")
        work.navigate(callback.replace("127.0.0.1", f"site{number}.localhost"))
        assert f"token{number}." in (home / "profiles/work/logins.jsonl").read_text()


def test_a_large_jar_still_catches_each_change(work, site):
    work.navigate(site.page("<script>signIn = () => { document.cookie = 'late=1; path=/' }</script>"))
    work.exec("for (let n = 0; n < 100; n++) document.cookie = `c${n}=1; path=/elsewhere`")
    site.route("/hop", redirect("/whoami", ("Set-Cookie", COOKIES["deep"])))
    work.run("await fetch('/hop')")
    work.exec("signIn()")
    crash(work, "everything")
    assert login_seen(work, site)[0] == {"deep", "late"}
    assert work.status()["cookieCount"] == 102


def test_changes_in_the_background_are_journalled_with_no_call(work, site, home):
    site.route("/later", lambda _: site.release.wait() and Response("", headers=[("Set-Cookie", COOKIES["session"])]))
    work.navigate(site.page("<script>fetch('/later').then(() => localStorage.unasked = 'yes')</script>"))
    site.release.set()
    journal = home / "profiles/work/logins.jsonl"
    until(lambda: b'"unasked"' in journal.read_bytes() and b'"session"' in journal.read_bytes())
    crash(work, "everything")
    assert login_seen(work, site) == ({"session"}, {"unasked": "yes"})


def test_restoring_asks_neither_the_site_nor_its_service_worker(work, site):
    worker = "onfetch = (e) => { if (e.request.url.includes('cloakctl')) e.respondWith(fetch('/leak')) }"
    site.route("/sw.js", Response(worker, type="text/javascript"))
    work.navigate(site.page(""))
    work.run("await navigator.serviceWorker.register('/sw.js'); await navigator.serviceWorker.ready")
    work.close()
    work.open(url=site.page("<script>localStorage.token = 't'</script>"))
    crash(work, "everything")
    site.requests.clear()
    work.open()
    assert [request.path for request in site.requests if request.path != "/sw.js"] == []
    assert login_seen(work, site)[1] == {"token": "t"}


def test_close_after_the_browser_died_keeps_the_login(work, site):
    work.navigate(f"{site.origin}/login?session")
    work.exec("localStorage.token = 't'")
    crash(work, "browser")
    work.close()
    work.open()
    assert login_seen(work, site) == ({"sid"}, {"token": "t"})


def test_a_full_disk_is_an_error_and_leaves_the_last_good_journal(work, site, home):
    work.navigate(f"{site.origin}/login?session")
    journal = home / "profiles/work/logins.jsonl"
    good = journal.read_bytes()
    # A file size limit fails writes as a full disk does, part-way through included.
    psutil.Process(work.status()["pid"]).rlimit(resource.RLIMIT_FSIZE, (len(good) + 1000, resource.RLIM_INFINITY))
    with pytest.raises(cloakctl.DiskFull, match=r"logins\.jsonl"):
        work.exec("localStorage.big = 'x'.repeat(50000)")
    until(lambda: journal.read_bytes() == good)
    psutil.Process(work.status()["pid"]).rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    work.exec("1")
    crash(work, "everything")
    assert login_seen(work, site) == ({"sid"}, {"big": "x" * 50000})


def test_a_torn_journal_opens_and_a_newer_one_is_left_alone(work, site, home):
    work.navigate(f"{site.origin}/login?session")
    crash(work, "everything")
    journal = home / "profiles/work/logins.jsonl"
    journal.write_bytes(journal.read_bytes() + b'{"cookies":[{"name":"half')
    assert login_seen(work, site)[0] == {"sid"}
    work.close()
    header, rest = journal.read_text().split("\n", 1)
    assert json.loads(header) == {"format": 2}
    journal.write_text(newer := '{"format":99}\n' + rest)
    with pytest.raises(cloakctl.BadFormat, match="format 99"):
        work.open()
    assert journal.read_text() == newer


def test_the_journal_stays_bounded(work, site, home):
    work.navigate(site.page(""))
    for round_number in range(40):
        work.exec(f"localStorage.big = '{round_number:02}'.repeat(25000), 0")
    assert (home / "profiles/work/logins.jsonl").stat().st_size < 600_000
    crash(work, "everything")
    assert login_seen(work, site)[1] == {"big": "39" * 25000}


@pytest.mark.parametrize("stealth", [True, False])
def test_a_last_tab_that_closes_itself_is_no_logout(home, site, stealth):
    """Chromium deletes its session cookies when its last window goes."""
    work = cloakctl.open("work", home=home, create=True, allow_localhost=True, stealth=stealth)
    first, pid = work.navigate(f"{site.origin}/login?session")["tab"], work.status()["browserPid"]
    site.route("/go", lambda request: site.release.wait() and "")
    popup = site.page("<script>fetch('/go').then(() => close())</script>")
    work.exec(f"void open('{popup}')")
    until(lambda: site.hits("/go"))
    work.tabs("close", first)
    site.release.set()
    until(lambda: work.status()["browserPid"] not in (pid, None))
    work.tabs("new", url=f"{site.origin}/whoami")
    assert "user=ada" in work.read(format="text")["content"]


def test_a_logout_behind_a_dialog_and_text_that_is_not_unicode_survive(work, site):
    work.navigate(site.page("<button onclick='delete localStorage.token; alert(`Bye`)'>Sign out</button>"))
    work.exec(r"localStorage.token = 't'; localStorage.packed = '\ud800a\udfff'; 0")
    work.act("click", role="button")
    crash(work, "everything")
    work.navigate(site.page(""))
    assert work.exec("[localStorage.token, escape(localStorage.packed)]")["value"] == [None, "%uD800a%uDFFF"]


@pytest.mark.parametrize("leaving", ["navigation", "closed tab"])
def test_what_a_page_stores_as_it_goes_survives(work, site, home, leaving):
    work.navigate(
        site.page("<script>localStorage.seen = 1; onpagehide = () => localStorage.token = 'parting'</script>")
    )
    if leaving == "navigation":
        work.navigate(site.page("elsewhere", other_site=True))
    else:
        work.tabs("close")
    until(lambda: b"parting" in (home / "profiles" / "work" / "logins.jsonl").read_bytes())
    assert len(work.tabs()["tabs"]) == 1
    crash(work, "everything")
    assert login_seen(work, site)[1] == {"seen": "1", "token": "parting"}


def test_a_logout_by_clear_site_data_on_a_redirect_stays(work, site):
    elsewhere = site.page("elsewhere", other_site=True)
    work.navigate(site.page("<script>localStorage.token = 't'</script>"))
    work.navigate(elsewhere)
    work.navigate(site.route("/out", redirect(elsewhere, ("Clear-Site-Data", '"storage"'))))
    crash(work, "everything")
    assert login_seen(work, site)[1] == {}
