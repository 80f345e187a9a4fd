"""Pointing at, dropping on and scrolling what is large, turned or moved by script."""

import pytest

import cloakctl
from tests.support.snapshots import lines, ref

BOARD = """<body style="margin: 0; display: flex">
<div id=src style="width: 100px; height: 30px; cursor: move">node</div>
<div id=pane style="width: 600px; height: 400px; overflow: auto"><div id=board style="width: 8000px; height: 8000px">
</div></div><script>src.onmousedown = () => false; board.onmouseup = (e) => {
  note([e.offsetX, e.offsetY]); board.append(document.createElement('i')) }</script>"""


def test_a_drop_goes_to_the_visible_part_or_to_the_point_asked_for(show):
    page = show(BOARD)
    assert "verified" not in page.act("drag", selector="#src", to="#board")
    assert page.exec("[pane.scrollLeft, pane.scrollTop]")["value"] == [0, 0]
    page.act("drag", selector="#src", to_x=350, to_y=300)
    page.act("drag", selector="#src", to="#board", to_x=5000, to_y=4000)
    middle, *points = page.exec("notes")["value"]
    assert middle == pytest.approx([300, 200], abs=12) and points == [[250, 300], [5000, 4000]]


def test_a_drop_that_leaves_no_trace_is_not_verified(show):
    assert show("<p id=a style='user-select: none'>a<p id=b>b").act("drag", selector="#a", to="#b")["verified"] is False


@pytest.mark.parametrize("turn", ["transform: rotate(180deg)", "rotate: 30deg; scale: 0.7", "transform: scaleX(-1)"])
def test_a_turned_frame_is_clicked_where_it_is_drawn(show, site, turn):
    inner = site.page(
        "<button onclick='parent.note(0)'>Decoy</button><p><button onclick='parent.note(1)'>Inner</button>"
    )
    page = show(
        f"<div style='margin: 120px; width: 400px; {turn}'><iframe src={inner} width=390 height=250></iframe></div>"
    )
    page.act("click", name="Inner")
    line = next(line for line in lines(page, boxes=True) if "Inner" in line)
    x, y, width, height = map(int, line.partition("[box=")[2].rstrip("]").split(","))
    page.act("click", x=x + width / 2, y=y + height / 2)
    assert page.exec("notes")["value"] == [1, 1]


def test_a_popover_that_follows_its_anchor_is_a_cover(show):
    page = show(
        """<body style="margin: 0"><main id=m style="height: 100vh; overflow: auto"><div style="height: 300px"></div>
        <input id=f><p><button>Upload</button><div style="height: 2000px"></div></main>
        <div id=pop role=dialog aria-label=Calendar style="position: fixed; left: 0; width: 200px; height: 100px"></div>
        <script>(m.onscroll = () => (pop.style.top = f.getBoundingClientRect().bottom + 'px'))()</script>"""
    )
    with pytest.raises(cloakctl.Covered, match="Calendar"):
        page.act("click", name="Upload", timeout=3)
    assert page.exec("m.scrollTop")["value"] == 0


def test_scroll_takes_a_position_with_a_target(show):
    page = show("<div id=list style='height: 300px; overflow: auto'><div style='height: 9000px'>Rows</div></div>")
    assert page.act("scroll", selector="#list", y=3000)["scrolled"] == {"x": 0, "y": 3000, "dx": 0, "dy": 3000}
    assert page.exec("list.scrollTop")["value"] == 3000


@pytest.mark.parametrize(
    ("draw", "scrolled"),
    [("rows.style.translate = `0 ${-at}px`", {"x": 0, "y": 300, "dx": 0, "dy": 300}), ("list.textContent = at", None)],
)
def test_a_list_that_only_hears_the_wheel(show, draw, scrolled):
    page = show(
        f"""<div id=list style="height: 300px; overflow: hidden">
        <div id=rows style="height: {9000 if scrolled else 9}px">
        Rows</div></div><div style="height: 5000px"></div>
        <script>at = 0; list.onwheel = (e) => {{ e.preventDefault(); at += e.deltaY; {draw} }}</script>"""
    )
    result = page.act("scroll", ref=ref(page, "[scrollable]"), dy=300)
    assert page.exec("[at, scrollY]")["value"] == [300, 0]
    assert result["scrolled"] == scrolled if scrolled else result["verified"] is False


def test_a_clipped_card_leaves_the_scrolling_to_its_page(show):
    page = show(
        "<div id=card style='height: 50px; overflow: hidden'><p style='height: 99px'>a</div><p style='height: 5000px'>"
    )
    assert page.act("scroll", selector="#card", dy=250)["scrolled"]["y"] == 250 == page.exec("scrollY")["value"]


def test_a_canvas_is_clicked_through_its_own_event_layer(show):
    page = show(
        """<div style="position: relative; width: 300px"><canvas style="display: block"></canvas>
        <div style="position: absolute; inset: 0" onclick="note([event.offsetX, event.offsetY])"></div></div>"""
    )
    assert page.act("click", role="canvas", x=40, y=30)["verified"] is False
    assert page.exec("notes")["value"] == [[40, 30]]
