"""The keeper's record of the runs and batches under way: the tabs that each holds, and what a run has sent."""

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
class TrafficCursor:
    """How far a run has got through one tab's requests."""

    url: str
    counted: int  # Those up to this one have been counted as sent, or as a page's own loading.
    claimed: int  # Those up to this one cannot vouch for a later step.
    messages: int
    is_driven: bool = False  # Whether input has gone to the page since the run last loaded one.


@dataclass
class ActiveRun:
    name: str
    process: ProcessId
    expires: float
    sent: bool
    start: tuple[str, str | None] | None = None  # Its first tab, and the page that it needs to find there.
    tabs: set[str] = field(default_factory=set)
    cursors: dict[Traffic, TrafficCursor] = field(default_factory=dict)

    @property
    def is_over(self) -> bool:
        return time.monotonic() > self.expires or not self.process.alive

    def cursor(self, traffic: Traffic, url: str) -> TrafficCursor:
        return self.cursors.setdefault(traffic, TrafficCursor(url, traffic.seen, traffic.seen, traffic.socket_messages))

    def count_requests(self) -> None:
        for traffic, cursor in self.cursors.items():
            if cursor.is_driven and not self.sent:
                writes = writes_after(traffic, cursor.counted)
                is_cut = traffic.seen - cursor.counted > len(traffic.exchanges)
                self.sent = is_cut or traffic.socket_messages > cursor.messages
                self.sent |= any(not is_telemetry(each, cursor.url) for each in writes)
            cursor.counted, cursor.messages = traffic.seen, traffic.socket_messages

    @contextlib.contextmanager
    def not_counting(self) -> Iterator[None]:
        """Around signing in, whose requests are not the run's."""
        self.count_requests()
        for cursor in self.cursors.values():
            cursor.is_driven = False
        try:
            yield
        finally:
            for traffic, cursor in self.cursors.items():
                cursor.counted = cursor.claimed = traffic.seen

    @contextlib.contextmanager
    def counting(self, call: Call, tab: Tab) -> Iterator[None]:
        """Around one step. Where its requests cannot be seen, input counts as sent."""
        self.count_requests()
        traffic, loads = traffic_of(tab), call.verb.goes_to_url(call.args)
        drives = call.mutates and not loads
        if traffic and call.mutates:
            cursor = self.cursor(traffic, tab.url)
            cursor.url, cursor.is_driven = tab.url, drives
        try:
            yield
        finally:
            self.count_requests()
            if traffic in self.cursors and call.mutates and (loads or not call.step or call.step.expect is None):
                self.cursors[traffic].claimed = traffic.seen
            self.sent |= drives and call.began_acting and (not traffic or call.verb.loads is Loads.RESPONSE)


_runs: dict[str, ActiveRun] = {}
_batches: dict[str, Call] = {}  # By the tab that each holds.


def run_of(call: Call) -> ActiveRun | None:
    return _runs.get(call.caller.run or "") if call.step else None


def end_run(run_id: str) -> bool | None:
    """Returns whether the run sent anything, or None if this keeper has not seen it."""
    if not (run := _runs.pop(run_id, None)):
        return None
    run.count_requests()
    return run.sent


def _register(run_id: str, step: RunStep) -> ActiveRun:
    if run_id not in _runs:
        for other in [key for key, run in _runs.items() if run.is_over]:
            del _runs[other]
        # What it did under a keeper that has since died is not known.
        expires = time.monotonic() + step.seconds_left + _OVERTIME_SECONDS
        _runs[run_id] = ActiveRun(step.name, ProcessId.of(step.pid), expires, sent=step.has_acted)
    return _runs[run_id]


def _holder(tab: str, besides: str | None) -> ActiveRun | None:
    return next((run for key, run in _runs.items() if key != besides and tab in run.tabs and not run.is_over), None)


def end_batch(batch: Call) -> None:
    for tab in [tab for tab, holder in _batches.items() if holder is batch]:
        del _batches[tab]


def _waits_for_batch(call: Call, tab: str) -> bool:
    """A sign-in never does, as the batch may be waiting for it."""
    return _batches.get(tab) not in (None, call.batch) and not call.caller.is_signing_in


def _busy(tab: str, keeper: Keeper, run: ActiveRun | None) -> TabBusy:
    new_tab = command("tabs", profile=keeper.profile.name, action="new")
    hint = Hint("Wait for it to end, or use another tab: ", new_tab, ".")
    if not run:
        return TabBusy(f"A batch holds tab {tab}, so nothing was done.", hint)
    return TabBusy(f"A run of {run.name!r} holds tab {tab}, so nothing was done.", hint, run=run.name)


def _patience(call: Call) -> float:
    """A batch that holds a tab already gets only its command's time, as the other may be waiting for that tab."""
    if call.step:
        return call.step.seconds_left / 2
    return (call.batch if call.batch and call.batch not in _batches.values() else call).remaining() / 2


async def wait_for_tab(call: Call, keeper: Keeper) -> None:
    """A run or a batch waits for its tab, off its step's clock, and then keeps it.

    Other calls may look. To act, they wait for a batch, and are refused by a run.
    """
    step, run_id = call.step, call.caller.run
    run = _register(run_id, step) if step and run_id else None
    acts = call.mutates and call.verb.queued
    if call.verb.scope is not Scope.TAB or not (run or call.holds_tab or (acts and (_runs or _batches))):
        return
    if call.holds_tab and "tab" not in call.args and _batches.get(call.caller.tab or "") is call.batch:
        return
    async with asyncio.timeout(call.remaining()):
        await keeper.ready()
    tab, began, patience = keeper.tabs.current(call)["id"], time.monotonic(), _patience(call)
    if run and tab in run.tabs:
        return
    while (holder := _holder(tab, run_id)) or _waits_for_batch(call, tab):
        if holder and not step and not acts:
            return
        if (holder and not step) or time.monotonic() - began >= patience:
            raise _busy(tab, keeper, holder)
        call.caller = replace(call.caller, tab=tab)  # Another tab may be the active one by then.
        await asyncio.sleep(_POLL_SECONDS)
        keeper.admit(call)
    if step or call.batch:
        call.started += time.monotonic() - began
    if run:
        run.tabs.add(tab)
    elif call.batch and call.holds_tab:
        _batches.setdefault(tab, call.batch)
