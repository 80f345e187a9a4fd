"""What the Playwright driver can do beyond the common primitives."""

import asyncio
import contextlib
import functools
import time
from collections import deque
from collections.abc import AsyncIterator, Callable

from playwright.async_api import ConsoleMessage, Error, Request, Response
from playwright.async_api import Route as NativeRoute

from cloakctl.contract.browser.instruments import (
    KEPT_EXCHANGES,
    Camera,
    Console,
    ConsoleEntry,
    Exchange,
    Picture,
    Route,
    Routes,
    Traffic,
    url_matches,
)
from keeper.base.signals import background
from keeper.drivers.base import Driver, FeatureFactories, Frame, next_seq
from keeper.drivers.features import CONSOLE_LEVELS, EXCHANGE_URL_CHARS, BlankPages
from keeper.drivers.playwright.page import PlaywrightPage, PlaywrightStubs
from registry.compat import keep_released_names
from registry.errors import CloakError

_KEPT_ENTRIES = 1000
_PICTURE_SECONDS = 0.15


class PlaywrightConsole(Console):
    def __init__(self, page: PlaywrightPage) -> None:
        self._page = page
        self._logged: deque[tuple[int, ConsoleEntry]] = deque(maxlen=_KEPT_ENTRIES)
        page.native.on("console", self._called)
        page.native.on("pageerror", lambda error: self._note("error", f"Uncaught {error.name}: {error.message}"))

    def _called(self, message: ConsoleMessage) -> None:
        where = message.location
        source = f"{where['url']}:{where['lineNumber'] + 1}" if where.get("url") else None
        self._note(CONSOLE_LEVELS.get(message.type, "log"), message.text, source)

    def _note(self, level: str, text: str, source: str | None = None) -> None:
        entry: ConsoleEntry = {"level": level, "text": text, "ts": round(time.time(), 3)}
        self._logged.append((next_seq(), {**entry, "source": source} if source else entry))

    async def entries(self, *, errors_only: bool, clear: bool, limit: int) -> tuple[list[ConsoleEntry], int]:
        await (await self._page.main.world()).call("title")  # Whatever was logged before this has now arrived.
        since = self._page.main.committed_at
        wanted = {
            at: entry for at, entry in self._logged if at > since and (not errors_only or entry["level"] == "error")
        }
        if clear:
            self._logged = deque((item for item in self._logged if item[0] not in wanted), _KEPT_ENTRIES)
        return list(wanted.values())[-limit:], len(wanted)


class PlaywrightTraffic(Traffic):
    def __init__(self, page: PlaywrightPage) -> None:
        super().__init__()
        self._page = page
        self._by_request: dict[Request, Exchange] = {}
        page.native.on("request", self._began)
        page.native.on("response", self._answered)
        page.native.on("requestfinished", self._ended)
        page.native.on("requestfailed", self._ended)

    def _began(self, request: Request) -> None:
        if request.url.startswith("data:"):
            return
        self.seen += 1
        sent = request.post_data_buffer
        self._by_request[request] = exchange = Exchange(
            self.seen,
            request.method,
            request.url[:EXCHANGE_URL_CHARS],
            request.resource_type,
            time.time(),
            request.headers,
            sent.decode(errors="replace") if sent else None,
        )
        self.exchanges.append(exchange)
        if len(self._by_request) > KEPT_EXCHANGES:
            del self._by_request[next(iter(self._by_request))]

    def _answered(self, response: Response) -> None:
        if exchange := self._by_request.get(response.request):
            headers = exchange.response_headers = response.headers
            exchange.status, exchange.status_text = response.status, response.status_text
            exchange.mime = headers.get("content-type", "").partition(";")[0]
            exchange.size = int(length) if (length := headers.get("content-length", "")).isdecimal() else None

    def _ended(self, request: Request) -> None:
        if (exchange := self._by_request.get(request)) and exchange.ms is None:
            exchange.failure, exchange.ms = request.failure, max(0, round((time.time() - exchange.started) * 1000, 1))
            for listener in self.on_ended:
                listener(exchange)

    async def body(self, exchange: Exchange) -> bytes | None:
        request = next((request for request, known in self._by_request.items() if known is exchange), None)
        with contextlib.suppress(CloakError):
            if request and exchange.ms is not None and (response := await self._page.session.run(request.response())):
                return await self._page.session.run(response.body())
        return None


class PlaywrightRoutes(Routes):
    def __init__(self, page: PlaywrightPage) -> None:
        self.routes = []
        self._page = page

    async def replace(self, routes: list[Route]) -> None:
        had, self.routes, native = self.routes, routes, self._page.native
        if bool(routes) != bool(had):
            await self._page.session.run(
                native.route("**/*", self._answer) if routes else native.unroute("**/*", self._answer)
            )

    async def _answer(self, paused: NativeRoute) -> None:
        route = next((route for route in self.routes if url_matches(paused.request.url, route.pattern)), None)
        with contextlib.suppress(Error):  # The page no longer wants it.
            if route is None:
                await paused.fallback()
            elif route.body is None:
                await paused.abort("blockedbyclient")
            else:
                await paused.fulfill(status=route.status, content_type=route.content_type, body=route.body)


class PlaywrightCamera(Camera):
    """It takes screenshots in turn, and passes on those that differ."""

    def __init__(self, page: PlaywrightPage) -> None:
        self._page = page

    def watch(self, on_picture: Callable[[Picture], None]) -> Callable[[], None]:
        return functools.partial(_stop, background(self._poll_screenshots(on_picture)))

    async def _poll_screenshots(self, on_picture: Callable[[Picture], None]) -> None:
        page, last = self._page, b""
        while not page.ended:
            with contextlib.suppress(CloakError):  # A dialog or a navigation costs a frame.
                jpeg = await page.screenshot("jpeg", 80, None)
                if jpeg != last:
                    width, height = await page.session.in_document(page.native.evaluate("[innerWidth, innerHeight]"))
                    on_picture(Picture(last := jpeg, width, height))
            await asyncio.sleep(_PICTURE_SECONDS)


def _stop(task: asyncio.Task[None]) -> None:
    task.cancel()


class PlaywrightBlankPages(BlankPages):
    def __init__(self, browser: Driver) -> None:
        self._browser = browser

    @contextlib.asynccontextmanager
    async def blank_page(self, origin: str) -> AsyncIterator[Frame]:
        async with self._browser.internal_page() as page:
            assert isinstance(page, PlaywrightPage)
            yield await PlaywrightStubs(page).load(origin)


PAGE_FEATURES: FeatureFactories = {
    Console: PlaywrightConsole,
    Traffic: PlaywrightTraffic,
    Routes: PlaywrightRoutes,
    Camera: PlaywrightCamera,
}


keep_released_names(__name__)
