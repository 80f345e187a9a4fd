"""Awaiting Playwright's commands, so that a dialog, a closed tab or a dead browser is an error and never a hang."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, TypeVar

from playwright.async_api import BrowserContext, Error

from keeper.base.signals import Signal
from keeper.drivers.base import DocumentGone, Page, browser_gone
from registry.errors import CloakError

Value = TypeVar("Value")
_EXIT_GRACE_SECONDS = 0.2  # A dead browser's calls fail a moment before its context is reported closed.


def command_error(error: Error) -> CloakError:
    reason = error.message.partition("\n")[0]
    return CloakError(f"The browser refused: {reason}", "Check the arguments, and try again.")


class PlaywrightConnection:
    """For commands to the browser."""

    def __init__(
        self, context: BrowserContext, main_world_prefix: str, alive: Callable[[], bool], on_end: Callable[[], None]
    ) -> None:
        self.context = context
        self.main_world_prefix = main_world_prefix
        self.alive = alive
        self.gone = asyncio.Event()
        self.changed = Signal()
        self._on_end = on_end

    def end(self) -> None:
        self.gone.set()
        self._on_end()
        self.changed.fire()

    async def run(self, command: Awaitable[Value]) -> Value:
        try:
            return await command
        except Error as error:
            if await self.changed.until(self.gone.is_set, _EXIT_GRACE_SECONDS):
                raise browser_gone() from None
            raise command_error(error) from None
        except Exception:  # Playwright has no class for the death of its own process.
            if self.alive():
                raise
            self.end()
            raise browser_gone() from None

    async def ping(self) -> None:
        if not self.alive():
            self.end()
        if self.gone.is_set():
            raise browser_gone()


class PlaywrightSession:
    """For commands to one page."""

    def __init__(self, connection: PlaywrightConnection, page: Page) -> None:
        self.connection = connection
        self._page = page
        self._waiting: set[asyncio.Future[Any]] = set()

    async def attempt(self, command: Coroutine[Any, Any, Value]) -> Value:
        """A dialog or the page's end cuts the wait short, but not the command. Playwright's own errors pass through."""
        if self._page.ended or self._page.dialog:
            command.close()
            self._page.require_usable()
        cut: asyncio.Future[Any] = asyncio.get_running_loop().create_future()
        work = asyncio.ensure_future(command)
        work.add_done_callback(lambda _: work.cancelled() or work.exception())  # It may never be awaited.
        self._waiting.add(cut)
        try:
            await asyncio.wait((work, cut), return_when=asyncio.FIRST_COMPLETED)
        finally:
            self._waiting.discard(cut)
        if cut.done() and (not work.done() or work.exception()):
            raise cut.result().copy()
        if work.exception():
            await self.connection.ping()
        return work.result()

    async def run(self, command: Coroutine[Any, Any, Value]) -> Value:
        try:
            return await self.attempt(command)
        except Error as error:
            self._page.require_usable()
            raise command_error(error) from None

    async def in_document(self, command: Coroutine[Any, Any, Value]) -> Value:
        """For commands about a document, which fail only if that has gone."""
        try:
            return await self.attempt(command)
        except Error:
            self._page.require_usable()
            raise DocumentGone from None

    def interrupt(self, error: CloakError) -> None:
        for cut in self._waiting:
            if not cut.done():
                cut.set_result(error)
