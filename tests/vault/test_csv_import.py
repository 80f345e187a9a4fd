"""`vault import`. The KeePassXC sample was written by KeePassXC 2.7; the others follow their programs' headers."""

from pathlib import Path

import pytest

import cloakctl
from cloakctl.logins.vault.totp import parse_totp

EXPORTS = Path(__file__).with_name("exports")
SHOP, PASSWORD = "https://shop.example.com", 'p,a"ss wörd'
HEADER = "name,url,username,password,note\n"


@pytest.fixture
def load(closed, tmp_path):
    def run(data, **options):
        (path := tmp_path / "export.csv").write_bytes(data if isinstance(data, bytes) else data.encode())
        return closed.vault("import", str(path), **options)

    return run


@pytest.mark.parametrize(
    ("program", "imported", "skipped", "has_seed"),
    [
        ("chrome", 3, {"no-origin": [6], "duplicate": [7], "conflict": [8]}, False),
        ("firefox", 1, {"no-origin": [3]}, False),
        ("bitwarden", 2, {"not-a-login": [3], "no-password": [5]}, True),
        ("1password", 1, {"archived": [3]}, True),
        ("keepassxc", 1, {"no-origin": [3], "archived": [4]}, True),
    ],
)
def test_every_row_of_an_export_is_accounted_for(closed, stored, program, imported, skipped, has_seed):
    result = closed.vault("import", str(EXPORTS / f"{program}.csv"))
    assert (result["imported"], result["skippedLines"]) == (imported, skipped)
    assert result["rows"] == imported + sum(result["skipped"].values()) and "wörd" not in str(result)
    entry = stored.entry("shop.example.com")
    assert (entry.origins[0], entry.username, entry.password) == (SHOP, "ada@example.com", PASSWORD)
    assert (entry.totp and parse_totp(entry.totp).byte_secret()) == (b"abcdefghij" if has_seed else None)
    assert closed.vault("import", str(EXPORTS / f"{program}.csv"))["imported"] == 0


def test_passwords_are_kept_exactly_and_each_login_gets_a_name(closed, stored):
    closed.vault("import", str(EXPORTS / "chrome.csv"))
    passwords = {entry.name: entry.password for entry in stored.entries()}
    assert passwords == {"example.org-8443": "=1+1", "shop.example.com": PASSWORD, "shop.example.com-bob": " 007 "}


def test_bitwardens_lists_of_addresses_and_its_steam_seeds(closed, stored, load):
    assert "seed on line 4" in closed.vault("import", str(EXPORTS / "bitwarden.csv"))["notice"]
    assert stored.entry("shop.example.com").origins == [SHOP, "https://id.example.net"]
    load('login_uri,login_username,login_password\n"a.example,b.example/?x=1,c.example",u,p')
    assert stored.entry("a.example").origins == ["https://a.example", "https://b.example"]


def test_domain_and_dry_run(closed, stored):
    file = str(EXPORTS / "bitwarden.csv")
    tried = closed.vault("import", file, domain=["example.net"], dry_run=True)
    assert (tried["imported"], tried["skipped"]["other-domain"], stored.exists) == (1, 2, False)
    assert closed.vault("import", file, domain=["example.net"])["entries"] == tried["entries"]
    assert [entry.origins for entry in stored.entries()] == [["https://id.example.net"]]
    with pytest.raises(cloakctl.NotFound, match="no login for ample"):
        closed.vault("import", file, domain=["ample.com"])


def test_a_stored_password_is_replaced_only_with_overwrite(closed, stored, load):
    closed.vault("set", "mine", origin=[SHOP], username="ada", password_command="echo x", totp_env="TEST_SEED")
    export = f"{HEADER},{SHOP},ada,first,\n,{SHOP},ada,second,\n"
    assert load(export)["skipped"] == {"conflict": 2} and stored.entry("mine").password_command
    assert load(export, overwrite=True)["skipped"] == {"conflict": 1}
    (entry,) = stored.entries()
    assert (entry.name, entry.password, entry.password_command, bool(entry.totp)) == ("mine", "first", None, True)


@pytest.mark.parametrize(
    "text",
    [
        f"\ufeffurl,username,password\r\n{SHOP},ada,pw\r\n\r\n,,\r\n",
        f"sep=;\nMy passwords\n\nURL;User Name;Password\n{SHOP};ada;pw",
        f"url\tusername\tpassword\r{SHOP}\tada\tpw\r",
        f'url, username, password\n{SHOP}, ada, "pw"\nurl, username, password\n',
        f"{HEADER}x,{SHOP},ada,pw\n",
        f"{HEADER}x,{SHOP},ada,pw,a note,,\n",
    ],
)
def test_a_file_as_people_save_it(load, stored, text):
    assert load(text)["rows"] == 1
    assert [(entry.origins, entry.username, entry.password) for entry in stored.entries()] == [([SHOP], "ada", "pw")]


def test_rows_that_cannot_be_trusted_are_skipped(load):
    result = load(f'{HEADER},{SHOP},a,pw,\n,{SHOP},b,un,quoted,\n,{SHOP},b,a,b,c\n,{SHOP},c,"two\nlines",\n,{SHOP},d')
    assert result["skippedLines"] == {"malformed": [3, 4, 7], "not-typable": [5]}


@pytest.mark.parametrize(
    ("data", "error", "words"),
    [
        (lambda: "", cloakctl.BadFormat, "no header"),
        (lambda: f"x,{SHOP},ada,s3cret,", cloakctl.BadFormat, "no header"),
        (lambda: HEADER, cloakctl.NotFound, "no login"),
        (lambda: f'{HEADER},{SHOP},a,pw,\n,{SHOP},b,"s3cret', cloakctl.BadFormat, "line 3: A quote"),
        (lambda: f"{HEADER},{SHOP},a,s3creté,".encode("cp1252"), cloakctl.BadFormat, "not UTF-8"),
        (lambda: "url,username,password,password\n", cloakctl.BadFormat, "Two columns"),
        (lambda: bytes(33 << 20), cloakctl.TooLarge, "32 MiB"),
    ],
)
def test_a_bad_file_changes_nothing(load, stored, data, error, words):
    with pytest.raises(error, match=words) as caught:
        load(data())
    assert not stored.exists and "s3cret" not in str(caught.value.document())
