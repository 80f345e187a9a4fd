"""After a sign-in, no file, reply or process holds the password or the seed."""

import contextlib
import html
import json
import zipfile
from urllib.parse import parse_qs

import pytest

from tests.support.processes import kill, tree
from tests.support.sign_in_site import SignInSite
from tests.support.site import Response
from tests.support.vault import MARKER, PASSWORD, SEED, USERNAME, places_with

# It repeats the password in every way that a careless site might.
SIGN_IN = """<form method=post action=/session><input name=user aria-label=User>
<input name=pw type=password aria-label=Password><input name=code aria-label=Code>
<button type=button onclick="pw.type = 'text'">Show</button><button>Go</button></form><p id=echo></p><script>
  const form = document.forms[0];
  form.pw.oninput = ({ target, target: { value } }) => {
    target.setAttribute('value', echo.textContent = value);
    console.log('typed', value, JSON.stringify({ value }));
    setTimeout(() => { throw new Error(value) });
    const basic = btoa(String.fromCharCode(...new TextEncoder().encode(`${form.user.value}:${value}`)));
    fetch('/json', { method: 'POST', body: JSON.stringify({ value }), headers: { Authorization: `Basic ${basic}` } });
    fetch('/multipart', { method: 'POST', body: new FormData(form) });
    fetch(`/query?pw=${encodeURIComponent(value)}`, { cache: 'no-store' });
  };
</script>"""
TWO_STEPS = """<!-- page /login username=email password=pw next=/code -->
<form method=post>{error}<p role=alert>Wrong password</p>{/error}<input name=email type=email aria-label=Email>
<input name=pw type=password aria-label=Password><button>Sign in</button></form>
<!-- page /code code=otp -->
<form method=post><input name=otp autocomplete=one-time-code aria-label=Code><button>Verify</button></form>"""
READS = [
    ["snapshot"],
    *(["read", "--format", form] for form in ("text", "html")),
    ["console"],
    ["errors"],
    ["network", "list"],
    *(["network", "show", "--filter", path, "--values"] for path in ("/json", "/multipart", "/query")),
    ["tabs"],
]


def test_the_search_finds_a_secret_in_each_kind_of_place(cli, tmp_path):
    (tmp_path / "wide").write_text(PASSWORD, "utf-16")
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("inner", PASSWORD * 9)
    with cli.start("mcp", env={"LEFT_OVER": MARKER}) as process:
        found = places_with([MARKER], tmp_path, cli.home, [PASSWORD])
        process.communicate("")
    assert all(any(kind in place for place in found) for kind in ("wide", "a.zip!inner", "process", "reply"))


@pytest.mark.timeout(300)
def test_a_sign_in_leaves_the_secrets_nowhere(cli, site, tmp_path, monkeypatch):
    monkeypatch.delenv("CLOAKCTL_BROWSER", raising=False)  # The whole browser keeps sessions, history and form data.
    said = []

    def run(*argv, **options):
        said.append(json.dumps(result := cli.ok(*argv, **options), ensure_ascii=False))
        return result

    def leaks():
        return places_with([MARKER, SEED], tmp_path, cli.home, said)

    site.route("/json", lambda request: Response(request.body, type="application/json"))
    site.route("/session", lambda request: f"<p>Hello {html.escape(parse_qs(request.body.decode())['pw'][0])}")
    run("open", "work", "--create", "--allow-localhost", env={"CLOAKCTL_KEEPER_DEBUG": "1"})
    entry = ("shop", "--origin", site.origin, "--username", USERNAME, "--password-env", "PW", "--totp-env", "SEED")
    run("vault", "work", "set", *entry, env={"PW": PASSWORD, "SEED": SEED})
    run("skill", "record", "sign-in", "--profile", "work")
    run("har", "work", "start", "--capture", "full", "--out", "a.har")
    run("trace", "work", "start", "--out", "trace.zip")
    run("navigate", "work", site.page(SIGN_IN))
    for label, field in (("User", "username"), ("Password", "password"), ("Code", "code")):
        run("act", "work", "fill", "--label", label, "--secret", f"shop.{field}", "--request-id", field)
    run("act", "work", "click", "--name", "Show")
    run("inspect", "work", "value", "--label", "Password")
    for verb, *rest in READS:
        run(verb, "work", *rest)
    run("act", "work", "click", "--name", "Go")
    assert "Hello [REDACTED]" in run("read", "work")["content"]
    run("network", "work", "show", "--filter", "/session")
    assert leaks() == []  # While the recordings are still open.

    for command in (("har", "work", "stop"), ("trace", "work", "stop"), ("skill", "stop"), ("vault", "work", "list")):
        run(*command)
    (sent,) = (parse_qs(request.body.decode()) for request in site.hits("/session"))
    assert sent["pw"] == [PASSWORD] and MARKER.encode() in site.hits("/multipart")[0].body
    assert f'"{sent["code"][0]}"' not in "".join(said) and f"code={sent['code'][0]}" not in "".join(said)
    recorded = places_with(["pw=[REDACTED]&code=[REDACTED]"], tmp_path, cli.home)
    assert any("a.har" in place for place in recorded) and any("trace.zip!" in place for place in recorded)

    kill(*(process.pid for process in tree(run("status", "work")["pid"])))
    run("navigate", "work", site.page(f"<p>Your password is {html.escape(PASSWORD)}"))
    assert "is [REDACTED]" in run("read", "work")["content"]  # A new keeper knows what the old one typed.
    run("audit", "work")
    run("history", "work")
    run("close", "work")
    assert leaks() == []


@pytest.mark.timeout(300)
def test_login_leaves_the_secrets_nowhere(cli, tmp_path, monkeypatch):
    """One try is refused, so that an error and its record are searched too."""
    monkeypatch.delenv("CLOAKCTL_BROWSER", raising=False)
    with contextlib.closing(SignInSite(TWO_STEPS)) as site:
        site.password = PASSWORD
        entry = ("shop", "--origin", site.origin, "--username", USERNAME, "--password-env", "PW", "--totp-env", "SEED")
        said = [
            cli.ok("open", "work", "--create", "--allow-localhost", env={"CLOAKCTL_KEEPER_DEBUG": "1"}),
            cli.ok("vault", "work", "set", *entry, env={"PW": f"wrong {MARKER}", "SEED": site.seed}),
            cli.fails("login_rejected", "login", "work", "--url", site.url),
            cli.ok("vault", "work", "set", *entry, env={"PW": PASSWORD, "SEED": site.seed}),
            cli.ok("login", "work", "--url", site.url),
            cli.ok("profiles", "backup", "work", "--out", "a.age", "--passphrase-env", "P", env={"P": "a long phrase"}),
            cli.ok("audit", "work"),
        ]
        assert site.sent["password"] == [f"wrong {MARKER}", PASSWORD] and len(site.sessions) == 1
    assert places_with([MARKER, site.seed], tmp_path, cli.home, map(json.dumps, said)) == []
    cli.ok("close", "work")
    assert places_with([MARKER, site.seed], tmp_path, cli.home) == []
