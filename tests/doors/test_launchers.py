"""The native launcher and the Python one, which is all that a machine with no compiler has, behave alike."""

import json
import os
import select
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


@pytest.mark.parametrize("argv", [["exec", "shared", "6 * 7"], ["batch", "shared", "--keep-going"]], ids=lambda a: a[0])
def test_only_the_python_one_starts_python(shell, argv):
    done = shell.run(*argv, input='["exec", "6 * 7"]', env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert done.stdout == "42\n" if argv[0] == "exec" else json.loads(done.stdout)["value"] == 42
    assert ("import time" in done.stderr) == shell.command[0].endswith("-py")


@pytest.mark.parametrize(("start", "padding"), [("", 0), ("\ufeff", 0), ("", 2 << 20)], ids=["plain", "BOM", "large"])
def test_a_batchs_text_arrives_as_it_was_written(shell, start, padding):
    text = 'é "\\ \t\0 😀 %s'
    line = json.dumps(["exec", "arg", "--arg", json.dumps(text, ensure_ascii=False)], ensure_ascii=False)
    done = shell.run("batch", "shared", "--json", input=f"{start}{line}{' ' * padding}\r\n{line}\n")
    assert done.stdout.count(json.dumps(text, ensure_ascii=False)) == 2, done


def test_a_batch_that_is_not_utf_8_or_never_ends_is_refused(shell, tmp_path):
    (tmp_path / "latin").write_bytes('["exec", "\'é\'"]'.encode("latin-1"))
    for path, code in ((tmp_path / "latin", "usage"), ("/dev/zero", "too_large")):
        with open(path, "rb") as source:
            done = shell.run("batch", "shared", "--json", stdin=source)
        assert json.loads(done.stdout)["code"] == code


@pytest.mark.parametrize(("verb", "parts"), [("batch", ['["exec", "1"]\n', '["exec", "42"]']), ("exec", ["4", "2"])])
def test_a_slow_writer_is_waited_for_on_a_pipe_that_does_not_block(shell, verb, parts):
    source, sink = os.pipe()
    os.set_blocking(source, False)
    os.write(sink, parts[0].encode())
    with shell.start(verb, "shared", *["-"] * (verb == "exec"), stdin=source) as process:
        until(lambda: not select.select([source], [], [], 0)[0])
        os.write(sink, parts[1].encode())
        os.close(sink)
        assert "42" in process.communicate()[0]
    os.close(source)


@pytest.mark.parametrize("redirect", ["<&-", "0>file"])
@pytest.mark.parametrize("words", ["batch shared", "exec shared -"])
def test_standard_input_that_cannot_be_read_is_a_usage_error(shell, words, redirect):
    shell.command = ["sh", "-c", f'"$0" "$@" {redirect}', *shell.command]
    shell.fails("usage", *words.split())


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


def test_what_the_keeper_declines_still_has_its_input(show, shell):
    assert shell.run("exec", "shared", "-", input="1 + 1").stdout == "2\n"
    from_variable = '["act", "fill", "--selector", "input", "--text-env", "NAME"]'
    page = show("<input>")
    assert shell.run("batch", "shared", input=from_variable, env={"NAME": "Ada"}).returncode == 0
    assert page.exec("document.querySelector('input').value.length")["value"] == 3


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


@pytest.mark.parametrize("moment", ["in the call", "while printing"])
def test_ctrl_c_ends_a_shell_loop(show, shell, site, moment):
    page = show("")
    loop = 'for code in "$1" "note(1)"; do "$0" run shared "$code"; done'
    shell.command = ["bash", "-c", loop, *shell.command]
    with shell.start(HANGS if moment == "in the call" else "return 'x'.repeat(1e6)", process_group=0) as bash:
        until(lambda: site.hits("/began") or select.select([bash.stdout], [], [], 0)[0])
        os.killpg(bash.pid, signal.SIGINT)
        assert "Traceback" not in bash.communicate()[1]
    assert (bash.returncode, page.exec("notes")["value"]) == (-signal.SIGINT, [])


def test_a_relative_path_in_a_deleted_folder_is_refused(shell, tmp_path):
    shell.command = ["sh", "-c", 'mkdir gone; cd gone; rmdir ../gone; exec "$0" "$@"', *shell.command]
    picture = tmp_path / "a.png"
    assert "deleted" in shell.fails("not_found", "screenshot", "shared", "--out", picture.relative_to("/"))["error"]
    assert shell.ok("screenshot", "shared", "--out", picture)["path"] == str(picture)


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "stopped"])
@pytest.mark.parametrize("words", [["run", HANGS, "--timeout", "3"], ["batch"]], ids=lambda words: words[0])
def test_a_call_whose_keeper_fails_is_not_sent_again(cli, launcher, site, tmp_path, fate, words):
    cli.command = launcher
    (tmp_path / "commands").write_text(json.dumps(["run", HANGS]))
    keeper = cli.ok("open", "work", "--create", "--allow-localhost", "--url", site.page(""))["pid"]
    with (
        (tmp_path / "commands").open() as commands,
        cli.start(words[0], "work", *words[1:], "--json", stdin=commands) as waiting,
    ):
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
