"""Restoring the login to an engine that stores none."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, cast

from keeper.drivers.base import Page
from keeper.drivers.login_hooks import StorageEdit
from keeper.drivers.polled import PolledLoginHooks
from registry.journal import Storage

if TYPE_CHECKING:
    from keeper.drivers.light.lightpanda import LightpandaPage


class LightLoginHooks(PolledLoginHooks):
    async def edit_storage(self, keys: Iterable[str], edit: StorageEdit) -> Storage:
        """It holds nothing that the journal does not, so there is nothing to read first."""
        wanted = {key: edit(key, {}) for key in keys if "^" not in key}
        await self.driver.write_storage({key: items for key, items in wanted.items() if items})
        return {key: {} for key in wanted}


class LightpandaLoginHooks(LightLoginHooks):
    async def write_session_storage(self, page: Page, storage: Storage) -> None:
        origins = {key: items for key, items in storage.items() if "^" not in key}
        await cast("LightpandaPage", page).visit(origins, "sessionStorage")
