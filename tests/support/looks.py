"""A screen of one of our own pages, in both schemes, under axe-core.

$SCREENSHOTS names a folder to keep the pictures in.
"""

import os
from pathlib import Path

from tests.support.npm import NODE_MODULES

_AXE = """async () => (await axe.run()).violations.map((found) => [found.id, found.nodes.map((node) => node.html)])"""


def check_looks(view, name, full_page=False):
    if not view.evaluate("!!window.axe"):
        view.evaluate((NODE_MODULES / "axe-core/axe.min.js").read_text() + ";0")
    for scheme in ("light", "dark"):
        view.emulate_media(color_scheme=scheme)
        if folder := os.environ.get("SCREENSHOTS"):
            view.screenshot(path=Path(folder, f"{name}-{scheme}.png"), full_page=full_page)
        assert view.evaluate(_AXE) == [], (name, scheme)
    assert view.evaluate("document.documentElement.scrollWidth") <= view.viewport_size["width"]
