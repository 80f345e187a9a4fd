"""The `Keeper` that verbs are given. It passes each request on to the part that owns it."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, cast

from cloakctl.contract.browser.keeper import Keeper
from cloakctl.contract.browser.page import AnyFeature, Feature
from cloakctl.contract.browser.sharing import Bridge, Handoffs
from cloakctl.contract.call import Call
from cloakctl.contract.declare import Result
from cloakctl.engines.remote import shown_endpoint
from cloakctl.logins.import_batch import label
from keeper.base.spec import LaunchSpec
from keeper.dispatch import dispatch_in_keeper
from keeper.drivers.base import Driver
from keeper.guests.handoff import HandoffManager
from keeper.guests.host import BridgeHost
from keeper.logins.capture import LoginManager
from keeper.logins.passkeys import PasskeyManager
from keeper.recording.manager import Recordings
from keeper.supervisor import Supervisor
from keeper.tabs.manager import TabManager
from registry.journal import Cookie, Storage, jar_fingerprint


class KeeperApi(Keeper):
    tabs: TabManager

    def __init__(
        self,
        spec: LaunchSpec,
        *,
        supervisor: Supervisor,
        tabs: TabManager,
        logins: LoginManager,
        passkeys: PasskeyManager,
        bridge: BridgeHost,
        handoff: HandoffManager,
        recordings: Mapping[type[Feature], Recordings],
        request_stop: Callable[[str | None], Awaitable[None]],
    ) -> None:
        self.profile = spec.profile
        self.options = spec.options
        self.tabs = tabs
        self.write_policy = supervisor.enforcer
        self._abilities = spec.engine.abilities
        self._supervisor = supervisor
        self._logins = logins
        self._passkeys = passkeys
        self._bridge = bridge
        self._handoff = handoff
        self._recordings = recordings
        self._request_stop = request_stop
        self._services: dict[type[Feature], Feature] = {Bridge: bridge, Handoffs: handoff, **recordings}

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
        if enforcer := self._supervisor.enforcer:
            notices.append(enforcer.take_notice())
        self.profile.notices, self._logins.notices, self.tabs.notice = [], [], ""
        return " ".join(filter(None, dict.fromkeys(notices)))

    async def ready(self) -> None:
        await self._supervisor.ready()
        await self._passkeys.refresh()

    async def checkpoint(self, call: Call) -> None:
        self._passkeys.save()
        if not call.checkpoint_later:
            await self._logins.checkpoint(call, self.tabs.frames_used_by(call))
            self.tabs.save()
            self.tabs.record_history()
            self._bridge.refresh_visibility()
        for recordings in self._recordings.values():
            await recordings.after_call(call)

    def describe(self) -> dict[str, Any]:
        cookies, endpoint = self._logins.journal.cookies.values(), self.options.endpoint
        return {
            "pid": os.getpid(),
            "browserPid": self._supervisor.browser_pid,
            "engine": self.options.engine,
            "remote": bool(endpoint),
            **({"endpoint": shown_endpoint(endpoint)} if endpoint else {}),
            **(self._bridge.address() if "attach" in self._abilities else {}),
            "cookieCount": len(cookies),
            **({"refusedCookies": list(map(label, refused))} if (refused := self.refused_cookies()) else {}),
            "jarFingerprint": jar_fingerprint(cookies),
        }

    async def stop(self, reason: str | None) -> None:
        await asyncio.shield(self._request_stop(reason))
