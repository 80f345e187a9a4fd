"""Notices where the tabs have gone, for the profile's history."""

import weakref
from collections.abc import Iterable

from cloakctl.contract.secrets import Secrets
from keeper.drivers.base import Page
from keeper.tabs.entry import TabEntry
from registry import history
from registry.profiles import Profile


class Visits:
    def __init__(self, profile: Profile, secrets: Secrets) -> None:
        self._profile = profile
        self._secrets = secrets
        self._noted: weakref.WeakKeyDictionary[Page, tuple[tuple[int, str], str]] = weakref.WeakKeyDictionary()

    def note(self, entries: Iterable[TabEntry]) -> None:
        for page in (entry.page for entry in entries if entry.page):
            place, before = (page.main.committed_at, page.main.url), self._noted.get(page)
            if before != (place, page.title) and page.main.origin:
                self._noted[page] = place, page.title
                url, title = self._secrets.redact([page.main.url, page.title[:200]])
                history.record(self._profile, url, title, visit=not before or before[0] != place)
