"""AG Grid draws a row with pinned columns in several parts. It is one record all the same."""

import json
import re

import pytest

import cloakctl
from tests.support.npm import serve
from tests.support.snapshots import outline, refs

ANN, BOB, DEE = {"name": "Ann", "role": "Admin"}, {"name": "Bob", "role": "Editor"}, {"name": "Dee", "role": "Editor"}


@pytest.fixture(params=["", "right"])
def grid(request, site):
    library = serve(site, "ag-grid-community/dist/ag-grid-community.min.js")
    return lambda *rows: site.route(
        "/people",
        f"""<script src={library}></script><div id=host class=ag-theme-quartz style="height: 300px"></div><script>
        deleted = [];
        const cellRenderer = (cell) => Object.assign(document.createElement('button'),
            {{textContent: 'Delete', onclick: () => deleted.push(cell.node.data.name)}});
        grid = agGrid.createGrid(host, {{rowData: {json.dumps(rows)}, columnDefs: [{{field: 'name', pinned: 'left'}},
            {{field: 'role'}}, {{cellRenderer, pinned: '{request.param}' || null}}]}})</script>""",
    )


def bobs_button(page):
    page.wait(text="Delete")
    return refs(page, "button 'Delete'")[1]


def test_a_replay_knows_a_row_by_its_pinned_cell(client, record, page, grid):
    with record():
        page.navigate(grid(ANN, BOB))
        page.act("click", ref=bobs_button(page))

    for rows, deleted in (((ANN, DEE), []), ((DEE, ANN, BOB), ["Bob"])):
        grid(*rows)
        assert client.skill_run("task", profile="shared")["ok"] is bool(deleted)
        assert page.exec("deleted")["value"] == deleted


def test_a_snapshot_and_a_ref_have_the_whole_row(page, grid):
    page.navigate(grid(ANN, BOB))
    button = bobs_button(page)
    assert re.findall(r"row '(\w+\|\w+)'.*\n.*button 'Delete'", outline(page)) == ["Ann|Admin", "Bob|Editor"]

    page.exec("grid.getDisplayedRowAtIndex(1).setDataValue('name', 'Dee')")
    with pytest.raises(cloakctl.StaleRef):
        page.act("click", ref=button)
