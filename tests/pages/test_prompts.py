"""The browser's own prompts swallow input, which must never pass for a success."""

import pytest

import cloakctl
from tests.support.site import Response
from tests.support.waiting import until

CONTROLS = """<button onclick='note(1)'>Go</button><div role=application tabindex=0 aria-label=Game
onkeydown='note(event.key)'>Play</div>"""
PASSKEY = "navigator.credentials.get({publicKey: {challenge: new Uint8Array(8)}})"
APP = "location.assign('someapp://open')"
INPUTS = [
    ("click", {"name": "Go"}),
    ("click", {"x": 300, "y": 300}),
    ("hover", {"name": "Go"}),
    ("key", {"label": "Game", "key": "Enter"}),
    ("key", {"key": "Escape"}),
    ("type", {"label": "Game", "text": "w"}),
]


def is_blocked(page):
    try:
        page.act("hover", name="Go")
    except cloakctl.NoEffect:
        return True
    return False


@pytest.mark.parametrize("script", [PASSKEY, APP, "fetch('/staff')"], ids=["passkey", "app", "HTTP password"])
def test_input_behind_a_prompt_is_refused_and_the_hint_ends_it(page, site, script):
    site.route("/staff", Response("no", 401, [("WWW-Authenticate", 'Basic realm="staff"')]))
    url = site.page(f"<script>notes = []; note = (what) => notes.push(what)</script>{CONTROLS}", other_site=True)
    page.navigate(url)
    page.act("click", x=300, y=300)  # The browser asks about another app only once for each input.
    page.exec(f"void {script}")
    until(lambda: is_blocked(page))
    for kind, arguments in INPUTS:
        with pytest.raises(cloakctl.NoEffect, match="never reached the page") as caught:
            page.act(kind, **arguments)
        assert "about:blank" in caught.value.hint
    assert page.exec("notes")["value"] == []
    page.navigate("about:blank")
    page.navigate(url)
    page.exec(f"void {PASSKEY}")
    for kind, arguments in INPUTS:
        page.act(kind, **arguments)
    assert page.exec("notes")["value"] == [1, "Enter", "Escape", "w"]


@pytest.mark.parametrize(
    ("first", "last", "kind", "arguments"),
    [
        ("pointerdown", "click", "click", {"label": "Pad"}),
        ("pointerdown", "click", "click", {"x": 50, "y": 50}),
        ("click", "dblclick", "dblclick", {"label": "Pad"}),
        ("pointerdown", "pointerup", "drag", {"label": "Pad", "dx": 20, "dy": 20}),
        ("keydown", "keydown", "type", {"label": "Pad", "text": "ab"}),
        ("keydown", "keydown", "key", {"label": "Pad", "key": "Control+b"}),
    ],
    ids=["click", "click at a point", "double click", "drag", "type", "chord"],
)
def test_input_that_a_prompt_cuts_short_is_no_success(show, first, last, kind, arguments):
    page = show(
        f"""<div id=pad role=application tabindex=0 aria-label=Pad style='height: 200px'></div><script>
        pad.addEventListener('{first}', () => {{
          {PASSKEY};
          for (const began = Date.now(); Date.now() - began < 1000; );  // The browser opens its prompt meanwhile.
        }}, {{once: true}});
        pad.addEventListener('{last}', (event) => (event.key ?? 'b') === 'b' && note('finished'));
        </script>""",
        other_site=True,
    )
    try:
        page.act(kind, **arguments)
        expected = ["finished"]  # On a busy machine the input may yet outrun the prompt.
    except cloakctl.NoEffect as error:
        assert "never reached the page" in error.message and "about:blank" in error.hint
        expected = []
    assert page.exec("notes")["value"] == expected


@pytest.mark.parametrize("other_site", [False, True], ids=["same site", "other site"])
def test_input_whose_end_rightly_goes_elsewhere_is_a_success(show, site, other_site):
    inner = site.page("<input aria-label=Inner>", other_site=other_site)
    page = show(
        f"""<input aria-label=Outer><iframe id=pane src={inner}></iframe>
        <button onpointerdown='pane.style = `position: fixed; inset: 0; width: 100%; height: 100%`'>Grow</button>
        <script>for (const type of ['pointerup', 'mouseup', 'click'])
        addEventListener(type, (event) => event.stopImmediatePropagation(), true)</script>"""
    )
    page.act("click", label="Outer")
    page.act("drag", label="Outer", dx=5000, dy=5000)
    page.act("type", label="Outer", text="a\tb")
    assert "value='b'" in page.snapshot()["snapshot"]
    page.act("click", name="Grow")
    assert page.exec("pane.style.position")["value"] == "fixed"


def test_keys_that_a_page_or_a_picker_keeps_to_itself_did_arrive(show):
    page = show(
        """<select id=s aria-label=Size><option>S<option>M</select><iframe srcdoc='<input aria-label=Inner>'></iframe>
        <script>addEventListener('keydown', (event) => event.stopImmediatePropagation(), true)</script>"""
    )
    page.act("key", key="a")
    page.act("click", label="Size")
    for key in ("ArrowDown", "Enter"):
        page.act("key", key=key)
    assert page.exec("s.value")["value"] == "M"
    page.act("click", label="Inner")
    assert "value='b'" in page.act("key", key="b")["changes"]
