"""`wf map`: one workflow over many rows."""

import contextlib
import os
import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, NotRequired, TypedDict, cast

from cloakctl.contract.call import Call
from cloakctl.contract.declare import Arguments, Effect, Result, verb
from cloakctl.contract.gates import Gate
from cloakctl.contract.params import Arg, FileUse
from cloakctl.contract.traits import McpTool, NamedFile
from cloakctl.verbs.automation.entries import WorkflowName, keep_run, library
from cloakctl.verbs.automation.workflows import InputDocument, InputPairs, folders_in_inputs
from registry.errors import CloakError, Interrupted, Network, NoProfile, NotFound, Usage, explain
from registry.hints import Hint
from registry.home import check_name
from registry.profiles import Profile
from registry.runs import Runs

if TYPE_CHECKING:
    from cloakctl.workflows.bulk import Plan
    from cloakctl.workflows.results import Results
    from cloakctl.workflows.rows import Row
    from cloakctl.workflows.sheets.output import SheetWriter

_PREVIEWED_ROWS = 5
_COUNTS = ("total", "succeeded", "failed", "skipped", "remaining")


class Settled(TypedDict):
    out: str
    done: list[int]
    toDo: list[int]
    toSettle: list[dict[str, Any]]


class Mapped(TypedDict):
    workflow: str
    ok: bool
    out: str | None
    total: int
    succeeded: int
    failed: int
    skipped: int
    remaining: int
    inFlight: list[int]
    durationMs: int
    stamp: NotRequired[str]
    record: NotRequired[str]
    sheet: NotRequired[str]
    retried: NotRequired[int]
    toSettle: NotRequired[list[int]]
    ignoredColumns: NotRequired[list[str]]
    skippedLines: NotRequired[list[dict[str, Any]]]
    warnings: NotRequired[list[str]]
    dryRun: NotRequired[bool]
    columns: NotRequired[dict[str, str]]
    rows: NotRequired[list[dict[str, Any]]]
    error: NotRequired[str]
    code: NotRequired[str]
    hint: NotRequired[str]


def _record_file(args: Arguments, continued: bool = True) -> Iterator[NamedFile]:
    from cloakctl.workflows.results_file import beside_sheet

    if record := beside_sheet(Path(args.get("out", ""))):
        yield NamedFile(str(record), FileUse.WRITE, bool(args.get("overwrite")), continued)


def _map_files(args: Arguments) -> Iterator[NamedFile]:
    yield from folders_in_inputs(args)
    yield from _record_file(args, bool(args.get("resume")))


@verb("wf map", Effect.WRITES, timeout=300, files=_map_files, mcp=McpTool(core=False, open_world=True))
def wf_map(
    call: Call,
    name: WorkflowName,
    *,
    inputs: Annotated[Path, Arg("An .xlsx, CSV or JSON Lines file, with one run a row.", file=FileUse.READ)],
    out: Annotated[
        Path | None,
        Arg("The file for the results: .xlsx, .csv, or else JSON Lines.", file=FileUse.WRITE, progress_file=True),
    ] = None,
    profile: Annotated[list[str] | None, Arg("A profile to spread rows over. A `profile` column overrides it.")] = None,
    jobs: Annotated[int | None, Arg("Rows under way at once; by default one a profile.", min=1, max=10000)] = None,
    rate: Annotated[float | None, Arg("Most rows started a second.", min=0.0001)] = None,
    resume: Annotated[bool, Arg("Continue --out, and repeat no row that has finished.")] = False,
    retry_failed: Annotated[bool, Arg("With --resume: run again the failed rows that sent nothing.")] = False,
    overwrite: Annotated[bool, Arg("Start --out afresh.")] = False,
    input: InputDocument = None,
    set: InputPairs = None,
    column: Annotated[list[str] | None, Arg("INPUT=HEADER, for a column that has another name.")] = None,
    keep_totals: Annotated[bool, Arg("Take rows that look like totals for data.")] = False,
    dry_run: Annotated[bool, Arg("Check the file and show how its first rows are understood. Run nothing.")] = False,
    limit: Annotated[int | None, Arg("Run, or with --dry-run show, at most this many rows.", min=1)] = None,
    max_failures: Annotated[int | None, Arg("Start no more rows after this many have failed.", min=1)] = None,
    encoding: Annotated[str, Arg("The input file's encoding.")] = "utf-8",
    broker: Annotated[str | None, Arg("A redis:// URL: run on workers.", secret=True, gate=Gate.OPERATOR)] = None,
    broker_env: Annotated[
        str | None, Arg("Take --broker from this variable.", env_for="broker", gate=Gate.OPERATOR)
    ] = None,
    patience: Annotated[float, Arg("With --broker: seconds to wait for a lost worker or broker.", min=1)] = 60,
    timeout: Annotated[float, Arg("Seconds for each row.", min=0.001, max=30 * 86400)] = 300,
    sheet: Annotated[str | None, Arg("The workbook's sheet, by name or from 1; by default the one that fits.")] = None,
    hidden_rows: Annotated[Literal["keep", "skip"] | None, Arg("What to do with hidden or filtered rows.")] = None,
) -> Mapped:
    """Run a workflow once for each row of a file, in owned tabs. Every row is checked before the first one runs.

    It stops after 5 rows in a row end in `unexpected_outcome`, and leaves the rest as `remaining`.
    """
    from cloakctl.workflows.bulk import LocalMap, Plan, RateLimiter
    from cloakctl.workflows.failures import by_cause
    from cloakctl.workflows.inputs import from_flags
    from cloakctl.workflows.progress import publishing
    from cloakctl.workflows.results import Results
    from cloakctl.workflows.rows import RowFile, SheetOptions
    from cloakctl.workflows.sheets.output import SheetWriter
    from cloakctl.workflows.stopping import StopConditions

    if resume and overwrite:
        raise Usage("Both --resume and --overwrite were given.", "Pass only one of them.")
    if retry_failed and not resume:
        raise Usage("--retry-failed continues an earlier map.", "Add --resume.", field="retry_failed")
    if not out and not dry_run:
        raise Usage("`wf map` needs out.", "Add --out FILE for the results, or --dry-run.", field="out")
    record = out and _record_for(call, out, inputs)
    store = library(call)
    bundle = store.bundle(name)
    reading = SheetOptions(encoding, column, keep_totals, sheet, hidden_rows)
    with RowFile(inputs, bundle, from_flags(bundle.specs, input, set), reading) as rows:
        profiles, stop_conditions = list(dict.fromkeys(profile or ())), StopConditions(limit, max_failures)
        plan = Plan(bundle, rows, profiles, jobs, RateLimiter(rate), timeout, stop_conditions)
        if dry_run or not out or not record:
            return cast(Mapped, {"workflow": name, **_preview(plan, limit or _PREVIEWED_ROWS), **_remarks(plan)})
        used = dict.fromkeys(plan.profiles)
        results = Results(record, bundle, _vetted(call, plan, used, is_remote=broker is not None))
        writer = SheetWriter(out, results.total) if record != out else None
        if broker is None:
            _require_open(call, used)
            run = LocalMap(call, plan).run
        else:
            from cloakctl.workflows.fleet.coordinator import FleetMap

            run = FleetMap(broker, plan, list(used), patience).run
        for warning in rows.warnings():
            print(f"warning: {warning}", file=sys.stderr)  # Now, while there is time to stop it.
        began = time.monotonic()
        about = {"workflow": name, "out": str(out), "profiles": list(used)}
        with _resumable(results), results.open(resume, retry_failed), publishing(call.home, about, results):
            try:
                stopped_for = run(results)
            except (KeyboardInterrupt, CloakError):
                with contextlib.suppress(CloakError):
                    _write_sheet(writer, plan, results)
                raise
            warnings = _write_sheet(writer, plan, results)
            failures = by_cause(results.finished()) if results.failed else None
    counts = {key: getattr(results, key) for key in _COUNTS}
    is_whole = not results.remaining or (plan.stop_conditions.is_at_limit and not stopped_for)
    outcome = {"ok": is_whole and not results.failed, "durationMs": round((time.monotonic() - began) * 1000)}
    kept = {**outcome, "rows": counts, "out": str(out), "profiles": sorted(results.profiles)}
    kept |= {"error": stopped_for["error"]} if results.remaining and stopped_for else {}
    noted = keep_run(Runs(store, bundle.root), kept, failures)
    mapped = {"workflow": name, **outcome, "out": str(out), **counts, "inFlight": sorted(results.in_flight), **noted}
    mapped |= {"record": str(record)} if writer else {}
    mapped |= {"retried": results.retried} if retry_failed else {}
    mapped |= {"toSettle": sorted(results.to_settle)} if results.to_settle else {}
    mapped |= _remarks(plan, warnings)
    if results.remaining and stopped_for:
        mapped |= {**stopped_for, "hint": f"{stopped_for['hint']} Then run the same command with --resume."}
    return cast(Mapped, mapped)


def _record_for(call: Call, out: Path, inputs: Path) -> Path:
    """The JSON Lines file: `out` itself, or the one beside a spreadsheet."""
    from cloakctl.workflows.results_file import UNWRITTEN_SUFFIXES, beside_sheet, journal_of, record_of

    resume = call.args.get("resume")
    record = record_of(out) if resume else beside_sheet(out) or out
    for path in (out, record, journal_of(record)):
        if path.exists() and (path.samefile(inputs) or not path.is_file()):
            raise Usage(f"Results cannot go to {path}.", "Name an ordinary file other than --inputs.", field="out")
    if out.suffix.lower() in UNWRITTEN_SUFFIXES and not resume:
        raise Usage(f"Results cannot be written as {out.suffix}.", "Name a .xlsx, .csv or .jsonl file.", field="out")
    if resume and out.exists() and not record.exists():
        hint = "Put it back beside the sheet. With --overwrite or another --out, every row runs again."
        raise NotFound(f"There is no {record}, which says what rows have run.", hint)
    return call.path(str(record), FileUse.WRITE)


@contextlib.contextmanager
def _resumable(results: "Results") -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        message = f"Interrupted with {results.remaining} of {results.total} rows to go."
        raise Interrupted(message, "Run the same command with --resume.") from None
    except Network as error:
        error.hint = Hint(error.hint, " Then run the same command with --resume.")
        error.details |= {"total": results.total, "remaining": results.remaining}
        raise


def _write_sheet(writer: "SheetWriter | None", plan: "Plan", results: "Results") -> list[str]:
    """Returns warnings."""
    from cloakctl.workflows.result_table import result_table

    try:
        return writer.write(result_table(results, plan.rows, plan.bundle.specs)) if writer else []
    except OSError as failure:
        error = explain(failure)
        error.hint = Hint(error.hint, f" The results are in {results.path}: the same command with --resume writes it.")
        raise error from None


def _preview(plan: "Plan", count: int) -> Result:
    from cloakctl.workflows.results import shown_inputs

    shown, total = [], 0
    for row in plan.rows:
        total += 1
        if total <= count:
            place = {"profile": row.profile} if row.profile else {}
            shown.append({"index": row.index, "line": row.line, "inputs": shown_inputs(plan.bundle, row), **place})
    counts = dict.fromkeys(_COUNTS, 0) | {"total": total, "remaining": total, "inFlight": [], "durationMs": 0}
    return {"ok": True, "dryRun": True, "out": None, **counts, "columns": plan.rows.columns.fed, "rows": shown}


def _remarks(plan: "Plan", warnings: Iterable[str] = ()) -> Result:
    rows = plan.rows
    skipped = [{"line": line, "reason": why} for line, why in rows.skipped.items()]
    found = {"sheet": rows.sheet, "ignoredColumns": list(rows.columns.ignored), "skippedLines": skipped}
    found["warnings"] = [*rows.warnings(), *warnings]
    return {key: value for key, value in found.items() if value}


@verb("wf settle", Effect.WRITES, files=_record_file)
def wf_settle(
    call: Call,
    out: Annotated[Path, Arg("The --out of a `wf map`.", file=FileUse.READ, also_flag=True, progress_file=True)],
    *,
    done: Annotated[list[int] | None, Arg("The `index` of a row that did take effect.", min=0)] = None,
    to_do: Annotated[list[int] | None, Arg("The `index` of one that did not; --resume then runs it.", min=0)] = None,
) -> Settled:
    """Say what became of a map's rows that are `outcome_unknown`, or that failed after sending something.

    `toSettle` lists those that are left. With no flag, that is all it does.
    """
    from cloakctl.workflows.results_file import record_of
    from cloakctl.workflows.settling import settle

    finished, undone = set(done or ()), set(to_do or ())
    if both := finished & undone:
        raise Usage(f"Row {min(both)} is given as both done and to do.", "Name it once.")
    call.gates.require_path(str(record := record_of(out)), call.home)
    if not record.is_file():
        raise Usage(f"{record} is not an ordinary file.", "Name the --out of a `wf map`.", field="out")
    left = settle(record, finished, undone)
    return {"out": str(out), "done": sorted(finished), "toDo": sorted(undone), "toSettle": left}


def _require_open(call: Call, names: Iterable[str]) -> None:
    for profile in (Profile(call.home, name) for name in names):
        try:
            if not profile.require().state().open:
                raise profile.not_open()
        except NoProfile as error:
            if os.environ.get("CLOAKCTL_BROKER") and Gate.OPERATOR not in call.gates.closed:
                error.hint = Hint("For a worker's profile, add --broker-env CLOAKCTL_BROKER. ", error.hint)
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
