"""Which tab a call means."""

from collections.abc import Callable

from cloakctl.contract.call import Call
from keeper.tabs.entry import TabEntry
from registry.errors import Ambiguous, NotFound, Usage
from registry.hints import Hint, command
from registry.profiles import SessionState

_REMEMBERED_OWNERS = 1000


class TabSelector:
    def __init__(
        self, profile: str, entries: dict[str, TabEntry], state: SessionState, add: Callable[[], TabEntry]
    ) -> None:
        self.active = state.active
        self.last_tabs = dict(state.last_tabs)  # By owner.
        self._profile = profile
        self._entries = entries
        self._add = add

    def choose(self, call: Call, which: str | None) -> TabEntry:
        if "" in (which, call.args.get("tab")):  # Most likely an unset variable, and not a wish for the default tab.
            raise Usage("The tab's id is empty.", "Check the variable that you passed for it.", field="tab")
        which = which or call.args.get("tab") or call.caller.tab
        if which not in (None, "active"):
            return self._named(str(which))
        owner = call.caller.owner
        if which is None and owner in self.last_tabs:
            return self._named(self.last_tabs[owner])
        if self.active and self.active not in self._entries:
            closed, self.active = self.active, None  # Reported once. The next call gets another tab.
            raise self.closed(closed)
        active = self._entries.get(self.active or "")
        if not active or active.owner not in (None, owner):
            active = next((entry for entry in reversed(self._entries.values()) if not entry.owner), None) or self._add()
            self.active = active.id
        return active

    def _named(self, which: str) -> TabEntry:
        entries = self._entries.values()
        found = [entry for entry in entries if entry.id.startswith(which)] or [
            entry for entry in entries if entry.page and entry.page.target_id.startswith(which)
        ]
        if len(found) > 1:
            ids = [entry.id for entry in found]
            raise Ambiguous(f"{len(found)} tabs start with {which!r}.", "Give more of the id.", tabs=ids)
        if not found:
            raise self.closed(which)
        return found[0]

    def closed(self, which: str) -> NotFound:
        name = self._profile
        return NotFound(
            f"Tab {which} is not open.",
            Hint(
                command("tabs", profile=name, action="list"),
                " shows the open ones; ",
                command("tabs", profile=name, action="activate", tab="ID"),
                " or `new` picks one.",
            ),
        )

    def remember(self, call: Call, entry: TabEntry) -> None:
        if (owner := call.caller.owner) and self.last_tabs.get(owner) != entry.id:
            self.last_tabs.pop(owner, None)
            self.last_tabs[owner] = entry.id
            if len(self.last_tabs) > _REMEMBERED_OWNERS:
                del self.last_tabs[next(iter(self.last_tabs))]

    def forget(self, call: Call, entry: TabEntry) -> None:
        """The caller has closed it, so its next call is not an error."""
        if (owner := call.caller.owner) and self.last_tabs.get(owner) == entry.id:
            del self.last_tabs[owner]
