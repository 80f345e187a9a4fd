"""Keeps the browser's authenticator and the vault's passkeys alike."""

import contextlib
import logging
import os

from cloakctl.logins.vault import passkeys
from cloakctl.logins.vault.store import Vault
from keeper.drivers.base import Driver
from keeper.drivers.features import Authenticator, PasskeyChange
from registry.errors import CloakError, explain
from registry.profiles import Profile

log = logging.getLogger(__name__)


class PasskeyManager:
    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self._vault = Vault(profile)
        self._switch = str(profile.path / passkeys.SWITCH_FILE)
        self._driver: Driver | None = None
        self._authenticator: Authenticator | None = None
        self._passkeys: passkeys.Passkeys | None = None  # None while they are off.
        self._loaded: object = None
        self._unsaved: list[PasskeyChange] = []
        self._told: set[str] = set()

    async def attach(self, driver: Driver) -> None:
        """For each run of the browser, before its tabs load anything."""
        self._driver = driver if Authenticator.ability in driver.spec.engine.abilities else None
        self._authenticator = self._loaded = None
        await self.refresh()

    async def refresh(self) -> None:
        """Take up what other processes have stored. Once it returns, every tab has it."""
        if not self._driver:
            return
        switch = _version(self._switch)
        if switch and (versions := (switch, _version(str(self._vault.path)))) != self._loaded:
            try:
                self._load(self._driver)
                self._loaded, self._told = versions, set()
            except (CloakError, OSError) as error:  # It is tried again at each call, whose caller may have the key.
                self._notify("The profile's passkeys could not be read.", error)
        if self._authenticator:
            await self._authenticator.settled()

    def _load(self, driver: Driver) -> None:
        self._passkeys = passkeys.read(self._vault) if passkeys.are_enabled(self._profile) else None
        if self._passkeys is not None:
            for change in self._unsaved:
                change(self._passkeys)
        self._authenticator = driver.feature(Authenticator)
        self._authenticator.on_change = self._changed
        self._authenticator.use(self._passkeys)

    def _changed(self, change: PasskeyChange) -> None:
        """The write blocks the loop on purpose. The proxy is on that loop, so the site hears only of what is saved."""
        self._unsaved.append(change)
        if self._authenticator and self._passkeys is not None:
            change(self._passkeys)
            self._authenticator.use(self._passkeys)
        with contextlib.suppress(OSError):  # The call's checkpoint tries again, and reports it.
            self.save()

    def save(self) -> None:
        if not self._unsaved:
            return
        try:
            with passkeys.edit(self._vault) as stored:
                for change in self._unsaved:
                    change(stored)
        except CloakError as error:
            self._notify("A change to a passkey is not saved yet, and would be lost with the keeper.", error)
        else:
            self._unsaved = []

    def _notify(self, what: str, cause: Exception) -> None:
        error = explain(cause)
        if (notice := f"{what} {error.message} {error.hint}") not in self._told:
            log.warning("%s", notice)
            self._profile.notices.append(notice)
            self._told.add(notice)


def _version(path: str) -> tuple[int, int] | None:
    try:
        found = os.stat(path)
    except OSError:
        return None
    return found.st_ino, found.st_mtime_ns
