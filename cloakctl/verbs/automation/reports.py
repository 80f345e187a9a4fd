"""`wf report`: a run as a page for people."""

from pathlib import Path
from typing import Annotated, TypedDict

from cloakctl.contract.call import Call
from cloakctl.contract.declare import Effect, verb
from cloakctl.contract.params import Arg, FileUse
from cloakctl.verbs.automation.entries import WorkflowName, library
from registry.errors import NotFound, Usage
from registry.files import write_bytes
from registry.hints import Hint, command
from registry.runs import Runs


class Reported(TypedDict):
    workflow: str
    stamp: str
    path: str
    bytes: int


@verb("wf report", Effect.FILES, text=lambda result: result["path"])
def wf_report(
    call: Call,
    name: WorkflowName,
    *,
    out: Annotated[Path, Arg("The .html file to write.", file=FileUse.WRITE)],
    run: Annotated[str | None, Arg("A run's stamp; by default the latest.")] = None,
    overwrite: Annotated[bool, Arg("Replace the file if it exists.")] = False,
) -> Reported:
    """Write a run or a map as one HTML file: its totals, and its failures by cause, with steps and screenshots."""
    from cloakctl.workflows.report import render

    if out.suffix.lower() not in (".html", ".htm"):
        raise Usage(f"A report is HTML, and {out.name} is not named so.", "End its name in .html.", field="out")
    runs = Runs(store := library(call), entry := store.require(name))
    if (stamp := next(iter(runs.stamps()), None) if run is None else run) is None:
        raise NotFound(f"{name!r} has not been run.", Hint("Run it with ", command("wf run", name=name), "."))
    record = runs.read(stamp, whole=True)
    for profile in filter(None, record.get("profiles", [record.get("profile")])):  # It shows their pages.
        call.gates.require_profile(profile)
    page = render(entry, runs, record, runs.failures(stamp)).encode()
    write_bytes(out, page, overwrite=overwrite)
    return {"workflow": name, "stamp": stamp, "path": str(out), "bytes": len(page)}
