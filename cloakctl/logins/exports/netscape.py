"""Netscape's cookies.txt. The standard library's reader wants the header comment, and gives up at one bad line."""

import re

from cloakctl.logins.cookie import Unusable, flag
from cloakctl.logins.import_batch import ImportBatch

_HTTP_ONLY = "#httponly_"
_ROW = re.compile(r"^[^\s;=]++[ \t]++(?:true|false)[ \t]++/", re.IGNORECASE | re.MULTILINE)
_TITLE = re.compile(r"^# (Netscape )?HTTP Cookie File", re.IGNORECASE | re.MULTILINE)


def recognises(text: str) -> bool:
    return bool(_TITLE.search(text) or _ROW.search(re.sub(r"(?m)^[ \t]+", "", text)))


def read(text: str, incoming: ImportBatch) -> None:
    for number, line in enumerate(text.split("\n"), 1):
        line = line.lstrip()
        http_only = line[: len(_HTTP_ONLY)].lower() == _HTTP_ONLY
        if line and (http_only or not line.startswith("#")):
            _read_row(f"line {number}", line[len(_HTTP_ONLY) :] if http_only else line, http_only, incoming)


def _read_row(where: str, line: str, http_only: bool, incoming: ImportBatch) -> None:
    # Pasting turns tabs into spaces, and editors trim the tab before an empty value.
    cells = line.split("\t", 6) if line.count("\t") >= 5 else line.split(maxsplit=6)
    if len(cells) < 6:
        incoming.refuse(where, Unusable(f"it has {len(cells)} of 7 tab-separated fields"))
        return
    domain, subdomains, path, secure, expires, name, value = (*cells, "")[:7]
    fields = {"name": name, "value": value, "path": path, "secure": secure, "expires": expires, "httpOnly": http_only}
    incoming.take(where, domain, lambda: {**fields, "hostOnly": not flag(subdomains)})
