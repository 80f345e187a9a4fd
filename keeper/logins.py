"""Keeps the journal level with the browser, and a new browser level with the journal."""

import asyncio
import contextlib
import os
from pathlib import Path

from cloakctl.core.call import Call
from cloakctl.core.declare import Effect
from keeper.departures import Departures
from keeper.drivers.base import DocumentGone, Driver, Frame, Page
from keeper.signals import background
from registry.errors import CloakError, DialogOpen
from registry.journal import Cookie, Journal, LastChanges, cookie_key

_SMALL_JAR = 30  # Up to here, reading every cookie is as quick as reading a page's.
_PAGE_SECONDS = 2.0
_OTHER_TAB_SECONDS = 12.0
_JAR_SECONDS = 15.0
_SAME_COOKIE = ("value", "httpOnly", "secure", "sameSite")


class Logins:
    def __init__(self, journal: Journal) -> None:
        self.journal = journal
        self._reads_begun = self._read_applied = 0
        self._responses_seen = 0
        self._departures: Departures | None = None

    async def sign_in(self, driver: Driver, store: str | None) -> None:
        """Nothing is captured until this has finished, so an empty browser can never overwrite the journal."""
        self._driver = driver
        plan = self.journal.plan_restore(store)
        present = {cookie_key(cookie): cookie for cookie in await driver.cookies()}
        wanted = {cookie_key(cookie): cookie for cookie in plan.cookies}
        surplus = [cookie for key, cookie in present.items() if plan.replace_jar and key not in wanted]
        due = [c for key, c in wanted.items() if key not in present or (plan.replace_jar and _differ(c, present[key]))]
        self.journal.last_changes = LastChanges()
        self.journal.last_changes.note_cookies(surplus + due)
        await driver.delete_cookies(surplus)
        await driver.set_cookies(due)
        await driver.write_storage(plan.storage)
        self.journal.begin(store, plan)
        self._departures = Departures(driver, self.journal)
        driver.on_storage = self.journal.note_items
        await self.sweep()

    def let_go(self) -> None:
        """The browser has gone or is about to. A tab opened now could keep it from quitting."""
        if self._departures:
            self._departures.end()
        self._departures = None

    async def sweep(self) -> None:
        await self._read_jar()
        self.journal.commit()
        if self.journal.unsynced:
            background(asyncio.to_thread(self.journal.sync))

    async def checkpoint(self, call: Call, frames: list[Frame]) -> None:
        """The whole jar is slow to read, so calls that seldom change it first compare their own pages' cookies."""
        whole = (
            len(self.journal.cookies) <= _SMALL_JAR
            or self._driver.responses != self._responses_seen
            or (call.mutates and (call.verb.effect is not Effect.RUNS_CODE or "cookie" in call.args.get("code", "")))
        )
        async with asyncio.timeout(_JAR_SECONDS):
            jar = self._read_jar() if whole else self._compare(frames)
            if any(await asyncio.gather(jar, *map(self._read_frame, frames))):
                await self._read_jar()
            if self._departures:
                await self._departures.await_logouts()
        self.journal.commit()

    async def capture(self, frames: list[Frame]) -> None:
        """All that a person or a guest may have changed."""
        await asyncio.gather(*map(self._read_frame, frames))
        await self.sweep()

    async def _read_jar(self) -> bool:
        if self._departures:
            self._departures.notice()
        await self._driver.report_storage()
        self._reads_begun = mine = self._reads_begun + 1
        self._responses_seen = self._driver.responses
        cookies = await self._driver.cookies()
        if mine > self._read_applied:  # A slow read must not undo a later one.
            self._read_applied = mine
            self.journal.note_jar(cookies)
        return False

    async def _compare(self, frames: list[Frame]) -> bool:
        known = self.journal.cookies
        with contextlib.suppress(DocumentGone, DialogOpen):
            return any(known.get(cookie_key(c)) != c for c in (await frames[0].page.cookies() if frames else ()))
        return True

    async def _read_frame(self, frame: Frame) -> bool:
        """Storage events trail a verb's reply, so ask the page. Returns whether its script cookies changed."""
        try:
            async with asyncio.timeout(_PAGE_SECONDS):
                world = await frame.world()
                key, seen = await asyncio.gather(world.storage_key(), world.call("loginChanges"))
        except DialogOpen:
            await asyncio.shield(self.read_behind_dialog(frame.page))
            return True
        except (DocumentGone, TimeoutError):
            return True
        if key and seen["items"] is not None:
            self.journal.note_items(key, seen["items"], whole=seen["whole"])
        return bool(seen["cookiesChanged"])

    def read_behind_dialog(self, page: Page) -> asyncio.Task[None]:
        """A dialog holds back the page's storage events too, but another tab can still read what it wrote."""
        page.dialog_capture = page.dialog_capture or background(self._read_elsewhere(page, page.dialog))
        return page.dialog_capture

    async def _read_elsewhere(self, page: Page, dialog: object) -> None:
        with contextlib.suppress(CloakError, TimeoutError, KeyError):
            if origin := page.main.origin:
                stored = await asyncio.wait_for(self._driver.read_storage([origin]), _OTHER_TAB_SECONDS)
                if page.dialog is dialog:  # Else the page's own, newer events have come.
                    self.journal.note_items(origin, stored[origin], whole=True)


def _differ(one: Cookie, other: Cookie) -> bool:
    return any(one.get(name) != other.get(name) for name in _SAME_COOKIE) or abs(one["expires"] - other["expires"]) > 1


class RemoteLogins(Logins):
    """A remote browser's login is its own: it is watched for `status`, and never stored or restored."""

    def __init__(self) -> None:
        super().__init__(_Unwritten(Path(os.devnull, "none")))

    async def sign_in(self, driver: Driver, store: str | None) -> None:
        self._driver = driver
        driver.on_storage = self.journal.note_items
        await self.sweep()

    async def checkpoint(self, call: Call, frames: list[Frame]) -> None:
        if call.mutates:
            await super().checkpoint(call, frames)

    async def _read_elsewhere(self, page: Page, dialog: object) -> None:
        """That would open a tab in someone else's browser."""


class _Unwritten(Journal):
    def commit(self) -> None:
        self._pending = {}
