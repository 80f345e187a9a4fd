"""The list of a profile's tabs. An entry has a stored identity, and whatever page shows it at the moment."""

import asyncio
import time
from dataclasses import replace
from typing import Any

from cloakctl.contract.browser.keeper import TabInfo
from cloakctl.contract.call import Call
from keeper.drivers.base import Page
from keeper.page import errors
from keeper.page.context import TabState
from keeper.page.loading import NetworkErrorLookup
from keeper.page.refs import RefCounter, RefTable
from registry.errors import CloakError, NotFound, TabBusy
from registry.hints import Hint, command
from registry.profiles import Profile, SavedTab, SessionState


class TabList:
    def __init__(self, profile: Profile, state: SessionState, network_error_for: NetworkErrorLookup) -> None:
        self.profile = profile
        self.network_error_for = network_error_for
        self.counter = RefCounter(state.next_ref)
        self.entries = {saved.id: TabEntry(self, replace(saved)) for saved in state.tabs}
        self._restart_reason = (state.stopped_for or "crash") if state.open else None
        for entry in self.entries.values():
            entry.restart_reason = self._restart_reason

    def entry_of(self, page: Page) -> "TabEntry | None":
        return next((entry for entry in self.entries.values() if entry.page is page), None)

    def take_restart_notice(self) -> dict[str, Any]:
        reason, self._restart_reason = self._restart_reason, None
        return {"restarted": True, "restartReason": reason} if reason else {}

    def is_tab(self, page: Page) -> bool:
        return self.entry_of(page) is not None

    def is_owned(self, page: Page) -> bool:
        entry = self.entry_of(page)
        return bool(entry and entry.owner)

    def any_owned(self) -> bool:
        return any(entry.owner for entry in self.entries.values())


class TabEntry(TabState):
    def __init__(self, tabs: TabList, saved: SavedTab) -> None:
        super().__init__(saved.id, RefTable(tabs.counter.take), tabs.network_error_for)
        self.saved = saved
        self.page: Page | None = None
        self.queue = asyncio.Lock()
        self.restart_reason: str | None = None  # Until a caller has been told.
        self._tabs = tabs

    def attach(self, page: Page) -> None:
        self.page, self.saved.target = page, page.target_id
        page.dialog_policy = self.dialog_policy

    def detach(self, reason: str) -> None:
        self.sync()
        self.page, self.restart_reason = None, reason
        self._frames.clear()

    @property
    def needs_load(self) -> bool:
        """It came back from a restart, and its page has not been asked for yet."""
        return self.saved.url != "about:blank" and not (self.page and self.page.main.committed_at)

    def sync(self) -> SavedTab:
        if self.page and not self.needs_load:
            self.saved.url, self.saved.title = self.page.main.url, self.page.title[:200]
        if self.saved.expires and self.saved.expires < time.time() and not self.queue.locked():
            self.saved.owner = self.saved.ttl = self.saved.expires = None
        return self.saved

    @property
    def owner(self) -> str | None:
        return self.sync().owner

    def own(self, owner: str | None, ttl: float | None) -> None:
        self.saved.owner, self.saved.ttl = owner, ttl
        # Whole seconds, so that a burst of calls does not rewrite the state file each time.
        self.saved.expires = (time.time() + ttl if ttl < 10 else round(time.time() + ttl)) if ttl else None

    def require_access(self, call: Call) -> None:
        if self.owner not in (None, call.caller.owner):
            name = self._tabs.profile.name
            raise TabBusy(
                f"Tab {self.id} belongs to {self.owner!r}.",
                Hint(
                    "Open your own with ",
                    command("tabs", profile=name, action="new").with_flags(own=True),
                    ", or take this one with ",
                    command("tabs", profile=name, action="activate", tab=self.id).with_flags(take_over=True),
                    ".",
                ),
                owner=self.owner,
            )

    def take_restart_notice(self) -> dict[str, Any]:
        reason, self.restart_reason = self.restart_reason, None
        self._tabs.take_restart_notice()
        return {"restarted": True, "restartReason": reason} if reason else {}

    def id_of(self, page: Page) -> str | None:
        entry = self._tabs.entry_of(page)
        return entry.id if entry else None

    def unknown_ref(self, ref: str) -> CloakError:
        name = self._tabs.profile.name
        if int(ref[1:]) >= self._tabs.counter.next:
            hint = Hint("Run ", command("snapshot", profile=name), ", and use a ref from it.")
            return NotFound(f"{ref} has never been issued.", hint)
        elsewhere = any(entry.refs.lookup(ref) for entry in self._tabs.entries.values())
        return errors.stale(ref, name, "belongs to another tab" if elsewhere else "belongs to an earlier page")

    def info(self, active: bool) -> TabInfo:
        saved = self.sync()
        return {
            "id": self.id,
            "targetId": self.page.target_id if self.page else None,
            "url": saved.url,
            "title": saved.title,
            "group": saved.group,
            "owner": saved.owner,
            "active": active,
        }
