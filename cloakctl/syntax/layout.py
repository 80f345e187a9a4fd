"""The general layout of a result for people: `key: value` lines, tables for lists, and page text as it is."""

from collections.abc import Mapping
from typing import Any

import orjson

from cloakctl.contract.untrusted import FENCE_START

_IMPLIED = ("provenance",)


def layout(result: Mapping[str, Any]) -> str:
    # On a page verb the caller has just named the profile.
    hidden = (*_IMPLIED, "profile") if "provenance" in result else _IMPLIED
    lines: list[str] = []
    blocks: list[str] = []
    for key, value in result.items():
        if key in hidden or value is None:
            continue
        if isinstance(value, str) and value.startswith(FENCE_START):
            blocks += [f"{key}:", value]
        elif isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
            blocks += [f"{key}:", *(f"  {row}" for row in table(value))]
        elif isinstance(value, dict) and value:
            lines += [f"{key}:", *(f"  {inline(name)}: {inline(item)}" for name, item in value.items())]
        else:
            lines.append(f"{key}: {inline(value)}")
    return "\n".join(lines + blocks)


def table(rows: list[dict[str, Any]]) -> list[str]:
    columns = list(dict.fromkeys(key for row in rows for key, value in row.items() if value is not None))
    cells = [columns, *([inline(row.get(column)) for column in columns] for row in rows)]
    widths = [min(60, max(len(line[index]) for line in cells)) for index in range(len(columns))]
    return ["  ".join(map(str.ljust, line, widths)).rstrip() for line in cells]


def inline(value: Any) -> str:
    """One line, so that a page's text cannot pass for another of our keys."""
    if value is None:
        return "-"
    return value.replace("\n", "\\n") if isinstance(value, str) else orjson.dumps(value).decode()
