"""The files and environment variables that a call names, found from its arguments alone."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from cloakctl.core.declare import Verb
from cloakctl.core.params import FileUse


@dataclass(frozen=True)
class NamedFile:
    given: str
    use: FileUse
    overwrite: bool = False


def _commands(verb: Verb, args: dict[str, Any]) -> Iterator[tuple[Verb, dict[str, Any]]]:
    yield verb, args
    if verb.name == "batch":
        from cloakctl.core.steps import parse_steps

        yield from ((step.verb, step.args) for step in parse_steps(args.get("commands", ""), args["profile"]))


def named_files(verb: Verb, given: dict[str, Any]) -> Iterator[NamedFile]:
    for command, args in _commands(verb, given):
        for name, value in args.items():
            param = command.params[name]
            for item in value if param.many else [value]:
                if param.arg.file:
                    yield NamedFile(item, param.arg.file, bool(args.get("overwrite")))
                elif param.arg.file_in_pair:
                    yield NamedFile(item.partition("=")[2], FileUse.READ)


def named_variables(verb: Verb, given: dict[str, Any]) -> Iterator[str]:
    for command, args in _commands(verb, given):
        yield from (value for name, value in args.items() if command.params[name].arg.env_for)
