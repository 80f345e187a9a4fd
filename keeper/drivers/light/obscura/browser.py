"""The connection to Obscura."""

import asyncio
import contextlib
from collections.abc import Callable
from typing import Self

from keeper.base.spec import LaunchSpec
from keeper.drivers.base import StorageRequest
from keeper.drivers.cdp.link import CdpLink
from keeper.drivers.light.browser import LightBrowser
from keeper.drivers.light.obscura.page import ObscuraPage
from registry.journal import Cookie, Storage

_PING_SECONDS = 1
# Anywhere in a message, the first would end the connection. The second is the same string in JSON.
_CLOSE, _ESCAPED_CLOSE = b"Browser.close", rb"Browser\u002eclose"


class Obscura(LightBrowser):
    page_class = ObscuraPage
    page: ObscuraPage

    def __init__(self, link: CdpLink, spec: LaunchSpec, end_process: Callable[[], None]) -> None:
        super().__init__(link, spec, end_process)
        write = link.write
        link.write = lambda message: write(message.replace(_CLOSE, _ESCAPED_CLOSE))

    async def start(self) -> Self:
        await super().start()
        await self.page.storage.install_seed()
        return self

    async def ping(self) -> None:
        """Silence may be a load. The call goes ahead, so that its own deadline decides when to end that."""
        if self.page.recovery:
            await asyncio.wait([self.page.recovery])
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(super().ping(), _PING_SECONDS)

    async def read_jar(self) -> list[Cookie]:
        return await self.page.cookie_scopes.whole_jar(super().read_jar())

    async def write_jar(self, jar: list[Cookie]) -> None:
        await super().write_jar(self.page.cookie_scopes.admit(jar))

    async def remove_from_jar(self, jar: list[Cookie]) -> None:
        await super().remove_from_jar(jar)
        self.page.cookie_scopes.forget(jar)

    async def exchange_storage(self, wanted: StorageRequest) -> Storage:
        return await self.page.storage.exchange(self.page.main, wanted)
