"""Waiting on conditions, and background tasks."""

import asyncio
import logging
import time
from collections.abc import Callable, Coroutine
from typing import Any

from registry.errors import CloakError

log = logging.getLogger(__name__)
_running: set[asyncio.Task[Any]] = set()


def background(work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
    task = asyncio.get_running_loop().create_task(work)
    _running.add(task)
    task.add_done_callback(_finished)
    return task


def _finished(task: asyncio.Task[Any]) -> None:
    _running.discard(task)
    if not task.cancelled() and (error := task.exception()):
        if isinstance(error, CloakError):
            log.debug("background work ended: %s", error)
        else:
            log.error("background work failed", exc_info=error)


class Throttled:
    """Runs work soon after it is asked for, one run at a time. The pause after a run grows with its CPU time."""

    _REST_FACTOR, _LONGEST_REST = 3, 1.0

    def __init__(self, work: Callable[[], Coroutine[Any, Any, None]]) -> None:
        self._work = work
        self._asked = False
        self._task: asyncio.Task[None] | None = None

    def __call__(self) -> None:
        self._asked = True
        if not self._task or self._task.done():
            self._task = background(self._run())

    def cancel(self) -> None:
        if self._task:
            self._task.cancel()
        self._task = None

    async def _run(self) -> None:
        while self._asked:
            self._asked, began = False, time.thread_time()
            await self._work()
            await asyncio.sleep(min((time.thread_time() - began) * self._REST_FACTOR, self._LONGEST_REST))


class Signal:
    """Fired whenever some state changes."""

    def __init__(self) -> None:
        self._waiters: set[asyncio.Future[None]] = set()

    def fire(self) -> None:
        for waiter in self._waiters:
            if not waiter.done():
                waiter.set_result(None)

    async def next(self) -> None:
        waiter = asyncio.get_running_loop().create_future()
        self._waiters.add(waiter)
        try:
            await waiter
        finally:
            self._waiters.discard(waiter)

    async def until(self, condition: Callable[[], object], seconds: float | None = None) -> bool:
        """Return whether the condition came true in time."""
        if condition():  # A timeout costs more than most conditions do.
            return True
        try:
            async with asyncio.timeout(seconds):
                while not condition():
                    await self.next()
        except TimeoutError:
            return False
        return True
