"""Running a caller's JavaScript, on a page that may have replaced any built-in."""

import re
from typing import Any

import orjson

from cloakctl.contract.browser.page import ScriptSyntaxError
from keeper.drivers.base import DocumentGone, Frame
from keeper.injected.scripts import compact_script, literal
from keeper.page import loading
from registry.errors import OutcomeUnknown, ScriptError, TooLarge

MAX_VALUE_CHARS = 20 << 20
_ERROR_CHARS = 2000
# A function that the code spells out is called. One that it only names, such as `jQuery`, is a value.
_SPELLS_FUNCTION = re.compile(r"[\s(]*(async|function)\b|\s*[\w$]+\s*=>|\s*\(.*=>", re.DOTALL)
_DECLARES = re.compile(r"\s*(let|class)\b")  # These would also compile as expressions, and mean something else.
_VALUE, _TOO_LARGE, _BAD_SYNTAX = "V", "L", "S"  # As evaluate.js marks its answer.


async def evaluate(
    frame: Frame, code: str, arg: Any = None, *, body: bool = False, truthy: bool = False, isolated: bool = False
) -> Any:
    """The code is tried as an expression, and then as a function's body or as statements."""
    runner = _runner(arg, calls=bool(_SPELLS_FUNCTION.match(code)), truthy=truthy)
    answer = _BAD_SYNTAX
    try:
        if not _DECLARES.match(code):
            # Returning a promise unawaited would call the page's `then`.
            expression = f"async (arg) => await ({code.strip().removesuffix(';')}\n)"
            answer = await frame.evaluate_function(expression, runner, isolated)
        if answer[0] == _BAD_SYNTAX and body:
            answer = await frame.evaluate_function(f"async (arg) => {{{code}\n}}", runner, isolated)
        elif answer[0] == _BAD_SYNTAX:
            answer = await frame.evaluate_script(code, arg, runner, isolated)
    except DocumentGone:
        raise _navigated() from None
    return await _value_of(answer, frame, body)


async def run_script(frame: Frame, source: str) -> None:
    try:
        answer = await frame.evaluate_script(f"{source}\n;void 0", None, _runner(None), isolated=False)
    except DocumentGone:
        raise _navigated() from None
    await _value_of(answer, frame, body=False)


def _runner(arg: Any, *, calls: bool = False, truthy: bool = False) -> str:
    options = literal({"arg": arg, "calls": calls, "truthy": truthy, "maxChars": MAX_VALUE_CHARS})
    # V8 parses a function in brackets once, and any other twice.
    return f"(compile) => ({compact_script('evaluate.js')})(compile, ({compact_script('as-json.js')}), {options})"


def _navigated() -> OutcomeUnknown:
    return OutcomeUnknown("The page navigated before the code returned.", "Its effects stand. Look at the new page.")


async def _value_of(answer: str, frame: Frame, body: bool) -> Any:
    if frame.requested_at or frame.loading_since:
        await loading.wait_for_navigation(frame)
    if answer[0] == _TOO_LARGE:
        raise TooLarge(f"The value is over {MAX_VALUE_CHARS >> 20} MiB of JSON.", "Return less of it.")
    if answer[0] == _VALUE:
        try:
            return orjson.loads(answer[1:])
        except orjson.JSONDecodeError:
            raise TooLarge("The value is nested too deeply.", "Return less of it.") from None
    message = (orjson.loads(answer[1:]) if answer[1] == answer[-1] == '"' else answer[1:])[:_ERROR_CHARS]
    awaits = not body and ("await" in message or "Illegal return" in message)
    kind = ScriptSyntaxError if message.partition(":")[0] == "SyntaxError" else ScriptError  # The exception's name.
    raise kind(message, "Use `run` for await and return." if awaits else "Fix the JavaScript.")
