"""`vault set`, `list` and `rm`, and the key. None of it needs a browser."""

import json
import os
import pty
import select
from concurrent.futures import ThreadPoolExecutor

import pytest

import cloakctl
from cloakctl.logins.vault.entry import normal_origin
from tests.support.vault import MARKER, PASSWORD, SEED, USERNAME

SHOP = "https://shop.example.com"
LOGIN = {"origin": [SHOP], "username": USERNAME, "password_env": "TEST_PASSWORD"}


def test_set_list_and_rm(closed, stored, cli):
    made = closed.vault("set", "shop", **{**LOGIN, "origin": ["HTTPS://Shop.Example.com:443/login?x", SHOP]})
    assert (made["origins"], made["has"]) == ([SHOP], ["username", "password"])
    assert closed.vault("set", "shop", totp_env="TEST_SEED")["has"] == ["username", "password", "code"]
    assert (stored.entry("shop").password, stored.entry("shop").totp) == (PASSWORD, SEED)
    shown = {"name": "shop", "origins": [SHOP], "username": USERNAME, "has": ["username", "password", "code"]}
    assert cli.ok("vault", "work", "list")["entries"] == [{**shown, "lastUsed": None, "rejected": False}]
    assert "example.com" not in stored.path.read_text() and stored.path.stat().st_mode & 0o777 == 0o600
    closed.vault("set", "shop", password_command="echo x")
    assert stored.entry("shop").password is None
    assert closed.vault("rm", "shop")["removed"] and closed.vault()["entries"] == []
    cli.fails("not_found", "vault", "work", "rm", "shop")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"origin": None}, "needs an origin"),
        ({"origin": ["https://*.example.com"]}, "no wildcard"),
        ({"origin": ["example.com"]}, "http or https"),
        ({"username": None, "password_env": None}, "hold nothing"),
        ({"username": "a\nb"}, "control character"),
        ({"password_env": MARKER}, "is not set"),
        ({"totp_env": "TEST_PASSWORD"}, "Base32"),
        ({"password_command": "echo x"}, "Both"),
        ({"code_command": MARKER}, "not a program"),
        ({"code_command": "echo x | head"}, "without a shell"),
        ({"code_command": "echo 'x"}, "unclosed quote"),
        ({"dry_run": True}, "does not take"),
    ],
)
def test_bad_input_is_refused_and_not_repeated(closed, stored, change, words):
    with pytest.raises(cloakctl.Usage, match=words) as caught:
        closed.vault("set", "shop", **{**LOGIN, **change})
    assert not stored.exists and MARKER not in str([caught.value.document(), closed.audit()])


@pytest.mark.parametrize(
    ("url", "origin"),
    [
        ("http://Example.com:80/a", "http://example.com"),
        ("https://example.com:80", "https://example.com:80"),
        ("https://good.example@bad.example/", "https://bad.example"),
        ("https://good.example\\@bad.example/", "https://good.example"),
        ("https://straße.example", "https://xn--strae-oqa.example"),
        ("http://[0:0:0:0:0:0:0:1]:8000", "http://[::1]:8000"),
        ("https://example.com:99999", None),
        ("file:///login.html", None),
    ],
)
def test_an_origin_is_spelled_as_a_browser_spells_it(url, origin):
    assert normal_origin(url) == origin


def test_plain_http_gets_a_warning(closed):
    assert "not https" in closed.vault("set", "a", **{**LOGIN, "origin": ["http://example.com"]})["notice"]
    assert "notice" not in closed.vault("set", "b", **{**LOGIN, "origin": ["http://localhost:8000"]})


def test_a_refused_password_stays_refused_until_it_changes_or_a_retry(closed, stored):
    closed.vault("set", "shop", **LOGIN)
    for change in ({"retry": True}, {"password_env": "TEST_SEED"}):
        stored.note_sending("shop", PASSWORD)
        stored.note_rejected("shop")
        closed.vault("set", "shop", **LOGIN)
        assert closed.vault()["entries"][0]["rejected"]
        closed.vault("set", "shop", **change)
        assert not closed.vault()["entries"][0]["rejected"]


def test_writers_at_once_lose_nothing_and_make_one_key(closed, monkeypatch, tmp_path):
    monkeypatch.setenv("CLOAKCTL_KEY_FILE", str(tmp_path / "new/key"))
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: closed.vault("set", f"shop{number}", **LOGIN), range(16)))
    assert len(closed.vault()["entries"]) == 16


def test_a_terminal_is_asked_for_what_is_missing(closed, stored, cli):
    talk = [
        ("Origin", SHOP),
        ("User name", USERNAME),
        ("Password (", PASSWORD),
        ("again", "a slip"),
        ("Password (", PASSWORD),
        ("again", PASSWORD),
        ("TOTP", SEED),
        ("username", None),
    ]
    ours, theirs = pty.openpty()
    terminal = {"stdin": theirs, "stdout": theirs, "stderr": theirs, "start_new_session": True}
    screen, seen = b"", 0
    with cli.start("vault", "work", "set", "shop", **terminal) as process:
        try:
            for prompt, answer in talk:
                while prompt.encode() not in screen[seen:]:
                    assert select.select([ours], [], [], 60)[0], screen
                    screen += os.read(ours, 4096)
                seen = len(screen)
                os.write(ours, f"{answer or ''}\n".encode())
            assert process.wait(60) == 0
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)
    entry = stored.entry("shop")
    assert (entry.origins, entry.username, entry.password, entry.totp) == ([SHOP], USERNAME, PASSWORD, SEED)
    assert b"differ" in screen and MARKER.encode() not in screen and SEED.encode() not in screen


def test_where_the_key_is(closed, stored, monkeypatch, tmp_path):
    monkeypatch.delenv("CLOAKCTL_KEY_FILE")
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    closed.vault("set", "shop", **LOGIN)
    key = tmp_path / "config/cloakctl/key"
    assert key.stat().st_mode & 0o777 == 0o600
    key = key.rename(tmp_path / "cloakctl-key")
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    assert closed.vault()["entries"]
    monkeypatch.setenv("CLOAKCTL_KEY_FILE", str(key.rename(tmp_path / "moved")))
    assert closed.vault()["entries"]


@pytest.mark.parametrize("key", ["missing", "another", "short", "home/key"])
def test_without_its_key_a_vault_is_locked_and_left_alone(closed, stored, monkeypatch, tmp_path, key):
    closed.vault("set", "shop", **LOGIN)
    before = stored.path.read_bytes()
    (tmp_path / "another").write_text("x" * 44)
    (tmp_path / "short").write_text("x")
    monkeypatch.setenv("CLOAKCTL_KEY_FILE", str(tmp_path / key))
    for action in (closed.vault, lambda: closed.vault("set", "other", **LOGIN), lambda: closed.vault("rm", "shop")):
        with pytest.raises(cloakctl.VaultLocked):
            action()
    assert stored.path.read_bytes() == before and not (tmp_path / "missing").exists()


def test_an_altered_vault_is_refused_and_doctor_says_so(closed, stored, cli):
    closed.vault("set", "shop", **LOGIN)
    document = json.loads(stored.path.read_text())
    stored.path.write_text(json.dumps({**document, "data": document["data"].swapcase()}))
    cli.fails("bad_format", "vault", "work", "list")
    assert any("vault.json is damaged" in each["problem"] for each in cli.ok("doctor")["problems"])


def test_the_vault_goes_with_its_profile(closed, cli):
    closed.vault("set", "shop", **LOGIN)
    cli.ok("profiles", "rm", "work")
    cli.fails("no_profile", "vault", "work", "list")
    cli.ok("profiles", "create", "work")
    assert closed.vault()["entries"] == []
