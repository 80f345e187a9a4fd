"""`login --auto`, and `session_expired` without it. The server ends the sessions, and its records are the truth."""

import contextlib

import orjson
import pytest

import cloakctl
from tests.support.sign_in_site import PASSWORD
from tests.support.site import Response, redirect

FORM = """<title>Sign in</title><form method=post action=/signin>{error}<p role=alert>Wrong password</p>{/error}
<label>Email <input name=email autocomplete=username></label>
<label>Password <input name=pw type=password autocomplete=current-password></label><button>Sign in</button></form>"""
NOTE = """<title>Note</title><form method=post><label>Note <input name=note></label><button>Save</button></form>
<a href=/report?year=2026>Report</a> <a href=/signout>Sign out</a>"""
# It finds out only after it has loaded, and only when the test lets it.
LATE = """<title>Inbox</title><script>
fetch('/late-session').then((answer) => answer.ok ? document.body.append('7 messages') : location.replace('/signin'));
</script><body>"""
ADD_NOTE = """
META = {"inputs": {"note": "str", "url": "str"}}
def run(ctx, inputs):
    ctx.navigate(inputs["url"])
    ctx.act("fill", label="Note", text=inputs["note"])
    ctx.act("click", role="button", name="Save")
"""


@pytest.fixture
def site(serve, store, page):
    site = serve(f"<!-- page /signin username=email password=pw -->{FORM}")
    site.notes, site.after_form = [], lambda: None

    def private(answer):
        return lambda request: answer(request) if site._knows(request) else redirect("/signin")

    def note(request):
        if request.method == "GET":
            site.after_form()
            return NOTE
        site.notes.append(request.body.decode().removeprefix("note="))
        return redirect("/note")

    def sign_out(request):
        site.end_sessions()
        return redirect("/signin")

    site.note_url = site.route("/note", private(note))
    site.route("/report", private(lambda request: f"<title>Report {request.query['year']}</title>"))
    site.route("/signout", sign_out)
    store(page, site)
    page.login(url=site.url, auto=True)
    return site


@pytest.fixture
def client(shared_home):
    client = cloakctl.Client(home=shared_home)
    yield client
    with contextlib.suppress(cloakctl.NotFound):
        client.skill_rm("note")
    with contextlib.suppress(cloakctl.NotFound):
        client.wf_rm("note")


def end_after_next_form(site):
    def once():
        site.end_sessions()
        site.after_form = lambda: None

    site.after_form = once


def test_a_navigation_signs_in_and_arrives(page, site):
    assert "signedInAgain" not in page.navigate(site.note_url)
    for go in (page.navigate, lambda url: page.navigate(reload=True), lambda url: page.tabs("new", url=url)):
        site.end_sessions()
        arrived = go(site.note_url)
        assert (arrived["url"], arrived["title"], arrived["signedInAgain"]) == (site.note_url, "Note", True)
    assert site.sent["password"] == [PASSWORD] * 4


def test_a_link_is_followed_to_its_page(page, site):
    page.navigate(site.note_url)
    ref = page.find(role="link", name="Report")["matches"][0]["ref"]
    site.end_sessions()
    clicked = page.act("click", ref=ref)
    assert (clicked["title"], clicked["signedInAgain"]) == ("Report 2026", True)
    assert "changes" not in clicked


def test_a_fetch_is_sent_again_only_if_it_reads(page, site):
    site.end_sessions()
    assert "Report 1" in page.fetch(f"{site.origin}/report?year=1")["body"]
    site.end_sessions()
    with pytest.raises(cloakctl.SessionExpired):
        page.fetch(site.note_url, method="POST", data="note=a")
    assert (len(site.hits("/note")), site.notes) == (1, [])


def test_an_app_that_finds_out_after_it_has_loaded(page, site):
    site.route(
        "/late-session", lambda request: site.release.wait() and Response(status=200 if site._knows(request) else 401)
    )
    site.end_sessions()
    page.navigate(site.route("/inbox", LATE), wait_until="domcontentloaded")
    site.release.set()
    assert page.wait(text="7 messages")["signedInAgain"]


def test_a_write_is_never_sent_twice(page, site):
    page.navigate(site.note_url)
    page.act("fill", label="Note", text="rent")
    site.end_sessions()
    with pytest.raises(cloakctl.SessionExpired) as raised:
        page.act("click", role="button", name="Save")
    assert (raised.value.details["acted"], raised.value.details["signedInAgain"]) == (True, True)
    assert [request.method for request in site.hits("/note")].count("POST") == 1
    assert page.exec("document.title")["value"] == "Note"


def test_signing_out_and_visiting_the_form_are_left_alone(page, site):
    page.navigate(site.note_url)
    assert page.act("click", role="link", name="Sign out")["url"].endswith("/signin")
    assert "Password" in page.snapshot()["snapshot"]
    assert page.navigate(f"{site.origin}/signin")["title"] == "Sign in"
    assert len(site.sent["password"]) == 1


def test_without_auto_the_error_has_the_command_that_mends_it(page, site):
    page.login(url=site.url, auto=False)
    site.end_sessions()
    with pytest.raises(cloakctl.SessionExpired) as raised:
        page.navigate(site.note_url)
    assert "Password" in page.snapshot()["snapshot"]
    assert len(site.sent["password"]) == 1
    (remedy,) = raised.value.document()["remedy"]
    assert remedy == {"verb": "login", "args": {"profile": "shared", "url": site.url}}
    page.login(url=site.url)
    assert page.navigate(site.note_url)["title"] == "Note"


def test_a_skill_starts_over_if_it_has_sent_nothing(page, site, client):
    client.skill_record("note", profile="shared")
    page.navigate(site.note_url)
    page.act("fill", label="Note", text="rent")
    page.act("click", role="link", name="Report")
    client.skill_stop()
    end_after_next_form(site)
    run = client.skill_run("note", profile="shared")
    assert (run["ok"], run["signedInAgain"]) == (True, True), run
    assert page.exec("document.title")["value"] == "Report 2026"


def test_a_workflow_that_has_written_is_not_run_again(site, client):
    client.wf_save("note", code=ADD_NOTE)
    end_after_next_form(site)
    run = client.wf_run("note", profile="shared", set=["note=rent", f"url={site.note_url}"])
    assert (run["code"], run["sent"], run["signedInAgain"]) == ("session_expired", True, True), run
    assert [request.method for request in site.hits("/note")].count("POST") == 1


def map_notes(client, site, folder, **flags):
    (folder / "rows.csv").write_text("note\n" + "\n".join("abcdef"))
    paths = {"inputs": folder / "rows.csv", "out": folder / "out.jsonl"}
    return client.wf_map("note", profile=["shared"], set=[f"url={site.note_url}"], **paths, **flags)


def test_jobs_that_meet_it_together_sign_in_once(site, client, tmp_path):
    client.wf_save("note", code=ADD_NOTE)
    site.end_sessions()
    assert map_notes(client, site, tmp_path, jobs=3)["succeeded"] == 6
    assert (sorted(site.notes), len(site.sent["password"])) == (list("abcdef"), 2)
    assert any(orjson.loads(line).get("signedInAgain") for line in (tmp_path / "out.jsonl").read_text().splitlines())


def test_a_map_keeps_its_rows_when_the_password_is_refused(page, site, store, client, tmp_path):
    client.wf_save("note", code=ADD_NOTE)
    site.end_sessions()
    site.password = "changed elsewhere"
    stopped = map_notes(client, site, tmp_path)
    assert (stopped["code"], stopped["failed"], stopped["remaining"]) == ("login_rejected", 0, 6), stopped
    assert len(site.sent["password"]) == 2
    store(page, site, site.password)
    assert map_notes(client, site, tmp_path, resume=True)["succeeded"] == 6
    assert site.notes == list("abcdef")
