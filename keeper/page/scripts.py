"""The JavaScript that runs in pages."""

import functools
from pathlib import Path

_FOLDER = Path(__file__).with_name("js")
# The helper's files share one scope, in this order. The last defines the object that Python calls.
_HELPER = (
    "dom", "aria", "walk", "meaning", "subject", "outline", "locate", "pointer", "hearing", "fields", "content",
    "paste", "overlay", "fetch", "timing", "context", "recall", "alerts", "api",
)  # fmt: skip


@functools.cache
def script(name: str) -> str:
    """A file that holds one function."""
    return (_FOLDER / name).read_text()


@functools.cache
def helper_source() -> str:
    parts = "\n".join((_FOLDER / "helper" / f"{name}.js").read_text() for name in _HELPER)
    return f"(() => {{\n'use strict';\n{parts}\nreturn helper;\n}})()"
