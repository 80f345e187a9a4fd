"""Which tab a call means."""

from collections.abc import Callable

from cloakctl.contract.call import Call
from keeper.tabs.slot import Slot
from registry.errors import Ambiguous, NotFound, Usage
from registry.profiles import SessionState

_REMEMBERED_OWNERS = 1000


class TabChoice:
    def __init__(self, profile: str, slots: dict[str, Slot], state: SessionState, add: Callable[[], Slot]) -> None:
        self.active = state.active
        self.last_tabs = dict(state.last_tabs)  # By owner.
        self._profile = profile
        self._slots = slots
        self._add = add

    def choose(self, call: Call, which: str | None) -> Slot:
        if "" in (which, call.args.get("tab")):  # Most likely an unset variable, and not a wish for the default tab.
            raise Usage("The tab's id is empty.", "Check the variable that you passed for it.", field="tab")
        which = which or call.args.get("tab") or call.caller.tab
        if which not in (None, "active"):
            return self._named(str(which))
        owner = call.caller.owner
        if which is None and owner in self.last_tabs:
            return self._named(self.last_tabs[owner])
        if self.active and self.active not in self._slots:
            closed, self.active = self.active, None  # Said once, so that the next call knows that it moves on.
            raise self.closed(closed)
        active = self._slots.get(self.active or "")
        if not active or active.owner not in (None, owner):
            active = next((slot for slot in reversed(self._slots.values()) if not slot.owner), None) or self._add()
            self.active = active.id
        return active

    def _named(self, which: str) -> Slot:
        slots = self._slots.values()
        found = [slot for slot in slots if slot.id.startswith(which)] or [
            slot for slot in slots if slot.page and slot.page.target_id.startswith(which)
        ]
        if len(found) > 1:
            ids = [slot.id for slot in found]
            raise Ambiguous(f"{len(found)} tabs start with {which!r}.", "Give more of the id.", tabs=ids)
        if not found:
            raise self.closed(which)
        return found[0]

    def closed(self, which: str) -> NotFound:
        name = self._profile
        return NotFound(
            f"Tab {which} is not open.",
            f"`cloakctl tabs {name} list` shows the open ones; `cloakctl tabs {name} activate ID` or `new` picks one.",
        )

    def remember(self, call: Call, slot: Slot) -> None:
        if (owner := call.caller.owner) and self.last_tabs.get(owner) != slot.id:
            self.last_tabs.pop(owner, None)
            self.last_tabs[owner] = slot.id
            if len(self.last_tabs) > _REMEMBERED_OWNERS:
                del self.last_tabs[next(iter(self.last_tabs))]

    def forget(self, call: Call, slot: Slot) -> None:
        """The caller has closed it, so its next call is not an error."""
        if (owner := call.caller.owner) and self.last_tabs.get(owner) == slot.id:
            del self.last_tabs[owner]
