"""The peers' figures as an SVG bar chart. Each row has a scale of its own."""

from html import escape
from typing import NamedTuple

COLOURS = ("#1f63e0", "#8a94a6", "#c3c9d4")
LABEL_WIDTH, BAR_WIDTH, BAR_HEIGHT, GAP = 230, 430, 15, 14


class Row(NamedTuple):
    label: str
    values: list[float]  # In the order of the tools; the last may be missing.
    unit: str
    limit: float


def draw(tools: list[str], rows: list[Row]) -> str:
    shapes, y = [], 40

    def bar(x: float, top: float, width: float, colour: str, text: str) -> None:
        shapes.append(f'<rect x="{x}" y="{top}" width="{width:.0f}" height="{BAR_HEIGHT - 2}" fill="{colour}"/>')
        shapes.append(f'<text x="{x + width + 6:.0f}" y="{top + 11}">{escape(text)}</text>')

    shapes.append('<text x="12" y="23">Shorter is better</text>')
    for index, (tool, colour) in enumerate(zip(tools, COLOURS, strict=False)):
        bar(LABEL_WIDTH + 140 * index, 12, 13, colour, tool)
    for row in rows:
        shapes.append(f'<text x="12" y="{y + 11}" font-weight="600">{escape(row.label)}</text>')
        for value, colour in zip(row.values, COLOURS, strict=False):
            bar(LABEL_WIDTH, y, BAR_WIDTH * value / max(row.values), colour, f"{value:,.0f}{row.unit}")
            y += BAR_HEIGHT
        y += GAP
    head = f'<svg xmlns="http://www.w3.org/2000/svg" width="750" height="{y}" font-family="sans-serif" font-size="12">'
    return "\n".join((head, '<rect width="100%" height="100%" fill="#fff"/>', *shapes, "</svg>\n"))
