"""What `login` refuses to do, and what it says when it cannot go on."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import cloakctl
from tests.apps.steps import kill_everything
from tests.support.engines import build_named
from tests.support.marks import needs_apps
from tests.support.sign_in_site import PASSWORD
from tests.support.site import Response, body_after
from tests.support.waiting import until

PLAIN = "01-plain-en.html"
# Red text, a script's 401, an alert, and nothing but the form again.
OTHER_REFUSALS = (
    "02-table-de.html",
    "05-no-form-element-ja.html",
    "17-password-alone-en.html",
    "16-right-to-left-ar.html",
)
FIELDS = "<input name=u placeholder=Email><input name=p type=password placeholder=Password>"
LOGIN = f"<!-- page /login username=u password=p --><form method=post>{FIELDS}<button>Sign in</button></form>"


def steps(result):
    return [step["step"] for step in result["steps"]]


def test_it_keeps_its_flags_and_signs_in_only_when_it_must(profile, serve, store):
    site = serve(PLAIN)
    entry = store(profile, site)

    first = profile.login(url=site.url, expect_text="3 open orders", auto=True)
    assert (first["verdict"], first["signedIn"], first["auto"]) == ("logged_in", True, True)
    assert first["steps"] == [
        {"step": step, "origin": site.origin, "entry": entry} for step in ("username", "password")
    ]
    again = profile.login()
    assert (again["verdict"], again["signedIn"], again["steps"], again["auto"]) == ("logged_in", False, [], True)

    site.end_sessions()
    last = profile.login(auto=False)
    assert (last["verdict"], last["signedIn"], last["auto"]) == ("logged_in", True, False)
    assert site.sent["password"] == [PASSWORD] * 2


@pytest.mark.parametrize("password", [PASSWORD, pytest.param("not the password", marks=needs_apps)])
def test_a_page_whose_body_is_late_decides_nothing(profile, serve, store, password):
    def delayed(answer):
        return lambda request: body_after(
            lambda: site.release.wait(0.7), answer(request) if callable(answer) else answer
        )

    site = serve("30-university-provider-da.html")  # It moves on by itself, while `login` is looking.
    site.routes |= {path: delayed(answer) for path, answer in site.routes.items()}
    store(profile, site, password)
    if password == PASSWORD:
        assert profile.login(url=site.url)["signedIn"] and len(site.sessions) == 1
    else:
        with pytest.raises(cloakctl.LoginRejected):
            profile.login(url=site.url)
    assert site.sent["password"] == [password]


def test_a_page_with_no_sign_of_a_login_is_not_verified(profile, serve, store):
    site = serve(PLAIN)
    store(profile, site)
    assert profile.login(url=site.page("<h1>Welcome</h1>"))["verified"] is False
    assert ["verified" in profile.login(url=site.url) for _ in range(2)] == [False, False]


def test_callers_at_the_same_time_cause_one_sign_in(profile, serve, store):
    site = serve("06-code-in-one-box-en.html")
    store(profile, site)
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda text: profile.login(url=site.url, expect_text=text), [None] * 3 + ["Orders"]))
    assert sorted(result["signedIn"] for result in results) == [False, False, False, True]
    assert len(site.sent["password"]) == len(site.sent["code"]) == 1


@pytest.mark.parametrize("name", [PLAIN, *(pytest.param(name, marks=needs_apps) for name in OTHER_REFUSALS)])
def test_a_refused_password_is_sent_once_until_it_is_changed(profile, serve, store, name):
    site = serve(name)
    entry = store(profile, site, "not the password")
    for _ in range(2):
        with pytest.raises(cloakctl.LoginRejected) as caught:
            profile.login(url=site.url)
        assert f"vault shared set {entry}" in caught.value.hint
    assert site.sent["password"] == ["not the password"]

    if name == PLAIN:
        store(profile, site)
        assert profile.login(url=site.url)["signedIn"]


def test_a_password_whose_answer_a_crash_hid_is_not_sent_again(work, serve, store):
    site = serve(PLAIN)
    entry = store(work, site, "not the password")
    answer = site.routes["/login"]
    site.route("/login", lambda request: (answer(request), request.method == "POST" and site.release.wait())[0])
    with ThreadPoolExecutor() as pool:
        first = pool.submit(work.login, url=site.url)
        until(lambda: site.sent["password"], 30)
        kill_everything(work)
        assert isinstance(first.exception(), cloakctl.CloakError)
    site.release.set()

    with pytest.raises(cloakctl.LoginRejected, match="never seen"):
        work.login(url=site.url)
    assert len(site.sent["password"]) == 1
    assert len(work.tabs("list")["tabs"]) == 1

    site.password = "not the password"
    work.vault("set", entry, retry=True)
    assert work.login(url=site.url)["signedIn"]


@needs_apps
def test_a_caller_that_gives_up_does_not_cost_the_password(profile, serve, store):
    site = serve(PLAIN)
    store(profile, site)
    answer, gave_up = site.routes["/login"], threading.Event()
    site.route("/login", lambda request: (answer(request), request.method == "POST" and gave_up.wait(60))[0])
    with pytest.raises(cloakctl.Timeout):
        profile.login(url=site.url, timeout=6)
    gave_up.set()
    assert profile.login(url=site.url)["verdict"] == "alive"
    assert site.sent["password"] == [PASSWORD]


@needs_apps
def test_a_site_that_is_down_blocks_no_password_but_gets_three_tries(profile, serve, store):
    site = serve(PLAIN)
    entry = store(profile, site)
    answer = site.routes["/login"]
    site.route("/login", lambda request: Response("Bad gateway", 502) if request.body else answer(request))
    for _ in range(3):
        with pytest.raises(cloakctl.Network, match="502"):
            profile.login(url=site.url)
    with pytest.raises(cloakctl.LoginRejected, match="last 3 sign-ins"):
        profile.login(url=site.url)

    site.route("/login", answer)
    profile.vault("set", entry, retry=True)
    assert profile.login(url=site.url)["signedIn"]


def test_a_wrong_code_is_sent_once_and_blocks_no_password(profile, serve, store):
    site = serve("06-code-in-one-box-en.html")
    store(profile, site)
    site.seed = "A" * 32
    with pytest.raises(cloakctl.LoginRejected, match="refused the code") as caught:
        profile.login(url=site.url)
    assert caught.value.details["pageSays"] == "Invalid code"
    assert len(site.sent["code"]) == 1
    assert [entry["rejected"] for entry in profile.vault("list")["entries"]] == [False]


@pytest.mark.parametrize(
    "form",
    [
        f"<h1>Create your account</h1><form method=post>{FIELDS}<button>Sign up</button></form>",
        "<h1>Your password has expired</h1><form method=post><input name=p type=password autocomplete=current-password>"
        "<input name=n type=password autocomplete=new-password><button>Continue</button></form>",
        "<form><input name=q placeholder=Search><button>Go</button></form>"
        "<form method=post><input name=u type=email><button>Subscribe</button></form>",
        f"<form method=post>{FIELDS}<input name=captcha><button>Sign in</button></form>",
        f"<form method=post><input name=t placeholder=Company required>{FIELDS}<button>Sign in</button></form>",
    ],
    ids=["sign-up", "change of password", "search and newsletter", "captcha", "unknown field"],
)
def test_a_form_that_is_not_its_own_to_answer_is_left_to_a_person(profile, serve, store, form):
    site = serve(f"<!-- page /page username=u password=p -->{form}")
    store(profile, site)
    with pytest.raises(cloakctl.NeedsPerson) as caught:
        profile.login(url=site.url, expect_text="3 open orders")
    assert [each.verb for each in caught.value.remedy][:2] == ["navigate", "handoff"]
    assert site.typed == [] and site.sent["password"] == []


@needs_apps
def test_an_approval_on_a_phone_needs_a_person_and_blocks_no_password(profile, serve, store):
    site = serve(
        LOGIN.replace("=p -->", "=p next=/wait -->") + "<!-- page /wait --><h1>Approve the request on your phone</h1>"
    )
    store(profile, site)
    with pytest.raises(cloakctl.NeedsPerson) as caught:
        profile.login(url=site.url)
    assert steps(caught.value.details) == ["username", "password"]
    assert [entry["rejected"] for entry in profile.vault("list")["entries"]] == [False]


def test_a_sites_password_does_not_go_to_the_origin_that_it_redirects_to(profile, serve, store):
    site = serve("10-provider-and-stay-en.html")
    store(profile, site, origin=[site.origin])
    with pytest.raises(cloakctl.NeedsPerson, match=site.other_origin):
        profile.login(url=site.url)
    assert site.typed == []


@needs_apps
def test_a_link_that_leads_to_no_form_is_followed_by_the_next(profile, serve, store):
    start = "<!-- page /start --><a href=/faq/login>Login FAQ</a> <a href=/login>Members</a>"
    site = serve(f"{start}<!-- page /faq/login --><h1>Questions</h1><a href=/>Home</a> <a href=/x>More</a>{LOGIN}")
    store(profile, site)
    assert steps(profile.login(url=site.url)) == ["link", "link", "username", "password"]


def test_of_two_entries_for_a_site_one_must_be_named(profile, serve, store):
    site = serve(PLAIN)
    store(profile, site, "someone else's", name="other")
    store(profile, site, name="own")
    with pytest.raises(cloakctl.Ambiguous):
        profile.login(url=site.url)
    assert profile.login(url=site.url, entry="own")["signedIn"]
    assert site.sent["password"] == [PASSWORD]


def test_the_url_may_be_that_of_a_form_which_is_shown_to_everyone(profile, serve, store):
    site = serve(PLAIN)
    store(profile, site)
    result = profile.login(url=f"{site.origin}/login")
    assert (result["signedIn"], result["url"]) == (True, site.url)


@needs_apps
def test_an_expectation_that_never_holds_is_not_blamed_on_the_password(profile, serve, store):
    site = serve(PLAIN)
    store(profile, site)
    with pytest.raises(cloakctl.UnexpectedOutcome, match="does not show 'Invoices'"):
        profile.login(url=site.url, expect_text="Invoices")
    assert [entry["rejected"] for entry in profile.vault("list")["entries"]] == [False]


@needs_apps
def test_a_login_that_is_kept_for_each_tab_is_made_in_the_callers(page, serve, store):
    site = serve(f"""<!-- page /spa --><main id=app></main><script>
        const draw = () => app.innerHTML = sessionStorage.token ? '<h1>Inbox</h1><button>Sign out</button>'
          : '<h1>Sign in</h1><form onsubmit="send(this); return false">{FIELDS}<button>Sign in</button></form>';
        const send = async (form) => {{
          if ((await post('/api', {{u: form.u.value, p: form.p.value}})).ok) sessionStorage.token = 1;
          draw();
        }};
        draw()</script><!-- page /api username=u password=p -->""")
    store(page, site)
    assert page.login(url=f"{site.origin}/spa")["signedIn"]
    assert page.exec("sessionStorage.token")["value"] == "1"
    assert not page.login()["signedIn"]


WORKFLOW = """
META = {{"description": "Sign in"}}

def run(ctx, inputs):
    ctx.act("fill", selector="[name=t]", text="Acme")
    ctx.act("fill", selector="[name=u]", secret="{0}.username")
    ctx.act("fill", selector="[name=p]", secret="{0}.password")
    ctx.act("click", selector="button")
    return {{}}
"""


def test_a_workflow_signs_in_under_the_same_rules(profile, shared_home, serve, store):
    source = LOGIN.replace("<input", "<input name=t placeholder=Company required><input", 1)
    site = serve(source + "{error}<p role=alert>Wrong password</p>{/error}")
    entry = store(profile, site, "not the password")
    cloakctl.Client(home=shared_home).wf_save("acme-login", code=WORKFLOW.format(entry))
    for _ in range(2):
        with pytest.raises(cloakctl.LoginRejected):
            profile.login(url=site.url, workflow="acme-login")
    assert site.sent["password"] == ["not the password"]

    store(profile, site)
    assert steps(profile.login(url=site.url, workflow="acme-login")) == ["workflow", "password"]
    site.end_sessions()
    assert profile.login()["signedIn"] and len(site.sessions) == 2


@pytest.mark.parametrize("label", ["firefox", "lightpanda"])
@needs_apps
def test_other_engines_sign_in(label, home, tmp_path, serve, store):
    work = build_named(label, tmp_path).open(home)
    site = serve("06-code-in-one-box-en.html")
    store(work, site)
    assert steps(work.login(url=site.url)) == ["username", "password", "code"]
    assert len(site.sessions) == 1
