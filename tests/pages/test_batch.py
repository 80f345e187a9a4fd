"""`batch`, and a URL in place of a profile."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

import cloakctl
from tests.support.portal import Portal
from tests.support.waiting import until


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
    (failure,) = page.batch([["wait", "--text", "never"]], timeout=1)["results"]
    assert failure["code"] == "timeout" and "--timeout" in failure["hint"]


@pytest.mark.parametrize("opens_tab", [False, True])
def test_batches_at_once_each_send_their_own_form(page, site, opens_tab):
    portal = Portal(site)

    def order(customer):
        start = ["tabs", "new", "--url", portal.url] if opens_tab else ["navigate", portal.url]
        fill = ["act", "fill", "--label", "Kunde", "--text", customer]
        return page.batch([start, fill, ["act", "key", "--key", "Enter"]])

    with ThreadPoolExecutor(3) as pool:
        assert [done["ok"] for done in pool.map(order, "abc")] == [True] * 3
    assert sorted(customer for customer, _ in portal.orders) == ["a", "b", "c"]


def test_other_callers_may_read_a_batchs_tab_and_wait_to_act_on_it(show, site):
    page = show("")
    slow = site.route("/slow", lambda _: site.release.wait() and "")
    commands = [["exec", "note('first')"], ["tabs", "new", "--background", "--url", slow], ["exec", "note('last')"]]
    with ThreadPoolExecutor(2) as pool:
        running = pool.submit(page.batch, commands)
        try:
            until(lambda: site.hits("/slow"))
            assert page.inspect("url")["value"].startswith(site.origin)
            with pytest.raises(cloakctl.TabBusy, match="A batch holds"):
                page.exec("note('impatient')", timeout=0.5)
            patient = pool.submit(page.exec, "note('patient')")
        finally:
            site.release.set()
        assert running.result()["ok"] and patient.result()
    assert page.exec("notes")["value"] == ["first", "last", "patient"]


def test_a_batch_follows_its_own_tabs_and_windows(show, site):
    page, title = show("", title="first"), ["exec", "document.title"]
    tab, window = (["new", "--url", site.page("", name)] for name in ("tab", "window"))
    first = ["tabs", "activate", page.exec("1")["tab"]]
    done = page.batch([title, ["tabs", *tab], title, ["windows", *window], title, ["tabs", "close"], first, title])
    assert [each["value"] for each in done["results"] if "value" in each] == ["first", "tab", "window", "first"]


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
