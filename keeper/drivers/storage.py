"""Reading and writing any origin's web storage, through a stub: an empty document that the site is not asked for."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from keeper.drivers.base import Frame, StorageRequest
from keeper.injected.scripts import script
from registry.journal import Storage

STORAGE_PATH = "/.cloakctl-storage"  # The path of every stub.
STUB_HTML = '<link rel="icon" href="data:,">'  # Or the browser would ask the site for its icon.

# From a storage key and the items that it holds, to those that it should hold.
StorageEdit = Callable[[str, dict[str, str]], dict[str, str]]
Value = TypeVar("Value")


def unpartitioned(by_key: Mapping[str, Value]) -> dict[str, Value]:
    """The keys that are plain origins. Only Chromium has the partitions that the journal names."""
    return {key: value for key, value in by_key.items() if "^" not in key}


class Stubs(ABC):
    """Loads stubs in one page, one after another."""

    @abstractmethod
    async def load(self, key: str) -> Frame | None:
        """A stub with that storage key, or None if the engine cannot have one."""

    async def _evaluate(self, frame: Frame, function: str, *args: Any) -> Any:
        return await frame.evaluate(function, *args)

    async def _replace_items(self, frame: Frame, items: dict[str, str] | None, area: str) -> dict[str, str]:
        pairs = None if items is None else [list(pair) for pair in items.items()]
        return dict(await self._evaluate(frame, script("replace-storage.js"), pairs, area))

    async def exchange(self, wanted: StorageRequest, area: str = "localStorage") -> Storage:
        """Returns what each key then holds."""
        found: Storage = {}
        for key, items in wanted.items():
            if frame := await self.load(key):
                found[key] = await self._replace_items(frame, items, area)
        return found

    async def edit(self, keys: Iterable[str], edit: StorageEdit) -> Storage:
        """Returns the localStorage that each key held before."""
        found: Storage = {}
        for key in keys:
            if frame := await self.load(key):
                found[key] = await self._replace_items(frame, None, "localStorage")
                if (wanted := edit(key, found[key])) != found[key]:
                    await self._replace_items(frame, wanted, "localStorage")
        return found
