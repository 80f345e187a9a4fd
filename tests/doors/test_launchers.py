"""The native launcher and the Python one, which is all that a machine with no compiler has, behave alike."""

import json
import os
import shutil
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.support.processes import kill
from tests.support.shell import CLOAKCTL
from tests.support.waiting import until

HANGS = "fetch('/began', {method: 'POST'}); await new Promise(() => {})"


@pytest.fixture(params=["cloakctl", "cloakctl-py"])
def launcher(request):
    return [str(Path(CLOAKCTL).with_name(request.param))]


@pytest.fixture
def shell(page_cli, launcher):
    page_cli.command = launcher
    return page_cli


def test_only_the_python_one_starts_python(shell):
    done = shell.run("exec", "shared", "6 * 7", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert (done.stdout, "import time" in done.stderr) == ("42\n", shell.command[0].endswith("-py"))


def test_arguments_the_folder_and_the_owner_reach_the_keeper(shell, tmp_path):
    text = "é '\"\n\\ 😀" + "x" * 100_000
    assert shell.run("exec", "shared", "arg.repeat(20)", "--arg", json.dumps(text)).stdout == text * 20 + "\n"
    assert shell.ok("identify", "shared", env={"CLOAKCTL_OWNER": tmp_path.name})["owner"] == tmp_path.name
    assert shell.ok("screenshot", "shared", "--out", "a.png")["path"] == str(tmp_path / "a.png")


def test_errors_keep_their_stream_and_exit_code(shell):
    done = shell.run("exec", "shared", "missing")
    assert (done.returncode, done.stdout) == (1, "") and done.stderr.startswith("error: ReferenceError")
    shell.fails("usage", "exec", "shared", "--no-such-flag")
    shell.fails("usage", "exec", "shared", "1", "--timeout", "soon")
    shell.fails("usage", "exec", "shared", "'\udcff'")
    shell.fails("no_profile", "exec", "nobody", "1")


def test_what_the_keeper_declines_still_has_its_input(shell):
    assert shell.run("exec", "shared", "-", input="1 + 1").stdout == "2\n"
    assert json.loads(shell.run("batch", "shared", input='["exec", "3"]').stdout)["value"] == 3


def test_a_reader_that_left_is_no_failure_and_a_full_disk_is_one(shell):
    with shell.start("exec", "shared", "'x'.repeat(1e6)") as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == ("", 0)
    with open("/dev/full", "w") as full:
        done = shell.run("exec", "shared", "1", stdout=full)
    assert done.returncode == 1 and "No space left" in done.stderr and "help:" in done.stderr


def test_ctrl_c_exits_130_and_frees_the_tab(show, shell, site):
    page = show("")
    with shell.start("run", "shared", HANGS, "--json") as waiting:
        until(lambda: site.hits("/began"))
        waiting.send_signal(signal.SIGINT)
        assert json.loads(waiting.communicate()[0])["code"] == "interrupted"
    assert waiting.returncode == 130
    assert page.exec("1", timeout=10)["value"] == 1


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "stopped"])
def test_a_call_whose_keeper_fails_is_not_sent_again(cli, launcher, site, fate):
    cli.command = launcher
    keeper = cli.ok("open", "work", "--create", "--allow-localhost", "--url", site.page(""))["pid"]
    with cli.start("run", "work", HANGS, "--json", "--timeout", "3") as waiting:
        until(lambda: site.hits("/began"))
        os.kill(keeper, fate)
        try:
            assert json.loads(waiting.communicate()[0])["code"] == "outcome_unknown"
        finally:
            kill(keeper)
    assert cli.ok("exec", "work", "1")["value"] == 1 and len(site.hits("/began")) == 1


def test_a_link_to_the_native_one_works_and_a_copy_says_what_is_missing(cli, tmp_path):
    (tmp_path / "link").symlink_to(CLOAKCTL)
    cli.command = [tmp_path / "link"]
    assert cli.ok("profiles", "list", env={"PATH": "/usr/bin:/bin"})["profiles"] == []
    cli.command = [shutil.copy(CLOAKCTL, tmp_path)]
    cli.fails("not_found", "profiles", "list", env={"PATH": str(tmp_path / "none")})


@pytest.mark.parametrize(("compiler", "start", "is_portable"), [("cc", b"\x7fELF", False), ("no-cc", b"#!py", True)])
def test_the_wheel_builds_with_and_without_a_compiler(tmp_path, compiler, start, is_portable):
    build = [
        sys.executable,
        "-m",
        "uv",
        "build",
        "--quiet",
        "--wheel",
        "--out-dir",
        tmp_path,
        Path(__file__).parents[2],
    ]
    subprocess.run(build, env={**os.environ, "CC": compiler}, check=True)

    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        scripts = {Path(name).name: archive.read(name)[:4] for name in archive.namelist() if "/scripts/" in name}
        assert "cloakctl/cli/help.txt" in archive.namelist()
    assert scripts == {"cloakctl": start, "cloakctl-py": b"#!py"}
    assert wheel.name.endswith("-py3-none-any.whl") == is_portable
