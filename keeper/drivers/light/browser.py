"""What Lightpanda and Obscura share."""

from collections.abc import Callable, Iterable
from typing import Self

from cloakctl.engines.catalog import unsupported
from keeper.base.signals import background
from keeper.base.spec import LaunchSpec
from keeper.drivers.base import Page
from keeper.drivers.cdp import cookies
from keeper.drivers.cdp.browser import CdpBrowser
from keeper.drivers.cdp.features import FEATURES
from keeper.drivers.cdp.link import CdpLink, Message
from keeper.drivers.features import GuestServer
from keeper.drivers.light.guests import LightGuestServer
from keeper.drivers.light.page import LightPage
from keeper.drivers.polled import PolledDriver, PolledLoginHooks
from keeper.drivers.storage import StorageEdit
from registry.journal import Cookie, Storage


class LightBrowser(PolledDriver, CdpBrowser):
    page_class: type[LightPage]
    page: LightPage

    def __init__(self, link: CdpLink, spec: LaunchSpec, end_process: Callable[[], None]) -> None:
        super().__init__(link, spec, FEATURES)
        self.feature_factories = {**FEATURES.browser, GuestServer: lambda _: LightGuestServer(self.page)}
        self.begin_polling()
        self._end_process = end_process

    async def start(self) -> Self:
        """The page comes first: until there is one, there is no cookie jar either."""
        background(self._end_with_link())
        self.context.downloads.enable()
        target_id = (await self.root.send("Target.createTarget", url="about:blank"))["targetId"]
        attached = await self.root.send("Target.attachToTarget", targetId=target_id, flatten=True)
        session = self.link.session(attached["sessionId"])
        await session.send("Page.navigate", url="about:blank")  # Until then its document may be empty.
        await session.send("Page.getFrameTree")  # The events of that load are now behind us.
        self.page = self.page_class(self, self.context, session, {"targetId": target_id})
        self.pages[target_id] = self.page
        return self

    def _attached(self, event: Message) -> None:
        """No page comes but the one that `start` makes."""

    def open_pages(self) -> Iterable[Page]:
        return self.pages.values()

    async def first_pages(self) -> list[Page]:
        return [self.page]

    async def new_page(self, *, window: bool = False, background: bool = False) -> LightPage:
        raise unsupported(self.spec.engine.name, "tabs")

    def quit(self) -> None:
        self._end_process()  # It has nothing to flush.

    async def read_jar(self) -> list[Cookie]:
        return cookies.for_journal(await self.root.send("Storage.getCookies"))

    async def write_jar(self, jar: list[Cookie]) -> None:
        await cookies.write(self.root, jar)

    async def remove_from_jar(self, jar: list[Cookie]) -> None:
        for cookie in jar:
            which = {name: cookie[name] for name in ("name", "domain", "path")}
            await self.page.session.send("Network.deleteCookies", **which)

    def take_left_origins(self) -> set[str]:
        """None: `PolledDriver` reads them itself before a verb replies, since this engine has no storage events."""
        self.context.touched_origins.clear()
        return set()


class LightLoginHooks(PolledLoginHooks):
    async def edit_storage(self, keys: Iterable[str], edit: StorageEdit) -> Storage:
        """It holds nothing that the journal does not, so there is nothing to read first."""
        wanted = {key: edit(key, {}) for key in keys if "^" not in key}
        await self.driver.write_storage({key: items for key, items in wanted.items() if items})
        return {key: {} for key in wanted}
