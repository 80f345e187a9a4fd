"""The CLI's entry. `VERB PROFILE …` goes straight to a live keeper, which parses it and formats the answer.

Anything that the keeper declines takes the full path. Imports here are paid for by every call.
"""

import os
import sys

from cloakctl import wire

INTERRUPTED = 130
_LIFECYCLE = ("open", "close", "status")  # These must not first wait for a keeper that may be stuck.


def main() -> None:
    argv = sys.argv[1:]
    failure: BaseException | None = None
    try:
        _ask_keeper(argv)
    except wire.NotDelivered:
        pass
    except (wire.Unanswered, KeyboardInterrupt) as error:
        failure = error
    try:
        from cloakctl.cli.main import run

        sys.exit(run(argv, failure))
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)


def _ask_keeper(argv: list[str]) -> None:
    """Exit if a keeper answers."""
    words = [word for word in argv if word not in ("--json", "--toon")]
    if len(words) < 2 or "/" in words[1] or words[0].startswith("-") or words[0] in _LIFECYCLE:
        return
    env = os.environ
    if "CLOAKCTL_SERVER" in env:
        return
    home = os.path.expanduser(env.get("CLOAKCTL_HOME") or "~/.cloakctl")
    try:
        fields = (os.getcwd(), env.get("CLOAKCTL_TAB", ""), env.get("CLOAKCTL_OWNER", ""), *argv)
        payload = "\0".join(fields).encode()
        silence = float(argv[argv.index("--timeout") + 1]) if "--timeout" in argv else wire.SILENCE_SECONDS
    except (OSError, ValueError, IndexError):
        return
    connection = wire.connect(f"{home}/runtime/{words[1]}.sock")
    try:
        kind, answer = wire.exchange(connection, wire.ARGV, payload, wire.patience(silence))
    finally:
        connection.close()
    if kind == wire.PRINT:
        write_all(answer[1], answer[2:])
        os._exit(answer[0])  # Nothing is buffered, and interpreter shutdown is a tenth of the call.


def write_all(descriptor: int, data: bytes) -> None:
    """A reader that has left, such as `head`, is no failure."""
    rest = memoryview(data)
    try:
        while rest:
            rest = rest[os.write(descriptor, rest) :]
    except BrokenPipeError:
        return
