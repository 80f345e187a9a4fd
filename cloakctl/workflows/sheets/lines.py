"""A line of a table, from CSV or from a workbook."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

MAX_LINE_CHARS = 1 << 20
HEADER_WITHIN_LINES = 30

Warn = Callable[[str, str], None]  # Takes a topic, of which only the first warning is kept, and the text.


class Line(NamedTuple):
    number: int
    cells: list[str]  # Trimmed.
    is_hidden: bool = False
    merged: frozenset[int] = frozenset()  # The cells that repeat a merged cell above.


class TypedCell(str):
    """A workbook's cell that is not text. As a string, it is its plain value."""

    is_broken = False

    def text_for(self, spec: Mapping[str, Any], warn: Warn) -> str:
        """As `--set` would give it to an input of this kind."""
        return str(self) if spec["type"] == "str" else self.lower()
