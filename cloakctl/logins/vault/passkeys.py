"""A profile's passkeys, which are a section of its vault, and the switch that lets pages use them."""

import contextlib
from collections.abc import Collection, Iterator
from dataclasses import asdict, dataclass, field
from typing import Any

from cloakctl.logins.vault.store import Vault
from registry.errors import BadFormat
from registry.files import read_json, write_json
from registry.profiles import Profile, timestamp

FORMAT = 1
SWITCH_FILE = "passkeys.json"  # Outside the vault, so that a keeper with no key knows what it is missing.
MAX_PER_SITE = 32
_SECTION = "passkeys"


@dataclass
class Passkey:
    """Binary values are in Base64."""

    id: str
    site: str  # The relying party's id: a host, which includes its subdomains.
    private_key: str = field(repr=False)
    sign_count: int
    discoverable: bool  # It answers a site that names no account.
    user_handle: str | None = None
    user: str = ""
    display_name: str = ""
    made_at: str | None = None  # The tab's host. With related origins, it is not under `site`.
    created: str = field(default_factory=timestamp)
    last_used: str | None = None
    hidden: bool = False  # Its site has said that it no longer knows it.

    def serves(self, hosts: Collection[str]) -> bool:
        return self.made_at in hosts or any(f".{host}".endswith(f".{self.site}") for host in hosts)

    def document(self) -> dict[str, Any]:
        """All of it that is not secret. The id is spelled as sites spell it."""
        url_safe = self.id.replace("+", "-").replace("/", "_").rstrip("=")
        shown = {"site": self.site, "user": self.user, "created": self.created, "lastUsed": self.last_used}
        return {**shown, "id": url_safe}


class Passkeys(dict[str, Passkey]):
    """By id, the oldest first."""

    def for_host(self, host: str) -> list[Passkey]:
        return [passkey for passkey in self.values() if passkey.serves([host])]

    def add(self, new: Passkey) -> None:
        """One that it replaces is kept, as the site may never hear of the new one."""
        others = [passkey for passkey in self.values() if passkey.site == new.site]
        for other in others:
            if other.discoverable and new.discoverable and other.user_handle == new.user_handle:
                other.hidden = False  # The browser has just reported it as deleted, in order to replace it.
        if len(others) >= MAX_PER_SITE:  # No person is asked, so a page could make them without end.
            del self[min(reversed(others), key=lambda other: (not other.hidden, other.last_used or "")).id]
        self[new.id] = new

    def note_used(self, credential_id: str, sign_count: int) -> None:
        if passkey := self.get(credential_id):
            passkey.sign_count, passkey.last_used = max(passkey.sign_count, sign_count), timestamp()

    def rename(self, credential_id: str, user: str, display_name: str) -> None:
        if passkey := self.get(credential_id):
            passkey.user, passkey.display_name = user, display_name

    def hide(self, credential_id: str) -> None:
        """It is not deleted: a site that is wrong about this must not cost the account."""
        if passkey := self.get(credential_id):
            passkey.hidden = True


def read(vault: Vault) -> Passkeys:
    return _parse(vault, vault.section(_SECTION))


@contextlib.contextmanager
def edit(vault: Vault) -> Iterator[Passkeys]:
    """It makes the vault and its key if there are none."""
    with vault.edit_section(_SECTION) as section:
        yield (passkeys := _parse(vault, section))
        section["credentials"] = [asdict(passkey) for passkey in passkeys.values()]


def _parse(vault: Vault, section: dict[str, Any]) -> Passkeys:
    try:
        return Passkeys((each["id"], Passkey(**each)) for each in section.get("credentials", ()))
    except (KeyError, TypeError):
        hint = "Upgrade cloakctl, or restore the profile from a backup."
        raise BadFormat(f"The passkeys in {vault.path} cannot be read.", hint) from None


def are_enabled(profile: Profile) -> bool:
    try:
        return read_json(profile.path / SWITCH_FILE, FORMAT).get("enabled") is True
    except FileNotFoundError:
        return False


def set_enabled(profile: Profile, enabled: bool) -> None:
    write_json(profile.path / SWITCH_FILE, {"format": FORMAT, "enabled": enabled})
