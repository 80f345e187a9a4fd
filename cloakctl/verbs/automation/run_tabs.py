"""The keeper's half of a run's tabs: held ones are let go, and owned ones are closed however the runner ends."""

import base64
import contextlib
from typing import Annotated, Any

from cloakctl.contract.browser.keeper import Keeper
from cloakctl.contract.call import Call
from cloakctl.contract.declare import Effect, Result, verb
from cloakctl.contract.params import Arg
from cloakctl.contract.secrets import scrub_url
from registry.errors import CloakError
from registry.processes import ProcessId

_POLL_SECONDS = 0.25
_JPEG_QUALITY = 60
_watches: dict[str | None, Any] = {}  # By owner. The event loop holds tasks only weakly.


@verb("keeper end-run", Effect.WRITES, hidden=True)
async def keeper_end_run(call: Call, keeper: Keeper) -> Result:
    from cloakctl.skills.active_runs import end_run

    return {"sent": end_run(call.caller.run or "")}


@verb("keeper masked-screenshot", Effect.READS, hidden=True, queued=False)
async def keeper_masked_screenshot(call: Call, keeper: Keeper) -> Result:
    async with keeper.tabs.hold(call) as tab:
        image = tab.can("layout") and not tab.dialog and await tab.masked_screenshot(_JPEG_QUALITY)
        return {"jpeg": base64.b64encode(image).decode(), "url": scrub_url(tab.url)} if image else {}


@verb("keeper close-owned", Effect.WRITES, hidden=True)
async def keeper_close_owned(call: Call, keeper: Keeper) -> Result:
    await keeper.ready()
    for tab in await keeper.tabs.listing():
        if tab["owner"] and tab["owner"] == call.caller.owner:
            with contextlib.suppress(CloakError):
                await keeper.tabs.close(call, tab["id"])
    return {}


@verb("keeper watch-runner", Effect.WRITES, hidden=True)
async def keeper_watch_runner(call: Call, keeper: Keeper, *, pid: Annotated[int, Arg("The runner.", min=1)]) -> Result:
    import asyncio

    runner, owner = ProcessId.of(pid), call.caller.owner

    async def watch() -> None:
        while runner.alive:
            await asyncio.sleep(_POLL_SECONDS)
        with contextlib.suppress(CloakError):
            await keeper_close_owned(call, keeper)
        del _watches[owner]

    if owner not in _watches:
        _watches[owner] = asyncio.create_task(watch())
    return {}
