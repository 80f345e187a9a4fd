"""The commands of a `batch`: command lines without the profile, parsed and checked before any of them runs."""

import contextlib
import re
from typing import Any

import orjson

from cloakctl.contract.call import checked_arguments
from cloakctl.syntax.parser import Parsed, parse
from registry.errors import CloakError, TooLarge, Usage

MAX_STEPS = 10_000
_SHAPE = """Write one JSON array of strings a line, such as ["act", "click", "--ref", "e3"]."""


def parse_steps(commands: Any, profile: str) -> list[Parsed]:
    """`commands` is a list of argv arrays, or text with one of them a line."""
    lines = _lines_of(commands) if isinstance(commands, str) else commands
    if not isinstance(lines, list | tuple) or not lines:
        raise Usage("The batch holds no commands.", _SHAPE, field="commands")
    if len(lines) > MAX_STEPS:
        raise TooLarge(f"A batch may hold {MAX_STEPS} commands.", "Split it.")
    steps = []
    for index, line in enumerate(lines):
        try:
            steps.append(_step(line, profile))
        except CloakError as error:
            message = f"Command {index} is wrong, so none was run. {error.message}"
            raise Usage(message, error.hint, failedIndex=index, completed=0) from None
    return steps


def _lines_of(text: str) -> Any:
    if re.match(r"\s*\[\s*\[", text):  # One array of them all, as other tools take it.
        with contextlib.suppress(orjson.JSONDecodeError):
            return orjson.loads(text)
    return [line for line in re.split(r"[\r\n]", text) if line.strip()]


def _step(line: Any, profile: str) -> Parsed:
    try:
        argv = orjson.loads(line) if isinstance(line, str) else line
    except orjson.JSONDecodeError as error:
        raise Usage(f"It is not JSON: {error}.", _SHAPE) from None
    if not isinstance(argv, list | tuple) or not argv or not all(type(word) in (str, int, float) for word in argv):
        raise Usage("It is not an array of strings.", _SHAPE)
    parsed = parse([str(argv[0]), profile, *map(str, argv[1:])])
    if not parsed.verb.can_be_step or parsed.wants_help or parsed.stdin_params:
        raise Usage(f"`{parsed.verb.name}` cannot run in a batch like that.", "Run it as a command of its own.")
    checked_arguments(parsed.verb, parsed.args)
    return parsed


def variables_named(steps: list[Parsed]) -> list[str]:
    return [value for step in steps for name, value in step.args.items() if step.verb.params[name].arg.env_for]
