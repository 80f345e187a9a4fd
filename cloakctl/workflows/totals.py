"""Telling a sheet's totals rows from its data, by their sums and their labels."""

import math
import re
from collections import Counter, defaultdict
from typing import Literal

from cloakctl.workflows.numbers import readings

_WORD = (
    r"(?:(?:grand|sub|sous|net|gesamt|zwischen|end|eind)[ -]?)?"
    r"(?:total(?:s|e|es|t|i)?|totaal|totaux|sum(?:me|ma|a)?|somme|soma|gesamt(?:betrag)?|ergebnis|insgesamt"
    r"|razem|celkem|spolu|ukupno|összesen|yhteensä|i alt|toplam|jumlah|итого|всего|разом"
    r"|σύνολο|合計|合计|总计|総計|小計|小计|합계|المجموع)"
)
_LABEL = re.compile(rf"\W*{_WORD}(?: (?:general|général|generale|geral))?\W*(?:\(.*\)\W*)?|[Σ∑]\W*", re.IGNORECASE)
_MENTION = re.compile(rf"(?<!\w){_WORD}(?!\w)", re.IGNORECASE)
_ROWS_PAST_CHANCE = 4  # With fewer, one small number is often the sum of those above it: 1, 2, 3.
_SUM_PAST_CHANCE = 20

Verdict = Literal["data", "total", "doubtful", "doubtful if last"]


class Totals:
    def __init__(self) -> None:
        # By column and decimal mark: since the last total, and since the top.
        self._sums: tuple[defaultdict[tuple[int, str], float], ...] = defaultdict(float), defaultdict(float)
        self._filled: Counter[int] = Counter()
        self._rows = 0

    def judge(self, cells: list[str]) -> Verdict:
        """Of each row in turn."""
        numbers = {at: found for at, cell in enumerate(cells) if (found := readings(cell))}
        verdict = self._verdict(cells, numbers) if self._rows else "data"
        if verdict == "total":
            self._sums[0].clear()
        elif verdict != "doubtful":
            self._rows += 1
            self._filled.update(at for at, cell in enumerate(cells) if cell)
            for sums in self._sums:
                for at, found in numbers.items():
                    for mark, number in found.items():
                        sums[at, mark] += float(number)
        return verdict

    def _verdict(self, cells: list[str], numbers: dict[int, dict[str, str]]) -> Verdict:
        texts = [cell for at, cell in enumerate(cells) if cell and at not in numbers]
        summed = [found for at, found in numbers.items() if self._is_sum(at, found)]
        has_gaps = any(count == self._rows and not any(cells[at : at + 1]) for at, count in self._filled.items())
        if texts and _LABEL.fullmatch(texts[0]) and (numbers or has_gaps):
            return "total" if summed and (has_gaps or self._rows > 1) else "doubtful"
        if not summed or self._rows < 2:
            return "data"
        if any(map(_MENTION.search, texts)):
            return "total" if has_gaps else "doubtful"
        is_large = self._rows >= _ROWS_PAST_CHANCE and abs(float(next(iter(summed[0].values())))) >= _SUM_PAST_CHANCE
        is_striking = len(summed) == len(numbers) and len(texts) == 1 and is_large
        return "doubtful if last" if is_striking or (has_gaps and (not texts or is_large)) else "data"

    def _is_sum(self, at: int, found: dict[str, str]) -> bool:
        totals = ((sums.get((at, mark)), float(number)) for sums in self._sums for mark, number in found.items())
        return any(total and math.isclose(total, number, abs_tol=0.011) for total, number in totals)
