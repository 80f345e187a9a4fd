"""What a driver supplies in order to take guests, and the keeper's door that leads to it."""

from abc import abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar

from bridge.door import Door
from bridge.parties import Line, Message, Visit
from cloakctl.contract.browser.page import Feature
from cloakctl.contract.browser.sharing import Bridge
from keeper.base.sockets import listen_on_loopback
from keeper.drivers.base import Page
from keeper.tabs.book import TabBook

if TYPE_CHECKING:
    from keeper.daemon import Daemon


class Guests(Feature):
    """It lives as long as one run of the browser, and drops its guests when that ends."""

    ability = "attach"
    protocol: ClassVar[str] = "cdp"
    tabs: TabBook  # Set before the first guest.

    @abstractmethod
    async def admit(self, line: Line, page: str | None, confined_to: str | None) -> Visit: ...

    @abstractmethod
    async def version(self) -> Message:
        """The body of /json/version, but for its URL."""

    def review(self) -> None:
        """Tabs may have changed owners."""

    def claim(self, page: Page) -> None:
        """The keeper is about to drive this page, so its next dialog is no guest's."""


class Reception(Bridge):
    def __init__(self, keeper: "Daemon") -> None:
        self.door = Door(listen_on_loopback(), self)
        self._keeper = keeper
        self._guests: Guests | None = None

    def endpoints(self, *, rotate: bool = False) -> dict[str, Any]:
        door, protocol = self.door, self._keeper.browser.feature(Guests).protocol
        if rotate:
            door.rotate()
        http = {"httpEndpoint": f"http://127.0.0.1:{door.port}/{door.token}"} if protocol == "cdp" else {}
        return {**self.address(), **http, "protocol": protocol}

    def address(self) -> dict[str, Any]:
        return {"wsEndpoint": self.door.endpoint(), "cdpPort": self.door.port, "bridgePort": self.door.port}

    async def _present(self) -> Guests:
        await self._keeper.ready()
        self._guests = self._keeper.browser.feature(Guests)
        self._guests.tabs = self._keeper.tabs
        return self._guests

    async def admit(self, line: Line, page: str | None, confined_to: str | None) -> Visit:
        return await (await self._present()).admit(line, page, confined_to)

    async def version(self) -> Message:
        return await (await self._present()).version()

    def pages(self) -> list[Message]:
        shown = [slot.page for slot in self._keeper.tabs.slots.values() if slot.page and not slot.owner]
        return [{"id": page.target_id, "title": page.title, "url": page.main.url} for page in shown]

    def review(self) -> None:
        if self._guests:
            self._guests.review()

    def claim(self, page: Page) -> None:
        if self._guests:
            self._guests.claim(page)
