"""Numbers as spreadsheets write them: `1.234,50`, `1,234.50`, `1 234,5` or `€ 12`."""

import re
import unicodedata
from collections.abc import Mapping
from typing import Any

from registry.errors import Usage

_GROUPS = {".": "[, '’]", ",": "[. '’]"}
_FORMS = {
    mark: re.compile(
        rf"(?P<whole>\d*|[1-9]\d{{0,2}}({group})(?:\d{{2,3}}\2)*\d{{3}})(?:[{mark}](?P<part>\d+))?", re.ASCII
    )
    for mark, group in _GROUPS.items()
}
_ACCOUNTING = re.compile(r"^\((.+)\)$|^(.+)-$")  # Two ways to write a negative number.
_LONGEST = 40


def readings(cell: str) -> dict[str, str]:
    """The plain number that it is, by each decimal mark with which it is one."""
    if len(cell) > _LONGEST:
        return {}
    text = "".join(char for char in unicodedata.normalize("NFKC", cell) if unicodedata.category(char) != "Sc")
    text = _ACCOUNTING.sub(r"-\1\2", text.replace("−", "-").strip())
    sign, digits = ("-" * (text[0] == "-"), text[1:].strip()) if text[:1] in ("-", "+") else ("", text)
    found = {mark: form.fullmatch(digits) for mark, form in _FORMS.items() if digits}
    return {
        mark: sign + (re.sub(r"\D", "", parts["whole"]) or "0") + (f".{parts['part']}" if parts["part"] else "")
        for mark, parts in found.items()
        if parts
    }


class NumberColumn:
    """One input's cells. `1.234` has two readings, and is taken only where the file leaves no doubt."""

    def __init__(self, spec: Mapping[str, Any], delimiter: str, marks: set[str]) -> None:
        """`marks` is shared by a file's columns: the decimal marks that numbers such as `1.234,50` have shown."""
        self._marks = marks
        self._is_number = spec["type"] in ("int", "float")
        self._is_secret = bool(spec.get("secret"))
        self._has_commas = delimiter == ";"
        self._doubtful = ""
        # A text field in which a number was typed: the site expects it in that notation.
        self._example = readings(spec["default"]) if spec["type"] == "str" and spec.get("recorded") else {}

    def plain(self, cell: str) -> str:
        found = readings(cell) if self._is_number or self._example else {}
        if not found:
            return cell
        if "," in cell and "." in cell:
            self._marks |= found.keys()
        if len(self._marks) == 1:
            found = {mark: number for mark, number in found.items() if mark in self._marks} or found
        if not self._is_number:
            return self._as_recorded(cell, found)
        if len(set(found.values())) > 1:
            self._doubtful = cell
        self._has_commas |= list(found) == [","] and "," in cell
        if self._doubtful and (self._has_commas or "," in self._doubtful):
            doubtful, self._doubtful = self._doubtful, ""
            raise self._ambiguous(doubtful)
        return next(iter(found.values()))

    def _as_recorded(self, cell: str, found: dict[str, str]) -> str:
        if len(self._example) > 1:
            if "," in cell and "." in cell:
                hint = "Write it as the site wants it typed, without a separator for thousands."
                raise Usage(f"{cell!r} would be typed into a field whose notation the recording does not show.", hint)
            return cell
        (mark,) = self._example
        if len(set(found.values())) > 1 and (mark not in cell or (mark == "." and self._has_commas)):
            raise self._ambiguous(cell)
        return found.get(mark, next(iter(found.values()))).replace(".", mark) if re.search(r"[.,]\d", cell) else cell

    def _ambiguous(self, cell: str) -> Usage:
        shown = "A secret number" if self._is_secret else repr(cell)
        return Usage(f"{shown} may or may not be in the thousands.", "Drop the separator, or add a decimal.")
