"""A request's Cookie header. It holds names and values only, so its cookies are session cookies on the path `/`."""

import re

from cloakctl.logins.cookie import Unusable
from cloakctl.logins.import_batch import MAX_ROWS, ImportBatch
from registry.errors import BadFormat, Usage
from registry.hints import Hint, command

_LABEL = re.compile(r"cookie:\s*+(.*)", re.IGNORECASE)
_OTHER_HEADER = re.compile(r":?[A-Za-z][\w-]*+:(?:\s|$)|[A-Z]+ \S+ HTTP/")
_FIRST_PAIR = re.compile(r"[^\s=;,:]++ *=")
_ATTRIBUTE = re.compile(r"\Aset-cookie:|; *(?:path=/|samesite=|max-age=|(?:httponly|secure) *(?:;|$))", re.IGNORECASE)
# As a .env file, a script or a console has it.
_QUOTED = re.compile(r"""(?:(?:export|set|const|let|var) ++)?(?:([\w.$]++) *+= *+)?(["'`])((?:(?!\2).)*+)\2;?""")
_VARIABLE = re.compile(r"(?:(?i:cookies?)|[A-Z_]{0,40}COOKIE[A-Z_]{0,40})=[\w.-]++=[^=;]")
_OTHER_SEPARATOR = re.compile(r"(?:\s|%3B(?:%20|\+))[\w.-]++(?:=|%3D)", re.IGNORECASE)
_STRAY_QUOTE = re.compile(r"""\A(['`])(?!.*\1\Z)|\A(?!['`]).*['`][ ,)\\^]{0,9}\Z|[\u201c\u201d\u2018\u2019]""")
_ONE_LINE = "Put the header alone on one line, with `; ` between cookies."


def find(text: str) -> str | None:
    """The header's value: from a `Cookie:` line, among other headers or not, or else the whole text."""
    lines = [line.strip() for line in text.strip().split("\n")]
    if any(map(_LABEL.match, lines)):
        return ";".join(map(_unquoted, _labelled(lines)))
    whole = _unquoted("".join(lines))
    if not _FIRST_PAIR.match(whole) and not whole.lower().startswith("set-cookie:"):
        return None
    if not all(line.endswith(";") for line in lines[:-1] if line):
        raise BadFormat("The file has several lines, which may be several cookies or one wrapped value.", _ONE_LINE)
    if _VARIABLE.match(whole):
        raise BadFormat("The file starts with a variable's name, which would be read as a cookie.", _ONE_LINE)
    return whole


def _labelled(lines: list[str]) -> list[str]:
    """A header goes on after a `;`, or after its bare label. Any other line below it may be the rest of a value."""
    values: list[list[str]] = []
    is_request, under_cookie = any(_OTHER_HEADER.match(line) and not _LABEL.match(line) for line in lines), False
    for number, line in enumerate(lines, 1):
        if labelled := _LABEL.match(line):
            values.append([labelled[1]])
            under_cookie = True
        elif under_cookie and (_OTHER_HEADER.match(line) or (is_request and not line)):
            under_cookie = False
        elif under_cookie and line:
            if values[-1][-1][-1:] not in ("", ";") or not _FIRST_PAIR.match(line):
                raise BadFormat(f"Line {number} is no header, and may be the rest of a wrapped cookie.", _ONE_LINE)
            values[-1].append(line)
    return list(map("".join, values))


def _unquoted(line: str) -> str:
    """One cookie may have a quoted value too, so a name before the quotes needs more to count as a variable's."""
    if not (found := _QUOTED.fullmatch(line)):
        return line
    name, inner = found[1], found[3]
    is_header = not name or ";" in inner or ("cookie" in name.lower() and _FIRST_PAIR.match(inner))
    return inner if is_header else line


def read_bare(line: str, incoming: ImportBatch) -> None:
    if _ATTRIBUTE.search(line):
        raise BadFormat(
            "The file has attributes such as Path or HttpOnly, so it is a response's Set-Cookie header.",
            Hint(
                "Copy a request's Cookie header instead, or use ",
                command("cookies", profile="PROFILE", action="set"),
                ".",
            ),
        )
    if ";" not in line and '"' not in line and _OTHER_SEPARATOR.search(line.partition("=")[2].lstrip()):
        raise BadFormat("The header seems to hold several cookies, with no `;` between them.", _ONE_LINE)
    if any(map(_has_stray_quote, line.split(";", MAX_ROWS))):
        raise BadFormat("The header has a stray quote, so code or quotes were copied with it.", _ONE_LINE)
    if len(incoming.wanted) != 1:
        raise Usage(
            "A Cookie header does not say which site it is for.",
            "Add one --domain, such as example.com.",
            field="domain",
        )
    read_pairs(line, incoming, f".{incoming.wanted[0]}", secure=False)


def read_pairs(line: str, incoming: ImportBatch, domain: str, *, secure: bool) -> None:
    for number, pair in enumerate(re.finditer(r"[^;\s][^;]*", line), 1):
        name, equals, value = pair[0].partition("=")
        if cause := _damage(name, value.strip()):
            raise BadFormat(f"Cookie {number} of the header {cause}.", f"Copy it again, whole. {_ONE_LINE}")
        if not equals:
            incoming.refuse(f"cookie {number}", Unusable("it has no `=`"))
            continue
        host_only = name.lower().startswith("__host-") or None
        fields = {"name": name, "value": value.strip(), "secure": secure, "hostOnly": host_only}
        incoming.take(f"cookie {number}", domain, fields.copy)


def _damage(name: str, value: str) -> str | None:
    """What copying has done to it. Its neighbours are then in doubt too."""
    if "\n" in name + value:
        return "is wrapped over two lines"
    if "\u2026" in name + value:
        return "was shortened for display, and has `\u2026` in it"
    return None


def _has_stray_quote(pair: str) -> bool:
    name, _, value = map(str.strip, pair.partition("="))
    return bool(value.count('"') % 2 or _STRAY_QUOTE.search(value) or re.search("[\"'`\u201c\u2018]", name))
