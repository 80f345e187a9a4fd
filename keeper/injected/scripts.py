"""The JavaScript that runs in pages."""

import functools
import re
from pathlib import Path

import orjson

_FOLDER = Path(__file__).with_name("js")
_BUNDLES = Path(__file__).with_name("generated")


@functools.cache
def script(name: str) -> str:
    """A file that holds one function."""
    return (_FOLDER / name).read_text()


@functools.cache
def compact_script(name: str) -> str:
    """Without indentation and comment lines, for a file that is sent with every call."""
    return re.sub(r"(?m)^ *(?:(?://|/\*\*|\*).*\n)?", "", script(name))


def literal(value: object) -> str:
    """JSON as JavaScript source, where a plain `__proto__` key would set the prototype."""
    return re.sub(r'(?<=[{,])"__proto__":', '["__proto__"]:', orjson.dumps(value).decode())


@functools.cache
def injected_script(light: bool = False) -> str:
    """The bundle of src/: an expression for the object that `World.call` talks to. Light engines have their own."""
    return (_BUNDLES / ("injected-light.js" if light else "injected.js")).read_text(encoding="utf-8")
