"""install.sh, into a home of its own. It reaches the package index that pip is set up for."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tomllib
from pathlib import Path

import pytest

INSTALL = Path(__file__).parents[2] / "install.sh"
CACHES = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"


@pytest.mark.timeout(600)
def test_install_twice_and_uninstall_keeps_profiles(home, tmp_path):
    tools = tmp_path / "tools"  # No uv and no pipx, so that it takes the path that every machine has.
    tools.mkdir()
    (tools / "python3").symlink_to(os.path.realpath(sys.executable))
    for name in ("uv", "pipx"):
        if shutil.which(name, path="/usr/bin:/bin"):
            pytest.skip(f"{name} is installed for the whole system")
    places = {"XDG_BIN_HOME": tmp_path / "bin", "XDG_DATA_HOME": tmp_path / "data", "CLOAKCTL_HOME": home}
    places |= {"HOME": tmp_path, "XDG_CACHE_HOME": CACHES}
    env = {**os.environ, **places, "PATH": f"{tools}:/usr/bin:/bin", "PIP_COMPILE": "0"}
    env["PYTHONPATH"] = sysconfig.get_path("purelib")  # Pip finds the dependencies there. The next test fetches them.

    def run(*argv):
        done = subprocess.run(argv, env=env, cwd=tmp_path, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    assert "Installed cloakctl" in run(INSTALL)
    run(tmp_path / "bin/cloakctl", "open", "work", "--create")
    assert "Installed cloakctl" in run(INSTALL)
    assert "restartReason: upgrade" in run(tmp_path / "bin/cloakctl", "snapshot", "work")
    run(INSTALL, "--uninstall")
    assert not any((tmp_path / "bin").iterdir()) and not any((tmp_path / "data").iterdir())
    assert (home / "profiles/work/logins.jsonl").exists()


@pytest.mark.timeout(600)
def test_with_uv_and_no_chromium_it_falls_back_and_a_reinstall_keeps_extras(home, tmp_path, site):
    tools = tmp_path / "tools"  # It is the whole PATH, so there is no browser and no package manager.
    (tools / "bin").mkdir(parents=True)
    (tools / "bin/uv").symlink_to(Path(sys.executable).with_name("uv"))
    for name in ("sh", "dirname", "readlink", "rm", "rmdir", "grep", "id", "sleep"):
        (tools / "bin" / name).symlink_to(shutil.which(name))
    (tools / "bin/python3").symlink_to(os.path.realpath(sys.executable))
    places = {"XDG_BIN_HOME": tmp_path / "bin", "XDG_DATA_HOME": tmp_path / "data", "CLOAKCTL_HOME": home}
    places |= {"HOME": tmp_path, "PATH": tools / "bin", "PLAYWRIGHT_BROWSERS_PATH": tmp_path / "none"}
    env = {**os.environ, **places, "PLAYWRIGHT_DOWNLOAD_HOST": site.origin, "UV_PYTHON_DOWNLOADS": "never"}
    env |= {"UV_COMPILE_BYTECODE": "0", "XDG_CACHE_HOME": CACHES}

    def run(*argv):
        done = subprocess.run(argv, env=env, cwd=tmp_path, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr

    printed = run(INSTALL, "--extra", "fleet", "--with", "pdf,fleet")
    assert all(words in printed for words in ("with uv", "no such asset", "Lightpanda is installed instead"))
    assert "dependencies" not in printed  # Playwright's word for system libraries, which would not have helped.
    python = (tmp_path / "bin/cloakctl").resolve().with_name("python")
    assert all(f"[{step}/4]" in printed for step in (1, 2, 3, 4)) and "(extras: fleet,pdf)" in printed
    python.unlink()  # As after an upgrade of the system's Python.
    run(INSTALL, "--engine", "lightpanda")
    run(python, "-c", "import celery, pypdfium2")
    (tmp_path / ".claude").mkdir()
    run(tmp_path / "bin/cloakctl", "setup", "--yes")
    assert "removed" in run(INSTALL, "--uninstall")
    assert not any((tmp_path / "bin").iterdir()) and "cloakctl" not in (tmp_path / ".claude.json").read_text()


def test_it_offers_every_extra():
    declared = tomllib.loads(INSTALL.with_name("pyproject.toml").read_text())["project"]["optional-dependencies"]
    usage = subprocess.run([INSTALL, "--help"], capture_output=True, text=True).stdout
    assert set(re.findall(r"(?m)^ {19}(\w+)", usage)) == declared.keys() - {"dev"}
    for extra in declared.keys() - {"dev"}:
        assert subprocess.run([INSTALL, "--with", extra, "--help"], capture_output=True).returncode == 0


def test_a_slow_installer_shows_progress_and_a_failing_one_all_that_it_printed(tmp_path):
    (tmp_path / "uv").write_text("#!/bin/sh\necho 'Downloading big (45.2MiB)'; read -r _; printf 'no route'; exit 3\n")
    (tmp_path / "uv").chmod(0o755)
    places = dict.fromkeys(("HOME", "XDG_BIN_HOME", "XDG_DATA_HOME"), tmp_path)
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([INSTALL], env={**places, "PATH": f"{tmp_path}:/usr/bin:/bin"}, text=True, **pipes) as run:
        shown = [run.stdout.readline().strip() for _ in range(3)]
        _, errors = run.communicate()
    assert shown[1:] == ["Downloading big (45.2MiB)", "still working (5 s)"]
    assert run.returncode == 1 and "no route\n" in errors and "help:" in errors


def test_bad_arguments_change_nothing():
    for argv in (["--engine", "netscape"], ["--engine"], ["--extra"], ["--extra=x"], ["--with=pdf,"], ["--what"]):
        done = subprocess.run([INSTALL, *argv], capture_output=True, text=True)
        assert (done.returncode, done.stdout) == (2, "") and "help:" in done.stderr
