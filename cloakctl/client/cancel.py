"""Cancel a blocking call from another thread. Hanging up is what tells the keeper to stop."""

import _socket
import contextlib
import contextvars
import threading
from collections.abc import Callable, Iterator

from registry.errors import Interrupted

_current: contextvars.ContextVar["Cancellation | None"] = contextvars.ContextVar("cancellation", default=None)


class Cancellation:
    """Enter it around `dispatch`, and call `cancel` from anywhere."""

    def __init__(self) -> None:
        self.cancelled = False
        self._lock = threading.Lock()
        self._stoppers: list[Callable[[], object]] = []

    def __enter__(self) -> "Cancellation":
        self._token = _current.set(self)
        return self

    def __exit__(self, *_: object) -> None:
        _current.reset(self._token)

    def cancel(self) -> None:
        with self._lock:
            self.cancelled = True
            for stop in self._stoppers:
                with contextlib.suppress(OSError):
                    stop()

    @contextlib.contextmanager
    def running(self, stop: Callable[[], object]) -> Iterator[None]:
        with self._lock:
            if self.cancelled:
                raise _interrupted()
            self._stoppers.append(stop)
        try:
            yield
        finally:
            with self._lock:
                self._stoppers.remove(stop)


def _interrupted() -> Interrupted:
    return Interrupted("The call was cancelled.", "Run it again if it is still wanted.")


def was_cancelled() -> bool:
    cancellation = _current.get()
    return bool(cancellation and cancellation.cancelled)


def raise_if_cancelled() -> None:
    """For a loop that waits in the caller, where no hanging up would end it."""
    if was_cancelled():
        raise _interrupted()


def shielded() -> Cancellation:
    """Enter it around cleanup, which a cancelled call must still do."""
    return Cancellation()


def on_cancel(stop: Callable[[], object]) -> contextlib.AbstractContextManager[None]:
    """Call `stop` if the present call is cancelled while the block runs."""
    cancellation = _current.get()
    return cancellation.running(stop) if cancellation else contextlib.nullcontext()


def cancellable(connection: _socket.socket) -> contextlib.AbstractContextManager[None]:
    return on_cancel(lambda: connection.shutdown(_socket.SHUT_RDWR))
