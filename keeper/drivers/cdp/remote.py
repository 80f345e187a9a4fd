"""A browser that is not ours: its pages were there before us, and it stays when we leave."""

import asyncio
from collections.abc import Callable

from keeper.base.spec import LaunchSpec
from keeper.drivers.base import Page
from keeper.drivers.cdp.browser import CdpBrowser
from keeper.drivers.cdp.features import FEATURES
from keeper.drivers.cdp.link import CdpLink

_CATCH_UP_SECONDS = 2  # A page behind a dialog never answers.


class RemoteBrowser(CdpBrowser):
    def __init__(self, link: CdpLink, spec: LaunchSpec, disconnect: Callable[[], None]) -> None:
        super().__init__(link, spec, FEATURES)
        self._disconnect = disconnect

    async def first_pages(self) -> list[Page]:
        """Once each has said what it shows, or it would be taken for a blank tab that needs loading."""
        if answers := [page.initialized for page in self.pages.values()]:
            await asyncio.wait(answers, timeout=_CATCH_UP_SECONDS)
        return await super().first_pages()

    def _last_page_closed(self) -> None:
        """The browser is not ours, so it is not closed."""

    def quit(self) -> None:
        self._disconnect()
