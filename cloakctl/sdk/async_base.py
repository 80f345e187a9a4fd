"""What the generated coroutines stand on: each call runs in a thread, and is cancelled with its task."""

import asyncio
import contextlib
import contextvars
import functools
import os
import resource
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Self

import cloakctl.client.remote.client  # noqa: F401  Or a constructor would load it, and `ssl`, on the event loop.
from cloakctl.client.cancel import Cancellation, raise_if_cancelled
from cloakctl.sdk.base import Dispatcher

MAX_CALLS = 512
_UNWIND_SECONDS = 0.5


@functools.cache
def _threads() -> ThreadPoolExecutor:
    """Not the loop's own few, which long waits would use up. Each call holds a socket, so leave room for others."""
    open_files = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return ThreadPoolExecutor(min(MAX_CALLS, open_files // 2) if open_files > 0 else MAX_CALLS, "cloakctl.aio")


@functools.cache
def _starter() -> ThreadPoolExecutor:
    """Starting a thread blocks until it runs. For hundreds at once, that would stall the event loop."""
    return ThreadPoolExecutor(1, "cloakctl.aio.starter")


os.register_at_fork(after_in_child=_threads.cache_clear)
os.register_at_fork(after_in_child=_starter.cache_clear)


class AsyncSdkBase(Dispatcher):
    _call_prefix = "await cloakctl.aio"

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        """The browser stays up; only `close` ends it."""

    async def _call(self, verb: str, args: dict[str, Any]) -> Any:
        request, cancellation = self._request(verb, args), Cancellation()
        context = contextvars.copy_context()

        def run() -> Any:
            with cancellation:
                raise_if_cancelled()
                return self._dispatch(request)

        try:
            call = await asyncio.wrap_future(_starter().submit(lambda: _threads().submit(context.run, run)))
            try:
                return await asyncio.wrap_future(call)
            except asyncio.CancelledError:
                cancellation.cancel()
                await _unwound(call)
                raise
        finally:
            cancellation.cancel()


async def _unwound(call: Future[Any]) -> None:
    """So that the task's next call finds a run's process gone. A thread that needs longer finishes by itself."""
    with contextlib.suppress(Exception):  # Nobody wants its error now.
        if not call.cancelled():
            await asyncio.wait_for(asyncio.wrap_future(call), _UNWIND_SECONDS)
