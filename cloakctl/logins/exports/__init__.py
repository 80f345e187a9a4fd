"""The files that people export a login to. The content says which kind one is; its name never does."""

import re
from pathlib import Path

from cloakctl.contract.files import read_stream
from cloakctl.logins.exports import curl, header, json_export, netscape
from cloakctl.logins.import_batch import ImportBatch
from registry.errors import BadFormat

KINDS = "Playwright storage state, Puppeteer or extension JSON, cookies.txt, a Copy-as-cURL command or a Cookie header"


def read_file(path: Path, incoming: ImportBatch) -> str:
    """Returns the name of the format."""
    with path.open("rb") as file:
        if file.peek().startswith(b"SQLite format 3"):
            raise BadFormat(f"{path} is a browser's database.", f"Import it as chrome:{path} or firefox:{path}.")
        return read_text(read_stream(file, str(path)), incoming)


def read_text(text: str, incoming: ImportBatch) -> str:
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    start = text.lstrip()[:200]
    if not start:
        raise BadFormat("The file is empty.", "Export the cookies again.")
    if "\0" in start:
        raise BadFormat("The file is not UTF-8 text.", "Save it as UTF-8.")
    if start[0] in "[{":
        json_export.read(text, incoming)
        return "json"
    if re.search(r"^[ \t$]*curl(\.exe)?\s", start, re.MULTILINE):
        curl.read(text, incoming)
        return "curl"
    if netscape.recognises(text):
        netscape.read(text, incoming)
        return "netscape"
    if (line := header.find(text)) is not None:
        header.read_bare(line, incoming)
        return "header"
    raise BadFormat("The file is in no format that cloakctl reads.", f"Export it as {KINDS}.")
