"""With the recorded record gone, a replay takes no other that looks like it."""

import pytest

NOTING = "<script>notes = []; note = (x) => notes.push(x)</script>"


def table(head, *rows):
    return f"<table><thead><tr><th>{'<th>'.join(head)}<tbody>{''.join(f'<tr>{row}' for row in rows)}</table>"


def delete(key):
    return f"<td><button onclick=\"note('{key}')\">Delete</button>"


def users(*names):
    return table(("User", ""), *(f"<td>{name}{delete(name)}" for name in names))


def links(*names):
    return "".join(f"<p><a href='#{name}' onclick=\"note('{name}')\">{name}</a>" for name in names)


def spanned(**groups):
    rows = (
        f"<td rowspan={len(owners)}>{name}" * (not at) + f"<td>{owner}{delete(name + owner)}"
        for name, owners in groups.items()
        for at, owner in enumerate(owners)
    )
    return table(("Name", "Owner", ""), *rows)


def cells(team, owner):
    def cell(column, text):
        return f"<td><span onclick=\"note('{column}')\">{text}</span>"

    return table(("Name", "Team", "Owner"), f"<td>Ann{cell('team', team)}{cell('owner', owner)}")


def rights(*columns):
    boxes = "".join(f"<td><input type=checkbox onclick=\"note('{column}')\">" for column in columns)
    return table(("Name", *columns), f"<td>Ann{boxes}")


def tree(**groups):
    def group(parent, names):
        items = "".join(f"<div role=treeitem onclick=\"note('{parent}')\">{name}</div>" for name in names)
        return f"<div role=treeitem>{parent}</div><div role=group>{items}</div>"

    return f"<div role=tree>{''.join(group(*each) for each in groups.items())}</div>"


# What is clicked; the page as it was recorded; one that still has the target; and ones that have only a look-alike.
CASES = {
    "marks in a row": (
        {"name": "Delete", "nth": 0},
        users("ann.lee", "bob"),
        users("annlee", "<mark>ann</mark>.lee", "bob").replace("note('<mark>ann</mark>", "note('ann"),
        [users(other, "bob") for other in ("annlee", "ann-lee", "ann lee")],
    ),
    "marks in a link": (
        {"name": "ann.lee"},
        links("ann.lee", "bob"),
        links("annlee", "ann.lee"),
        [links("ann_lee"), links("Ann.Lee")],
    ),
    "a spanning cell": (
        {"name": "Delete", "nth": 1},
        spanned(Ann=["Zed", "Yan"], Bob=["Xi"]),
        spanned(Ann=["Yan"], Bob=["Xi", "Yan"]),
        [spanned(Ann=["Zed"], Bob=["Xi", "Yan"]), spanned(Ann=["Zed"], Yan=["Wu"])],
    ),
    "another column": ({"name": "Sales"}, cells("Sales", "Zed"), cells("Sales", "Sales"), [cells("Ops", "Sales")]),
    "a column that has gone": (
        {"role": "checkbox", "nth": 1},
        rights("Read", "Write"),
        rights("Write", "Read").replace("<th>Write", "<th>Write (2)"),
        [rights("Read")],
    ),
    "another parent": (
        {"name": "Bob"},
        tree(Sales=["Ann"], Ops=["Bob"]),
        tree(Sales=["Bob", "Cy"], Ops=["Di", "Bob"]),
        [tree(Sales=["Bob"], Ops=["Di"])],
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_a_replay_finds_its_record_or_stops(client, record, page, site, case):
    target, recorded, kept, others = CASES[case]
    with record():
        page.navigate(site.route("/list", NOTING + recorded))
        page.act("click", **target, timeout=3)
    meant = page.exec("notes")["value"]

    for html, noted in ((kept, meant), *((other, []) for other in others)):
        site.route("/list", NOTING + html)
        assert client.skill_run("task", profile="shared")["ok"] is bool(noted), html
        assert meant and page.exec("notes")["value"] == noted
