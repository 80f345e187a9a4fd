"""`act fill --secret` puts a secret only where its entry allows."""

import base64
import os
import shlex
import sys
import time
from pathlib import Path
from urllib.parse import parse_qs

import pyotp
import pytest

import cloakctl
from tests.support.site import Response
from tests.support.vault import MARKER, PASSWORD, USERNAME

FORM = """<form method=post action=/session><input name=user aria-label=User>
<input name=pw type=password aria-label=Password><input name=code aria-label=Code><button>Go</button></form>"""
# A script's answer would be redacted.
VALUES = "[...document.querySelectorAll('input')].map((field) => [...field.value])"


def values(page, **where):
    return ["".join(chars) for chars in page.exec(VALUES, **where)["value"]]


def python(code):
    return shlex.join([sys.executable, "-c", code])


@pytest.fixture
def totp(monkeypatch):
    """A seed of the test's own, since a code is spent for the whole vault."""

    def make(period):
        made = pyotp.TOTP(base64.b32encode(os.urandom(20)).decode(), interval=period)
        monkeypatch.setenv("OWN_SEED", made.provisioning_uri("ada"))
        return made

    return make


@pytest.mark.parametrize("kind", ["fill", "type"])
def test_the_site_gets_the_login_and_the_caller_does_not(show, add_entry, totp, kind):
    codes = totp(30)
    name, page = add_entry(totp_env="OWN_SEED"), show(FORM)
    fields = {"User": "username", "Password": "password", "Code": "code"}
    replies = [page.act(kind, label=label, secret=f"{name}.{field}") for label, field in fields.items()]
    user, password, code = values(page)
    assert (user, password) == (USERNAME, PASSWORD) and codes.verify(code, valid_window=1)
    assert not any("value" in reply or "chars" in reply for reply in replies)
    said = str([replies, page.snapshot()])
    assert MARKER not in said and code not in said
    assert next(entry for entry in page.vault()["entries"] if entry["name"] == name)["lastUsed"]


def test_fill_replaces_what_the_field_held(show, add_entry):
    page = show("<input type=password aria-label=Password value=old oninput='note(event.isTrusted)'>")
    page.act("fill", label="Password", secret=f"{add_entry()}.password")
    assert values(page) == [PASSWORD] and page.exec("notes")["value"] == [True]


@pytest.mark.parametrize(
    "field",
    ["<input id=f>", "<textarea id=f></textarea>", "<div id=f contenteditable>x</div>", "<input id=f type=search>"],
)
def test_a_password_goes_only_into_a_masked_field(show, add_entry, field):
    page = show(f"{field}<script>oninput = () => note('input')</script>")
    with pytest.raises(cloakctl.NotAllowed, match="masked"):
        page.act("fill", selector="#f", secret=f"{add_entry()}.password")
    assert page.exec("notes")["value"] == []


@pytest.mark.parametrize("field", ["username", "password"])
def test_another_host_port_or_scheme_is_another_origin(show, site, add_entry, field):
    page = show(FORM)
    name = add_entry(origin=[site.other_origin, f"http://127.0.0.1:{site.port + 1}", site.origin.replace("p:", "ps:")])
    with pytest.raises(cloakctl.NotAllowed, match=f"is in {site.origin}"):
        page.act("fill", label="Password", secret=f"{name}.{field}")
    assert values(page) == ["", "", ""]


def test_the_origin_that_counts_is_the_frames(show, site, add_entry):
    page = show(f"<iframe name=inner src='{site.page(FORM, other_site=True)}'></iframe>")
    with pytest.raises(cloakctl.NotAllowed):
        page.act("fill", frame="inner", label="Password", secret=f"{add_entry()}.password")
    assert values(page, frame="inner") == ["", "", ""]
    page.act("fill", frame="inner", label="Password", secret=f"{add_entry(origin=[site.other_origin])}.password")
    assert values(page, frame="inner") == ["", PASSWORD, ""]


def test_a_sandboxed_document_has_no_origin(page, site, add_entry):
    page.navigate(site.route("/upload", Response(FORM, headers=[("Content-Security-Policy", "sandbox allow-scripts")])))
    with pytest.raises(cloakctl.NotAllowed, match="sandboxed"):
        page.act("fill", label="Password", secret=f"{add_entry()}.password")


@pytest.mark.parametrize(
    ("kind", "handler", "most"),
    [
        ("fill", "onfocus='other.focus()'", ""),
        ("fill", "onfocus='this.type = `text`'", ""),
        ("fill", "onbeforeinput='other.focus()'", ""),
        ("type", "onkeydown='frames[0].focus()'", ""),
        ("type", "oninput='other.focus()'", PASSWORD[0]),
        ("type", "oninput='this.type = `text`'", PASSWORD[0]),
    ],
)
def test_the_field_is_checked_again_as_the_text_goes_in(show, site, add_entry, kind, handler, most):
    inner = site.page("<input autofocus>", other_site=True)
    page = show(f"<input id=pw type=password {handler}><input id=other><iframe name=inner src='{inner}'></iframe>")
    with pytest.raises((cloakctl.NotAllowed, cloakctl.NoEffect), match=r"focus|masked"):
        page.act(kind, selector="#pw", secret=f"{add_entry()}.password", timeout=3)
    assert values(page) == [most, ""] and values(page, frame="inner") == [""]


def test_a_password_that_the_field_cuts_short_is_an_error(show, add_entry):
    page = show("<input type=password aria-label=Password maxlength=8>")
    with pytest.raises(cloakctl.NoEffect) as caught:
        page.act("fill", label="Password", secret=f"{add_entry()}.password")
    assert PASSWORD[:8] not in str(caught.value.document())


def test_a_code_is_spread_over_its_boxes(show, add_entry, totp):
    codes = totp(30)
    page = show("<div>" + "<input maxlength=1 size=1 oninput='this.nextElementSibling?.focus()'>" * 6 + "</div>")
    page.act("fill", selector="input", nth=0, secret=f"{add_entry(totp_env='OWN_SEED')}.code")
    assert codes.verify("".join(values(page)), valid_window=1)
    assert page.snapshot()["snapshot"].count("••••••••") == 6


def test_a_code_is_used_once(show, add_entry, totp):
    codes, page = totp(2), show(FORM)
    name, typed = add_entry(totp_env="OWN_SEED"), []
    for _ in range(2):
        page.act("fill", label="Code", secret=f"{name}.code")
        typed.append(values(page)[2])
    assert typed[0] != typed[1] and all(codes.verify(code, valid_window=10) for code in typed)


def test_a_spent_code_is_not_waited_for_past_the_deadline(show, add_entry, totp):
    period = max(range(60, 121), key=lambda each: -time.time() % each)
    totp(period)
    name, page = add_entry(totp_env="OWN_SEED"), show(FORM)
    page.act("fill", label="Code", secret=f"{name}.code")
    with pytest.raises(cloakctl.Timeout, match="is used"):
        page.act("fill", label="Code", secret=f"{name}.code", timeout=5)


def test_a_command_runs_without_a_shell_and_gives_its_first_line(show, add_entry):
    name, page = add_entry(password_command="printf '%s\\n' '$HOME;*' second"), show(FORM)
    page.act("fill", label="Password", secret=f"{name}.password")
    assert values(page)[1] == "$HOME;*"


@pytest.mark.parametrize(
    ("code", "error"),
    [
        (f"print('{MARKER}'); exit('{MARKER}')", cloakctl.NeedsPerson),
        ("pass", cloakctl.NeedsPerson),
        ("while True: print('x' * 9999)", cloakctl.NeedsPerson),
        ("import time; time.sleep(600)", cloakctl.Timeout),
    ],
    ids=["fails", "prints nothing", "never stops printing", "hangs"],
)
def test_a_bad_command_is_an_error_that_repeats_none_of_it(show, add_entry, code, error):
    name, page = add_entry(password_command=python(code)), show(FORM)
    with pytest.raises(error, match="password command") as caught:
        page.act("fill", label="Password", secret=f"{name}.password", timeout=3 if error is cloakctl.Timeout else 30)
    assert MARKER not in str(caught.value.document()) and values(page)[1] == ""


def test_a_mailed_code_is_waited_for_and_not_used_again(show, add_entry, tmp_path):
    (mail := tmp_path / "mail").write_text("")
    deliver = f"import pathlib; mail = pathlib.Path({str(mail)!r}); print(mail.read_text()); mail.write_text('481516')"
    name, page = add_entry(code_command=python(deliver)), show(FORM)
    page.act("fill", label="Code", secret=f"{name}.code")
    assert values(page)[2] == "481516"
    with pytest.raises(cloakctl.NeedsPerson, match="no new code"):
        page.act("fill", label="Code", secret=f"{name}.code", timeout=3)


def test_a_wrong_reference_says_what_is_wrong(show, add_entry):
    name, page = add_entry(), show(FORM)
    for error, words, args in [
        (cloakctl.NotFound, "no entry", {"secret": "nothing.password"}),
        (cloakctl.NotFound, "has no code", {"secret": f"{name}.code"}),
        (cloakctl.Usage, "does not name a field", {"secret": name}),
        (cloakctl.Usage, "whole text", {"secret": f"{name}.password", "text": "x"}),
    ]:
        with pytest.raises(error, match=words):
            page.act("fill", label="Password", **args)


TOGGLES = {
    "changes the type": "pw.type = 'text'",
    "shows a twin": "twin.value = pw.value; twin.hidden = false; pw.hidden = true",
    "replaces the field": "pw.replaceWith(Object.assign(document.createElement('input'), {value: pw.value}))",
}


@pytest.mark.parametrize("toggle", TOGGLES.values(), ids=TOGGLES)
def test_show_password_shows_nothing(show, add_entry, monkeypatch, tmp_path, toggle):
    """Two passwords of one length give one picture."""
    pictures = []
    for password in ("first-marker", "OTHER+SECRET"):
        monkeypatch.setenv("TEST_PASSWORD", password)
        page = show(f'<input id=pw type=password><input id=twin hidden><button onclick="{toggle}">Show</button>')
        page.act("fill", selector="#pw", secret=f"{add_entry()}.password")
        page.act("click", role="button")
        pictures.append(Path(page.screenshot(out=tmp_path / f"{len(pictures)}.png")["path"]).read_bytes())
    assert pictures[0] == pictures[1]
    page.clipboard("write", text="before")
    page.act("focus", role="textbox")
    for key in ("Home", "Shift+ArrowRight", "Shift+ArrowRight", "Control+c"):
        page.act("key", key=key)
    assert "OT" not in page.clipboard()["text"].splitlines()


@pytest.mark.parametrize(("keys", "left"), [("ArrowLeft x", "x"), ("Backspace", ""), ("x", PASSWORD + "x")])
def test_a_password_cannot_be_altered_to_get_it_past_redaction(show, add_entry, keys, left):
    page = show(FORM)
    page.act("fill", label="Password", secret=f"{add_entry()}.password")
    for key in keys.split():
        page.act("key", key=key)
    assert values(page)[1] == left


def test_a_skill_records_the_reference_and_replays_it(show, shared_home, site, add_entry, monkeypatch):
    monkeypatch.setenv("TEST_PASSWORD", "p.passw")  # It is even a part of the reference.
    site.route("/session", "<p>Welcome")
    name, page = add_entry("own-shop"), show(FORM)
    client = cloakctl.Client(home=shared_home)
    client.skill_record("sign-in", profile=page.name)
    page.act("fill", label="Password", secret=f"{name}.password")
    page.act("click", role="button")
    assert not client.skill_stop().get("variables")
    assert f"{name}.password" in str(client.skill_show("sign-in")["steps"])
    monkeypatch.setenv("TEST_PASSWORD", "changed-since")
    page.vault("set", name, password_env="TEST_PASSWORD")
    client.skill_run("sign-in", profile=page.name)
    assert [parse_qs(request.body.decode())["pw"] for request in site.hits("/session")] == [
        ["p.passw"],
        ["changed-since"],
    ]


def test_a_user_name_that_equals_the_password_is_left_alone(show, add_entry, monkeypatch):
    monkeypatch.setenv("TEST_PASSWORD", "twins")
    name, page = add_entry(username="twins"), show(FORM)
    page.act("fill", label="User", secret=f"{name}.username")
    page.act("fill", label="Password", secret=f"{name}.password")
    page.exec("document.body.className = 'changed'")
    assert page.exec("document.forms[0].user.type")["value"] == "text"
