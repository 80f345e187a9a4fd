"""The files and environment variables that a call names, found from its arguments alone."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from cloakctl.contract.declare import Verb
from cloakctl.contract.params import FileUse


@dataclass(frozen=True)
class NamedFile:
    given: str
    use: FileUse
    overwrite: bool = False
    continued: bool = False  # The verb adds to what the file holds.


def _commands(verb: Verb, args: dict[str, Any]) -> Iterator[tuple[Verb, dict[str, Any]]]:
    yield verb, args
    if verb.name == "batch":
        from cloakctl.syntax.batch import parse_steps

        yield from ((step.verb, step.args) for step in parse_steps(args.get("commands", ""), args["profile"]))


def named_files(verb: Verb, given: dict[str, Any]) -> Iterator[NamedFile]:
    if verb.name == "wf settle":  # It changes the file that it reads.
        yield NamedFile(given["out"], FileUse.WRITE, continued=True)
        return
    for command, args in _commands(verb, given):
        for name, value in args.items():
            param = command.params[name]
            for item in value if param.many else [value]:
                if param.arg.file:
                    yield NamedFile(item, param.arg.file, bool(args.get("overwrite")), bool(args.get("resume")))
                elif param.arg.file_in_pair:
                    yield NamedFile(item.partition("=")[2], FileUse.READ)

        # These two verbs learn from another argument what their path is for.
        if command.name == "state" and "file" in args:
            use = FileUse.WRITE if args.get("action") == "save" else FileUse.READ
            yield NamedFile(args["file"], use, bool(args.get("overwrite")))
        elif command.name == "import" and args["source"].lower().startswith("file:"):
            yield NamedFile(args["source"].partition(":")[2], FileUse.READ)
    if verb.name in ("wf run", "wf map"):
        yield from (NamedFile(place, FileUse.FOLDER) for place in _places_in_inputs(given))


def _places_in_inputs(args: dict[str, Any]) -> Iterator[str]:
    """A workflow's inputs have no type for paths. What looks like one may be written below, and is never read."""
    document = args.get("input")
    values = [pair.partition("=")[2] for pair in args.get("set", ())]
    for value in [*values, *(document.values() if isinstance(document, dict) else ())]:
        if isinstance(value, str) and value.startswith(("/", "~/", "../")) and value.strip("/") and "\0" not in value:
            yield from () if os.path.isfile(os.path.expanduser(value)) else (value,)


def named_variables(verb: Verb, given: dict[str, Any]) -> Iterator[str]:
    for command, args in _commands(verb, given):
        yield from (value for name, value in args.items() if command.params[name].arg.env_for)
