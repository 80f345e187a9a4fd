"""Code editors, rich-text editors and a terminal."""

import pytest

import cloakctl
from tests.support.snapshots import outline, ref, refs

CODE_EDITORS = ["monaco", "monaco?textarea", "codemirror", "ace"]
RICH_EDITORS = ["tiptap", "quill"]
OLD = "old one\n  old two"
CODE = 'def f(n):\n    if n > 1:\n\treturn [n, "é"  # open (\n\n\nprint(f(4))\n'
PROSE = "Dear Ann,\n\n* not a list <b>\nsecond  line"


def truth(page, which="truth"):
    return page.exec(f"{which}()")["value"]


@pytest.mark.parametrize("name", CODE_EDITORS)
def test_a_code_editor_is_one_control_that_holds_exactly_what_was_filled(widget, name):
    page = widget(name)
    editor = ref(page, "textbox 'Source")
    assert len(refs(page, "textbox")) == 3 and not refs(page, "generic")
    assert "(value='old one\\n  old two')" in outline(page)
    assert "old one\n  old two" in page.read(format="text")["content"]
    long = "\n".join(f"{'    ' * (index % 3)}call({index}, [" for index in range(500))
    for text in (CODE, long, "", "x = 1"):
        result = page.act("fill", ref=editor, text=text)
        assert truth(page) == text and "verified" not in result
        assert page.inspect("value", ref=editor)["value"] == text == page.inspect("text", ref=editor)["value"]
        assert f"\n{text.strip()}\n" in page.read(selector=editor)["content"] or not text
    assert truth(page, "other") == OLD


@pytest.mark.parametrize("name", CODE_EDITORS)
def test_typing_in_a_code_editor_goes_on_at_the_caret_though_it_was_read(widget, name):
    page = widget(name)
    editor = ref(page, "textbox 'Source")
    page.act("fill", ref=editor, text="a = 1\nb = 2")
    page.act("key", key="ArrowLeft", count=2)
    assert page.inspect("value", ref=editor)["value"] == "a = 1\nb = 2"
    result = page.act("type", ref=editor, text=" 40 +")
    assert truth(page) == result["value"] == "a = 1\nb = 40 + 2" and "verified" not in result
    page.act("paste", text=" (1) +")
    assert truth(page) == "a = 1\nb = 40 + (1) + 2"


@pytest.mark.parametrize("name", RICH_EDITORS)
def test_a_rich_editor_keeps_its_lines(widget, name):
    page = widget(name)
    editor = ref(page, "textbox 'Source")
    result = page.act("fill", ref=editor, text=PROSE)
    assert truth(page).replace("\xa0", " ") == result["value"] == PROSE and "verified" not in result
    page.act("type", ref=editor, text=" more\nthird")
    assert truth(page).replace("\xa0", " ") == PROSE + " more\nthird" == page.inspect("text", ref=editor)["value"]
    page.act("clear", ref=editor)
    assert (truth(page), truth(page, "other")) == ("", "old one\nold two")


def test_a_read_only_editor_refuses(widget):
    page = widget("monaco")
    page.exec("editor.updateOptions({readOnly: true})")
    with pytest.raises((cloakctl.NoEffect, cloakctl.Disabled)):
        page.act("fill", ref=ref(page, "textbox 'Source"), text="new")
    assert truth(page) == OLD


def test_the_wheel_scrolls_an_editor_and_its_position_is_true(widget):
    page = widget("monaco")
    editor = ref(page, "textbox 'Source")
    page.exec("editor.setValue('line\\n'.repeat(300))")
    for flags, least, most in (({"dy": 400}, 350, 450), ({"y": 1500}, 1450, 1550), ({"to": "top"}, 0, 0)):
        position = page.act("scroll", ref=editor, **flags)["scrolled"]["y"]
        assert position == page.exec("editor.getScrollTop()")["value"] and least <= position <= most


def test_a_terminal_gets_the_keys_and_is_not_claimed_to_be_verified(widget):
    page = widget("xterm")
    terminal = ref(page, "textbox 'Terminal input'")
    results = [
        page.act("type", ref=terminal, text="ls -l\n"),
        page.act("fill", ref=terminal, text="pwd"),
        page.act("key", key="Enter"),
        page.act("paste", ref=terminal, text="id"),
    ]
    assert truth(page) == "ls -l\rpwd\rid"
    assert all(result["verified"] is False and "terminal" in result["notice"] for result in results)
    assert "text '$ pwd'" in outline(page) and "$ ls -l\n$ pwd" in page.read(format="text")["content"]
    bottom = page.exec("terminal.buffer.active.viewportY")["value"]
    page.act("scroll", ref=terminal, dy=-200)
    assert page.exec("terminal.buffer.active.viewportY")["value"] < bottom


def test_an_editors_ref_in_a_dialog_outlasts_its_own_text(widget):
    page = widget("monaco")
    page.exec("editor.getContainerDomNode().role = 'dialog'")
    editor = ref(page, "textbox 'Source")
    page.exec("editor.setValue('second = 2')")
    page.wait(text="second")
    page.act("fill", ref=editor, text="third = 3")
    assert truth(page) == "third = 3"
