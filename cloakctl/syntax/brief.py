"""What the text of a page verb leaves to --verbose: what the caller has just said, and what did not change."""

import re

from cloakctl.contract.declare import Arguments, Result, Verb
from cloakctl.contract.snapshot_diff import without_echoes

VERBOSE_HELP = "In text, also print what you gave and what is unchanged."
_LEFT_LINES = 4  # Enough to tell what it was that closed.
_UNLESS_TRUE = ("navigated", "truncated")
_MARKS = re.compile(r" \[\w+\]| \(value=")
_REF = re.compile(r"""[-+] \S+( '(?:[^'\\]|\\.)*')? \[ref=(e\d+)\]""")


def brief(verb: Verb, result: Result, args: Arguments) -> Result:
    if "provenance" not in result:
        return result
    left_out = {
        "tab",
        *(key for key in verb.verbose_keys if key not in args),
        *(key for key in _UNLESS_TRUE if not result.get(key)),
    }
    if result.get("navigated") is False:
        left_out.add("url")
    if verb.acts:
        said = list(args.values())
        left_out.update(key for key in verb.echo_keys if result.get(key) == [] or _repeats(result.get(key), said))
        left_out |= {"element"} if "ref" in args else set()
        if result.get("changes"):
            result = {**result, "changes": _news(result, args)}
    return {key: value for key, value in result.items() if key not in left_out}


def _repeats(value: object, said: list[object]) -> bool:
    return isinstance(value, str | list) and any(value in (each, [each]) for each in said)


def _news(result: Result, args: Arguments) -> str | None:
    """An element that gained something is shown only as it is now, and not at all if it just holds what was typed."""
    opening, *lines, closing = result["changes"].split("\n")
    if len(result.get("filled", ())) == 1 and "text" in args:
        gone, came = ([line[2:] for line in lines if line[:1] == sign] for sign in "-+")
        was, now = without_echoes(gone, came, {result["filled"][0]: args["text"]})
        echoes = {f"+ {line}" for line, bare in zip(came, now, strict=True) if bare in was}
    else:
        echoes = set()
    now_by_ref = {_ref(line): line for line in lines if line[:1] == "+" and _ref(line)}
    known = {line for line in lines if line[:1] == "-" and _only_gained(line, now_by_ref.get(_ref(line)))}
    lines = [line for line in lines if line not in echoes and line not in known]
    if len(left := [index for index, line in enumerate(lines) if line[:1] == "-"]) > _LEFT_LINES + 1:
        lines[left[_LEFT_LINES]] = f"({len(left) - _LEFT_LINES} more lines left the page)"
        lines = [line for index, line in enumerate(lines) if index not in left[_LEFT_LINES + 1 :]]
    return "\n".join((opening, *lines, closing)) if lines else None


def _only_gained(was: str, now: str | None) -> bool:
    """A lost value or state would be easy to miss without the old line."""
    return now is not None and all(mark in now for mark in _MARKS.findall(was))


def _ref(line: str) -> str | None:
    found = _REF.match(line)
    return found and found[2]
