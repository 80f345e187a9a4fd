"""A recorded target is found again, or the replay stops. It never lands on something else."""

import pytest

from tests.support.redesigns import TASK, Design, record_task, replay_each


def button(name, key="it", more=""):
    return f"<button onclick=\"note('{key}')\" {more}>{name}</button>"


def rows(*people, tag="li"):
    return "".join(f"<{tag}><span>{who}</span> {button('Delete', who)}</{tag}>" for who in people)


def flat(*people):
    return "".join(f"<span>{who}</span>{button('Delete', who)}<br>" for who in people)


def table(*lines):
    cells = (f"<tr><td>{'<td>'.join(line[1:])}<td>{button('Pay', line[0])}" for line in lines)
    return f"<table>{''.join(cells)}</table>"


@pytest.fixture
def replay(client, record, show):
    """Record a click on the button that notes `key`, and replay only that step on another page."""

    def run(before, key, after):
        page = show(before)
        with record():
            page.act("click", selector=f"[onclick=\"note('{key}')\"]")
        click = client.skill_show("task")["steps"][-1]["cmd"]
        client.skill_save("task", steps=[[*click, "--timeout", "1"]])
        show(after)
        return client.skill_run("task", profile="shared"), page.exec("notes")["value"]

    return run


def forms(*titles):
    bodies = (f"<h2>{title}</h2>{button('Save', title[:4], f'name={title[:4]}')}" for title in titles)
    return "".join(f"<form method=dialog>{body}</form>" for body in bodies)


SAVE, TESTID = "Save draft", "data-testid=save"
FOUND = {
    "unchanged": (button(SAVE), "it", button(SAVE), []),
    "case and punctuation": (button(SAVE), "it", button(" SAVE  DRAFT… "), []),
    "restyled": (button(SAVE), "it", f"<div>{button(SAVE, more='class=x')}</div>", ["markup"]),
    "reworded, test id": (button(SAVE, more=TESTID), "it", button("Keep it", more=TESTID), ["name"]),
    "new twin, test id": (button(SAVE, more=TESTID), "it", button(SAVE, more=TESTID) + button(SAVE, "twin"), []),
    "rows shuffled": (rows("Ann", "Anna", "Bo"), "Ann", rows("Bo", "Anna", "Ann"), ["markup"]),
    "list became divs": (rows("Ann", "Bo"), "Bo", rows("Bo", "Cy", "Ann", tag="div"), ["markup"]),
    "only its row is left": (rows("Ann", "Bo", tag="div"), "Bo", rows("Bo", tag="div"), ["markup"]),
    "its row got company": (rows("Bo"), "Bo", rows("Ann", "Bo"), ["markup"]),
    "rows without elements": (flat("Ann", "Bo", "Cy"), "Bo", flat("Cy", "Ann", "Bo"), ["markup"]),
    "renumbered": (
        table(("a", "1", "Ann"), ("b", "2", "Bo")), "b", table(("b", "1", "Bo"), ("a", "2", "Ann")), ["markup"]
    ),
    "same words, other order": (
        table(("a", "Ann", "Bo"), ("b", "Bo", "Ann")), "b", table(("b", "Bo", "Ann"), ("a", "Ann", "Bo")), ["markup"]
    ),
    "section retitled": (forms("Billing", "Shipping"), "Bill", forms("Shipping", "Billing address"), ["markup"]),
    "nameless icon": (button("", more="id=go") + button("", "x"), "it", button("", more="id=go") + button("", "x"), []),
}  # fmt: skip
SHARED_NAME = button(SAVE, more="name=action") + button("Archive", "other", "name=action")
STOPPED = {
    "save never becomes delete": (button(SAVE), "it", button("Delete draft", "other"), "not_found"),
    "not even under its test id": (button(SAVE, more=TESTID), "it", button("Delete draft", more=TESTID), "not_found"),
    "nor publish": (button(SAVE, more=TESTID), "it", button("Save and publish", more=TESTID), "not_found"),
    "a toggle that is already on": (button("Follow", more=TESTID), "it", button("Unfollow", more=TESTID), "not_found"),
    "another amount": (button("Pay $1.50", more=TESTID), "it", button("Pay $150", more=TESTID), "not_found"),
    "reworded with no anchor": (button(SAVE), "it", button("Save this draft"), "not_found"),
    "an anchor that was shared": (SHARED_NAME, "it", button("Archive", "other", "name=action"), "not_found"),
    "plus is not minus": (button("+"), "it", button("-", "other"), "not_found"),
    "new twins": (button(SAVE), "it", button(SAVE) + button(SAVE, "twin"), "ambiguous"),
    "cloned twins": (button(SAVE, more=TESTID), "it", button(SAVE, more=TESTID) * 2, "ambiguous"),
    "name and anchor disagree": (
        button(SAVE, more=TESTID), "it", button(SAVE, "other") + button("Keep", more=TESTID), "ambiguous"
    ),
    "twins from the start": (button(SAVE) + button(SAVE, "twin"), "it", button(SAVE, "twin"), "ambiguous"),
    "its row is gone": (rows("Ann", "Anna"), "Ann", f"<p>Deleted Ann</p>{rows('Anna')}", "not_found"),
    "the only caption is another": (rows("Ann", tag="div"), "Ann", rows("Bo", tag="div"), "not_found"),
    "the only row is another": (rows("Ann"), "Ann", rows("Bo"), "not_found"),
    "it lost its button": (flat("Ann", "Bo", "Cy"), "Bo", f"{flat('Ann')}<span>Bo</span>{flat('Cy')}", "not_found"),
    "the reverse": (table(("a", "Ann", "Bo"), ("b", "Bo", "Ann")), "b", table(("a", "Ann", "Bo")), "not_found"),
    "its section is gone": (forms("Billing", "Shipping"), "Bill", forms("Shipping"), "not_found"),
    "named in another column": (
        table(("a", "Ann", "Cy"), ("b", "Bo", "Cy")), "a", table(("b", "Bo", "Ann"), ("c", "Di", "Cy")), "not_found"
    ),
    "a dialog about someone else": (
        f"<dialog open><h2>Delete Ann?</h2>{button('Yes')}</dialog>", "it",
        f"<dialog open><h2>Delete Bo?</h2>{button('Yes')}</dialog>", "not_found",
    ),
}  # fmt: skip


@pytest.mark.parametrize(("before", "key", "after", "changed"), FOUND.values(), ids=FOUND)
def test_the_target_is_found_again(replay, before, key, after, changed):
    run, clicked = replay(before, key, after)

    assert (run["ok"], clicked) == (True, [key]), run
    assert [what for healing in run["healed"] for what in healing["changed"]] == changed


@pytest.mark.parametrize(("before", "key", "after", "code"), STOPPED.values(), ids=STOPPED)
def test_the_replay_stops_and_lists_candidates(replay, before, key, after, code):
    run, clicked = replay(before, key, after)

    assert (run["ok"], run["failedStep"], run["code"], clicked) == (False, 1, code, [])
    assert run["candidates"] and all(candidate["ref"] for candidate in run["candidates"])


def test_a_long_task_survives_a_redesign(client, page, site):
    steps = record_task(client, page, site.page(Design().html))

    assert replay_each(client, page, site.page(Design(seed=7).html), steps) == (TASK, TASK)


def test_a_password_is_never_typed_into_a_plain_field(client, record, show, monkeypatch):
    page = show("<input type=password aria-label=Key name=key>")
    with record() as stopped:
        page.act("fill", label="Key", text="s3cret-healing")
    client.skill_save("task", steps=[[*client.skill_show("task")["steps"][-1]["cmd"], "--timeout", "1"]])
    monkeypatch.setenv(stopped["variables"][0], "s3cret-healing")
    show("<input aria-label=Key name=key>")

    assert client.skill_run("task", profile="shared")["code"] == "not_found"
    assert page.inspect("value", label="Key")["value"] == ""


def test_a_target_that_is_drawn_anew_before_the_click_is_found_again(show):
    page = show("""<div id=list><button onmousemove="list.innerHTML = fresh">Elm Books</button></div>
        <script>fresh = `<button onclick="note('new')">Elm Books</button>`</script>""")
    page.act("click", meaning={"role": "button", "name": "Elm Books"})
    assert page.exec("notes")["value"] == ["new"]
