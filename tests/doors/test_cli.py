"""The command line's contract: forms of output, errors, exit codes and help."""

import json
import stat
import subprocess

import pytest
import toon_format

import cloakctl
from cloakctl import generate
from cloakctl.contract import catalog
from tests.support.shell import CLOAKCTL


@pytest.mark.parametrize(
    "argv",
    [
        ["snapshto", "work"],
        ["profiles", "destroy"],
        ["keeper stop"],
        ["snapshot"],
        ["snapshot", "work", "--no-such-flag"],
        ["snapshot", "work", "extra"],
        ["snapshot", "work", "--depth", "deep"],
        ["snapshot", "work", "--timeout", "nan"],
        ["snapshot", "work", "--timeout", "-1"],
        ["snapshot", "../work"],
        ["act", "work", "poke"],
        ["act", "work", "click", "--ref", "e1", "--ref", "e2"],
        ["exec", "work", "1", "--arg", "{oops"],
        ["open", "work", "--create", "--engine", "netscape"],
        ["open", "bad\udcffname"],
        ["close"],
    ],
    ids=lambda argv: ascii(" ".join(argv)),
)
def test_bad_usage_is_the_error_document(cli, argv):
    cli.fails("usage", *argv)


def test_the_hints_for_a_missing_and_a_closed_profile_fix_them(cli):
    def follow(error):
        cli.ok(*error["hint"].split("`")[1].split()[1:])

    follow(cli.fails("no_profile", "exec", "work", "1"))
    cli.ok("close", "work")
    follow(cli.fails("not_open", "exec", "work", "1"))
    assert cli.ok("exec", "work", "1")["value"] == 1
    follow(cli.fails("profile_busy", "profiles", "rm", "work"))
    assert cli.ok("status", "work")["exists"] is False


def test_errors_for_people_go_to_stderr(cli):
    done = cli.run("snapshot", "work")
    assert (done.returncode, done.stdout) == (1, "")
    assert [line.split(":")[0] for line in done.stderr.splitlines()] == ["error", "help"]


def test_profiles_are_created_listed_and_removed(cli, home):
    assert "cloakctl demo" in cli.run().stdout
    assert cli.ok("profiles", "create", "work")["created"] is True
    assert cli.ok("profiles", "create", "work")["created"] is False
    assert stat.S_IMODE(home.stat().st_mode) == 0o700
    assert [(p["profile"], p["live"]) for p in cli.ok("status")["profiles"]] == [("work", False)]
    assert "cloakctl open work" in cli.run().stdout
    assert cli.ok("profiles", "rm", "work") == {"profile": "work", "removed": True, "existed": True}
    assert cli.ok("profiles", "rm", "work")["existed"] is False


def test_options_are_remembered_and_never_changed_under_a_live_profile(cli, site):
    cli.ok("open", "work", "--create", "--allow-localhost")
    assert cli.ok("open", "work", "--no-allow-localhost")["ignoredOptions"] == ["--allow-localhost"]
    cli.ok("close", "work")
    assert cli.ok("open", "work", "--url", site.page(""))["status"] == 200
    cli.fails("usage", "open", "work", "--ephemeral")
    cli.ok("open", "brief", "--ephemeral")
    assert cli.ok("close", "--all")["profiles"] == ["brief", "work"]
    assert [profile["profile"] for profile in cli.ok("profiles", "list")["profiles"]] == ["work"]


def test_json_and_toon_hold_the_same_data_and_no_escape_reaches_a_terminal(page_cli):
    code = r"({text: '\x1b[2J\x9b31m é\n', list: [{a: 1}, {a: 2}], none: null})"
    printed = {form: page_cli.run("exec", "shared", code, form).stdout for form in ("--json", "--toon")}
    assert toon_format.decode(printed["--toon"]) == json.loads(printed["--json"])
    assert json.loads(printed["--json"])["value"]["text"] == "\x1b[2J\x9b31m é\n"
    for text in (*printed.values(), page_cli.run("exec", "shared", code + ".text").stdout):
        assert "\x1b" not in text and "\x9b" not in text
    assert page_cli.run("exec", "shared", "-", input="\ufeff6 * 7\r\n").stdout == "42\n"
    assert page_cli.run("--timeout", "5", "eval", "shared", "'a'").stdout == "a\n"


def test_a_plain_call_imports_almost_nothing(page_cli):
    page_cli.command = [f"{CLOAKCTL}-py"]
    imported = page_cli.run("exec", "shared", "1", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    after_startup = {line.split("|")[-1].strip() for line in imported.rpartition("| site\n")[2].splitlines()}
    assert after_startup == {
        "_socket",
        "cloakctl",
        "cloakctl.cli",
        "cloakctl.cli.hot",
        "cloakctl.version",
        "cloakctl.wire",
    }


def test_the_audit_trail_has_commands_and_labels_but_no_typed_text(show, page_cli, site):
    show("<input aria-label=Note>")
    assert page_cli.ok("session", "shared", "audit-check", "--summary", "why")["label"] == "audit-check"
    page_cli.ok("act", "shared", "fill", "--label", "Note", "--text", "private words")
    page_cli.ok("navigate", "shared", f"{site.origin}/whoami?token=hunter2")
    page_cli.fails("not_found", "act", "shared", "click", "--ref", "e99999999")
    trail = page_cli.ok("audit", "shared", "--query", "audit-check", "--limit", "3")
    assert [(entry["cmd"].split()[0], entry["rc"]) for entry in trail["commands"]] == [
        ("act", 0),
        ("navigate", 0),
        ("act", 1),
    ]
    assert "private" not in json.dumps(trail) and "hunter2" not in json.dumps(trail)


def test_help_version_and_completion(cli):
    assert cli.run("--version").stdout == f"cloakctl {cloakctl.__version__}\n"
    overview = cli.run("--help").stdout
    assert all(verb.name.split()[0] in overview for verb in catalog.public_verbs())
    assert len(overview.splitlines()) <= 60 and overview.index("\n    snapshot ") < overview.index("cookies")
    assert "--has-text" in cli.run("act", "--help").stdout
    assert "create" in cli.run("profiles", "--help").stdout
    cli.ok("profiles", "create", "work")

    def completions(*words):
        shell = f"""eval "$({CLOAKCTL} completion bash)"; COMP_WORDS=(cloakctl {" ".join(words)})
        COMP_CWORD={len(words)}; _cloakctl_completion {CLOAKCTL}; echo "${{COMPREPLY[@]}}" """
        return subprocess.run(
            ["bash", "-c", shell], env=cli.environment(), capture_output=True, text=True
        ).stdout.split()

    assert completions("--") == ["--server", "--version", "--help"]
    assert cli.fails("usage", "--nope")["hint"] == "See `cloakctl --help`."
    assert completions("snaps") == ["snapshot"]
    assert completions("snapshot", "w") == ["work"]
    assert completions("act", "work", "dbl") == ["dblclick"]
    assert completions("wf", "ru") == ["run", "runs"]
    saved_earlier = {"_CLOAKCTL_COMPLETE": "bash_complete", "COMP_WORDS": "cloakctl snapshot w", "COMP_CWORD": "2"}
    assert cli.run(env=saved_earlier).stdout == "plain,work\n"


def test_the_demo_proves_the_login_and_cleans_up(cli, home):
    done = cli.run("demo")
    assert done.returncode == 0, done.stderr
    after_kill = done.stdout.partition("$ kill -KILL")[2]
    assert "$ cloakctl open demo" in after_kill and "Signed in as Ada" in after_kill
    assert "signedInAgain: true" in after_kill.partition("# the site ends the session")[2]
    assert not (home / "profiles").exists()


def test_generated_files_are_up_to_date():
    assert generate.outdated() == []
