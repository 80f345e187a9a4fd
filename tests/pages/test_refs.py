"""A ref means one thing, or it is refused."""

import pytest

import cloakctl
from tests.support.snapshots import ref, refs

# A list that keeps its nodes and rewrites their text, as virtual lists and keyless frameworks do.
REUSING = """<div id=list></div><script>
function render(names) {
  while (list.children.length < names.length) list.insertAdjacentHTML('beforeend', `ROW`);
  while (list.children.length > names.length) list.lastElementChild.remove();
  names.forEach((name, index) => {
    const row = list.children[index];
    row.querySelector('.name').textContent = name;
    row.querySelector('button').onclick = () => note(name);
  });
}
render(['Ada', 'Bob', 'Cy']);
</script>"""
ROWS = {
    "list item": "<li><span class=name></span> <button>Delete</button></li>",
    "plain div": "<div><b class=name></b><div><button>Delete</button></div></div>",
    "card": "<div class=card><h3 class=name></h3><p>Same text</p><button aria-label=Delete>x</button></div>",
    "table": "<table><tr><td class=name><td>Active<td><button>Delete</button></table>",
}


def notes(page):
    return page.exec("notes")["value"]


def test_a_button_that_changed_its_meaning_is_refused(show):
    page = show("<button id=b onclick='note(innerText)'>Save draft</button>")
    old = ref(page, "Save draft")
    page.exec("b.innerText = 'Delete account'")
    page.snapshot()
    with pytest.raises(cloakctl.StaleRef, match=r"was button 'Save draft'.*is now button 'Delete account'") as caught:
        page.act("click", ref=old)
    assert notes(page) == []
    page.act("click", ref=caught.value.details["now"]["ref"])
    assert notes(page) == ["Delete account"]


@pytest.mark.parametrize("row", ROWS.values(), ids=ROWS)
def test_a_reused_row_is_refused_and_says_what_it_became(show, row):
    page = show(REUSING.replace("ROW", row))
    ada, bob, _ = refs(page, "button 'Delete'")
    page.exec("render(['Ada', 'Cy', 'Bob'])")
    with pytest.raises(cloakctl.StaleRef, match=r"Bob.*is now .*Cy"):
        page.act("click", ref=bob)
    page.act("click", ref=ada)
    assert notes(page) == ["Ada"]


def test_the_last_row_left_is_still_told_from_the_one_it_replaced(show):
    page = show(REUSING.replace("ROW", ROWS["plain div"]))
    ada = refs(page, "button 'Delete'")[0]
    page.exec("render(['Cy'])")
    page.snapshot()
    with pytest.raises(cloakctl.StaleRef):
        page.act("click", ref=ada)


def test_rows_that_differ_only_by_a_number_are_told_apart(show):
    page = show(REUSING.replace("ROW", ROWS["table"]))
    page.exec("render(['1001', '1002', '1003'])")
    first = refs(page, "button 'Delete'")[0]
    page.exec("render(['1002', '1003'])")
    with pytest.raises(cloakctl.StaleRef):
        page.act("click", ref=first)


@pytest.mark.parametrize("event", ["mouseover", "mousemove", "mousedown"])
def test_a_change_under_the_pointer_at_the_last_moment_is_caught(show, event):
    page = show(f"<button on{event}='innerText = `Delete account`' onclick='note(innerText)'>Save draft</button>")
    with pytest.raises(cloakctl.StaleRef):
        page.act("click", ref=ref(page, "Save draft"))
    assert notes(page) == []


def test_unrelated_changes_leave_a_ref_good(show):
    row = "<tr><td>{0}<td class=age>2 min ago<td><button onclick='note(`{0}`)'>Open</button>"
    page = show(f"<p id=clock>10:00:00</p><table><tbody id=rows>{row.format('Ada')}{row.format('Bob')}</table>")
    before = refs(page, "button 'Open'")
    page.exec(
        """clock.innerText = '10:00:01'; for (const age of document.querySelectorAll('.age')) age.innerText =
        '3 min ago';
        rows.append(rows.firstElementChild); rows.insertAdjacentHTML('afterbegin', arg)""",
        arg=row.format("Cy"),
    )
    new, *moved = refs(page, "button 'Open'")
    assert moved == before[::-1] and new not in before
    for one in before:
        page.act("click", ref=one)
    assert notes(page) == ["Ada", "Bob"]


def test_a_rows_own_counter_does_not_spoil_its_button(show):
    row = "<li>{} <span>1</span> <button onclick='previousElementSibling.innerText++'>More</button>"
    page = show(f"<ul>{row.format('Tea')}{row.format('Milk')}</ul>")
    more = refs(page, "More")[1]
    for _ in range(2):
        page.act("click", ref=more)
    assert page.inspect("text", selector="li", nth=1)["value"] == "Milk 3 More"


def test_refs_belong_to_their_page_and_tab_and_are_never_reissued(show):
    page = show("<input aria-label=Search>")
    old, first_tab = ref(page, "Search"), page.identify()["tab"]
    page.tabs("new")
    show("<input aria-label=Amount>")
    assert ref(page, "Amount") != old
    with pytest.raises(cloakctl.StaleRef, match="another tab"):
        page.act("fill", ref=old, text="500")
    page.navigate(reload=True, tab=first_tab)
    with pytest.raises(cloakctl.StaleRef, match="earlier page"):
        page.act("fill", ref=old, text="500", tab=first_tab)
    with pytest.raises(cloakctl.NotFound):
        page.act("click", ref="e99999999")
    assert page.inspect("value", label="Amount")["value"] == ""


def test_a_twin_that_replaces_an_element_does_not_inherit_its_ref(show):
    page = show("<div id=box><button>Pay</button></div>")
    old = ref(page, "Pay")
    page.exec("box.innerHTML = box.innerHTML")
    with pytest.raises(cloakctl.StaleRef, match="left the page"):
        page.act("click", ref=old)


def test_each_kind_of_target_finds_its_element_and_twins_are_listed(show):
    page = show(
        """<label>Email <input id=a placeholder='you@…' data-testid=mail></label><button hidden>Save</button>
        <button>Save</button><button>Save all</button><ul><li>Ada <a href=#1>Edit</a><li>Bob <a href=#2>Edit</a></ul>"""
    )
    field = ref(page, "Email")
    for target in (
        {"label": "email"},
        {"placeholder": "you@…"},
        {"testid": "mail"},
        {"selector": "#a"},
        {"ref": f"@{field}"},
    ):
        assert page.act("focus", **target)["focused"] == field
    assert page.act("hover", role="button", name="save")["element"] == "button 'Save'"
    with pytest.raises(cloakctl.Ambiguous) as caught:
        page.act("click", has_text="Edit")
    assert [match["row"] for match in caught.value.details["matches"]] == ["Ada", "Bob"]
    assert page.act("click", has_text="Edit", nth=-1)["url"].endswith("#2")
    assert [match["name"] for match in page.find(role="link")["matches"]] == ["Edit", "Edit"]
    with pytest.raises(cloakctl.NotFound):
        page.act("click", role="button", name="Sav", timeout=2)


@pytest.mark.parametrize("change", ["h.innerText = 'Bob'", "h.outerHTML = '<h1>Bob</h1>'; location.hash = '/bob'"])
def test_a_lone_button_is_refused_once_its_page_shows_another_record(show, change):
    page = show(
        """<nav><button>Menu</button></nav><main><div><h1 id=h>Ada (2)</h1></div><p>Details</p>
        <div><button onclick='note(1)'>Delete user</button></div><a href=#top>Top</a></main>"""
    )
    delete, others = ref(page, "Delete user"), [ref(page, "Menu"), ref(page, "Top")]
    page.exec("h.innerText = 'Ada (3)'")
    page.act("hover", ref=delete)
    page.exec(change)
    with pytest.raises(cloakctl.StaleRef, match=r"Ada.*is now .*Bob"):
        page.act("click", ref=delete)
    assert notes(page) == [] and [page.act("hover", ref=one)["hovered"] for one in others] == others


def test_a_reused_dialog_is_refused_once_it_asks_something_else(show):
    page = show("<dialog open><h2>Are you sure?</h2><p id=q>Delete test.txt?</p><button>Confirm</button></dialog>")
    old = ref(page, "Confirm")
    page.exec("q.innerText = 'Delete thesis.doc?'")
    with pytest.raises(cloakctl.StaleRef, match="thesis"):
        page.act("click", ref=old)


def test_what_our_own_pointer_brings_out_is_no_change(show):
    row = "<li onclick='note(`{0}`)'>Mail from {0} <i>Monday</i> <b>Archive</b> <button>Open</button>"
    style = "<style>b, li:hover i { display: none } li:hover b { display: inline }</style>"
    page = show(f"{style}<ul>{row.format('Ada')}{row.format('Bob')}</ul>")
    ada, bobs_button = ref(page, "listitem 'Mail from Ada"), refs(page, "button 'Open'")[1]
    for one in (ada, ada, bobs_button):
        page.act("click", ref=one)
    assert notes(page) == ["Ada", "Ada", "Bob"]


RECORD = """<nav><b id=crumb>Ada</b><button>Menu</button></nav><p>Editing <b id=who>Ada</b></p>
<button onclick='note(1)'>Delete</button> <button onclick='turn(`Cy`)'>Next</button>
<script>function turn(name) { who.innerText = crumb.innerText = name; history.pushState(0, '', PLACE) }</script>"""


@pytest.mark.parametrize("place", ["'/user/' + name", "'#/user/' + name"])
def test_with_no_heading_the_address_and_the_words_before_tell_of_another_record(show, place):
    page = show(RECORD.replace("PLACE", place))
    menu, delete, following = (ref(page, name) for name in ("Menu", "Delete", "Next"))
    page.exec("history.pushState(0, '', '/moved')")
    page.act("hover", ref=delete)
    page.act("click", ref=following)
    with pytest.raises(cloakctl.StaleRef, match=r"Editing Ada.*is now .*Editing Cy"):
        page.act("click", ref=delete)
    assert notes(page) == [] and [page.act("hover", ref=one)["hovered"] for one in (menu, following)]
