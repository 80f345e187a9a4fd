"""Verb declarations as JSON Schema."""

import types
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints, is_typeddict

from cloakctl.contract import catalog
from cloakctl.contract.declare import Effect, Verb
from cloakctl.contract.gates import Gate
from cloakctl.contract.params import Param
from registry.errors import Usage

Schema = dict[str, Any]
_TYPES: dict[Any, str] = {
    str: "string",
    Path: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    dict: "object",
    type(None): "null",
}


def served_verbs() -> list[Verb]:
    return [verb for verb in catalog.public_verbs() if verb.effect is not Effect.OPERATOR]


def public_verb(name: str) -> Verb:
    verb = catalog.require(name)
    if verb.hidden:
        raise Usage(f"There is no verb {name!r}.", "`cloakctl --help` lists the verbs.")
    return verb


def param_schema(param: Param) -> Schema:
    one: Schema = {"type": _TYPES[param.kind]} if param.kind in _TYPES else {}
    one |= {"enum": list(param.choices)} if param.choices else {}
    limits = {"minimum": param.arg.min, "maximum": param.arg.max}
    one |= {key: limit for key, limit in limits.items() if limit is not None}
    schema: Schema = {"type": "array", "items": one} if param.many else one
    if not param.required and param.default and not param.arg.stdin:
        schema["default"] = param.default
    return {**schema, "description": param.arg.help}


def offered_schema(verb: Verb, param: Param) -> Schema:
    schema = param_schema(param)
    if param.name == "action" and verb.operator_actions:
        schema["enum"] = [action for action in param.choices if action not in verb.operator_actions]
    return schema


def object_schema(properties: Schema, required: Iterable[str]) -> Schema:
    names = list(required)
    return {"type": "object", "properties": properties, **({"required": names} if names else {})}


def arguments_schema(verb: Verb) -> Schema:
    """Without what is for the operator alone."""
    offered = (param for param in verb.params.values() if param.arg.gate is not Gate.OPERATOR)
    properties = {param.name: offered_schema(verb, param) for param in offered}
    return object_schema(properties, (name for name, param in verb.params.items() if param.required))


def result_schema(kind: Any, within: tuple[Any, ...] = ()) -> Schema:
    """No key is required: gates withhold some, and the dispatcher adds others."""
    origin, members = get_origin(kind) or kind, get_args(kind)
    if is_typeddict(kind):
        hints = {} if kind in within else get_type_hints(kind)
        return object_schema({key: result_schema(hint, (*within, kind)) for key, hint in hints.items()}, ())
    if origin in (Union, types.UnionType):
        return {"anyOf": [result_schema(member, within) for member in members]}
    if origin is Literal:
        return {"enum": list(members)}
    if origin is list:
        return {"type": "array", "items": result_schema(members[0], within) if members else {}}
    return {"type": _TYPES[origin]} if origin in _TYPES else {}
