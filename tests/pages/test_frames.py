import pytest

import cloakctl
from tests.support.snapshots import lines, ref

LEVEL = """<input aria-label="Field {0}"><button
  onclick="this.after('got ' + this.previousSibling.value)">Go {0}</button>"""


def nested(site):
    inner = site.page("<div style='height:900px'></div>" + LEVEL.format(3))
    middle = site.page(
        f"{LEVEL.format(2)}<div style='height:700px'></div><iframe name=deep src={inner}></iframe>", other_site=True
    )
    frame = f"<iframe name=mid src={middle} width=500 height=400></iframe>"
    return f"{LEVEL.format(1)}<div style='height:2000px'></div>{frame}"


def test_fill_and_click_at_each_level_of_cross_site_frames(show, site):
    page = show(nested(site))
    for level in (3, 1, 2):
        page.act("fill", ref=ref(page, f"'Field {level}'"), text=f"v{level}")
        assert f"got v{level}" in page.act("click", ref=ref(page, f"'Go {level}'"))["changes"]
    assert "got v3" in page.read(format="text")["content"]


def test_frame_flag_and_selection_scope_a_verb(show, site):
    page = show(nested(site))
    assert page.exec("location.hostname", frame="mid")["value"] == "localhost"
    assert [frame["name"] for frame in page.frames()["frames"]] == ["", "mid", "deep"]
    page.frames("select", "deep")
    assert [line for line in lines(page) if "Field" in line] == [f"- textbox 'Field 3' [ref={ref(page, 'Field 3')}]"]
    page.frames("select", "main")
    assert page.inspect("count", role="textbox")["value"] == 3
    with pytest.raises(cloakctl.NotFound):
        page.snapshot(frame="nowhere")


def test_a_cover_in_the_parent_page_protects_a_frame(show, site):
    framed = site.page("<button onclick='this.after(`hit`)'>Pay</button>", other_site=True)
    page = show(f"<iframe src={framed}></iframe><div id=veil style='position:fixed;inset:0'></div>")
    with pytest.raises(cloakctl.Covered, match="div#veil"):
        page.act("click", role="button", name="Pay", timeout=2)
    assert "hit" not in page.read(format="text")["content"]
