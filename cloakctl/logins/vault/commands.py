"""Commands that print a secret, such as `pass show shop`."""

import asyncio
import contextlib
import os
import shlex
import shutil
import signal

from registry.errors import NeedsPerson, Timeout, Usage

_MAX_OUTPUT_BYTES = 64 << 10
_SHELL_WORDS = frozenset({"|", "||", "&&", ";", "<", ">", "2>&1", "2>/dev/null"})


def split_command(command: str) -> list[str]:
    with contextlib.suppress(ValueError):
        if "\0" not in command and (words := shlex.split(command)):
            return [os.path.expanduser(word) if word.startswith("~/") else word for word in words]
    raise Usage("The command is empty, or has an unclosed quote.", "Write it like 'pass show shop'.")


def check_command(command: str) -> str:
    """As it is to be stored. The keeper runs it from another folder, so a program's relative path is made absolute."""
    program, *words = split_command(command)
    if _SHELL_WORDS.intersection(words):
        raise Usage(
            "The command has a pipe or a redirection, and it runs without a shell.",
            "Put it in a script, or write it as \"sh -c '…'\".",
        )
    if not shutil.which(program):  # The word is not repeated: it may be the password, by mistake.
        raise Usage("The command's first word is not a program that can be run.", "Install it, or give its whole path.")
    return shlex.join([os.path.abspath(program) if os.sep in program else program, *words])


async def first_line_of(command: str, what: str, seconds: float) -> str:
    """Run it without a shell. No error repeats its arguments or its output, since either may hold a secret."""
    words = split_command(command)
    hint = "Run it yourself to see why. It runs with no shell or terminal, in the environment of the keeper."
    try:
        process = await asyncio.create_subprocess_exec(
            *words,
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.DEVNULL,
            start_new_session=True,
        )
    except OSError as error:
        raise NeedsPerson(f"The {what} could not be started: {error.strerror}.", hint) from None
    assert process.stdout
    try:
        async with asyncio.timeout(seconds):
            try:
                await process.stdout.readexactly(_MAX_OUTPUT_BYTES + 1)
                raise NeedsPerson(f"The {what} printed more than {_MAX_OUTPUT_BYTES >> 10} KiB.", hint)
            except asyncio.IncompleteReadError as ended:
                output = ended.partial
            status = await process.wait()
    except BaseException as error:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        if isinstance(error, TimeoutError):
            raise Timeout(f"The {what} did not finish in {seconds:.0f} s.", f"{hint} Or raise --timeout.") from None
        raise
    if status:
        raise NeedsPerson(f"The {what} failed with status {status}.", hint)
    return output.partition(b"\n")[0].removesuffix(b"\r").decode(errors="surrogateescape")
