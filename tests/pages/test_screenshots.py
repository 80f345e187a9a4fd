"""A screenshot shows the page as it is, and leaves it so."""

import subprocess

import pytest

STYLE = """<style>body { margin: 0; height: 4000px } #menu { position: absolute; left: 100px; width: 100px }
#list { display: none; height: 100px; background: #f00 }</style>"""
MENU = "<div id=menu style='top: {top}px'><div style='height: 20px'>Menu</div><div id=list></div></div>"
OPENED_BY = {
    "css": "<style>#menu:hover #list { display: block }</style>",
    "script": """<script>menu.onmouseenter = () => list.style.display = 'block';
    menu.onmouseleave = () => list.style.display = ''</script>""",
}


def colour(path, x, y):
    crop = ["ffmpeg", "-v", "error", "-i", path, "-vf", f"crop=2:2:{x}:{y}", "-f", "rawvideo", "-pix_fmt", "rgb24", "-"]
    return subprocess.run(crop, capture_output=True, check=True).stdout[:3].hex()


@pytest.mark.parametrize("top", [100, 2000])
@pytest.mark.parametrize("opener", OPENED_BY.values(), ids=OPENED_BY)
def test_a_screenshot_past_the_viewport_keeps_a_hovered_menu_open(show, tmp_path, opener, top):
    page = show(STYLE + MENU.format(top=top) + opener)
    page.act("hover", selector="#menu")
    page.act("hover", selector="#list")

    for _ in range(2):
        whole = page.screenshot(full=True, out=tmp_path / "whole.png", overwrite=True)
        part = page.screenshot(selector="#list", out=tmp_path / "part.png", overwrite=True)
        assert (colour(whole["path"], 150, top + 70), colour(part["path"], 50, 50)) == ("ff0000", "ff0000")

    assert page.is_("visible", selector="#list")["value"]
    page.act("hover", x=600, y=5)
    assert not page.is_("visible", selector="#list")["value"]
