"""Which tabs there are, lending one to a call, and bringing one back after a restart."""

import asyncio
import contextlib
import os
import time
import weakref
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import replace
from typing import Any

from cloakctl.contract.browser.keeper import MAX_TABS, TabInfo, Tabs
from cloakctl.contract.call import Call
from cloakctl.contract.network_rules import navigable_url
from cloakctl.contract.secrets import Secrets
from keeper.base.signals import background
from keeper.drivers.base import Driver, Frame, Page
from keeper.engines.launch import LaunchSpec
from keeper.page.loading import Explain
from keeper.page.refs import RefCounter
from keeper.page.tab import PageTab
from keeper.tabs.choice import TabChoice
from keeper.tabs.slot import Slot
from registry.errors import CloakError, Crashed, DialogOpen, TooLarge, Usage
from registry.profiles import SavedTab, SessionState

_DYING_SECONDS = 1.0  # A browser that is told to quit closes its tabs first; those were not closed on purpose.


class TabBook(Tabs):
    _driver: Driver

    def __init__(self, spec: LaunchSpec, explain: Explain, secrets: Secrets) -> None:
        self.profile = spec.profile
        self.explain = explain
        self._spec = spec
        self._secrets = secrets
        self._remote = bool(spec.options.endpoint)
        state = self._stored = self.profile.state()
        self.counter = RefCounter(state.next_ref)
        self.slots = {saved.id: Slot(self, replace(saved)) for saved in state.tabs}
        self._choice = TabChoice(self.profile.name, self.slots, state, self._add)
        self._restart_reason = (state.stopped_for or "crash") if state.open else None
        for slot in self.slots.values():
            slot.restart_reason = self._restart_reason
        self._just_closed: deque[tuple[float, Slot]] = deque(maxlen=MAX_TABS)
        self.on_shown: list[Callable[[Slot, Slot | None], None]] = []  # A tab has a new page; and its opener.
        self.prepare_page: Callable[[str, Page], Awaitable[None]]  # Gives a tab's new page what its last one held.
        self.notice = ""  # Until a caller has been told.
        self.on_driven: Callable[[Page], None] = lambda page: None
        self._used: weakref.WeakKeyDictionary[Call, list[Page]] = weakref.WeakKeyDictionary()

    # The browser's comings and goings.

    async def attach(self, driver: Driver) -> None:
        if "tabs" not in self._spec.engine.abilities:  # It came from an engine with more tabs than this one has.
            if self._choice.active not in self.slots:
                self._choice.active = next(iter(self.slots), None)
            for other in self.slots.keys() - {self._choice.active}:
                del self.slots[other]
        self._driver = driver
        driver.on_page, driver.on_page_ended = self._adopt, self._page_ended
        waiting = self.slots.get(self._choice.active or "")
        for page in await driver.first_pages():
            # A remote browser still has the very pages that it had before the link dropped.
            slot = next((slot for slot in self.slots.values() if slot.saved.target == page.target_id), None)
            if not slot and waiting and not waiting.page and page.main.url == "about:blank" and not self._remote:
                slot = waiting
            if slot and not self._remote:
                await self.prepare_page(slot.id, page)
            slot = self._show(slot or self._add(), page)
            self._choice.active = self._choice.active or slot.id

    def detach(self, reason: str) -> None:
        self._driver.on_page, self._driver.on_page_ended = lambda page, opener: None, lambda page: None
        self.slots.update(
            (slot.id, slot) for when, slot in self._just_closed if time.monotonic() - when < _DYING_SECONDS
        )
        self._restart_reason = reason
        for slot in self.slots.values():
            slot.lose_page(reason)

    def _add(self) -> Slot:
        slot = Slot(self, SavedTab(os.urandom(4).hex()))
        self.slots[slot.id] = slot
        return slot

    def _show(self, slot: Slot, page: Page, opener: Slot | None = None) -> Slot:
        slot.show(page)
        for listener in tuple(self.on_shown):
            listener(slot, opener)
        return slot

    def _adopt(self, page: Page, opener: Page | None) -> None:
        if len(self.slots) >= MAX_TABS:
            self.notice = f"A page opened a tab, which was closed: a profile may have {MAX_TABS}. Close some first."
            background(page.close())
            return
        slot, parent = self._add(), self.slot_of(opener) if opener else None
        if opener and parent:
            slot.own(parent.owner, parent.saved.ttl)
            opener.popups.append(page)
            opener.changed.fire()
        self._show(slot, page, parent)

    def _page_ended(self, page: Page) -> None:
        if not (slot := self.slot_of(page)):
            return
        if isinstance(page.ended, Crashed):
            slot.lose_page("crash")
            background(self._replace_crashed(slot, page))
        else:
            self._just_closed.append((time.monotonic(), self.slots.pop(slot.id)))

    async def _replace_crashed(self, slot: Slot, crashed: Page) -> None:
        async with slot.queue:  # Closing a browser's last tab would end it.
            await self._page_for(slot)
        await crashed.close()

    def slot_of(self, page: Page) -> Slot | None:
        return next((slot for slot in self.slots.values() if slot.page is page), None)

    # What outlives the keeper.

    def _state(self) -> SessionState:
        tabs = [self._without_secrets(slot.sync()) for slot in self.slots.values()]
        return SessionState(True, None, self.counter.ceiling, tabs, self._choice.active, dict(self._choice.last_tabs))

    def _without_secrets(self, tab: SavedTab) -> SavedTab:
        """A form that is sent by GET puts its password in the URL."""
        if self._secrets.redact(shown := [tab.url, tab.title]) == shown:
            return replace(tab)
        return replace(tab, url=self._secrets.trim_url(tab.url), title=self._secrets.redact(tab.title))

    def save(self) -> None:
        if (state := self._state()) != self._stored:
            self.profile.save_state(state)
            self._stored = state

    def save_for_good(self, stopped_for: str | None) -> None:
        self.profile.save_state(replace(self._state(), stopped_for=stopped_for, next_ref=self.counter.next))

    def take_restart_notice(self) -> dict[str, Any]:
        reason, self._restart_reason = self._restart_reason, None
        return {"restarted": True, "restartReason": reason} if reason else {}

    def pages_used_by(self, call: Call) -> list[Page]:
        return [page for page in self._used.get(call, ()) if not page.ended]

    def frames_used_by(self, call: Call) -> list[Frame]:
        """Those that the call may have run script in. Other frames report their storage through events."""
        pages = self.pages_used_by(call) if call.verb.queued or call.mutates else []
        return [f for page in pages for f in page.walk_frames() if f.origin and (f is page.main or f.current_world)]

    # Using one.

    def current(self, call: Call, which: str | None = None) -> TabInfo:
        slot = self._choice.choose(call, which)
        return slot.info(slot.id == self._choice.active)

    @contextlib.asynccontextmanager
    async def hold(self, call: Call, which: str | None = None) -> AsyncIterator[PageTab]:
        slot = self._choice.choose(call, which)
        slot.require_access(call)
        if which is None:
            self._choice.remember(call, slot)
        async with slot.queue if call.verb.queued or not slot.page else contextlib.nullcontext():
            if slot.id not in self.slots:
                raise self._choice.closed(slot.id)
            slot.require_access(call)
            tab = PageTab(slot, await self._page_for(slot), call)
            self._used.setdefault(call, []).append(tab.page)
            if call.mutates:
                self.on_driven(tab.page)
            try:
                if slot.needs_load and call.verb.queued and not _leaves_page(call):
                    await self._reload(tab)
                yield tab
            except asyncio.CancelledError:
                if call.remaining() <= 0 or call.mutates:
                    await tab.page.recover(stop_loading=False)
                raise
            finally:
                if slot.saved.owner:
                    slot.own(slot.saved.owner, slot.saved.ttl)

    async def _page_for(self, slot: Slot) -> Page:
        if not slot.page:
            page = await self._driver.new_page(background=slot.id != self._choice.active)
            try:
                await self.prepare_page(slot.id, page)
            except BaseException:
                background(page.close())
                raise
            self._show(slot, page)
        assert slot.page
        return slot.page

    async def _reload(self, tab: PageTab) -> None:
        """By GET, so that a form is never sent again. If it fails, the tab shows why."""
        saved = tab.slot.saved
        url, saved.url = saved.url, "about:blank"
        try:
            await tab.navigate(navigable_url(url, self._spec.options.allow_files))
        except (Crashed, asyncio.CancelledError):
            saved.url = url
            raise
        except DialogOpen:
            pass
        except CloakError:
            if tab.page.main.committed_at:
                raise

    async def listing(self) -> list[TabInfo]:
        await self._driver.refresh_titles()
        return [slot.info(slot.id == self._choice.active) for slot in self.slots.values()]

    async def new(self, call: Call, *, background: bool, window: bool = False, ttl: float | None = None) -> str:
        _require_owner(call, ttl)
        slot = await self._open(window, background, call.caller.owner if ttl else None, ttl)
        if ttl or not background:
            self._choice.remember(call, slot)
        return slot.id

    async def add_blank(self) -> str:
        return (await self._open(False, False, None, None)).id

    async def _open(self, window: bool, background: bool, owner: str | None, ttl: float | None) -> Slot:
        self._driver.require("windows" if window else "tabs")
        if len(self.slots) >= MAX_TABS:
            raise TooLarge(f"A profile may have {MAX_TABS} tabs.", f"Close some: `cloakctl tabs {self.profile.name}`.")
        page = await self._driver.new_page(window=window, background=background)
        slot = self._add()
        slot.own(owner, ttl)
        if not owner and not background:
            self._choice.active = slot.id
        return self._show(slot, page)

    async def wake(self, slot: Slot | None) -> Page:
        """Its page, loading if it came back from a restart. With no tab left, a new one's."""
        slot = slot or self._add()
        if not slot.page:
            async with slot.queue:
                await self._page_for(slot)
        page = slot.page
        assert page
        if slot.needs_load and not (slot.queue.locked() or page.main.requested_at or page.main.loading_since):
            url, slot.saved.url = slot.saved.url, "about:blank"
            await page.goto(navigable_url(url, self._spec.options.allow_files))
        return page

    async def close(self, call: Call, which: str | None, *, take_over: bool = False) -> str:
        slot = self._choice.choose(call, which)
        if not take_over:
            slot.require_access(call)
        await self.discard(slot)
        self._choice.forget(call, slot)
        return slot.id

    async def discard(self, slot: Slot) -> None:
        if slot.page and not any(other.page for other in self.slots.values() if other is not slot):
            self._driver.require("tabs")
            spare = next((other for other in self.slots.values() if other is not slot), None) or self._add()
            await self._page_for(spare)  # Closing a browser's last tab would end it.
        self.slots.pop(slot.id, None)
        if self._choice.active == slot.id:
            self._choice.active = None
        if slot.page:
            await slot.page.close()

    async def activate(
        self, call: Call, which: str | None, *, take_over: bool = False, ttl: float | None = None
    ) -> str:
        slot = self._choice.choose(call, which)
        _require_owner(call, ttl)
        if not take_over:
            slot.require_access(call)
        if ttl or (take_over and slot.owner):
            slot.own(call.caller.owner, (ttl or slot.saved.ttl) if call.caller.owner else None)
        if not slot.owner:
            self._choice.active = slot.id
        self._choice.remember(call, slot)
        if slot.page:
            await slot.page.activate()
        return slot.id

    def set_group(self, call: Call, which: str | None, label: str | None) -> None:
        slot = self._choice.choose(call, which)
        slot.require_access(call)
        slot.saved.group = label


def _require_owner(call: Call, ttl: float | None) -> None:
    if ttl and not call.caller.owner:
        raise Usage("An owned tab needs an owner.", "Set CLOAKCTL_OWNER to a name for this caller.", field="own")


def _leaves_page(call: Call) -> bool:
    """A restored page need not be fetched just to be left."""
    return call.verb.name == "navigate" and "url" in call.args
