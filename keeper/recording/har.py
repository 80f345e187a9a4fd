"""A HAR recording. Entries wait in a file, so that a long one costs no memory."""

import asyncio
import shutil
import tempfile
import time
from typing import Any

import orjson

from cloakctl.contract.browser.instruments import Exchange, Traffic, url_matches
from cloakctl.contract.browser.recorders import Destination
from cloakctl.version import __version__
from keeper.base.signals import background
from keeper.drivers.base import Page
from keeper.page.tab import PageTab
from keeper.recording.base import Recording, RecordingContext
from keeper.recording.har_entries import entry_for
from keeper.tabs.entry import TabEntry
from registry.files import atomic_file

MAX_ENTRIES = 20_000
MAX_BYTES = 200 << 20
_BODY_SECONDS = 2


class HarRecording(Recording):
    def __init__(
        self, context: RecordingContext, tab: PageTab, *, full: bool, url_filter: str | None, all_tabs: bool
    ) -> None:
        super().__init__(context, tab)
        self._full = self.holds_logins = full
        self._filter = url_filter
        self._all_tabs = all_tabs
        self._owner = tab.call.caller.owner
        self._began = time.time()
        self._tab_ids = {tab.id}
        self._followed: dict[Page, Traffic] = {}
        self._spool = self.cleanup.enter_context(tempfile.TemporaryFile(dir=self.folder))  # noqa: SIM115
        self._fetching: set[asyncio.Task[None]] = set()
        self._count = self._dropped = 0
        for entry in context.tabs.entries.values():
            self._follow(entry, None)
        context.tabs.on_page_attached.append(self._follow)
        self.cleanup.callback(context.tabs.on_page_attached.remove, self._follow)
        self.cleanup.callback(self._leave)

    def _follow(self, entry: TabEntry, opener: TabEntry | None) -> None:
        related = entry.id in self._tab_ids or (opener and opener.id in self._tab_ids)
        if entry.page and (related or (self._all_tabs and entry.owner in (None, self._owner))):
            self._tab_ids.add(entry.id)
            self._followed = {page: traffic for page, traffic in self._followed.items() if not page.ended}
            traffic = self._followed[entry.page] = entry.page.feature(Traffic)
            traffic.on_ended.append(self._ended)

    def _leave(self) -> None:
        for traffic in self._followed.values():
            traffic.on_ended.remove(self._ended)
        for task in self._fetching:
            task.cancel()

    def _wants(self, exchange: Exchange) -> bool:
        return exchange.started >= self._began and (not self._filter or url_matches(exchange.url, self._filter))

    def _ended(self, exchange: Exchange) -> None:
        if self._wants(exchange):
            task = background(self._keep(exchange))
            self._fetching.add(task)
            task.add_done_callback(self._fetching.discard)

    async def _keep(self, exchange: Exchange) -> None:
        body = None
        for traffic in tuple(self._followed.values()) if self._full else ():
            body = body or await traffic.body(exchange)
        if self._count >= MAX_ENTRIES or self._spool.tell() >= MAX_BYTES:
            self._dropped += 1
        else:
            self._spool.write(b",\n" * bool(self._count) + self._encoded(exchange, body))
            self._count += 1

    def _encoded(self, exchange: Exchange, body: bytes | None) -> bytes:
        return orjson.dumps(self.context.secrets.redact(entry_for(exchange, body, self._full)))

    async def save(self, to: Destination) -> dict[str, Any]:
        if self._fetching:
            await asyncio.wait(self._fetching, timeout=_BODY_SECONDS)
        seen = [exchange for traffic in self._followed.values() for exchange in traffic.exchanges]
        unfinished = [self._encoded(item, None) for item in seen if item.ms is None and self._wants(item)]
        creator = orjson.dumps({"name": "cloakctl", "version": __version__})
        with atomic_file(to.path, overwrite=to.overwrite) as file:
            file.write(b'{"log":{"version":"1.2","creator":%b,"entries":[\n' % creator)
            self._spool.seek(0)
            try:
                shutil.copyfileobj(self._spool, file)
            finally:
                self._spool.seek(0, 2)
            file.write(b",\n" * bool(self._count and unfinished) + b",\n".join(unfinished) + b"\n]}}\n")
        capture = "full" if self._full else "metadata"
        return {"capture": capture, "entries": self._count + len(unfinished), "truncated": bool(self._dropped)}
