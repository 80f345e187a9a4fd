"""The keeper's record of the runs under way: the tabs that each holds, and whether it has sent anything."""

import asyncio
import contextlib
import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from cloakctl.contract.browser.instruments import Traffic
from cloakctl.contract.browser.keeper import Keeper
from cloakctl.contract.browser.page import Tab
from cloakctl.contract.call import Call
from cloakctl.contract.declare import Scope
from cloakctl.contract.request import RunStep
from cloakctl.contract.traits import Loads
from cloakctl.skills.writes import is_telemetry, traffic_of, writes_after
from registry.errors import TabBusy
from registry.hints import Hint, command
from registry.processes import ProcessId

_POLL_SECONDS = 0.05
_OVERTIME_SECONDS = 30  # A run whose caller never lets go loses its tabs this long after its deadline.


@dataclass
class Trail:
    """How far a run has got through one tab's requests."""

    url: str
    counted: int  # Those up to this one have been counted as sent, or as a page's own loading.
    claimed: int  # Those up to this one cannot vouch for a later step.
    messages: int
    is_driven: bool = False  # Whether input has gone to the page since the run last loaded one.


@dataclass
class Run:
    name: str
    process: ProcessId
    expires: float
    sent: bool
    tabs: set[str] = field(default_factory=set)
    trails: dict[Traffic, Trail] = field(default_factory=dict)

    @property
    def is_over(self) -> bool:
        return time.monotonic() > self.expires or not self.process.alive

    def trail(self, traffic: Traffic, url: str) -> Trail:
        return self.trails.setdefault(traffic, Trail(url, traffic.seen, traffic.seen, traffic.socket_messages))

    def count_requests(self) -> None:
        for traffic, trail in self.trails.items():
            if trail.is_driven and not self.sent:
                writes = writes_after(traffic, trail.counted)
                is_cut = traffic.seen - trail.counted > len(traffic.exchanges)
                self.sent = is_cut or traffic.socket_messages > trail.messages
                self.sent |= any(not is_telemetry(each, trail.url) for each in writes)
            trail.counted, trail.messages = traffic.seen, traffic.socket_messages

    @contextlib.contextmanager
    def counting(self, call: Call, tab: Tab) -> Iterator[None]:
        """Around one step. Where its requests cannot be seen, input counts as sent."""
        self.count_requests()
        traffic, loads = traffic_of(tab), call.verb.goes_to_url(call.args)
        drives = call.mutates and not loads
        if traffic and call.mutates:
            trail = self.trail(traffic, tab.url)
            trail.url, trail.is_driven = tab.url, drives
        try:
            yield
        finally:
            self.count_requests()
            if traffic in self.trails and call.mutates and (loads or not call.step or call.step.expect is None):
                self.trails[traffic].claimed = traffic.seen
            self.sent |= drives and call.began_acting and (not traffic or call.verb.loads is Loads.RESPONSE)


_runs: dict[str, Run] = {}


def run_of(call: Call) -> Run | None:
    return _runs.get(call.caller.run or "") if call.step else None


def let_go(run_id: str) -> bool | None:
    """Returns whether the run sent anything, or None if this keeper has not seen it."""
    if not (run := _runs.pop(run_id, None)):
        return None
    run.count_requests()
    return run.sent


def _enrol(run_id: str, step: RunStep) -> Run:
    if run_id not in _runs:
        for other in [key for key, run in _runs.items() if run.is_over]:
            del _runs[other]
        # What it did under a keeper that has since died is not known.
        expires = time.monotonic() + step.seconds_left + _OVERTIME_SECONDS
        _runs[run_id] = Run(step.name, ProcessId.of(step.pid), expires, sent=step.has_acted)
    return _runs[run_id]


def _holder(tab: str, besides: str | None) -> Run | None:
    return next((run for key, run in _runs.items() if key != besides and tab in run.tabs and not run.is_over), None)


async def take_turn(call: Call, keeper: Keeper) -> None:
    """A run's step waits for its tab, off its own clock, and then keeps it. Other calls may only look."""
    step, run_id = call.step, call.caller.run
    run = _enrol(run_id, step) if step and run_id else None
    if call.verb.scope is not Scope.TAB or not (run or (_runs and call.mutates and call.verb.queued)):
        return
    async with asyncio.timeout(call.remaining()):
        await keeper.ready()
    tab, began = keeper.tabs.current(call)["id"], time.monotonic()
    if run and tab in run.tabs:
        return
    while holder := _holder(tab, run_id):
        if not step or time.monotonic() - began >= step.seconds_left / 2:
            hint = Hint(
                "Wait for it to end, or use another tab: ",
                command("tabs", profile=keeper.profile.name, action="new"),
                ".",
            )
            raise TabBusy(f"A run of {holder.name!r} holds tab {tab}, so nothing was done.", hint, run=holder.name)
        call.caller = replace(call.caller, tab=tab)  # Another tab may be the active one by then.
        await asyncio.sleep(_POLL_SECONDS)
        keeper.admit(call)
    call.started += time.monotonic() - began
    if run:
        run.tabs.add(tab)
