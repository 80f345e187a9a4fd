"""A request's Cookie header. It holds names and values only, so its cookies are session cookies on the path `/`."""

import re

from cloakctl.logins.cookie import Unusable
from cloakctl.logins.haul import Haul
from registry.errors import BadFormat, Usage

_LABELLED = re.compile(r"^[ \t]*cookie:\s*+((?:.*;[ \t]*+\n\s*+(?=[^\s:=]++=))*+.*)", re.IGNORECASE | re.MULTILINE)
_FIRST_PAIR = re.compile(r"[^\s=;,:]++ *=")
_ATTRIBUTE = re.compile(r"\Aset-cookie:|; *(?:path=/|samesite=|max-age=|(?:httponly|secure) *(?:;|$))", re.IGNORECASE)


def find(text: str) -> str | None:
    """The header's value: from a `Cookie:` line, among other headers or not, or else the whole text."""
    if labelled := _LABELLED.findall(text):
        return ";".join(labelled).replace("\n", "")
    text = text.strip()
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":  # As a console prints document.cookie.
        text = text[1:-1]
    if not _FIRST_PAIR.match(text) and not text.lower().startswith("set-cookie:"):
        return None
    lines = [line for line in map(str.strip, text.split("\n")) if line]
    if not all(line.endswith(";") for line in lines[:-1]):
        raise BadFormat(
            "The file has several lines, which may be several cookies or one wrapped value.",
            "Put the header on one line, with `; ` between cookies.",
        )
    return "".join(lines)


def read_bare(line: str, haul: Haul) -> None:
    if _ATTRIBUTE.search(line):
        raise BadFormat(
            "The file has attributes such as Path or HttpOnly, so it is a response's Set-Cookie header.",
            "Copy a request's Cookie header instead, or use `cloakctl cookies PROFILE set`.",
        )
    if len(haul.wanted) != 1:
        raise Usage(
            "A Cookie header does not say which site it is for.",
            "Add one --domain, such as example.com.",
            field="domain",
        )
    read_pairs(line, haul, f".{haul.wanted[0]}", secure=False)


def read_pairs(line: str, haul: Haul, domain: str, *, secure: bool) -> None:
    for number, pair in enumerate(re.finditer(r"[^;\s][^;]*", line), 1):
        name, equals, value = pair[0].partition("=")
        if not equals:
            haul.refuse(f"cookie {number}", Unusable("it has no `=`"))
            continue
        host_only = name.lower().startswith("__host-") or None
        fields = {"name": name, "value": value, "secure": secure, "hostOnly": host_only}
        haul.take(f"cookie {number}", domain, fields.copy)
