"""What the journal needs of a driver, beyond reading and writing cookies and localStorage."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterable
from typing import Protocol

from keeper.drivers.base import Driver, Page
from keeper.drivers.storage import StorageEdit
from registry.journal import Changes, Cookie, Storage

# Given an origin, and the hosts of the top pages that it may be framed in.
BeforeLoad = Callable[[str, set[str]], Awaitable[None]]


class ChangeListener(Protocol):
    def cookies_changed(self, urls: list[str]) -> None:
        """The cookies that are sent to these URLs, and perhaps others."""

    def storage_changed(
        self, key: str, changes: Changes | None, page: Page | None, source: Page | None = None, old: str | None = None
    ) -> None:
        """With a page it is that tab's sessionStorage. None for `changes` means that it was cleared.

        `source` is the tab that reports it, and `old` the value that was overwritten.
        """


class LoginHooks(ABC):
    reports_changes = False  # If not, only a sweep finds them.
    holds_every_load = False  # If not, `before_load` is awaited only for the keeper's own navigations.
    before_load: BeforeLoad | None = None
    listener: ChangeListener | None = None

    def __init__(self, driver: Driver) -> None:
        self.driver = driver

    async def hold_loads(self, before_load: BeforeLoad | None) -> None:
        self.before_load = before_load

    def expect_cookies(self, jar: list[Cookie]) -> None:
        """The browser may hold these already."""
        return

    async def cookies_for(self, urls: list[str]) -> list[Cookie]:
        """Much quicker than reading a large jar."""
        return []

    @abstractmethod
    def running_origins(self) -> set[str]:
        """The origins that can run script without another load."""

    def release_idle(self) -> None:
        """Called at each sweep."""
        return

    @abstractmethod
    async def edit_storage(self, keys: Iterable[str], edit: StorageEdit) -> Storage:
        """Returns what each key held before. A key that the engine cannot have is left out."""

    async def write_session_storage(self, page: Page, storage: Storage) -> None:
        """Into a blank tab, which is blank again afterwards."""
        return

    async def unload(self, page: Page) -> None:
        """Let the page run its unload handlers, and leave an empty document of the same origin."""
        return

    async def _stop_dialogs(self, page: Page) -> None:
        """Before an unload: dismiss the open dialog, and accept any `beforeunload`."""
        page.dialog_policy = "accept", None
        if page.dialog:
            await page.answer_dialog(False, None)
            await page.changed.until(lambda: not page.dialog)
