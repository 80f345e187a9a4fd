import contextlib
import json

import pytest

import cloakctl
from tests.support.site import Response, Site, redirect

FORM = "<form><input name=user><input type=password><div class=h-captcha>I am not a robot</div></form>"
DELETE = ("Set-Cookie", "sid=; Max-Age=0; Path=/")


def test_saved_expectations_follow_a_login_through_its_life(cli, work, site):
    site.route("/form", FORM)
    account = site.route("/account", lambda request: "<a id=out>Sign out</a>" if request.cookies else redirect("/form"))
    assert "--save" in cli.fails("usage", "validate", "work")["hint"]
    assert cli.run("validate", "work", env={"CLOAKCTL_PROBE_URL": account}).returncode == 2

    work.navigate(f"{site.origin}/login")
    work.exec("window.untouched = true")
    tabs = work.tabs("list")["tabs"]
    expectations = ("--expect-text", "sign  OUT", "--expect-selector", "#out", "--expect-cookie", "sid")
    assert cli.ok("validate", "work", "--url", account, *expectations, "--save")["verdict"] == "logged_in"
    assert (work.tabs("list")["tabs"], work.exec("untouched")["value"]) == (tabs, True)

    work.close()
    assert work.status()["lastValidation"]["verdict"] == "logged_in"
    work.open()
    assert work.validate()["verdict"] == "logged_in"
    site.route("/account", redirect("/form", DELETE))
    for verdict in ("burn_signature", "anonymous"):
        done = cli.run("--json", "validate", "work")
        result = json.loads(done.stdout)
        assert (done.returncode, result["verdict"], result["url"]) == (2, verdict, f"{site.origin}/form")
        assert (result["probe"], "cloakctl handoff work" in result["hint"]) == (account, True)
        assert work.status()["lastValidation"]["verdict"] == verdict


LATE = "<script>setTimeout(() => { %s }, 200)</script>"


@pytest.mark.parametrize(
    ("answer", "expected", "verdict"),
    [
        ("<p>News</p>", {}, "alive"),
        ("<script>alert(1)</script><p>News</p>", {}, "alive"),
        (f"<h1>How a security check works</h1><p>{'words ' * 300}", {}, "alive"),
        ("<p>News</p>", {"expect_cookie": "sid"}, "logged_in"),
        ("<body>" + LATE % "document.body.append('Hello')", {"expect_text": "Hello"}, "logged_in"),
        ("<p hidden>Hello</p>", {"expect_text": "Hello"}, "anonymous"),
        ("<p>News</p>", {"expect_cookie": "absent"}, "anonymous"),
        (FORM, {"expect_cookie": "sid"}, "anonymous"),
        (LATE % "location = '/form'", {}, "anonymous"),
        (Response("<p>Hello, stranger</p>", 401), {"expect_text": "Hello"}, "anonymous"),
        (Response("<title>Just a moment...</title><p>Wait", 403), {}, "challenged"),
        (Response("<p>Slow down</p>", 429), {}, "challenged"),
        (redirect("/checkpoint/"), {"expect_cookie": "sid"}, "challenged"),
        (redirect("/form", DELETE), {}, "burn_signature"),
    ],
    ids=lambda value: value if isinstance(value, str) and value.isidentifier() else "",
)
def test_verdicts(page, site, answer, expected, verdict):
    site.route("/form", FORM)
    site.route("/checkpoint/", "<p>Is it you?</p>")
    page.navigate(f"{site.origin}/login")
    waits_in_vain = verdict == "challenged" or "hidden" in str(answer)
    result = page.validate(url=site.route("/probe", answer), timeout=3 if waits_in_vain else None, **expected)
    assert (result["verdict"], result["healthy"]) == (verdict, verdict in ("alive", "logged_in"))


def test_a_challenge_that_clears_itself_is_waited_out(page, site):
    answers = iter([Response("<title>Just a moment...</title>" + LATE % "location.reload()", 403), "<p>Hello</p>"])
    result = page.validate(url=site.route("/probe", lambda _: next(answers)), expect_text="Hello")
    assert (result["verdict"], result["status"]) == ("logged_in", 200)


def test_a_broken_site_gets_no_verdict_and_leaves_no_tab(page, site):
    tabs = len(page.tabs("list")["tabs"])
    with pytest.raises(cloakctl.Network, match="500"):
        page.validate(url=site.route("/probe", Response("<p>Oops</p>", 500)), expect_text="Hello")
    with pytest.raises(cloakctl.Timeout):
        page.validate(url=site.route("/slow", lambda _: site.release.wait() and ""), timeout=1)
    assert len(page.tabs("list")["tabs"]) == tabs


def verdicts(cli, *flags):
    done = cli.run("--json", "validate", "work", "--all", *flags)
    return done.returncode, [(site["url"], site["verdict"]) for site in json.loads(done.stdout)["sites"]]


def test_each_site_keeps_its_own_check_and_a_dead_one_hides_no_other(cli, work, site):
    assert "--save" in cli.fails("usage", "validate", "work", "--all")["hint"]
    with contextlib.closing(Site()) as other:
        first, second = site.route("/me", "<p>Hello Ann"), other.route("/me", "<p>Hello Bob")
        work.validate(url=site.route("/old", "<p>Old"), expect_text="Old", save=True)
        work.validate(url=first, expect_text="Ann", save=True)
        work.validate(url=second, expect_text="Bob", save=True)
        assert work.validate()["probe"] == second
        assert work.validate(url=site.route("/inbox", "<p>Ann's inbox"))["verdict"] == "logged_in"
        assert verdicts(cli) == (0, [(first, "logged_in"), (second, "logged_in")])

        site.route("/me", lambda _: site.release.wait() and "")
        assert verdicts(cli, "--timeout", "3") == (1, [(first, "unreachable"), (second, "logged_in")])
        site.route("/me", FORM)
        other.route("/me", Response("<p>Oops", 500))
        assert verdicts(cli) == (2, [(first, "anonymous"), (second, "unreachable")])
    status = work.status()
    assert [each["verdict"] for each in status["sites"]] == ["anonymous", "unreachable"]
    assert (status["lastValidation"]["verdict"], len(work.tabs("list")["tabs"])) == ("anonymous", 1)

    assert cli.ok("validate", "work", "--forget", "--url", other.origin)["forgotten"] == second
    assert cli.fails("not_found", "validate", "work", "--forget", "--url", other.origin)["saved"] == [first]
    cli.fails("usage", "validate", "work", "--all", "--url", first)
    assert work.validate()["probe"] == first


def test_a_format_1_file_keeps_its_check_and_a_damaged_one_is_left_alone(cli, work, home, site):
    account, stored = site.route("/me", "<p id=me>Hello Ann"), home / "profiles/work/validation.json"
    probe = {"url": account, "text": "Ann", "selector": "#me", "cookie": None}
    last = {"verdict": "anonymous", "url": account, "at": "2026-01-02T03:04:05Z"}
    stored.write_text(json.dumps({"format": 1, "probe": probe, "last": last}))
    assert (work.status()["lastValidation"], work.status()["sites"]) == (last, [last])
    assert work.validate()["verdict"] == "logged_in"
    migrated = json.loads(stored.read_text())
    assert (migrated["format"], [each["probe"] for each in migrated["sites"]]) == (2, [probe])

    for text in ("{", '{"format": 2, "sites": [{"probe": {"url": 1}}]}', '{"format": 1, "probe": 7}', '{"format": 3}'):
        stored.write_text(text)
        cli.fails("bad_format", "validate", "work", "--url", account, "--save")
        assert (stored.read_text(), work.status()["state"]) == (text, "live")
