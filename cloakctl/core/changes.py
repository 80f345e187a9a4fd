"""What differs between two snapshots."""

from collections import Counter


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
