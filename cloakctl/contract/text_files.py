"""Text that a caller hands over in a file or on standard input."""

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
