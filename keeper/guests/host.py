"""What a driver supplies in order to take guests, and the keeper's door that leads to it."""

from abc import abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar

from bridge.interfaces import GuestChannel, GuestConnection, Message
from bridge.listener import BridgeListener
from cloakctl.contract.browser.page import Feature
from cloakctl.contract.browser.sharing import Bridge
from keeper.base.sockets import listen_on_loopback
from keeper.drivers.base import Page
from keeper.tabs.manager import TabManager

if TYPE_CHECKING:
    from keeper.daemon import Daemon


class GuestServer(Feature):
    """It lives as long as one run of the browser, and drops its guests when that ends."""

    ability = "attach"
    protocol: ClassVar[str] = "cdp"
    tabs: TabManager  # Set before the first guest.

    @abstractmethod
    async def accept(self, channel: GuestChannel, page: str | None, only_page: str | None) -> GuestConnection: ...

    @abstractmethod
    async def version(self) -> Message:
        """The body of /json/version, but for its URL."""

    def refresh_visibility(self) -> None:
        """Tabs may have changed owners."""

    def claim_page(self, page: Page) -> None:
        """The keeper is about to drive this page, so its next dialog is no guest's."""


class BridgeHost(Bridge):
    def __init__(self, keeper: "Daemon") -> None:
        self.door = BridgeListener(listen_on_loopback(), self)
        self._keeper = keeper
        self._guests: GuestServer | None = None

    def endpoints(self, *, rotate: bool = False) -> dict[str, Any]:
        door, protocol = self.door, self._keeper.browser.feature(GuestServer).protocol
        if rotate:
            door.rotate()
        http = {"httpEndpoint": f"http://127.0.0.1:{door.port}/{door.token}"} if protocol == "cdp" else {}
        return {**self.address(), **http, "protocol": protocol}

    def address(self) -> dict[str, Any]:
        return {"wsEndpoint": self.door.endpoint(), "cdpPort": self.door.port, "bridgePort": self.door.port}

    async def _guest_server(self) -> GuestServer:
        await self._keeper.ready()
        self._guests = self._keeper.browser.feature(GuestServer)
        self._guests.tabs = self._keeper.tabs
        return self._guests

    async def accept(self, channel: GuestChannel, page: str | None, only_page: str | None) -> GuestConnection:
        return await (await self._guest_server()).accept(channel, page, only_page)

    async def version(self) -> Message:
        return await (await self._guest_server()).version()

    def pages(self) -> list[Message]:
        shown = [entry.page for entry in self._keeper.tabs.entries.values() if entry.page and not entry.owner]
        return [{"id": page.target_id, "title": page.title, "url": page.main.url} for page in shown]

    def refresh_visibility(self) -> None:
        if self._guests:
            self._guests.refresh_visibility()

    def claim_page(self, page: Page) -> None:
        if self._guests:
            self._guests.claim_page(page)
