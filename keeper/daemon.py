"""A running keeper: it ties the browser, the tabs, the journal and the doors together, and decides when to leave."""

import asyncio
import contextlib
import logging
import os
import signal
import socket
from collections.abc import Callable
from typing import Any, cast

from cloakctl.contract import catalog
from cloakctl.contract.browser.keeper import Keeper
from cloakctl.contract.browser.page import AnyFeature, Feature
from cloakctl.contract.browser.recorders import HarRecorder, ScreenRecorder, TraceRecorder
from cloakctl.contract.browser.sharing import Bridge, Handoffs
from cloakctl.contract.call import Call
from cloakctl.contract.declare import Result
from cloakctl.contract.secrets import Secrets
from cloakctl.engines.remote import shown_endpoint
from cloakctl.logins.import_batch import label
from keeper.base.signals import background
from keeper.base.sockets import listen_for_callers
from keeper.dispatch import dispatch_in_keeper
from keeper.drivers.base import Driver, Page
from keeper.egress.proxy import EgressProxy
from keeper.engines.launch import Launch, LaunchSpec
from keeper.guests.handoff import HandoffManager
from keeper.guests.host import BridgeHost
from keeper.logins.capture import LoginManager, RemoteLoginManager
from keeper.recording.manager import Recordings
from keeper.server import CallServer
from keeper.supervisor import Supervisor
from keeper.tabs.entry import TabEntry
from keeper.tabs.manager import TabManager
from keeper.tabs.visits import Visits
from registry.journal import Cookie, Journal, Storage, jar_fingerprint
from registry.locks import KeeperLock

log = logging.getLogger(__name__)

_TICK_SECONDS, _IDLE_TICK_SECONDS = 0.5, 1.5  # Waking up is most of what an idle keeper costs.
_DRAIN_SECONDS = 20.0  # What calls under way get to finish before a restart.
_REPLY_SECONDS = 0.3


class Daemon(Keeper):
    tabs: TabManager

    def __init__(self, lock: KeeperLock, spec: LaunchSpec, egress: socket.socket, secrets: Secrets) -> None:
        self.profile = spec.profile
        self.options = spec.options
        self._lock = lock
        self.secrets = secrets
        self._egress = EgressProxy(egress, spec)
        self._logins = (
            RemoteLoginManager() if self.options.endpoint else LoginManager(Journal(self.profile.path / "logins.jsonl"))
        )
        self.tabs = TabManager(spec, self._egress.explain, secrets)
        self.tabs.prepare_page = self._logins.restore_tab
        self.tabs.on_page_attached.append(self._follow_tab)
        self._supervisor = Supervisor(spec, lock, self._logins, self.tabs)
        self._visits = Visits(self.profile, secrets)
        self._recordings = {kind: Recordings(self, kind.verb) for kind in (HarRecorder, ScreenRecorder, TraceRecorder)}
        self.bridge = BridgeHost(self)
        self.tabs.on_mutating_call = self.bridge.claim_page
        spec.own_ports.add(self.bridge.door.port)
        self._handoff = HandoffManager(self)
        self._services: dict[type[Feature], Feature] = {Bridge: self.bridge, Handoffs: self._handoff}
        self._services.update(self._recordings.items())
        self._abilities = spec.engine.abilities
        self._stopping: asyncio.Task[None] | None = None
        self._stop_reason: str | None = None

    async def run(self, first: Launch, seconds: float, on_ready: Callable[[], None]) -> None:
        loop = asyncio.get_running_loop()
        self._server = CallServer(self, self.secrets, on_outdated=lambda: self._begin_stop("upgrade"))
        await self._egress.start()
        await self._supervisor.start(first, seconds)
        self.profile.remember(self.options.document())
        self.tabs.save()
        self._server.start(listen_for_callers(self._lock.socket_path))
        self.bridge.door.start()
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            loop.add_signal_handler(number, self._begin_stop, "signal")
        on_ready()
        for control in ("keeper stop", "keeper status"):  # They must work after an upgrade has replaced their files.
            catalog.require(control)
        log.info("keeping %s with %s", self.profile.name, self.options.browser or "a remote browser")
        self._server.last_call_ended = loop.time()
        while not self._stopping:
            is_idle = loop.time() - self._server.last_call_ended > _IDLE_TICK_SECONDS
            await self._server.changed.until(lambda: self._stopping, _IDLE_TICK_SECONDS if is_idle else _TICK_SECONDS)
            self._housekeeping()
        await self._stopping
        await self._server.changed.until(lambda: not self._server.calls, _REPLY_SECONDS)

    def _follow_tab(self, entry: TabEntry, opener: TabEntry | None) -> None:
        assert entry.page
        self._logins.follow_tab(entry.id, entry.page, is_popup=opener is not None)

    def _housekeeping(self) -> None:
        now = asyncio.get_running_loop().time()
        if self._in_use:
            self._server.last_call_ended = now
        quiet_for = now - self._server.last_call_ended
        if self._stopping:
            return
        if self._supervisor.ended:
            self._begin_stop(self._supervisor.ended)
        elif not self._lock.socket_path.exists():  # Nobody could reach us again, not even to close us.
            self._begin_stop("crash")
        elif self.options.idle and quiet_for >= self.options.idle:
            self._begin_stop("idle")
        self._visits.note(self.tabs.entries.values())
        self.bridge.refresh_visibility()
        for page in (entry.page for entry in self.tabs.entries.values() if entry.page and entry.page.dialog):
            self._logins.read_behind_dialog(page)
        with contextlib.suppress(OSError):  # The next call reports it.
            self.tabs.save()

    @property
    def _in_use(self) -> bool:
        visited = self.bridge.door.channels or self._handoff.view
        return bool(self._server.in_use or visited) or any(shelf.busy for shelf in self._recordings.values())

    @property
    def browser(self) -> Driver:
        return self._supervisor.driver

    def feature(self, kind: type[AnyFeature]) -> AnyFeature:
        if kind not in self._services:
            return self.browser.feature(kind)
        self.browser.require(kind.ability)
        return cast(AnyFeature, self._services[kind])

    async def dispatch(self, call: Call) -> Result:
        return await dispatch_in_keeper(call, self)

    def admit(self, call: Call) -> None:
        call.gates.require_network(self.profile.name, self.options.network)
        self._handoff.require_unpaused(call)

    def stored_storage(self) -> Storage:
        return {key: dict(items) for key, items in self._logins.journal.storage.items() if items}

    async def add_storage(self, storage: Storage) -> None:
        await self._logins.add_storage(storage)

    def refused_cookies(self) -> list[Cookie]:
        return list(self._logins.journal.refused.values())

    def forget_refused(self, cookies: list[Cookie]) -> None:
        self._logins.forget_refused(cookies)

    def take_notice(self) -> str:
        notices = [*self.profile.notices, *self._logins.notices, self.tabs.notice]
        self.profile.notices, self._logins.notices, self.tabs.notice = [], [], ""
        return " ".join(dict.fromkeys(notices)).strip()

    async def ready(self) -> None:
        await self._supervisor.ready()

    async def checkpoint(self, call: Call) -> None:
        if not call.checkpoint_later:
            await self._logins.checkpoint(call, self.tabs.frames_used_by(call))
            self.tabs.save()
            self._visits.note(self.tabs.entries.values())
            self.bridge.refresh_visibility()
        for shelf in self._recordings.values():
            await shelf.after_call(call)

    async def capture_login(self, page: Page | None) -> None:
        await self._logins.capture([frame for frame in page.walk_frames() if frame.origin] if page else [])

    def describe(self) -> dict[str, Any]:
        cookies, endpoint = self._logins.journal.cookies.values(), self.options.endpoint
        return {
            "pid": os.getpid(),
            "browserPid": self._supervisor.browser_pid,
            "engine": self.options.engine,
            "remote": bool(endpoint),
            **({"endpoint": shown_endpoint(endpoint)} if endpoint else {}),
            **(self.bridge.address() if "attach" in self._abilities else {}),
            "cookieCount": len(cookies),
            **({"refusedCookies": list(map(label, refused))} if (refused := self.refused_cookies()) else {}),
            "jarFingerprint": jar_fingerprint(cookies),
        }

    async def stop(self, reason: str | None) -> None:
        await asyncio.shield(self._begin_stop(reason))

    def _begin_stop(self, reason: str | None) -> asyncio.Task[None]:
        if self._stopping is None or reason is None:  # A close overrules a restart that is still draining.
            self._stop_reason = reason
        self._server.accepting = False
        self._stopping = self._stopping or background(self._stop())
        self._server.changed.fire()
        return self._stopping

    async def _stop(self) -> None:
        server = self._server
        await server.changed.until(lambda: not server.working or self._stop_reason in (None, "signal"), _DRAIN_SECONDS)
        log.info("stopping: %s", self._stop_reason or "closed")
        for task in server.working:
            task.cancel()
        try:
            await asyncio.gather(*(shelf.close() for shelf in self._recordings.values()))
            await self._supervisor.stop()
        finally:
            with contextlib.suppress(OSError):
                self.tabs.save_final(self._stop_reason)
            if self._stop_reason is None:
                self.profile.mark_closed()
