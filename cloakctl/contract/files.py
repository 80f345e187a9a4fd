"""What a caller hands over in a file, in a folder or on standard input."""

import os
from pathlib import Path
from typing import BinaryIO

from registry.errors import TooLarge, Usage

MAX_TEXT_BYTES = 20 << 20


def read_stream(stream: BinaryIO, name: str) -> str:
    data = stream.read(MAX_TEXT_BYTES + 1)
    if len(data) > MAX_TEXT_BYTES:
        raise TooLarge(f"{name} may hold {MAX_TEXT_BYTES >> 20} MiB.", "Send it in smaller parts.")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Usage(f"{name} is not UTF-8 text.", "Save it as UTF-8.") from None


def read_text(path: Path) -> str:
    if not path.is_file():  # Reading a pipe would block the keeper.
        raise Usage(f"{path} is not an ordinary file.", "Save its contents to a file first.")
    with path.open("rb") as file:
        return read_stream(file, str(path))


MAX_FILES = 10_000


def files_in(folder: Path) -> list[Path]:
    """At any depth. A link to a folder is refused, since it could lead anywhere, or in a circle."""

    def fail(error: OSError) -> None:
        raise error

    found: list[Path] = []
    for parent, folders, names in os.walk(folder, onerror=fail):
        if link := next((path for name in folders if (path := Path(parent, name)).is_symlink()), None):
            raise Usage(f"{link} is a link to a folder.", "Upload a copy that has no such links.", field="file")
        found += (Path(parent, name) for name in names)
        if len(found) > MAX_FILES:
            raise TooLarge(f"A folder to upload may hold {MAX_FILES} files.", "Upload it in parts.")
    return found
