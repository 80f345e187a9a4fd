"""Running schedules: one by name, or all that are due."""

from typing import Annotated, Any, NotRequired, TypedDict, cast

from cloakctl.contract.call import Call
from cloakctl.contract.declare import Effect, Result, verb
from cloakctl.contract.params import Arg
from cloakctl.contract.traits import McpTool
from cloakctl.syntax.layout import layout, table
from cloakctl.verbs.automation.entries import UNTRUSTED
from cloakctl.verbs.unattended.schedules import RUN_COLUMNS, ScheduleName, allowed_schedule
from registry.errors import ProfileBusy
from registry.hints import Hint, command

_DELIVERY_SECONDS = 3.0


class ScheduleRan(TypedDict, total=False):
    name: str
    ok: bool
    at: str
    durationMs: int
    error: str
    code: str
    hint: str
    rows: dict[str, int]
    out: str
    stamp: str


class Ticked(TypedDict):
    ran: list[dict[str, Any]]
    problems: NotRequired[list[dict[str, Any]]]


def _ran_text(result: Result) -> str:
    return layout({key: value for key, value in result.items() if key != "trigger"})


@verb("schedule run", Effect.WRITES, timeout=30 * 86400, text=_ran_text, mcp=McpTool(core=False, open_world=True))
def schedule_run(call: Call, name: ScheduleName) -> ScheduleRan:
    """Run a schedule now, as a tick would, and wait for it. It may be paused."""
    from cloakctl.notifications.outbox import wait_for_delivery
    from cloakctl.schedules.ticker import Ticker

    job = allowed_schedule(call, name).job
    for given in filter(None, (job.inputs, job.out)):  # Now, or the refusal would count as a failed run.
        call.gates.require_path(str(job.path(given, None)), call.home)
    with Ticker(call.home) as ticker:
        if not ticker.start(name, manual=True, gates=call.gates):
            hint = Hint("Wait until ", command("schedule show", name=name), " says that it has ended.")
            raise ProfileBusy(f"Schedule {name!r} is running, and its runs never overlap.", hint)
        ticker.wait(until=lambda: call.was_cancelled() or call.remaining() <= 0)
    wait_for_delivery(call.home, _DELIVERY_SECONDS)
    return cast(ScheduleRan, {**ticker.ran[0], **UNTRUSTED})


def _ticked_text(result: Result) -> str:
    """Nothing for an idle tick, which a timer would log each minute."""
    rows = [{key: run.get(key) for key in ("name", *RUN_COLUMNS[1:])} for run in result["ran"]]
    rows += ({"name": each["name"], "ok": False, "error": each["error"]} for each in result.get("problems", ()))
    return "\n".join(table(rows)) if rows else ""


@verb("schedule tick", Effect.OPERATOR, timeout=30 * 86400, text=_ticked_text)
def schedule_tick(
    call: Call, *, until_idle: Annotated[bool, Arg("While it waits, also start what becomes due.")] = False
) -> Ticked:
    """Run the schedules that are due, side by side, and wait for them. A timer calls it each minute.

    It exits with 0 even if a run fails: `ran` has each outcome.
    """
    from cloakctl.notifications.outbox import wait_for_delivery
    from cloakctl.schedules.ticker import Ticker

    with Ticker(call.home) as ticker:
        ticker.tick()
        ticker.wait(until=lambda: call.was_cancelled() or call.remaining() <= 0, keep_ticking=until_idle)
    wait_for_delivery(call.home, _DELIVERY_SECONDS)
    ticked: Ticked = {"ran": sorted(ticker.ran, key=lambda run: str(run["name"]))}
    return {**ticked, "problems": list(ticker.problems.values())} if ticker.problems else ticked
