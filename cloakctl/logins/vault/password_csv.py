"""The CSV exports of password managers. No error repeats a cell, since any cell may be a password."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from cloakctl.logins.vault.entry import normal_origin
from registry.errors import BadFormat, TooLarge

MAX_BYTES = 32 << 20
_DELIMITERS = ",;\t|"
_HEADER_WITHIN_LINES = 30
# By our name for a column: its titles in Chrome, Firefox, KeePassXC, Bitwarden and 1Password, as letters alone.
_TITLES = {
    "url": ("url", "loginuri", "website"),
    "username": ("username", "loginusername"),
    "password": ("password", "loginpassword"),
    "totp": ("totp", "logintotp", "otpauth", "onetimepassword"),
    "type": ("type",),
    "archived": ("archived", "archiveddate"),
    "group": ("group",),
}
_COLUMNS = {title: column for column, titles in _TITLES.items() for title in titles}
_NEEDED = {"url", "username", "password"}
_BARE_HOST = re.compile(r"(localhost|[\w-]+(\.[\w-]+)+)(:\d+)?([/?#].*)?")
_EXPORT_AGAIN = "Export the passwords again as CSV, from Chrome, Firefox, Bitwarden, 1Password or KeePassXC."


@dataclass(frozen=True)
class Row:
    line: int
    origins: list[str]
    username: str
    password: str
    totp: str
    problem: str | None = None  # Why it is not to be imported.


def read_rows(path: Path) -> list[Row]:
    lines = io.StringIO(_text_of(path), newline="").readlines()
    above, delimiter = _find_header(path, lines)
    csv.field_size_limit(max(csv.field_size_limit(), MAX_BYTES))
    records = _records(path, lines, above, delimiter)
    _, titles = next(records)
    columns = _columns(titles)
    for column in _NEEDED:
        if columns.count(column) > 1:
            raise BadFormat(f"{path}, line {above + 1}: Two columns hold the {column}.", "Remove one of them.")
    has_lists = "loginuri" in map(_letters, titles)  # Bitwarden joins an item's addresses with commas.
    # Joined exports repeat the header.
    found = [(line, cells) for line, cells in records if "".join(cells).strip() and _columns(cells) != columns]
    # A row that is wider than the rest has an unquoted delimiter, perhaps in its password.
    width = max(len(columns), min((len(cells) for _, cells in found), default=0))
    return [_row(line, columns, cells, width, has_lists) for line, cells in found]


def _text_of(path: Path) -> str:
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise TooLarge(f"{path} is over {MAX_BYTES >> 20} MiB.", "Split it, and import each part.")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise BadFormat(f"{path} is not UTF-8 text.", f"Save it as CSV UTF-8. {_EXPORT_AGAIN}") from None


def _letters(title: str) -> str:
    return re.sub("[^a-z]", "", title.lower())


def _columns(titles: list[str]) -> list[str | None]:
    return [_COLUMNS.get(_letters(title)) for title in titles]


def _find_header(path: Path, lines: list[str]) -> tuple[int, str]:
    """How many lines stand above it, and its delimiter."""
    for above, line in enumerate(lines[:_HEADER_WITHIN_LINES]):
        for delimiter in _DELIMITERS:
            if _NEEDED.issubset(_columns(line.split(delimiter))):
                return above, delimiter
    raise BadFormat(f"{path} has no header row that names a url, a username and a password column.", _EXPORT_AGAIN)


def _records(path: Path, lines: list[str], above: int, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    # A space may begin a password, so it is dropped only where the header too has one after each delimiter.
    is_spaced = lines[above].count(delimiter + " ") == lines[above].count(delimiter)
    reader = csv.reader(lines[above:], delimiter=delimiter, strict=True, skipinitialspace=is_spaced)
    line = above + 1
    try:
        for cells in reader:
            yield line, cells
            line = above + reader.line_num + 1
    except csv.Error:
        raise BadFormat(
            f"{path}, line {line}: A quote is misplaced or never closed. Nothing was imported.",
            f"The file may be cut short. {_EXPORT_AGAIN}",
            line=line,
        ) from None


def _row(line: int, columns: list[str | None], cells: list[str], width: int, has_lists: bool) -> Row:
    values = dict(zip(columns, cells, strict=False))
    if not _NEEDED.issubset(values) or len(cells) > width or "".join(cells[len(columns) :]).strip():
        return Row(line, [], "", "", "", "malformed")
    text = {column: values.get(column, "").strip() for column in _TITLES}
    origins = _origins(text["url"], has_lists)
    problems = {
        "not-a-login": text["type"].lower() not in ("", "login", "password"),
        "archived": text["archived"].lower() not in ("", "false", "0", "no")
        or "Recycle Bin" in text["group"].split("/"),
        "no-origin": not origins,
        "no-password": not values["password"],
    }
    problem = next((name for name, found in problems.items() if found), None)
    return Row(line, origins, text["username"], values["password"], text["totp"], problem)


def _origins(cell: str, has_lists: bool) -> list[str]:
    found = []
    for line in cell.splitlines():
        in_path = False
        for address in map(str.strip, line.split(",") if has_lists else [line]):
            # After a path, what looks like a host may be the rest of that path.
            is_bare = not in_path and _BARE_HOST.fullmatch(address)
            found.append(normal_origin(f"https://{address}" if is_bare else address))
            in_path = in_path or bool(re.search("[/?#].", address.split("://", 1)[-1]))
    return list(dict.fromkeys(filter(None, found)))
