"""The files and environment variables that a call names, found from its arguments alone."""

from collections.abc import Iterator

from cloakctl.contract.declare import Arguments, Verb
from cloakctl.contract.params import FileUse
from cloakctl.contract.traits import NamedFile


def _commands(verb: Verb, args: Arguments) -> Iterator[tuple[Verb, Arguments]]:
    yield verb, args
    yield from verb.commands(args) if verb.commands else ()


def named_files(verb: Verb, given: Arguments) -> Iterator[NamedFile]:
    for command, args in _commands(verb, given):
        for name, value in args.items():
            param = command.params[name]
            for item in value if param.many else [value]:
                if param.arg.progress_file and param.arg.file is FileUse.READ:  # It changes the file that it reads.
                    yield NamedFile(item, FileUse.WRITE, continued=True)
                elif param.arg.file:
                    yield NamedFile(item, param.arg.file, bool(args.get("overwrite")), bool(args.get("resume")))
                elif param.arg.file_in_pair:
                    yield NamedFile(item.partition("=")[2], FileUse.READ)
        yield from command.files(args) if command.files else ()


def named_variables(verb: Verb, given: Arguments) -> Iterator[str]:
    for command, args in _commands(verb, given):
        yield from (value for name, value in args.items() if command.params[name].arg.env_for)
