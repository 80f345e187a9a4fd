"""What some drivers can do to a tab, beyond reading it and sending input."""

import fnmatch
from abc import abstractmethod
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, NotRequired, TypedDict

from cloakctl.contract.browser.page import TabFeature

KEPT_EXCHANGES = 500


def url_matches(url: str, pattern: str) -> bool:
    """Part of the URL, or a pattern for all of it with `*`. Case is ignored."""
    url, pattern = url.casefold(), pattern.casefold()
    return pattern in url or fnmatch.fnmatchcase(url, pattern.replace("[", "[[]").replace("?", "[?]"))


class ConsoleEntry(TypedDict):
    level: str  # debug, log, info, warning or error.
    text: str
    ts: float
    source: NotRequired[str]


class Console(TabFeature):
    ability = "console"

    @abstractmethod
    async def entries(self, *, errors_only: bool, clear: bool, limit: int) -> tuple[list[ConsoleEntry], int]:
        """The newest entries of the present page, oldest first, and how many there are in all."""


@dataclass(eq=False)
class Exchange:
    """One request and its response. Each hop of a redirect is one."""

    id: int
    method: str
    url: str
    kind: str
    started: float
    request_headers: dict[str, str]  # Repeated headers are joined by newlines.
    request_body: str | None = None
    status: int | None = None
    status_text: str = ""
    response_headers: dict[str, str] = field(default_factory=dict)
    mime: str = ""
    protocol: str = ""
    size: int | None = None
    ms: float | None = None  # None until it has ended.
    failure: str | None = None


class Traffic(TabFeature):
    ability = "network"

    def __init__(self) -> None:
        self.exchanges: deque[Exchange] = deque(maxlen=KEPT_EXCHANGES)
        self.seen = 0
        self.socket_messages = 0  # How many the page has sent over WebSockets.
        self.on_ended: list[Callable[[Exchange], None]] = []

    @abstractmethod
    async def body(self, exchange: Exchange) -> bytes | None:
        """None once the browser has let go of it."""

    def awaits_body(self, exchange: Exchange) -> bool:
        return exchange.ms is None


@dataclass(frozen=True)
class Route:
    pattern: str
    body: str | None  # None aborts the request.
    status: int
    content_type: str


class Routes(TabFeature):
    ability = "routes"
    routes: list[Route]

    @abstractmethod
    async def replace(self, routes: list[Route]) -> None:
        """The first that matches a request answers it."""


class InitScripts(TabFeature):
    ability = "inject"

    @abstractmethod
    async def add(self, source: str) -> int:
        """Run it in each later document, before the page's own scripts. Returns how many there now are."""

    @abstractmethod
    async def clear(self) -> None: ...


@dataclass(frozen=True)
class Device:
    width: int
    height: int
    scale: float
    user_agent: str  # `{major}` stands for the browser's version.
    platform: str
    model: str = ""


@dataclass(frozen=True)
class Emulated:
    viewport: tuple[int, int] | None = None
    device: str | None = None
    geo: tuple[float, float] | None = None
    offline: bool = False
    color_scheme: str | None = None


class Emulator(TabFeature):
    ability = "emulate"
    current: Emulated

    @abstractmethod
    async def apply(self, wanted: Emulated) -> None: ...


class Printer(TabFeature):
    ability = "pdf"

    @abstractmethod
    async def pdf(self, *, landscape: bool, background: bool, paper: Literal["letter", "a4"]) -> bytes: ...


@dataclass(frozen=True)
class Picture:
    jpeg: bytes
    width: float  # Of the viewport, in CSS pixels.
    height: float


class Camera(TabFeature):
    ability = "screencast"

    @abstractmethod
    def watch(self, on_picture: Callable[[Picture], None]) -> Callable[[], None]:
        """Call back now and whenever the page looks different. Returns how to stop."""
