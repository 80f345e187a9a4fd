"""Command lines to requests. It never prints or exits."""

import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import orjson

from cloakctl.contract import catalog
from cloakctl.contract.declare import Scope, Verb
from cloakctl.contract.files import read_stream
from cloakctl.contract.params import Json, Param
from registry.compat import keep_released_names
from registry.errors import Usage
from registry.home import NAME

Output = Literal["text", "json", "toon"]
_LEADING_WITH_VALUE = ("--timeout", "--request-id")


@dataclass(frozen=True)
class Parsed:
    verb: Verb
    args: dict[str, Any]
    output: Output = "text"
    wants_help: bool = False
    verbose: bool = False

    @property
    def said(self) -> dict[str, Any] | None:
        """What the text of the result need not repeat."""
        return None if self.verbose else self.args

    @property
    def stdin_params(self) -> list[str]:
        return [name for name, p in self.verb.params.items() if p.arg.stdin and self.args.get(name, p.default) == "-"]

    @property
    def needs_caller(self) -> bool:
        """Whether a keeper that is handed this command line must decline it."""
        reads_environment = any(self.verb.params[name].arg.env_for for name in self.args)
        if self.verb.in_caller and "-env" in str(self.args):  # A batch whose commands may name variables.
            return True
        return self.verb.scope is Scope.CALLER or self.wants_help or reads_environment or bool(self.stdin_params)

    def with_stdin(self) -> "Parsed":
        return replace(self, args={**self.args, **{name: read_stdin() for name in self.stdin_params}})


def read_stdin() -> str:
    try:
        os.set_blocking(0, True)  # Or a slow writer's first part would pass for the whole.
        return read_stream(sys.stdin.buffer, "Standard input")
    except (OSError, AttributeError):  # With no descriptor 0 at its start, Python has no `stdin`.
        raise Usage(
            "Standard input is closed, or not for reading.", "Pipe the text in, or pass it as a word."
        ) from None


def output_of(argv: Sequence[str]) -> Output:
    """For a command line that could not be parsed, so that even its error has the right form."""
    return "json" if "--json" in argv else "toon" if "--toon" in argv else "text"


def split_verb(argv: Sequence[str]) -> tuple[list[str], list[str]]:
    """The flags that came before the verb, and the rest."""
    index = 0
    while index < len(argv) and argv[index].startswith("-"):
        index += 2 if argv[index] in _LEADING_WITH_VALUE else 1
    return list(argv[:index]), list(argv[index:])


def parse(argv: Sequence[str]) -> Parsed:
    flags, words = split_verb(argv)
    name = words.pop(0) if words else "home"
    help_command = None if len(flags) < len(argv) else "cloakctl --help"
    inner_flags, rest = split_verb(words)
    if rest and rest[0] != "URL" and (verb := catalog.lookup(f"{name} {rest[0]}")) and not verb.hidden:
        words = [*inner_flags, *rest[1:]]
    else:
        verb = catalog.require(name if not rest or catalog.lookup(name) else _unknown(name, rest[0]))
    if verb.hidden:
        raise Usage(f"There is no verb {name!r}.", "`cloakctl --help` lists the verbs.")
    verb = _url_form(verb, words) or verb
    rest = [word for word in (*flags, *words) if word != "--json"]
    if (args := _plain_words(verb, rest)) is not None:
        return Parsed(verb, args, output_of(argv))
    from cloakctl.syntax.click_commands import given_in

    given = given_in(verb, [*flags, *words], help_command)
    if given.get("_json") and given.get("_toon"):
        raise Usage("Both --json and --toon were given.", "Pass only one of them.")
    output: Output = "json" if "_json" in given else "toon" if "_toon" in given else "text"
    return Parsed(verb, _arguments(verb, given), output, "_help" in given, "_verbose" in given)


def _plain_words(verb: Verb, words: list[str]) -> dict[str, Any] | None:
    """Text for the positionals and no flag, which needs no parser: click would be a third of a batch's time."""
    params = [param for param in verb.params.values() if param.positional][: len(words)]
    plain = all(param.kind is str and not param.many and not param.choices for param in params)
    if plain and len(params) == len(words) and not any(word.startswith("-") for word in words):
        return {param.name: word for param, word in zip(params, words, strict=True)}
    return None


def _url_form(verb: Verb, words: list[str]) -> Verb | None:
    """The verb's one-shot form, if a URL stands where the profile would."""
    if (
        not any("://" in word for word in words)
        or NAME.fullmatch(words[0])
        or not (once := catalog.url_form(verb.name))
    ):
        return None
    from cloakctl.syntax.click_commands import command_for

    page = command_for(once.name).make_context(once.name, [*words], resilient_parsing=True).params.get("page")
    return once if "://" in (words[0] + str(page)) else None


def _unknown(name: str, second: str) -> str:
    in_group = any(verb.name.startswith(f"{name} ") for verb in catalog.public_verbs())
    return f"{name} {second[:40]}" if in_group else name


def _arguments(verb: Verb, given: dict[str, Any]) -> dict[str, Any]:
    args: dict[str, Any] = {}
    for key, value in given.items():
        if key.startswith("_"):
            continue
        name, _, choice = key.partition("__")
        param = verb.params[name]
        if name in args:
            raise Usage(f"{param.name} was given twice.", f"Pass it once. See `cloakctl {verb.name} --help`.")
        value = choice if choice in param.choices else value
        if not param.many and isinstance(value, tuple):  # Of two `--ref`s, silently taking one could be the wrong one.
            if len(set(value)) > 1:
                raise Usage(f"{param.flag} was given {len(value)} times.", "Pass it once.", field=name)
            value = value[0]
        args[name] = [_decoded(param, item) for item in value] if param.many else _decoded(param, value)
    return args


def _decoded(param: Param, value: Any) -> Any:
    if param.kind is not Json or (param.arg.stdin and value == "-"):
        return value
    try:
        return orjson.loads(value)
    except orjson.JSONDecodeError as error:
        hint = f"""Quote it for the shell, and put text in double quotes: {param.label} '{{"a": "b"}}'."""
        raise Usage(f"{param.label} is not JSON: {error}.", hint, field=param.name) from None


keep_released_names(__name__)
