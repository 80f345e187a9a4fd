"""TOML edited by whole tables, so that a comment stays with the table that it introduces."""

import re
from typing import Any

import tomlkit


def edited(text: str, path: tuple[str, ...], value: Any) -> str:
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
