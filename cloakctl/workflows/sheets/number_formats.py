"""Excel's number formats, as far as they say what a cell means: a date, a percentage, or digits in a pattern."""

import functools
import operator
import re
import unicodedata
from decimal import ROUND_HALF_UP, Context, Decimal

from openpyxl.styles.numbers import BUILTIN_FORMATS

_MAX_CHARS = 255  # Excel's own limit.
_TOKEN = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].|general|am/pm|e[+-]|.', re.IGNORECASE | re.DOTALL)
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=)(-?\d+(?:\.\d+)?)\]")
_COMPARE = {"<=": operator.le, ">=": operator.ge, "<>": operator.ne, "<": operator.lt, ">": operator.gt}
_ELAPSED = re.compile(r"\[(h+|m+|s+)\]")
_DIGITS = ("0", "#", "?")
_ROUNDING = Context(prec=1000, rounding=ROUND_HALF_UP)
# These ids are formats of the East Asian and Thai locales, which a file does not spell out.
_LOCAL_TIMES = dict.fromkeys((32, 34, 75), "h:mm") | dict.fromkeys((33, 35, 76), "h:mm:ss")
_LOCAL_DATES = dict.fromkeys((*range(27, 37), *range(50, 59), *range(71, 75), 81), "yyyy-mm-dd") | _LOCAL_TIMES
_FOLLOW_THE_SYSTEM = (14, 22)  # Excel shows these in the order of day and month that the computer is set to.


class NumberFormat:
    def __init__(self, code: str, *, follows_system: bool = False) -> None:
        self._sections: list[list[str]] = [[]]
        for token in _TOKEN.findall(code[:_MAX_CHARS]):
            if token == ";":
                self._sections.append([])
            else:
                self._sections[-1].append(token)
        first = [token.lower() for token in self._sections[0]]
        letters = "".join(token for token in first if token in ("d", "m", "y", "h", "s"))
        self.is_percent = "%" in first
        self.is_duration = any(map(_ELAPSED.fullmatch, first))
        self.has_seconds = "s" in letters
        self.has_time = self.is_duration or self.has_seconds or "h" in letters
        self.has_date = "d" in letters or "y" in letters or ("m" in letters and not self.has_time)
        is_ordered = letters.startswith(("d", "m")) and "d" in letters and "mmm" not in letters and not follows_system
        self.is_day_first = letters[0] == "d" if is_ordered else None

    def shown(self, number: Decimal) -> tuple[str, bool]:
        """Without a currency or a separator for thousands. The flag says whether digits were rounded away."""
        tokens = self._section_for(number)
        codes = "".join(token for token in tokens if len(token) == 1)
        is_scientific = any(token.lower() in ("e+", "e-") for token in tokens)
        if is_scientific or re.search(r"\?/|/\?", codes) or not any(digit in codes for digit in _DIGITS):
            return f"{number:f}", False
        whole_code, _, part_code = codes.partition(".")
        exact = abs(number).scaleb(2 * self.is_percent)
        rounded = exact.quantize(Decimal(10) ** -sum(map(part_code.count, _DIGITS)), context=_ROUNDING)
        whole, _, part = f"{rounded:f}".partition(".")
        is_amount = any(char in ".,%" for char in codes) or any(map(_has_currency, tokens))
        if is_amount or not number >= 0:
            part = part.rstrip("0").ljust(part_code.count("0"), "0")
            text = whole.zfill(whole_code.count("0")) + f".{part}" * bool(part) + "%" * self.is_percent
        else:
            text = _in_pattern(tokens, whole)
        return "-" * (number < 0 < rounded) + text, rounded != exact

    def _section_for(self, number: Decimal) -> list[str]:
        for tokens in self._sections:
            condition = next(filter(None, map(_CONDITION.fullmatch, tokens)), None)
            if not condition or _COMPARE.get(condition[1], operator.eq)(number, Decimal(condition[2])):
                return tokens
        return []


def _has_currency(token: str) -> bool:
    text = token.removeprefix("[$").partition("-")[0] if token.startswith("[$") else token
    return bool(text) and (text != token or any(unicodedata.category(char) == "Sc" for char in text))


def _in_pattern(tokens: list[str], digits: str) -> str:
    """Such as `00000`, `000-00-0000` or `"INV-"0000`."""
    first = next(at for at, token in enumerate(tokens) if token in _DIGITS)
    parts = []
    for at, token in reversed(list(enumerate(tokens))):
        if token in _DIGITS:
            taken, digits = (digits, "") if at == first else (digits[-1:], digits[:-1])
            parts.append(taken or "0" * (token == "0"))
        elif len(token) == 1 or token[0] in '"\\':
            parts.append(token.strip('"').removeprefix("\\"))
    return "".join(reversed(parts)).strip()


@functools.lru_cache(256)
def builtin_format(number: int) -> NumberFormat:
    code = BUILTIN_FORMATS.get(number) or _LOCAL_DATES.get(number, "General")
    return NumberFormat(code, follows_system=number in _FOLLOW_THE_SYSTEM)
