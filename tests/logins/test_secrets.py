"""A secret that was typed once appears nowhere, however the page repeats it."""

import html
import json
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st

import cloakctl
from cloakctl.contract.secrets import MASK, Secrets
from tests.support.processes import kill, tree
from tests.support.site import Response

LEAKY = """<form><input name=code aria-label=Code><input name=pw type=password aria-label=Password>
<button>Go</button></form><p id=echo></p><a id=link>link</a><script>
  oninput = ({ target: { value } }) => {
    window.typed = document.title = echo.textContent = link.title = localStorage.last = value;
    link.href = '/x?q=' + encodeURIComponent(value);
    console.log('typed', value, JSON.stringify({ value }));
    setTimeout(() => { throw new Error(value) });
  };
</script>"""
SECRET = "a_b*c <&>'\"\\ é~+ MARKER"


@pytest.mark.parametrize(
    ("field", "secret", "how"),
    [
        ("Code", SECRET, ("--text-env", "TOKEN")),
        ("Password", SECRET, ("--text", SECRET)),
        ("Code", "long-" + "MARKER-0123456789" * 40, ("--text-env", "TOKEN")),
    ],
    ids=["from the environment", "in a password field", "too long to be shown whole"],
)
def test_a_typed_secret_is_in_no_output_or_log(cli, site, field, secret, how):
    env = {"TOKEN": secret} if "--text-env" in how else {}
    cli.ok(
        "open", "work", "--create", "--allow-localhost", "--url", site.page(LEAKY), env={"CLOAKCTL_KEEPER_DEBUG": "1"}
    )
    commands = [
        ("act", "fill", "--label", field, *how),
        ("snapshot",),
        *(("read", "--format", form) for form in ("markdown", "text", "html", "links")),
        ("inspect", "value", "--label", field),
        ("exec", "({[typed]: [typed]})"),
        ("exec", "throw new Error(typed)"),
        ("storage", "local", "get"),
        ("console",),
        ("errors",),
        ("act", "click", "--role", "button"),
        ("network", "list"),
        ("tabs",),
        ("history",),
        ("audit",),
    ]
    for verb, *rest in commands:
        done = cli.run("--json", verb, "work", *rest, env=env)
        assert json.loads(done.stdout).get("code") in (None, "script_error"), done.stdout
        assert "MARKER" not in done.stdout + done.stderr, (verb, rest)
    assert secret in site.requests[-1].query.values()
    for name in ("keeper.log", "audit.jsonl"):
        assert "MARKER" not in (cli.home / "profiles/work" / name).read_text()


def test_a_numeric_secret_is_hidden_in_page_data_but_not_in_our_own_counts():
    secrets = Secrets()
    secrets.add("1234")
    result = {"tab": "ab1234cd", "bytes": 1234, "value": [1234, 12, "pin 1234"]}
    assert secrets.redact(result) == {"tab": "ab1234cd", "bytes": 1234, "value": [MASK, 12, f"pin {MASK}"]}


ESCAPES = [str, html.escape, quote, quote_plus, lambda text: json.dumps(text)[1:-1], lambda text: quote(quote(text))]
CHARACTERS = st.sampled_from([*"ab25 %&;+\\'\"<*_\né😀"])


@given(st.text(CHARACTERS, max_size=30), st.sampled_from(ESCAPES))
def test_a_secret_is_found_however_it_is_escaped_and_redaction_can_be_repeated(middle, escape):
    secrets = Secrets()
    secrets.add(secret := f"pa{middle}ss")
    secrets.add("DACT")
    assert secrets.redact(secrets.redact(f"«{escape(secret)}»")) == f"«{MASK}»"


def test_a_long_secret_is_hidden_whole_or_cut_short():
    secrets = Secrets()
    secrets.add(secret := "0123456789" * 5 + "/%25+" * 50)
    texts = [secret, secret[:60], quote(secret, safe=""), secret[:20]]
    assert secrets.redact([f"{text}…" for text in texts]) == [f"{MASK}…"] * 3 + [f"{secret[:20]}…"]


def test_a_password_in_a_url_signs_in_and_is_never_shown_or_stored(cli, site, home):
    asking = Response("no", 401, [("WWW-Authenticate", 'Basic realm="staff"')])
    url = site.route("/staff", lambda request: "<img src=logo.png>" if request.headers["Authorization"] else asking)
    opened = cli.ok("open", "work", "--create", "--allow-localhost", "--url", url.replace("//", "//ada:MARKER%40x@"))
    assert (opened["status"], opened["url"]) == (200, url)
    asked = (("tabs", "work", "list"), ("history", "work"), ("network", "work", "list"), ("audit", "work"))
    assert "MARKER" not in str([cli.ok(*command) for command in asked])
    ours = [path for path in (home / "profiles" / "work").iterdir() if path.is_file()]
    assert ours and not [path for path in ours if b"MARKER" in path.read_bytes()]


def test_a_password_that_a_form_puts_in_the_url_is_in_no_file_of_ours(home, site):
    form = "<title>In</title><form><input name=pw type=password aria-label=Password></form>"
    url = site.route("/form", Response(f"{form}<script>document.title = location.search</script>", type="text/html"))
    work = cloakctl.open("work", home=home, create=True, allow_localhost=True, url=url)
    work.act("fill", label="Password", text="é✓MARKER")
    work.act("key", key="Enter", request_id="sent")
    assert "MARKER" in site.requests[-1].query["pw"]
    kill(*(process.pid for process in tree(work.status()["pid"])))
    assert work.exec("location.href")["value"] == url
    work.close()
    ours = [path for path in home.rglob("*") if path.is_file() and "chromium" not in path.relative_to(home).parts]
    assert [path.name for path in ours if b"MARKER" in path.read_bytes()] == []


def test_no_secret_is_forgotten_and_overlapping_ones_are_hidden_together():
    secrets = Secrets()
    for secret in ("first!", "st!-and", "!!!!", *(f"{number}key{number}" for number in range(2000))):
        secrets.add(secret)
    assert secrets.redact(["a first!-and b", "!!!!", "x7key7x secret-"]) == [f"a {MASK} b", MASK, f"x{MASK}x secret-"]
