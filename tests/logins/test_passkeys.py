"""Passkeys against a site that notes each signature's counter. tests/apps/test_allauth_passkeys.py has a real one."""

import itertools
import shutil
from pathlib import Path

import pytest

import cloakctl
from cloakctl.logins.vault import passkeys
from cloakctl.logins.vault.store import Vault
from registry.home import Home
from registry.profiles import Profile
from tests.support.guests import Raw
from tests.support.processes import kill
from tests.support.servers import TOKEN, listening
from tests.support.waiting import until

PAGE = f"<!doctype html><script>{Path(__file__).with_name('passkeys.js').read_text()}</script><button>Go</button>"
REFUSED = "NotAllowedError"


@pytest.fixture
def url(site):
    """This page, at `NAME.localhost`."""
    site.route("/rp", PAGE)
    site.route("/report", "ok")
    return lambda name="shop": f"http://{name}.localhost:{site.port}/rp"


@pytest.fixture
def work(work, url):
    work.navigate(url())
    assert work.passkeys("enable")["enabled"] is True
    return work


def run(profile, code, **where):
    return profile.exec(code, **where)["value"]


def signed_in_by(site, start):
    """The id or the error that the site is next told of."""
    before = len(site.hits("/report"))
    start()
    told = until(lambda: site.hits("/report")[before:])[0].query
    return told.get("id") or told["error"]


def assert_counters_rose(site):
    for credential_id in {hit.query.get("id") for hit in site.hits("/report")} - {None}:
        counts = [int(hit.query["count"]) for hit in site.hits("/report") if hit.query.get("id") == credential_id]
        assert all(earlier < later for earlier, later in itertools.pairwise(counts)), counts


def test_every_tab_popup_and_frame_signs_from_its_first_script(work, site, url):
    first = work.tabs("list")["tabs"][0]["id"]
    made = run(work, "register('ada')")
    now = f"{url()}?now"
    frame = f"<iframe allow=publickey-credentials-get src={now}></iframe>"

    def open_from_another_origin():  # Chromium may cut off the first script's request in a popup of the same origin.
        work.navigate(url("www.shop"))
        work.exec(f"void open('{now}')")

    for start in (
        lambda: work.tabs("new", url=now),
        open_from_another_origin,
        lambda: work.exec(f"void open('{now}', '_blank', 'noopener')"),
        lambda: work.navigate(site.page(frame)),
        lambda: work.navigate(url().replace("/rp", site.route("/same", frame).removeprefix(site.origin))),
        lambda: work.exec("signIn()", tab=first),
    ):
        assert signed_in_by(site, start) == made
    assert_counters_rose(site)


def test_more_passkeys_than_the_browsers_authenticator_has_room_for(work, site, url):
    made = {}
    for name in "abcde":
        work.navigate(url(name))
        made[name] = run(work, "register('ada')")
    others = [run(work, f"register('{user}')") for user in ("bob", "cy", "di", "ada")]
    second_factor = run(work, "register('ed', 'discouraged')")
    for credential_id in (made["e"], *others, second_factor):
        assert run(work, f"signIn('{credential_id}')") == credential_id
    for name, credential_id in (made | {"e": others[-1]}).items():
        assert signed_in_by(site, lambda name=name: work.navigate(f"{url(name)}?now")) == credential_id
    assert signed_in_by(site, lambda: work.exec(f"void open('{url('c')}?now', '_blank', 'noopener')")) == made["c"]
    assert (
        signed_in_by(
            site,
            lambda: work.navigate(site.page(f"<iframe allow=publickey-credentials-get src={url('d')}?now></iframe>")),
        )
        == made["d"]
    )
    assert signed_in_by(site, lambda: work.navigate(f"{url('stranger')}?now")) == REFUSED
    assert_counters_rose(site)


def test_what_a_site_has_seen_survives_a_kill_at_that_moment(work, site, home):
    def kill_while(code):
        status = work.status()
        site.route("/report", lambda _: kill(status["pid"], status["browserPid"]) or "ok")
        with pytest.raises(cloakctl.OutcomeUnknown):
            work.exec(code)
        site.route("/report", "ok")
        work.snapshot()
        return site.hits("/report")[-1].query

    made = kill_while("register('ada')")["id"]
    # So many signatures take the counter past the clock, which would otherwise hide a lost one.
    run(work, "(async () => { for (let n = 0; n < 60; n++) await signIn() })()")
    last = kill_while("signIn()")
    assert run(work, "signIn()") == made
    kill(work.status()["browserPid"])
    work.snapshot()
    assert run(work, "signIn()") == made
    assert_counters_rose(site)

    (stored,) = passkeys.read(Vault(Profile(Home(home), "work"))).values()
    assert stored.sign_count > int(last["count"])
    work.close()
    assert not any(stored.private_key.encode() in path.read_bytes() for path in home.rglob("*") if path.is_file())


def test_an_old_copy_of_the_vault_is_not_behind_the_sites_counter(work, site, url, home, tmp_path):
    made = run(work, "register('ada')")
    shutil.copy(home / "profiles/work/vault.json", tmp_path)
    assert [run(work, "signIn()") for _ in range(3)] == [made] * 3
    work.close()
    shutil.copy(tmp_path / "vault.json", home / "profiles/work")
    assert signed_in_by(site, lambda: cloakctl.open("work", home=home, url=f"{url()}?now")) == made
    assert_counters_rose(site)


def test_other_sessions_that_come_and_go_leave_the_authenticator(work, tmp_path):
    made = run(work, "register('ada')")
    work.console()
    work.screenshot(full=True, out=tmp_path / "page.png")
    assert run(work, "signIn()") == made
    with Raw(work.attach()["wsEndpoint"]) as guest:
        guest.call("Target.detachFromTarget", sessionId=guest.attach())
        assert run(work, "signIn()") == made
        guest.attach()
        guest.call("Browser.close")
    assert run(work, "signIn()") == made


def test_a_call_that_overtakes_the_news_of_a_guests_leaving(work):
    made = run(work, "register('ada')")
    for _ in range(3):
        with Raw(work.attach()["wsEndpoint"]) as guest:
            guest.attach()
            for _ in range(30):  # These keep the browser busy until the call has reached the keeper.
                guest.post("Browser.getHistograms")
            guest.call("Browser.close")
        assert run(work, "signIn()", timeout=10) == made


def test_list_rm_and_disable(work, url, cli):
    ada, bob = run(work, "register('ada')"), run(work, "register('bob')")
    assert run(work, "signIn()") == bob
    rows = work.passkeys(site=url())["passkeys"]
    assert [(row["site"], row["user"], row["id"], bool(row["lastUsed"])) for row in rows] == [
        ("shop.localhost", "ada", ada, False),
        ("shop.localhost", "bob", bob, True),
    ]
    assert work.passkeys(site="localhost")["passkeys"] == []
    work.exec(f"PublicKeyCredential.signalUnknownCredential({{rpId: 'shop.localhost', credentialId: '{bob}'}})")
    assert until(lambda: run(work, "signIn()") == ada)
    assert run(work, f"signIn('{bob}')") == bob

    cli.fails("usage", "passkeys", "work", "rm")
    cli.fails("not_found", "passkeys", "work", "rm", "--site", "example.com")
    assert cli.ok("passkeys", "work", "rm", f"--id={bob}")["removed"] == 1
    assert run(work, f"signIn('{bob}')") == REFUSED

    available = "PublicKeyCredential.isUserVerifyingPlatformAuthenticatorAvailable()"
    assert [row["id"] for row in work.passkeys("disable")["passkeys"]] == [ada]
    assert run(work, available) is False
    work.passkeys("enable")
    assert (run(work, available), run(work, "signIn()")) == (True, ada)


def test_a_keeper_with_no_key_says_so_and_takes_a_later_callers(work, url, cli, tmp_path):
    made = run(work, "register('ada')")
    work.close()
    no_key = {"CLOAKCTL_KEY_FILE": str(tmp_path / "missing")}
    told = [cli.ok("open", "work", "--url", url(), env=no_key), cli.ok("snapshot", "work", env=no_key)]
    assert "passkeys could not be read" in "".join(result.get("notice", "") for result in told)
    assert cli.ok("exec", "work", "signIn()")["value"] == made


def test_a_passkey_that_cannot_be_saved_is_reported_and_saved_later(work, home):
    vault = home / "profiles/work/vault.json"
    whole = vault.read_bytes()
    vault.write_text("damaged")
    result = work.exec("register('ada')")
    assert "not saved yet" in result["notice"]
    vault.write_bytes(whole)
    assert run(work, "signIn()") == result["value"]
    assert [row["id"] for row in work.passkeys()["passkeys"]] == [result["value"]]


def test_a_server_offers_only_the_list(cli):
    cli.ok("profiles", "create", "work")
    with listening(cli, "serve") as server:
        remote = ("--server", server.url, "passkeys", "work")
        cli.fails("not_allowed", *remote, "enable", env={"CLOAKCTL_TOKEN": TOKEN})
        assert cli.ok(*remote, "list", env={"CLOAKCTL_TOKEN": TOKEN})["enabled"] is False


def test_other_engines_and_remote_browsers_refuse(cli, home):
    cli.ok("profiles", "create", "work")
    for options in ({"engine": "lightpanda"}, {"engine": "camoufox"}, {"endpoint": "ws://127.0.0.1:9"}):
        Profile(Home(home), "work").remember(options)
        assert cli.fails("unsupported", "passkeys", "work", "enable")["ability"] == "passkeys"
    assert cli.ok("passkeys", "work")["enabled"] is False


def test_a_site_that_makes_passkeys_without_end_keeps_those_that_were_used():
    held = passkeys.Passkeys()
    held.add(passkeys.Passkey("other", "example.org", "", 1, True))
    for number in range(100):
        held.add(passkeys.Passkey(str(number), "example.com", "", 1, True))
        held.note_used("40", 2)
    assert len(held) == passkeys.MAX_PER_SITE + 1 and {"other", "0", "40", "99"} <= set(held)
