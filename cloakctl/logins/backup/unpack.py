"""An archive as a new profile. It is checked whole, put together out of sight, and then renamed into place."""

import errno
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import orjson

from cloakctl.logins.backup import layout
from cloakctl.logins.backup.archive import not_a_backup, read_archive
from cloakctl.logins.backup.staging import staging_folder
from cloakctl.logins.signin import settings
from cloakctl.logins.vault import passkeys, store
from cloakctl.logins.vault.key import read_or_make_key
from registry import identity, profiles, validation
from registry.errors import BadFormat, Exists
from registry.files import NewerFormat, check_format, sync_folder
from registry.home import Home, key_path
from registry.journal import Journal
from registry.profiles import Profile

_FORMATS = {
    layout.MANIFEST: layout.FORMAT,
    store.FILE: store.FORMAT,
    passkeys.SWITCH_FILE: passkeys.FORMAT,
    settings.FILE: settings.FORMAT,
    validation.FILE: validation.FORMAT,
    "profile.json": profiles.FORMAT,
    "state.json": profiles.FORMAT,
    "identity.json": identity.FORMAT,
}
_REQUIRED = (layout.MANIFEST, "profile.json", layout.JOURNAL)


class Backup:
    def __init__(self, packed: bytes) -> None:
        self._packed = packed
        self._documents: dict[str, dict[str, Any]] = {}
        names, unknown = set[str](), None
        for name, size, chunks in read_archive(packed):
            if name in names or size > layout.size_limit(name):
                raise not_a_backup(f"{name[:200]!r} is in it twice, or is too large")
            names.add(name)
            if name in (layout.MANIFEST, store.FILE, "profile.json"):
                self._documents[name] = _document(name, b"".join(chunks))
            elif name in _FORMATS:
                _require_not_newer(name, b"".join(chunks))
            elif not (layout.is_document(name) or name == layout.JOURNAL or layout.is_site_data(name)):
                unknown = name  # Told last, as a newer format would explain it.
        if unknown is not None:
            raise not_a_backup(f"{unknown[:200]!r} does not belong in one")
        for name in _REQUIRED:
            if name not in names:
                raise not_a_backup(f"it has no {name}")
        record = self._documents["profile.json"]
        if not isinstance(options := record.get("options"), dict) or "created" not in record:
            raise not_a_backup("its profile.json is damaged")
        if not all(isinstance(options.get(key), str | None) for key in ("engine", "browser", "proxy")):
            raise not_a_backup("its options are damaged")
        for values in (options.get(key) or [] for key in ("extension", "ca_cert", "header", "permission")):
            if not (isinstance(values, list) and all(isinstance(value, str) for value in values)):
                raise not_a_backup("its options are damaged")
        self.options: dict[str, Any] = options
        try:
            self.name, self.created = (str(self._documents[layout.MANIFEST][key]) for key in ("profile", "created"))
            vault = self._documents.get(store.FILE)
            self.vault = store.Contents.from_document(vault) if vault else store.Contents()
        except (KeyError, TypeError, ValueError):
            raise not_a_backup("its manifest or its vault is damaged") from None

    def restore(self, profile: Profile, options: dict[str, Any]) -> None:
        require_free(profile)
        with staging_folder(profile.home.folder("profiles")) as folder:
            staged = Profile(Home(folder), profile.name)
            staged.home.folder("profiles", staged.name)
            for name, _, chunks in read_archive(self._packed):
                if name not in (layout.MANIFEST, store.FILE):
                    _write(staged, name, chunks)
            if Journal(staged.path / layout.JOURNAL).damaged:
                raise not_a_backup("its login journal is damaged")
            staged.remember(options)
            if self.vault != store.Contents():
                read_or_make_key(key_path(), profile.home)  # It must lie outside the real home.
                with store.Vault(staged, key_path()).edit() as contents:
                    contents.entries, contents.sections = self.vault.entries, self.vault.sections
            for inner, _, _ in os.walk(staged.path):
                sync_folder(Path(inner))
            try:
                staged.path.rename(profile.path)
            except OSError as error:
                if error.errno in (errno.ENOTEMPTY, errno.EEXIST, errno.ENOTDIR):
                    raise _taken(profile) from None
                raise
            sync_folder(profile.path.parent)


def require_free(profile: Profile) -> None:
    if profile.exists:
        raise _taken(profile)


def _taken(profile: Profile) -> Exists:
    return Exists(f"There is already a profile named {profile.name!r}.", "Give the restored one another --name.")


def _document(name: str, data: bytes) -> dict[str, Any]:
    try:
        return check_format(orjson.loads(data), f"The backup's {name}", _FORMATS[name])
    except orjson.JSONDecodeError:
        raise not_a_backup(f"its {name} is damaged") from None


def _require_not_newer(name: str, data: bytes) -> None:
    """Damage that the profile already had is no reason to refuse its login."""
    try:
        _document(name, data)
    except NewerFormat:
        raise
    except BadFormat:
        pass


def _write(staged: Profile, name: str, chunks: Iterable[bytes]) -> None:
    *folders, last = name.split("/")
    try:
        path = staged.home.folder("profiles", staged.name, *folders) / last
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    except FileExistsError:
        raise not_a_backup(f"{name[:200]!r} is both a file and a folder") from None
    with open(descriptor, "wb") as file:
        file.writelines(chunks)
        file.flush()
        os.fsync(descriptor)
