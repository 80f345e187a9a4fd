"""Verbs as MCP tools."""

import contextlib
import difflib
import re
from typing import Any

import orjson
from mcp import MCPError, types

from cloakctl.contract.declare import Effect, Scope, Verb
from cloakctl.contract.gates import Gate, Gates
from cloakctl.contract.params import FileUse, Json, Param
from cloakctl.server.limits import opened_by
from cloakctl.server.schema import Schema, object_schema, offered_schema, served_verbs
from registry.errors import NotAllowed, Usage

PREFIX = "cloakctl_"
# `core` lists only the usual arguments, to keep its list short. Its tools still take them all.
# These are explained in the server's instructions, or by their names.
_EXPLAINED_ONCE = ("profile", "tab", "ref", "timeout", "max_bytes", "offset", "limit", "out", "overwrite")
_OBVIOUS_WORDS = 3  # So short a description, such as "Go back.", says no more than the argument's name.
_UNLISTED = ("frame", "timeout", "request_id", "meaning", "isolated", "optional", "dry_run", "site")
_FLAG = re.compile(r"(?<![\w=-])--([a-z][a-z-]*)")
_STDIN_CLAUSE = re.compile(r"[;,.] `-` reads [^.]*")


def tool_name(verb: Verb) -> str:
    return PREFIX + (verb.mcp.name or re.sub("[ -]", "_", verb.name))


CORE = " ".join(tool_name(verb).removeprefix(PREFIX) for verb in served_verbs() if verb.mcp.core)


class Toolset:
    def __init__(self, gates: Gates, full: bool) -> None:
        self._gates = gates
        self._full = full
        self._all = {tool_name(verb): verb for verb in served_verbs()}
        self._offered = {
            name: verb for name, verb in self._all.items() if full or name.removeprefix(PREFIX) in CORE.split()
        }
        self.names = {verb.name: name for name, verb in self._offered.items()}
        self.tools = [self._tool(name, verb) for name, verb in self._offered.items()]

    def resolve(self, name: str, given: dict[str, Any]) -> tuple[Verb, dict[str, Any]]:
        if name not in self._all:
            near = difflib.get_close_matches(name, self._offered, 1)
            hint = f"Did you mean {near[0]}?" if near else "List the tools."
            unknown = Usage(f"There is no tool {name[:80]!r}.", hint)
            raise MCPError(types.INVALID_PARAMS, f"{unknown.message} {hint}", unknown.document())
        if name not in self._offered:
            raise NotAllowed(f"{name} is not in the core toolset.", opened_by("--toolset full"))
        verb, args = self._all[name], dict(given)
        for alias, meant in verb.mcp.aliases.items():
            if (value := args.pop(alias, None)) is not None:
                if args.get(meant) not in (None, value):
                    raise Usage(f"Both {alias} and {meant} were given.", f"Pass only {meant}.", field=alias)
                args[meant] = value
        for key, value in args.items():
            if key in verb.params and isinstance(value, str):
                args[key] = _from_text(verb.params[key], value)
        return verb, args

    def _tool(self, name: str, verb: Verb) -> types.Tool:
        closed = self._gates.closed
        usable = [param for param in verb.params.values() if param.required or param.arg.gate not in closed]
        listed = [param for param in usable if self._full or self._is_core(verb, param)]
        listed = listed or [verb.params["timeout"]]  # Gemini refuses an object with no properties, even this one.
        properties = {param.name: self._property(verb, param) for param in listed}
        for alias, meant in verb.mcp.aliases.items() if self._full else ():
            properties[alias] = {"type": "string", "description": f"Another name for {meant}."}
        description = _for_tools(" ".join(verb.doc.split()) if self._full else verb.summary, verb)
        if verb.gate in closed:
            description += " Off on this server."
        return types.Tool(
            name=name,
            description=description,
            input_schema=object_schema(properties, (param.name for param in listed if param.required)),
            annotations=_annotations(verb, usable),
        )

    def _is_core(self, verb: Verb, param: Param) -> bool:
        return param.name in verb.mcp.listed.split() if verb.mcp.listed else param.name not in _UNLISTED

    def _property(self, verb: Verb, param: Param) -> Schema:
        schema = offered_schema(verb, param)
        schema["description"] = _for_tools(schema["description"], verb)
        if param.kind is Json:
            # Harnesses drop a tool for an argument with no type, and Gemini all tools for an object with no properties.
            schema = {**(param.arg.schema or {"type": "string"}), **schema}
            schema["description"] += " A string is not parsed." * param.arg.may_be_text
        if self._full:
            return schema
        if param.name in _EXPLAINED_ONCE or len(schema["description"].split()) <= _OBVIOUS_WORDS:
            del schema["description"]
        return {key: value for key, value in schema.items() if key not in ("minimum", "maximum")}


def _from_text(param: Param, text: str) -> Any:
    """Text means what it does on the command line, where the hints are written for."""
    if param.many:
        return [text]
    if param.kind is Json and not param.arg.may_be_text:
        with contextlib.suppress(orjson.JSONDecodeError):
            return orjson.loads(text)
    return text


def _annotations(verb: Verb, usable: list[Param]) -> types.ToolAnnotations:
    """A hint that is left out counts as the worst case: destructive, and open to the world."""
    open_world = verb.scope is not Scope.CALLER or verb.mcp.open_world
    if _reads_only(verb, usable):
        return types.ToolAnnotations(read_only_hint=True, open_world_hint=open_world)
    return types.ToolAnnotations(
        read_only_hint=False, destructive_hint=verb.mcp.destructive, open_world_hint=open_world
    )


def _reads_only(verb: Verb, usable: list[Param]) -> bool:
    """`wait` only reads until it may be given JavaScript, and `console` until it is told to clear."""
    action = verb.params.get("action")
    if action and set(action.choices) <= {*verb.reading_actions, *verb.operator_actions}:
        return True
    return verb.effect is Effect.READS and not any(
        param.arg.gate in (Gate.EVAL, Gate.IMPORT)
        or param.arg.file in (FileUse.WRITE, FileUse.FOLDER)
        or param.arg.writes
        for param in usable
    )


def _for_tools(text: str, verb: Verb) -> str:
    """Help that was written for the command line, with flags spelled as arguments."""
    names = {param.flag: param.name for param in verb.params.values()}
    return _FLAG.sub(lambda found: names.get(found[0], found[0]), _STDIN_CLAUSE.sub("", text))
