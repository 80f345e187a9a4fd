"""The CLI's entry. `VERB PROFILE …` goes straight to a live keeper, which parses it and formats the answer.

Anything that the keeper declines takes the full path. Imports here are paid for by every call.
cloakctl/bin/launcher.c does the same without Python, and comes here for all else.
"""

import os
import sys

from cloakctl import wire
from cloakctl.cli import IN_CALLER, READS_STDIN, STARTS_KEEPER

INTERRUPTED = 130
_SMALL_BATCH_BYTES = 1 << 20


def main() -> None:
    argv = sys.argv[1:]
    if argv in (["--help"], ["-h"]):  # Making it loads every verb, so it is generated.
        with open(f"{os.path.dirname(__file__)}/help.txt", "rb") as page:
            return wire.write_all(1, page.read())
    failure: BaseException | None = None
    try:
        if (told := os.environ.pop("_CLOAKCTL_FAILURE", None)) == "interrupted":
            raise KeyboardInterrupt
        if told == "printing":  # Ctrl-C came while the output was blocked, so an error's text would block too.
            _exit_interrupted()
        if told:  # The native launcher has sent the call already.
            argv += _commands_from_stdin(argv)
            raise wire.Unanswered(silent=told == "silent")
        _ask_keeper(argv)
    except wire.NotDelivered:
        pass
    except (wire.Unanswered, KeyboardInterrupt) as error:
        failure = error
    return run_in_full(argv, failure)


def run_in_full(argv: list[str], failure: BaseException | None) -> None:
    """Ctrl-C may come during the imports too."""
    try:
        import gc

        gc.disable()  # Imports make no garbage, and looking for some is a tenth of their time.
        from cloakctl.cli.main import run

        gc.freeze()
        gc.enable()
        if (exit_code := run(argv, failure)) != INTERRUPTED:
            sys.exit(exit_code)
    except KeyboardInterrupt:
        pass
    _exit_interrupted()


def _exit_interrupted() -> None:
    from cloakctl.cli.interrupt import exit_interrupted

    exit_interrupted(INTERRUPTED)


def _ask_keeper(argv: list[str]) -> None:
    """Exit if a keeper answers."""
    env, words = os.environ, _without_output_flags(argv)
    if len(words) < 2 or "/" in words[1] or words[0].startswith("-") or "CLOAKCTL_SERVER" in env:
        return
    home = os.path.abspath(os.path.expanduser(env.get("CLOAKCTL_HOME") or "~/.cloakctl"))
    address = f"{home}/runtime/{words[1]}.sock"
    if words[0] in STARTS_KEEPER and words[1][:1].isalnum() and not os.path.exists(address):
        from cloakctl.client.prespawn import warm_up

        warm_up(home, words[1])
    if words[0] in IN_CALLER:  # These must not first wait for a keeper that may be stuck.
        return
    argv += _commands_from_stdin(argv)
    try:
        fields = (os.getcwd(), env.get("CLOAKCTL_TAB", ""), env.get("CLOAKCTL_OWNER", ""), *argv)
        payload = "\0".join(fields).encode()
        silence = float(argv[argv.index("--timeout") + 1]) if "--timeout" in argv else wire.SILENCE_SECONDS
    except (OSError, ValueError, IndexError):
        return
    connection = wire.connect(address)
    try:
        kind, answer = wire.exchange(connection, wire.ARGV, payload, wire.silence_limit(silence))
    finally:
        connection.close()
    if kind == wire.PRINT:
        wire.write_all(answer[1], answer[2:])
        os._exit(answer[0])  # Nothing is buffered, and interpreter shutdown is a tenth of the call.


def _without_output_flags(argv: list[str]) -> list[str]:
    return [word for word in argv if word not in ("--json", "--toon", "--verbose")]


def _commands_from_stdin(argv: list[str]) -> list[str]:
    """A batch's, as one more argument. If they cannot be, the full path reads them again and says why."""
    verb, _, *flags = _without_output_flags(argv)
    if verb not in READS_STDIN or not all(flag in READS_STDIN[verb] for flag in flags):
        return []
    import io
    import json

    try:
        os.set_blocking(0, True)
        data = sys.stdin.buffer.read(_SMALL_BATCH_BYTES)
    except (OSError, AttributeError):
        return []
    try:
        if len(data) < _SMALL_BATCH_BYTES:
            return [json.dumps(data.decode("utf-8-sig"))]
    except UnicodeDecodeError:
        pass
    sys.stdin = io.TextIOWrapper(io.BytesIO(data + sys.stdin.buffer.read(wire.MAX_REQUEST_BYTES)))
    return []


write_all = wire.write_all  # Its released name.
