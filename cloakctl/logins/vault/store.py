"""A profile's `vault.json`. Callers and the keeper share it, so each change is locked, atomic and synced."""

import base64
import contextlib
import hashlib
import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar

import orjson

from cloakctl.contract.call import Call
from cloakctl.logins.vault.entry import Entry, Field, normal_origin
from cloakctl.logins.vault.key import Key, read_key, read_or_make_key
from registry.errors import BadFormat, LoginRejected, NotFound, ProfileBusy, VaultLocked
from registry.files import read_json, write_json
from registry.hints import Hint, command, did_you_mean
from registry.home import KEY_VARIABLE, key_path
from registry.profiles import Profile, timestamp

FORMAT = 1
FILE = "vault.json"
_LOCK_SECONDS = 10
_TYPED_KEPT = {"password": 4, "code": 1}
_REFUSED, _UNANSWERED = "refused", "unanswered"


@dataclass
class Contents:
    entries: dict[str, Entry] = field(default_factory=dict)
    sections: dict[str, dict[str, Any]] = field(default_factory=dict)

    def document(self) -> dict[str, Any]:
        return {"entries": [asdict(entry) for entry in self.entries.values()], "sections": self.sections}

    @classmethod
    def from_document(cls, document: dict[str, Any]) -> "Contents":
        return cls({each["name"]: Entry(**each) for each in document["entries"]}, dict(document["sections"]))

    def put(self, entry: Entry) -> None:
        """Add or replace. Only an entry that differs may send a refused password again."""
        old = self.entries.get(entry.name)
        if old != entry:
            kept: dict[str, Any] = {"last_used": old.last_used, "typed": old.typed} if old else {}
            self.entries[entry.name] = replace(entry, rejected=False, blocked={}, **kept)


class Vault:
    """It caches nothing, so it is cheap to make and always current."""

    # A keeper outlives its starter, whose key file may go with it, as systemd's credentials do.
    _held_keys: ClassVar[dict[str, Key] | None] = None

    def __init__(self, profile: Profile, key_file: Path | None = None) -> None:
        self.profile = profile
        self.path = profile.path / FILE
        self._key_file = key_file

    @classmethod
    def of(cls, call: Call) -> "Vault":
        """In a keeper, it may be opened with the key that the caller's environment names."""
        named = cls._held_keys is not None and call.caller.variables.get(KEY_VARIABLE)
        return cls(call.profile, Path(named) if named else None)

    @classmethod
    def hold_keys(cls) -> None:
        """From now on, this process keeps each key that has opened a vault, for work that no caller asked for."""
        cls._held_keys = cls._held_keys or {}

    @property
    def exists(self) -> bool:
        return os.path.lexists(self.path)

    def read(self) -> Contents:
        return self._open()[0] if self.exists else Contents()

    @contextlib.contextmanager
    def edit(self) -> Iterator[Contents]:
        """What the block changes is on disk when it ends. Do not await inside it."""
        import filelock

        lock_path = self.profile.require().home.folder("runtime") / f"{self.profile.name}.vault.lock"
        try:
            held = filelock.FileLock(lock_path, mode=0o600).acquire(_LOCK_SECONDS, poll_interval=0.005)
        except filelock.Timeout:
            raise ProfileBusy(f"Another process is holding {lock_path}.", "Try again, or end that process.") from None
        with held:
            contents, key = self._open() if self.exists else (Contents(), None)
            before = orjson.dumps(contents.document())
            yield contents
            if (after := orjson.dumps(contents.document())) != before:
                key = key or self._hold(read_or_make_key(self._key_file or key_path(), self.profile.home))
                data = base64.b64encode(key.encrypt(after)).decode()
                write_json(self.path, {"format": FORMAT, "keyId": key.id, "data": data})

    def _open(self) -> tuple[Contents, Key]:
        stored = read_json(self.path, FORMAT)
        try:
            key = self._key(str(stored["keyId"]))
            return Contents.from_document(orjson.loads(key.decrypt(base64.b64decode(stored["data"])))), key
        except (KeyError, TypeError, ValueError):
            raise BadFormat(
                f"{self.path} is damaged.", "Restore it from a backup, or move it away to start an empty vault."
            ) from None

    def _key(self, wanted: str) -> Key:
        if held := (self._held_keys or {}).get(wanted):
            return held
        path = self._key_file or key_path()
        key = read_key(path, self.profile.home)
        if key.id != wanted:
            raise VaultLocked(
                f"{path} is not the key that the vault of {self.profile.name!r} was written with.",
                f"Set {KEY_VARIABLE} to that key. If it is lost, move {self.path} away to start an empty vault.",
            )
        return self._hold(key)

    def _hold(self, key: Key) -> Key:
        if self._held_keys is not None:
            self._held_keys[key.id] = key
        return key

    def entries(self) -> list[Entry]:
        return sorted(self.read().entries.values(), key=lambda entry: entry.name)

    def entry(self, name: str) -> Entry:
        return self.require(self.read(), name)

    def require(self, contents: Contents, name: str) -> Entry:
        if name not in contents.entries:
            listing = command("vault", profile=self.profile.name, action="list")
            raise NotFound(
                f"The vault of {self.profile.name!r} has no entry named {name[:128]!r}.",
                Hint(f"{did_you_mean(name, contents.entries)} Run ".lstrip(), listing, " to see what it has."),
            )
        return contents.entries[name]

    def entries_for(self, url: str) -> list[Entry]:
        """Those that are bound to exactly this URL's origin, the most recently used first."""
        origin = normal_origin(url)
        found = [entry for entry in self.entries() if origin in entry.origins]
        return sorted(found, key=lambda entry: entry.last_used or "", reverse=True)

    def section(self, name: str) -> dict[str, Any]:
        return self.read().sections.get(name, {})

    @contextlib.contextmanager
    def edit_section(self, name: str) -> Iterator[dict[str, Any]]:
        """A JSON object that is encrypted with the entries. It starts empty."""
        with self.edit() as contents:
            yield contents.sections.setdefault(name, {})
            if not contents.sections[name]:
                del contents.sections[name]

    def note_typed(self, name: str, typed_as: Field, value: str) -> None:
        """Before a value goes into a page, so that a later keeper redacts it too."""
        with self.edit() as contents:
            entry = self.require(contents, name)
            typed = dict(entry.typed)
            if kept := _TYPED_KEPT.get(typed_as):
                typed[typed_as] = [*(each for each in typed.get(typed_as, ()) if each != value), value][-kept:]
            contents.entries[name] = replace(entry, last_used=timestamp(), typed=typed)

    def require_sendable(self, entry: Entry, password: str) -> None:
        if why := entry.blocked.get(_digest(password)):
            what = "was refused by the site" if why == _REFUSED else "was sent, and the site's answer was never seen"
            again = command("vault", profile=self.profile.name, action="set", name=entry.name)
            raise LoginRejected(
                f"The password of {entry.name!r} {what}. It is not sent again, so that the account is not locked.",
                Hint(
                    "Store the right one with ",
                    again.with_flags(password_env="VAR"),
                    ", or allow one more try with ",
                    again.with_flags(retry=True),
                    ".",
                ),
                entry=entry.name,
            )

    def note_sending(self, name: str, password: str) -> None:
        """Call before the password can reach the site. It counts as refused until told otherwise, even by a crash."""
        with self.edit() as contents:
            entry = self.require(contents, name)
            self.require_sendable(entry, password)
            blocked = {**entry.blocked, _digest(password): _UNANSWERED}
            contents.entries[name] = replace(entry, rejected=True, blocked=blocked)

    def note_accepted(self, name: str) -> None:
        """The site took the password of the last `note_sending`, or it is certain that it was never sent."""
        self._answer(name, refused=False)

    def note_rejected(self, name: str) -> None:
        self._answer(name, refused=True)

    def _answer(self, name: str, refused: bool) -> None:
        with self.edit() as contents:
            entry = contents.entries.get(name)
            # An entry that was changed meanwhile has nothing outstanding, and the answer is not about it.
            if entry and entry.blocked and entry.blocked[last := next(reversed(entry.blocked))] == _UNANSWERED:
                blocked = {digest: why for digest, why in entry.blocked.items() if digest != last}
                contents.entries[name] = replace(
                    entry, rejected=refused, blocked=blocked | {last: _REFUSED} if refused else blocked
                )


def _digest(password: str) -> str:
    return hashlib.sha256(password.encode()).hexdigest()
