"""install.sh, into a home of its own. It reaches the package index that pip is set up for."""

import os
import shutil
import subprocess
import sys
import sysconfig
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

    printed = run(INSTALL, "--extra", "fleet")
    assert all(words in printed for words in ("with uv", "no such asset", "Lightpanda is installed instead"))
    assert "dependencies" not in printed  # Playwright's word for system libraries, which would not have helped.
    python = (tmp_path / "bin/cloakctl").resolve().with_name("python")
    run(INSTALL, "--engine", "lightpanda")
    run(python, "-c", "import celery")
    (tmp_path / ".claude").mkdir()
    run(tmp_path / "bin/cloakctl", "setup", "--yes")
    assert "removed" in run(INSTALL, "--uninstall")
    assert not any((tmp_path / "bin").iterdir()) and "cloakctl" not in (tmp_path / ".claude.json").read_text()


def test_bad_arguments_change_nothing():
    for argv in (["--engine", "netscape"], ["--engine"], ["--extra"], ["--extra=x"], ["--what"]):
        done = subprocess.run([INSTALL, *argv], capture_output=True, text=True)
        assert (done.returncode, done.stdout) == (2, "") and "help:" in done.stderr
