"""Fields are read back: what the page ignored is never a success."""

import json
import threading

import pytest

import cloakctl
from tests.support import npm
from tests.support.snapshots import ref
from tests.support.waiting import until

NATIVE = {
    "text": "Zoë 😀 <b>'\"", "search": "q", "email": "a@example.com", "url": "https://example.com/", "tel": "+1 555",
    "password": "s3cret-pw", "number": "-12.5", "date": "2026-12-31", "time": "23:59", "month": "2026-12",
    "datetime-local": "2026-12-31T23:59", "week": "2026-W52", "color": "#ff8800", "range": "30",
}  # fmt: skip


def test_every_native_input_takes_its_value_and_tells_the_page(show):
    page = show(
        "".join(f"<input type={kind} id={kind} oninput='note(id)'>" for kind in NATIVE) + "<textarea>old</textarea>"
    )
    for kind, text in NATIVE.items():
        assert page.act("fill", selector=f"#{kind}", text=text).get("value") == (None if kind == "password" else text)
    held = page.exec("[...document.querySelectorAll('input')].map((field) => field.value)")["value"]
    assert held == [text.replace("s3cret-pw", "[REDACTED]") for text in NATIVE.values()]
    assert page.exec("notes")["value"] == list(NATIVE)
    assert page.act("fill", selector="textarea", text="two\nlines")["value"] == "two\nlines"
    page.act("clear", selector="textarea")
    assert page.inspect("value", selector="textarea")["value"] == ""


@pytest.mark.parametrize(
    ("attributes", "text", "error"),
    [
        ("oninput='value = ``'", "Ada", cloakctl.NoEffect),
        ("value=old onbeforeinput='return false'", "new", cloakctl.NoEffect),
        ("maxlength=3", "12345", cloakctl.NoEffect),
        ("oninput='value = value.replace(/\\D/g, ``)'", "12.50", cloakctl.NoEffect),
        ("value=100 oninput='value = 100'", "1", cloakctl.NoEffect),
        ("onfocus='other.focus()'", "Ada", cloakctl.NoEffect),
        ("oninput='value = value.replace(/\\D/g, ``)'", "-5", cloakctl.NoEffect),
        ("readonly", "Ada", cloakctl.Disabled),
        ("type=number", "ten", cloakctl.Usage),
        ("type=date", "31/12/2026", cloakctl.Usage),
        ("type=range max=10", "50", cloakctl.Usage),
        ("type=submit", "Ada", cloakctl.Usage),
    ],
)
def test_input_that_does_not_take_is_an_error(show, attributes, text, error):
    page = show(f"<input id=field {attributes}><input id=other>")
    with pytest.raises(error):
        page.act("fill", selector="#field", text=text, timeout=2)
    assert page.inspect("value", selector="#other")["value"] == ""


@pytest.mark.parametrize(
    ("mask", "text", "shown"),
    [
        ("value.replace(/\\D/g, ``).replace(/(...)(...)(.+)/, `($1) $2-$3`)", "5551234567", "(555) 123-4567"),
        ("value.toUpperCase()", "ab1 2cd", "AB1 2CD"),
        ("`$` + Number(value).toLocaleString(`en`, {minimumFractionDigits: 2})", "1234.5", "$1,234.50"),
    ],
)
def test_a_field_that_reformats_is_a_success_with_its_final_value(show, mask, text, shown):
    assert show(f"<input oninput='value = {mask}'>").act("fill", role="textbox", text=text)["value"] == shown


def test_several_fields_report_each_failure(show):
    page = show("<input aria-label=A><input aria-label=B oninput='value = ``'><input aria-label=C>")
    a, b, c = (ref(page, f"'{name}'") for name in "ABC")
    with pytest.raises(cloakctl.NoEffect) as caught:
        page.act("fill", field=[f"{a}=x=1", f"{b}=2", f"{c}=3"])
    assert caught.value.details["filled"] == [a, c] and [one["ref"] for one in caught.value.details["failed"]] == [b]
    assert page.inspect("value", ref=a)["value"] == "x=1"


def test_selects_by_value_or_label(show):
    options = "<option value=de>Germany<option value=fr>France<option value=xx disabled>Atlantis"
    page = show(
        f"""<select id=one onchange='note(value)'>{options}</select><select id=many multiple>{options}</select>
        <select id=stuck onchange='value = "de"'>{options}</select>"""
    )
    assert page.act("select", selector="#one", value=["france"])["selected"] == ["fr"] == page.exec("notes")["value"]
    assert page.act("select", selector="#many", value=["de", "France"])["selected"] == ["de", "fr"]
    for target, value, error in (
        ("#one", "Spain", cloakctl.NotFound),
        ("#one", "xx", cloakctl.Disabled),
        ("#stuck", "fr", cloakctl.NoEffect),
    ):
        with pytest.raises(error):
            page.act("select", selector=target, value=[value])


@pytest.mark.parametrize(
    "body",
    [
        "<label><input type=checkbox> Agree</label>",
        "<input type=checkbox id=c hidden><label for=c>Agree</label>",
        (
            "<label><input type=checkbox style='position: absolute; opacity: 0; width: 0; height: 0'>"
            "<i>✓</i> Agree</label>"
        ),
        (
            "<input type=checkbox id=c style='position: absolute; left: -9999px'>"
            "<label for=c><a href=/x>Terms</a>: I Agree to all</label>"
        ),
        "<div role=checkbox aria-checked=false onclick='ariaChecked = ariaChecked == `false`'>Agree</div>",
    ],
)
def test_styled_checkboxes(show, body):
    page = show(body)
    box = ref(page, "checkbox '")
    for kind in ("check", "check", "uncheck"):
        assert not page.act(kind, ref=box)["navigated"]
        assert page.is_("checked", ref=box)["value"] is (kind == "check")


def test_a_checkbox_that_the_page_holds_still_is_no_effect(show):
    with pytest.raises(cloakctl.NoEffect, match="still unchecked"):
        show("<input type=checkbox onclick='return false'>").act("check", role="checkbox")


def test_a_change_that_the_page_takes_back_after_asking_its_server_is_no_effect(show, site):
    site.route("/ask", lambda request: threading.Event().wait(0.4) or "no")
    page = show("<input type=checkbox onchange='fetch(`/ask`).then((r) => r.text()).then(() => this.checked = false)'>")
    with pytest.raises(cloakctl.NoEffect):
        page.act("check", role="checkbox")


def test_a_react_form_posts_what_was_entered(show, site):
    scripts = (npm.serve(site, f"{name}/umd/{name}.production.min.js") for name in ("react", "react-dom"))
    site.route("/state", "")
    page = show(
        "<div id=root></div>"
        + "".join(f"<script src={url}></script>" for url in scripts)
        + """<script>
        const h = React.createElement;
        function Form() {
          const [state, set] = React.useState({ name: 'old', day: '', level: '1', size: 's', agree: false, note: '' });
          const bind = (key, prop = 'value') => ({ 'aria-label': key, [prop]: state[key], onChange: (e) =>
          set({ ...state, [key]: e.target[prop] }) });
          return h('div', null, h('input', bind('name')), h('input', { type: 'date', ...bind('day') }),
            h('input', { type: 'range', ...bind('level') }), h('textarea', bind('note')),
            h('select', bind('size'), h('option', null, 's'), h('option', null, 'xl')),
            h('input', { type: 'checkbox', ...bind('agree', 'checked') }),
            h('input', { 'aria-label': 'frozen', value: 'fixed', onChange() {} }),
            h('div', { onClick: () => fetch('/state', { method: 'POST', body: JSON.stringify(state) }) }, 'Send'));
        }
        ReactDOM.createRoot(root).render(h(Form));
        </script>"""
    )
    wanted = {"name": "Ada", "day": "2026-12-31", "level": "70", "note": "hi"}
    for label, text in wanted.items():
        page.act("fill", label=label, text=text)
    page.act("select", label="size", value=["xl"])
    page.act("check", label="agree")
    with pytest.raises(cloakctl.NoEffect):
        page.act("fill", label="frozen", text="other")
    page.act("click", ref=ref(page, "Send"))
    assert json.loads(until(lambda: site.hits("/state"))[0].body) == {**wanted, "size": "xl", "agree": True}


def test_a_rich_text_editor_takes_text_into_its_own_model(show, site):
    style, script = (npm.serve(site, f"quill/dist/{name}") for name in ("quill.snow.css", "quill.js"))
    page = show(
        f"""<link rel=stylesheet href={style}><script src={script}></script><div id=editor><p>Old <b>text</b></p></div>
        <script>quill = new Quill(editor, {{ theme: 'snow', placeholder: 'Message' }})</script>"""
    )
    editor = ref(page, "textbox 'Message'")
    page.act("fill", ref=editor, text="First <b>\nSecond")
    page.act("click", role="button", name="bold")
    page.act("type", ref=editor, text=" bold")
    assert page.exec("quill.getContents().ops")["value"] == [
        {"insert": "First <b>\nSecond"},
        {"insert": " bold", "attributes": {"bold": True}},
        {"insert": "\n"},
    ]
    page.act("clear", ref=editor)
    assert page.exec("quill.getText()")["value"] == "\n"
