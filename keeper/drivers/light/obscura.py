"""What is particular to Obscura.

It cannot be given a document that did not come from the site, and may forget localStorage at any navigation. So the
keeper holds a copy, and a script that runs first in each document puts it back.
"""

import re
from collections.abc import Callable, Mapping
from typing import Any, cast

import orjson

from keeper.base.spec import LaunchSpec
from keeper.drivers.base import StorageRequest, next_seq
from keeper.drivers.cdp.context import CdpContext
from keeper.drivers.cdp.link import CdpLink, CdpSession, Message
from keeper.drivers.light.browser import LightBrowser
from keeper.drivers.light.page import LightPage
from keeper.drivers.light.world import LightWorld, script
from keeper.drivers.polled import PolledDriver
from keeper.drivers.storage import unpartitioned
from keeper.injected import scripts
from registry.errors import Usage
from registry.journal import Storage

_FAILED_URL = re.compile(r"for url \((\S+)\)")
# Anywhere in a message, the first would end the connection. The second is the same string in JSON.
_CLOSE, _ESCAPED_CLOSE = b"Browser.close", rb"Browser\u002eclose"


class ObscuraWorld(LightWorld):
    async def call(self, method: str, *args: Any) -> Any:
        origin = self.frame.origin
        answer = await super().call(method, *args)
        if method == "loginChanges" and origin and answer["items"] is not None:
            await cast(Obscura, self.frame.page.browser).remember(origin, answer["items"], answer["whole"])
        return answer


class ObscuraPage(LightPage):
    world_class = ObscuraWorld
    inserts_text = False

    def __init__(self, browser: PolledDriver, context: CdpContext, session: CdpSession, info: Message) -> None:
        super().__init__(browser, context, session, info)
        session.on("Network.responseReceived", self._late_response)

    def _late_response(self, event: Message) -> None:
        """A document's response is reported after its commit."""
        if event.get("type") == "Document" and event["response"]["url"] == self.main.url:
            self.main.status = event["response"]["status"]

    async def goto(self, to: str | int) -> None:
        before = self.main.url
        try:
            await super().goto(to)
        except Usage as error:  # It refuses the command where Chromium would show an error page.
            began = next_seq()
            await super().goto("about:blank")
            await self.until(lambda: self.main.committed_at > began, 1)
            named = _FAILED_URL.search(error.message)
            reason = error.message.partition(": ")[2].rstrip(".")
            self.main.failure = named[1] if named else to if isinstance(to, str) else before, reason
            self.main.committed_at = next_seq()


class Obscura(LightBrowser):
    page_class = ObscuraPage

    def __init__(self, link: CdpLink, spec: LaunchSpec, end_process: Callable[[], None]) -> None:
        super().__init__(link, spec, end_process)
        write = link.write
        link.write = lambda message: write(message.replace(_CLOSE, _ESCAPED_CLOSE))
        self._storage: Storage = {}
        self._to_replace: set[str] = set()
        self._seed: str | None = None

    async def remember(self, origin: str, changes: Mapping[str, str | None], whole: bool) -> None:
        merged = {**({} if whole else self._storage.get(origin, {})), **changes}
        items = {name: value for name, value in merged.items() if value is not None}
        if items != self._storage.get(origin, {}) or origin in self._to_replace:
            self._storage[origin] = items
            self._to_replace.discard(origin)
            await self._install_seed()

    async def _install_seed(self) -> None:
        stored = [[key, list(items.items()), key in self._to_replace] for key, items in self._storage.items()]
        source = f"({script('seed-storage.js')})({orjson.dumps(stored).decode()})"
        added = await self.page.session.send("Page.addScriptToEvaluateOnNewDocument", source=source)
        before, self._seed = self._seed, added["identifier"]
        if before:
            await self.page.session.send("Page.removeScriptToEvaluateOnNewDocument", identifier=before)

    async def exchange_storage(self, wanted: StorageRequest) -> Storage:
        origins = {key: dict(items) for key, items in unpartitioned(wanted).items() if items is not None}
        self._storage |= origins
        self._to_replace |= origins.keys()
        for frame in list(self.page.frames.values()):
            if frame.origin in origins:
                await frame.evaluate(scripts.script("replace-storage.js"), list(origins[frame.origin].items()))
        if origins:
            await self._install_seed()
        return {key: dict(self._storage[key]) for key in wanted if key in self._storage} | origins
