"""Writing a skill out as a workflow. Whatever came from a page or a user goes in as a literal, never as code."""

from typing import Any

import orjson

from cloakctl.contract.declare import Result, python_name
from cloakctl.contract.gates import Gate
from cloakctl.skills.inputs import AsJson, InputRef, SkillInputs, Template, lines, names_in
from cloakctl.skills.meanings import meanings_in
from cloakctl.skills.steps import Step, checks_of
from cloakctl.workflows.inputs import PROMOTED
from registry.entries import Entry

_WIDTH = 110


class Promotion:
    def __init__(self, skill: Entry, steps: list[Step]) -> None:
        self._inputs = SkillInputs(steps)
        self.inputs = self._inputs.specs
        self.todos: list[str] = []
        self._skill = skill
        self._body: list[str] = []
        self._imports: set[str] = set()
        self._opened = {1}
        for number, (step, checks) in enumerate(zip(steps, checks_of(steps), strict=True), 1):
            self._add(number, step, checks)
        if any(step.stored.get("tab") == 1 for step in steps):
            self._body.insert(0, "tab_1 = ctx.tab")

    def source(self) -> str:
        skill = self._skill
        head = [f"{PROMOTED} {skill['name']}.", "", *sorted(self._imports, reverse=True), *[""] * bool(self._imports)]
        head += ["META = {", '    "version": "1",']
        head += [f"    {self._code(key)}: {self._code(skill[key])}," for key in ("description", "site")]
        head += [f'    "max_steps": {max(500, 2 * len(self._body))},', '    "inputs": {']
        head += [f"        {self._code(name)}: {self._code(spec)}," for name, spec in self.inputs.items()]
        head += ["    },", "}", "", "", "def run(ctx, inputs):"]
        body = ["outputs = {}", *self._body, 'return {"url": ctx.inspect("url")["value"], **outputs}']
        return "\n".join([*head, *(f"    {line}" for line in body), ""])

    def _code(self, value: Any) -> str:
        match value:
            case InputRef(name, through):
                code = f'inputs["{name}"]'
                if through not in (None, str, lines):
                    self._imports.add(f"from {through.__module__} import {getattr(through, '__name__', '')}")
                return (
                    f'{code}.split("\\n")' if through is lines else f"{through.__name__}({code})" if through else code
                )
            case Template(parts):
                return " + ".join(map(self._code, parts))
            case AsJson(meaning) if names_in(meaning):
                self._imports.add("import json")
                return f"json.dumps({self._code(meaning)})"
            case AsJson(meaning):
                return self._code(orjson.dumps(meaning).decode())
            case dict():
                return "{" + ", ".join(f"{self._code(key)}: {self._code(item)}" for key, item in value.items()) + "}"
            case list():
                return "[" + ", ".join(map(self._code, value)) + "]"
        text = repr(value)
        return f'"{text[1:-1]}"' if isinstance(value, str) and text[0] == "'" and '"' not in text else text

    def _add(self, number: int, step: Step, checks: Result) -> None:
        verb = step.verb
        if (tab := step.stored.get("tab")) in self._opened:
            self._body.append(f"ctx.tab_activate(tab_{tab})")
        elif tab:
            self._body.append(f'raise LookupError("No earlier step opens tab {tab}.")')
        given = self._inputs.arguments(number)
        for todo in self._todos(number, step):
            self.todos.append(f"Step {number}: {todo}")
            self._body.append(f"# TODO: {todo}")
        words = []
        for param in (param for param in verb.own_params if param.positional):
            if param.name not in given:
                break
            words.append(self._code(given.pop(param.name)))
        words += (f"{python_name(name)}={self._code(value)}" for name, value in given.items())
        words += self._checks(checks)
        before = after = ""
        if "opens" in step.stored:
            self._opened.add(opens := abs(step.stored["opens"]))
            before, after = f"tab_{opens} = ", '["id"]' if verb.manages_tabs else '["newTab"]["id"]'
        elif key := verb.output:
            before = f'outputs["{verb.name}_{number}"] = '
            after = "" if key is True else f'.get("{key}")' if checks.get("optional") else f'["{key}"]'
        opening = f"{before}ctx.{python_name(verb.name)}("
        if len(line := f"{opening}{', '.join(words)}){after}") <= _WIDTH:
            self._body.append(line)
        else:
            self._body += [opening, *(f"    {part}" for word in words for part in f"{word},".split("\n")), f"){after}"]

    def _checks(self, checks: Result) -> list[str]:
        words = [f"on={self._code(_alone(checks['on']))}"] if checks.get("on") else []
        if (expect := checks.get("expect")) or (expect is not None and not words):
            shown = {key: _alone(value) if key == "page" else value for key, value in expect.items()}
            shown = self._inputs.expectation(shown)
            if len(code := self._code(shown)) > _WIDTH - len("    expect=,"):
                pairs = (f"    {self._code(key)}: {self._code(value)}," for key, value in shown.items())
                code = "\n".join(("{", *pairs, "}"))
            words.append(f"expect={code}")
        return words + ["optional=True"] * bool(checks.get("optional"))

    def _todos(self, number: int, step: Step) -> list[str]:
        doubts = self._inputs.doubts.get(number, ())
        todos = [f"it takes inputs[{name!r}], which it may have held only by chance." for name in doubts]
        if any(meaning.get("toldBy") == "nothing" for meaning in meanings_in(step.verb, step.args).values()):
            todos.append("nothing tells this target from its twins; give it a selector.")
        if Gate.EVAL in step.gates:
            todos.append("read this JavaScript; a workflow may run it where a skill may not.")
            code = str([value for key, value in step.args.items() if step.verb.params[key].arg.recorded])
            held = (each.name for each in self._inputs.typed if len(each.value) > 2 and each.value in code)
            todos += (f"its code mentions the recorded {name}; pass inputs[{name!r}] as `arg`." for name in held)
        return todos


def _alone(pages: list[str]) -> str | list[str]:
    return pages[0] if len(pages) == 1 else pages
