"""The profile's clipboard."""

import pytest

import cloakctl
from cloakctl.core.untrusted import unfence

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
