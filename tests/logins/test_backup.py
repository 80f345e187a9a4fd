"""`profiles backup` and `restore`. The other machine is another home with another key."""

import gzip
import io
import json
import os
import pty
import select
import shutil
import subprocess
import tarfile
from pathlib import Path
from types import SimpleNamespace

import pytest

import cloakctl
from cloakctl.logins.backup.layout import MAX_FILE_BYTES
from cloakctl.logins.backup.unpack import Backup
from cloakctl.logins.signin.settings import SignInPlan, save_plan, saved_plans
from cloakctl.logins.vault.entry import Entry
from cloakctl.logins.vault.store import Vault
from registry.home import Home
from registry.profiles import Profile
from tests.conftest import checked_home
from tests.support.shell import CLOAKCTL, Shell
from tests.support.site import Site
from tests.support.waiting import until

PASSPHRASE, PASSWORD = "correct horse grüße", "Difference-Engine-1822"
PLAN = SignInPlan("https://example.com/account", entry="shop", auto=True)
WITH_PASSPHRASE = ("--passphrase-env", "PHRASE")
DATABASE = """const db = await new Promise((done) => {
  const opening = indexedDB.open('app');
  opening.onupgradeneeded = () => opening.result.createObjectStore('items');
  opening.onsuccess = () => done(opening.result);
});"""
WRITE = """const writing = db.transaction('items', 'readwrite', {durability: 'strict'});
writing.objectStore('items').put('in-database', 'token');
await new Promise((done) => writing.oncomplete = done);
localStorage.token = 'in-local'; sessionStorage.token = 'in-session';
await (await caches.open('app')).put('/cached', new Response('in-cache'));"""
READ = """const reading = db.transaction('items').objectStore('items').get('token');
await new Promise((done) => reading.onsuccess = done);
return [reading.result, localStorage.token, sessionStorage.token, await caches.keys()];"""
KEEP_WRITING = """for (let n = 1; ; window.written = n++) {
  const writing = db.transaction('items', 'readwrite', {durability: 'strict'});
  for (const key of 'abc') writing.objectStore('items').put([n, crypto.getRandomValues(new Uint8Array(9000))], key);
  await new Promise((done) => writing.oncomplete = done);
}"""
READ_ALL = """const reading = db.transaction('items').objectStore('items').getAll();
await new Promise((done) => reading.onsuccess = done);
return reading.result.map(([n]) => n);"""


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A backup of an open profile, whose home is then deleted."""
    folder, site = tmp_path_factory.mktemp("backup"), Site()
    with checked_home(folder / "home") as home:
        work = cloakctl.open("work", home=home, create=True, allow_localhost=True, timezone="Asia/Tokyo")
        work.navigate(f"{site.origin}/login?session")
        work.navigate(f"{site.origin}/whoami")
        work.exec(f"(async () => {{ {DATABASE} {WRITE} }})()")
        work.validate(url=f"{site.origin}/whoami", expect_text="user=ada", save=True)
        with Vault(Profile(Home(home), "work")).edit() as contents:
            contents.put(Entry("shop", [site.origin], "ada", PASSWORD))
        save_plan(Profile(Home(home), "work"), PLAN)
        (home / "profiles/work/handoff.json").write_text('{"format": 1}')
        shell = Shell(home, folder)
        result = shell.ok("profiles", "backup", "work", "--out", "w.age", *WITH_PASSPHRASE, env={"PHRASE": PASSPHRASE})
        shell.fails("exists", "profiles", "backup", "work", "--out", "w.age", *WITH_PASSPHRASE, env={"PHRASE": "x"})
        assert "user=ada" in work.read()["content"]
        identity = (home / "profiles/work/identity.json").read_bytes()
    shutil.rmtree(home)
    yield SimpleNamespace(path=folder / "w.age", site=site, result=result, identity=identity)
    site.close()


@pytest.fixture(autouse=True)
def other_machine(made, monkeypatch, tmp_path):
    monkeypatch.setenv("CLOAKCTL_KEY_FILE", str(tmp_path / "key"))
    monkeypatch.setenv("PHRASE", PASSPHRASE)


def files_under(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*") if "runtime" not in path.parts}


def on_terminal(argv, *answers, env=None):
    """Run a program that asks for passphrases. Returns what the terminal showed."""
    ours, theirs = pty.openpty()
    shown = b""
    with subprocess.Popen(["setsid", "-wc", *map(str, argv)], stdin=theirs, stdout=theirs, env=env) as process:
        for asked, answer in enumerate(answers):
            while shown.count(b": ") <= asked:
                assert select.select([ours], [], [], 60)[0], shown
                shown += os.read(ours, 4096)
            os.write(ours, f"{answer}\n".encode())
        assert process.wait(120) == 0
    os.close(theirs)
    os.close(ours)
    return shown.decode()


def test_a_restored_profile_has_the_login_vault_checks_identity_and_options(made, cli, home, tmp_path):
    assert (made.result["bytes"], made.path.stat().st_mode & 0o777) == (made.path.stat().st_size, 0o600)
    assert "notice" not in made.result
    assert cli.ok("profiles", "restore", made.path, *WITH_PASSPHRASE)["restored"] is True
    assert os.listdir(home / "profiles") == ["work"]
    assert (home / "profiles/work/identity.json").read_bytes() == made.identity
    assert saved_plans(Profile(Home(home), "work")) == [PLAN]
    assert not (home / "profiles/work/handoff.json").exists()
    assert Vault(Profile(Home(home), "work"), tmp_path / "key").entry("shop").password == PASSWORD
    assert not any(PASSWORD.encode() in (data or b"") for data in files_under(tmp_path).values())

    work = cloakctl.open("work", home=home)
    assert work.validate()["verdict"] == "logged_in"
    assert work.exec(f"(async () => {{ {DATABASE} {READ} }})()")["value"] == [
        "in-database",
        "in-local",
        "in-session",
        [],
    ]
    assert work.exec("Intl.DateTimeFormat().resolvedOptions().timeZone")["value"] == "Asia/Tokyo"


def test_a_database_that_is_being_written_comes_back_as_of_one_moment(work, site, cli, home):
    work.navigate(site.page(f"<script type=module>{DATABASE} {KEEP_WRITING}</script>"))
    written = until(lambda: (count := work.exec("window.written ?? 0")["value"]) > 50 and count)
    cli.ok("profiles", "backup", "work", "--out", "w.age", *WITH_PASSPHRASE)
    work.close()
    cli.ok("profiles", "restore", "w.age", "--name", "copy", *WITH_PASSPHRASE)
    copy = cloakctl.open("copy", home=home, url=site.page("Still"))
    values = copy.exec(f"(async () => {{ {DATABASE} {READ_ALL} }})()")["value"]
    assert len(values) == 3 and len(set(values)) == 1 and values[0] >= written


def test_age_reads_a_backup_and_restore_reads_what_age_wrote(made, cli, home, tmp_path):
    on_terminal(["age", "-d", "-o", tmp_path / "w.tgz", made.path], PASSPHRASE)
    (tree := tmp_path / "tree").mkdir()
    subprocess.run(["tar", "xzf", tmp_path / "w.tgz", "-C", tree], check=True)
    assert json.loads((tree / "vault.json").read_text())["entries"][0]["password"] == PASSWORD
    assert not [path for path in tree.rglob("*") if "cache" in path.name.lower() and path.is_dir()]
    assert not any(b"in-cache" in (data or b"") for data in files_under(tree).values())

    subprocess.run(["tar", "cf", tmp_path / "again.tar", "-C", tree, "."], check=True)
    on_terminal(["age", "-p", "-a", "-o", tmp_path / "again.age", tmp_path / "again.tar"], "other", "other")
    restore = [CLOAKCTL, "profiles", "restore", tmp_path / "again.age", "--name", "copy"]
    assert "other" not in on_terminal(restore, "other", env=cli.environment())
    assert Vault(Profile(Home(home), "copy")).entry("shop").password == PASSWORD


def test_a_restore_that_fails_changes_nothing(made, cli, home, tmp_path):
    cli.ok("profiles", "create", "work")
    sealed = made.path.read_bytes()
    (tmp_path / "cut.age").write_bytes(sealed[:-1])
    (tmp_path / "text.age").write_text("hello")
    with (tmp_path / "huge.age").open("wb") as huge:
        huge.truncate(MAX_FILE_BYTES + 1)
    before = files_under(home)
    free = ("--name", "free", *WITH_PASSPHRASE)
    cli.fails("vault_locked", "profiles", "restore", made.path, *free, env={"PHRASE": "wrong"})
    assert "cut short" in cli.fails("bad_format", "profiles", "restore", "cut.age", *free)["error"]
    cli.fails("bad_format", "profiles", "restore", "text.age", *free)
    cli.fails("too_large", "profiles", "restore", "huge.age", *free)
    assert "--name" in cli.fails("exists", "profiles", "restore", made.path, *WITH_PASSPHRASE)["hint"]
    assert "--passphrase-env" in cli.fails("usage", "profiles", "restore", made.path)["hint"]
    assert files_under(home) == before
    assert not (tmp_path / "key").exists()


def test_a_vault_that_cannot_be_read_is_not_left_out_in_silence(cli, home, tmp_path):
    cli.ok("profiles", "create", "work")
    with Vault(Profile(Home(home), "work")).edit() as contents:
        contents.put(Entry("shop", ["https://example.com"], "ada", PASSWORD))
    (tmp_path / "key").unlink()
    cli.fails("vault_locked", "profiles", "backup", "work", "--out", "w.age", *WITH_PASSPHRASE)
    assert not (tmp_path / "w.age").exists()


WHOLE = {
    "backup.json": b'{"format": 1, "profile": "work", "created": "2026-01-01T00:00:00Z"}',
    "profile.json": b'{"format": 1, "created": "2026-01-01T00:00:00Z", "options": {}}',
    "logins.jsonl": b'{"format": 2}\n',
}
INDEXED = "chromium/Default/IndexedDB"


def archive(changes):
    """A value is a file's contents, a link's type and target, or None to leave the file out."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as tar:
        for name, content in (WHOLE | changes).items():
            member = tarfile.TarInfo(name)
            if isinstance(content, bytes):
                member.size = len(content)
                tar.addfile(member, io.BytesIO(content))
            elif content:
                member.type, member.linkname = content
                tar.addfile(member)
    return packed.getvalue()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"../outside.json": b"{}"}, "does not belong"),
        ({f"{INDEXED}/../../../../../outside": b""}, "does not belong"),
        ({f"/{INDEXED}/absolute": b""}, "does not belong"),
        ({"chromium/Default/Preferences": b"{}"}, "does not belong"),
        ({f"{INDEXED}/link": (tarfile.SYMTYPE, "..")}, "not a plain file"),
        ({f"{INDEXED}/link": (tarfile.LNKTYPE, "profile.json")}, "not a plain file"),
        ({f"{INDEXED}/a": b"", f"{INDEXED}/a/b": b""}, "both a file and a folder"),
        ({f"{INDEXED}/{'n' * 300}": b""}, "does not belong"),
        ({"./profile.json": WHOLE["profile.json"]}, "twice"),
        ({"logins.jsonl": None}, "has no logins.jsonl"),
        ({"logins.jsonl": b'{"format": 2}\nnonsense\n{}\n'}, "journal is damaged"),
        ({"vault.json": b'{"format": 1, "entries": [3], "sections": {}}'}, "vault is damaged"),
        ({"sign-in.json": b'{"format": 99}'}, "format 99"),
        ({"backup.json": b'{"format": 99}'}, "format 99"),
    ],
)
def test_an_archive_that_is_no_backup_is_refused_and_leaves_nothing(tmp_path, changes, cause):
    home = Home(tmp_path / "home")
    profiles = home.folder("profiles")
    with pytest.raises(cloakctl.BadFormat) as caught:
        Backup(gzip.compress(archive(changes))).restore(Profile(home, "work"), {})
    assert cause in caught.value.message + caught.value.hint
    assert set(Path(tmp_path).rglob("*")) == {home.root, profiles}


def test_an_archive_cut_at_any_block_is_refused():
    whole = archive({f"{INDEXED}/a": bytes(range(256)) * 4})
    assert Backup(whole).name == "work"
    for size in range(0, len(whole.rstrip(b"\0")) + 1024, 256):
        with pytest.raises(cloakctl.BadFormat):
            Backup(whole[:size])
