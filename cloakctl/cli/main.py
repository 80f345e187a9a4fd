"""The CLI's full path: parse here, dispatch and print."""

import os
from collections.abc import Sequence

from cloakctl import wire
from cloakctl.client.dispatch import dispatch
from cloakctl.client.remote.protocol import SERVER_VARIABLE
from cloakctl.contract.call import Call
from cloakctl.contract.declare import Result
from cloakctl.contract.gates import Gate
from cloakctl.contract.request import Caller, Request
from cloakctl.syntax.parser import Output, Parsed, output_of, parse, split_verb
from cloakctl.syntax.render import STDOUT, Printout, as_data, show_error, show_result
from cloakctl.version import __version__
from cloakctl.wire import write_all
from registry.errors import explain, from_document
from registry.home import Home


def run(argv: Sequence[str], hot_failure: BaseException | None = None) -> int:
    """`hot_failure` is how the hot path's attempt ended, if it got as far as a keeper."""
    if instruction := os.environ.get("_CLOAKCTL_COMPLETE"):
        from cloakctl.syntax.help import complete

        return complete(instruction)
    try:
        server, argv = _split_server(argv)
        printout = _about(argv, output_of(argv)) or _call(argv, server, hot_failure)
    except (Exception, KeyboardInterrupt) as error:
        printout = show_error(explain(error), output_of(argv))
    write_all(printout.descriptor, printout.encode())
    return printout.exit_code


def _split_server(argv: Sequence[str]) -> tuple[str | None, list[str]]:
    """The URL of `--server`, and the other words. Only before the verb, where no argument's text can pass for it."""
    words = list(argv)
    for index, word in enumerate(split_verb(words)[0]):
        flag, equals, url = word.partition("=")
        if flag == "--server":
            end = index + (1 if equals else 2)
            return url if equals else "".join(words[index + 1 : end]), words[:index] + words[end:]
    return None, words


def _about(argv: Sequence[str], output: Output) -> Printout | None:
    """The answer to `--version`, or to `--help` with no verb or with a group of verbs."""
    flags, words = split_verb(argv)
    if "--version" in flags:
        text = f"cloakctl {__version__}" if output == "text" else as_data({"version": __version__}, output)
        return Printout(0, STDOUT, text)
    if {"-h", "--help"}.intersection(argv) and all(word.startswith("-") for word in words[1:]):
        from cloakctl.syntax.help import overview

        if page := overview(words[0] if words else None):
            return Printout(0, STDOUT, page)
    return None


def _is_the_operators(parsed: Parsed) -> bool:
    """No server would take it."""
    gates = (parsed.verb.params[name].arg.gate for name in parsed.args)
    return parsed.verb.is_for_operator(parsed.args) or Gate.OPERATOR in gates


def _call(argv: Sequence[str], server: str | None, hot_failure: BaseException | None) -> Printout:
    if isinstance(hot_failure, KeyboardInterrupt):
        raise hot_failure
    parsed = parse(argv)
    if parsed.wants_help:
        from cloakctl.syntax.help import verb_help

        return Printout(0, STDOUT, verb_help(parsed.verb.name))
    request = Request(parsed.verb.name, parsed.with_stdin().args, Caller.from_environment())
    if isinstance(hot_failure, wire.Unanswered) and not parsed.needs_caller:
        from cloakctl.client.connection import unanswered

        call = Call(request, Home())
        raise from_document(call.conclude(unanswered(call, hot_failure))["failure"])

    def emit(document: Result) -> None:
        printout = show_result(parsed.verb, document, parsed.output)
        write_all(printout.descriptor, printout.encode())

    if server is None and not _is_the_operators(parsed):
        server = os.environ.get(SERVER_VARIABLE)
    if server is not None:
        from cloakctl.client.remote.client import Server

        return show_result(parsed.verb, Server(server).dispatch(request, emit), parsed.output, parsed.said)
    return show_result(parsed.verb, dispatch(request, Home(), emit), parsed.output, parsed.said)
