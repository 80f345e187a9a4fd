"""A page's characters as lines of text that keep their columns, as `pdftotext -layout` gives them.

In the order that a PDF draws them, a table loses its empty cells, and may even come column by column.
"""

import statistics
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

_SKEW_DEGREES = 10
_MAX_COLUMNS = 300
# In heights of the text:
_SAME_LINE = 0.45
_WORD_GAP = 0.1
_CELL_GAP = 0.7
_PARAGRAPH_GAP = 2.0


class Glyph(NamedTuple):
    char: str
    after_space: bool
    angle: float
    origin: tuple[float, float]
    box: tuple[float, float, float, float]  # Left, bottom, right, top.


@dataclass
class _Run:
    """Words that belong together, such as a cell's, turned so that they read from left to right."""

    text: str
    left: float
    right: float
    baseline: float
    height: float


def lay_out(glyphs: Iterable[Glyph]) -> str:
    """Text that is turned another way than most, such as a watermark, comes after the rest."""
    by_turns: dict[int | None, list[Glyph]] = defaultdict(list)
    for glyph in glyphs:
        turns = round(glyph.angle / 90)
        by_turns[turns % 4 if abs(glyph.angle - turns * 90) < _SKEW_DEGREES else None].append(glyph)
    return "\n\n".join(
        "".join(" " * glyph.after_space + glyph.char for glyph in group).strip()
        if quarter is None
        else _grid(_lines(_runs(group, quarter)))
        for quarter, group in sorted(by_turns.items(), key=lambda item: -len(item[1]))
    )


def _runs(glyphs: list[Glyph], turns: int) -> list[_Run]:
    runs: list[_Run] = []
    for char, after_space, _, (x, y), (left, bottom, right, top) in glyphs:
        for _ in range(turns):
            x, y, left, bottom, right, top = y, -x, bottom, -right, top, -left
        run = runs[-1] if runs else None
        if (
            run
            and abs(y - run.baseline) <= run.height * _SAME_LINE
            and max(left - run.right, run.left - right) <= run.height * _CELL_GAP
        ):
            run.text += " " * after_space + char
            run.left, run.right = min(left, run.left), max(right, run.right)
        else:
            runs.append(_Run(char, left, right, y, max(top - bottom, 1)))
    return runs


def _lines(runs: list[_Run]) -> list[list[_Run]]:
    lines: list[list[_Run]] = []
    for run in sorted(runs, key=lambda run: -run.baseline):
        if lines and lines[-1][0].baseline - run.baseline <= min(run.height, lines[-1][0].height) * _SAME_LINE:
            lines[-1].append(run)
        else:
            lines.append([run])
    return [_joined(line) for line in lines]


def _joined(line: list[_Run]) -> list[_Run]:
    """Neighbours need not have been drawn one after the other."""
    first, *rest = sorted(line, key=lambda run: run.left)
    joined = [first]
    for run in rest:
        last = joined[-1]
        gap = (run.left - last.right) / last.height
        if -_CELL_GAP < gap <= _CELL_GAP:
            last.text += " " * (gap > _WORD_GAP) + run.text
            last.right = max(last.right, run.right)
        else:
            joined.append(run)
    return joined


def _grid(lines: list[list[_Run]]) -> str:
    runs = [run for line in lines for run in line]
    margin = min(run.left for run in runs)
    # Narrower than most characters, so that a long cell seldom pushes the next out of its column.
    narrow = 0.9 * statistics.median((run.right - run.left) / len(run.text) for run in runs)
    width = max(narrow, (max(run.left for run in runs) - margin) / _MAX_COLUMNS, 0.1)
    rows, above = [], None
    for line in lines:
        if above and above.baseline - line[0].baseline > line[0].height * _PARAGRAPH_GAP:
            rows.append("")
        row, above = "", line[0]
        for run in line:
            row = (row + "  " * bool(row)).ljust(round((run.left - margin) / width)) + run.text
        rows.append(row)
    return "\n".join(rows)
