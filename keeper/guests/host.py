"""The bridge's port, and the way from it to the driver that is running now."""

from typing import Any

from bridge.interfaces import GuestChannel, GuestConnection, Message
from bridge.listener import BridgeListener
from cloakctl.contract.browser.sharing import Bridge
from keeper.base.sockets import listen_on_loopback
from keeper.drivers.base import Page
from keeper.drivers.features import GuestServer
from keeper.supervisor import Supervisor
from keeper.tabs.manager import TabManager
from registry.compat import keep_released_names


class BridgeHost(Bridge):
    def __init__(self, supervisor: Supervisor, tabs: TabManager, last_port: int = 0) -> None:
        try:
            sock = listen_on_loopback(last_port)  # So that the links which are out there keep working.
        except OSError:
            sock = listen_on_loopback()
        self.listener = BridgeListener(sock, self)
        self._supervisor = supervisor
        self._tabs = tabs
        self._guests: GuestServer | None = None

    def endpoints(self, *, rotate: bool = False) -> dict[str, Any]:
        listener, protocol = self.listener, self._supervisor.driver.feature(GuestServer).protocol
        if rotate:
            listener.tokens.rotate()
        http = (
            {"httpEndpoint": f"http://127.0.0.1:{listener.port}/{listener.tokens.guest}"} if protocol == "cdp" else {}
        )
        return {**self.address(), **http, "protocol": protocol}

    def address(self) -> dict[str, Any]:
        return {"wsEndpoint": self.listener.endpoint(), "cdpPort": self.listener.port, "bridgePort": self.listener.port}

    async def _guest_server(self) -> GuestServer:
        await self._supervisor.ready()
        self._guests = self._supervisor.driver.feature(GuestServer)
        self._guests.tabs = self._tabs
        return self._guests

    async def accept(self, channel: GuestChannel, page: str | None, only_page: str | None) -> GuestConnection:
        return await (await self._guest_server()).accept(channel, page, only_page)

    async def version(self) -> Message:
        return await (await self._guest_server()).version()

    def pages(self) -> list[Message]:
        shown = [entry.page for entry in self._tabs.entries.values() if entry.page and not entry.owner]
        return [{"id": page.target_id, "title": page.title, "url": page.main.url} for page in shown]

    def refresh_visibility(self) -> None:
        if self._guests:
            self._guests.refresh_visibility()

    def claim_page(self, page: Page) -> None:
        if self._guests:
            self._guests.claim_page(page)


keep_released_names(__name__)
