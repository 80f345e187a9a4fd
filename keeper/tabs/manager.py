"""Opens and closes tabs, locks one for a call, and restores them after a restart."""

import asyncio
import contextlib
import os
import time
import weakref
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import replace

from cloakctl.contract.browser.keeper import MAX_TABS, TabInfo, Tabs
from cloakctl.contract.call import Call
from cloakctl.contract.network_rules import navigable_url
from cloakctl.contract.secrets import Secrets
from keeper.base.signals import background
from keeper.base.spec import LaunchSpec
from keeper.drivers.base import Driver, Frame, Page
from keeper.page.loading import NetworkErrorLookup
from keeper.page.tab import PageTab
from keeper.tabs.entry import TabEntry, TabList
from keeper.tabs.selection import TabSelector
from registry import history
from registry.errors import CloakError, Crashed, DialogOpen, TooLarge, Usage
from registry.hints import Hint, command
from registry.profiles import SavedTab, SessionState

_THUMBNAIL_TURN_SECONDS = 0.25  # The longest that a thumbnail keeps a call waiting.
_THUMBNAIL_QUALITY = 40
_EXIT_GRACE_SECONDS = 1.0  # A browser that is told to quit closes its tabs first; those were not closed on purpose.


class TabManager(TabList, Tabs):
    _driver: Driver

    def __init__(self, spec: LaunchSpec, network_error_for: NetworkErrorLookup, secrets: Secrets) -> None:
        state = self._stored = spec.profile.state()
        super().__init__(spec.profile, state, network_error_for)
        self._spec = spec
        self._secrets = secrets
        self._remote = bool(spec.options.endpoint)
        self._selector = TabSelector(self.profile.name, self.entries, state, self._add)
        self._just_closed: deque[tuple[float, TabEntry]] = deque(maxlen=MAX_TABS)
        self.on_page_attached: list[Callable[[TabEntry, TabEntry | None], None]] = []  # Given the tab and its opener.
        self.prepare_page: Callable[[str, Page], Awaitable[None]]  # Gives a tab's new page what its last one held.
        self.last_used: str | None = None  # The tab that a call or a person worked in last.
        self.notice = ""  # Until a caller has been told.
        self.before_input: Callable[[Page], None] = lambda page: None
        self._in_history: weakref.WeakKeyDictionary[Page, tuple[tuple[int, str], str]] = weakref.WeakKeyDictionary()
        self._reloaded: weakref.WeakSet[Page] = weakref.WeakSet()  # For a viewer, which asks again and again.
        self._used: weakref.WeakKeyDictionary[Call, list[Page]] = weakref.WeakKeyDictionary()

    # The browser's start and end.

    async def attach(self, driver: Driver) -> None:
        if "tabs" not in self._spec.engine.abilities:  # It came from an engine with more tabs than this one has.
            if self._selector.active not in self.entries:
                self._selector.active = next(iter(self.entries), None)
            for other in self.entries.keys() - {self._selector.active}:
                del self.entries[other]
        self._driver = driver
        driver.on_page, driver.on_page_ended = self._adopt, self._page_ended
        waiting = self.entries.get(self._selector.active or "")
        for page in await driver.first_pages():
            # A remote browser still has the very pages that it had before the link dropped.
            entry = next((entry for entry in self.entries.values() if entry.saved.target == page.target_id), None)
            if not entry and waiting and not waiting.page and page.main.url == "about:blank" and not self._remote:
                entry = waiting
            if entry and not self._remote:
                await self.prepare_page(entry.id, page)
            entry = self._attach_page(entry or self._add(), page)
            self._selector.active = self._selector.active or entry.id

    def detach(self, reason: str) -> None:
        self._driver.on_page, self._driver.on_page_ended = lambda page, opener: None, lambda page: None
        self.entries.update(
            (entry.id, entry) for when, entry in self._just_closed if time.monotonic() - when < _EXIT_GRACE_SECONDS
        )
        self._restart_reason = reason
        for entry in self.entries.values():
            entry.detach(reason)

    def _add(self) -> TabEntry:
        entry = TabEntry(self, SavedTab(os.urandom(4).hex()))
        self.entries[entry.id] = entry
        return entry

    def _attach_page(self, entry: TabEntry, page: Page, opener: TabEntry | None = None) -> TabEntry:
        entry.attach(page)
        for listener in tuple(self.on_page_attached):
            listener(entry, opener)
        if page.ended:  # While it had no tab, so nothing would ever replace it.
            self._page_ended(page)
        return entry

    def _adopt(self, page: Page, opener: Page | None) -> None:
        if len(self.entries) >= MAX_TABS:
            self.notice = f"A page opened a tab, which was closed: a profile may have {MAX_TABS}. Close some first."
            background(page.close())
            return
        entry, parent = self._add(), self.entry_of(opener) if opener else None
        if opener and parent:
            entry.own(parent.owner, parent.saved.ttl)
            opener.popups.append(page)
            opener.changed.fire()
        self._attach_page(entry, page, parent)

    def _page_ended(self, page: Page) -> None:
        if not (entry := self.entry_of(page)):
            return
        if isinstance(page.ended, Crashed):
            entry.detach("crash")
            background(self._replace_crashed(entry, page))
        else:
            self._just_closed.append((time.monotonic(), self.entries.pop(entry.id)))

    async def _replace_crashed(self, entry: TabEntry, crashed: Page) -> None:
        async with entry.queue:  # Closing a browser's last tab would end it.
            await self._page_for(entry)
        await crashed.close()

    # What outlives the keeper.

    def _state(self) -> SessionState:
        tabs = [self._without_secrets(entry.sync()) for entry in self.entries.values()]
        return SessionState(
            True, None, self.counter.ceiling, tabs, self._selector.active, dict(self._selector.last_tabs)
        )

    def _without_secrets(self, tab: SavedTab) -> SavedTab:
        """A form that is sent by GET puts its password in the URL."""
        if self._secrets.redact(shown := [tab.url, tab.title]) == shown:
            return replace(tab)
        return replace(tab, url=self._secrets.trim_url(tab.url), title=self._secrets.redact(tab.title))

    def save(self) -> None:
        if (state := self._state()) != self._stored:
            self.profile.save_state(state)
            self._stored = state

    def save_final(self, stopped_for: str | None) -> None:
        self.profile.save_state(replace(self._state(), stopped_for=stopped_for, next_ref=self.counter.next))

    def record_history(self) -> None:
        for page in (entry.page for entry in self.entries.values() if entry.page):
            place, before = (page.main.committed_at, page.main.url), self._in_history.get(page)
            if before != (place, page.title) and page.main.origin:
                self._in_history[page] = place, page.title
                url, title = self._secrets.redact([page.main.url, page.title[:200]])
                history.record(self.profile, url, title, visit=not before or before[0] != place)

    def pages_used_by(self, call: Call) -> list[Page]:
        return [page for page in self._used.get(call, ()) if not page.ended]

    def frames_used_by(self, call: Call) -> list[Frame]:
        """The frames that the call may have run script in. Other frames report their storage through events."""
        pages = self.pages_used_by(call) if call.verb.queued or call.mutates else []
        pages = [page for page in pages if not page.is_navigation_held()]  # It would not answer.
        return [f for page in pages for f in page.walk_frames() if f.origin and (f is page.main or f.current_world)]

    # Using one.

    def current(self, call: Call, which: str | None = None) -> TabInfo:
        entry = self._selector.choose(call, which)
        return entry.info(entry.id == self._selector.active)

    @contextlib.asynccontextmanager
    async def hold(self, call: Call, which: str | None = None) -> AsyncIterator[PageTab]:
        entry = self._selector.choose(call, which)
        entry.require_access(call)
        if which is None:
            self._selector.remember(call, entry)
        async with entry.queue if call.verb.queued or not entry.page else contextlib.nullcontext():
            if entry.id not in self.entries:
                raise self._selector.closed(entry.id)
            entry.require_access(call)
            tab = PageTab(entry, await self._page_for(entry), call)
            self.last_used = entry.id
            self._used.setdefault(call, []).append(tab.page)
            if call.mutates:
                self.before_input(tab.page)
            try:
                if entry.needs_load and call.verb.queued and not _leaves_page(call):
                    tab.restored_url = entry.saved.url
                    await self._reload(entry, tab)
                yield tab
            except asyncio.CancelledError:
                if call.remaining() <= 0 or call.mutates:
                    await tab.page.recover(stop_loading=False)
                raise
            finally:
                if entry.saved.owner:
                    entry.own(entry.saved.owner, entry.saved.ttl)

    async def thumbnail(self) -> tuple[str, bytes] | None:
        entry = self.entries.get(self.last_used or "") or self.entries.get(self._selector.active or "")
        if not (entry and (page := entry.page)) or entry.needs_load or page.dialog or page.main.url == "about:blank":
            return None
        page.require("screenshot")
        async with asyncio.TaskGroup() as group, entry.queue:  # A call may resize the page for its own screenshot.
            shot = group.create_task(_jpeg_of(page))
            await asyncio.wait([shot], timeout=_THUMBNAIL_TURN_SECONDS)
        return (entry.id, image) if (image := shot.result()) else None

    async def _page_for(self, entry: TabEntry) -> Page:
        while not entry.page:
            page = await self._driver.new_page(background=entry.id != self._selector.active)
            try:
                await self.prepare_page(entry.id, page)
            except BaseException:
                background(page.close())
                raise
            self._attach_page(entry, page)
        assert entry.page
        return entry.page

    async def _reload(self, entry: TabEntry, tab: PageTab) -> None:
        """By GET, so that a form is never sent again. If it fails, the tab shows why."""
        try:
            await tab.navigate(self._saved_url(entry))
        except Crashed:
            raise
        except DialogOpen:
            pass
        except CloakError:
            if tab.page.main.committed_at:
                raise
        if entry.needs_load:  # The address gave no page. It is dropped no sooner, as a crash may come during the load.
            entry.saved.url = "about:blank"

    def _saved_url(self, entry: TabEntry) -> str:
        return navigable_url(entry.saved.url, self._spec.options.allow_files, self.profile.name)

    async def listing(self) -> list[TabInfo]:
        await self._driver.refresh_titles()
        return [entry.info(entry.id == self._selector.active) for entry in self.entries.values()]

    async def new(self, call: Call, *, background: bool, window: bool = False, ttl: float | None = None) -> str:
        _require_owner(call, ttl)
        entry = await self._open(window, background, call.caller.owner if ttl else None, ttl)
        if ttl or not background:
            self._selector.remember(call, entry)
        return entry.id

    async def add_blank(self) -> str:
        return (await self._open(False, False, None, None)).id

    async def _open(self, window: bool, background: bool, owner: str | None, ttl: float | None) -> TabEntry:
        self._driver.require("windows" if window else "tabs")
        if len(self.entries) >= MAX_TABS:
            hint = Hint("Close some: ", command("tabs", profile=self.profile.name), ".")
            raise TooLarge(f"A profile may have {MAX_TABS} tabs.", hint)
        page = await self._driver.new_page(window=window, background=background)
        entry = self._add()
        entry.own(owner, ttl)
        if not owner and not background:
            self._selector.active = entry.id
        return self._attach_page(entry, page)

    async def ensure_loaded(self, entry: TabEntry | None) -> Page:
        """Its page, loading if it came back from a restart. With no tab left, a new one's."""
        entry = entry or self._add()
        if not entry.page:
            async with entry.queue:
                await self._page_for(entry)
        page = entry.page
        assert page
        is_busy = entry.queue.locked() or page.main.requested_at or page.main.loading_since
        if entry.needs_load and not is_busy and page not in self._reloaded:
            self._reloaded.add(page)
            await page.goto(self._saved_url(entry))
        return page

    async def close(self, call: Call, which: str | None, *, take_over: bool = False) -> str:
        entry = self._selector.choose(call, which)
        if not take_over:
            entry.require_access(call)
        await self.discard(entry)
        self._selector.forget(call, entry)
        return entry.id

    async def discard(self, entry: TabEntry) -> None:
        if entry.page and not any(other.page for other in self.entries.values() if other is not entry):
            self._driver.require("tabs")
            spare = next((other for other in self.entries.values() if other is not entry), None) or self._add()
            await self._page_for(spare)  # Closing a browser's last tab would end it.
        self.entries.pop(entry.id, None)
        if self._selector.active == entry.id:
            self._selector.active = None
        if entry.page:
            await entry.page.close()

    async def activate(
        self, call: Call, which: str | None, *, take_over: bool = False, ttl: float | None = None
    ) -> str:
        entry = self._selector.choose(call, which)
        _require_owner(call, ttl)
        if not take_over:
            entry.require_access(call)
        if ttl or (take_over and entry.owner):
            entry.own(call.caller.owner, (ttl or entry.saved.ttl) if call.caller.owner else None)
        if not entry.owner:
            self._selector.active = entry.id
        self._selector.remember(call, entry)
        if entry.page:
            await entry.page.activate()
        return entry.id

    def set_group(self, call: Call, which: str | None, label: str | None) -> None:
        entry = self._selector.choose(call, which)
        entry.require_access(call)
        entry.saved.group = label


def _require_owner(call: Call, ttl: float | None) -> None:
    if ttl and not call.caller.owner:
        raise Usage("An owned tab needs an owner.", "Set CLOAKCTL_OWNER to a name for this caller.", field="own")


def _leaves_page(call: Call) -> bool:
    """A restored page need not be fetched just to be left."""
    return call.verb.goes_to_url(call.args)


async def _jpeg_of(page: Page) -> bytes | None:
    with contextlib.suppress(CloakError):
        return await page.screenshot("jpeg", _THUMBNAIL_QUALITY, None)
    return None
