"""`select` on scripted dropdowns."""

import pytest

import cloakctl
from tests.support.npm import serve
from tests.support.snapshots import outline, ref


def truth(page):
    return page.exec("truth()")["value"]


def choose(page, line, *values):
    result = page.act("select", ref=ref(page, line), value=list(values))
    assert result["selected"] == list(values) and "verified" not in result, result


def test_react_select(widget):
    page = widget("react-select")
    names = ["Search", "Plain", "Portal", "Remote", "Creatable"]
    for city in ("Oslo", "Lima", "Lima"):
        for name in names:
            choose(page, f"combobox '{name}'", city)
        assert truth(page) == {name: [city] for name in names}
    choose(page, "combobox 'Many'", "Oslo", "Bern")
    choose(page, "combobox 'Many'", "Bern", "Lima")
    assert truth(page)["Many"] == ["Oslo", "Bern", "Lima"] and "[expanded]" not in outline(page)


@pytest.mark.parametrize(
    ("name", "values", "error"),
    [
        ("Search", ["East"], cloakctl.NotFound),
        ("Plain", ["City 900"], cloakctl.NotFound),
        ("Creatable", ["Rome"], cloakctl.NotFound),
        ("Search", ["Paris"], cloakctl.Disabled),
        ("Stuck", ["Oslo"], cloakctl.NoEffect),
    ],
)
def test_a_choice_that_is_not_made_fails_and_says_that_it_acted(widget, name, values, error):
    page = widget("react-select")
    with pytest.raises(error) as caught:
        page.act("select", ref=ref(page, f"combobox '{name}'"), value=values, timeout=5)
    assert caught.value.details["acted"] is True and "changes" in caught.value.details
    assert truth(page) == {} and "[expanded]" not in outline(page)
    assert error is not cloakctl.NotFound or {"label": "Oslo East"} in caught.value.details["options"]


def test_two_values_for_a_list_of_one_are_no_success(widget):
    page = widget("react-select")
    with pytest.raises(cloakctl.NoEffect):
        page.act("select", ref=ref(page, "combobox 'Search'"), value=["Oslo", "Lima"])


def test_select2_by_its_ref_and_by_its_label(widget):
    page = widget("select2")
    for name in ("Typed", "Plain", "Remote"):
        choose(page, f"(label='{name}')", "Oslo")
        assert truth(page)[name] == ["Oslo"]
        page.act("select", label=name, value=["Lima"])
        assert truth(page)[name] == ["Lima"]
    choose(page, "(label='Many')", "Lima", "Oslo")
    page.act("select", label="Many", value=["Oslo", "c0"])
    assert truth(page)["Many"] == ["Bern", "Lima", "Oslo"]


def test_react_aria(widget):
    page = widget("react-aria")
    select = ref(page, " Select'")
    for city in ("Oslo", "Bern"):  # Its name follows its value, and its ref lasts.
        assert "verified" not in page.act("select", ref=select, value=[city])
        choose(page, "combobox 'Combo'", city)
        assert truth(page) == {"Select": city, "Combo": city}
    for city in ("City 900", "City 9"):
        choose(page, " Virtual'", city)
        assert truth(page)["Virtual"] == city
    with pytest.raises(cloakctl.NotFound):
        page.act("select", ref=ref(page, "combobox 'Combo'"), value=["Rome"], timeout=5)
    assert truth(page)["Combo"] == "Bern"


def test_radix(widget):
    page = widget("radix")
    for city in ("Oslo", "Paris"):
        choose(page, "combobox 'Select'", city)
        assert truth(page) == {"Select": city}
    page.act("fill", role="combobox", name="Select", text="Lima")
    assert truth(page) == {"Select": "Lima"}


@pytest.mark.parametrize("name", ["react-aria", "radix"])
def test_a_menu_holds_nothing_to_read_back(widget, name):
    page = widget(name)
    assert page.act("select", ref=ref(page, "button 'Actions'"), value=["Oslo"])["verified"] is False
    assert truth(page) == {"Actions": "Oslo"}
    page.act("click", ref=ref(page, "button 'Actions'"))
    page.act("click", ref=ref(page, "menuitem 'Lima'"))
    assert truth(page) == {"Actions": "Lima"}


def test_vuetify_by_label(widget):
    page = widget("vuetify")
    for wanted in ({"Plain": ["Oslo"], "Search": ["City 900"]}, {"Search": ["City 3"], "Many": ["Lima", "Bern"]}):
        for name, values in wanted.items():
            assert "verified" not in page.act("select", label=name, value=values)
            assert truth(page)[name] == (values if name == "Many" else values[0])
            assert "[expanded]" not in outline(page)


def test_the_highlighted_part_of_an_option_is_not_the_option(widget):
    page = widget("vuetify")
    with pytest.raises(cloakctl.NotFound) as caught:
        page.act("select", label="Few", value=["Par"], timeout=8)
    assert truth(page).get("Few") is None and {"label": "Paris"} in caught.value.details["options"]


def test_choices_whose_search_field_has_its_label_too(widget):
    page = widget("choices-js")
    assert "verified" not in page.act("select", label="Many", value=["Bern", "Oslo"])
    assert truth(page) == ["Bern", "Oslo"]


def test_select2_3_whose_input_lies_behind_a_link(show, site):
    scripts = [
        f"<script src={serve(site, path)}></script>" for path in ("jquery/dist/jquery.js", "select2-v3/select2.js")
    ]
    page = show(
        f"""{"".join(scripts)}<link rel=stylesheet href={serve(site, "select2-v3/select2.css")}>
        <div style="padding: 9px"><label for=city>City</label><br>
        <select id=city><option><option>Oslo<option>Lima</select></div>
        <script>$(city).select2({{width: '300px'}})</script>"""
    )
    for city in ("Oslo", "Lima"):
        assert "verified" not in page.act("select", label="City", value=[city])
        assert page.exec("$(city).select2('val')")["value"] == city


def test_a_dialog_is_filled_in_from_one_snapshot(widget):
    page = widget("element-plus")
    page.act("click", name="Edit")
    start, end, confirm = (ref(page, line) for line in ("combobox 'From", "combobox 'To", "button 'Confirm"))
    page.act("select", ref=start, value=["Oslo"])
    page.act("select", ref=end, value=["Lima"])
    page.act("click", ref=confirm)
    assert truth(page) == {"page": 1, "isOpen": False, "From": "Oslo", "To": "Lima"}


@pytest.mark.parametrize("library", ["ant-design", "mantine"])
def test_a_choice_can_be_made_again_and_changed(widget, library):
    page = widget(library)
    for city, many in (("Oslo", ["Oslo"]), ("Oslo", ["Oslo"]), ("Lima", ["Oslo", "Lima"])):
        for name in ("Plain", "Search", "Many"):
            assert "verified" not in page.act("select", label=name, value=[city])
        assert truth(page) == {"Plain": city, "Search": city, "Many": many}


@pytest.mark.parametrize(
    ("library", "name", "values"),
    [
        ("react-select", "Search", ["Oslo"]),
        ("react-select", "Plain", ["Lima"]),
        ("react-select", "Many", ["Oslo", "Lima"]),
        ("ant-design", "Plain", ["Oslo"]),
        ("mantine", "Many", ["Oslo", "Lima"]),
    ],
)
def test_a_choice_that_is_drawn_beside_an_empty_input_is_on_its_line(widget, library, name, values):
    page = widget(library)
    page.act("select", label=name, value=values)
    assert truth(page)[name] in (values, values[0])
    [line] = [line for line in outline(page, interactive=True).splitlines() if f"box '{name}'" in line]
    assert line.endswith(f" (shows='{', '.join(values)}')")
    assert "shows=" not in outline(page, no_values=True)
