"""Which window a tab is in."""

from typing import TYPE_CHECKING

from cloakctl.contract.browser.keeper import Windows
from keeper.drivers.cdp.features import provides

if TYPE_CHECKING:
    from keeper.drivers.cdp.browser import CdpBrowser


@provides(Windows)
class CdpWindows(Windows):
    def __init__(self, browser: "CdpBrowser") -> None:
        self._root = browser.root

    async def window_of(self, target_id: str) -> int:
        return int((await self._root.send("Browser.getWindowForTarget", targetId=target_id))["windowId"])
