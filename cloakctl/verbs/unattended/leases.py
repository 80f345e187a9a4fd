"""The keeper's half of a scheduled run's end. It decides here, where no other call can come in between."""

import contextlib
from typing import Annotated

from cloakctl.contract.browser.keeper import Keeper
from cloakctl.contract.browser.sharing import Handoffs
from cloakctl.contract.call import Call
from cloakctl.contract.declare import Effect, Result, verb
from cloakctl.contract.params import Arg
from registry.errors import CloakError, Unsupported


def _handoff(keeper: Keeper) -> Handoffs | None:
    with contextlib.suppress(Unsupported):
        return handoffs if (handoffs := keeper.feature(Handoffs)).is_active else None
    return None


@verb("keeper end-lease", Effect.WRITES, hidden=True, keeps_awake=False)
async def keeper_end_lease(
    call: Call, keeper: Keeper, *, keep: Annotated[str | None, Arg("A tab that stays during a handoff.")] = None
) -> Result:
    await keeper.ready()
    waiting = bool(keep and _handoff(keeper))
    for tab in await keeper.tabs.listing():
        if tab["owner"] == call.caller.owner and not (waiting and tab["id"] == keep):
            with contextlib.suppress(CloakError):
                await keeper.tabs.close(call, tab["id"])
    return {"waiting": waiting}


@verb("keeper return", Effect.WRITES, hidden=True, keeps_awake=False)
async def keeper_return(keeper: Keeper) -> Result:
    await keeper.ready()
    if handoffs := _handoff(keeper):
        await handoffs.withdraw()
    if keeper.profile.opened_by_schedule.exists() and not _handoff(keeper):
        await keeper.stop(None)
    return {}
