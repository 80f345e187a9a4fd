"""Recorded targets in a call's arguments."""

from dataclasses import fields
from typing import Any

import orjson

from cloakctl.contract.browser.page import Tab
from cloakctl.contract.browser.target import Target
from cloakctl.contract.call import Call
from cloakctl.contract.declare import Result, Verb
from registry.errors import Usage

TARGET_FLAGS = tuple(item.name for item in fields(Target))
_PLACES = ("section", "column", "header", "parent")
_TEXTS = ("role", "name", "nameHolds", *_PLACES, "testid", "fieldName", "href", "id", "toldBy", "markup")
_KEYS = dict.fromkeys(_TEXTS, str) | {"row": list, "frame": dict, "password": bool, "hidden": bool}


def takes_target(verb: Verb) -> bool:
    return "meaning" in verb.params


def text_target(verb: Verb) -> str:
    """The argument that takes a ref, a selector or a meaning as one text."""
    return "to" if takes_target(verb) else "selector"


def _checked(meaning: Any) -> Result:
    hint = f"""Write it like {{"role": "button", "name": "Save"}}. Its keys are: {", ".join(_KEYS)}."""
    if not isinstance(meaning, dict) or "role" not in meaning:
        raise Usage("A meaning is a JSON object with a role.", hint, field="meaning")
    for key, value in meaning.items():
        parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
        if not isinstance(value, _KEYS.get(key, ())) or not all(isinstance(part, str) for part in parts):
            raise Usage(f"A meaning has an unknown or mistyped {key[:40]!r}.", hint, field="meaning")
    return {"name": "", **meaning}


def meanings_in(verb: Verb, args: dict[str, Any]) -> dict[str, Result]:
    """By the argument that each one's ref is to go in."""
    found = {}
    if "meaning" in args:
        if sum(flag in args for flag in TARGET_FLAGS) > 1:
            raise Usage("A meaning names one element by itself.", "Pass --meaning alone.", field="meaning")
        found["ref"] = _checked(args["meaning"])
    if isinstance(text := args.get(key := text_target(verb)), str) and text.startswith("{"):
        try:
            found[key] = _checked(orjson.loads(text))
        except orjson.JSONDecodeError as error:
            raise Usage(f"--{key} is not JSON: {error}.", "Pass a ref, a selector or a meaning.", field=key) from None
    return found


async def recall_targets(call: Call, tab: Tab) -> tuple[dict[str, Any], list[Result]]:
    """The arguments with a ref for each meaning, and what had changed about those elements."""
    args = {key: value for key, value in call.args.items() if key != "meaning"}
    healed = []
    for key, meaning in meanings_in(call.verb, call.args).items():
        element, how = await tab.find_recorded(meaning)
        args[key] = element.ref
        if how["changed"]:
            was, now = f"{meaning['role']} {meaning['name']!r}", f"{element.role} {element.name!r}"
            healed.append({"was": was, "now": now, **how})
    return args, healed
