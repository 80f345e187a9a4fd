"""A PDF's text, read by PDFium."""

import contextlib
import ctypes
import math
import os
import re
import resource
from collections.abc import Iterator
from typing import Any

from cloakctl.contract.extras import needs_extra
from cloakctl.contract.pdf import MAX_PAGES, PdfText, damaged, locked, require_size
from cloakctl.subprocesses.pdf_layout import Glyph, lay_out
from registry.errors import BadFormat, TooLarge, Unsupported, Usage

with needs_extra("pdf", "Reading a PDF"):
    import pypdfium2 as pdfium  # type: ignore[import-untyped]
    import pypdfium2.raw as raw  # type: ignore[import-untyped]

_MEMORY_BYTES = 2 << 30
_HEADER_BYTES = 1024
_OBJECT = re.compile(rb"\d\s+\d+\s+obj\b")
# PDFium's marks for a hyphen that ends a line. Other control characters would reach a terminal.
_PRINTABLE = dict.fromkeys({*range(32), *range(127, 160)} - {10}) | {2: "-", 0xFFFE: "-", 9: " "}


def work(descriptor: int, pages: tuple[int, int] | None, layout: bool, seconds: float) -> PdfText:
    # The CPU limit ends a worker whose parent was killed: no signal handler runs while PDFium does.
    for kind, limit in ((resource.RLIMIT_AS, _MEMORY_BYTES), (resource.RLIMIT_CPU, math.ceil(seconds) + 1)):
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(kind, (limit, limit))
    require_size(size := os.fstat(descriptor).st_size)
    data = os.pread(descriptor, size, 0)
    _require_whole(data)
    try:
        return _read(pdfium.PdfDocument(data), pages, layout)
    except pdfium.PdfiumError as error:
        raise (locked() if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY) else damaged()) from None


def _require_whole(data: bytes) -> None:
    """PDFium would mend a file that is cut short, and give some of its pages or an older revision as the whole."""
    if b"%PDF-" not in data[:_HEADER_BYTES]:
        what = "it is empty" if not data else "it is a web page" if b"<html" in data[:_HEADER_BYTES].lower() else ""
        raise BadFormat(
            f"This is not a PDF: {what or 'it does not begin with %PDF-'}.",
            "Get it again. A site may answer with its login page instead, so check that the profile is signed in.",
        )
    end = data.rfind(b"%%EOF")
    if end < 0 or _OBJECT.search(data, end):
        raise BadFormat("This PDF is cut short: its end is missing.", "Download it again.")


def _read(document: Any, pages: tuple[int, int] | None, layout: bool) -> PdfText:
    count = len(document)
    first, last = pages or (1, count)
    if first > count:
        raise Usage(f"This PDF ends at page {count}.", f"Choose --pages within 1-{count}.", field="pages")
    numbers = range(first, min(last, count) + 1)
    if len(numbers) > MAX_PAGES:
        hint = f"Read it in parts, beginning with --pages {first}-{first + MAX_PAGES - 1}."
        raise TooLarge(f"This PDF has {count} pages, and one call reads {MAX_PAGES}.", hint, pages=count)
    document.init_forms()
    texts, unread = {}, []
    for number in numbers:
        with contextlib.closing(_flattened(document, number - 1)) as page:
            texts[number] = _text_of(page.get_textpage(), layout)
            if not texts[number] and raw.FPDFPage_CountObjects(page):
                unread.append(number)
    if unread and not any(texts.values()):
        raise Unsupported(
            f"{'Those pages have' if pages else 'This PDF has'} only pictures and no text, as a scan does.",
            "Add text with an OCR program, as in `ocrmypdf scan.pdf text.pdf`, and read that file.",
            pages=count,
        )
    parts = (f"--- Page {number} ---\n{text}" if count > 1 else text for number, text in texts.items())
    title = _printable(document.get_metadata_value("Title"))[:500]
    return {"text": "\n\n".join(parts), "title": title, "pages": count, "unread": unread}


def _flattened(document: Any, index: int) -> Any:
    """What is filled into a form is no part of the page's text until then."""
    page = document[index]
    if not raw.FPDFPage_GetAnnotCount(page) or raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY) != 1:
        return page
    page.close()
    return document[index]


def _text_of(text_page: Any, layout: bool) -> str:
    text = lay_out(_glyphs(text_page.raw)) if layout else text_page.get_text_range()
    return _printable(text).strip("\n").rstrip()


def _printable(text: str) -> str:
    """PDFium counts in UTF-16 units, so a character may come as two."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").translate(_PRINTABLE)


def _glyphs(text_page: Any) -> Iterator[Glyph]:
    box, matrix, x, y = raw.FS_RECTF(), raw.FS_MATRIX(), ctypes.c_double(), ctypes.c_double()
    spaced, level, angle = False, None, 0.0
    for index in range(raw.FPDFText_CountChars(text_page)):
        char = chr(min(raw.FPDFText_GetUnicode(text_page, index), 0x10FFFF))
        if char.isspace():
            spaced = True
            continue
        raw.FPDFText_GetLooseCharBox(text_page, index, box)
        if angle or level != (box.bottom, box.top):  # Along an upright line, neither baseline nor angle changes.
            raw.FPDFText_GetCharOrigin(text_page, index, x, y)
            raw.FPDFText_GetMatrix(text_page, index, matrix)
            level, angle = (box.bottom, box.top), math.degrees(math.atan2(matrix.b, matrix.a))
        yield Glyph(char, spaced, angle, (x.value, y.value), (box.left, box.bottom, box.right, box.top))
        spaced = False
