"""localStorage on Obscura, which may forget it at any navigation and cannot be given a stub document.

The keeper holds a copy, and a script that runs first in each document puts it back. Obscura hands that script to the
page only on `Page.navigate` and `Page.reload`, so a document that a click led to may get an older one, and is repaired.
"""

import os
from collections.abc import Mapping

from keeper.drivers.base import Frame, StorageRequest
from keeper.drivers.cdp.link import CdpSession
from keeper.drivers.light.world import script
from keeper.drivers.storage import unpartitioned
from keeper.injected import scripts
from registry.journal import Storage


class StorageCopy:
    def __init__(self, session: CdpSession) -> None:
        self._session = session
        self._storage: Storage = {}
        self._to_replace: set[str] = set()
        self._seed: str | None = None
        self._mark = f"_{os.urandom(8).hex()}"

    def _calling(self, name: str, argument: object) -> str:
        return f"({script(name)})({scripts.literal(argument)}, '{self._mark}', {scripts.script('replace-storage.js')})"

    async def install_seed(self) -> None:
        stored = [[key, list(items.items()), key in self._to_replace] for key, items in self._storage.items()]
        source = self._calling("seed-storage.js", stored)
        added = await self._session.send("Page.addScriptToEvaluateOnNewDocument", source=source)
        before, self._seed = self._seed, added["identifier"]
        if before:
            await self._session.send("Page.removeScriptToEvaluateOnNewDocument", identifier=before)

    async def repair(self, frame: Frame, origin: str) -> bool:
        """Before anything is read from a new document. Returns whether it had started with older items."""
        latest = list(self._storage.get(origin, {}).items()), origin in self._to_replace
        source = f"location.origin === {scripts.literal(origin)} && {self._calling('repair-storage.js', latest)}"
        return bool(await frame.evaluate_expression(source, isolated=False))

    async def remember(self, origin: str, changes: Mapping[str, str | None], whole: bool) -> None:
        merged = {**({} if whole else self._storage.get(origin, {})), **changes}
        items = {name: value for name, value in merged.items() if value is not None}
        if items != self._storage.get(origin, {}) or origin in self._to_replace:
            self._storage[origin] = items
            self._to_replace.discard(origin)
            await self.install_seed()

    async def exchange(self, shown: Frame, wanted: StorageRequest) -> Storage:
        origins = {key: dict(items) for key, items in unpartitioned(wanted).items() if items is not None}
        self._storage |= origins
        self._to_replace |= origins.keys()
        if shown.origin in origins:
            await shown.evaluate(scripts.script("replace-storage.js"), list(origins[shown.origin].items()))
        if origins:
            await self.install_seed()
        return {key: dict(self._storage[key]) for key in wanted if key in self._storage} | origins
