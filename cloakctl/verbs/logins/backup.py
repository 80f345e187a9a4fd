"""`profiles backup` and `profiles restore`: a profile as one encrypted file."""

import contextlib
import os
import sys
import time
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, NotRequired, TypedDict

from cloakctl import wire
from cloakctl.client.connection import KeeperClient
from cloakctl.contract.browser.keeper import Keeper
from cloakctl.contract.call import Call
from cloakctl.contract.declare import Effect, ProfileName, Result, verb
from cloakctl.contract.options import OpenOptions
from cloakctl.contract.params import Arg, FileUse
from cloakctl.engines.catalog import default_engine, engine_named
from registry.errors import CloakError, EngineMissing, Usage
from registry.files import write_bytes
from registry.home import Home
from registry.profiles import Profile

_CHECKPOINT_SECONDS = 10.0

PassphraseEnv = Annotated[str | None, Arg("The variable that holds the passphrase. Without it, a terminal asks.")]


class BackedUp(TypedDict):
    profile: str
    path: str
    bytes: int
    notice: NotRequired[str]


class Restored(TypedDict):
    profile: str
    restored: bool
    path: str
    backedUp: str
    notice: NotRequired[str]


@verb("profiles backup", Effect.OPERATOR, timeout=120)
def backup_profile(
    call: Call,
    profile: ProfileName,
    *,
    out: Annotated[Path, Arg("The file to write, such as work.age.", file=FileUse.WRITE)],
    passphrase_env: PassphraseEnv = None,
    site_data: Annotated[bool | None, Arg("Include IndexedDB and sites' files. On by default.")] = None,
    overwrite: Annotated[bool, Arg("Replace the file if it exists.")] = False,
) -> BackedUp:
    """Write a profile's login, vault, checks, identity and options to one encrypted file. It may be open."""
    from cloakctl.logins.backup.encryption import encrypt
    from cloakctl.logins.backup.pack import pack
    from cloakctl.logins.vault.store import Vault

    stored, vault = call.profile.require(), Vault.of(call)
    vault.read()  # A missing key is told before the passphrase is typed.
    passphrase = _passphrase(call, passphrase_env, confirm=True)
    notice = _checkpoint(call, stored)
    if stored.options().get("endpoint"):
        notice = "The profile drives a remote browser, which keeps its own login. That login is not in the backup."
    deadline = time.monotonic() + call.timeout
    packed = pack(stored, vault, lambda: deadline - time.monotonic(), site_data=site_data is not False)
    sealed = encrypt(packed, passphrase)
    write_bytes(out, sealed, overwrite=overwrite)
    result: BackedUp = {"profile": profile, "path": str(out), "bytes": len(sealed)}
    return {**result, "notice": notice} if notice else result


def _checkpoint(call: Call, profile: Profile) -> str | None:
    """Have a running keeper bring the journal up to date. None is started for it."""
    try:
        KeeperClient(profile).control(call, "keeper checkpoint", _CHECKPOINT_SECONDS, timeout=_CHECKPOINT_SECONDS)
    except wire.NotDelivered:
        pass
    except (wire.Unanswered, CloakError):
        return "The browser did not answer, so the backup has the login as it was last journalled."
    return None


@verb("keeper checkpoint", Effect.WRITES, hidden=True, keeps_awake=False)
async def keeper_checkpoint(call: Call, keeper: Keeper) -> Result:
    await keeper.ready()
    await keeper.checkpoint(call)
    return {}


@verb("profiles restore", Effect.OPERATOR)
def restore_profile(
    call: Call,
    file: Annotated[Path, Arg("A file that `profiles backup` wrote.", file=FileUse.READ)],
    *,
    name: Annotated[str | None, Arg("The new profile's name; by default the one that it had.")] = None,
    passphrase_env: PassphraseEnv = None,
) -> Restored:
    """Make a new, closed profile from a backup. If it fails, nothing has changed."""
    from cloakctl.logins.backup.encryption import decrypt, read_encrypted
    from cloakctl.logins.backup.unpack import Backup, require_free

    if name is not None:
        require_free(Profile(call.home, name))
    sealed = read_encrypted(file)
    backup = Backup(decrypt(sealed, _passphrase(call, passphrase_env, confirm=False), file))
    del sealed
    profile = Profile(call.home, backup.name if name is None else name)
    options, notice = _for_this_machine(call.home, backup.options)
    if lost := [folder for folder in options.get("extension", ()) if not os.path.isdir(folder)]:
        options["extension"] = [folder for folder in options["extension"] if folder not in lost]
        notice = f"{notice or ''} A backup holds no extensions, and this machine has no {', '.join(lost)}.".lstrip()
        notice += " Copy each here, and give it to `open` with --extension."
    backup.restore(profile, options)
    result: Restored = {
        "profile": profile.name,
        "restored": True,
        "path": str(profile.path),
        "backedUp": backup.created,
    }
    return {**result, "notice": notice} if notice else result


def _for_this_machine(home: Home, saved: dict[str, Any]) -> tuple[dict[str, Any], str | None]:
    """The browser is the one at the same path, or else the one that a new profile of that engine would get."""
    options = replace(OpenOptions.from_document(saved), ephemeral=None)
    if not options.engine or not options.browser:
        return options.document(), None
    engine, was = engine_named(options.engine), options.browser
    chosen = os.environ.get("CLOAKCTL_BROWSER") if engine is default_engine(home) else None
    for candidate in (was, *([chosen] if chosen else ()), os.path.basename(was), None):
        with contextlib.suppress(EngineMissing):
            found = engine.binary(home, candidate, "/")
            notice = None if found == was else f"This machine has no {was}, so the profile uses {found}."
            return replace(options, browser=found).document(), notice
    return replace(options, browser=None).document(), f"No {engine.name} browser was found. {engine.repair}"


def _passphrase(call: Call, variable: str | None, *, confirm: bool) -> str:
    import getpass

    if variable is not None:
        passphrase = call.variable(variable)
    elif sys.stdin and sys.stdin.isatty():
        try:
            passphrase = getpass.getpass("Passphrase: ")
            if passphrase and confirm and getpass.getpass("Again: ") != passphrase:
                raise Usage("The two passphrases differ.", "Run the command again.")
        except (EOFError, UnicodeError):
            passphrase = ""
    else:
        hint = "Put it in a variable, and name that with --passphrase-env."
        raise Usage("There is no terminal to ask for the passphrase on.", hint, field="passphrase_env")
    if not passphrase or passphrase.encode(errors="replace").decode() != passphrase:
        raise Usage("The passphrase is empty, or is not UTF-8.", "Give several random words.", field="passphrase_env")
    return passphrase
