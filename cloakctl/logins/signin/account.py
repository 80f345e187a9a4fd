"""The vault's entries as one sign-in uses them: which one, by one caller at a time, and never too often."""

import asyncio
import contextlib
import hashlib
import time
from collections import defaultdict
from urllib.parse import urlsplit

from cloakctl.logins.vault import passkeys
from cloakctl.logins.vault.entry import Entry, normal_origin
from cloakctl.logins.vault.store import Vault
from registry.errors import Ambiguous, LoginRejected
from registry.hints import Hint, command

TRIES_SECTION = "signInTries"  # By entry: a digest of its secrets, and when each try that led nowhere ended.
_MAX_TRIES = 3
_TRIES_SECONDS = 3600

# Sites that share an identity provider have a lock each, and one account.
_locks: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)


class Accounts:
    def __init__(self, vault: Vault, url: str, named: str | None, held: contextlib.AsyncExitStack) -> None:
        self.vault = vault
        self.entries = vault.entries()
        self.used: dict[str, Entry] = {}  # By origin.
        self._named = vault.entry(named) if named else None
        self._site = normal_origin(url)
        self._held = held

    def entries_for(self, origin: str) -> list[Entry]:
        """An entry that was named rules out the site's others, but not those of an identity provider."""
        if origin in self.used:
            return [self.used[origin]]
        if self._named and (origin in self._named.origins or origin == self._site):
            return [self._named] if origin in self._named.origins else []
        return [entry for entry in self.entries if origin in entry.origins]

    def has_passkey(self, origin: str, is_account_known: bool) -> bool:
        """Until the site knows the account only a discoverable one answers, which may not be the named entry's."""
        if not passkeys.are_enabled(self.vault.profile) or (self._named and not is_account_known):
            return False
        found = passkeys.read(self.vault).for_host(urlsplit(origin).hostname or "")
        return any(not each.hidden and (each.discoverable or is_account_known) for each in found)

    async def take(self, origin: str) -> Entry | None:
        if len(found := self.entries_for(origin)) > 1:
            names = [entry.name for entry in found]
            raise Ambiguous(f"{len(found)} vault entries are for {origin}.", "Name one with --entry.", entries=names)
        if found and origin not in self.used:
            self.used[origin] = await self._lock(found[0].name)
        return self.used.get(origin)

    async def take_all(self, origins: list[str]) -> list[Entry]:
        """For a workflow, which may use any entry. Returns them all as they are now."""
        names = {entry.name for origin in (self._site or "", *origins) for entry in self.entries_for(origin)}
        for name in sorted(names):
            await self._lock(name)
        return self.vault.entries()

    def sent_since(self, before: list[Entry]) -> list[Entry]:
        blocked = {entry.name: entry.blocked for entry in before}
        sent = [entry for entry in self.vault.entries() if entry.blocked.keys() - blocked.get(entry.name, {}).keys()]
        self.used |= {entry.origins[0]: entry for entry in sent}
        return sent

    async def _lock(self, name: str) -> Entry:
        """The entry as it is once no other sign-in is using it."""
        if all(entry.name != name for entry in self.used.values()):
            await self._held.enter_async_context(_locks[name])
            self._require_tries_left(self.vault.entry(name))
        return self.vault.entry(name)

    def _recent_tries(self, entry: Entry) -> list[float]:
        digest, times = self.vault.section(TRIES_SECTION).get(entry.name, ("", []))
        return [each for each in times if 0 <= time.time() - each < _TRIES_SECONDS] if digest == _digest(entry) else []

    def _require_tries_left(self, entry: Entry) -> None:
        if len(tries := self._recent_tries(entry)) >= _MAX_TRIES:
            minutes = (tries[0] + _TRIES_SECONDS - time.time()) // 60 + 1
            retry = command("vault", profile=self.vault.profile.name, action="set", name=entry.name)
            raise LoginRejected(
                f"The last {len(tries)} sign-ins with {entry.name!r} failed. Another might lock the account.",
                Hint(f"Correct the entry, wait {minutes:.0f} minutes, or run ", retry.with_flags(retry=True), "."),
                entry=entry.name,
            )

    def note_failed_tries(self, names: set[str]) -> None:
        """These also count where no password is blocked: after a wrong code, or a request for approval."""
        for entry in {each.name: each for each in self.used.values() if each.name in names}.values():
            times = [*self._recent_tries(entry), time.time()]
            with self.vault.edit_section(TRIES_SECTION) as tries:
                tries[entry.name] = [_digest(entry), times]

    def note_signed_in(self) -> None:
        """It also settles a password whose answer a crash had hidden."""
        own = self.entries_for(self._site or "")
        for entry in self.used.values() or (own if len(own) == 1 else ()):
            self.vault.note_accepted(entry.name)
            with self.vault.edit_section(TRIES_SECTION) as tries:
                tries.pop(entry.name, None)


def _digest(entry: Entry) -> str:
    secrets = entry.username, entry.password, entry.password_command, entry.totp, entry.code_command
    return hashlib.sha256(repr(secrets).encode()).hexdigest()
