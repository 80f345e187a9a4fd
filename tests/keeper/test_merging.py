"""The journal and the browser's own store, either of which may be behind, ahead or damaged."""

import json
import os
import re
import shutil
import tarfile
import time
from pathlib import Path

import pytest

import cloakctl
from registry.journal import FORMAT
from tests.support.processes import kill, running, tree
from tests.support.site import Response
from tests.support.waiting import until

FIRST_SCRIPT = "<script>seen = {...localStorage}</script>"


def answer(script, *cookies):
    return Response(f"<script>{script}</script>", headers=[("Set-Cookie", each) for each in cookies])


def sign_in(work, site, token):
    cookies = f"sid={token}; HttpOnly; Max-Age=86400", f"session={token}"
    work.navigate(site.route("/in", answer(f"localStorage.token = '{token}'", *cookies)))


def seen(work, site, origin=None):
    """The cookies that the site gets, and the localStorage that its first script finds."""
    site.route("/check", FIRST_SCRIPT)
    work.navigate(f"{origin or site.origin}/check")
    return site.hits("/check")[-1].cookies, work.exec("seen")["value"]


def signed_in(token):
    return {"sid": token, "session": token}, {"token": token}


@pytest.fixture
def folder(home):
    return home / "profiles" / "work"


def store_files(folder):
    default = folder / "chromium" / "Default"
    return [default / "Cookies", *(default / "Local Storage" / "leveldb").iterdir()]


def close_once_stored(work, folder, *words):
    """A busy Chromium may exit without its last writes."""

    def stored():
        work.open(url=work_url)
        work.close()
        data = b"".join(path.read_bytes() for path in store_files(folder))
        return all(word in data for word in words)

    work_url = work.exec("location.origin")["value"] + "/whoami"
    until(stored, 60)


def test_what_the_browser_flushed_after_the_keeper_last_looked_is_kept(work, site, folder):
    sign_in(work, site, "spent")
    site.route("/refresh", lambda _: site.release.wait() and answer("", "sid=fresh; HttpOnly; Max-Age=86400"))
    behind = (folder / "logins.jsonl").read_bytes()
    work.exec("void fetch('/refresh').then(() => localStorage.token = 'fresh')")
    site.release.set()
    work.wait(fn="localStorage.token == 'fresh'")
    work.exec("localStorage.added = 1; document.cookie = 'added=1; max-age=86400'")
    close_once_stored(work, folder, b"added", b"fresh")
    (folder / "logins.jsonl").write_bytes(behind)
    work.open()
    assert seen(work, site) == ({"sid": "fresh", "session": "spent", "added": "1"}, {"token": "fresh", "added": "1"})


@pytest.mark.parametrize("ending", ["close", "kill"])
def test_an_old_store_rolls_nothing_back_whatever_its_files_say_of_their_age(work, site, folder, tmp_path, ending):
    sign_in(work, site, "spent")
    work.exec("localStorage.other = 1; document.cookie = 'other=1; max-age=86400'")
    close_once_stored(work, folder, b"other", b"spent")
    shutil.copytree(folder / "chromium", tmp_path / "old", symlinks=True)
    work.open()
    sign_in(work, site, "fresh")
    work.exec("delete localStorage.other; document.cookie = 'other=; max-age=0'")
    work.close() if ending == "close" else kill(*(process.pid for process in tree(work.status()["pid"])))
    shutil.rmtree(folder / "chromium")
    shutil.copytree(tmp_path / "old", folder / "chromium", symlinks=True, copy_function=shutil.copy)
    work.open()
    assert seen(work, site) == signed_in("fresh")


def zero(path):
    before = path.stat()
    path.write_bytes(bytes(before.st_size))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_a_damaged_store_is_no_logout(work, site, folder):
    sign_in(work, site, "kept")
    for damage in (zero, Path.unlink, lambda path: os.truncate(path, path.stat().st_size // 2)):
        for _ in range(2):  # After the second, the journal has nothing left to check.
            work.close()
            work.open()
            assert seen(work, site) == signed_in("kept")
        work.close()
        for path in store_files(folder):
            damage(path)
        work.open()
        work.close()  # A run that never visits the site must not lose it either.
        work.open()
        assert seen(work, site) == signed_in("kept")


def zero_lines_with(word):
    return lambda data: b"".join(bytes(len(line)) if word in line else line for line in data.splitlines(True))


DAMAGE = {
    "all zeros": (lambda data: bytes(len(data)), False),
    "empty": (lambda data: b"", False),
    "no header": (lambda data: b"\xff\xfe" + data[5:], True),
    "a lost block": (zero_lines_with(b'"storage"'), True),
    "another shape": (lambda data: data + b'[1]\n{"cookies":[{"name":1}]}\n{"storage":{"x":3}}\n', True),
}


def test_a_damaged_journal_is_set_aside_and_costs_only_what_nothing_else_holds(work, site, folder):
    for name, (damage, session_survives) in DAMAGE.items():
        sign_in(work, site, "kept")
        close_once_stored(work, folder, b"sid", b"kept")
        (folder / "logins.jsonl").write_bytes(damaged := damage((folder / "logins.jsonl").read_bytes()))
        copy = re.search(r"damaged, and is kept as (\S+)\. ", work.open()["notice"])[1]
        assert Path(copy).read_bytes() == damaged
        cookies = {"sid": "kept", **({"session": "kept"} if session_survives else {})}
        assert seen(work, site) == (cookies, {"token": "kept"}), name
    work.close()
    assert "notice" not in work.open()


def test_a_journal_that_is_deleted_under_its_keeper_is_written_again(work, site, folder):
    sign_in(work, site, "kept")
    (folder / "logins.jsonl").unlink()
    work.exec("document.cookie = 'later=1'")
    kill(*(process.pid for process in tree(work.status()["pid"])))
    assert seen(work, site) == ({**signed_in("kept")[0], "later": "1"}, {"token": "kept"})


def test_a_cookie_that_the_browser_refuses_is_kept_and_reported_until_it_is_cleared(work, site, folder, tmp_path):
    sign_in(work, site, "kept")
    work.close()
    huge = {"name": "huge", "value": "x" * 5000, "domain": "shop.test", "path": "/", "expires": -1}
    with (folder / "logins.jsonl").open("a") as journal:  # As an engine with wider limits would leave it.
        print(json.dumps({"cookies": [{**huge, "httpOnly": False, "secure": False}]}), file=journal)
    for _ in range(2):
        assert "huge on shop.test" in work.open()["notice"]
        assert seen(work, site) == signed_in("kept")
        assert work.status()["refusedCookies"] == ["huge on shop.test"]
        work.close()
    work.open()
    work.state("save", str(tmp_path / "state.json"), domain=["shop.test"])
    assert json.loads((tmp_path / "state.json").read_text())["cookies"][0]["value"] == huge["value"]
    assert work.cookies("clear", name="huge")["cleared"] == 1
    work.close()
    assert "notice" not in work.open()


def test_a_flush_after_the_keeper_died_wins_even_with_a_value_used_before(work, site, folder):
    def die_during_a_refresh():
        """Whether Chromium then stored its result. A busy one may exit without its last writes."""
        for token in ("first", "second"):
            sign_in(work, site, token)
        site.requests.clear()
        site.release.clear()
        work.exec("void fetch('/refresh').then(() => { localStorage.token = 'first'; fetch('/done') })")
        until(lambda: site.hits("/refresh"))
        keeper, *rest = tree(work.status()["pid"])
        behind, then = journal.read_bytes(), journal.stat().st_mtime
        site.release.set()
        until(lambda: site.hits("/done"))
        kill(keeper.pid)
        until(lambda: not any(map(running, rest)))
        journal.write_bytes(behind)  # As if it had died a moment sooner.
        os.utime(folder / "chromium/Default/cloakctl-keeper-died", (then, then))
        cookies, log = (path for path in store_files(folder) if path.name == "Cookies" or path.suffix == ".log")
        is_last = log.read_bytes().rfind(b"first") > log.read_bytes().rfind(b"second")
        return is_last and min(cookies.stat().st_mtime, log.stat().st_mtime) > then

    journal = folder / "logins.jsonl"
    site.route("/refresh", lambda _: site.release.wait() and answer("", "sid=first; HttpOnly; Max-Age=86400"))
    site.route("/done", "")
    until(die_during_a_refresh, 60)
    assert seen(work, site) == ({"sid": "first", "session": "second"}, {"token": "first"})


@pytest.mark.parametrize(
    ("ended", "cookies", "items"),
    [
        ("closed", {"sid": "first", "other": "1"}, {"token": "first", "other": "gone soon"}),
        ("crashed", {"sid": "second"}, {"token": "second"}),
    ],
)
def test_a_profile_of_format_1_opens_whole(home, folder, site, ended, cookies, items):
    with tarfile.open(Path(__file__).with_name("release_1") / f"{ended}.tar.xz") as archive:
        archive.extractall(folder)
    journal = folder / "logins.jsonl"
    before = journal.stat()
    # Chromium gave its cookies 400 days from when they were made.
    journal.write_text(re.sub(r'"expires":\d[\d.]+', f'"expires":{time.time() + 86400}', journal.read_text()))
    os.utime(journal, (before.st_atime, before.st_mtime))
    for _ in range(2):
        work = cloakctl.Profile("work", home=home)
        assert "notice" not in work.open(proxy=site.origin, browser="chromium", switch=True)
        sent, found = seen(work, site, "http://shop.test")
        assert (sent, {name: found[name] for name in found if name != "packed"}) == ({**cookies, "session": "1"}, items)
        assert work.exec("escape(seen.packed)")["value"] == "%uD800a"
        work.close()
    assert json.loads(journal.read_text().partition("\n")[0]) == {"format": FORMAT}
