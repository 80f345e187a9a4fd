"""Masks, sliders, ticks, date fields and sortable lists."""

from pathlib import Path

import pytest

import cloakctl
from tests.support.aria import assert_lists_every_control
from tests.support.snapshots import ref

ALL = sorted({path.stem for path in Path(__file__).with_name("pages").iterdir()} - {"decoys"})


def truth(page):
    return page.exec("truth()")["value"]


@pytest.mark.parametrize("name", ALL)
def test_every_control_that_playwright_lists_has_a_ref(widget, name):
    assert_lists_every_control(widget(name))


@pytest.mark.parametrize("kind", ["fill", "type"])
def test_masks_format_what_they_take_and_fail_on_the_rest(widget, kind):
    page = widget("imask")
    good = {
        "Phone": ("9991234567", "+7 (999) 123-45-67"),
        "Card": ("4242424242424242", "4242 4242 4242 4242"),
        "Day": ("01.12.1998", "01.12.1998"),
        "Amount": ("1234,5", "1.234,5"),
    }
    for name, (text, shown) in good.items():
        assert page.act(kind, ref=ref(page, f"'{name}'"), text=text)["value"] == shown == truth(page)[name]
    for name, text in {"Phone": "call me", "Card": "4242" * 5, "Day": "1998-12-01", "Amount": "12.5"}.items():
        page.act("clear", label=name)
        with pytest.raises(cloakctl.NoEffect) as caught:
            page.act(kind, label=name, text=text)
        assert caught.value.details["acted"] and caught.value.details["value"] == truth(page)[name]


def test_react_aria(widget):
    page = widget("react-aria")
    page.act("fill", ref=ref(page, "slider 'Level'"), text="73")
    page.act("check", ref=ref(page, "checkbox 'Agree'"))
    page.act("check", ref=ref(page, "radio 'Large'"))
    page.act("fill", ref=ref(page, "textbox 'Count'"), text="1200")
    page.act("fill", ref=ref(page, "group 'Day'"), text="1998-12-01")
    page.act("type", ref=ref(page, "group 'Moment'"), text="2027-02-28T17:05")
    assert truth(page) == {
        "Level": 73, "Agree": True, "Size": "l", "Count": 1200, "Day": "1998-12-01", "Moment": "2027-02-28T17:05:00"
    }  # fmt: skip
    page.act("fill", ref=ref(page, "spinbutton 'month, Day'"), text="7")
    assert truth(page)["Day"] == "1998-07-01"
    with pytest.raises(cloakctl.NoEffect):
        page.act("fill", label="Day", text="2027-13-01")


def test_radix(widget):
    page = widget("radix")
    slider = ref(page, "slider 'Level'")
    for level in (735, 0, 20):
        assert page.act("fill", ref=slider, text=str(level))["value"] == str(level) and truth(page)["Level"] == level
    with pytest.raises(cloakctl.NoEffect):
        page.act("fill", ref=slider, text="22")
    with pytest.raises(cloakctl.Usage, match="cannot hold"):
        page.act("fill", ref=slider, text="2000")
    page.act("check", ref=ref(page, "checkbox '"))
    page.act("check", ref=ref(page, "switch 'Dark'"))
    page.act("click", role="button", name="Actions")
    page.act("check", ref=ref(page, "menuitemcheckbox 'Wrap'"))
    assert [truth(page)[name] for name in ("Agree", "Dark", "Wrap")] == [True] * 3


@pytest.mark.parametrize("name", ["sortable", "sortable?fallback"])
def test_sortable_lists(widget, name):
    page = widget(name)
    assert "verified" not in page.act("drag", ref=ref(page, "listitem 'Wash'"), to=ref(page, "listitem 'Shop'"))
    assert truth(page) == [["Cook", "Shop", "Wash", "Read"], []]
    page.act("drag", ref=ref(page, "listitem 'Read'"), to=ref(page, "list 'Done'"))
    assert truth(page) == [["Cook", "Shop", "Wash"], ["Read"]]


def test_a_pagers_item_is_found_by_its_name_and_shown_as_current(widget):
    page = widget("element-plus")
    page.act("click", name="page 3")
    assert truth(page)["page"] == 3 and ref(page, "[current]") == ref(page, "'page 3'")
