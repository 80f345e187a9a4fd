"""Jobs on the dashboard: schedules, the maps under way, and past runs."""

import contextlib
import heapq
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from cloakctl.client.dispatch import nested
from cloakctl.contract.call import Call
from cloakctl.contract.declare import Effect, Result, verb
from cloakctl.contract.params import Arg
from cloakctl.verbs.automation.entries import WorkflowName, library, skills
from registry.entries import Entry, EntryStore
from registry.errors import CloakError
from registry.runs import Runs

_SHOWN_RUNS = 30
_RUN_KEYS = ("stamp", "ts", "ok", "durationMs", "error", "rows", "profile", "profiles")


def jobs(call: Call) -> Result:
    from cloakctl.workflows.progress import running_maps

    schedules = [_with_failure(call, each) for each in nested(call, "schedule list")["schedules"]]
    return {"schedules": schedules, "maps": running_maps(call.home), "runs": _past_runs(call)}


def _with_failure(call: Call, schedule: Result) -> Result:
    from cloakctl.schedules.store import Schedules

    if schedule["lastOk"] is False:
        with contextlib.suppress(CloakError, OSError, IndexError):  # It has just been removed or replaced.
            stored = Schedules(call.home).current(schedule["name"])
            failure = {key: stored.runs[0].get(key) for key in ("error", "hint", "stamp")}
            return {**schedule, **failure, "failures": stored.failures, "workflow": stored.job.workflow}
    return schedule


def _used_entries(call: Call) -> Iterator[tuple[str, EntryStore, Entry]]:
    for store in (library(call), skills(call)):
        for name in store.names():
            with contextlib.suppress(CloakError, OSError):  # `doctor` reports a damaged one.
                if (entry := store.get(name)) and (last := Runs(store, entry).health()["lastRun"]):
                    yield last, store, entry


def _past_runs(call: Call) -> list[Result]:
    """The newest first, of all workflows and skills."""
    latest = heapq.nlargest(_SHOWN_RUNS, _used_entries(call), key=lambda each: each[0])
    stamps = ((stamp, store, entry) for _, store, entry in latest for stamp in Runs(store, entry).stamps())
    found = []
    for stamp, store, entry in heapq.nlargest(_SHOWN_RUNS, stamps, key=lambda each: each[0]):
        with contextlib.suppress(CloakError, OSError):
            run = Runs(store, entry).read(stamp)
            found.append({"kind": store.kind, "name": entry["name"], **{key: run.get(key) for key in _RUN_KEYS}})
    return found


@verb("dashboard-report", Effect.OPERATOR, hidden=True)
def report(call: Call, name: WorkflowName, run: Annotated[str, Arg("A run's stamp.")]) -> Result:
    with tempfile.TemporaryDirectory(prefix="cloakctl-report-") as folder:
        written = nested(call, "wf report", name=name, run=run, out=f"{folder}/report.html")
        return {"html": Path(written["path"]).read_text("utf-8")}
