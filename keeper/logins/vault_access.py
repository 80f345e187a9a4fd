"""The keeper's hold on its profile's vault: the key, and the secrets that earlier keepers typed."""

import contextlib
import os
from pathlib import Path

from cloakctl.contract.secrets import Secrets
from cloakctl.logins.vault.store import Vault
from registry.errors import BadFormat, VaultLocked
from registry.profiles import Profile


class VaultAccess:
    def __init__(self, profile: Profile, secrets: Secrets) -> None:
        self._profile = profile
        self._secrets = secrets
        self._path = str(Vault(profile).path)
        self._read_version: tuple[int, int] | None = None
        Vault.hold_keys()

    def unlock(self, key_file: str | None = None) -> bool:
        """With a key that is held, or else this one, or else the keeper's own. False if a vault stays locked."""
        with contextlib.suppress(OSError, BadFormat):  # A verb that needs the vault reports these.
            found = os.stat(self._path)
            if (version := (found.st_ino, found.st_mtime_ns)) != self._read_version:
                try:
                    entries = Vault(self._profile, Path(key_file) if key_file else None).entries()
                except VaultLocked:
                    return False
                self._read_version = version
                for entry in entries:
                    for secret in (secret for typed in entry.typed.values() for secret in typed):
                        self._secrets.add_credential(secret, entry.username)
        return True
