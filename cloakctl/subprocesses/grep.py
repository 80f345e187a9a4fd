"""A caller's pattern over a page's lines."""

import re

from registry.errors import Usage

_LINE_CHARS = 400
_SNAPSHOT_ESCAPE = re.compile(r"\\(['\\])")


def work(pattern: str, lines: list[str]) -> list[tuple[int, str]]:
    try:
        search = re.compile(pattern, re.IGNORECASE).search
    except (re.error, RecursionError, OverflowError) as error:
        hint = "Put a backslash before any of ( ) [ ] * + ? $ that should match itself."
        raise Usage(f"That is not a regular expression: {error}.", hint, field="pattern") from None
    matches = []
    for index, line in enumerate(lines):
        if found := search(line) or search(_SNAPSHOT_ESCAPE.sub(r"\1", line)):
            start = max(0, min(found.start() - _LINE_CHARS // 2, len(line) - _LINE_CHARS))
            end = start + _LINE_CHARS
            matches.append((index, "…" * (start > 0) + line[start:end] + "…" * (end < len(line))))
    return matches
