"""One tab: its stored identity, and whatever page shows it at the moment."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any

from cloakctl.contract.browser.keeper import TabInfo
from cloakctl.contract.call import Call
from keeper.drivers.base import Page
from keeper.page import errors
from keeper.page.refs import RefTable
from registry.errors import CloakError, NotFound, TabBusy
from registry.profiles import SavedTab

if TYPE_CHECKING:
    from keeper.tabs.manager import TabManager


class TabEntry:
    def __init__(self, manager: "TabManager", saved: SavedTab) -> None:
        self.id = saved.id
        self.saved = saved
        self.page: Page | None = None
        self.queue = asyncio.Lock()
        self.refs = RefTable(manager.counter.take)
        self.network_error_for = manager.network_error_for
        self.restart_reason: str | None = None  # Until a caller has been told.
        self.last_outline: list[str] | None = None
        self.dialog_policy: tuple[str, str | None] = ("ask", None)
        self.after_dialog: Callable[[], Awaitable[None]] | None = None  # The rest of an input that a dialog cut short.
        self._manager = manager
        self._frames: dict[str | None, str] = {}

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
            name = self._manager.profile.name
            raise TabBusy(
                f"Tab {self.id} belongs to {self.owner!r}.",
                f"Open your own with `cloakctl tabs {name} new --own`, or take this one with"
                f" `cloakctl tabs {name} activate {self.id} --take-over`.",
                owner=self.owner,
            )

    def take_restart_notice(self) -> dict[str, Any]:
        reason, self.restart_reason = self.restart_reason, None
        self._manager.take_restart_notice()
        return {"restarted": True, "restartReason": reason} if reason else {}

    def chosen_frame(self, call: Call) -> str | None:
        return self._frames.get(call.caller.owner)

    def choose_frame(self, call: Call, frame_id: str | None) -> None:
        self._frames.pop(call.caller.owner, None)
        if frame_id:
            self._frames[call.caller.owner] = frame_id

    def id_of(self, page: Page) -> str | None:
        entry = self._manager.entry_of(page)
        return entry.id if entry else None

    def unknown_ref(self, ref: str) -> CloakError:
        name = self._manager.profile.name
        if int(ref[1:]) >= self._manager.counter.next:
            return NotFound(f"{ref} has never been issued.", f"Run `cloakctl snapshot {name}`, and use a ref from it.")
        elsewhere = any(entry.refs.lookup(ref) for entry in self._manager.entries.values())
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
