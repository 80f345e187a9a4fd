"""`read` on a PDF, in a tab or on disk."""

import re
from pathlib import Path
from typing import IO

from cloakctl.contract.browser.page import Tab
from cloakctl.contract.call import Call
from cloakctl.contract.declare import Result
from cloakctl.contract.pdf import PdfText
from cloakctl.contract.untrusted import Budget
from registry.errors import FileError, Usage

_RANGE = re.compile(r"([0-9]{1,9})(?:(-)([0-9]{1,9})?)?")
_LISTED_PAGES = 20


def _page_range(given: str) -> tuple[int, int]:
    if found := _RANGE.fullmatch(given.strip()):
        first = int(found[1])
        last = int(found[3]) if found[3] else 10**9 if found[2] else first
        if 1 <= first <= last:
            return first, last
    raise Usage(f"{given[:40]!r} is not a range of pages.", "Write it like --pages 3, 1-20 or 21-.", field="pages")


def pdf_options(format: str, selector: str | None, pages: str | None) -> Result:
    """The worker's arguments. They are checked before the PDF is fetched."""
    if format not in ("markdown", "text") or selector not in (None, "body"):
        raise Usage("A PDF has only text, and no elements.", "Leave out --format and --selector; --pages picks a part.")
    return {"layout": format == "markdown", "pages": None if pages is None else _page_range(pages)}


async def read_pdf_file(call: Call, path: Path, options: Result, budget: Budget) -> Result:
    if not path.is_file():  # Opening a pipe would wait for ever.
        raise FileError(f"{path} is not a regular file.", "Save the PDF to a file first.")
    with path.open("rb") as file:
        return {"url": f"file://{path}", **await _read(call, file, options, budget)}


async def read_shown_pdf(call: Call, tab: Tab, options: Result, budget: Budget) -> Result:
    import tempfile

    with tempfile.TemporaryFile(dir=call.home.root) as file:  # It has no name, so a crash leaves no copy.
        await tab.copy_pdf(file)
        file.flush()
        return {"url": tab.url, **await _read(call, file, options, budget)}


async def _read(call: Call, file: IO[bytes], options: Result, budget: Budget) -> Result:
    from cloakctl.subprocesses.run import in_worker

    descriptor = file.fileno()
    found: PdfText = await in_worker("pdf", (descriptor,), descriptor=descriptor, seconds=call.remaining(), **options)
    content, paging = budget.cut(call.secrets.redact(found["text"]))
    result = {"title": found["title"], "content": content, "extractionMethod": "pdf", "pages": found["pages"], **paging}
    if unread := found["unread"]:
        listed = ", ".join(map(str, unread[:_LISTED_PAGES])) + ", …" * (len(unread) > _LISTED_PAGES)
        result["notice"] = f"These pages have only pictures, which were not read: {listed}."
    return result
