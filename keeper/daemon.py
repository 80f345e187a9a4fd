"""A running keeper: it builds the parts, connects them, and decides when to stop."""

import asyncio
import contextlib
import logging
import signal
import socket
from collections.abc import Callable

from cloakctl.contract import catalog
from cloakctl.contract.browser.page import Feature
from cloakctl.contract.browser.recorders import HarRecorder, ScreenRecorder, TraceRecorder
from cloakctl.contract.index import CONTROLS
from cloakctl.contract.secrets import Secrets
from keeper.api import KeeperApi
from keeper.base.signals import background
from keeper.base.sockets import listen_for_callers
from keeper.base.spec import LaunchSpec
from keeper.egress.proxy import EgressProxy
from keeper.engines.base import Launch
from keeper.guests.handoff import HandoffManager
from keeper.guests.host import BridgeHost
from keeper.logins.capture import LoginManager, RemoteLoginManager
from keeper.logins.passkeys import PasskeyManager
from keeper.recording.base import RecordingContext
from keeper.recording.manager import Recordings
from keeper.server import CallServer
from keeper.supervisor import Supervisor
from keeper.tabs.entry import TabEntry
from keeper.tabs.manager import TabManager
from registry.handoffs import SavedLinks
from registry.journal import Journal
from registry.locks import KeeperLock

log = logging.getLogger(__name__)

_TICK_SECONDS, _IDLE_TICK_SECONDS = 0.5, 1.5  # Waking up is most of what an idle keeper costs.
_DRAIN_SECONDS = 20.0  # What calls under way get to finish before a restart.
_REPLY_SECONDS = 0.3


class Daemon:
    def __init__(self, lock: KeeperLock, spec: LaunchSpec, egress: socket.socket, secrets: Secrets) -> None:
        self._profile = profile = spec.profile
        self._options = spec.options
        self._lock = lock
        self._secrets = secrets
        self._egress = EgressProxy(egress, spec)
        is_remote = bool(spec.options.endpoint)
        self._logins = RemoteLoginManager() if is_remote else LoginManager(Journal(profile.path / "logins.jsonl"))
        self._tabs = tabs = TabManager(spec, self._egress.explain, secrets)
        tabs.prepare_page = self._logins.restore_tab
        tabs.on_page_attached.append(self._follow_tab)
        passkeys = PasskeyManager(profile)
        self._supervisor = Supervisor(spec, lock, self._logins, passkeys, tabs)
        if spec.write_policy:
            from keeper.policy.enforcer import Enforcer

            self._supervisor.enforcer = self._egress.filter = Enforcer(spec.write_policy, tabs, secrets)
        links = SavedLinks(profile)
        self._bridge = BridgeHost(self._supervisor, tabs, links.port)
        tabs.before_input = self._bridge.claim_page
        listener = self._bridge.listener
        spec.own_ports.add(listener.port)
        self._handoff = HandoffManager(self._supervisor, tabs, self._logins, listener, links, spec, secrets)
        context = RecordingContext(tabs, secrets, listener.observer_endpoint)
        self._recordings: dict[type[Feature], Recordings] = {
            kind: Recordings(context, kind.verb) for kind in (HarRecorder, ScreenRecorder, TraceRecorder)
        }
        self._api = KeeperApi(
            spec,
            supervisor=self._supervisor,
            tabs=tabs,
            logins=self._logins,
            passkeys=passkeys,
            bridge=self._bridge,
            handoff=self._handoff,
            recordings=self._recordings,
            request_stop=self._begin_stop,
        )
        self._stopping: asyncio.Task[None] | None = None
        self._stop_reason: str | None = None

    async def run(self, first: Launch, seconds: float, on_ready: Callable[[], None]) -> None:
        loop = asyncio.get_running_loop()
        self._server = CallServer(
            self._profile, self._secrets, self._api.dispatch, on_outdated=self._make_way_for_upgrade
        )
        await self._egress.start()
        await self._supervisor.start(first, seconds)
        self._profile.remember(self._options.document())
        self._handoff.restore()
        self._tabs.save()
        self._server.start(listen_for_callers(self._lock.socket_path))
        self._bridge.listener.start()
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            loop.add_signal_handler(number, self._begin_stop, "signal")
        on_ready()
        for control in CONTROLS:  # They must work after an upgrade has replaced their files.
            catalog.require(control)
        log.info("keeping %s with %s", self._profile.name, self._options.browser or "a remote browser")
        self._server.last_call_ended = loop.time()
        while not self._stopping:
            is_idle = loop.time() - self._server.last_call_ended > _IDLE_TICK_SECONDS
            await self._server.changed.until(lambda: self._stopping, _IDLE_TICK_SECONDS if is_idle else _TICK_SECONDS)
            self._housekeeping()
        await self._stopping
        await self._server.changed.until(lambda: not self._server.calls, _REPLY_SECONDS)

    def _make_way_for_upgrade(self) -> bool:
        if not self._handoff.is_pausing:
            self._begin_stop("upgrade")
        return bool(self._stopping)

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
        elif self._options.idle and quiet_for >= self._options.idle:
            self._begin_stop("idle")
        self._tabs.record_history()
        self._bridge.refresh_visibility()
        for page in (entry.page for entry in self._tabs.entries.values() if entry.page and entry.page.dialog):
            self._logins.read_behind_dialog(page)
        with contextlib.suppress(OSError):  # The next call reports it.
            self._tabs.save()

    @property
    def _in_use(self) -> bool:
        if self._supervisor.enforcer and self._supervisor.enforcer.is_in_use:
            return True
        has_guests = self._bridge.listener.tokens.channels or self._handoff.has_links
        return bool(self._server.in_use or has_guests) or any(each.busy for each in self._recordings.values())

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
            await self._handoff.stop(for_good=self._stop_reason is None)
            await asyncio.gather(*(each.close() for each in self._recordings.values()))
            await self._supervisor.stop()
        finally:
            with contextlib.suppress(OSError):
                self._tabs.save_final(self._stop_reason)
            if self._stop_reason is None:
                self._profile.mark_closed()
