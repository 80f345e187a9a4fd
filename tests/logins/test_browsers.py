"""`import` from the databases of real browsers, and from made-up ones for what only other systems write."""

import contextlib
import hashlib
import json
import os
import pty
import shutil
import sqlite3
import subprocess
import time
from pathlib import Path

import psutil
import pytest
from Cryptodome.Cipher import AES
from Cryptodome.Util.Padding import pad

import cloakctl
from tests.support.processes import kill, tree
from tests.support.site import Response
from tests.support.waiting import until

LASTING = "Max-Age=86400; Path=/"
SET_BY_SITE = [
    f"sid=hush; {LASTING}; HttpOnly; SameSite=Strict",
    f"empty=; {LASTING}",
    f"__Host-id=1; {LASTING}; Secure; SameSite=None",
    f"chip=2; {LASTING}; Secure; SameSite=None; Partitioned",
    "deep=3; Max-Age=86400; Path=/deep; SameSite=Lax",
    "visit=4; Path=/; HttpOnly",
]
EXPECTED = {
    "sid": {"value": "hush", "httpOnly": True, "sameSite": "Strict"},
    "empty": {"value": ""},
    "__Host-id": {"value": "1", "secure": True, "sameSite": "None"},
    "chip": {"value": "2", "secure": True, "sameSite": "None"}
    | {"partitionKey": {"topLevelSite": "http://localhost", "hasCrossSiteAncestor": False}},
    "deep": {"value": "3", "path": "/deep", "sameSite": "Lax"},
    "visit": {"value": "4", "httpOnly": True, "expires": -1},
}


@pytest.fixture
def desktop(tmp_path):
    """The environment of a user whose home is empty, and who has no keyring."""
    (folder := tmp_path / "user").mkdir()
    return {"HOME": str(folder), "XDG_CONFIG_HOME": f"{folder}/.config", "DBUS_SESSION_BUS_ADDRESS": "disabled:"}


@pytest.fixture
def sign_in_url(site):
    site.route("/in", Response("<p>in</p>", headers=[("Set-Cookie", cookie) for cookie in SET_BY_SITE]))
    return f"{site.other_origin}/in"


@contextlib.contextmanager
def running(argv, desktop):
    with subprocess.Popen(
        argv, env=os.environ | desktop, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as browser:
        try:
            yield browser
        finally:
            with contextlib.suppress(psutil.NoSuchProcess):
                kill(*(process.pid for process in tree(browser.pid)))


def assert_holds(profile, expected):
    found = {cookie.pop("name"): cookie for cookie in profile.cookies(values=True)["cookies"]}
    tomorrow = pytest.approx(time.time() + 86400, abs=600)
    usual = {"domain": "localhost", "path": "/", "expires": tomorrow, "httpOnly": False, "secure": False}
    assert found == {name: usual | attributes for name, attributes in expected.items()}


def files_in(folder):
    return {path: (path.stat().st_mtime_ns, path.stat().st_size) for path in folder.rglob("*") if path.is_file()}


def test_from_a_running_chromium(cli, work, desktop, sign_in_url, tmp_path):
    """A profile of our own is a real Chromium too; closing it makes it write its database at once."""
    source = cloakctl.open("source", home=cli.home, create=True, allow_localhost=True, url=sign_in_url)
    source.close()
    (tmp_path / "user/.config").mkdir()
    (tmp_path / "user/.config/chromium").symlink_to(data := cli.home / "profiles/source/chromium")
    before = files_in(data)
    assert cli.ok("import", "work", "chromium", "--dry-run", env=desktop)["wouldImport"] >= 5
    assert files_in(data) == before
    source.open()
    done = cli.ok("import", "work", "chromium:Default", "-y", env=desktop)
    assert done["skipped"] == {}
    work.cookies("clear", name="visit")  # Whether a session cookie is on disk is up to Chromium.
    assert_holds(work, {name: cookie for name, cookie in EXPECTED.items() if name != "visit"})


@pytest.mark.skipif(not shutil.which("gnome-keyring-daemon"), reason="It needs Debian's gnome-keyring and dbus.")
def test_from_a_chromium_whose_key_is_in_the_keyring(cli, work, desktop, sign_in_url):
    session = ["dbus-run-session", "--", "sh", Path(__file__).with_name("keyring-session.sh"), "chromium", sign_in_url]
    cli.command, plain = [*session, *cli.command], cli.command
    assert (
        cli.ok("import", "work", "chromium", "-y", env=desktop | {"XDG_RUNTIME_DIR": desktop["HOME"]})["skipped"] == {}
    )
    assert work.cookies(name="sid", values=True)["cookies"][0]["value"] == "hush"
    cli.command = plain
    outside = cli.fails("not_found", "import", "work", "chromium", "-y", env=desktop)
    assert (list(outside["skipped"]), "keyring" in outside["hint"]) == (["undecryptable"], True)


@pytest.mark.skipif(not shutil.which("firefox-esr"), reason="It needs Debian's firefox-esr.")
def test_from_a_running_firefox(cli, work, desktop, site, sign_in_url, tmp_path):
    root = tmp_path / "user/.mozilla/firefox"
    (folder := root / "abcd.mine").mkdir(parents=True)
    (root / "profiles.ini").write_text("[Profile0]\nName=Mine\nIsRelative=1\nPath=abcd.mine\nDefault=1\n")
    # Whatever Firefox asks for on its own goes to the test's site, as its proxy.
    settings = {"network.proxy.type": 1, "network.trr.mode": 5, "browser.sessionstore.interval": 100}
    settings |= {"network.proxy.failover_direct": False, "network.proxy.allow_bypass": False}
    settings |= {"network.dns.disabled": True, "network.connectivity-service.enabled": False}
    for kind in ("http", "ssl"):
        settings |= {f"network.proxy.{kind}": "127.0.0.1", f"network.proxy.{kind}_port": site.port}
    (folder / "user.js").write_text("".join(f'user_pref("{k}", {json.dumps(v)});\n' for k, v in settings.items()))
    with running(["firefox-esr", "--headless", "--no-remote", "--profile", folder, sign_in_url], desktop):
        until(lambda: site.hits("/in"), 90)
        dry_run = ("--json", "import", "work", "firefox", "--dry-run")
        until(lambda: json.loads(cli.run(*dry_run, env=desktop).stdout).get("wouldImport") == len(EXPECTED), 60)
        assert cli.ok("import", "work", "firefox:mine", "-y", env=desktop)["skipped"] == {}
    assert_holds(work, EXPECTED)
    before = files_in(folder)  # Killed, it has left its write-ahead log for the next reader to fold in.
    assert cli.ok(*dry_run[1:], env=desktop)["wouldImport"] == len(EXPECTED)
    assert files_in(folder) == before


def sealed(value, host, schema, scheme=b"v10", password=b"peanuts"):
    plain = (hashlib.sha256(host.encode()).digest() if schema >= 24 else b"") + value.encode()
    key = hashlib.pbkdf2_hmac("sha1", password, b"saltysalt", 1, 16)
    return scheme + AES.new(key, AES.MODE_CBC, b" " * 16).encrypt(pad(plain, 16))


def write_database(folder, schema, values, host="made.test"):
    folder.mkdir(parents=True)
    with contextlib.closing(sqlite3.connect(folder / "Cookies")) as database, database:
        database.execute("CREATE TABLE meta (key, value)")
        database.execute("INSERT INTO meta VALUES ('version', ?)", (str(schema),))
        database.execute("CREATE TABLE cookies (host_key, name, value, encrypted_value, path, expires_utc)")
        rows = [(host, name, value) for name, value in values.items()]
        database.executemany("INSERT INTO cookies VALUES (?, ?, '', ?, '/', 0)", rows)


@pytest.mark.parametrize("schema", [23, 24])
def test_each_kind_of_encryption_is_counted(page, page_cli, desktop, tmp_path, schema):
    host = f"schema{schema}.test"
    values = {
        "plain": sealed("v" * 40, host, schema),
        "empty": sealed("", host, schema),
        "keyring": sealed("x", host, schema, b"v11", b"not ours"),
        "torn": b"v10abc",
        "bound": b"v20" + bytes(40),
    }
    if schema == 24:
        values["moved"] = sealed("x", "another.test", schema)
    write_database(tmp_path / "user/.config/google-chrome/Default", schema, values, host)
    done = page_cli.ok("import", "shared", "chrome", "-y", env=desktop)
    assert done["skipped"] == {"undecryptable": len(values) - 3, "app-bound": 1}
    assert (done["extracted"], done["imported"], done["undecrypted"]) == (len(values), 2, len(values) - 2)
    found = page.cookies(domain=host, values=True)["cookies"]
    assert {cookie["name"]: cookie["value"] for cookie in found} == {"plain": "v" * 40, "empty": ""}


def test_only_app_bound_cookies_is_an_error(page_cli, desktop, tmp_path):
    write_database(tmp_path / "copied", 24, {"bound": b"v20" + bytes(40)})
    failure = page_cli.fails("not_found", "import", "shared", "edge:./copied", "-y", env=desktop)
    assert failure["skipped"] == {"app-bound": 1}
    assert "sign in directly" in failure["hint"]
    page_cli.fails("bad_format", "import", "shared", "firefox:./copied/Cookies", env=desktop)
    assert "chrome:" in page_cli.fails("bad_format", "import", "shared", "file:copied/Cookies")["hint"]


def test_a_profile_is_chosen_by_last_use_name_or_folder(page_cli, desktop, tmp_path):
    page_cli.fails("not_found", "import", "shared", "brave", env=desktop)
    root = tmp_path / "user/.config/BraveSoftware/Brave-Browser"
    for folder, host in [("Profile 1", "job.test"), ("Default", "home.test")]:
        write_database(root / folder, 23, {"a": sealed("1", host, 23)}, host)
    known = {"Default": {"name": "Home"}, "Profile 1": {"name": "Job"}}
    (root / "Local State").write_text(json.dumps({"profile": {"last_used": "Profile 1", "info_cache": known}}))
    for source, host in [("brave", "job.test"), ("brave:home", "home.test"), ("brave:Profile 1", "job.test")]:
        assert page_cli.ok("import", "shared", source, "--dry-run", env=desktop)["domains"] == [host]
    listed = page_cli.fails("not_found", "import", "shared", "brave:other", env=desktop)["profiles"]
    assert [each["name"] for each in listed] == ["Home", "Job"]


def test_it_shows_what_it_will_take_and_asks(page, page_cli, tmp_path):
    write_database(tmp_path / "mine", 23, {"a": sealed("hush", "asks.test", 23)}, "asks.test")
    command = ("import", "shared", "chrome:./mine")
    assert "-y" in page_cli.fails("usage", *command)["hint"]
    for answer, exit_code, count in [(b"\n", 130, 0), (b"y\n", 0, 1)]:
        keyboard, terminal = pty.openpty()
        os.write(keyboard, answer)
        done = page_cli.run(*command, stdin=terminal, input=None)
        os.close(keyboard)
        os.close(terminal)
        assert "1  asks.test" in done.stderr
        assert "hush" not in done.stderr + done.stdout
        assert (done.returncode, page.cookies(domain="asks.test")["count"]) == (exit_code, count)
