"""Paths and messages with wildcards for what differs from run to run: `{id}` is an id or a number, and `*` anything."""

import fnmatch
import re
from collections.abc import Iterable
from urllib.parse import unquote, urlsplit

from cloakctl.contract.secrets import MASK

ID = "{id}"
_SHORTEST_PART = 3  # A shorter value is in a longer text only by chance.
_PLAIN_ID = re.compile(r"([^\W\d_]{1,12}[-_])?\d[\d._-]*|(?=.*\d)[\da-fA-F-]{16,}")
_TOKEN = re.compile(r"(?!v\d$).*\d.*|(?=.*[a-z][A-Z].*[a-z][A-Z])[\w-]{12,}|[^-_ ]{24,}|.*[@;=].*", re.DOTALL)
_WORD = re.compile(r"\w(?:[\w.,:/@+=-]*\w)?", re.ASCII)
_TEXT_PART = re.compile(r"\{id\}|\*|[^\W_]+")
_COULD_BE_ID = re.compile(r"\d|^[a-fA-F-]{6,}$")


def words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.casefold())


def holds(text: str, value: str) -> bool:
    """As whole words, whatever the case and punctuation."""
    return bool(wanted := words(value)) and f" {' '.join(wanted)} " in f" {' '.join(words(text))} "


def route(url: str) -> str:
    """The path, and the fragment where an app routes by it."""
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https", "file", ""):
        return url if parts.scheme == "about" else f"{parts.scheme}:"
    fragment = f"#{parts.fragment.partition('?')[0]}" if parts.fragment.startswith(("/", "!/")) else ""
    return (parts.path or "/") + (fragment if fragment.strip("#!/") else "")


def _segments(path: str) -> list[str]:
    return path.replace("/#", "#").rstrip("/").split("/")


def path_pattern(path: str) -> str:
    """Without its ids, and without anything that may be a token."""

    def general(segment: str) -> str:
        text = unquote(segment)
        if MASK in text:
            return "*"
        return ID if _PLAIN_ID.fullmatch(text) else "*" if _TOKEN.fullmatch(text) else segment

    return re.sub(r"[^/#]+", lambda found: general(found[0]), path)


def path_without(pattern: str, typed: Iterable[str]) -> str:
    """With `*` for each part that was made from a typed value, as it is or as a slug."""

    def is_typed(segment: str, value: str) -> bool:
        own, wanted = _ascii(segment), _ascii(value)
        is_part = len(value) >= _SHORTEST_PART and holds(segment, value)
        return is_part or words(segment) == words(value) or (len(own) > 7 and wanted.startswith(own))

    def general(segment: str) -> str:
        is_fixed = segment == ID or not words(segment) or not any(is_typed(unquote(segment), each) for each in values)
        return segment if is_fixed else "*"

    values = list(typed)
    for value in (value.strip("/") for value in values if "/" in value.strip("/")):
        pattern = pattern.replace(f"/{path_pattern(value)}", "/**")
    return re.sub(r"[^/#]+", lambda found: general(found[0]), pattern)


def _ascii(text: str) -> str:
    import unicodedata

    return "".join(words(unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()))


def path_matches(path: str, pattern: str) -> bool:
    """`*` stays within one part of the path, and `**` stands for several."""

    def fits(segment: str, wanted: str) -> bool:
        if ID in wanted and not _COULD_BE_ID.search(segment):
            return False
        return _glob(unquote(segment), unquote(wanted).replace(ID, "*"))

    have, want = _segments(path), _segments(pattern)
    if "**" in want and len(have) > len(want):
        at = want.index("**")
        have[at : at + len(have) - len(want) + 1] = ["*"]
    return len(have) == len(want) and all(map(fits, have, want))


def _glob(text: str, pattern: str) -> bool:
    return fnmatch.fnmatchcase(text.casefold(), pattern.casefold().replace("[", "[[]").replace("?", "[?]"))


def text_pattern(text: str) -> str:
    """Without numbers, and without anything that may be a token."""
    general = _WORD.sub(lambda found: ID if _TOKEN.fullmatch(found[0]) else found[0], text.replace(MASK, "*"))
    return " ".join(general.split())


def text_without(pattern: str, typed: Iterable[str]) -> str:
    for value in sorted(map(text_pattern, typed), key=len, reverse=True):
        if words(value.replace(ID, "")):
            pattern = re.sub(rf"(?<![a-z{{]){re.escape(value)}(?![a-z}}])", "*", pattern, flags=re.IGNORECASE)
    return re.sub(r"\*( \*)+", "*", pattern)


def text_matches(text: str, pattern: str, typed: Iterable[str] = ()) -> bool:
    """Names may differ too, as a product's does. Any other word that came, went or changed may be a "not"."""
    import difflib

    wanted, found = (_TEXT_PART.findall(each) for each in (pattern, text_without(text_pattern(text), typed)))
    matcher = difflib.SequenceMatcher(None, [*map(str.casefold, wanted)], [*map(str.casefold, found)], autojunk=False)
    for change, start, end, own_start, own_end in matcher.get_opcodes():
        was, now = wanted[start:end], found[own_start:own_end]
        is_data = start and change == "replace" and all(part in (ID, "*") or part[0].isupper() for part in was + now)
        if change != "equal" and not is_data and set(was) - {ID} != {"*"}:
            return "*" not in found and _glob(text_pattern(text), pattern)
    return True
