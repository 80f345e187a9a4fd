"""Running a coroutine for a verb that runs in the caller."""

import asyncio
import contextlib
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, TypeVar

from cloakctl.client.cancel import raise_if_cancelled

Value = TypeVar("Value")
_POLL_SECONDS = 0.05


def run_async(work: Coroutine[Any, Any, Value], seconds: float) -> Value:
    """In a thread, since this one may have a loop already, as a notebook's does. It ends with the call."""
    with contextlib.closing(asyncio.new_event_loop()) as loop, ThreadPoolExecutor(1) as thread:
        task = loop.create_task(asyncio.wait_for(work, max(seconds, 0.001)))
        running = thread.submit(loop.run_until_complete, task)
        try:
            while not wait([running], _POLL_SECONDS).done:
                raise_if_cancelled()
        finally:
            loop.call_soon_threadsafe(task.cancel)
        return running.result()
