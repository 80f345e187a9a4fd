"""`wf map`: one workflow over many rows."""

import os
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NotRequired, TypedDict, cast

from cloakctl.core.call import Call
from cloakctl.core.declare import Effect, verb
from cloakctl.core.gates import Gate
from cloakctl.core.params import Arg, FileUse
from cloakctl.verbs.automation.entries import WorkflowName, keep_run, library
from cloakctl.verbs.automation.workflows import InputDocument, InputPairs
from registry.errors import Interrupted, Network, NoProfile, Usage
from registry.home import check_name
from registry.profiles import Profile
from registry.runs import Runs

if TYPE_CHECKING:
    from cloakctl.workflows.bulk import Plan
    from cloakctl.workflows.rows import Row


class Mapped(TypedDict):
    workflow: str
    ok: bool
    out: str
    total: int
    succeeded: int
    failed: int
    skipped: int
    remaining: int
    inFlight: list[int]
    durationMs: int
    ignoredColumns: NotRequired[list[str]]
    error: NotRequired[str]
    code: NotRequired[str]
    hint: NotRequired[str]


@verb("wf map", Effect.WRITES, timeout=300)
def wf_map(
    call: Call,
    name: WorkflowName,
    *,
    inputs: Annotated[Path, Arg("A CSV or JSON Lines file, with one run a row.", file=FileUse.READ)],
    out: Annotated[Path, Arg("The JSON Lines file that each result is added to.", file=FileUse.WRITE)],
    profile: Annotated[list[str] | None, Arg("A profile to spread rows over. A `profile` column overrides it.")] = None,
    jobs: Annotated[int | None, Arg("Rows under way at once; by default one a profile.", min=1, max=10000)] = None,
    rate: Annotated[float | None, Arg("Most rows started a second.", min=0.0001)] = None,
    resume: Annotated[bool, Arg("Continue --out, and repeat no row that has finished.")] = False,
    overwrite: Annotated[bool, Arg("Start --out afresh.")] = False,
    input: InputDocument = None,
    set: InputPairs = None,
    encoding: Annotated[str, Arg("The input file's encoding.")] = "utf-8",
    broker: Annotated[str | None, Arg("A redis:// URL: run on workers.", secret=True, gate=Gate.OPERATOR)] = None,
    broker_env: Annotated[
        str | None, Arg("Take --broker from this variable.", env_for="broker", gate=Gate.OPERATOR)
    ] = None,
    patience: Annotated[float, Arg("With --broker: seconds to wait for a lost worker or broker.", min=1)] = 60,
    timeout: Annotated[float, Arg("Seconds for each row.", min=0.001, max=30 * 86400)] = 300,
) -> Mapped:
    """Run a workflow once for each row of a file, in owned tabs. Every row is checked before the first one runs."""
    from cloakctl.workflows.bulk import LocalMap, Pace, Plan
    from cloakctl.workflows.inputs import from_flags
    from cloakctl.workflows.results import Results
    from cloakctl.workflows.rows import RowFile

    if resume and overwrite:
        raise Usage("Both --resume and --overwrite were given.", "Pass only one of them.")
    if out.exists() and (out.samefile(inputs) or not out.is_file()):
        raise Usage(f"Results cannot go to {out}.", "Name an ordinary file other than --inputs.", field="out")
    shelf = library(call)
    bundle = shelf.bundle(name)
    rows = RowFile(inputs, encoding, bundle.specs, from_flags(bundle.specs, input, set))
    plan = Plan(bundle, rows, list(dict.fromkeys(profile or ())), jobs, Pace(rate), timeout)
    used = dict.fromkeys(plan.profiles)
    results = Results(out, bundle, _vetted(call, plan, used, is_remote=broker is not None))
    if broker is None:
        _require_open(call, used)
        run = LocalMap(call, plan).run
    else:
        from cloakctl.fleet.coordinator import FleetMap

        run = FleetMap(broker, plan, list(used), patience).run
    began = time.monotonic()
    try:
        with results.open(resume):
            stopped_for = run(results)
    except KeyboardInterrupt:
        message = f"Interrupted with {results.remaining} of {results.total} rows to go."
        raise Interrupted(message, "Run the same command with --resume.") from None
    except Network as error:
        error.hint += " Then run the same command with --resume."
        error.details |= {"total": results.total, "remaining": results.remaining}
        raise
    counts = {key: getattr(results, key) for key in ("total", "succeeded", "failed", "skipped", "remaining")}
    outcome = {"ok": results.succeeded == results.total, "durationMs": round((time.monotonic() - began) * 1000)}
    noted = keep_run(Runs(shelf, bundle.root), {**outcome, "rows": counts, "out": str(out)})
    mapped = {"workflow": name, **outcome, "out": str(out), **counts, "inFlight": sorted(results.in_flight), **noted}
    if rows.ignored:
        mapped["ignoredColumns"] = list(rows.ignored)
    if results.remaining and stopped_for:
        mapped |= {**stopped_for, "hint": f"{stopped_for['hint']} Then run the same command with --resume."}
    return cast(Mapped, mapped)


def _require_open(call: Call, names: Iterable[str]) -> None:
    for profile in (Profile(call.home, name) for name in names):
        try:
            if not profile.require().state().open:
                raise profile.not_open()
        except NoProfile as error:
            if os.environ.get("CLOAKCTL_BROKER") and Gate.OPERATOR not in call.gates.closed:
                error.hint = f"For a worker's profile, add --broker-env CLOAKCTL_BROKER. {error.hint}"
            raise


def _vetted(call: Call, plan: "Plan", used: dict[str, None], is_remote: bool) -> Iterator["Row"]:
    """Every row, once it is known that it can run. The profiles that rows name are added to `used`."""
    from cloakctl.workflows.inputs import completed

    specs = plan.bundle.specs
    for row in plan.rows:
        if row.profile:
            call.gates.require_profile(check_name(row.profile))
            used[row.profile] = None
        if not is_remote:
            completed(specs, row.inputs, call.gates)
        elif secret := next((name for name in row.inputs if specs[name].get("secret")), None):
            hint = f"Leave it out, and set ${specs[secret]['env']} where each worker runs."
            raise Usage(f"Secret input {secret!r} would pass through the broker.", hint, field=secret)
        elif not row.profile and not plan.profiles:
            raise Usage(f"Row {row.index} has no profile to be sent to.", "Add --profile, or a `profile` column.")
        yield row
