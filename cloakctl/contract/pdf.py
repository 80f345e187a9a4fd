"""The limits on a PDF that is read, and the errors that both the browser's viewer and the worker can find."""

from typing import TypedDict

from registry.errors import BadFormat, TooLarge, Unsupported

MAX_BYTES = 100 << 20
MAX_PAGES = 500


class PdfText(TypedDict):
    text: str
    title: str
    pages: int
    unread: list[int]  # The pages that show something, and have no text.


def require_size(size: int) -> None:
    if size > MAX_BYTES:
        hint = "Split the file, as in `qpdf --split-pages=100 big.pdf part.pdf`, and read each part."
        raise TooLarge(f"This PDF is over {MAX_BYTES >> 20} MiB.", hint)


def locked() -> Unsupported:
    hint = "Make an unlocked copy, as in `qpdf --password=… --decrypt locked.pdf open.pdf`, and read that file."
    return Unsupported("This PDF is locked with a password or a certificate.", hint)


def damaged() -> BadFormat:
    return BadFormat("This PDF is damaged or cut short.", "Download it again, and check that the profile is signed in.")
