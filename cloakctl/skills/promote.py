"""Writing a skill out as a workflow. Whatever came from a page or a user goes in as a literal, never as code."""

import keyword
import re
from typing import Any

import orjson

from cloakctl.core.declare import Result
from cloakctl.core.params import Json
from cloakctl.skills.meanings import meanings_in
from cloakctl.skills.steps import Step
from registry.shelf import Entry

_WIDTH = 110
# What of a reading step's result goes into the outputs.
_OUTPUTS = {"read": "content", "inspect": "value", "is": "value", "snapshot": "snapshot", "grep": "matches"}
_WHOLE_OUTPUTS = ("exec", "run", "fetch", "download", "screenshot", "pdf", "find")


def _literal(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_literal(key)}: {_literal(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_literal, value)) + "]"
    text = repr(value)
    return f'"{text[1:-1]}"' if isinstance(value, str) and text[0] == "'" and '"' not in text else text


class Promotion:
    def __init__(self, skill: Entry, steps: list[Step]) -> None:
        self.inputs: dict[str, Result] = {}
        self.todos: list[str] = []
        self._skill = skill
        self._body: list[str] = []
        self._typed: dict[str, str] = {}  # The input that each typed text became.
        self._opened = {1}
        for number, step in enumerate(steps, 1):
            self._add(number, step)
        if any(step.stored.get("tab") == 1 for step in steps):
            self._body.insert(0, "tab_1 = ctx.tab")

    def source(self) -> str:
        skill = self._skill
        lines = [f"# Promoted from the skill {skill['name']}.", "", "META = {", '    "version": "1",']
        lines += [f"    {_literal(key)}: {_literal(skill[key])}," for key in ("description", "site")]
        lines += [f'    "max_steps": {max(500, 2 * len(self._body))},', '    "inputs": {']
        lines += [f"        {_literal(name)}: {_literal(spec)}," for name, spec in self.inputs.items()]
        lines += ["    },", "}", "", "", "def run(ctx, inputs):"]
        body = ["outputs = {}", *self._body, 'return {"url": ctx.inspect("url")["value"], **outputs}']
        return "\n".join([*lines, *(f"    {line}" for line in body), ""])

    def _add(self, number: int, step: Step) -> None:
        verb = step.verb
        if (tab := step.stored.get("tab")) in self._opened:
            self._body.append(f"ctx.tab_activate(tab_{tab})")
        elif tab:
            self._body.append(f'raise LookupError("No earlier step opens tab {tab}.")')
        for todo in self._todos(step):
            self.todos.append(f"Step {number}: {todo}")
            self._body.append(f"# TODO: {todo}")
        given = self._arguments(step)
        words = []
        for param in (param for param in verb.own_params if param.positional):
            if param.name not in given:
                break
            words.append(given.pop(param.name))
        words += (f"{_identifier(name)}={code}" for name, code in given.items())
        before = after = ""
        if "opens" in step.stored:
            self._opened.add(opens := abs(step.stored["opens"]))
            before, after = f"tab_{opens} = ", '["id"]' if verb.name == "tabs" else '["newTab"]["id"]'
        elif verb.name in (*_OUTPUTS, *_WHOLE_OUTPUTS):
            key = "value" if verb.name == "run" else _OUTPUTS.get(verb.name)
            before, after = f'outputs["{verb.name}_{number}"] = ', f'["{key}"]' if key else ""
        opening = f"{before}ctx.{_identifier(verb.name)}("
        if len(line := f"{opening}{', '.join(words)}){after}") <= _WIDTH:
            self._body.append(line)
        else:
            self._body += [opening, *(f"    {word}," for word in words), f"){after}"]

    def _todos(self, step: Step) -> list[str]:
        todos = []
        for meaning in meanings_in(step.verb, step.args).values():
            texts = " ".join((meaning["name"], meaning.get("section", ""), *meaning.get("row", ()))).casefold()
            for text, name in self._typed.items():
                if len(text) > 2 and text.casefold() in texts:
                    todos.append(f"the target mentions the recorded {name}; build it from inputs[{name!r}].")
            if meaning.get("toldBy") == "nothing":
                todos.append("nothing tells this target from its twins; give it a selector.")
        if step.verb.name in ("exec", "run", "inject") or "fn" in step.args:
            todos.append("read this JavaScript; a workflow may run it where a skill may not.")
        return todos

    def _arguments(self, step: Step) -> dict[str, str]:
        """Each argument as Python code."""
        meanings = meanings_in(step.verb, step.args)
        args = step.args
        label = meanings.get("ref", {}).get("name") or meanings.get("ref", {}).get("fieldName")
        label = label or next((args[key] for key in ("label", "name", "placeholder", "testid") if key in args), "")
        given = {}
        for key, value in args.items():
            param = step.verb.params[key]
            if param.arg.env_for:
                given[param.arg.env_for] = self._secret(label or param.arg.env_for, value, "str")
            elif key in step.env:
                code = self._secret(key, step.env[key], "json" if param.kind is Json else "str")
                given[key] = f'{code}.split("\\n")' if param.many else code
            elif key == "meaning":
                given[key] = _literal({name: part for name, part in value.items() if name != "markup"})
            elif key in meanings:
                given[key] = _literal(orjson.dumps({k: v for k, v in meanings[key].items() if k != "markup"}).decode())
            elif (step.verb.name, key) in (("act", "text"), ("act", "value"), ("dialog", "text"), ("upload", "file")):
                given[key] = self._input("file" if key == "file" else label or key, value, step.stored.get("type"))
            else:
                given[key] = _literal(value)
        return given

    def _secret(self, label: str, variable: str, kind: str) -> str:
        known = next((name for name, spec in self.inputs.items() if spec.get("env") == variable), None)
        return f'inputs["{known or self._declare(label, {"type": kind, "secret": True, "env": variable})}"]'

    def _input(self, label: str, value: Any, field_type: str | None) -> str:
        value = value[0] if isinstance(value, list) and len(value) == 1 else value
        typed = value
        if (
            field_type == "number"
            and isinstance(value, str)
            and re.fullmatch(r"-?(0|[1-9]\d{0,14})(\.\d{1,6})?", value)
        ):
            typed = float(value) if "." in value else int(value)
        name = self._declare(label, {"type": type(typed).__name__, "default": typed})
        if isinstance(value, str):
            self._typed[value] = name
        return f'inputs["{name}"]' if typed is value else f'str(inputs["{name}"])'

    def _declare(self, label: str, spec: Result) -> str:
        base = "_".join(re.findall(r"[^\W_]+", label.lower()))[:40].strip("_") or "value"
        base = f"field_{base}" if base[0].isdigit() or base == "profile" else base
        name = next(n for n in (base, *(f"{base}_{i}" for i in range(2, len(self.inputs) + 3))) if n not in self.inputs)
        self.inputs[name] = spec
        return name


def _identifier(name: str) -> str:
    name = name.replace(" ", "_")
    return name + "_" * keyword.iskeyword(name)
