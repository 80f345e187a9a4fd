"""The JavaScript that runs in pages."""

import functools
import re
from pathlib import Path

import orjson

_FOLDER = Path(__file__).with_name("js")
# The helper's files share one scope, in this order. The last defines the object that Python calls.
_HELPER = (
    "dom", "visibility", "aria", "stand-ins", "text", "walk", "meaning", "subject", "outline", "locate", "pointer",
    "frames", "scrolling", "hearing", "fields", "editors", "dropdowns", "content",
    "paste", "files", "overlay", "fetch", "timing", "context", "rows", "recall", "alerts", "logins", "api",
)  # fmt: skip


@functools.cache
def script(name: str) -> str:
    """A file that holds one function."""
    return (_FOLDER / name).read_text()


def literal(value: object) -> str:
    """JSON as JavaScript source, where a plain `__proto__` key would set the prototype."""
    return re.sub(r'(?<=[{,])"__proto__":', '["__proto__"]:', orjson.dumps(value).decode())


@functools.cache
def helper_source() -> str:
    parts = "\n".join((_FOLDER / "helper" / f"{name}.js").read_text() for name in _HELPER)
    return f"(() => {{\n'use strict';\n{parts}\nreturn helper;\n}})()"
