"""What a workbook's numbers, dates and errors mean to an input."""

import math
import re
from collections.abc import Mapping
from datetime import datetime, time, timedelta
from decimal import Decimal
from typing import Any

from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel, from_ISO8601

from cloakctl.workflows.numbers import readings
from cloakctl.workflows.sheets.lines import TypedCell, Warn
from cloakctl.workflows.sheets.number_formats import NumberFormat
from registry.errors import Usage

UNCALCULATED = "uncalculated"
_KEPT_DIGITS = 15  # Excel keeps no more, and shows 0.1 + 0.2 as 0.3.
_RECORDED_DATE = re.compile(r"(\d\d?)([./-])(\d\d?)\2(\d{4}|\d\d)", re.ASCII)
_ANY_DATE = re.compile(rf"{_RECORDED_DATE.pattern}|\d{{4}}-\d\d-\d\d", re.ASCII)
_CALCULATE = "Open the file in Excel or LibreOffice, and save it, so that its formulas are calculated."


class BrokenCell(TypedCell):
    """It matters only in a column that feeds an input."""

    is_broken = True
    problem: str
    hint: str

    def text_for(self, spec: Mapping[str, Any], warn: Warn) -> str:
        raise Usage(self.problem, self.hint)


def _broken(text: str, problem: str, hint: str = "Correct the cell.") -> BrokenCell:
    cell = BrokenCell(text)
    cell.problem, cell.hint = problem, hint
    return cell


class NumberCell(TypedCell):
    number_format: NumberFormat
    has_lost_digits: bool

    def text_for(self, spec: Mapping[str, Any], warn: Warn) -> str:
        if self.has_lost_digits and spec["type"] != "float":
            problem = f"is a number of over {_KEPT_DIGITS} digits, so a spreadsheet has replaced its last ones by zeros"
            raise Usage(problem, "Format the column as Text, and enter the numbers again.")
        if spec["type"] == "str" and spec.get("recorded") and _ANY_DATE.fullmatch(spec["default"]):
            problem = f"is a number, and a date such as {spec['default']!r} was recorded"
            raise Usage(problem, "Format the column as a date, and check its values.")
        shown, is_rounded = self.number_format.shown(Decimal(self))
        text = shown if spec["type"] == "str" else str(self)
        if is_rounded and not spec.get("secret"):
            warn("rounded", f"holds {self} and shows {shown}. It is read as {text}")
        elif self.number_format.is_percent and text != shown and not spec.get("secret"):
            warn("percent", f"shows {shown}. It is read as {text}")
        has_comma = spec["type"] == "str" and spec.get("recorded") and list(readings(spec["default"])) == [","]
        return text.replace(".", ",") if has_comma and "." in readings(text) else text


class DateCell(TypedCell):
    """As a string it is in ISO 8601, with a space before the time."""

    number_format: NumberFormat

    def text_for(self, spec: Mapping[str, Any], warn: Warn) -> str:
        if spec["type"] not in ("str", "json"):
            problem = f"is formatted as a date or time, and the input must be {spec['type']}"
            raise Usage(problem, "Format the column as Number or General, and check its values.")
        if spec["type"] == "json":
            return f'"{self}"'
        recorded = spec["default"] if spec.get("recorded") else ""
        if re.match(r"\d{4}-\d\d-\d\dT", recorded):  # As a datetime-local field takes it.
            return self.replace(" ", "T")
        example = _RECORDED_DATE.match(recorded)
        return self._like(example) if example and self.number_format.has_date else str(self)

    def _like(self, example: re.Match[str]) -> str:
        """A date that was typed into a text field shows the notation that the site expects."""
        first, mark, second, example_year = example.groups()
        is_day_first = (
            True if mark == "." or int(first) > 12 else False if int(second) > 12 else self.number_format.is_day_first
        )
        if is_day_first is None:
            problem = f"is a date, and the recorded {example[0]!r} does not show whether the day or the month is first"
            raise Usage(problem, "Give the column a format such as dd/mm/yyyy, or write its dates as text.")
        year, month, day = self[:10].split("-")
        parts = [f"{int(part):0{min(len(first), len(second))}}" for part in (day, month)]
        return mark.join((*(parts if is_day_first else reversed(parts)), year[-len(example_year) :])) + self[10:]


def _clock(seconds: int, number_format: NumberFormat) -> str:
    minutes, seconds = divmod(seconds, 60)
    return f"{minutes // 60:02}:{minutes % 60:02}" + f":{seconds:02}" * number_format.has_seconds


def _date_text(moment: Any, number_format: NumberFormat) -> str:
    """With the parts that the cell shows."""
    if isinstance(moment, timedelta):
        return "-" * (moment.days < 0) + _clock(round(abs(moment).total_seconds()), number_format)
    if isinstance(moment, time):
        moment = datetime.combine(WINDOWS_EPOCH, moment)
    elif not isinstance(moment, datetime):
        moment = datetime.combine(moment, time())
    moment += timedelta(milliseconds=500)
    clock = _clock(moment.hour * 3600 + moment.minute * 60 + moment.second, number_format)
    return " ".join([moment.date().isoformat()] * number_format.has_date + [clock] * number_format.has_time)


def _date(value: str, kind: str, number_format: NumberFormat, is_1904: bool) -> DateCell:
    if kind == "d":
        moment = from_ISO8601(value.replace(" ", "T"))
        if not (number_format.has_date or number_format.has_time):
            number_format = NumberFormat("ymd" * ("-" in value) + "hms" * (":" in value))
    else:
        serial = float(value)
        # Day 60 is 29 February 1900, which only Excel has.
        if number_format.has_date and not is_1904 and (0 <= serial < 1 or 60 <= serial < 61):
            raise ValueError(value)
        if serial < 0 and not number_format.is_duration and not number_format.has_date:
            raise ValueError(value)
        moment = from_excel(serial, MAC_EPOCH if is_1904 else WINDOWS_EPOCH, number_format.is_duration)
        if is_1904 and isinstance(moment, time):
            moment = datetime.combine(MAC_EPOCH, moment)
    cell = DateCell(_date_text(moment, number_format))
    cell.number_format = number_format
    return cell


def _number(value: str, number_format: NumberFormat) -> NumberCell:
    if not math.isfinite(number := float(value)):
        raise ValueError(value)
    # Some libraries write every digit of a long whole number.
    is_exact = re.fullmatch(r"-?[1-9]\d{15,39}", value, re.ASCII) and len(value.strip("-0")) > _KEPT_DIGITS
    cell = NumberCell(value if is_exact else f"{Decimal(f'{number + 0:.{_KEPT_DIGITS}g}'):f}")
    cell.number_format, cell.has_lost_digits = number_format, not is_exact and abs(number) >= 10**_KEPT_DIGITS
    return cell


def typed_cell(value: str, kind: str, number_format: NumberFormat, is_1904: bool) -> TypedCell:
    if kind == UNCALCULATED:
        return _broken(value, "is a formula with no saved value", _CALCULATE)
    if kind == "e":
        return _broken(value, f"holds the error {value:.20}", "Correct its formula, or clear it.")
    if kind == "b":
        return TypedCell("TRUE" if value.lower() in ("1", "true") else "FALSE")
    is_date = kind == "d" or number_format.has_date or number_format.has_time
    try:
        return _date(value, kind, number_format, is_1904) if is_date else _number(value, number_format)
    except (ValueError, OverflowError):
        return _broken("#", f"holds no valid {'date' if is_date else 'number'}")
