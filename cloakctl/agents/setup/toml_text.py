"""TOML edited by whole tables, so that a comment stays with the table that it introduces."""

import contextlib
import re
import tomllib
from typing import Any

import tomlkit


def edited(text: str, path: tuple[str, ...], value: Any) -> str:
    """Set the table at `path`, or remove it if `value` is None."""
    changed = _by_headers(text, path, value)
    with contextlib.suppress(tomllib.TOMLDecodeError):
        found: Any = tomllib.loads(changed)
        for part in path:
            found = (found or {}).get(part)
        if found == value:
            return changed
    return _inline(text, path, value)


def _inline(text: str, path: tuple[str, ...], value: Any) -> str:
    """For a table that is written in braces or with dotted keys, or is inside one."""
    table: Any = (document := tomlkit.parse(text))
    for part in path[:-1]:
        table = table[part]
    if value is None:
        del table[path[-1]]
    else:
        (entry := tomlkit.inline_table()).update(value)
        table[path[-1]] = entry
    return tomlkit.dumps(document)


def _by_headers(text: str, path: tuple[str, ...], value: Any) -> str:
    """Put the table at `path` and those inside it last in the file, or remove them if `value` is None."""
    name = r"\s*\.\s*".join(rf"""["']?{re.escape(part)}["']?""" for part in path)
    # From its header to the last line before the next header that is neither blank nor a comment.
    ours = rf"^\n?[ \t]*\[\s*{name}\s*[.\]].*\n(?:(?:[ \t]*(?:#.*)?\n)*+[ \t]*[^\s\[].*\n)*"
    text = re.sub(ours, "", text + "\n" * bool(text and not text.endswith("\n")), flags=re.MULTILINE)
    if value is None:
        return text
    for part in reversed(path):
        value = {part: value}
    return text + "\n" * bool(text) + tomlkit.dumps(value)
