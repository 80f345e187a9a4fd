"""Results and errors as the text that the CLI prints. No control character from a page gets through."""

import re
from dataclasses import dataclass
from typing import Any

import orjson

from cloakctl.contract.declare import Arguments, Result, Verb
from cloakctl.syntax.brief import brief
from cloakctl.syntax.layout import layout
from cloakctl.syntax.parser import Output
from registry.errors import CloakError

STDOUT, STDERR = 1, 2
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_UNESCAPED = re.compile(r"[\x7f-\x9f]")  # Terminals obey these, and JSON and TOON leave them as they are.
_MARKED = re.compile(r"\\u0000([\x7f-\x9f])")


@dataclass(frozen=True)
class Printout:
    exit_code: int
    descriptor: int
    text: str

    def encode(self) -> bytes:
        return (self.text + "\n").encode(errors="replace") if self.text else b""


def show_result(verb: Verb, result: Result, output: Output, said: Arguments | None = None) -> Printout:
    """With the arguments that the caller `said`, the text leaves out what it knows."""
    if result.keys() == {"progress"}:  # Commentary for people, which a program must not take for the result.
        return Printout(0, STDOUT if output == "text" else STDERR, _plain(result["progress"]))
    if verb.lines:
        documents = (as_data(line, "toon" if output == "toon" else "json") for line in result[verb.lines])
        return Printout(verb.exit_code_of(result), STDOUT, ("\n\n" if output == "toon" else "\n").join(documents))
    if output != "text":
        text = as_data(result, output)
    elif verb.text or said is None:
        text = _plain((verb.text or layout)(result))
    else:
        text = _plain(layout(brief(verb, result, said))) or "ok"
    return Printout(verb.exit_code_of(result), STDOUT, text)


def show_error(error: CloakError, output: Output) -> Printout:
    if output != "text":
        return Printout(error.exit_code, STDOUT, as_data(error.document(), output))
    details = {key: value for key, value in error.details.items() if key != "field"}
    lines = (f"error: {error.message}", layout(details), f"help: {error.hint}")
    return Printout(error.exit_code, STDERR, _plain("\n".join(filter(None, lines))))


def as_data(document: Result, output: Output) -> str:
    if output == "toon":
        import toon_format

        return _MARKED.sub(lambda found: _escape(found[1]), toon_format.encode(_marked(document)))
    text = orjson.dumps(_encodable(document) if "error" in document else document).decode()
    return _UNESCAPED.sub(lambda found: _escape(found[0]), text)


def _encodable(document: Result) -> Result:
    """An error may quote an argument that was not valid UTF-8."""
    return {k: v.encode(errors="replace").decode() if isinstance(v, str) else v for k, v in document.items()}


def _marked(value: Any) -> Any:
    """TOON reads escapes only inside quotes. A NUL before each such character makes the encoder add them."""
    if isinstance(value, str):
        return _UNESCAPED.sub(lambda found: "\0" + found[0], value)
    if isinstance(value, dict):
        return {_marked(key): _marked(item) for key, item in value.items()}
    return [_marked(item) for item in value] if isinstance(value, list) else value


def _escape(char: str) -> str:
    return f"\\u{ord(char):04x}"


def _plain(text: str) -> str:
    return _CONTROLS.sub(lambda found: _escape(found[0]), text.replace("\r\n", "\n"))
