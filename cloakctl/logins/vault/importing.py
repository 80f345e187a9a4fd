"""Merging a password manager's rows into a vault, with an outcome for each."""

import itertools
import re
from collections import defaultdict
from dataclasses import replace
from urllib.parse import urlsplit

from cloakctl.logins.cookie import within
from cloakctl.logins.vault.entry import Entry, check_typable
from cloakctl.logins.vault.password_csv import Row
from cloakctl.logins.vault.store import Contents
from cloakctl.logins.vault.totp import check_totp
from registry.errors import Usage

_NAME_PART_CHARS = 55


class Import:
    def __init__(self, contents: Contents, domains: list[str], overwrite: bool) -> None:
        self.imported = 0
        self.changed: dict[str, Entry] = {}
        self.skipped: dict[str, list[int]] = defaultdict(list)  # By reason: the lines.
        self.without_totp: list[int] = []
        self._contents = contents
        self._domains = domains
        self._overwrite = overwrite
        self._seen: set[str] = set()  # Entries that an earlier row was about.
        self._names = {
            (origin, each.username): each.name for each in contents.entries.values() for origin in each.origins
        }
        self._numbers: dict[str, itertools.count[int]] = defaultdict(lambda: itertools.count(2))

    def add(self, row: Row) -> None:
        if reason := self._merge(row):
            self.skipped[reason].append(row.line)
        else:
            self.imported += 1

    def _merge(self, row: Row) -> str | None:
        """Returns why the row was skipped, if it was."""
        origins = [origin for origin in row.origins if within(urlsplit(origin).hostname or "", self._domains)]
        if row.origins and not origins:
            return "other-domain"
        if row.problem:
            return row.problem
        try:
            check_typable(row.password, "password")
            username = check_typable(row.username, "user name") if row.username else None
        except Usage:
            return "not-typable"
        name = next((self._names[key] for origin in origins if (key := (origin, username)) in self._names), None)
        old = self._contents.entries[name] if name else Entry(self._new_name(origins[0], username), [], username)
        totp = self._totp(row)
        differs = (old.holds("password") and old.password != row.password) or (
            totp and old.holds("code") and old.totp != totp
        )
        may_replace = self._overwrite and old.name not in self._seen
        self._seen.add(old.name)
        if differs and not may_replace:
            return "conflict"
        new = replace(
            old, origins=[*dict.fromkeys(old.origins + origins)], password=row.password, password_command=None
        )
        new = replace(new, totp=totp, code_command=None) if totp else new
        if new == old:
            return "duplicate"
        self._contents.put(new)
        self._names |= {(origin, username): new.name for origin in origins}
        self.changed[new.name] = new
        return None

    def _totp(self, row: Row) -> str | None:
        try:
            return check_totp(row.totp) if row.totp else None
        except Usage:
            self.without_totp.append(row.line)
            return None

    def _new_name(self, origin: str, username: str | None) -> str:
        """The host, and for a second login there the user name too."""
        name = _slug(urlsplit(origin).netloc.removeprefix("www.")) or "site"
        if name in self._contents.entries and (user := _slug(username or "")):
            name = f"{name}-{user}"
        stem = name
        while name in self._contents.entries:
            name = f"{stem}-{next(self._numbers[stem])}"
        return name


def _slug(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9._@]+", "-", text).strip("-._@")[:_NAME_PART_CHARS]
