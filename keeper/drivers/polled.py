"""Following the login on an engine that sends no storage events and holds no partitioned cookies."""

import asyncio
import contextlib
from abc import abstractmethod
from collections.abc import Iterable

from keeper.base.signals import background
from keeper.drivers.base import Driver, Frame, Page, origin_of
from keeper.drivers.login_hooks import LoginHooks
from registry.compat import keep_released_names
from registry.errors import CloakError
from registry.journal import Cookie, cookie_key

_ANSWER_SECONDS = 0.3
_READ_SECONDS = 3.0


class PolledDriver(Driver):
    """It polls each open page's storage, and reads an origin once more after a page has left it."""

    login_hooks: LoginHooks
    _polls: dict[Frame, asyncio.Task[None]]
    _left: set[str]
    _reading: asyncio.Task[None] | None
    _partitioned: dict[str, Cookie]

    def begin_polling(self) -> None:
        self._polls, self._left, self._reading, self._partitioned = {}, set(), None, {}

    @abstractmethod
    def open_pages(self) -> Iterable[Page]: ...

    @abstractmethod
    async def read_jar(self) -> list[Cookie]: ...

    @abstractmethod
    async def write_jar(self, jar: list[Cookie]) -> None: ...

    @abstractmethod
    async def remove_from_jar(self, jar: list[Cookie]) -> None: ...

    # Partitioned cookies never reach the engine, and are reported as they came: a later engine gets them back.

    async def cookies(self) -> list[Cookie]:
        return [*await self.read_jar(), *self._partitioned.values()]

    async def set_cookies(self, jar: list[Cookie]) -> None:
        self._partitioned |= {cookie_key(cookie): cookie for cookie in jar if cookie.get("partitionKey")}
        # Bytes that are not UTF-8 would change on the way, so such a cookie counts as refused.
        await self.write_jar([cookie for cookie in jar if not cookie.get("partitionKey") and "encoding" not in cookie])

    async def delete_cookies(self, jar: list[Cookie]) -> None:
        await self.remove_from_jar([cookie for cookie in jar if not self._partitioned.pop(cookie_key(cookie), None)])

    async def before_load(self, to: str | int) -> None:
        if self.login_hooks.before_load and isinstance(to, str) and (origin := origin_of(to)):
            await self.login_hooks.before_load(origin, set())

    def note_left(self, origin: str | None) -> None:
        """A page may store a token and navigate at once, as sign-in pages do."""
        if origin:
            self._left.add(origin)

    def poll_frames(self, page: Page) -> list[asyncio.Task[None]]:
        """The tasks are never cancelled: the injected script reports each change only once."""
        frames = [frame for frame in page.frames.values() if frame.origin and not frame.loading_since]
        if page.dialog or page.ended:
            return []
        for frame in frames:
            if frame not in self._polls and (frame.origin == page.main.origin or frame.current_world):
                self._polls[frame] = background(self._poll(frame))
        return [self._polls[frame] for frame in frames if frame in self._polls]

    async def _poll(self, frame: Frame) -> None:
        try:
            world = await frame.world()
            if (key := await world.storage_key()) and (seen := await world.call("loginChanges"))["items"] is not None:
                self.on_storage(key, seen["items"], whole=seen["whole"])
                session, listener = seen["session"], self.login_hooks.listener
                if listener and session["items"] is not None:
                    if session["whole"]:
                        listener.storage_changed(key, None, frame.page)
                    listener.storage_changed(key, session["items"], frame.page)
        finally:
            del self._polls[frame]

    async def report_storage(self) -> None:
        pages = list(self.open_pages())
        if polls := [task for page in pages for task in self.poll_frames(page)]:
            await asyncio.wait(polls, timeout=_ANSWER_SECONDS)  # One busy page must not hold up the jar.
        self._left -= {page.main.origin for page in pages if not page.main.loading_since and not page.dialog}
        if self._left and not self._reading:
            self._reading = background(self._read_left_origins())
        if self._reading:
            await asyncio.wait([self._reading], timeout=_READ_SECONDS)

    async def _read_left_origins(self) -> None:
        origins, self._left = self._left, set()
        try:
            with contextlib.suppress(CloakError):
                for origin, items in (await self.read_storage(sorted(origins))).items():
                    self.on_storage(origin, items, whole=True)
                origins = set()
        finally:
            self._left |= origins
            self._reading = None


class PolledLoginHooks(LoginHooks):
    driver: PolledDriver

    def __init__(self, driver: PolledDriver) -> None:
        super().__init__(driver)
        driver.login_hooks = self

    def running_origins(self) -> set[str]:
        return {origin for page in self.driver.open_pages() for f in page.frames.values() if (origin := f.origin)}


keep_released_names(__name__)
