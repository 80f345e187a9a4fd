"""Failed rows, grouped by their cause."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from cloakctl.contract.declare import Result

SHOWN_PER_CAUSE = 3  # Failures that keep a screenshot, and what the page did.
MAX_CAUSES = 50  # Past this, failures are told apart only by their step and code.
_LISTED_PER_CAUSE = 100
_LISTED_ROWS = 1000
_TEXT_CHARS = 1000
_MIN_INPUT_CHARS = 2
_BRIEF = ("index", "inputs", "profile", "error", "sent")
_SHARED = ("code", "error", "hint", "failedIn", "line", "source", "statement")
_DETAILS = ("expected", "got", "page", "screenshot", "host", "log")

Cause = tuple[Any, ...]


def cause_of(failure: Result, inputs: Mapping[str, Any]) -> Cause:
    """The step, the code, and the message without its numbers and the row's own values."""
    message = str(failure.get("error", ""))[:_TEXT_CHARS]
    values = (value for value in inputs.values() if isinstance(value, str) and len(value) >= _MIN_INPUT_CHARS)
    for value in sorted(filter(message.__contains__, values), key=len, reverse=True):
        message = re.sub(rf"(?<![^\W\d]){re.escape(value)}(?![^\W\d])", "0", message)
    return failure.get("failedIn"), failure.get("line"), failure.get("code"), re.sub(r"\d+", "0", message)


def _shortened(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _shortened(value[key]) for key in list(value)[:_LISTED_PER_CAUSE]}
    if isinstance(value, list):
        return list(map(_shortened, value[:_LISTED_PER_CAUSE]))
    return value[:_TEXT_CHARS] + "…" if isinstance(value, str) and len(value) > _TEXT_CHARS else value


def _picked(failure: Result, *keys: str) -> Result:
    return {key: _shortened(failure[key]) for key in keys if failure.get(key) is not None}


def by_cause(results: Iterable[Result]) -> list[Result]:
    """The commonest first. Every failure is counted, and its size does not grow with theirs."""
    groups: dict[Cause, Result] = {}
    listed = 0
    for failure in (result for result in results if not result["ok"]):
        cause = cause_of(failure, failure["inputs"])
        shared = _picked(failure, *_SHARED)
        if cause not in groups and len(groups) >= MAX_CAUSES:
            cause, shared["error"] = cause[:-1], "Other errors at this step"
        if cause not in groups:
            groups[cause] = {**shared, "count": 0, "sent": 0, "rows": [], "examples": []}
        group = groups[cause]
        group["count"] += 1
        group["sent"] += failure.get("sent") is not False
        if len(group["rows"]) < (_LISTED_PER_CAUSE if listed < _LISTED_ROWS else SHOWN_PER_CAUSE):
            group["rows"].append(_picked(failure, *_BRIEF))
            listed += 1
        if "screenshot" in failure or not group["examples"]:  # The latest, since older screenshots are deleted first.
            pictured = [example for example in group["examples"] if "screenshot" in example]
            group["examples"] = [*pictured, _picked(failure, *_BRIEF, *_DETAILS)][-SHOWN_PER_CAUSE:]
    return sorted(groups.values(), key=lambda group: -group["count"])
