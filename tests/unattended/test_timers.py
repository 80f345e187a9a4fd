"""What `schedule install` writes. Stand-ins take the place of the programs that would change this machine."""

import contextlib
import plistlib
import subprocess
from pathlib import Path

import pytest

from tests.support.marks import needs_apps
from tests.support.shell import Shell
from tests.support.timers import Machine
from tests.support.waiting import until

MINE = "MAILTO=me\n# Backups\n0 3 * * * backup --100\\%\n"


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path, tmp_path / "my home, 100% $odd")


def test_systemd_accepts_the_units_and_the_user_hears_of_logout(machine):
    planned = machine.schedule("install", "--dry-run")
    timer = Path(planned["path"])
    assert planned["with"] == "systemd" and not timer.parent.exists()
    assert planned["stopsAtLogout"] and "loginctl enable-linger" in planned["notice"]

    machine.program("loginctl", "echo Linger=yes")
    installed = machine.schedule("install")
    assert installed["active"] and not installed["stopsAtLogout"] and "notice" not in installed
    assert f"--user enable --now {timer.name}" in (machine.folder / "calls").read_text()
    verify = ["systemd-analyze", "--user", "verify", timer, timer.with_suffix(".service")]
    env = {**machine.env, "XDG_RUNTIME_DIR": str(machine.folder)}
    verified = subprocess.run(verify, env=env, capture_output=True, text=True)
    assert verified.returncode == 0 and "cloakctl" not in verified.stderr, verified.stderr

    machine.program("systemctl", "echo Failed to connect to bus >&2; exit 1")
    stopped = machine.schedule("install", "--with", "systemd")
    assert not stopped["active"] and "Failed to connect to bus" in stopped["notice"]
    assert machine.schedule("uninstall")["removed"] and not list(timer.parent.iterdir())


def test_the_users_own_cron_lines_are_kept(machine):
    (table := machine.folder / "table").write_text(MINE)
    for _ in range(2):
        assert not machine.schedule("install", "--with", "cron")["stopsAtLogout"]
    assert table.read_text().startswith(MINE) and table.read_text().count("schedule tick") == 1
    assert machine.schedule("uninstall")["with"] == "cron" and table.read_text() == MINE

    machine.program("crontab", '[ "$1" = -l ] || cat >"$HOME/table"; echo Permission denied >&2; exit 1')
    machine.cli.fails("file_error", "schedule", "install", "--with", "cron", env=machine.env)
    assert table.read_text() == MINE


def test_the_launchd_agent_runs_a_tick(machine):
    installed = machine.schedule("install", "--with", "launchd")
    agent = plistlib.loads(Path(installed["path"]).read_bytes())
    assert agent["StartInterval"] == 60 and installed["stopsAtLogout"]
    assert agent["EnvironmentVariables"] == {"CLOAKCTL_HOME": str(machine.cli.home)}
    subprocess.run(agent["ProgramArguments"], env=agent["EnvironmentVariables"], check=True)


@contextlib.contextmanager
def private_cron():
    """Debian's cron, with an empty spool and no system jobs. It yields the prefix of a command that sees that spool."""
    script = """set -e
    for folder in /var/spool/cron/crontabs /etc/cron.d /run; do mount -t tmpfs -o mode=755 none $folder; done
    : >/run/empty; mount --bind /run/empty /etc/crontab
    touch -d @1000 /var/spool/cron/crontabs  # Cron sees a new table by this time, in whole seconds.
    echo ready; exec /usr/sbin/cron -f"""
    with subprocess.Popen(["unshare", "--mount", "sh", "-c", script], text=True, stdout=subprocess.PIPE) as cron:
        try:
            if not cron.stdout.readline():
                pytest.skip("needs the right to make a mount namespace")
            yield ["nsenter", "--mount", f"--target={cron.pid}"]
        finally:
            cron.terminate()


@pytest.mark.timeout(300)
@needs_apps
def test_a_real_cron_runs_a_schedule(closed, site, webhook):
    (odd := closed.folder / "my home, 100% $odd").symlink_to(closed.home)
    closed.channel("hook", webhook.url, "--on", "success")
    closed.add("job", site.route("/job", "ok"), cron="* * * * *")
    with private_cron() as inside:
        cli = Shell(odd, closed.folder)
        cli.command[:0] = inside
        cli.ok("schedule", "install", "--with", "cron")
        until(lambda: webhook.messages, 200)
        assert cli.ok("schedule", "uninstall")["removed"]
    assert webhook.messages[0]["title"] == "cloakctl: job succeeded" and len(site.hits("/job")) == 1
    until(lambda: closed.work.status()["state"] == "closed")
