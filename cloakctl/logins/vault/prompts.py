"""Asking at the terminal for what `vault set` was not given."""

import getpass
import sys
import time
from collections.abc import Callable
from typing import Any

from cloakctl.contract.call import Call
from cloakctl.logins.vault.entry import Entry, check_origin, check_typable
from cloakctl.logins.vault.totp import check_totp
from registry.errors import Interrupted, Usage


def ask_for_missing(call: Call, given: dict[str, Any], old: Entry | None) -> dict[str, Any]:
    """More of the entry's fields. An empty answer leaves one as it is, and with no terminal there are none."""
    if not (sys.stdin and sys.stdin.isatty()):
        return {}
    asked_at, answers = time.monotonic(), dict[str, Any]()
    empty = "Enter keeps it" if old else "Enter for none"
    if not old and "origins" not in given and (origin := _ask("Origin, like https://example.com: ", check_origin)):
        answers["origins"] = [origin]
    if not old and "username" not in given:
        answers["username"] = _ask(f"User name ({empty}): ", lambda text: check_typable(text, "user name"))
    if "password" not in given:
        if password := _ask(f"Password ({empty}): ", _confirmed, hidden=True):
            answers |= {"password": password, "password_command": None}
        if "totp" not in given and (totp := _ask(f"TOTP seed or otpauth:// URI ({empty}): ", check_totp, hidden=True)):
            answers |= {"totp": totp, "code_command": None}
    call.started += time.monotonic() - asked_at
    return answers


def _confirmed(password: str) -> str:
    """A typing mistake would count against the account at the site."""
    if check_typable(password, "password") != _line("Password again: ", hidden=True):
        raise Usage("The two passwords differ.", "Try again.")
    return password


def _ask(prompt: str, check: Callable[[str], str], *, hidden: bool = False) -> str | None:
    while answer := _line(prompt, hidden):
        try:
            return check(answer)
        except Usage as error:
            print(error.message, file=sys.stderr)
    return None


def _line(prompt: str, hidden: bool) -> str:
    try:
        if hidden:
            return getpass.getpass(prompt, sys.stderr)
        print(prompt, end="", file=sys.stderr, flush=True)  # Standard output is for the result.
        if line := sys.stdin.readline():
            return line.strip()
    except EOFError:
        pass
    raise Interrupted("The input ended, and nothing was stored.", "Run it again if it is still wanted.")
