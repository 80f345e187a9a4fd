"""Turns the injected script's failures, such as a failed actionability check, into errors."""

from typing import Any

from registry.errors import Ambiguous, CloakError, Covered, Disabled, NoEffect, NotFound, NotVisible, StaleRef, Usage
from registry.hints import Hint, command

_VALUE_FORMS = {
    "date": "2026-12-31",
    "time": "23:59",
    "datetime-local": "2026-12-31T23:59",
    "month": "2026-12",
    "week": "2026-W52",
    "color": "#ff8800",
}
# These may pass by themselves, so an action waits them out.
RETRYABLE = (NotVisible, Covered, Disabled)


def label(described: dict[str, Any]) -> str:
    name = f" {described['name']!r}" if described.get("name") else ""
    row = f" in {described['row']!r}" if described.get("row") else ""
    return f"{described['role']}{name}{row}"


def stale(ref: str, profile: str, why: str, acted: bool = False, **details: Any) -> StaleRef:
    hint = Hint("Run ", command("snapshot", profile=profile), ", and use a ref from it.")
    done = "Part of the input had already reached the page." if acted else "Nothing was done with it."
    return StaleRef(f"{ref} {why}. {done}", hint, **details)


def input_dropped(what: str, profile: str) -> NoEffect:
    return NoEffect(
        f"{what} never reached the page. The browser may be showing a prompt of its own: for an app, a passkey or"
        " an HTTP password. Or the page's loading was cut off before it showed anything.",
        Hint(
            "Run ",
            command("navigate", profile=profile, url="about:blank"),
            ", which closes a prompt, and go to the page again. After ",
            command("passkeys", profile=profile, action="enable"),
            ", the profile answers passkey prompts itself.",
        ),
    )


def from_problem(failure: dict[str, Any], ref: str, subject: str, profile: str, acted: bool = False) -> CloakError:
    snapshot = command("snapshot", profile=profile)
    match failure["problem"]:
        case "stale":
            was = f"was {label(failure['was'])}, and " if failure.get("was") else ""
            now = failure["now"]
            if now.get("gone"):
                return stale(ref, profile, f"{was}has left the page", acted)
            return stale(ref, profile, f"{was}is now {label(now)}", acted, now=now)
        case "hidden":
            return NotVisible(
                f"{subject} is not visible.", Hint("Open or hover over what holds it; ", snapshot, " shows the page.")
            )
        case "moving":
            return NotVisible(f"{subject} does not stop moving.", "Wait for the page to settle, or raise --timeout.")
        case "disabled":
            return Disabled(
                f"{subject} is disabled.", Hint("Do first what the page asks for; ", snapshot, " shows it.")
            )
        case "covered":
            hint: str = Hint("Close or dismiss what covers it; ", snapshot, " shows its controls.")
            return Covered(f"{subject} is covered by {failure['by']}.", hint, coveredBy=failure["by"])
        case "inputDropped":
            return input_dropped(f"The press on {subject}", profile)
        case "nativeOption":
            return Usage(f"{subject} is in a list that the browser draws.", "Use `act select` on its combobox.")
        case "fallback":
            hint = "Use `act key --key Enter` on it, or click the canvas with --x and --y."
            return Usage(f"{subject} is part of a canvas, and has no place of its own to point at.", hint)
        case "unfocusable":
            return NoEffect(f"{subject} does not take the focus.", "Click it instead, or name the field inside it.")
        case "noOption":
            message = f"{subject} has no option {failure['wanted']!r}."
            return NotFound(message, "Pass one of its values or labels.", options=failure["options"])
        case "disabledOption":
            return Disabled(
                f"The option {failure['wanted']!r} of {subject} is disabled.",
                Hint("Pick another; ", snapshot, " lists them."),
            )
        case "ambiguousOption":
            message = f"{subject} has several options {failure['wanted']!r}."
            return Ambiguous(message, "Pass the value of the one that you mean.", options=failure["options"])
        case "badValue":
            span = f"a number from {failure['min'] or 0} to {failure['max'] or 100}, in steps of {failure['step'] or 1}"
            form = f"like {_VALUE_FORMS[failure['type']]}" if failure["type"] in _VALUE_FORMS else f"as {span}"
            return Usage(f"{subject} is a {failure['type']} field, and cannot hold that.", f"Write it {form}.")
        case _:
            return Usage(f"{subject} is not a valid CSS selector.", "For text, use --has-text or --role with --name.")
