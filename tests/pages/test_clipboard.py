"""The profile's clipboard."""

import pytest

import cloakctl
from cloakctl.contract.untrusted import unfence

CODE = "def f():\n\treturn 'é 🙂 </textarea>'  \n"


def copied(profile, **options):
    return unfence(profile.clipboard("read", **options)["text"])


def test_what_a_page_copied_is_read_as_untrusted_content(show):
    page = show("<input aria-label=Key value=k-17>")
    page.act("key", label="Key", key="ControlOrMeta+a")
    page.act("key", key="ControlOrMeta+c")

    read = page.clipboard("read")

    assert read["text"].startswith("[UNTRUSTED_PAGE_CONTENT") and unfence(read["text"]) == "k-17"
    assert read["provenance"] == {"trust": "untrusted"}


def test_a_page_notices_nothing_of_a_write_or_a_read_and_may_not_read_by_itself(show):
    page = show(
        """<textarea aria-label=Code></textarea><script>
        for (const type of ['copy', 'paste', 'blur', 'keydown', 'visibilitychange'])
          addEventListener(type, () => note(type), true)</script>"""
    )
    page.act("focus", label="Code")
    tabs = page.tabs("list")["tabs"]

    page.clipboard("write", text=CODE)

    assert copied(page) == CODE and page.exec("notes")["value"] == [] and page.tabs("list")["tabs"] == tabs
    assert page.run("(await navigator.permissions.query({ name: 'clipboard-read' })).state")["value"] == "prompt"
    page.act("key", key="ControlOrMeta+v")
    assert page.exec("document.querySelector('textarea').value")["value"] == CODE


def test_each_profile_has_its_own_clipboard(page, work):
    page.clipboard("write", text="mine")
    assert copied(work) == ""
    work.clipboard("write", text="yours")
    assert copied(page) == "mine"


def test_a_long_text_comes_in_pages_and_bad_input_changes_nothing(page):
    text = "line\n" * 10_000
    page.clipboard("write", text=text)
    with pytest.raises(cloakctl.TooLarge):
        page.clipboard("write", text="x" * ((5 << 20) + 1))
    for action, given in (("write", None), ("read", "x")):
        with pytest.raises(cloakctl.Usage):
            page.clipboard(action, text=given)
    first = page.clipboard("read")
    assert unfence(first["text"]) + copied(page, offset=first["nextOffset"], max_bytes=0) == text


def test_a_paste_of_given_text_is_real_and_leaves_the_clipboard_as_it_was(show):
    page = show(
        """<button onclick="document.execCommand('copy')">Copy</button><textarea aria-label=Code></textarea><script>
        document.oncopy = (event) => {
          for (const type of ['text/plain', 'text/html', 'app/cell']) event.clipboardData.setData(type, 'kept');
          event.preventDefault();
        };
        document.onpaste = (event) => note([event.isTrusted, [...event.clipboardData.types].sort()])</script>"""
    )
    page.act("click", name="Copy")

    page.act("paste", label="Code", text=CODE)
    page.act("paste", label="Code")

    assert page.exec("document.querySelector('textarea').value")["value"] == CODE + "kept"
    assert page.exec("notes")["value"] == [[True, ["text/plain"]], [True, ["app/cell", "text/html", "text/plain"]]]


def test_a_field_that_filters_its_keys_takes_a_paste_once_and_one_that_blocks_them_fails(show):
    page = show(
        """<input aria-label=Digits onkeydown="return event.ctrlKey || event.metaKey || /^\\d$/.test(event.key)">
        <input aria-label=Locked onkeydown="return false">"""
    )
    page.clipboard("write", text="mine")
    assert page.act("paste", label="Digits", text="123")["value"] == "123"
    with pytest.raises(cloakctl.NoEffect, match="blocks the keys"):
        page.act("paste", label="Locked", text="secret")
    assert copied(page) == "mine"


def test_a_paste_that_opens_a_dialog_still_gives_the_clipboard_back(show):
    page = show("<input aria-label=Name onpaste=alert(1)>")
    page.clipboard("write", text="mine")
    assert page.act("paste", label="Name", text="Ada")["dialog"]["type"] == "alert"
    assert copied(page) == "mine"
