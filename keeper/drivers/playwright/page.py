"""A tab on Playwright: the commands that act on all of it."""

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator, Awaitable
from pathlib import Path
from typing import Any, cast

from playwright.async_api import Error, Route
from playwright.async_api import FileChooser as NativeChooser
from playwright.async_api import Page as NativePage

from cloakctl.contract.browser.instruments import Console, Traffic
from cloakctl.contract.browser.page import Box
from keeper.base.signals import background
from keeper.drivers.base import (
    FeatureFactories,
    FileChooser,
    Frame,
    Page,
    World,
    end_of_history,
    next_seq,
)
from keeper.drivers.playwright import cookies
from keeper.drivers.playwright.events import PlaywrightPageEvents
from keeper.drivers.playwright.frame import PlaywrightFrame, PlaywrightWorld
from keeper.drivers.playwright.input import PlaywrightInput
from keeper.drivers.playwright.session import PlaywrightConnection, PlaywrightSession
from keeper.drivers.polled import PolledDriver
from keeper.drivers.storage import STORAGE_PATH, STUB_HTML, Stubs
from registry.compat import keep_released_names
from registry.errors import CloakError
from registry.journal import Cookie

_STOP_SECONDS = 1.0


class PlaywrightPage(Page):
    browser: PolledDriver
    main: PlaywrightFrame

    def __init__(
        self, browser: PolledDriver, connection: PlaywrightConnection, native: NativePage, features: FeatureFactories
    ) -> None:
        super().__init__(browser, os.urandom(16).hex().upper(), features)
        self.native = native
        self.session = PlaywrightSession(connection, self)
        self.input = PlaywrightInput(self, native, self.session)
        self._events = PlaywrightPageEvents(self, native, self.session, browser.note_left)
        self.feature(Console)
        self.feature(Traffic)

    def interrupt(self, error: CloakError) -> None:
        self.session.interrupt(error)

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
            await self.session.attempt(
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
            raise end_of_history(int(to))

    async def recover(self, stop_loading: bool) -> None:
        """Playwright cannot stop a script."""
        if stop_loading and self.main.loading_since:
            self.main.loading_since = 0
            with contextlib.suppress(CloakError, TimeoutError):
                await asyncio.wait_for(self.session.in_document(self.native.evaluate("window.stop()")), _STOP_SECONDS)

    async def answer_dialog(self, accept: bool, text: str | None) -> None:
        native, self._events.native_dialog = self._events.native_dialog, None
        dialog, self.dialog = self.dialog, None
        if dialog and dialog["type"] == "beforeunload":
            self.beforeunload_answered(accept)
        if native:
            with contextlib.suppress(Error):  # Someone else answered first.
                await (native.accept(text) if accept else native.dismiss())
        self.changed.fire()

    async def cookies(self) -> list[Cookie]:
        urls = self.frame_urls()
        return [
            cookies.for_journal(cookie)
            for cookie in await self.session.run(self.session.connection.context.cookies(urls))
        ]

    async def screenshot(self, form: str, quality: int | None, clip: Box | None) -> bytes:
        return await self.session.run(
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
        await self.session.run((await world.element(element)).set_input_files(files))

    @contextlib.asynccontextmanager
    async def expect_file_chooser(self) -> AsyncIterator[asyncio.Future[FileChooser]]:
        opened: asyncio.Future[NativeChooser] = asyncio.get_running_loop().create_future()

        async def choose(coming: Awaitable[NativeChooser]) -> FileChooser:
            chooser = await coming
            owner = await self.session.in_document(chooser.element.owner_frame())
            frames = cast(list[PlaywrightFrame], list(self.frames.values()))
            world = await next((frame for frame in frames if frame.native is owner), self.main).world()
            await world.pass_nodes("chooser", None, chooser.element)
            return FileChooser(world, lambda files: self.session.run(chooser.set_files(files)))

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
        await self.session.connection.run(self.native.bring_to_front())

    async def close(self) -> None:
        await self.session.connection.run(self.native.close())


class PlaywrightStubs(Stubs):
    def __init__(self, page: PlaywrightPage) -> None:
        self._page = page

    async def load(self, key: str) -> Frame:
        """`key` is a plain origin."""

        async def fulfill(route: Route) -> None:
            with contextlib.suppress(Error):
                await route.fulfill(content_type="text/html", body=STUB_HTML)

        page = self._page
        await page.session.run(page.native.route(f"**{STORAGE_PATH}", fulfill, times=1))
        await page.session.run(page.native.goto(key + STORAGE_PATH))
        return page.main

    async def _evaluate(self, frame: Frame, function: str, *args: Any) -> Any:
        """A stub needs no injected script: Playwright's own world sees the same storage."""
        return await self._page.session.run(self._page.native.evaluate(f"(args) => ({function})(...args)", list(args)))


keep_released_names(__name__)
