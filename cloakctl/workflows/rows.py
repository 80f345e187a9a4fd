"""The input file of `wf map`: CSV as spreadsheets save it, or JSON Lines. It is read as a stream."""

import codecs
import csv
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

import orjson

from cloakctl.workflows import inputs
from registry.errors import BadFormat, TooLarge, Usage

MAX_LINE_CHARS = 1 << 20
_DELIMITERS = ",;\t|"
_HEADER_WITHIN_LINES = 30
_PROFILE = "profile"
_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+")
_THOUSANDS_OR_NOT = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


@dataclass(frozen=True)
class Row:
    index: int
    inputs: dict[str, Any]
    profile: str | None  # From a `profile` column: the row must run there.


def _key(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


class RowFile:
    def __init__(self, path: Path, encoding: str, specs: inputs.Specs, shared: dict[str, Any]) -> None:
        if not path.is_file():
            raise Usage(f"{path} is not an ordinary file.", "Save the rows to a file: they are read twice.")
        try:
            self._encoding = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
        except LookupError:
            raise Usage(f"There is no encoding {encoding!r}.", "Try utf-8, utf-16 or cp1252.") from None
        self.ignored: dict[str, None] = {}
        self._path = path
        self._specs = specs
        self._shared = shared
        self._names = {_key(name): name for name in (_PROFILE, *specs)}
        self._line = 0

    def __iter__(self) -> Iterator[Row]:
        self._line = 0
        try:
            with self._path.open(encoding=self._encoding, newline="") as file:
                for index, values in enumerate(self._records(file)):
                    profile = None if _PROFILE in self._specs else values.pop(_PROFILE, None)
                    yield Row(index, inputs.checked(self._specs, self._shared | values), profile and str(profile))
        except UnicodeError:
            raise BadFormat(
                f"{self._path} is not {self._encoding.removesuffix('-sig')} text.",
                "Save it as CSV UTF-8, or name its encoding: --encoding cp1252 or --encoding utf-16.",
            ) from None
        except (csv.Error, orjson.JSONDecodeError) as error:
            reason = error.msg if isinstance(error, orjson.JSONDecodeError) else error
            hint = "Check the quotes there. JSON needs one whole object a line. Nothing was run."
            raise BadFormat(f"{self._path}, line {self._line}: {reason}.", hint, line=self._line) from None
        except Usage as error:
            hint = "Fill it in, or use --set for all rows." if "is required" in error.message else error.hint
            raise Usage(f"{self._path}, line {self._line}: {error.message}", hint, line=self._line) from None

    def _lines(self, file: TextIO) -> Iterator[str]:
        while line := file.readline(MAX_LINE_CHARS + 1):
            if len(line) > MAX_LINE_CHARS:
                raise TooLarge(f"{self._path} has a line of over {MAX_LINE_CHARS:,} characters.", "Put one row a line.")
            if "\0" in line:
                raise BadFormat(f"{self._path} holds a NUL byte.", "Remove it. For UTF-16, add --encoding utf-16.")
            yield line

    def _records(self, file: TextIO) -> Iterator[dict[str, Any]]:
        lines = self._lines(file)
        head = list(itertools.islice(lines, _HEADER_WITHIN_LINES))
        start = "".join(head).lstrip()[:1]
        if not start:
            raise BadFormat(f"{self._path} is empty.", "Check the export that made it.")
        if self._path.suffix.lower() in (".jsonl", ".ndjson", ".json") or start == "{":
            return self._json_records(itertools.chain(head, lines))
        return self._csv_records(head, lines)

    def _column(self, title: str) -> str | None:
        name = title if title in self._specs else self._names.get(_key(title))
        if not name and title.strip() and len(self.ignored) < 100:
            self.ignored[title.strip()[:80]] = None
        return name

    def _json_records(self, lines: Iterator[str]) -> Iterator[dict[str, Any]]:
        for self._line, line in enumerate(lines, 1):
            if line.strip():
                if line.lstrip().startswith("[") or not isinstance(record := orjson.loads(line), dict):
                    raise Usage("It is not a JSON object.", "Write one object a line; `jq -c '.[]'` splits an array.")
                named = {name: value for key, value in record.items() if (name := self._column(key))}
                yield {name: self._unquoted(name, value) for name, value in named.items()}

    def _unquoted(self, name: str, value: Any) -> Any:
        """JSON that was converted from CSV has every value in quotes."""
        spec = self._specs.get(name, {})
        is_quoted = isinstance(value, str) and spec.get("type") in ("int", "float", "bool")
        return inputs.from_text(name, spec, value) if is_quoted else value

    def _header(self, head: list[str]) -> tuple[int, str]:
        """The first line that names every input needed, and its delimiter. A title may stand above it."""
        needed = {name for name, spec in self._specs.items() if spec["required"] and "env" not in spec}
        needed -= self._shared.keys()
        for number, line in enumerate(head):
            splits = {each: next(csv.reader([line], delimiter=each, skipinitialspace=True)) for each in _DELIMITERS}
            names = {each: {self._names.get(_key(cell)) for cell in splits[each]} - {None} for each in splits}
            best = max(_DELIMITERS, key=lambda each: (len(names[each]), len(splits[each])))
            if (names[best] and needed <= names[best]) or (not self._specs and line.strip()):
                return number, best
        self._line = 1
        raise Usage(
            f"No header row names {', '.join(sorted(needed)) or 'an input'}.",
            f"Start the file with column names from: {', '.join(self._specs)}. --set gives all rows one value.",
        )

    def _csv_records(self, head: list[str], rest: Iterator[str]) -> Iterator[dict[str, Any]]:
        skipped, delimiter = self._header(head)
        csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARS))
        lines = itertools.chain(head[skipped:], rest)
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
        self._line = skipped + 1
        titles = [cell.strip() for cell in next(reader)]
        columns = [self._column(title) for title in titles]
        if repeated := [name for name in columns if name and columns.count(name) > 1]:
            raise Usage(f"Two columns are named {repeated[0]!r}.", "Rename or remove one.")
        self._line = skipped + reader.line_num + 1
        for cells in ([cell.strip() for cell in record] for record in reader):
            if any(cells[len(columns) :]):
                hint = f'Put "quotes" around a value that holds {delimiter!r}.'
                raise Usage(f"It has {len(cells)} cells, and the header has {len(columns)}.", hint)
            if any(cells) and (cells != titles or len(titles) == 1):
                pairs = zip(columns, cells, strict=False)
                yield {name: self._value(name, cell, delimiter) for name, cell in pairs if name and cell}
            self._line = skipped + reader.line_num + 1

    def _value(self, name: str, cell: str, delimiter: str) -> Any:
        spec = self._specs.get(name, {"type": "str"})
        if spec["type"] in ("int", "float") and delimiter == ";":  # Where commas are the decimal sign.
            if _THOUSANDS_OR_NOT.fullmatch(cell) and not spec.get("secret"):
                raise Usage(f"{cell!r} may or may not be in the thousands.", "Drop the separator, or add a decimal.")
            cell = cell.replace(",", ".") if _DECIMAL_COMMA.fullmatch(cell) else cell
        return inputs.from_text(name, spec, cell.replace("\r\n", "\n"))
