"""The interfaces between the bridge and the keeper."""

from collections.abc import Awaitable, Callable
from typing import Any, Protocol

Message = dict[str, Any]


class GuestChannel(Protocol):
    """Sends messages to one guest."""

    def send(self, data: bytes, first: Callable[[], Awaitable[object]] | None = None) -> None:
        """Never blocks. `first` is awaited just before the message goes out."""

    def check_alive(self) -> None:
        """The browser is waiting for this guest, which is disconnected if it does not answer a ping."""

    def disconnect(self, reason: str) -> None: ...


class GuestConnection(Protocol):
    def receive(self, data: bytes) -> None: ...

    def leave(self) -> None: ...


class SharedBrowser(Protocol):
    """A live browser that takes guests. Its methods may raise `CloakError`."""

    async def accept(self, channel: GuestChannel, page: str | None, only_page: str | None) -> GuestConnection:
        """With `page`, the guest connects to that page's target. With `only_page`, it observes that page."""

    async def version(self) -> Message: ...

    def pages(self) -> list[Message]:
        """`id`, `title` and `url` of each page that guests may see."""


class LiveViewSource(Protocol):
    """What the live view shows and controls. Coordinates are fractions of the image's size."""

    ended: str | None

    def state(self) -> Message: ...

    def watch(self, on_jpeg: Callable[[bytes], None]) -> Callable[[], None]: ...

    async def pointer(self, x: float, y: float, button: int | None, down: bool, count: int) -> None: ...

    async def wheel(self, x: float, y: float, dx: float, dy: float) -> None: ...

    async def key(self, name: str, down: bool) -> None: ...

    async def paste(self, text: str) -> None: ...

    async def go(self, to: str | int) -> None: ...

    async def tab(self, action: str, which: str) -> None: ...

    async def answer(self, accept: bool, text: str) -> None: ...

    async def finish(self, reason: str) -> None: ...
