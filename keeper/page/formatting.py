"""Whether what a field shows is its own formatting of what it was given, or something else."""

import contextlib
import re
from decimal import Decimal, InvalidOperation

_AMOUNT = re.compile(r"(?P<before>[^\d]*?)(?P<digits>[.,]?\d[\d.,'’\s]*?)(?P<after>[^\d]*)")
_PLAIN_AMOUNT = re.compile(r"[-+]?[.,]?\d[\d.,]*")
_DATE = re.compile(r"\d{1,4}([-./])\d{1,2}\1\d{1,4}")
_SEPARATORS = set(" -()/:.,+_")  # What a mask of digits puts in, and so may leave out.
_LIST_MARKER = re.compile(r"^\s*\d+[.)]\s", re.MULTILINE)


def letters(text: str) -> str:
    """Its letters and digits, in one case."""
    return "".join(filter(str.isalnum, text.casefold()))


def holds(value: str, wanted: str, old: str = "") -> bool:
    """Whether a field that showed `old` and now shows `value` took `wanted`, perhaps reformatted."""
    shown, typed = letters(value), letters(wanted)
    if value.strip() == wanted.strip():
        return True
    if not typed:  # An emptied mask still shows its fixed parts.
        return "".join(wanted.split()) in "".join(value.split()) and (not shown or _is_empty_mask(value, old))
    if old and value in (old + wanted, wanted + old) and letters(old):
        return False
    if _DATE.fullmatch(wanted.strip()) and _DATE.fullmatch(value.strip()):
        return _same_date(value, wanted)
    if _PLAIN_AMOUNT.fullmatch(wanted.strip()) and (asked := _amounts(wanted)) and (amounts := _amounts(value)):
        if asked & amounts:
            return True
        if not wanted.strip().isdigit() or re.search(r"\d[.,]\d", value):
            return False  # A mask that turns 12.5 into 1.25 or 125, or drops the sign, has changed the amount.
    if _PLAIN_AMOUNT.fullmatch(wanted.strip()) and not wanted.strip().isdigit() and wanted.count(".") < 2:
        return wanted.startswith("+") and shown == typed
    kept = _SEPARATORS if typed.isdigit() else set(" -()")
    if any(not char.isalnum() and not char.isspace() and char not in kept and char not in value for char in wanted):
        return False
    return shown == typed or _only_adds_affixes(value, typed, letters(old))


def _is_empty_mask(value: str, old: str) -> bool:
    """A template such as +7 (___) or dd/mm/yyyy, a dialling code, a zero, or a unit that is left over."""
    if re.fullmatch(r"\+\d{1,3}[\W_]*|\D*0([.,]0+)?\D*|([^\W\d])\2+(\W([^\W\d])\4+)+", value):
        return True
    return value != old and letters(value).isalpha() and len(letters(value)) <= 3


def _same_date(value: str, wanted: str) -> bool:
    """Only a date that begins with its year says which part is which, and so may be shown in another order."""
    shown, asked = ([int(part) for part in re.findall(r"\d+", text)] for text in (value, wanted))
    return shown == asked or (asked[0] > 31 and sorted(shown) == sorted(asked))


def _amounts(text: str) -> set[Decimal]:
    """What it may mean as one number, with a decimal point or a decimal comma."""
    found: set[Decimal] = set()
    if not (match := _AMOUNT.fullmatch(text.strip())):
        return found
    sign = "-" if re.search(r"[-−–(]", match["before"]) else ""
    for point, groups in ((".", ","), (",", ".")):
        whole, _, fraction = match["digits"].strip().partition(point)
        if re.fullmatch(rf"\d*|\d{{1,3}}([{groups}'’\s]\d{{2,3}})*[{groups}'’\s]\d{{3}}", whole):
            with contextlib.suppress(InvalidOperation):
                found.add(Decimal(f"{sign}{letters(whole) or 0}.{fraction or 0}"))
    return found


def _only_adds_affixes(value: str, typed: str, old: str) -> bool:
    """A unit, a scheme or a dialling code stands apart. The rest of a word, or the old text, is no affix."""
    parts = [letters(part) for part in re.split(r"[\W_]+", value) if letters(part)]
    for first in range(min(len(parts), 3)):
        for last in range(len(parts), max(first, len(parts) - 3), -1):
            if "".join(parts[first:last]) != typed:
                continue
            before, after = "".join(parts[:first]), "".join(parts[last:])
            if value.lstrip().startswith("+") and before.isdigit() and len(before) <= 3:
                before = ""
            added = before + after
            return not any(map(str.isdigit, added)) and not (old and old in (before, after))
    return False


def took_typing(value: str, typed: str, old: str) -> bool:
    """Whether `typed` went into `old` somewhere, perhaps in place of a selection."""
    shown, text, before = letters(value), letters(typed), letters(old)
    if not text:
        return value != old or not typed.strip()
    if value != old:
        for found in re.finditer(f"(?={re.escape(text)})", shown):
            head, tail = shown[: found.start()], shown[found.start() + len(text) :]
            if before.startswith(head) and before.endswith(tail) and len(head) + len(tail) <= len(before):
                marks = [char for char in typed if not char.isalnum() and not char.isspace()]
                if text.isdigit() and re.search(r"\d[.,]\d|^-", typed.strip()):
                    return typed.strip() in value or holds(value, typed) or holds(value, old + typed)
                return all(char in value or char in _SEPARATORS for char in marks)
    return value != old and (holds(value, typed) or holds(value, old + typed))


def same_prose(value: str, wanted: str) -> bool:
    """A rich editor may turn marks into formatting, and quotes into curly ones. It must keep every word."""
    return letters(value) in (letters(wanted), letters(_LIST_MARKER.sub("", wanted)))


def same_code(value: str, wanted: str) -> bool:
    """An editor may widen tabs and trim the ends of lines. Indentation is meaning."""
    shown, asked = ([line.rstrip() for line in text.rstrip("\n").split("\n")] for text in (value, wanted))
    return any(shown == [line.expandtabs(size) for line in asked] for size in (2, 4, 8)) or shown == asked
