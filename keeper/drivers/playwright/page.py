"""A tab on Playwright: the commands that act on all of it."""

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator, Awaitable, Coroutine
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from playwright.async_api import Dialog as NativeDialog
from playwright.async_api import Error, Route
from playwright.async_api import FileChooser as NativeChooser
from playwright.async_api import Page as NativePage

from cloakctl.contract.browser.instruments import Console, Traffic
from cloakctl.contract.browser.page import Box
from keeper.base.signals import background
from keeper.drivers.base import DocumentGone, FileChooser, Page, World, next_seq
from keeper.drivers.login_hooks import STORAGE_PATH
from keeper.drivers.playwright import cookies
from keeper.drivers.playwright.events import PlaywrightPageEvents
from keeper.drivers.playwright.features import PAGE_FEATURES
from keeper.drivers.playwright.frame import PlaywrightFrame, PlaywrightWorld
from keeper.drivers.playwright.input import PlaywrightInput
from registry.errors import CloakError, NotFound
from registry.journal import Cookie

if TYPE_CHECKING:
    from keeper.drivers.playwright.browser import PlaywrightBrowser

Value = TypeVar("Value")

_STOP_SECONDS = 1.0


def command_error(error: Error) -> CloakError:
    reason = error.message.partition("\n")[0]
    return CloakError(f"The browser refused: {reason}", "Check the arguments, and try again.")


class PlaywrightPage(Page):
    browser: "PlaywrightBrowser"
    main: PlaywrightFrame
    feature_factories = PAGE_FEATURES

    def __init__(self, browser: "PlaywrightBrowser", native: NativePage) -> None:
        super().__init__(browser.spec, os.urandom(16).hex().upper())
        self.browser = browser
        self.native = native
        self.is_internal = False  # It is the keeper's own, and no tab of the profile's.
        self.native_dialog: NativeDialog | None = None
        self.input = PlaywrightInput(self)
        self._waiting: set[asyncio.Future[Any]] = set()
        self._events = PlaywrightPageEvents(self)
        self.feature(Console)
        self.feature(Traffic)

    async def attempt(self, command: Coroutine[Any, Any, Value]) -> Value:
        """A dialog or the page's end cuts the wait short, but not the command. Playwright's own errors pass through."""
        if self.ended or self.dialog:
            command.close()
            self.require_usable()
        cut: asyncio.Future[Any] = asyncio.get_running_loop().create_future()
        work = asyncio.ensure_future(command)
        work.add_done_callback(lambda _: work.cancelled() or work.exception())  # Nobody may be left to hear of it.
        self._waiting.add(cut)
        try:
            await asyncio.wait((work, cut), return_when=asyncio.FIRST_COMPLETED)
        finally:
            self._waiting.discard(cut)
        if cut.done() and (not work.done() or work.exception()):
            raise cut.result().copy()
        if work.exception():
            await self.browser.ping()
        return work.result()

    async def run(self, command: Coroutine[Any, Any, Value]) -> Value:
        try:
            return await self.attempt(command)
        except Error as error:
            self.require_usable()
            raise command_error(error) from None

    async def in_document(self, command: Coroutine[Any, Any, Value]) -> Value:
        """For commands about a document, which fail only if that has gone."""
        try:
            return await self.attempt(command)
        except Error:
            self.require_usable()
            raise DocumentGone from None

    def interrupt(self, error: CloakError) -> None:
        for cut in self._waiting:
            if not cut.done():
                cut.set_result(error)

    async def goto(self, to: str | int) -> None:
        await self.browser.before_load(to)
        main, native = self.main, self.native
        before, began = main.url, next_seq()
        steps = {-1: native.go_back, 0: native.reload, 1: native.go_forward}
        if asking := self.browser.poll_frames(self):
            await asyncio.wait(asking, timeout=_STOP_SECONDS)
        self._events.storage_is_known = True
        main.requested_at = began
        try:
            await self.attempt(
                native.goto(to, wait_until="commit") if isinstance(to, str) else steps[to](wait_until="commit")
            )
        except Error as error:
            self.require_usable()
            if main.committed_at < began:
                self._events.load_failed(main, to if isinstance(to, str) else before, error.message)
            return
        finally:
            self._events.storage_is_known = False
            if main.requested_at == began:
                main.requested_at = 0
        if to in (-1, 1) and main.committed_at < began and main.url == before:
            raise NotFound(f"There is no page to go {'back' if to == -1 else 'forward'} to.", "Navigate to a URL.")

    async def show_blank(self, origin: str) -> None:
        """An empty page of that origin, which the site is not asked for."""

        async def stub(route: Route) -> None:
            with contextlib.suppress(Error):
                await route.fulfill(content_type="text/html", body='<link rel="icon" href="data:,">')

        await self.run(self.native.route(f"**{STORAGE_PATH}", stub, times=1))
        await self.run(self.native.goto(origin + STORAGE_PATH))

    async def recover(self, stop_loading: bool) -> None:
        """Playwright cannot stop a script."""
        if stop_loading and self.main.loading_since:
            self.main.loading_since = 0
            with contextlib.suppress(CloakError, TimeoutError):
                await asyncio.wait_for(self.in_document(self.native.evaluate("window.stop()")), _STOP_SECONDS)

    async def answer_dialog(self, accept: bool, text: str | None) -> None:
        native, self.native_dialog = self.native_dialog, None
        dialog, self.dialog = self.dialog, None
        if dialog and dialog["type"] == "beforeunload":
            self.main.requested_at = next_seq() if accept else 0
        if native:
            with contextlib.suppress(Error):  # Someone else answered first.
                await (native.accept(text) if accept else native.dismiss())
        self.changed.fire()

    async def cookies(self) -> list[Cookie]:
        urls = [frame.url for frame in self.frames.values() if frame.origin]
        return [cookies.for_journal(cookie) for cookie in await self.run(self.browser.context.cookies(urls))]

    async def screenshot(self, form: str, quality: int | None, clip: Box | None) -> bytes:
        return await self.run(
            self.native.screenshot(
                type="png" if form == "png" else "jpeg",
                quality=quality,
                clip=clip,
                full_page=clip is not None,
                caret="initial",  # Hiding it would add a style sheet that the page can see.
            )
        )

    async def set_files(self, world: World, element: int, files: list[Path]) -> None:
        assert isinstance(world, PlaywrightWorld)
        await self.run((await world.element(element)).set_input_files(files))

    @contextlib.asynccontextmanager
    async def expect_file_chooser(self) -> AsyncIterator[asyncio.Future[FileChooser]]:
        opened: asyncio.Future[NativeChooser] = asyncio.get_running_loop().create_future()

        async def choose(coming: Awaitable[NativeChooser]) -> FileChooser:
            chooser = await coming
            owner = await self.in_document(chooser.element.owner_frame())
            frames = cast(list[PlaywrightFrame], list(self.frames.values()))
            world = await next((frame for frame in frames if frame.native is owner), self.main).world()
            await world.pass_nodes("chooser", None, chooser.element)
            return FileChooser(world, lambda files: self.run(chooser.set_files(files)))

        def note(chooser: NativeChooser) -> None:
            if not opened.done():
                opened.set_result(chooser)

        self.native.on("filechooser", note)
        chosen = background(choose(opened))
        try:
            yield chosen
        finally:
            chosen.cancel()
            self.native.remove_listener("filechooser", note)

    async def activate(self) -> None:
        await self.browser.ask(self.native.bring_to_front())

    async def close(self) -> None:
        await self.browser.ask(self.native.close())
