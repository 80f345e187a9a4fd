"""Secrets that belong to no profile, such as a channel's URL, encrypted with the vault's key."""

import base64
import contextlib
from pathlib import Path

from cloakctl.logins.vault.key import Key, read_key, read_or_make_key
from registry.errors import BadFormat, VaultLocked
from registry.home import KEY_VARIABLE, Home, key_path


def seal(text: str, home: Home) -> dict[str, str]:
    """It notes where the key was, since cron and systemd do not pass on the variable that names it."""
    key = read_or_make_key(path := key_path(), home)
    return {"keyId": key.id, "keyFile": str(path), "data": base64.b64encode(key.encrypt(text.encode())).decode()}


def unseal(sealed: dict[str, str], home: Home) -> str:
    try:
        return _key(sealed["keyId"], Path(sealed["keyFile"]), home).decrypt(base64.b64decode(sealed["data"])).decode()
    except (KeyError, ValueError):
        raise BadFormat("A stored secret is damaged.", "Add it again, with --overwrite.") from None


def _key(wanted: str, noted: Path, home: Home) -> Key:
    for path in (key_path(), noted):
        with contextlib.suppress(VaultLocked):
            if (key := read_key(path, home)).id == wanted:
                return key
    raise VaultLocked(
        f"The key that a stored secret was encrypted with is no longer at {noted}.",
        f"Put it back, or set {KEY_VARIABLE} to where it is. If it is lost, add the secret again with --overwrite.",
    )
