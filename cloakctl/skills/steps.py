"""A skill's steps: command lines without the profile, checked with the CLI's own parser."""

from dataclasses import dataclass
from typing import Any

import orjson

from cloakctl.contract import catalog
from cloakctl.contract.browser.target import as_ref
from cloakctl.contract.declare import Result, Scope, Verb
from cloakctl.contract.gates import Gate, Gates
from cloakctl.contract.params import Json
from cloakctl.contract.traits import InputKind
from cloakctl.skills.expectations import checked, checked_pages
from cloakctl.skills.meanings import meanings_in, text_target
from cloakctl.syntax.parser import parse
from registry.errors import CloakError, TooLarge, Usage

MAX_STEPS = 1000
_KEYS: dict[str, type] = {"cmd": list, "note": str, "tab": int, "opens": int, "env": dict, "type": str}
_KEYS |= {"on": object, "expect": object, "optional": bool}
_SHAPE = """Write the steps like '[{"cmd": ["navigate", "https://example.com"]}]', without the profile."""


@dataclass(frozen=True)
class Step:
    stored: Result
    verb: Verb
    args: Result

    @property
    def env(self) -> dict[str, str]:
        """The arguments that come from variables, other than through a flag such as --text-env."""
        return dict(self.stored.get("env", {}))

    @property
    def input_kind(self) -> InputKind:
        return self.verb.input_of(self.args)

    @property
    def variables(self) -> list[str]:
        return [*self.env.values(), *(value for key, value in self.args.items() if self.verb.params[key].arg.env_for)]

    @property
    def gates(self) -> list[Gate]:
        return list(filter(None, (self.verb.gate, *(self.verb.params[key].arg.gate for key in self.args))))

    def require_allowed(self, gates: Gates) -> None:
        for gate in self.gates:
            gates.require(gate, f"this use of `{self.verb.name}`")


def read_steps(given: Any) -> list[Step]:
    if not isinstance(given, list):
        raise Usage("The steps are not a JSON list.", _SHAPE, field="steps")
    if len(given) > MAX_STEPS:
        raise TooLarge(f"A skill may have {MAX_STEPS} steps.", "Split it, or write a workflow with a loop.")
    steps = []
    for number, stored in enumerate(given, 1):
        try:
            steps.append(_read_step({"cmd": stored} if isinstance(stored, list) else stored))
        except CloakError as error:
            raise Usage(f"Step {number}: {error.message}", error.hint, step=number) from None
    return steps


def _read_step(stored: Any) -> Step:
    if not isinstance(stored, dict) or not stored.get("cmd"):
        raise Usage("It has no `cmd`.", _SHAPE)
    for key, value in stored.items():
        if not isinstance(value, _KEYS.get(key, ())):
            raise Usage(f"It has an unknown or mistyped {key[:40]!r}.", f"{_SHAPE} Keys: {', '.join(_KEYS)}.")
    argv = stored["cmd"]
    if not all(isinstance(word, str) for word in (*argv, *stored.get("env", {}).values())):
        raise Usage("Every word of it must be a string.", _SHAPE)
    verb = catalog.lookup(" ".join(argv[:2])) or catalog.require(argv[0])
    if not verb.can_be_step:
        raise Usage(f"`{verb.name}` cannot be a step.", "Steps are verbs on an open profile. For more, use a workflow.")
    rest = argv[len(verb.name.split()) :]
    args = parse([*verb.name.split(), "PROFILE", *rest]).args
    del args["profile"]
    if "ref" in args or verb.ref_pairs in args or as_ref(str(args.get(text_target(verb)))):
        raise Usage("A ref does not outlive its page.", "Use --role with --name or --label, or `skill record`.")
    if "request_id" in args:
        raise Usage("With --request-id it would act only once.", "Leave that flag out.")
    if unknown := stored.get("env", {}).keys() - args.keys():
        raise Usage(f"Its `env` names {min(unknown)!r}, which its `cmd` does not pass.", "Add that argument.")
    for param in verb.own_params:
        if param.name in args:
            param.check(args[param.name])
        elif param.required:
            raise Usage(f"`{verb.name}` needs {param.name}.", f"Add {param.label}: {param.arg.help}")
    meanings_in(verb, args)
    if verb.scope is not Scope.TAB and (key := next((k for k in ("on", "expect", "optional") if k in stored), None)):
        raise Usage(f"`{verb.name}` cannot have `{key}`.", "Put that on a step that works on a page.")
    _own_checks(stored)
    return Step(stored, verb, args)


def _own_checks(stored: Result) -> Result:
    checks: Result = {"optional": True} if stored.get("optional") else {}
    if "on" in stored:
        checks["on"] = checked_pages(stored["on"])
    if "expect" in stored:
        checks["expect"] = checked(stored["expect"])
    return checks


def checks_of(steps: list[Step]) -> list[Result]:
    """Each step's `on`, `expect` and `optional`. The step before an optional one may lead to it, or past it."""
    found = [_own_checks(step.stored) for step in steps]
    for at in reversed(range(len(found) - 1)):
        own, following = found[at], found[at + 1]
        if following.get("optional") and ("on" in own or "expect" in own):
            expect, skipped = own.setdefault("expect", {}), following.get("expect", {})
            if "page" in expect:
                expect["page"] = list(dict.fromkeys([*expect["page"], *skipped.get("page", ())]))
            if "on" in own:
                expect.setdefault("modal", "opens")
    return found


def command_line(verb: Verb, args: Result) -> list[str]:
    positionals: list[str] = []
    flags: list[str] = []
    for name, param in verb.params.items():
        if name not in args:
            continue
        if param.kind is bool:
            if args[name] is not param.default:
                flags.append(param.flag if args[name] else param.arg.off or f"--no-{param.flag[2:]}")
            continue
        for item in args[name] if param.many else [args[name]]:
            word = orjson.dumps(item).decode() if param.kind is Json else str(item)
            if param.positional:
                positionals.append(word)
            else:
                flags += [param.flag, word]
    if any(word.startswith("-") for word in positionals):
        return [*verb.name.split(), *flags, "--", *positionals]
    return [*verb.name.split(), *positionals, *flags]
