"""`batch`, and a URL in place of a profile."""

import json

import pytest

import cloakctl


def batch(shell, text, *flags, **options):
    done = shell.run("batch", "shared", *flags, input=text, **options)
    return done.returncode, [json.loads(line) for line in done.stdout.splitlines()]


def test_one_result_a_line_however_the_file_was_saved(page_cli):
    code, results = batch(page_cli, '\ufeff["exec", "1"]\r\n\r\n["eval", "arg", "--arg", "\\"é\\""]\r\n')
    assert (code, [result["value"] for result in results]) == (0, [1, "é"])
    for text in ('["exec", "1"]\r["exec", "2"]', '[\n  ["exec", "1"],\n  ["exec", "2"]\n]\n'):
        assert [result["value"] for result in batch(page_cli, text)[1]] == [1, 2]


def test_a_failure_stops_it_unless_told_to_go_on(page_cli):
    text = '["exec", "n = 1"]\n["exec", "nope"]\n["exec", "++n"]\n'
    code, (_, failure) = batch(page_cli, text)
    assert (code, failure["code"], failure["failedIndex"], failure["completed"]) == (1, "script_error", 1, 1)
    code, results = batch(page_cli, text, "--keep-going")
    assert (code, results[2]["value"]) == (1, 2)


@pytest.mark.parametrize(
    "bad",
    ["exec 1", '{"a": 1}', "[]", '["nope"]', '["exec", "1", "--what"]', '["close"]', '["exec"]', '["keeper stop"]'],
)
def test_a_bad_line_runs_nothing(page, page_cli, bad):
    assert page_cli.fails("usage", "batch", "shared", input=f'["exec", "ran = 1"]\n{bad}')["failedIndex"] == 1
    assert page.exec("typeof ran")["value"] == "undefined"


def test_steps_see_the_callers_secrets_and_files_and_are_audited(show, page_cli, tmp_path):
    page = show("<input>")
    text = (
        '["act", "fill", "--role", "textbox", "--text-env", "PW"]\n["exec", '
        '"document.querySelector(`input`).value.length"]\n["pdf", "--out", "a.pdf"]'
    )
    code, results = batch(page_cli, text, env={"PW": "batch-secret"})
    assert (code, results[1]["value"], results[2]["path"]) == (0, 12, str(tmp_path / "a.pdf"))
    assert [entry["cmd"].split()[0] for entry in page.audit(limit=4)["commands"]] == ["act", "exec", "pdf", "batch"]
    assert "batch-secret" not in str([results, page.audit()])


def test_a_timeout_says_how_far_it_got(page):
    done = page.batch(
        [["exec", "1"], ["run", "await new Promise(() => {})"], ["exec", "ran = 1"]], timeout=2, keep_going=True
    )
    assert (done["ok"], done["completed"], done["results"][-1]["code"]) == (False, 1, "outcome_unknown")
    assert page.exec("typeof ran")["value"] == "undefined"


def test_a_url_runs_a_verb_in_a_browser_that_is_then_gone(cli, site, tmp_path):
    (tmp_path / "cookies.txt").write_text("127.0.0.1\tFALSE\t/\tFALSE\t0\tsid\tfrom-file\n")
    read = cli.ok("get", f"{site.origin}/whoami", "--text", "--allow-localhost", "--cookies-file", "cookies.txt")
    assert "user=from-file" in read["content"] and read["status"] == 200
    shot = cli.ok(
        "screenshot", "--out", "a.png", site.page(""), "--width", "300", "--height", "200", "--allow-localhost"
    )
    assert (shot["width"], shot["height"]) == (300, 200)
    cli.fails("network_policy", "snapshot", site.page(""))
    assert cli.ok("status")["profiles"] == []


def test_a_url_with_a_profile_uses_its_login_and_leaves_it_as_it_was(work, cli, home, site):
    here = work.navigate(f"{site.origin}/login")["url"]
    assert (
        cli.run("exec", f"{site.origin}/whoami", "document.body.innerText", "--profile", "work").stdout == "user=ada\n"
    )
    assert [tab["url"] for tab in work.tabs("list")["tabs"]] == [here]
    work.close()
    assert cli.ok("fetch", f"{site.origin}/whoami", "--profile", "work")["body"] == "<p>user=ada</p>"
    assert not work.status()["live"]
    with pytest.raises(cloakctl.NetworkPolicy):
        cloakctl.Profile(site.page(""), home=home).snapshot()
