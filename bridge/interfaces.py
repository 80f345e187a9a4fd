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


class Viewer(Protocol):
    """One open page of the live view."""

    id: str  # It stays the same when the page reconnects.

    def show(self, jpeg: bytes) -> None: ...

    def tell(self, message: Message) -> None: ...

    def disconnect(self) -> None: ...


class LiveViewControls(Protocol):
    """What a person can do in the live view. Coordinates are fractions of the picture's size."""

    def input_from(self, viewer: Viewer) -> None:
        """Whatever the page copies next is for this viewer."""

    async def pointer(self, x: float, y: float, button: int | None, down: bool, count: int) -> None: ...

    async def wheel(self, x: float, y: float, dx: float, dy: float) -> None: ...

    async def key(self, name: str, down: bool) -> None: ...

    async def type(self, text: str) -> None: ...

    async def paste(self, text: str) -> None: ...

    async def copy(self) -> str: ...

    async def go(self, to: str | int) -> None: ...

    async def tab(self, action: str, which: str) -> None: ...

    async def answer(self, accept: bool, text: str) -> None:
        """Answer the page's own dialog."""

    async def reply(self, prompt: int, values: list[str] | None) -> None:
        """Answer what the view asks in the browser's place. None cancels."""

    async def begin_upload(self, prompt: int) -> None:
        """Forget the files that an earlier try has sent."""

    async def upload(self, prompt: int, index: int, name: str, data: bytes) -> None:
        """The next part of a file for a file chooser."""

    async def download(self, download: int, offset: int) -> bytes:
        """A part of a downloaded file. It is empty at the end."""

    async def fit(self, size: tuple[int, int] | None) -> None: ...

    async def locate_fields(self) -> None:
        """From now on, the state says where the text fields are."""

    async def finish(self) -> None: ...


class LiveViewSource(Protocol):
    """What one link shows."""

    @property
    def ended(self) -> str | None: ...

    @property
    def controls(self) -> LiveViewControls | None:
        """None for a link that only watches."""

    def state(self) -> Message: ...

    def join(self, viewer: Viewer) -> Callable[[], None]:
        """Returns how to leave."""
