"""`login --auto`, and `session_expired` without it. The server ends the sessions, and its records are the truth."""

import contextlib
import time

import orjson
import pytest

import cloakctl
from keeper.logins.response_expiry import is_sign_in_page
from tests.support.processes import kill
from tests.support.sign_in_site import PASSWORD
from tests.support.site import Response, redirect
from tests.support.waiting import until

FORM = """<title>Sign in</title><form method=post action=/signin>{error}<p role=alert>Wrong password</p>{/error}
<label>Email <input name=email autocomplete=username></label>
<label>Password <input name=pw type=password autocomplete=current-password></label><button>Sign in</button></form>"""
NOTE = """<title>Note</title><form method=post><label>Note <input name=note></label><button>Save</button></form>
<a href=/report?year=2026>Report</a> <a href=/signout>Sign out</a>"""
# It finds out only after it has loaded, and only when the test lets it.
LATE = """<title>Inbox</title><script>
fetch('/late-session').then((answer) => answer.ok ? document.body.append('7 messages') : location.replace('/signin'));
</script><body>"""
IN_PLACE = """<title>App</title><label>Note <input></label><button onclick="save()">Save</button><script>
async function save() {
  const answer = await fetch('/api', {method: 'POST'});
  document.body.innerHTML = answer.ok ? 'Saved' : '<form><input name=email><input type=password><button>Sign in';
}</script>"""
PER_TAB = """<!-- page /spa --><main id=app></main><script>
const draw = () => app.innerHTML = sessionStorage.token
  ? `<button onclick="fetch('/note')">Save</button><button>Sign out</button>`
  : '<form onsubmit="send(this); return false"><input name=u><input name=p type=password><button>Sign in</button>';
const send = async (form) => {
  if ((await post('/api', {u: form.u.value, p: form.p.value})).ok) sessionStorage.token = 1;
  draw();
};
draw()</script><!-- page /api username=u password=p -->"""
BESIDE_ANOTHER_TAB = """
import cloakctl
META = {"inputs": {"url": "str", "home": "str"}}
def run(ctx, inputs):
    ctx.navigate(inputs["url"])
    assert cloakctl.Profile("shared", home=inputs["home"]).tabs("new", url=inputs["url"])["signedInAgain"]
    ctx.act("click", role="button", name="Save")
"""
ATTACHMENT = Response("1,2", headers=[("Content-Disposition", "attachment; filename=june.csv")])
DOWNLOAD = """
META = {"inputs": {"url": "str", "folder": "str"}}
def run(ctx, inputs):
    ctx.navigate(inputs["url"])
    return {"name": ctx.download(role="link", name="Invoice", out_dir=inputs["folder"], timeout=4)["name"]}
"""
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


def test_an_app_that_takes_the_forms_address_before_it_draws_the_form(page, site):
    shell = """<title>Inbox</title><body>Loading<script>history.replaceState(null, '', '/signin');
    fetch('/held').then(() => fetch('/signin')).then((answer) => answer.text()).then((html) => {
      document.body.innerHTML = html; fetch('/drawn') })</script>"""
    inbox = """<title>Inbox</title><body>Loading<script>
    fetch('/count').then((answer) => answer.text()).then((text) => document.body.textContent = text)</script>"""
    site.route("/held", lambda _: str(site.release.wait(30)))
    site.route("/count", lambda _: time.sleep(0.3) or "7 messages")
    url = site.route("/inbox", lambda request: inbox if site._knows(request) else shell)
    site.end_sessions()
    assert "signedInAgain" not in page.navigate(url)
    site.release.set()
    until(lambda: site.hits("/drawn"))
    read = page.read()
    assert (read["url"], read["signedInAgain"]) == (url, True) and "7 messages" in read["content"]


def test_the_call_after_one_with_no_time_left_signs_in(page, site):
    site.route(
        "/late-session", lambda request: site.release.wait() and Response(status=200 if site._knows(request) else 401)
    )
    site.end_sessions()
    page.navigate(site.route("/inbox", LATE), wait_until="domcontentloaded")
    site.release.set()
    with pytest.raises(cloakctl.SessionExpired, match="has ended"):
        page.wait(text="7 messages", timeout=3)
    read = page.read()
    assert read["signedInAgain"] and "7 messages" in read["content"]


def test_a_write_is_never_sent_twice(page, site):
    page.navigate(site.note_url)
    page.act("fill", label="Note", text="rent")
    site.end_sessions()
    with pytest.raises(cloakctl.SessionExpired) as raised:
        page.act("click", role="button", name="Save")
    assert (raised.value.details["acted"], raised.value.details["signedInAgain"]) == (True, True)
    assert "If it did not take effect, run" in raised.value.hint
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


def test_a_fetch_that_gets_the_form_in_place_is_not_saved(page, site, tmp_path):
    site.route("/ledger", lambda request: "<p>Figures" if site._knows(request) else FORM)
    page.navigate(site.note_url)
    site.end_sessions()
    assert page.fetch("/ledger", out=tmp_path / "ledger")["signedInAgain"]
    page.login(url=site.url, auto=False)
    site.end_sessions()
    with pytest.raises(cloakctl.SessionExpired):
        page.fetch("/ledger", out=tmp_path / "ledger", overwrite=True)
    assert (tmp_path / "ledger").read_text() == "<p>Figures"


def test_a_401_with_a_good_session_is_a_result(page, site):
    refusing = site.route("/api", lambda request: Response(status=401))
    assert page.fetch(refusing, data="a=1")["status"] == 401
    assert (len(site.hits("/api")), len(site.sent["password"])) == (1, 1)


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<![odd]><script>logout()</script><input type=PASSWORD><input type=submit value=Anmelden>", True),
        ("<input type=password autocomplete=new-password><button>Sign up</button> or log in", False),
        ("Sign in again to confirm <input type=password><a href=/bye>Sign out</a>", False),
        ("<input type=password><button>Sign in</button><p>" + "News for anybody. " * 100, False),
    ],
    ids=["form", "sign-up", "signed-in", "box-in-a-corner"],
)
def test_which_responses_are_sign_in_pages(html, expected):
    assert is_sign_in_page(html) is expected


def test_an_app_that_answers_a_refused_write_with_its_form(page, site):
    site.route("/api", lambda request: Response(status=200 if site._knows(request) else 401))
    page.navigate(site.route("/app", IN_PLACE))
    page.act("fill", label="Note", text="rent")
    page.act("fill", label="Note", text="rent, June")
    site.end_sessions()
    with pytest.raises(cloakctl.SessionExpired):
        page.act("click", role="button", name="Save")
        page.wait(text="Saved", timeout=2)  # On a busy machine the click may return before the answer.
    assert len(site.hits("/api")) == 1


def test_a_step_that_used_up_its_timeout_is_repeated_with_a_new_one(site, client, tmp_path):
    site.route("/file", lambda request: ATTACHMENT if site._knows(request) else redirect("/signin"))
    files = site.route("/files", "<a href=/file>Invoice</a>")
    client.wf_save("note", code=DOWNLOAD)
    site.end_sessions()
    run = client.wf_run("note", profile="shared", set=[f"url={files}", f"folder={tmp_path}"])
    assert (run["ok"], run.get("signedInAgain"), run.get("outputs")) == (True, True, {"name": "june.csv"}), run


def test_a_tab_that_comes_back_from_a_crash_returns_to_its_page(page, site):
    page.navigate(site.note_url)
    site.end_sessions()
    status = page.status()
    kill(status["pid"], status["browserPid"])
    read = page.read()
    assert (read["url"], read.get("signedInAgain"), read.get("restarted")) == (site.note_url, True, True), read


def test_a_sign_in_for_one_tab_does_not_stop_a_run_in_another(page, serve, store, client, shared_home):
    site = serve(PER_TAB)
    store(page, site)
    page.login(url=f"{site.origin}/spa", auto=True)
    client.wf_save("note", code=BESIDE_ANOTHER_TAB)
    run = client.wf_run("note", profile="shared", set=[f"url={site.origin}/spa", f"home={shared_home}"])
    assert (run["ok"], len(site.hits("/note"))) == (True, 1), run


def test_an_entry_for_the_identity_provider_explains_a_failed_step(page, serve, store, client):
    provider, app = (serve(f"<!-- page /signin username=email password=pw -->{FORM}") for _ in range(2))
    store(page, provider)
    url = app.route("/note", lambda request: redirect(f"{provider.origin}/signin"))
    client.wf_save("note", code=ADD_NOTE)
    run = client.wf_run("note", profile="shared", set=["note=rent", f"url={url}"])
    assert (run["code"], run["remedy"][0]["args"]["url"]) == ("session_expired", url), run


def test_a_sign_in_page_that_does_not_answer_is_known_by_its_address(home, serve, store, tmp_path, monkeypatch):
    # No page can choose to freeze between a navigation and the look that follows it, as a stopped renderer does.
    (tmp_path / "sitecustomize.py").write_text(
        "import asyncio, sys\nif 'keeper' in sys.orig_argv:\n  from keeper.page.tab import PageTab as T\n"
        "  forms = T.forms\n  T.forms = lambda tab, quick=False: asyncio.sleep(99) if quick else forms(tab)\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    work, site = cloakctl.open("work", home=home, create=True, allow_localhost=True), serve("01-plain-en.html")
    store(work, site)
    work.login(url=site.url, expect_text="3 open orders", auto=True)
    site.end_sessions()

    result = work.navigate(site.url)
    assert (result["title"], result["signedInAgain"], len(site.sessions)) == ("Orders", True, 2)
