"""The controls of a live view. They hold the page while a person is there, and give it back as it was."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable

from bridge.interfaces import Message, Viewer
from cloakctl.contract.browser.page import Button
from cloakctl.contract.secrets import Secrets, password_in
from keeper.base.signals import background
from keeper.drivers.base import Driver, Page
from keeper.drivers.features import AuthChallenge, HttpAuth
from keeper.guests.person.calls import PersonCalls
from keeper.guests.person.copying import CopyWatcher
from keeper.guests.person.files import Downloads, Uploads
from keeper.guests.person.input import PersonInput
from keeper.guests.person.prompts import Prompts, was_refused_a_login
from keeper.guests.person.targets import text_fields
from keeper.guests.person.teaching import Teaching
from keeper.guests.person.viewport import Viewport
from keeper.guests.screen import Screen
from keeper.tabs.manager import TabManager
from registry.errors import CloakError, NotFound, Unsupported

_BUTTONS: dict[int, Button] = {0: "left", 1: "middle", 2: "right"}
_HISTORY_FLAGS = {-1: "back", 0: "reload", 1: "forward"}


class Controls:
    def __init__(
        self,
        screen: Screen,
        tabs: TabManager,
        secrets: Secrets,
        warn: Callable[[str], None],
        on_done: Callable[[], Awaitable[None]],
    ) -> None:
        self._screen = screen
        self._tabs = tabs
        self._secrets = secrets
        self._on_done = on_done
        calls = PersonCalls(screen, tabs.profile, secrets)
        self._teaching = Teaching(calls, warn)
        self._prompts = Prompts(calls, self._teaching, warn)
        self._uploads = Uploads(tabs.profile, self._prompts, self._teaching, warn)
        self._downloads = Downloads()
        self._copies = CopyWatcher(self._pass_on_copy)
        self._input = PersonInput(calls, self._teaching, self._prompts, self._copies, warn)
        self._viewport = Viewport()
        self._attended: set[Page] = set()
        self._browser: Driver | None = None
        self._stop_intercepting: Callable[[], None] | None = None
        self._fields: list[Message] | None = None  # None until a phone asks for them.
        self._last_viewer: Viewer | None = None
        self._is_finished = False
        screen.on_popup = lambda page: self._attend(page) if self._attended else None

    # Holding the page.

    async def attach(self, page: Page) -> None:
        """It is called again and again while the person is there."""
        if self._is_finished:
            return
        is_new = page not in self._attended
        self._attend(page)
        self._prompts.cancel_unless_on(page)
        await self._uploads.listen(page)
        if page.browser is not self._browser:
            self._browser = page.browser
            with contextlib.suppress(Unsupported):
                self._stop_intercepting = await page.browser.feature(HttpAuth).intercept(self._take_challenge)
        if is_new and self._stop_intercepting and was_refused_a_login(page):
            background(page.goto(page.main.url if page.main.failure else 0))
        await self._copies.begin(page.browser)
        await self._viewport.apply(page)
        if self._fields is not None and self._screen.picture and not page.main.loading_since:
            self._fields = await text_fields(page, self._screen.picture)

    def _attend(self, page: Page) -> None:
        self._attended.add(page)
        page.is_attended, page.on_download = True, self._downloads.offer

    def _take_challenge(self, challenge: AuthChallenge) -> bool:
        if is_shown := challenge.page is self._screen.page:
            self._prompts.ask_for_login(challenge)
        return is_shown

    async def detach(self, *, for_good: bool = False) -> None:
        self._is_finished |= for_good
        if not self._attended:
            return
        pages, self._attended = self._attended, set()
        self._prompts.cancel()
        for page in pages:
            page.stop_attending()
            page.on_download = lambda download: None
        stop, self._stop_intercepting, self._browser, self._fields = self._stop_intercepting, None, None, None
        # Side by side and to their end, so that a page which hangs keeps none of the others from being undone.
        undoing = (
            self._uploads.listen(None),
            self._input.release_all(),
            self._teaching.finish(),
            self._viewport.restore(),
            self._copies.close(),
        )
        tasks = list(map(background, undoing))
        if stop:
            asyncio.get_running_loop().call_soon(stop)  # After a password prompt has been cancelled.
        await asyncio.wait(tasks)

    async def release_input(self) -> None:
        await self._input.release_all()

    def state(self) -> Message:
        page = self._screen.page
        return {
            "prompt": self._prompts.open and self._prompts.open.shown,
            "downloads": self._downloads.state(),
            "fields": self._fields or [],
            "canFit": bool(page and "emulate" in page.spec.engine.abilities),
            "fitted": self._viewport.wanted is not None,
            "recording": self._teaching.state(),
        }

    # The view's commands.

    def input_from(self, viewer: Viewer) -> None:
        self._last_viewer = viewer

    def _pass_on_copy(self, text: str) -> None:
        if self._last_viewer:
            self._last_viewer.tell({"copied": text})

    def _page(self) -> Page:
        if self._is_finished:
            raise NotFound("The handoff has ended.", "Ask for a new link.")
        page = self._screen.require()[1]
        self._tabs.before_input(page)
        return page

    async def pointer(self, x: float, y: float, button: int | None, down: bool, count: int) -> None:
        page, point = self._page(), self._screen.point(x, y)
        with contextlib.suppress(*[] if down else [CloakError]):  # A release has to be noted whatever happens.
            await page.input.move(*point)
        if button in _BUTTONS:
            await (self._input.press if down else self._input.release)(page, point, _BUTTONS[button], count)

    async def wheel(self, x: float, y: float, dx: float, dy: float) -> None:
        page = self._page()
        await page.input.move(*self._screen.point(x, y))
        await page.input.wheel(dx, dy)

    async def key(self, name: str, down: bool) -> None:
        await self._input.key(self._page(), name, down)

    async def type(self, text: str) -> None:
        await self._input.type(self._page(), text)

    async def paste(self, text: str) -> None:
        if text:
            await self._input.paste(self._page(), text)

    async def copy(self) -> str:
        return await self._input.copy(self._page())

    async def go(self, to: str | int) -> None:
        page = self._page()
        if isinstance(to, str):
            to = page.spec.options.checked_url(self._tabs.profile.name, to)
            self._secrets.add(password_in(to))
        async with self._teaching.step("navigate", {"url": to} if isinstance(to, str) else {_HISTORY_FLAGS[to]: True}):
            loading = background(page.goto(to))  # It lasts until the site answers, perhaps after a password prompt.
            if (await asyncio.wait([loading], timeout=1))[0]:
                loading.result()

    async def tab(self, action: str, which: str) -> None:
        self._page()
        await self._input.release_all()
        await self._teaching.finish()
        if action == "new":
            async with self._teaching.step("tabs", {"action": "new"}, on_tab=False) as result:
                which = result["id"] = await self._tabs.add_blank()
        if action == "close" and which in self._tabs.entries:
            async with self._teaching.step("tabs", {"action": "close"}, on_tab=False) as result:
                result["closed"] = which
                await self._tabs.discard(self._tabs.entries[which])
        else:
            self._screen.show(which)

    async def answer(self, accept: bool, text: str) -> None:
        page = self._page()
        if not page.dialog:  # Someone else answered first.
            return
        typed = {"text": text} if accept and page.dialog["type"] == "prompt" else {}
        async with self._teaching.step("dialog", {"action": "accept" if accept else "dismiss", **typed}):
            await page.answer_dialog(accept, text)

    async def reply(self, prompt: int, values: list[str] | None) -> None:
        self._page()
        await self._prompts.reply(prompt, values)

    async def begin_upload(self, prompt: int) -> None:
        self._prompts.require(prompt)
        self._uploads.discard()

    async def upload(self, prompt: int, index: int, name: str, data: bytes) -> None:
        self._uploads.receive(prompt, index, name, data)

    async def download(self, download: int, offset: int) -> bytes:
        return self._downloads.read(download, offset)

    async def fit(self, size: tuple[int, int] | None) -> None:
        page = self._page()
        page.require("emulate")
        self._viewport.wanted = size
        await self._viewport.apply(page)

    async def locate_fields(self) -> None:
        self._fields = self._fields or []

    async def finish(self) -> None:
        async def end() -> None:
            await self._on_done()

        await asyncio.shield(background(end()))
