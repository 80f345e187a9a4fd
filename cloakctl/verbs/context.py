"""Where a caller stands: what it may do, and which tab it is in."""

import contextlib
from typing import Annotated, Any, TypedDict

from cloakctl.contract.browser.instruments import KEPT_EXCHANGES
from cloakctl.contract.browser.keeper import MAX_TABS, Keeper, Windows
from cloakctl.contract.browser.page import Tab
from cloakctl.contract.call import Call
from cloakctl.contract.declare import Effect, verb
from cloakctl.contract.files import MAX_TEXT_BYTES
from cloakctl.contract.gates import Gate
from cloakctl.contract.options import OpenOptions
from cloakctl.contract.params import Arg
from cloakctl.contract.traits import CORE_TOOL
from cloakctl.contract.untrusted import Budget, PageResult
from cloakctl.engines.catalog import ABILITIES, default_engine, engine_named
from cloakctl.engines.remote import NOT_HELD_REMOTELY, remote_engine
from cloakctl.verbs.pages.transfers import MAX_TRANSFER_BYTES
from registry.compat import keep_released_names
from registry.errors import Unsupported


class Capabilities(TypedDict):
    profile: str | None
    engine: str
    remote: bool
    abilities: dict[str, bool]
    guarantees: dict[str, bool]
    notes: list[str]
    gates: dict[str, Any]
    limits: dict[str, int]


class Identified(PageResult):
    owner: str | None
    window: int | None
    targetId: str | None
    frame: str
    url: str


@verb("capabilities", Effect.READS, mcp=CORE_TOOL)
def capabilities(
    call: Call, profile: Annotated[str | None, Arg("The profile; without it, a new one.")] = None
) -> Capabilities:
    """Say what the engine can do, which promises hold on it, what this caller is allowed, and the limits."""
    options = OpenOptions.from_document(call.profile.options()) if profile else OpenOptions()
    engine = engine_named(options.engine) if options.engine else default_engine(call.home)
    remote, gates = bool(options.endpoint), call.gates
    abilities = remote_engine().abilities if remote else engine.abilities
    scopes = {name: value for name, value in gates.document().items() if name != "closed" and value is not None}
    return {
        "profile": profile,
        "engine": engine.name,
        "remote": remote,
        "abilities": {name: name in abilities for name in ABILITIES},
        "guarantees": dict.fromkeys(NOT_HELD_REMOTELY, not remote),
        "notes": list(NOT_HELD_REMOTELY.values()) if remote else [],
        "gates": {**{gate.value: gate not in gates.closed for gate in Gate}, **scopes},
        "limits": {
            "pageTextBytes": Budget.max_bytes,
            "transferBytes": MAX_TRANSFER_BYTES,
            "inputBytes": MAX_TEXT_BYTES,
            "tabs": MAX_TABS,
            "requestsKept": KEPT_EXCHANGES,
        },
    }


@verb("identify", Effect.READS, queued=False, recorded=False)
async def identify(call: Call, keeper: Keeper, tab: Tab) -> Identified:
    """Say which profile, window, tab and frame this caller's verbs go to."""
    info, window = keeper.tabs.current(call, tab.id), None
    with contextlib.suppress(Unsupported):
        window = await keeper.feature(Windows).window_of(str(info["targetId"]))
    frame = next((each["id"] for each in tab.frames() if each["selected"] and each["parent"]), "main")
    return {
        "owner": call.caller.owner,
        "window": window,
        "targetId": info["targetId"],
        "frame": frame,
        "url": info["url"],
    }


keep_released_names(__name__)
