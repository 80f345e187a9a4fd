"""What differs between two snapshots."""

import re
from collections import Counter
from collections.abc import Mapping

_FIELD = re.compile(r".*? \[ref=(e\d+)\].*?( \(value='(.*)'\))?")


def line_changes(before: list[str], after: list[str]) -> list[str]:
    """`- line` for each that left and `+ line` for each that came, in linear time.

    Lines that only changed places count too, since a list that was sorted has changed.
    """
    start = 0
    while start < min(len(before), len(after)) and before[start] == after[start]:
        start += 1
    old, new = before[start:], after[start:]
    while old and new and old[-1] == new[-1]:
        old.pop()
        new.pop()
    changes = [f"- {_bare(line)}" for line in _surplus(old, new)] + [f"+ {_bare(line)}" for line in _surplus(new, old)]
    return changes or [f"~ {_bare(line)}" for line, was in zip(new, old, strict=True) if line != was]


def without_echoes(before: list[str], after: list[str], typed: Mapping[str, str]) -> list[list[str]]:
    """Both, without the values of the fields that now hold what was typed, by ref. Any other value is news."""
    fields = filter(None, map(_FIELD.fullmatch, after))
    echoes = {field[1] for field in fields if field[1] in typed and field[3] in (_escaped(typed[field[1]]), "••••••••")}

    def bare(line: str) -> str:
        field = _FIELD.fullmatch(line)
        return line[: field.start(2)] if field and field[2] and field[1] in echoes else line

    return [list(map(bare, lines)) for lines in (before, after)]


def _escaped(value: str) -> str:
    return re.sub(r"[\\']", r"\\\g<0>", value).replace("\n", "\\n").replace("\t", "\\t")


def _surplus(lines: list[str], others: list[str]) -> list[str]:
    matched = Counter(others)
    extra = []
    for line in lines:
        matched[line] -= 1
        if matched[line] < 0:
            extra.append(line)
    return extra


def _bare(line: str) -> str:
    return line.lstrip().removeprefix("- ")
