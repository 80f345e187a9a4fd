"""A workflow's inputs: how they are declared, converted from text and checked."""

import contextlib
import copy
import math
import os
import re
from collections.abc import Iterable, Mapping
from typing import Any

import orjson

from cloakctl.contract.gates import Gates
from cloakctl.contract.secrets import MASK
from registry.errors import Usage
from registry.hints import did_you_mean

Specs = dict[str, dict[str, Any]]
PROMOTED = "# Promoted from the skill"  # How the source of such a workflow begins.

_TYPES: dict[str, tuple[type | tuple[type, ...], str]] = {
    "str": (str, "text"),
    "int": (int, "a whole number, written like 1234"),
    "float": ((int, float), "a number, written like 1234.5"),
    "bool": (bool, "true or false"),
    "list": (list, 'a JSON list, such as ["a", "b"]'),
    "dict": (dict, 'a JSON object, such as {"a": "b"}'),
    "json": (object, "JSON"),
}
_SPEC_KEYS = {"type": str, "required": bool, "default": object, "description": str, "secret": bool, "env": str}
_SPEC_KEYS["recorded"] = bool
_TRUTHS = dict.fromkeys(("true", "yes", "y", "on", "1"), True) | dict.fromkeys(("false", "no", "n", "off", "0"), False)
_NAME = re.compile(r"[^\W\d][\w-]{0,63}")
_WHOLE = re.compile(r"[-+]?\d{1,18}(\.0{1,2})?")  # Not 1.000, which is a thousand in much of the world.


class MissingInput(Usage):
    """A required input has no value."""


def secret_variable(name: str) -> str:
    return "CLOAKCTL_SECRET_" + re.sub(r"[^A-Z0-9]+", "_", name.upper()).strip("_")


def read_specs(declared: Mapping[str, Any]) -> Specs:
    return {name: _read_spec(name, spec) for name, spec in declared.items()}


def _read_spec(name: str, given: Any) -> dict[str, Any]:
    hint = (
        f"""Declare it like "{name}": {{"type": "str"}}. Types: {", ".join(_TYPES)}. Keys: {", ".join(_SPEC_KEYS)}."""
    )
    spec = {"type": given} if isinstance(given, str) else given
    if not _NAME.fullmatch(name):
        raise Usage(f"{name[:80]!r} cannot name an input.", "Use letters, digits, '_' and '-', and no digit first.")
    if not isinstance(spec, dict):
        raise Usage(f"Input {name!r} is not declared as a dict.", hint)
    for key, value in spec.items():
        if not isinstance(value, _SPEC_KEYS.get(key, ())):
            raise Usage(f"Input {name!r} has an unknown or mistyped {key!r}.", hint)
    spec = {"type": "str", **spec, "required": spec.get("required", True) and "default" not in spec}
    if spec["type"] not in _TYPES:
        raise Usage(f"Input {name!r} has the unknown type {spec['type']!r}.", hint)
    if spec.get("secret"):
        spec.setdefault("env", secret_variable(name))
        if spec.get("default"):
            raise Usage(f"Secret input {name!r} has a default, which would be stored.", f"Set ${spec['env']} instead.")
    if spec.get("default") is not None:
        _typed(name, spec, spec["default"])
    return spec


def _mistyped(name: str, spec: Mapping[str, Any], value: Any) -> Usage:
    given = "what was given" if spec.get("secret") else repr(value)[:80]
    wanted = _TYPES[spec["type"]][1]
    return Usage(f"Input {name!r} must be {spec['type']}, not {given}.", f"Give it as {wanted}.", field=name)


def _typed(name: str, spec: Mapping[str, Any], value: Any) -> Any:
    kind = spec["type"]
    if kind == "int" and isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return int(value)  # Many writers of JSON cannot tell 3 from 3.0.
    fits = isinstance(value, _TYPES[kind][0]) and not (isinstance(value, bool) and kind in ("int", "float"))
    if not fits or (kind == "float" and not math.isfinite(value)):
        raise _mistyped(name, spec, value)
    return float(value) if kind == "float" else value


def from_text(name: str, spec: Mapping[str, Any], text: str) -> Any:
    kind, word = spec["type"], text.strip()
    with contextlib.suppress(ValueError, KeyError):
        if kind == "str":
            return text
        if kind == "bool":
            return _TRUTHS[word.lower()]
        if kind == "int" and _WHOLE.fullmatch(word):
            return int(word.partition(".")[0])
        if kind != "int":
            return _typed(name, spec, float(word) if kind == "float" else orjson.loads(word))
    raise _mistyped(name, spec, text)


def require_known(specs: Specs, names: Iterable[str], kind: str = "workflow") -> None:
    for name in names:
        if name not in specs:
            hint = did_you_mean(str(name), specs) or f"It takes: {', '.join(specs) or 'no inputs'}."
            raise Usage(f"The {kind} has no input {str(name)[:80]!r}.", hint, field=str(name))


def from_flags(specs: Specs, document: Any, pairs: list[str] | None, kind: str = "workflow") -> dict[str, Any]:
    """`--input`, and then each `--set` over it."""
    if not isinstance(document, dict | None):
        raise Usage("--input is not a JSON object.", """Write it like --input '{"name": "value"}'.""", field="input")
    given = dict(document or {})
    for name, equals, text in (pair.partition("=") for pair in pairs or ()):
        if not equals:
            raise Usage("Each --set is a name, `=` and the value.", "Write it like --set name=value.", field="set")
        require_known(specs, [name], kind)
        given[name] = from_text(name, specs[name], text)
    require_known(specs, given)
    return given


def checked(specs: Specs, given: Mapping[str, Any]) -> dict[str, Any]:
    """What was given, typed. An input that a variable can supply may still be missing."""
    require_known(specs, given)
    values = {
        name: _typed(name, specs[name], value)
        for name, value in given.items()
        if value is not None or specs[name]["type"] == "json"
    }
    for name, spec in specs.items():
        if spec["required"] and name not in values and "env" not in spec:
            raise _missing(name, spec)
    return values


def needed(specs: Specs) -> list[str]:
    """The inputs that nothing but the caller can supply."""
    return [name for name, spec in specs.items() if spec.get("recorded") or (spec["required"] and "env" not in spec)]


def left_to_recording(specs: Specs, given: Mapping[str, Any]) -> list[str]:
    """The inputs that would take the value that was typed in the recording."""
    return [name for name, spec in specs.items() if spec.get("recorded") and given.get(name) is None]


def refuse_recorded(specs: Specs, given: Mapping[str, Any]) -> None:
    for name in left_to_recording(specs, given):
        message = f"Input {name!r} is required: its recorded value is only an example."
        raise MissingInput(message, "Give it a value for each row.", field=name)


def _missing(name: str, spec: Mapping[str, Any]) -> Usage:
    hint = f"Run `export {spec['env']}=…` first." if "env" in spec else f"Add --set {name}=VALUE."
    return MissingInput(f"Input {name!r} is required.", f"{hint} {spec.get('description', '')}".strip(), field=name)


def completed(specs: Specs, given: Mapping[str, Any], gates: Gates) -> dict[str, Any]:
    """Every input: as given, else from its variable, else its default or None."""
    values = checked(specs, given)
    for name, spec in specs.items():
        if name in values:
            continue
        if (variable := spec.get("env")) and (spec["required"] or os.environ.get(variable)):
            gates.require_env(variable)
            if not os.environ.get(variable):
                raise _missing(name, spec)
            values[name] = from_text(name, spec, os.environ[variable])
        else:
            values[name] = copy.deepcopy(spec.get("default"))
    return values


def masked(specs: Specs, values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: MASK if specs.get(name, {}).get("secret") else value for name, value in values.items()}
