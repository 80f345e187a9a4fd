"""Chromium's storage process can die, and lose a login while the browser seems well."""

import asyncio
import contextlib
import logging
import os
from typing import TYPE_CHECKING

from keeper.base.guard import GuardedProcess
from registry.errors import CloakError

if TYPE_CHECKING:
    from keeper.drivers.cdp.browser import CdpBrowser

log = logging.getLogger(__name__)

_STORAGE_SERVICE = "storage.mojom.StorageService"
_LOOKS, _LOOK_SECONDS = 50, 0.1  # It may be slow to start.


async def end_with_storage_service(browser: "CdpBrowser", process: GuardedProcess) -> None:
    """Chromium would replace that process and go on without its unwritten localStorage, which looks like a logout."""
    with contextlib.suppress(CloakError, OSError):
        if hasattr(os, "pidfd_open") and (pid := await _find_service(browser, process)):
            await _exit_of(pid)
            await browser.ping()  # One that is quitting has ended the service itself, and never answers.
            log.warning("the browser's storage service is gone")
            process.kill()


async def _find_service(browser: "CdpBrowser", process: GuardedProcess) -> int | None:
    for _ in range(_LOOKS):
        listed = await browser.root.send("SystemInfo.getProcessInfo")
        pids: dict[str, int] = {one["type"]: one["id"] for one in listed["processInfo"]}
        if pids.get("browser") == process.pid and _STORAGE_SERVICE in pids:  # In a container, its ids are not ours.
            return pids[_STORAGE_SERVICE]
        await asyncio.sleep(_LOOK_SECONDS)
    return None


async def _exit_of(pid: int) -> None:
    loop, exited = asyncio.get_running_loop(), asyncio.Event()
    with contextlib.ExitStack() as stack:
        descriptor = os.pidfd_open(pid)
        stack.callback(os.close, descriptor)
        loop.add_reader(descriptor, exited.set)
        stack.callback(loop.remove_reader, descriptor)
        await exited.wait()
