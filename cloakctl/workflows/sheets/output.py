"""Writing a table as .csv or .xlsx, so that no text in it becomes a formula."""

import codecs
import csv
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import orjson

from cloakctl.contract.extras import needs_extra
from registry.errors import TooLarge
from registry.files import atomic_file

MAX_ROWS = 1_048_575  # Excel's limits. The header takes a row.
MAX_CELL_CHARS = 32_767
_MAX_EXACT = 10**15
_CUT = "… [cut]"
_FORMULA = re.compile(r"[\t\r]|\s*[-=+@＝＋－＠]")
_NEGATIVE_NUMBER = re.compile(r"-\d[\d.,]*")
# What XML cannot hold or would change, and what would be read as the escape for that.
_UNSTORABLE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_SAMPLED_ROWS = 50
_WIDTHS = range(9, 61)

Table = Iterator[list[Any]]


def _flat(value: Any) -> Any:
    return orjson.dumps(value).decode() if isinstance(value, dict | list) else value


def _csv_cell(value: Any) -> Any:
    if isinstance(value := _flat(value), bool):
        return str(value).lower()
    is_formula = isinstance(value, str) and _FORMULA.match(value) and not _NEGATIVE_NUMBER.fullmatch(value)
    return f"'{value}" if is_formula else value


def _escaped(text: str) -> str:
    return _UNSTORABLE.sub(lambda found: f"_x{ord(found[0]):04X}_", text)


class SheetWriter:
    def __init__(self, path: Path, row_count: int) -> None:
        """It refuses now, before any row runs, what it could not write afterwards."""
        self.path = path
        self._is_xlsx = path.suffix.lower() == ".xlsx"
        self._cut_cells = 0
        if self._is_xlsx:
            with needs_extra("xlsx", "Writing an .xlsx file"):
                import openpyxl  # noqa: F401
            if row_count > MAX_ROWS:
                raise TooLarge(f"An .xlsx file holds at most {MAX_ROWS:,} rows.", "Name a .csv file as --out.")

    def write(self, table: Table) -> list[str]:
        """Returns warnings."""
        with atomic_file(self.path) as file:
            (self._write_xlsx if self._is_xlsx else self._write_csv)(file, table)
        cut = f"{self._cut_cells} of its cells were cut to {MAX_CELL_CHARS:,} characters, which is Excel's limit."
        return [f"{self.path}: {cut} The `record` has them whole."] if self._cut_cells else []

    def _write_csv(self, file: BinaryIO, table: Table) -> None:
        # Without the byte order mark, Excel reads it in the system's code page.
        writer = csv.writer(codecs.getwriter("utf-8-sig")(file), quoting=csv.QUOTE_NONNUMERIC)
        writer.writerows(map(_csv_cell, row) for row in table)

    def _write_xlsx(self, file: BinaryIO, table: Table) -> None:
        from openpyxl import Workbook
        from openpyxl.cell import WriteOnlyCell
        from openpyxl.styles import Font
        from openpyxl.utils import get_column_letter

        book = Workbook(write_only=True)
        sheet = book.create_sheet("Results")

        def cell(value: Any) -> Any:
            if isinstance(value, int) and abs(value) >= _MAX_EXACT:
                value = str(value)
            if not isinstance(value := _flat(value), str):
                return value
            made = WriteOnlyCell(sheet, self._stored_text(value))
            made.data_type = "s"  # openpyxl takes `=1+1` for a formula, and `#N/A` for an error.
            if _FORMULA.match(value):
                made.quotePrefix = True  # So it stays text when someone edits the cell.
            return made

        head = list(itertools.islice(table, _SAMPLED_ROWS))
        for number, column in enumerate(zip(*head, strict=True), 1):
            width = max(_WIDTHS[0], *(len(str(value)) + 4 for value in column))
            sheet.column_dimensions[get_column_letter(number)].width = min(width, _WIDTHS[-1])
        sheet.freeze_panes = "A2"
        titles = list(map(cell, head[0]))
        for title in titles:
            title.font = Font(name="Calibri", size=11, bold=True)
        sheet.append(titles)
        count = 1
        for row in itertools.chain(head[1:], table):
            sheet.append(list(map(cell, row)))
            count += 1
        sheet.auto_filter.ref = f"A1:{get_column_letter(len(titles))}{count}"
        book.save(file)

    def _stored_text(self, text: str) -> str:
        """Excel counts in UTF-16."""
        units = _escaped(text).encode("utf-16-le")
        if len(units) <= 2 * MAX_CELL_CHARS:
            return units.decode("utf-16-le")
        self._cut_cells += 1
        return units[: 2 * (MAX_CELL_CHARS - len(_CUT))].decode("utf-16-le", "ignore") + _CUT
