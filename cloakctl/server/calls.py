"""The blocking dispatcher, called from a server's event loop."""

import functools
from collections.abc import Callable
from typing import TypeVar

import anyio
import anyio.to_thread

from cloakctl.client.cancel import Cancellation

Value = TypeVar("Value")
MAX_CALLS = 256


@functools.cache
def _threads() -> anyio.CapacityLimiter:
    """More than anyio's 40, so that long waits on some profiles do not hold up a `close`."""
    return anyio.CapacityLimiter(MAX_CALLS)


async def in_thread(work: Callable[[], Value]) -> Value:
    """Cancelling the task stops the calls that `work` has dispatched."""
    cancellation = Cancellation()

    def run() -> Value | Exception:
        try:
            with cancellation:
                return work()
        except Exception as error:  # If an abandoned call raised as the loop stops, asyncio would print a traceback.
            return error

    try:
        outcome = await anyio.to_thread.run_sync(run, abandon_on_cancel=True, limiter=_threads())
    except anyio.get_cancelled_exc_class():
        cancellation.cancel()
        raise
    if isinstance(outcome, Exception):
        raise outcome
    return outcome
