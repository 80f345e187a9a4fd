"""The browser's own prompts swallow input, which must never pass for a success."""

import pytest

import cloakctl
from tests.support.site import Response
from tests.support.waiting import until

CONTROLS = """<button onclick='note(1)'>Go</button><div role=application tabindex=0 aria-label=Game
onkeydown='note(event.key)'>Play</div>"""
PASSKEY = "navigator.credentials.get({publicKey: {challenge: new Uint8Array(8)}})"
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


@pytest.mark.parametrize("script", [PASSKEY, "fetch('/staff')"], ids=["passkey", "HTTP password"])
def test_input_behind_a_prompt_is_refused_and_the_hint_ends_it(page, site, script):
    site.route("/staff", Response("no", 401, [("WWW-Authenticate", 'Basic realm="staff"')]))
    url = site.page(f"<script>notes = []; note = (what) => notes.push(what)</script>{CONTROLS}", other_site=True)
    page.navigate(url)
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
