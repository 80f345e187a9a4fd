"""Starting a browser: locks, floors, failures, and who else can reach it."""

import importlib.util
import json
import os
import pwd
import shutil
import socket
import stat
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

import cloakctl
from cloakctl.engines.memory import available_mb
from registry.processes import ProcessId
from tests.conftest import checked_home
from tests.support.processes import assert_none_left, for_survivors, kill, running, started_under, tree
from tests.support.shell import Shell
from tests.support.waiting import until

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root to become another user")


def script(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return str(path)


@pytest.fixture
def bystander():
    with subprocess.Popen(["sleep", "300"]) as process:
        yield process
        process.kill()


def test_failed_launches_say_why_and_leave_nothing(home, tmp_path):
    dies = script(tmp_path / "dies", "echo 'libfoo.so is missing' >&2; exit 7")
    for _ in range(10):
        with pytest.raises(cloakctl.LaunchFailed, match=r"status 7\. libfoo\.so is missing"):
            cloakctl.open("work", home=home, create=True, browser=dies, stealth=False)
    hangs = script(tmp_path / "hangs", "echo waiting >&2; sleep 300 & wait")
    with pytest.raises(cloakctl.LaunchFailed, match="not ready"):
        cloakctl.open("work", home=home, browser=hangs, stealth=False, timeout=3)
    assert_none_left(home)
    assert not [child for child in psutil.Process().children() if not running(child)]
    assert cloakctl.open("work", home=home).status()["live"]  # The bad binary was not remembered.


def test_a_missing_browser_and_low_memory_name_their_fixes(cli):
    cli.fails("engine_missing", "open", "work", "--create", "--browser", "/no/such/browser")
    assert cli.ok("profiles", "list")["profiles"] == []
    error = cli.fails("low_memory", "open", "work", "--create", env={"CLOAKCTL_MIN_MEM_MB": "99999999"})
    assert "CLOAKCTL_MIN_MEM_MB" in error["hint"]
    cli.fails("usage", "open", "work", env={"CLOAKCTL_MIN_MEM_MB": "lots"})
    cli.fails("launch_failed", "open", "work", "--headed", env={"DISPLAY": "", "WAYLAND_DISPLAY": ""})


@pytest.mark.parametrize(
    ("membership", "folder", "names"),
    [
        ("0::/box/app", "box", ("memory.max", "memory.current", "inactive_file")),
        ("4:memory:/box/app", "memory/box", ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file")),
    ],
)
def test_free_memory_respects_the_limit_of_a_parent_cgroup(tmp_path, membership, folder, names):
    (tmp_path / "proc/self").mkdir(parents=True)
    (tmp_path / "proc/self/cgroup").write_text(membership)
    group = tmp_path / "sys/fs/cgroup" / folder
    group.mkdir(parents=True)
    (group / names[0]).write_text(str(100 << 20))
    (group / names[1]).write_text(str(80 << 20))
    (group / "memory.stat").write_text(f"{names[2]} {30 << 20}\n")
    assert available_mb(tmp_path) == 50


def test_a_reused_pid_is_neither_live_nor_signalled(cli, home, bystander):
    cli.ok("profiles", "create", "work")
    earlier = {"pid": bystander.pid, "started": "another boot+1.00"}
    (home / "runtime").mkdir(exist_ok=True)
    (home / "runtime/work.json").write_text(json.dumps({"format": 1, "keeper": earlier, "browser": earlier}))
    assert cli.ok("status", "work")["live"] is False
    assert cli.ok("doctor")["staleLocks"] == ["work"]
    assert cli.ok("doctor", "--fix")["staleLocks"] == []
    cli.ok("close", "work")
    assert bystander.poll() is None


def test_a_zombie_is_not_live(bystander):
    identity = ProcessId.of(bystander.pid)
    assert identity.alive
    kill(bystander.pid)
    assert psutil.Process(bystander.pid).status() == psutil.STATUS_ZOMBIE
    assert not identity.alive


def test_reclaiming_a_lock_reaps_a_browser_that_lost_even_its_guard(work):
    status = work.status()
    orphans = tree(status["browserPid"])
    orphans[0].suspend()
    kill(status["pid"], *(p.pid for p in psutil.Process(status["pid"]).children() if p.pid != status["browserPid"]))
    assert work.open()["browserPid"] != status["browserPid"]
    until(lambda: not any(map(running, orphans)))


def test_stale_singleton_files_go_and_a_live_browsers_stay(work, home, bystander):
    binary = cloakctl.Client(home=home).doctor()["browserBinary"]
    work.close()
    data = home / "profiles/work/chromium"
    lock = data / "SingletonLock"
    for owner in ("oldhost-32", f"{socket.gethostname()}-{bystander.pid}"):
        lock.unlink(missing_ok=True)
        lock.symlink_to(owner)
        assert work.open()["browserPid"]
        work.close()
    flags = ["--headless", "--disable-background-networking", "--proxy-server=127.0.0.1:9", "--remote-debugging-port=0"]
    flags += ["--no-sandbox"] * (os.geteuid() == 0)
    with subprocess.Popen([binary, f"--user-data-dir={data}", *flags], stderr=subprocess.DEVNULL) as by_hand:
        try:
            owner = until(lambda: lock.is_symlink() and lock.readlink())
            with pytest.raises(cloakctl.ProfileBusy, match=str(by_hand.pid)):
                work.open()
            assert lock.readlink() == owner and by_hand.poll() is None
        finally:
            kill(*(process.pid for process in tree(by_hand.pid)))


def test_another_binary_is_refused_and_the_jar_is_intact(work, site, home, tmp_path):
    work.navigate(f"{site.origin}/login")
    work.close()
    other = script(tmp_path / "other-build", f'exec {cloakctl.Client(home=home).doctor()["browserBinary"]} "$@"')
    with pytest.raises(cloakctl.EngineMismatch) as caught:
        work.open(browser=other)
    assert "--switch" in caught.value.hint
    with pytest.raises(cloakctl.Usage):
        work.open(browser_arg=["--password-store=gnome-libsecret"])
    work.open(browser=other, switch=True, url=f"{site.origin}/whoami")
    assert "user=ada" in work.read(format="text")["content"]


def test_the_keeper_takes_nothing_of_its_callers(cli, tmp_path):
    for name in ("keeper", "registry", "cloakctl"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('shadowed')")
    ours, theirs = os.pipe()
    opened = cli.ok("open", "work", "--create", pass_fds=[theirs])
    os.close(theirs)
    os.set_blocking(ours, False)
    assert os.read(ours, 1) == b""
    os.close(ours)
    assert psutil.Process(opened["pid"]).cwd() == "/"
    sockets = for_survivors(tree(opened["browserPid"]), lambda process: process.net_connections("tcp"))
    assert opened["browserPid"] in sockets
    assert not [one for held in sockets.values() for one in held if one.status == psutil.CONN_LISTEN]


def test_a_long_home_and_a_long_name_work(tmp_path, site):
    deep = tmp_path / ("d" * max(1, 199 - len(str(tmp_path))))
    name = "n" * 60
    with checked_home(deep):
        cli = Shell(deep, tmp_path)
        cli.ok("open", name, "--create", "--allow-localhost", "--url", f"{site.origin}/login")
        address = (deep / f"runtime/{name}.sock").readlink()
        assert len(str(address)) <= 103
        assert stat.S_IMODE(address.parent.stat().st_mode) == 0o700
        assert cli.ok("exec", name, "1")["value"] == 1
    assert not address.parent.exists()


@pytest.fixture
def nobody():
    """The CLI as an ordinary user, from a copy of the packages that such a user can read."""
    user = pwd.getpwnam("nobody")
    become = {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}

    def runs(python):
        try:
            return subprocess.run([python, "-c", ""], cwd="/", **become).returncode == 0
        except OSError:
            return False

    pythons = (os.path.realpath(sys.executable), "/usr/bin/python{}.{}".format(*sys.version_info))
    python = next(filter(runs, pythons), None) or pytest.skip("no interpreter of this version that others can run")
    with tempfile.TemporaryDirectory() as folder:
        for package in ("bridge", "cloakctl", "keeper", "registry", "click", "filelock", "orjson", "psutil", "tzlocal"):
            shutil.copytree(Path(importlib.util.find_spec(package).origin).parent, Path(folder, package))
        os.chown(folder, user.pw_uid, user.pw_gid)
        shell = Shell(Path(folder, "home"), folder)
        shell.command = [python, "-m", "cloakctl"]
        yield shell, {**become, "env": {"HOME": folder, "TMPDIR": folder, "PATH": "/usr/bin:/bin"}}
        shell.run("close", "--all", env={"HOME": folder}, **become)
        assert_none_left(shell.home)


@as_root
def test_it_works_for_an_ordinary_user_with_the_sandbox_on(nobody, site):
    cli, options = nobody
    opened = cli.ok("open", "work", "--create", "--allow-localhost", "--url", f"{site.origin}/login?session", **options)
    assert "--no-sandbox" not in psutil.Process(opened["browserPid"]).cmdline()
    kill(opened["pid"])
    cli.ok("navigate", "work", f"{site.origin}/whoami", **options)
    assert "user=ada" in cli.ok("read", "work", "--text", **options)["content"]


@as_root
def test_a_browser_that_can_have_no_sandbox_is_not_run_without_one(nobody):
    cli, options = nobody
    denied = ("--browser-arg=--disable-namespace-sandbox", "--browser-arg=--disable-setuid-sandbox")
    failure = cli.fails("launch_failed", "open", "work", "--create", *denied, **options)
    assert "No usable sandbox" in failure["error"] and "denies the browser its sandbox" in failure["hint"]


@as_root
def test_another_user_reaches_neither_the_socket_nor_the_files(nobody):
    stranger, options = nobody
    with tempfile.TemporaryDirectory() as folder, checked_home(Path(folder, "home")) as home:
        os.chmod(folder, 0o755)
        home.mkdir(mode=0o755)
        cloakctl.open("work", home=home, create=True)
        assert started_under(home)
        for attempt in (
            "open(sys.argv[1] + '/profiles/work/logins.jsonl')",
            "s.connect(sys.argv[1] + '/runtime/work.sock')",
        ):
            code = f"import socket, sys; s = socket.socket(socket.AF_UNIX); {attempt}"
            done = subprocess.run([stranger.command[0], "-c", code, home], cwd="/", capture_output=True, **options)
            assert b"PermissionError" in done.stderr
