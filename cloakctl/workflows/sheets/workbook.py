"""An .xlsx file's sheets, as lines of cells, in flat memory.

openpyxl parses the file. Its parts are driven from here, since `load_workbook(read_only=True)` keeps every shared
string in memory, shows neither merged cells nor hidden rows, and gives None for a formula that was never calculated.
"""

import contextlib
import functools
import itertools
import sqlite3
import tempfile
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson
from lxml import etree
from openpyxl.cell.text import Text
from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.numbers import BUILTIN_FORMATS_MAX_SIZE
from openpyxl.styles.stylesheet import apply_stylesheet
from openpyxl.utils.cell import get_column_letter, range_boundaries
from openpyxl.utils.datetime import MAC_EPOCH
from openpyxl.utils.escape import unescape
from openpyxl.worksheet._reader import FORMULA_TAG, ROW_TAG, WorkSheetParser
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS

from cloakctl.workflows.sheets.cells import UNCALCULATED, typed_cell
from cloakctl.workflows.sheets.file_type import MAX_UNPACKED_BYTES, SAVE_AS_XLSX, require_xlsx
from cloakctl.workflows.sheets.lines import MAX_LINE_CHARS, Line
from cloakctl.workflows.sheets.number_formats import NumberFormat, builtin_format
from registry.errors import BadFormat, TooLarge

_MAX_CELLS = 100_000_000  # Rows in use times columns in use.
_STRING_TAG, _MERGE_TAG = (f"{{{SHEET_MAIN_NS}}}{name}" for name in ("si", "mergeCell"))
# What zipfile, the XML parsers and openpyxl's models raise on a damaged file.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, SyntaxError, LookupError, ValueError, TypeError, RuntimeError)

# A cell that holds something: its column and text, or its column, value, type and style.
Stored = list[Any]


@dataclass(frozen=True)
class Sheet:
    name: str
    part: str
    is_hidden: bool


def _text(stored: str) -> str:
    """XML cannot hold a control character, so a workbook writes it as `_x000D_`, and an emoji may be two of those."""
    if "_x" in stored:
        stored = unescape(stored).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return stored.strip()


class _SharedStrings:
    """In a temporary database, since a sheet may have as many of them as it has cells."""

    def __init__(self, items: Iterator[Any], held: contextlib.ExitStack) -> None:
        self._db = held.enter_context(contextlib.closing(sqlite3.connect("")))
        self._db.execute("CREATE TABLE strings (id INTEGER PRIMARY KEY, text)")
        self._db.executemany("INSERT INTO strings VALUES (?, ?)", enumerate(Text.from_tree(i).content for i in items))

    def __getitem__(self, index: int) -> str:
        for (text,) in self._db.execute("SELECT text FROM strings WHERE id = ?", (index,)):
            return str(text)
        raise ValueError(f"shared string {index} is missing")


class Workbook:
    def __init__(self, path: Path, held: contextlib.ExitStack) -> None:
        """`held` closes its files."""
        self._path = path
        self._held = held
        with self._reading():
            reader: Any = ExcelReader(held.enter_context(path.open("rb")), read_only=True, keep_links=False)
            self._archive: zipfile.ZipFile = reader.archive
            require_xlsx(path, self._archive.infolist())
            reader.read_manifest()
            reader.read_workbook()
            apply_stylesheet(self._archive, book := reader.wb)
            self.sheets = [
                Sheet(_text(sheet.name), link.target, sheet.state != "visible")
                for sheet, link in reader.parser.find_sheets()
                if link.Type.endswith("/worksheet")
            ]
            own = dict(enumerate(map(NumberFormat, book._number_formats), BUILTIN_FORMATS_MAX_SIZE))
            self._formats = [own.get(style.numFmtId) or builtin_format(style.numFmtId) for style in book._cell_styles]
            self._is_1904 = book.epoch == MAC_EPOCH
            # openpyxl's model reads this as true when it is absent.
            self._awaits_calculation = b'fullCalcOnLoad="1"' in self._archive.read(reader.parser.workbook_part_name)
            strings = reader.package.find(SHARED_STRINGS)
            items = self._elements(strings.PartName[1:], _STRING_TAG) if strings else iter(())
            self._strings = _SharedStrings(items, held)
        if not self.sheets:
            raise BadFormat(f"{path} has no worksheet, or was saved as Strict Open XML.", SAVE_AS_XLSX)

    @contextlib.contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            with warnings.catch_warnings(action="ignore"):  # They are about what saving it would lose.
                yield
        except (*_DAMAGE, OSError) as error:
            if isinstance(error, OSError) and error.errno:
                raise
            hint = "Download or save it again. A spreadsheet program may be able to repair it."
            raise BadFormat(f"{self._path} is damaged or cut short: {error!s:.200}.", hint) from None

    def _elements(self, part: str, *tags: str) -> Iterator[Any]:
        """Only one is in memory at a time."""
        with self._archive.open(part) as file:
            for _, element in etree.iterparse(file, tag=tags, resolve_entities=False, remove_comments=True):
                yield element
                element.clear()
                element.getparent().remove(element)

    def _rows(self, sheet: Sheet, merged: list[str]) -> Iterator[tuple[int, bool, list[Stored]]]:
        """Those that hold something. The ranges of merged cells, which come last, are added to `merged`."""
        parser = WorkSheetParser(None, self._strings, data_only=True)
        for element in self._elements(sheet.part, ROW_TAG, _MERGE_TAG):
            if element.tag == _MERGE_TAG:
                merged.append(element.attrib["ref"])
                continue
            number, parsed = parser.parse_row(element)
            parser.row_dimensions.clear()
            pairs = zip(parsed, element, strict=True)
            cells = [[cell["column"], *stored] for cell, node in pairs if (stored := self._stored(cell, node))[0]]
            if sum(len(cell[1]) for cell in cells) > MAX_LINE_CHARS:
                raise TooLarge(f"{self._path} has a row of over {MAX_LINE_CHARS:,} characters.", "Shorten it.")
            if cells:
                yield number, element.get("hidden") in ("1", "true"), cells

    def _stored(self, cell: dict[str, Any], node: Any) -> Stored:
        value, kind = cell["value"], cell["data_type"]
        if kind in ("s", "str", "inlineStr"):
            return [_text(value or "")]
        # Libraries that cannot calculate write no value, or 0, and ask Excel to calculate when it opens the file.
        if (value is None or (value == 0 and self._awaits_calculation)) and node.find(FORMULA_TAG) is not None:
            return ["=", UNCALCULATED, 0]
        return ["" if value is None else str(value), kind, cell["style_id"] or 0]

    def head(self, sheet: Sheet, count: int) -> list[list[str]]:
        """The texts in its first rows."""
        with self._reading():
            return [[cell[1] for cell in cells] for *_, cells in itertools.islice(self._rows(sheet, []), count)]

    def load(self, sheet: Sheet) -> "SheetLines":
        """Its merged cells are listed after its rows, so the rows wait in a temporary file."""
        lines = SheetLines(self, self._held)
        merged: list[str] = []
        with self._reading():
            for count, row in enumerate(self._rows(sheet, merged), 1):
                if lines.add(*row) > MAX_UNPACKED_BYTES or count * len(lines.columns) > _MAX_CELLS:
                    message = f"{self._path} has over {_MAX_CELLS:,} cells, or 1 GiB of text."
                    raise TooLarge(message, "Split it, or delete the columns that are not needed.")
            for reference in merged:
                lines.merge(reference)
        return lines

    def cell(self, value: str, kind: str, style: int) -> str:
        number_format = self._formats[style] if 0 <= style < len(self._formats) else builtin_format(0)
        return typed_cell(value, kind, number_format, self._is_1904)


class SheetLines:
    """A sheet's rows and columns that hold something. It can be read many times, but not twice at once."""

    def __init__(self, workbook: Workbook, held: contextlib.ExitStack) -> None:
        self.columns: set[int] = set()
        self._cell = functools.lru_cache(1024)(workbook.cell)
        self._file = held.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._size = 0
        self._merged_down: dict[tuple[int, int], int] = {}  # The last row, by the first row and column.

    def add(self, number: int, is_hidden: bool, cells: list[Stored]) -> int:
        """Returns the bytes that it now holds."""
        self.columns.update(cell[0] for cell in cells)
        self._size += self._file.write(orjson.dumps([number, is_hidden, cells], option=orjson.OPT_APPEND_NEWLINE))
        return self._size

    def merge(self, reference: str) -> None:
        left, top, _, bottom = range_boundaries(reference)
        if left and top and bottom and bottom > top:
            self._merged_down[top, left] = bottom

    def column_name(self, position: int) -> str:
        return str(get_column_letter(sorted(self.columns)[position]))

    def __iter__(self) -> Iterator[Line]:
        positions = {column: position for position, column in enumerate(sorted(self.columns))}
        spanning: dict[int, tuple[int, str]] = {}  # The last row and the value of each merged cell above.
        self._file.seek(0)
        for number, is_hidden, stored in map(orjson.loads, self._file):
            cells = [""] * len(positions)
            spanning = {at: span for at, span in spanning.items() if span[0] >= number}
            merged = frozenset(spanning)
            for column, *value in stored:
                cells[at := positions[column]] = value[0] if len(value) == 1 else self._cell(*value)
                if bottom := self._merged_down.get((number, column)):
                    spanning[at] = bottom, cells[at]
            for at in merged:
                cells[at] = spanning[at][1]
            yield Line(number, cells, is_hidden, merged)
