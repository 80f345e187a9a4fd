"""Journals the login: as the browser reports a change, before each reply, and in a sweep for whatever both missed."""

import asyncio
import contextlib
import logging
import os
import time
import weakref
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from cloakctl.contract.call import Call
from cloakctl.contract.declare import Effect
from cloakctl.logins.import_batch import label
from keeper.base.signals import Throttled, background
from keeper.drivers.base import DocumentGone, Frame, Page
from keeper.drivers.login_hooks import LoginHooks
from keeper.logins.left_origins import LeftOrigins
from keeper.logins.restore import Restorer
from keeper.logins.storage import StorageTracker
from registry.errors import CloakError, DialogOpen, NotFound
from registry.journal import Changes, Cookie, Journal, Storage, cookie_key
from registry.merge import StoreState

log = logging.getLogger(__name__)

_SMALL_JAR = 30  # Up to here, reading every cookie is as quick as reading a page's.
_QUICK_JAR = 200  # Up to here, it takes a few milliseconds.
_IDLE_SECONDS_A_COOKIE = 0.01  # Between the sweeps of an idle browser that reports its changes.
_PAGE_SECONDS = 2.0
_OTHER_TAB_SECONDS = 12.0
_JAR_SECONDS = 15.0
_CLOSED_TAB_SECONDS = 2.0  # A dying browser closes its tabs too, and those come back.
_UNSURE_SECONDS = 5.0
_NAMED_COOKIES = 5


class LoginManager:
    def __init__(self, journal: Journal) -> None:
        self.journal = journal
        self.notices: list[str] = []  # What no caller has been told yet.
        self._reads_begun = self._read_applied = 0
        self._responses_seen = 0
        self._jar_read_at = 0.0
        self._changed_urls: set[str] = set()
        self._tabs: weakref.WeakKeyDictionary[Page, str] = weakref.WeakKeyDictionary()
        self._tabs_missed_at: dict[str, float] = {}
        self._left_origins: LeftOrigins | None = None
        self._restorer: Restorer | None = None
        self._syncer = ThreadPoolExecutor(1, "journal")
        self._commit_soon = Throttled(self._commit)
        self._read_jar_soon = Throttled(self._read_changed_jar)
        self._read_urls_soon = Throttled(self._read_changed_urls)

    # A run of the browser.

    async def restore(self, hooks: LoginHooks, store: StoreState) -> None:
        """Nothing is captured until the cookies are back, so an empty browser can never overwrite the journal."""
        self._adopt(hooks)
        self._restorer = Restorer(hooks, self.journal)
        await self._restorer.start(store)
        self.notices += self._restorer.notices
        if refused := list(self.journal.refused.values()):
            named = ", ".join(map(label, refused[:_NAMED_COOKIES])) + ", …" * (len(refused) > _NAMED_COOKIES)
            self.notices.append(
                f"The browser refused {len(refused)} of the profile's cookies: {named}. They are kept, and offered"
                f" again at each start; `cloakctl cookies {self.journal.path.parent.name} clear` deletes them."
            )
        self._left_origins = LeftOrigins(self._driver, self.journal)
        hooks.listener = self
        await self.sweep()

    def _adopt(self, hooks: LoginHooks) -> None:
        self._hooks, self._driver = hooks, hooks.driver
        self._storage = StorageTracker(self.journal, hooks.reports_changes)
        self._driver.on_storage = self._storage.report

    def detach(self) -> None:
        """The browser has gone or is about to. A tab opened now could keep it from quitting."""
        if self._left_origins:
            self._left_origins.end()
        if self._restorer:
            self._restorer.end()
        self._left_origins = self._restorer = None
        with contextlib.suppress(AttributeError):  # There has been no browser yet.
            self._hooks.listener = None
        self._read_jar_soon.cancel()
        self._read_urls_soon.cancel()

    async def unload(self, pages: list[Page]) -> None:
        """Some pages store their token only as they go."""
        if self._left_origins:
            self._left_origins.end()
        self._left_origins = None

        async def unload_one(page: Page) -> None:
            with contextlib.suppress(CloakError):
                await self._hooks.unload(page)
                if page.main.origin:
                    await self._read_frame(page.main)

        framed = {frame.origin for page in pages for frame in page.frames.values() if frame.parent}
        tops = {page.main.origin for page in pages}
        await asyncio.gather(*map(unload_one, pages))
        # A frame in another process takes its events with it.
        keys = [key for key in self.journal.storage if key.partition("^")[0] in framed and key not in tops]
        with contextlib.suppress(CloakError):
            for key, items in (await self._driver.read_storage(keys)).items():
                self._storage.report(key, items, whole=True)

    def end(self, storage_checksum: int | None) -> None:
        """The files' times show that the browser wrote after the last change, but not that it wrote every origin."""
        journal = self.journal
        for key, at in journal.changed_at.items():
            if time.time() - at < _UNSURE_SECONDS and key not in journal.due:
                journal.note_due(key, "merge")
        journal.end(storage_checksum)

    async def add_storage(self, storage: Storage) -> None:
        if self._restorer:
            await self._restorer.add(storage)
        else:
            await self._driver.write_storage({k: {**self.journal.items(k), **items} for k, items in storage.items()})

    def forget_refused(self, cookies: list[Cookie]) -> None:
        self.journal.note_refused(cookie for cookie in self.journal.refused.values() if cookie not in cookies)

    # Each tab's sessionStorage.

    async def restore_tab(self, tab: str, page: Page) -> None:
        """Before the blank page is given to the tab."""
        if storage := self.journal.session.get(tab):
            try:
                await self._hooks.write_session_storage(page, {key: dict(items) for key, items in storage.items()})
            except CloakError as error:
                if page.ended:
                    raise
                log.warning("a tab's sessionStorage was not restored: %s", error)
            page.main.committed_at, page.title = 0, ""

    def follow_tab(self, tab: str, page: Page, is_popup: bool) -> None:
        self._tabs[page] = tab
        if is_popup:
            background(self._read_inherited(page))

    async def _read_inherited(self, popup: Page) -> None:
        """It starts with a copy of its opener's sessionStorage, which no event reports."""
        if await popup.until(lambda: popup.main.origin, _OTHER_TAB_SECONDS):
            await self._read_frame(popup.main)
            self._commit_soon()

    def keep_tabs(self, tabs: Collection[str]) -> None:
        now = time.monotonic()
        self._tabs_missed_at = {t: self._tabs_missed_at.get(t, now) for t in self.journal.session if t not in tabs}
        for tab, since in self._tabs_missed_at.items():
            if now - since > _CLOSED_TAB_SECONDS:
                self.journal.forget_tab(tab)

    # What the browser reports.

    def storage_changed(
        self, key: str, changes: Changes | None, page: Page | None, source: Page | None = None, old: str | None = None
    ) -> None:
        if page is None or page in self._tabs:
            self._storage.on_event(key, changes, self._tabs[page] if page else None, source, old)
            self._commit_soon()

    def cookies_changed(self, urls: list[str]) -> None:
        if len(self.journal.cookies) > _QUICK_JAR:
            self._changed_urls.update(urls)
            self._read_urls_soon()
        else:
            self._read_jar_soon()

    async def _read_changed_urls(self) -> None:
        urls, self._changed_urls, begun = list(self._changed_urls), set(), self._reads_begun
        cookies = await self._hooks.cookies_for(urls) if urls else []
        if self._read_applied <= begun:
            self.journal.note_cookies(cookies)
            await self._commit()
        self._read_jar_soon()  # Only the whole jar shows deletions.

    async def _read_changed_jar(self) -> None:
        await self._read_cookies()
        await self._commit()

    async def _commit(self) -> None:
        with contextlib.suppress(OSError):  # A full disk is the next call's error.
            self.journal.commit()

    # Polling the browser.

    async def sweep(self, *, thorough: bool = True) -> None:
        """A large jar is read less often while nothing happens. The browser must still answer."""
        quiet = self._hooks.reports_changes and self._driver.response_count == self._responses_seen
        rest = len(self.journal.cookies) * _IDLE_SECONDS_A_COOKIE if quiet and not thorough else 0
        if time.monotonic() - self._jar_read_at >= rest:
            await self._read_jar()
        else:
            self._collect_left_origins()
            await self._driver.ping()
        self._storage.expire()
        self._hooks.release_idle()
        self.journal.commit()
        if self.journal.unsynced:
            background(self._sync())

    async def _sync(self) -> None:
        with contextlib.suppress(FileNotFoundError):  # The next commit writes it anew.
            await asyncio.get_running_loop().run_in_executor(self._syncer, self.journal.sync)

    async def checkpoint(self, call: Call, frames: list[Frame]) -> None:
        """The whole jar is slow to read, so calls that seldom change it first compare their own pages' cookies."""
        whole = (
            len(self.journal.cookies) <= _SMALL_JAR
            or self._driver.response_count != self._responses_seen
            or (call.mutates and (call.verb.effect is not Effect.RUNS_CODE or "cookie" in call.args.get("code", "")))
        )
        async with asyncio.timeout(_JAR_SECONDS):
            jar = self._read_jar() if whole else self._compare(frames)
            if any(await asyncio.gather(jar, *map(self._read_frame, frames))):
                await self._read_jar()
            if left_origins := self._left_origins:
                await left_origins.wait_for_redirects()
                await left_origins.wait_for_clears()
        self.journal.commit()

    async def capture(self, page: Page | None) -> None:
        """Journal all that a person or a guest may have changed in this page."""
        frames = [frame for frame in page.walk_frames() if frame.origin] if page else []
        await asyncio.gather(*map(self._read_frame, frames))
        await self.sweep()

    def _collect_left_origins(self) -> None:
        if self._left_origins:
            self._left_origins.collect()

    async def _read_jar(self) -> bool:
        self._collect_left_origins()
        await self._driver.report_storage()
        await self._read_cookies()
        return False

    async def _read_cookies(self) -> None:
        self._reads_begun = mine = self._reads_begun + 1
        response_count = self._driver.response_count
        cookies = await self._driver.cookies()
        if mine > self._read_applied:  # A slow read must not undo a later one.
            self._read_applied, self._responses_seen, self._jar_read_at = mine, response_count, time.monotonic()
            self.journal.note_jar(cookies)

    async def _compare(self, frames: list[Frame]) -> bool:
        known = self.journal.cookies
        with contextlib.suppress(DocumentGone, DialogOpen, NotFound):
            return any(known.get(cookie_key(c)) != c for c in (await frames[0].page.cookies() if frames else ()))
        return True

    async def _read_frame(self, frame: Frame) -> bool:
        """Storage events trail a verb's reply, so ask the page. Returns whether its script cookies changed."""
        try:
            async with asyncio.timeout(_PAGE_SECONDS):
                key, cookies_changed = await self._storage.read_page(await frame.world(), self._tabs.get(frame.page))
        except DialogOpen:
            await asyncio.shield(self.read_behind_dialog(frame.page))
            return True
        except (DocumentGone, NotFound, TimeoutError):  # A tab may close itself just after an action.
            return True
        if key in self.journal.due and self._restorer:  # Its document loaded without a request that we could pause.
            await self._restorer.try_restore([key])
        return cookies_changed

    def read_behind_dialog(self, page: Page) -> asyncio.Task[None]:
        """A dialog holds back the page's storage events too, but another tab can still read what it wrote."""
        page.dialog_capture = page.dialog_capture or background(self._read_from_other_tab(page, page.dialog))
        return page.dialog_capture

    async def _read_from_other_tab(self, page: Page, dialog: object) -> None:
        with contextlib.suppress(CloakError, TimeoutError, KeyError):
            if origin := page.main.origin:
                stored = await asyncio.wait_for(self._driver.read_storage([origin]), _OTHER_TAB_SECONDS)
                if page.dialog is dialog:  # Else the page's own, newer events have come.
                    self._storage.report(origin, stored[origin], whole=True)


class RemoteLoginManager(LoginManager):
    """A remote browser's login is its own: it is watched for `status`, and never stored or restored."""

    def __init__(self) -> None:
        super().__init__(_MemoryJournal(Path(os.devnull, "none")))

    async def restore(self, hooks: LoginHooks, store: StoreState) -> None:
        self._adopt(hooks)
        hooks.listener = self
        await self.sweep()

    def cookies_changed(self, urls: list[str]) -> None:
        """The sweep is soon enough for a count."""

    def follow_tab(self, tab: str, page: Page, is_popup: bool) -> None:
        """Its tabs keep their own sessionStorage."""

    async def unload(self, pages: list[Page]) -> None:
        """Its pages stay."""

    async def checkpoint(self, call: Call, frames: list[Frame]) -> None:
        if call.mutates:
            await super().checkpoint(call, frames)

    async def _read_from_other_tab(self, page: Page, dialog: object) -> None:
        """That would open a tab in someone else's browser."""


class _MemoryJournal(Journal):
    def commit(self) -> None:
        self._pending, self._touched = {}, set()
        self.replaced.areas.clear()
