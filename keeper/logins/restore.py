"""Gives a new browser the login: its cookies at once, and each origin's localStorage before that origin first runs."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Iterable, Iterator
from urllib.parse import urlsplit

from cloakctl.contract.network_rules import host_matches
from cloakctl.logins.placing import missing_from
from keeper.base.signals import background
from keeper.drivers.login_hooks import LoginHooks
from registry.errors import CloakError
from registry.journal import Cookie, Journal, LastChanges, Storage, cookie_key
from registry.merge import StoreState, merge_items, merge_jar, storage_due, trust_last_flush
from registry.replaced import COOKIES

log = logging.getLogger(__name__)

_SAME_COOKIE = ("value", "httpOnly", "secure", "sameSite")
_STORAGE_SECONDS = 20.0
_EAGER_KEYS = 5  # Up to here, added items are written at once and read back.
_SURELY_FITS_CHARS = 1 << 20  # Far below any engine's quota.
_BATCH = 10
_HEAD_START_SECONDS = 1.0


class Restorer:
    def __init__(self, hooks: LoginHooks, journal: Journal) -> None:
        self.notices: list[str] = []
        self._hooks = hooks
        self._driver = hooks.driver
        self._journal = journal
        self._lock = asyncio.Lock()
        self._queued = 0
        self._unreachable: set[str] = set()  # Keys that this engine cannot have. They stay due for the next one.
        self._draining: asyncio.Task[None] | None = None

    async def start(self, store: StoreState) -> None:
        """The journal is written first, so that a crash in between leaves what was decided."""
        journal, driver = self._journal, self._driver
        self._hooks.expect_cookies([*journal.cookies.values(), *journal.refused.values()])
        present = await self._jar()
        trust_last_flush(journal, store)
        wanted = merge_jar(journal, store, present)
        surplus = [cookie for key, cookie in present.items() if key not in wanted]
        due = [cookie for key, cookie in wanted.items() if key not in present or _differ(cookie, present[key])]
        for key, cookie in present.items():
            if key not in wanted or wanted[key]["value"] != cookie["value"]:
                journal.note_replaced(COOKIES, key, cookie["value"])
        due_storage = storage_due(journal, store)
        journal.note_refused(())
        journal.note_jar(wanted.values())
        journal.last_changes = LastChanges()
        journal.last_changes.note_cookies(surplus + due)
        if copy := journal.begin(store.name, due_storage):
            self.notices.append(
                f"The login journal was damaged, and is kept as {copy}. The profile has what could be read of it and"
                " what the browser had stored; a site may ask you to sign in again."
            )
        await driver.delete_cookies(surplus)
        await driver.set_cookies(due)
        if due:
            jar = await self._jar()
            journal.note_jar(jar.values())
            journal.note_refused(wanted[key] for key in missing_from(due, jar))
        await self._restore_on_demand()

    async def _jar(self) -> dict[str, Cookie]:
        return {cookie_key(cookie): cookie for cookie in await self._driver.cookies()}

    def end(self) -> None:
        self._hooks.before_load = None
        if self._draining:
            self._draining.cancel()

    async def _restore_on_demand(self) -> None:
        """Each key is restored before its first load. If not every load can be paused, also in the background."""
        if self._journal.due:
            await self._hooks.hold_loads(self._before_load)
            if not self._hooks.holds_every_load and (not self._draining or self._draining.done()):
                head_start_ends = time.monotonic() + _HEAD_START_SECONDS
                await self.try_restore(self._next_batch()[:_EAGER_KEYS])
                self._draining = background(self._drain())
                await asyncio.wait([self._draining], timeout=max(head_start_ends - time.monotonic(), 0))

    def _next_batch(self) -> list[str]:
        journal = self._journal
        return sorted(journal.due.keys() - self._unreachable, key=lambda key: -journal.changed_at.get(key, 0))[:_BATCH]

    async def _drain(self) -> None:
        while batch := self._next_batch():
            await asyncio.sleep(0 if await self.try_restore(batch, in_background=True) else _HEAD_START_SECONDS)

    async def _before_load(self, origin: str, top_hosts: set[str]) -> None:
        """A page's latest frames are restored along with it, so that they do not arrive late."""
        journal, own_host = self._journal, urlsplit(origin).hostname or ""
        needed, framed = [origin], []
        for key in [key for key in journal.due if "^0" in key]:
            own, _, top_site = key.partition("^0")
            site = urlsplit(top_site).hostname or ""
            if own == origin and any(host_matches(host, site) for host in top_hosts):
                needed.append(key)
            elif not top_hosts and origin in journal.due and host_matches(own_host, site):
                framed.append(key)
        needed += sorted(framed, key=lambda key: -journal.changed_at.get(key, 0))[:_EAGER_KEYS]
        if not await self.try_restore(needed):  # The page would start signed out, so try once more.
            await self.try_restore(needed)

    async def try_restore(self, keys: Iterable[str], *, in_background: bool = False) -> bool:
        """If it fails they stay due, and the journal keeps them as they are."""
        try:
            await self._restore_keys(keys, in_background)
        except (CloakError, TimeoutError) as error:
            log.info("localStorage was not restored yet: %r", error)
            return False
        return True

    async def _restore_keys(self, keys: Iterable[str], in_background: bool = False) -> None:
        """Work in the background stops short as soon as a page is waiting for the lock."""
        journal = self._journal
        if not (keys := [key for key in keys if key in journal.due and key not in self._unreachable]):
            return

        def edit(key: str, present: dict[str, str]) -> dict[str, str]:
            wanted = merge_items(journal, key, present)
            journal.note_items(key, wanted, whole=True)
            for name, value in present.items():
                if wanted.get(name) != value:
                    journal.note_replaced(key, name, value)
            if wanted != present:
                journal.last_changes.storage = journal.changed_at[key] = time.time()
            return wanted

        def until_preempted(deadline: asyncio.Timeout) -> Iterator[str]:
            for key in keys:
                if tried and in_background and self._queued > 1:
                    return
                tried.add(key)
                deadline.reschedule(asyncio.get_running_loop().time() + _STORAGE_SECONDS)
                yield key

        tried: set[str] = set()
        self._queued += 1
        try:
            async with self._lock:
                if keys := [key for key in keys if key in journal.due]:
                    async with asyncio.timeout(_STORAGE_SECONDS) as deadline:
                        found = await self._hooks.edit_storage(until_preempted(deadline), edit)
                    self._unreachable |= tried - found.keys()
                    for key in found:
                        journal.note_due(key, None)
                    with contextlib.suppress(OSError):  # The next call reports a full disk.
                        journal.commit()
        finally:
            self._queued -= 1
        if not journal.due:
            await self._hooks.hold_loads(None)

    async def add(self, storage: Storage) -> None:
        """Other items stay. Many origins are only journalled, and each gets its items when it is first used."""
        journal, running = self._journal, self._hooks.running_origins()

        def cannot_wait(key: str) -> bool:
            size = sum(len(name) + len(value) for name, value in {**journal.items(key), **storage[key]}.items())
            return len(storage) <= _EAGER_KEYS or key in running or size > _SURELY_FITS_CHARS

        now = list(filter(cannot_wait, storage))
        for key in storage.keys() - set(now):
            journal.note_due(key, "replace" if journal.due.get(key) == "replace" else "prefer")
            journal.note_items(key, storage[key])
        await self._restore_on_demand()
        await self._restore_keys(now)
        await self._driver.write_storage({key: {**journal.items(key), **storage[key]} for key in now})


def _differ(one: Cookie, other: Cookie) -> bool:
    return any(one.get(name) != other.get(name) for name in _SAME_COOKIE) or abs(one["expires"] - other["expires"]) > 1
