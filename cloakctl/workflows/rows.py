"""The input file of `wf map`: a workbook, CSV as spreadsheets save it, or JSON Lines. It is read as a stream."""

import codecs
import contextlib
import csv
import functools
import itertools
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, TextIO

import orjson

from cloakctl.contract.declare import Result
from cloakctl.contract.extras import needs_extra
from cloakctl.workflows import inputs
from cloakctl.workflows.columns import PROFILE, Columns, key_of
from cloakctl.workflows.inputs import MissingInput
from cloakctl.workflows.library import Bundle
from cloakctl.workflows.numbers import NumberColumn
from cloakctl.workflows.sheets.file_type import is_zip
from cloakctl.workflows.sheets.lines import HEADER_WITHIN_LINES, MAX_LINE_CHARS, Line, TypedCell
from cloakctl.workflows.totals import Totals
from registry.errors import BadFormat, TooLarge, Usage

if TYPE_CHECKING:
    from cloakctl.workflows.sheets.workbook import SheetLines

_DELIMITERS = ",;\t|"
_LISTED_LINES = 20


@dataclass(frozen=True)
class Row:
    index: int
    inputs: dict[str, Any]
    profile: str | None  # From a `profile` column: the row must run there.
    line: int


@dataclass(frozen=True)
class SheetOptions:
    """How to read the file."""

    encoding: str
    columns: list[str] | None
    keep_totals: bool
    sheet: str | None = None
    hidden_rows: Literal["keep", "skip"] | None = None


class RowFile:
    def __init__(self, path: Path, bundle: Bundle, shared: dict[str, Any], reading: SheetOptions) -> None:
        if not path.is_file():
            raise Usage(f"{path} is not an ordinary file.", "Save the rows to a file: they are read twice.")
        try:
            self._encoding = "utf-8-sig" if codecs.lookup(reading.encoding).name == "utf-8" else reading.encoding
        except LookupError:
            raise Usage(f"There is no encoding {reading.encoding!r}.", "Try utf-8, utf-16 or cp1252.") from None
        self.columns = Columns(bundle.specs, reading.columns)
        self.skipped: dict[int, str] = {}  # Lines that are no data, and why.
        self.sheet: str | None = None
        self._path = path
        self._source = str(path)  # What a message calls it.
        self._hidden_rows = reading.hidden_rows
        self._specs = bundle.specs
        self._shared = shared
        self._keep_totals = reading.keep_totals
        # The last release promoted recorded values to plain defaults.
        self._defaults_were_typed = bundle.root["source"].startswith(inputs.PROMOTED)
        self._line = 0
        self._refused: list[Result] = []
        self._first_gap: dict[str, int] = {}
        self._cell_warnings: dict[tuple[str, str], str] = {}
        self._needed = {*inputs.needed(self._specs)} - shared.keys() | self.columns.chosen.keys()
        self._sheet_lines: SheetLines | None = None
        with contextlib.ExitStack() as held:
            if is_zip(path):
                self._load_sheet(reading.sheet, held)
            elif reading.sheet is not None:
                raise Usage(f"{path} is not a workbook, so it has no sheets.", "Leave out --sheet.", field="sheet")
            self._held = held.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()

    def _load_sheet(self, wanted: str | None, held: contextlib.ExitStack) -> None:
        with needs_extra("xlsx", "Reading an .xlsx file"):
            from cloakctl.workflows.sheets.choice import choose_sheet
            from cloakctl.workflows.sheets.workbook import Workbook

        workbook = Workbook(self._path, held)
        sheet = choose_sheet(self._path, workbook, wanted, self._is_header)
        self.sheet, self._source = sheet.name, f"{self._path}, sheet {sheet.name!r}"
        self._sheet_lines = workbook.load(sheet)

    def __iter__(self) -> Iterator[Row]:
        self._line, self._refused = 0, []
        try:
            for index, values in enumerate(self._records()):
                row = None
                with self._refusing():
                    row = self._row(index, values)
                yield from [row] if row else ()
        except UnicodeError:
            raise BadFormat(
                f"{self._path} is not {self._encoding.removesuffix('-sig')} text.",
                "Save it as CSV UTF-8, or name its encoding: --encoding cp1252 or --encoding utf-16.",
            ) from None
        except (csv.Error, orjson.JSONDecodeError) as error:
            reason = error.msg if isinstance(error, orjson.JSONDecodeError) else error
            hint = "Check the quotes there. JSON needs one whole object a line. Nothing was run."
            raise BadFormat(f"{self._path}, line {self._line}: {reason}.", hint, line=self._line) from None
        if self._refused:
            raise self._refusal()

    def warnings(self) -> list[str]:
        """Once the file has been read: where a default stands in for what the sheet may have been meant to say."""
        found = list(self._cell_warnings.values())
        for name, spec in self._specs.items():
            if name in self._shared or "env" in spec:
                continue
            value = f"its default, {spec.get('default')!r:.80}"
            if name not in self.columns.fed:
                near = self.columns.nearest(name, self.columns.ignored)
                advice = f" The nearest header is {near!r}: add {_column_flag(name, near)}." if near else ""
                found.append(f"No column feeds input {name!r}, so every row gets {value}.{advice}")
            elif name in self._first_gap and spec.get("default") not in (None, "", False):
                found.append(f"Rows with no {name!r}, as on line {self._first_gap[name]}, get {value}.")
        return found

    def _row(self, index: int, values: dict[str, Any]) -> Row:
        profile = None if PROFILE in self._specs else values.pop(PROFILE, None)
        given = inputs.checked(self._specs, self._shared | values)
        inputs.refuse_recorded(self._specs, given)
        for name in self._specs.keys() - given.keys():
            self._first_gap.setdefault(name, self._line)
        return Row(index, given, profile and str(profile), self._line)

    @contextlib.contextmanager
    def _refusing(self) -> Iterator[None]:
        """Go on after a bad line, so that one try names them all."""
        try:
            yield
        except Usage as error:
            hint, name = error.hint, error.details.get("field", "")
            if isinstance(error, MissingInput):
                near = name not in self.columns.fed and self.columns.nearest(name, self.columns.ignored)
                hint = f"Add {_column_flag(name, near)}." if near else "Fill it in, or use --set for all rows."
            self._refused.append({"line": self._line, "error": error.message, "hint": hint})
            if len(self._refused) >= _LISTED_LINES:
                raise self._refusal() from None

    def _refusal(self) -> Usage:
        first, *others = self._refused
        also = f" Also refused: line {', '.join(str(each['line']) for each in others)}." if others else ""
        listed = [{key: each[key] for key in ("line", "error")} for each in self._refused]
        message = f"{self._source}, line {first['line']}: {first['error']}{also}"
        return Usage(message, f"{first['hint']} Nothing was run.", line=first["line"], refused=listed)

    def _skip(self, why: str) -> None:
        if len(self.skipped) < _LISTED_LINES * 5:
            self.skipped[self._line] = why

    def _lines(self, file: TextIO) -> Iterator[str]:
        while line := file.readline(MAX_LINE_CHARS + 1):
            if len(line) > MAX_LINE_CHARS:
                raise TooLarge(f"{self._path} has a line of over {MAX_LINE_CHARS:,} characters.", "Put one row a line.")
            if "\0" in line:
                raise BadFormat(f"{self._path} holds a NUL byte.", "Remove it. For UTF-16, add --encoding utf-16.")
            yield line.removeprefix("\ufeff")  # Files that were joined keep the mark that each began with.

    def _records(self) -> Iterator[dict[str, Any]]:
        if self._sheet_lines:
            yield from self._sheet_records(iter(self._sheet_lines))
            return
        with self._path.open(encoding=self._encoding, newline="") as file:
            lines = self._lines(file)
            head = list(itertools.islice(lines, HEADER_WITHIN_LINES))
            start = "".join(head).lstrip()[:1]
            if not start:
                raise BadFormat(f"{self._path} is empty.", "Check the export that made it.")
            if self._path.suffix.lower() in (".jsonl", ".ndjson", ".json") or start == "{":
                yield from self._json_records(itertools.chain(head, lines))
            else:
                yield from self._csv_records(head, lines)

    def _json_records(self, lines: Iterator[str]) -> Iterator[dict[str, Any]]:
        numbers = self._numbers(",")
        for self._line, line in enumerate(lines, 1):
            if line.lstrip().startswith("[") or (line.strip() and not isinstance(record := orjson.loads(line), dict)):
                hint = "Write one object a line; `jq -c '.[]'` splits an array."
                raise Usage(f"{self._path}, line {self._line}: It is not a JSON object.", hint, line=self._line)
            values = None
            with self._refusing():
                if line.strip():
                    named = {name: value for key, value in record.items() for name in self.columns.take(key)}
                    values = {name: self._unquoted(name, value, numbers) for name, value in named.items()}
            yield from [] if values is None else [values]

    def _numbers(self, delimiter: str) -> dict[str, NumberColumn]:
        marks: set[str] = set()
        specs = {PROFILE: {"type": "str"}, **self._specs}
        return {name: NumberColumn(spec, delimiter, marks) for name, spec in specs.items()}

    def _unquoted(self, name: str, value: Any, numbers: dict[str, NumberColumn]) -> Any:
        """JSON that was converted from CSV has every value in quotes."""
        spec = self._specs.get(name, {})
        is_quoted = isinstance(value, str) and spec.get("type") in ("int", "float", "bool")
        return inputs.from_text(name, spec, numbers[name].plain(value)) if is_quoted else value

    def _named_in(self, cells: Iterable[str]) -> set[str]:
        return {name for cell in cells for name in self.columns.inputs_of(cell)}

    def _is_header(self, cells: list[str]) -> bool:
        named = self._named_in(cells)
        return bool(named and self._needed <= named) or (not self._specs and any(map(str.strip, cells)))

    def _header(self, head: list[Line]) -> int:
        """The position of the first line that names every input needed. A title may stand above it."""
        for at, line in enumerate(head):
            if self._is_header(line.cells):
                return at
        line_number, titles, *_ = max(
            head, key=lambda line: (len(self._named_in(line.cells)), sum(map(bool, line.cells)))
        )
        needed, named = self._needed, self._named_in(titles)
        unfed = self.columns.unfed(sorted((needed or self._specs.keys()) - named), titles)
        told = (f"{name!r}" + (f" (the nearest header is {near!r})" if near else "") for name, near in unfed)
        flags = " ".join(_column_flag(name, near or "HEADER") for name, near in unfed)
        raise Usage(
            f"{self._source}, line {line_number}: No header row names {', '.join(sorted(needed)) or 'an input'}."
            f" There is no column for {', '.join(told)}.",
            f"Name the columns from: {', '.join(self._specs)}. Or add {flags}. --set gives all rows one value.",
            line=line_number,
            missing=[{"input": name, "nearest": near} for name, near in unfed],
        )

    def _split(self, line: str) -> tuple[str, list[str]]:
        """By the delimiter that finds the most inputs in it."""
        splits = ((each, next(csv.reader([line], delimiter=each, skipinitialspace=True))) for each in _DELIMITERS)
        return max(splits, key=lambda split: (len(self._named_in(split[1])), len(split[1])))

    def _csv_records(self, head: list[str], rest: Iterator[str]) -> Iterator[dict[str, Any]]:
        csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARS))
        splits = list(map(self._split, head))
        above = self._header([Line(number, cells) for number, (_, cells) in enumerate(splits, 1)])
        delimiter = splits[above][0]
        reader = csv.reader(
            itertools.chain(head[above:], rest), delimiter=delimiter, skipinitialspace=True, strict=True
        )

        def lines() -> Iterator[Line]:
            self._line = above + 1
            for record in reader:
                yield Line(self._line, [cell.strip() for cell in record])
                self._line = above + reader.line_num + 1  # Before the next is parsed, which may fail.

        return self._table_records(list(csv.reader(head[:above], delimiter=delimiter)), lines(), delimiter)

    def _sheet_records(self, lines: Iterator[Line]) -> Iterator[dict[str, Any]]:
        if not (head := list(itertools.islice(lines, HEADER_WITHIN_LINES))):
            raise BadFormat(f"{self._source} is empty.", "Check the export that made it, or pick a sheet with --sheet.")
        above = self._header(head)
        # A workbook does not say how its numbers are written as text, so `1.234` is as doubtful as with semicolons.
        return self._table_records([line.cells for line in head[:above]], itertools.chain(head[above:], lines), ";")

    def _table_records(self, above: list[list[str]], lines: Iterator[Line], delimiter: str) -> Iterator[dict[str, Any]]:
        """The first of the lines is the header."""
        self._line, titles, *_ = next(lines)
        columns = [self.columns.take(str(title)) for title in titles]
        fed = [name for names in columns for name in names]
        if repeated := [name for name in fed if fed.count(name) > 1]:
            message = f"{self._source}, line {self._line}: Two columns are named {repeated[0]!r}."
            raise Usage(message, "Rename or remove one.", line=self._line)
        numbers = self._numbers(delimiter)
        headings = [_keys(cells) for cells in (titles, *above)]
        totals, last_doubt = Totals(), 0
        for line in lines:
            self._line, values = line.number, None
            cells = _without_stray_errors(line.cells, columns) if self._sheet_lines else line.cells
            if not any(cells):
                continue
            if reason := "repeated header" if _keys(cells) in headings else self._reason_to_skip(line, columns):
                self._skip(reason)
                continue
            verdict = "data" if self._keep_totals else totals.judge(cells)
            last_doubt = self._line if verdict == "doubtful if last" else 0
            with self._refusing():
                if verdict == "doubtful":
                    raise _doubtful_total()
                if verdict == "total":
                    self._skip("totals")
                    continue
                if line.is_hidden and not self._hidden_rows:
                    hint = "Add --hidden-rows skip to leave such rows out, or --hidden-rows keep to run them."
                    raise Usage("The row is hidden, or filtered out.", hint)
                self._require_shape(cells, titles, columns, delimiter)
                places = ((name, at) for at, names in enumerate(columns[: len(cells)]) for name in names)
                values = {name: self._value(name, line, at, numbers[name]) for name, at in places if cells[at]}
            yield from [] if values is None else [values]
        if last_doubt:
            self._line, self._refused = last_doubt, [each for each in self._refused if each["line"] != last_doubt]
            with self._refusing():
                raise _doubtful_total()

    def _reason_to_skip(self, line: Line, columns: list[list[str]]) -> str | None:
        if line.is_hidden and self._hidden_rows == "skip":
            return "hidden"
        filled = {at for at, names in enumerate(columns) if names and line.cells[at]} if line.merged else None
        return "merged with the row above" if filled and filled <= line.merged else None

    def _require_shape(self, cells: list[str], titles: list[str], columns: list[list[str]], delimiter: str) -> None:
        count = f"It has {len(cells)} cell{'s' * (len(cells) > 1)}, and the header has {len(titles)}."
        if any(cells[len(titles) :]):
            raise Usage(count, f'Put "quotes" around a value that holds {delimiter!r}.')
        if len(titles) > 1 and sorted(_keys(cells)) == sorted(_keys(titles)):
            raise Usage("It repeats the header in another order.", "Give each table a file of its own.")
        needed = inputs.needed(self._specs)
        lacking = [name for names in columns[len(cells) :] for name in names if name in self._specs]
        lacking = [name for name in lacking if name not in self._shared and "env" not in self._specs[name]]
        if lacking := [name for name in lacking if name in needed or self._defaults_were_typed]:
            raise Usage(f"{count} Nothing is left for {lacking[0]!r}.", "Complete the row, or remove it.")

    def _value(self, name: str, line: Line, at: int, numbers: NumberColumn) -> Any:
        spec, cell = self._specs.get(name, {"type": "str"}), line.cells[at]
        if at in line.merged:
            self._warn(name, at, "merged", "is merged with the one above, so both rows get its value")
        if not isinstance(cell, TypedCell):
            return inputs.from_text(name, spec, numbers.plain(cell).replace("\r\n", "\n"))
        try:
            text = cell.text_for(spec, functools.partial(self._warn, name, at))
        except Usage as error:
            raise Usage(f"{self._cell_name(name, at)} {error.message}.", error.hint, field=name) from None
        return inputs.from_text(name, spec, text)

    def _cell_name(self, name: str, at: int) -> str:
        assert self._sheet_lines
        return f"Cell {self._sheet_lines.column_name(at)}{self._line}, for input {name!r},"

    def _warn(self, name: str, at: int, topic: str, text: str) -> None:
        if (name, topic) not in self._cell_warnings:
            self._cell_warnings[name, topic] = f"{self._cell_name(name, at)} {text}. Later cells are treated alike."


def _without_stray_errors(cells: list[str], columns: list[list[str]]) -> list[str]:
    """A formula that was filled down past the data, in a column that feeds nothing, does not make a row."""
    pairs = zip(cells, columns, strict=True)
    return ["" if not names and isinstance(cell, TypedCell) and cell.is_broken else cell for cell, names in pairs]


def _keys(cells: list[str]) -> list[str]:
    return [key_of(cell) for cell in cells if cell.strip()]


def _column_flag(name: str, title: str) -> str:
    return f"--column {shlex.quote(f'{name}={title}')}"


def _doubtful_total() -> Usage:
    return Usage("It looks like a totals row.", "Remove it. If it is data, add --keep-totals.")
