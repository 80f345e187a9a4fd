"""A snapshot has one ref for each control that a person can see and use."""

import pytest

import cloakctl
from tests.support.snapshots import lines, outline, ref

CLIPPED = "position: absolute; width: 1px; height: 1px; overflow: hidden; clip: rect(0, 0, 0, 0)"


@pytest.mark.parametrize(
    ("parent", "shown"),
    [
        ("overflow: hidden; height: 0", True),
        ("position: absolute; left: -9999px", True),
        ("overflow: hidden; height: 0; transform: scale(1)", False),
        ("opacity: 0", False),
    ],
)
def test_a_fixed_toast_shows_unless_its_parent_takes_it_along(show, parent, shown):
    page = show(
        f"""<h1>App</h1><div style="{parent}"><p>Collapsed</p><div>
        <div style="position: fixed; right: 9px; bottom: 9px">
        <div role=alert>Disk full</div><button onclick=note(1)>Retry</button></div></div></div>"""
    )
    for text in (outline(page), page.read(format="text")["content"], page.read()["content"]):
        assert ("Disk full" in text) is shown and "Collapsed" not in text
    if shown:
        page.act("click", ref=ref(page, "Retry"))
        assert page.exec("notes")["value"] == [1]


def test_hidden_inputs_are_listed_where_something_stands_in_for_them(show):
    page = show(
        f"""<label><span style="{CLIPPED}"><input type=checkbox id=agree></span>☐ Agree</label>
        <div style="width: 20px; height: 20px">
        <div style="{CLIPPED}"><input type=range id=level aria-label=Level></div></div>
        <div style="position: relative">Trap<input name=url style="{CLIPPED}">
        <textarea name=x style="{CLIPPED}"></textarea></div>
        <div style="height: 0; overflow: hidden">Closed <input type=range></div>"""
    )
    assert outline(page, interactive=True) == "- checkbox '☐ Agree' [ref]\n- slider 'Level' [ref] (value='50')"
    page.act("check", ref=ref(page, "checkbox"))
    page.act("fill", ref=ref(page, "slider"), text="7")
    assert page.exec("[agree.checked, level.value]")["value"] == [True, "7"]


def test_a_canvas_shows_its_fallback_table_and_not_its_apology(show):
    page = show("<canvas><table><tr><td>tea<td>1</table></canvas><canvas id=old>Get a better browser</canvas>")
    assert outline(page) == "- canvas [ref]\n  - row 'tea|1'\n- canvas [ref] (hint='old')"


def test_a_diagrams_shapes_have_their_labels_and_boxes(show):
    node = """<g transform="translate({}, 10)"><rect width=100 height=30 /><text x=10 y=20>{}</text>
        <rect class=port x=95 y=10 width=10 height=10 /></g>"""
    page = show(
        f"""<body style="margin: 0"><svg width=400 height=100>{node.format(10, "alpha")}{node.format(200, "beta")}</svg>
        <script>for (const shape of document.querySelectorAll('rect')) shape.onmousedown = () => note(1)</script>"""
    )
    assert outline(page, boxes=True).splitlines() == [
        "- generic 'alpha' [ref] [box=10,10,100,30]",
        "- generic [ref] [box=105,20,10,10] (label='alpha') (hint='port')",
        "- generic 'beta' [ref] [box=200,10,100,30]",
        "- generic [ref] [box=295,20,10,10] (label='beta') (hint='port')",
    ]


def test_fields_named_after_their_forms_properties_hide_nothing(show):
    page = show("<h1>Edit</h1><ul><li><form id=f onsubmit='note(1); return false' onclick=''></form></ul>")
    page.exec(
        """{ let markup = '<input aria-label=Title><button>Save</button>';
        for (const name in f) markup += `<input type=hidden name=${name}>`; f.innerHTML = markup }"""
    )
    page.act("fill", ref=ref(page, "textbox 'Title'"), text="Emma")
    page.act("click", has_text="Save")
    assert page.exec("notes")["value"] == [1] and "Save" in page.read()["content"]
    assert page.inspect("text", selector="form")["value"] == "Save"


@pytest.mark.parametrize("event", ["pointerdown", "click"])
def test_layout_that_listens_has_no_ref_and_makes_no_noise(show, event):
    page = show(
        f"""<div id=a><div id=b><h2>Files</h2><span tabindex=0 title=New id=w><button aria-label=New>+</button></span>
        <button onclick="n.textContent = 'beta'">Next</button><p id=n>alpha</p></div></div>
        <script>for (const box of [a, b, w]) box.addEventListener('{event}', () => {{}})</script>"""
    )
    assert outline(page, interactive=True) == "- button 'New' [ref]\n- button 'Next' [ref]"
    assert page.act("click", name="Next")["changes"].splitlines()[1:-1] == ["- text 'alpha'", "+ text 'beta'"]


def test_a_row_that_is_clicked_keeps_its_ref_beside_its_button(show):
    page = show("<div onclick=note(1)>Invoice 7 <button>Delete</button></div>")
    assert len(lines(page, interactive=True)) == 2


def test_a_page_that_scrolls_to_the_left_shows_what_lies_there_once_scrolled_to(show):
    page = show(
        """<html dir=rtl><div style="position: relative; width: 100px">
        <button style="position: absolute; left: -3000px" onclick=note(1)>Far</button></div>"""
    )
    page.exec("scrollTo(-3000, 0)")
    page.act("click", ref=ref(page, "Far"))
    assert page.exec("notes")["value"] == [1]


@pytest.mark.parametrize("role", [None, "generic"])
@pytest.mark.parametrize("listener", ["document.body", "root"])
def test_a_wrapper_that_listens_is_not_named_by_the_text_in_it(show, listener, role):
    page = show(
        f"""<div id=root style="height: 90vh"><p>Drafts are off</p><a href=#sql>Edit the query</a></div>
        <script>{listener}.addEventListener('click', (event) => note(event.target.localName))</script>"""
    )
    with pytest.raises(cloakctl.NotFound):
        page.act("click", role=role, name="Drafts", timeout=1)
    page.act("click", name="the query")
    assert page.exec("notes")["value"] == ["a"]
