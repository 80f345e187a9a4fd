"""What "Copy as cURL" gives, for bash or for cmd. The command is only read, never run.

`shlex` knows neither bash's `$'…'`, which Chrome uses for any value with a `!` or a quote, nor cmd's carets.
"""

import codecs
import re
from collections.abc import Iterator

from cloakctl.logins.exports.header import read_pairs
from cloakctl.logins.import_batch import ImportBatch
from registry.errors import BadFormat, TooLarge

_MAX_PIECES = 500_000
_PIECE = re.compile(
    r"""(?P<gap>(?:[ \t]|\\[ \t]*+\n\s*+)++) | (?P<end>[\n;&|][\s;&|]*+)
    | \$'(?P<ansi>(?:[^'\\]++|\\.)*+)' | '(?P<single>[^']*+)' | "(?P<double>(?:[^"\\]++|\\.)*+)"
    | \\(?P<escaped>.) | (?P<plain>[^ \t\n;&|'"\\$]++|\$) | (?P<unclosed>.)""",
    re.VERBOSE | re.DOTALL,
)
_ANSI_ESCAPE = re.compile(r"\\(?:x[0-9a-fA-F]{2}|u(?![dD][89a-fA-F])[0-9a-fA-F]{4}|[0-3]?[0-7]{1,2}|[nrt\\'\"])")
_WITH_VALUE = re.compile(r"-[AFHXbdeoux]|--(data.*|form|header|cookie|referer|user-agent|request|proxy|user|output)")
_URL = re.compile(r"(https?|wss?)://", re.IGNORECASE)


def read(text: str, incoming: ImportBatch) -> None:
    if ('^"' in text and re.search(r'curl(\.exe)?\s+(--url\s+)?\^"', text)) or re.search(r" \^[ \t]*\n", text):
        text = re.sub(r"\^(?:[ \t]*+\n\s*+|(.))", r"\1", text)
    requests = [_request(words[1:]) for words in _commands(text) if words[0] in ("curl", "curl.exe")]
    if not any(lines for _, lines in requests):
        raise BadFormat(
            "The cURL command sends no cookies.", "Copy a request that the page made to its own site while signed in."
        )
    for url, lines in requests:
        if lines and not url:
            raise BadFormat("The cURL command has no http(s) URL.", "Copy the whole command.")
        for line in lines:
            read_pairs(line, incoming, url, secure=url.lower().startswith(("https", "wss")))


def _request(words: list[str]) -> tuple[str, list[str]]:
    """Its URL, and the values of its Cookie headers."""
    url, lines, rest = "", [], iter(words)
    for word in rest:
        if word[:2] in ("-H", "-b") and word[2:]:
            option, value = word[:2], word[2:]
        elif _WITH_VALUE.fullmatch(word):
            option, value = word, next(rest, "")
        else:
            url = url or (word if _URL.match(word) else "")
            continue
        if option in ("-H", "--header") and value.lower().startswith("cookie:"):
            lines.append(value.partition(":")[2])
        elif option in ("-b", "--cookie") and value:
            if "=" not in value:
                raise BadFormat("The cURL command takes its cookies from another file.", "Import that file instead.")
            lines.append(value)
    return url, lines


def _commands(text: str) -> Iterator[list[str]]:
    words: list[str] = []
    pieces: list[str] = []
    for count, found in enumerate(_PIECE.finditer(text + " \n")):
        kind = str(found.lastgroup)
        if count > _MAX_PIECES:
            raise TooLarge("The cURL command has too many words.", "Copy one request, not all of them.")
        if kind == "unclosed":
            line = text.count("\n", 0, found.start()) + 1
            raise BadFormat(f"A quote on line {line} of the cURL command is never closed.", "Copy the whole command.")
        if kind not in ("gap", "end"):
            pieces.append(_unquoted(kind, found[kind]))
            continue
        if pieces and (words or pieces != ["$"]):  # A shell's prompt may have been copied too.
            words.append("".join(pieces))
        pieces = []
        if words and (kind == "end" or found.end() > len(text) + 1):
            yield words
            words = []


def _unquoted(kind: str, text: str) -> str:
    if kind == "ansi":
        return _ANSI_ESCAPE.sub(lambda found: _unescaped(found[0]), text)
    return re.sub(r'\\(["\\$`])', r"\1", text) if kind == "double" else text


def _unescaped(escape: str) -> str:
    """`\\u` names a character, and the others a byte."""
    character = codecs.decode(escape, "unicode_escape")
    return character if escape[1] == "u" else character.encode("latin-1").decode("ascii", "surrogateescape")
