"""A page as PDF."""

import base64
from typing import Literal

from cloakctl.contract.browser.instruments import Printer
from keeper.drivers.cdp.page import CdpPage

_INCHES = {"letter": (8.5, 11), "a4": (8.27, 11.69)}


class CdpPrinter(Printer):
    def __init__(self, page: CdpPage) -> None:
        self._page = page

    async def pdf(self, *, landscape: bool, background: bool, paper: Literal["letter", "a4"]) -> bytes:
        width, height = _INCHES[paper]
        printed = await self._page.send(
            "Page.printToPDF", landscape=landscape, printBackground=background, paperWidth=width, paperHeight=height
        )
        return base64.b64decode(printed["data"])
