"""What one link shows: its viewers, the state that they are sent, and what became of the browser meanwhile."""

import asyncio
import contextlib
import math
import time
from collections import Counter
from collections.abc import Awaitable, Callable

from bridge.interfaces import Message, Viewer
from cloakctl.contract.browser.page import Dialog
from cloakctl.contract.secrets import Secrets
from keeper.base.signals import background
from keeper.drivers.base import Driver, Page, next_seq
from keeper.guests.person.controls import Controls
from keeper.guests.screen import Screen
from keeper.supervisor import Supervisor
from keeper.tabs.manager import TabManager
from registry.compat import keep_released_names
from registry.errors import CloakError
from registry.handoffs import SavedLink

_PAGE_SECONDS = 3
_AWAY_SECONDS = 120  # A phone drops the connection while its owner fetches a code from another app.
_KEPT = "The login is kept, but what was typed into the page is gone."


class LiveView:
    def __init__(
        self,
        link: SavedLink,
        supervisor: Supervisor,
        tabs: TabManager,
        secrets: Secrets,
        audience: Counter[str],  # How many are `controlling` and `watching`, through all of the profile's links.
        on_done: Callable[[], Awaitable[None]],
    ) -> None:
        self.link = link
        self.screen = Screen(tabs, link.tab or "", self._show)
        self.controls = None if link.view_only else Controls(self.screen, tabs, secrets, self._warn, on_done)
        self._supervisor = supervisor
        self._tabs = tabs
        self._secrets = secrets
        self._audience = audience
        self._role = "watching" if link.view_only else "controlling"
        self._viewers: list[Viewer] = []
        self._left_at = -math.inf
        self._last_shown: tuple[Driver, str, Page] | None = None
        self._notice: Message | None = None
        self._dialog: tuple[Dialog | None, int] = None, 0
        self._is_stuck = False
        self._refreshing = asyncio.Lock()

    @property
    def ended(self) -> str | None:
        return self.link.ended

    @property
    def has_viewers(self) -> bool:
        return bool(self._viewers)

    def join(self, viewer: Viewer) -> Callable[[], None]:
        for old in self._viewers:
            if old.id == viewer.id:  # Its stalled connection would count as another person.
                old.disconnect()
        self._viewers.append(viewer)
        self._audience[self._role] += 1
        if self.screen.picture:
            viewer.show(self.screen.picture.jpeg)
        background(self.refresh())

        def leave() -> None:
            self._viewers.remove(viewer)
            self._audience[self._role] -= 1
            self._left_at = time.monotonic()
            if self.controls:
                background(self.controls.release_input())
            if not self._viewers:
                self.screen.stream(None)

        return leave

    def _show(self, jpeg: bytes) -> None:
        for viewer in self._viewers:
            viewer.show(jpeg)

    def _warn(self, text: str) -> None:
        for viewer in self._viewers:
            viewer.tell({"error": text})

    def note_restart(self, what: str) -> None:
        self._notice = {"at": time.time(), "text": f"{what} {_KEPT}"}

    async def refresh(self) -> None:
        """Follow the shown tab, which may have changed, closed or crashed."""
        async with self._refreshing:
            if self.ended or not self._supervisor.is_up:
                return
            try:
                with contextlib.suppress(CloakError):
                    async with asyncio.timeout(_PAGE_SECONDS):
                        await self._follow()
                self._is_stuck = False
            except TimeoutError:
                self._is_stuck = True

    async def _follow(self) -> None:
        screen, controls = self.screen, self.controls
        if controls and not self._viewers and (self.link.standby or time.monotonic() - self._left_at > _AWAY_SECONDS):
            await controls.detach()
        if not controls:
            screen.show(self._tabs.last_used or "")
        if not self._viewers and not (self.link.until_text or self.link.until_url):
            return
        await self._supervisor.driver.refresh_titles()
        page = await self._tabs.ensure_loaded(screen.entry)
        self.link.tab = screen.require()[0].id
        self._notice_restarts(self.link.tab, page)
        if not self._viewers:
            return
        if page is not screen.streamed:
            screen.stream(page)
            if controls:
                await page.activate()
        if controls:
            self._tabs.last_used = self.link.tab
            await controls.attach(page)
        if not page.main.loading_since:
            await (await page.main.world()).call("title")  # A page that hangs would look like one that is still.

    def _notice_restarts(self, tab: str, page: Page) -> None:
        driver, last_tab, last_page = self._last_shown or (page.browser, tab, page)
        if driver is not page.browser:
            self.note_restart("The browser stopped, and was restarted.")
        elif last_tab == tab and last_page is not page:
            self.note_restart("The tab crashed, and was loaded again.")
        self._last_shown = page.browser, tab, page

    async def close(self) -> None:
        """Leave the page as agents had it."""
        if self.controls:
            async with self._refreshing:
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(self.controls.detach(for_good=True), _PAGE_SECONDS)

    def _numbered_dialog(self) -> Message | None:
        """A page may ask the very same twice, and the view has to tell that from no change."""
        dialog = page.dialog if (page := self.screen.page) else None
        if dialog is not self._dialog[0]:
            self._dialog = dialog, next_seq()
        return {**dialog, "id": self._dialog[1]} if dialog else None

    def state(self) -> Message:
        entry, page = self.screen.entry, self.screen.page
        is_loading = bool(page and page.main.loading_since)
        tabs = [{"id": s.id, "title": s.sync().title, "url": s.saved.url} for s in self._tabs.entries.values()]
        from_pages = {"tabs": tabs, "url": entry.saved.url if entry else "", "dialog": self._numbered_dialog()}
        trouble = "restarting" if not self._supervisor.is_up else "stuck" if self._is_stuck and not is_loading else None
        return {
            "profile": self._tabs.profile.name,
            "note": self.link.note,
            "minutesLeft": math.ceil((self.link.expires - time.time()) / 60),
            "viewOnly": self.link.view_only,
            "others": {role: self._audience[role] - (role == self._role) for role in ("controlling", "watching")},
            "shown": entry and entry.id,
            "loading": is_loading,
            "trouble": trouble,
            "notice": self._notice,
            **({**from_pages, **self.controls.state()} if self.controls else self._secrets.redact(from_pages)),
        }


keep_released_names(__name__)
