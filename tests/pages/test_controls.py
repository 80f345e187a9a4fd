"""Controls that are built in ways of their own. Every answer is done, sent or failed, and true."""

import pytest

import cloakctl
from keeper.page.formatting import holds, took_typing
from tests.support.snapshots import outline, ref, refs

DROPDOWN = """<div id=c role=combobox aria-label=Author {} tabindex=0 style="border: solid; width: 9em">choose</div>
<div id=l {} hidden><div {option}>Ann</div><div {option}>Annabel</div></div>
<label>Delete these <select id=other multiple><option>Ann<option>Zed</select></label>
<ul role=listbox aria-label=Recent><li role=option onclick="note('decoy')">Zed</ul>
<script>c.onclick = () => (l.hidden = !l.hidden); l.onclick = (e) => { l.hidden = true; %s }</script>"""
SINK = "style='position: absolute; z-index: -10; width: 1px; height: 1px; padding: 0; border: 0'"


def dropdown(link="", popup="role=listbox", option="role=option", chosen="c.textContent = e.target.textContent"):
    return DROPDOWN.replace("{}", link, 1).replace("{}", popup, 1).replace("{option}", option) % chosen


@pytest.mark.parametrize("parts", [{"link": "aria-controls=l"}, {}, {"popup": "", "option": ""}])
def test_options_come_only_from_the_controls_own_popup(show, parts):
    page = show(dropdown(**parts))
    with pytest.raises(cloakctl.NotFound) as caught:
        page.act("select", label="Author", value=["Zed"], timeout=3)
    assert caught.value.details["options"] == [{"label": "Ann"}, {"label": "Annabel"}] and caught.value.details["acted"]
    assert "verified" not in page.act("select", label="Author", value=["ann"])
    assert page.exec("[c.textContent, other.selectedOptions.length, notes]")["value"] == ["Ann", 0, []]


@pytest.mark.parametrize("chosen", ["", "c.textContent = 'Annabel'"])
def test_a_dropdown_that_shows_no_choice_or_another_has_failed(show, chosen):
    with pytest.raises(cloakctl.NoEffect):
        show(dropdown(chosen=chosen)).act("select", label="Author", value=["Ann"])


def test_a_dropdown_that_only_counts_is_not_verified(show):
    result = show(dropdown(chosen="c.textContent = '1 chosen'")).act("select", label="Author", value=["Ann"])
    assert result["verified"] is False and "does not show" in result["notice"]


def test_a_search_that_clears_itself_is_read_from_what_it_shows(show):
    page = show(
        """<label for=q>Licence</label> <span id=chosen>none</span><input id=q role=combobox aria-controls=l>
        <div id=l role=listbox hidden><div role=option>MIT-0</div><div role=option>MIT (permissive)</div></div>
        <script>q.onclick = () => (l.hidden = false)
        l.onclick = (e) => { chosen.textContent = e.target.textContent; q.value = ''; l.hidden = true }</script>"""
    )
    assert "verified" not in page.act("select", label="Licence", value=["MIT"], timeout=5)
    assert page.exec("chosen.textContent")["value"] == "MIT (permissive)"


def test_select_takes_a_datalists_suggestion_and_presses_no_ordinary_button(show):
    page = show("<input list=d><datalist id=d><option value=no>Norway</datalist><button onclick=note(1)>Pay</button>")
    assert page.act("select", role="combobox", value=["Norway"])["selected"] == ["no"]
    with pytest.raises(cloakctl.Usage) as caught:
        page.act("select", role="button", value=["Now"])
    assert "acted" not in caught.value.details and page.exec("notes")["value"] == []


@pytest.mark.parametrize(("obeys", "held"), [("true", "x = 1"), ("false", None)])
def test_an_editor_is_filled_through_its_own_select_all_or_fails(show, obeys, held):
    page = show(
        f"""<div style="position: relative; height: 80px"><textarea id=t aria-label=Source {SINK}></textarea>
        <pre id=view style="height: 80px; margin: 0">old</pre></div><script>all = false
        t.onkeydown = (e) => {{ if (e.ctrlKey && e.key == 'a') all = {obeys} }}
        t.oninput = (e) => {{ view.textContent = t.value = e.data + (all ? '' : view.textContent); all = false }}
        </script>"""
    )
    editor = ref(page, "textbox 'Source'")
    if held:
        assert page.act("fill", ref=editor, text=held)["value"] == held == page.exec("view.textContent")["value"]
    else:
        with pytest.raises(cloakctl.NoEffect) as caught:
            page.act("fill", ref=editor, text="x = 1")
        assert caught.value.details["acted"] and caught.value.details["value"] == page.exec("view.textContent")["value"]


def test_code_comes_out_with_its_lines_and_indentation(show):
    code, yaml = "def f(n):\n\treturn  n\n\n\nprint(f(4))", "a:\n  b: 1\n\nc: 2"
    lines = "".join(f"<div>{line or '<br>'}</div>" for line in code.split("\n"))
    style = "style='white-space: pre; font-family: monospace'"
    page = show(
        f"<div id=a contenteditable {style}>{lines}</div><pre id=b>{code}</pre><textarea id=c>{yaml}</textarea>"
    )
    for selector, text in (("#a", code), ("#b", code), ("#c", yaml)):
        assert page.inspect("text", selector=selector)["value"] == text
        assert page.inspect("value", selector=selector)["value"] == text or selector == "#b"
    for form in ("text", "markdown"):
        content = page.read(format=form)["content"]
        assert content.count(code) == 2 and yaml in content
    assert "(value='a:\\n  b: 1\\n\\nc: 2')" in outline(page)


def test_type_sets_dates_and_ranges_or_fails(show):
    page = show("<input id=day type=date><input id=level type=range>")
    assert page.act("type", selector="#day", text="1998-12-01")["value"] == "1998-12-01"
    assert page.act("type", selector="#level", text="35")["value"] == "35"
    assert page.exec("[day.value, level.value]")["value"] == ["1998-12-01", "35"]
    with pytest.raises(cloakctl.NoEffect):
        page.act("type", selector="#day", text="soon")


def test_enter_is_not_pressed_after_text_that_a_field_lost(show):
    page = show("<form onsubmit='note(1); return false'><input maxlength=3></form>")
    with pytest.raises(cloakctl.NoEffect):
        page.act("type", role="textbox", text="12345\n")
    assert page.exec("notes")["value"] == []


def test_a_code_with_a_box_for_each_digit(show):
    page = show("<div oninput='event.target.nextElementSibling?.focus()'>" + "<input maxlength=1>" * 6 + "</div>")
    assert "verified" not in page.act("type", role="textbox", nth=0, text="482913")
    assert page.exec("[...document.querySelectorAll('input')].map((box) => box.value).join('')")["value"] == "482913"


@pytest.mark.parametrize(
    ("body", "target"),
    [
        ("<pre id=s>$ </pre><textarea onkeydown='s.append(event.key); return false'></textarea>", "textarea"),
        ("<canvas tabindex=0></canvas>", "canvas"),
    ],
)
def test_keys_for_what_cannot_be_read_back_are_sent(show, body, target):
    result = show(body).act("type", selector=target, text="ls")
    assert (
        result["verified"] is False and result["notice"].startswith("Sent, but not verified") and "value" not in result
    )


@pytest.mark.parametrize("role", ["slider", "spinbutton"])
def test_fill_steps_a_scripted_number(show, role):
    page = show(
        f"""<div id=n role={role} tabindex=0 aria-valuemin=0 aria-valuemax=50 aria-valuenow=4
        onkeydown="ariaValueNow -= {{ArrowUp: -2, ArrowDown: 2}}[event.key] ?? 0">n</div>"""
    )
    assert page.act("fill", role=role, text="38")["value"] == "38" == page.exec("n.ariaValueNow")["value"]


def test_fill_drags_a_slider_that_takes_no_keys(show):
    page = show(
        """<div style="position: relative; width: 400px; height: 20px; margin: 40px"><div id=n role=slider
        aria-valuenow=0 style="position: absolute; width: 20px; height: 20px"></div></div><script>
        onmousemove = (e) => { if (e.buttons) n.style.left = 4 * (n.ariaValueNow = Math.round((e.x - 48) / 4)) + 'px' }
        </script>"""
    )
    page.act("fill", role="slider", text="63")
    assert page.exec("n.ariaValueNow")["value"] == "63"


def test_a_press_that_rewrites_a_screen_readers_note_is_a_click(show):
    row = """<div><span class=note>{}</span><button onmousedown='previousSibling.innerText = ``'
        onclick=note(1)>Open</button></div>"""
    hidden = "<style>.note { position: absolute; width: 1px; height: 1px; overflow: hidden }</style>"
    page = show(hidden + row.format("First") + row.format("Second"))
    page.act("click", ref=refs(page, "Open")[1])
    assert page.exec("notes")["value"] == [1]


def test_nothing_was_done_is_said_only_when_it_is_true(show):
    page = show("<button onmousedown='textContent = `Delete`; note(1)'>Keep</button>")
    button = ref(page, "Keep")
    with pytest.raises(cloakctl.StaleRef) as pressed:
        page.act("click", ref=button)
    assert pressed.value.details["acted"] and "Delete" in pressed.value.details["changes"]
    with pytest.raises(cloakctl.StaleRef, match="Nothing was done") as refused:
        page.act("click", ref=button)
    assert "Nothing was done" not in pressed.value.message and "acted" not in refused.value.details
    assert page.exec("notes")["value"] == [1]


def test_a_flag_that_is_not_used_is_named(show):
    page = show("<input><button>Go</button>")
    assert page.act("click", name="Go", dy=5, key="a")["notice"] == "`act click` did not use --key, --dy."
    assert page.act("fill", role="textbox", text="a", value=["b"])["notice"] == "`act fill` did not use --value."
    assert page.act("scroll", y=0, dy=5)["notice"] == "`act scroll` did not use --dy."
    assert page.act("hover", ref=ref(page, "Go"), nth=2)["notice"] == "`act hover` did not use --nth."
    with pytest.raises(cloakctl.Usage, match="--text"):
        page.act("click", role="button", text="Stop")


@pytest.mark.parametrize(
    ("shown", "wanted", "old", "verdict"),
    [
        ("1.234,50 €", "1234.5", "", True),
        ("1 234", "1234", "", True),
        ("+1 (555) 123-4567", "5551234567", "+1", True),
        ("31.12.2026", "2026-12-31", "", True),
        ("01/02/2026", "1/2/2026", "", True),
        ("https://example.com", "example.com", "", True),
        ("my-title", "My Title", "", True),
        ("+7 (___) ___", "", "+7 (999) 123", True),
        ("50", "5", "", False),
        ("12.50", "1250", "", False),
        ("20.10.1112", "2010-11-12", "", False),
        ("02/01/2026", "01/02/2026", "", False),
        ("new old", "new", "old", False),
        ("Oslo", "Os", "", False),
        ("abexample.com", "ab@example.com", "", False),
        ("old", "", "old", False),
    ],
)
def test_formatting_is_told_from_another_value(shown, wanted, old, verdict):
    assert holds(shown, wanted, old) is verdict


@pytest.mark.parametrize(
    ("shown", "typed", "old", "verdict"),
    [("a b c", " b", "a c", True), ("new", "new", "old", True), ("125", "12.5", "", False), ("abc", "c", "abc", False)],
)
def test_typing_is_found_at_any_caret(shown, typed, old, verdict):
    assert took_typing(shown, typed, old) is verdict


def test_a_list_that_applies_its_ticks_when_it_closes_is_closed_and_loses_none(show):
    page = show(
        """<div><div id=c role=combobox aria-label=Labels aria-controls=l tabindex=0>Labels</div><input
        type=hidden value=1>
        <div id=l hidden style="position: absolute"><a data-value=1><p>bug</p></a><a data-value=2><p>idea</p></a>
        </div></div>
        <script>held = new Set(['1']); c.onclick = () => { if ((l.hidden = !l.hidden)) note(c.nextSibling.value) }
        l.onclick = (e) => { const { value } = e.target.closest('a').dataset
          held.delete(value) || held.add(value); c.nextSibling.value = [...held] }</script>"""
    )
    assert "verified" not in page.act("select", label="Labels", value=["bug", "idea"])
    assert page.exec("notes")["value"] == ["1,2"]


def test_a_slider_that_shows_labels_takes_its_labels(show):
    page = show(
        """<input id=n type=range max=3 value=0 aria-valuetext=1
        oninput="ariaValueText = ['1', '2', '4', 'All'][value]">"""
    )
    for label, index in (("All", "3"), ("2", "1"), ("4", "2")):
        assert page.act("fill", role="slider", text=label)["value"] == label and page.exec("n.value")["value"] == index
    with pytest.raises(cloakctl.NoEffect):
        page.act("fill", role="slider", text="None")
    assert page.exec("n.value")["value"] == "2"


def test_a_value_that_the_field_calls_invalid_has_a_notice(show, tmp_path):
    page = show("<input type=number max=100><input type=file accept='.txt,image/*'>")
    assert "invalid" in page.act("fill", role="spinbutton", text="500")["notice"]
    assert "notice" not in page.act("fill", role="spinbutton", text="50")
    for name, verified in (("a.TXT", True), ("a.png", True), ("a.csv", False)):
        (tmp_path / name).write_text("1")
        assert page.upload(selector="[type=file]", file=[tmp_path / name]).get("verified", True) is verified


def test_line_numbers_are_not_code(show):
    line = "<span style='user-select: none'>{}</span>{}\n".format
    assert (
        show(f"<pre>{line(1, 'if x:')}{line(2, '  y')}</pre>").inspect("text", selector="pre")["value"] == "if x:\n  y"
    )


def test_a_tag_field_passes_its_words_on(show):
    page = show(
        """<p id=tags></p><input onkeydown="if (/,|Enter/.test(event.key)) {
        tags.append(value + ' '); value = ''; return false }">"""
    )
    assert page.act("type", role="textbox", text="beta,gamma\n")["verified"] is False
    assert page.exec("tags.textContent")["value"] == "beta gamma "
    page.exec(
        "document.querySelector('input').oninput = ({ target }) => (tags.append(target.value), target.value = '')"
    )
    assert page.act("fill", role="textbox", text="delta")["verified"] is False


@pytest.mark.parametrize(
    "markup",
    [
        "<label><input type=checkbox role=switch aria-checked=false hidden "
        "onclick='on = ariaChecked = !on; return false'>Dark</label>",
        "<label><input type=checkbox role=switch aria-checked=false onclick='on = checked'>Dark</label>",
    ],
)
def test_a_switch_whose_input_and_aria_disagree(show, markup):
    page = show(f"{markup}<script>on = false</script>")
    for kind in ("check", "check", "uncheck", "uncheck"):
        page.act(kind, role="switch")
        assert page.exec("on")["value"] is (kind == "check")


def test_a_list_of_many_that_shows_only_its_first_keeps_them_all(show):
    chosen = "l.hidden = false; e.target.ariaSelected = e.target.ariaSelected != 'true'; c.textContent = 'Ann'"
    page = show(dropdown(link="aria-controls=l", chosen=chosen))
    for values in (["Ann", "Annabel"], ["Annabel"]):
        assert "verified" not in page.act("select", label="Author", value=values)
        assert page.exec("l.querySelectorAll('[aria-selected=true]').length")["value"] == 2


def test_a_checkbox_that_only_says_it_is_mixed_is_unchecked_by_clicks(show):
    page = show("<input type=checkbox id=all data-indeterminate=true onclick='delete this.dataset.indeterminate'>")
    page.act("uncheck", role="checkbox")
    assert page.exec("[all.checked, 'indeterminate' in all.dataset]")["value"] == [False, False]


def test_labels_find_a_checkbox_before_them_and_a_dropdown_with_no_role(show):
    page = show(
        """<div><input type=checkbox id=terms><label>Terms</label></div>
        <label for=city>City</label>
        <div tabindex=0 onclick="menu.hidden = !menu.hidden"><select id=city hidden><option><option>Oslo</select>
        <i>Pick</i>
        <div id=menu hidden style="position: absolute"><div onclick="city.value = 'Oslo'">Oslo</div></div></div>"""
    )
    assert "(label='City')" in page.snapshot()["snapshot"]
    page.act("check", label="Terms")
    page.act("select", label="City", value=["Oslo"])
    assert page.exec("[terms.checked, city.value]")["value"] == [True, "Oslo"]
