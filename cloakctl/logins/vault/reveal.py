"""The value of an entry's field, at the moment when it is to be typed."""

import asyncio
import hashlib
import time

from cloakctl.logins.vault.commands import first_line_of
from cloakctl.logins.vault.entry import Entry, Field, check_typable
from cloakctl.logins.vault.store import Vault
from cloakctl.logins.vault.totp import parse_totp
from registry.errors import NeedsPerson, NotFound, Timeout, Usage
from registry.hints import Hint, command

_USED_CODES = "usedCodes"  # By a digest of the seed or of the printed code: until when it is spent.
_LAST_MOMENT_SECONDS = 2  # A code this near its end would expire on its way.
_PRINTED_CODE_SECONDS = 600
_POLL_SECONDS = 1.0
_FLAGS = {"username": {"username": "NAME"}, "password": {"password_env": "VAR"}, "code": {"totp_env": "VAR"}}


def require_field(vault: Vault, entry: Entry, wanted: Field) -> None:
    if not entry.holds(wanted):
        add = command("vault", profile=vault.profile.name, action="set", name=entry.name).with_flags(**_FLAGS[wanted])
        raise NotFound(f"The vault entry {entry.name!r} has no {wanted}.", Hint("Add it with ", add, "."))


async def reveal(vault: Vault, entry: Entry, wanted: Field, seconds: float) -> str:
    """Each call for a code spends one, so it may wait for the next."""
    require_field(vault, entry, wanted)
    if wanted == "username":
        return entry.username or ""
    if wanted == "code":
        return await (_next_totp if entry.totp else _next_printed_code)(vault, entry, time.monotonic() + seconds)
    what = f"password command of {entry.name!r}"
    return entry.password or _typable(await first_line_of(entry.password_command or "", what, seconds), what)


def _typable(printed: str, what: str) -> str:
    try:
        return check_typable(printed, f"first line from the {what}")
    except Usage as error:
        raise NeedsPerson(error.message, "Make the command print the secret alone on its first line.") from None


def _spend(vault: Vault, source: bytes, until: float) -> float:
    """Returns 0, or else the seconds for which it is spent already."""
    name, now = hashlib.sha256(source).hexdigest(), time.time()
    with vault.edit_section(_USED_CODES) as used:
        for each, (since, end) in list(used.items()):
            if not since - 60 <= now < end:  # It is over, or the clock was set back.
                del used[each]
        if name in used:
            return float(used[name][1] - now)
        used[name] = [now, until]
    return 0


async def _next_totp(vault: Vault, entry: Entry, deadline: float) -> str:
    totp = parse_totp(entry.totp or "")
    while True:
        step, into = divmod(time.time(), totp.interval)
        wait = totp.interval - into
        if wait > min(_LAST_MOMENT_SECONDS, totp.interval / 4):
            wait = _spend(vault, totp.byte_secret(), (step + 1) * totp.interval)
        if not wait:
            return totp.generate_otp(int(step))
        if time.monotonic() + wait > deadline:
            raise Timeout(
                f"The current code of {entry.name!r} is used or about to expire, and the next is {wait:.0f} s away.",
                "Try again then, or allow more time with --timeout.",
            )
        await asyncio.sleep(wait)


async def _next_printed_code(vault: Vault, entry: Entry, deadline: float) -> str:
    """Until the message arrives, the command prints nothing, or the code of the sign-in before."""
    what = f"code command of {entry.name!r}"
    while True:
        code = (await first_line_of(entry.code_command or "", what, deadline - time.monotonic())).strip()
        if code and not _spend(
            vault, f"{entry.name} {_typable(code, what)}".encode(), time.time() + _PRINTED_CODE_SECONDS
        ):
            return code
        if time.monotonic() + 2 * _POLL_SECONDS > deadline:
            raise NeedsPerson(
                f"The {what} printed no new code in time.",
                "Check that the code arrives, or allow more time with --timeout.",
            )
        await asyncio.sleep(_POLL_SECONDS)
