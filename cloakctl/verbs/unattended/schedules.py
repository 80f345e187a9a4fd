"""Adding, showing and removing schedules."""

import contextlib
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal, NotRequired, TypedDict, cast

from cloakctl.contract.call import Call
from cloakctl.contract.declare import Effect, ProfileName, Result, verb
from cloakctl.contract.params import Arg
from cloakctl.syntax.layout import layout, table
from cloakctl.verbs.automation.entries import UNTRUSTED, Removed, library, skills
from registry.errors import BadFormat, CloakError, Exists, NotFound, Usage, explain
from registry.files import NewerFormat
from registry.hints import Hint, command
from registry.profiles import Profile, timestamp

if TYPE_CHECKING:
    from cloakctl.schedules.job import Job
    from cloakctl.schedules.store import Schedule, Schedules
    from cloakctl.workflows.inputs import Specs

ScheduleName = Annotated[str, Arg("The schedule.")]

_LISTED = ("name", "job", "profile", "when", "next", "lastRun", "lastOk", "paused", "running", "error")
RUN_COLUMNS = ("at", "ok", "trigger", "durationMs", "code", "error", "out")


class Added(TypedDict):
    schedule: str
    next: list[str]
    tz: str
    out: NotRequired[str]
    encrypted: NotRequired[list[str]]
    notice: NotRequired[str]


class ScheduleList(TypedDict):
    schedules: list[dict[str, Any]]
    notice: NotRequired[str]


class Shown(TypedDict, total=False):
    name: str
    job: str
    profile: str
    when: str
    tz: str
    next: str | None
    lastRun: str | None
    lastOk: bool | None
    paused: bool
    running: bool
    set: list[str]
    encrypted: list[str]
    inputs: str
    out: str
    options: dict[str, Any]
    timeout: float
    log: str
    runs: list[dict[str, Any]]


@dataclass(frozen=True)
class MapOptions:
    sheet: Annotated[str | None, Arg("With --inputs: the sheet to read.")] = None
    column: Annotated[list[str] | None, Arg("With --inputs: INPUT=HEADER, for a column with another name.")] = None
    encoding: Annotated[str | None, Arg("With --inputs: the file's encoding.")] = None
    hidden_rows: Annotated[Literal["keep", "skip"] | None, Arg("With --inputs: what to do with hidden rows.")] = None
    keep_totals: Annotated[bool | None, Arg("With --inputs: take rows that look like totals for data.")] = None
    jobs: Annotated[int | None, Arg("With --inputs: rows under way at once.", min=1, max=64)] = None
    rate: Annotated[float | None, Arg("With --inputs: most rows started a second.", min=0.0001)] = None
    max_failures: Annotated[int | None, Arg("With --inputs: stop after this many rows have failed.", min=1)] = None


def _schedules(call: Call) -> "Schedules":
    from cloakctl.schedules.store import Schedules

    return Schedules(call.home)


def _specs(call: Call, job: "Job") -> "list[Specs]":
    from cloakctl.skills.inputs import SkillInputs
    from cloakctl.skills.steps import read_steps

    if job.workflow is not None:
        bundle = library(call).bundle(job.workflow)
        return [bundle.specs, *(entry["inputs"] for entry in bundle.entries.values())]
    if job.skill is None:
        return []
    if not (steps := skills(call).require(job.skill)["steps"]):
        record = command("skill record", name=job.skill).with_flags(profile=job.profile)
        raise Usage(f"{job.skill!r} has no steps.", Hint("Record some: ", record, "."), field="skill")
    specs = SkillInputs(read_steps(steps)).specs  # Only a secret has no recorded value to fall back on.
    return [{name: {**spec, "required": bool(spec.get("secret"))} for name, spec in specs.items()}]


def _upcoming(schedule: "Schedule", count: int) -> list[str]:
    from cloakctl.schedules.timing import Instant

    timing = schedule.timing.after_run(schedule.running.began) if schedule.running else schedule.timing
    return [timing.local(each).isoformat(timespec="seconds") for each in timing.upcoming(Instant.now(), count)]


def _unless_ticking(call: Call) -> Result:
    from cloakctl.schedules.health import INSTALL_HINT, is_ticking

    return {} if is_ticking(call.home) else {"notice": f"Nothing runs schedules on this machine yet. {INSTALL_HINT}"}


@verb("schedule add", Effect.OPERATOR)
def schedule_add(
    call: Call,
    name: ScheduleName,
    *,
    profile: ProfileName,
    workflow: Annotated[str | None, Arg("The workflow to run.")] = None,
    skill: Annotated[str | None, Arg("The skill to replay.")] = None,
    keep_alive: Annotated[bool, Arg("Visit the profile's sites, and sign in again where needed.")] = False,
    cron: Annotated[str | None, Arg("When, in cron's five fields, such as '0 9 * * mon'.")] = None,
    every: Annotated[str | None, Arg("Or how often, such as 15m, 6h or 7d.")] = None,
    tz: Annotated[str | None, Arg("The time zone of --cron, {date} and {time}; by default this machine's.")] = None,
    set: Annotated[list[str] | None, Arg("NAME=VALUE for an input. A secret one is encrypted.", secret=True)] = None,
    env: Annotated[list[str] | None, Arg("A variable to keep for the runs, encrypted.", secret=True)] = None,
    inputs: Annotated[str | None, Arg("A file with one run a row, as `wf map` takes it.")] = None,
    out: Annotated[str | None, Arg("Where results go. {date} and {time} are filled in.")] = None,
    rows: MapOptions,
    overwrite: Annotated[bool, Arg("Replace a schedule of that name, or an --out that exists.")] = False,
    timeout: Annotated[float, Arg("Seconds for each run, or for each row.", min=0.001, max=30 * 86400)] = 300,
) -> Added:
    """Run a workflow, a skill or a login check on a timetable. `schedule install` starts the timer.

    The profile, the inputs and the paths are checked now. Paths resolve from the present folder.
    """
    from cloakctl.schedules.checks import prepared
    from cloakctl.schedules.job import Job
    from cloakctl.schedules.store import Schedule
    from cloakctl.schedules.timing import Instant, Timing
    from registry.identity import local_timezone

    path = (schedules := _schedules(call)).path(name)
    options = {key: value for key, value in asdict(rows).items() if value is not None}
    job = Job(profile, call.caller.cwd, timeout, workflow, skill, keep_alive, set or [], inputs, out, options)
    job.check_kind()
    (timing := Timing(local_timezone() if tz is None else tz, cron, every)).check(now := Instant.now())
    taken = Exists(f"Schedule {name!r} already exists.", "Add --overwrite, or choose another name.")
    if path.exists() and not overwrite:
        raise taken
    job = prepared(call, job, _specs(call, job), env or [], timing.local(now.wall), overwrite)
    schedule = Schedule(job, timing, timestamp())
    with schedules.locked():
        if path.exists() and not overwrite:
            raise taken
        try:
            schedule = schedules.read(name)
            schedule.job, timing.marks, timing.started = job, schedule.timing.marks, schedule.timing.started
        except (NotFound, BadFormat) as error:
            if isinstance(error, NewerFormat):
                raise
        schedule.timing = timing.from_now(now)
        schedules.write(name, schedule)
    added: Result = {"schedule": name, "next": _upcoming(schedule, 3), "tz": timing.tz}
    added |= {"out": str(job.path(out, None))} if out else {}
    added |= {"encrypted": job.secret_names} if job.secret_names else {}
    paused = {"notice": "It is paused, as the one that it replaced was."}
    return cast(Added, {**added, **(paused if schedule.paused else _unless_ticking(call))})


def _summary(name: str, schedule: "Schedule") -> Result:
    timing, last = schedule.timing, next(iter(schedule.runs), {})
    return {
        "name": name,
        "job": schedule.job.label,
        "profile": schedule.job.profile,
        "when": timing.cron or f"every {timing.every}",
        "tz": timing.tz,
        "next": None if schedule.paused else next(iter(_upcoming(schedule, 1)), None),
        "lastRun": last.get("at"),
        "lastOk": last.get("ok"),
        "paused": schedule.paused,
        "running": bool(schedule.running),
    }


def allowed_schedule(call: Call, name: str) -> "Schedule":
    schedule = _schedules(call).current(name)
    call.gates.require_profile(schedule.job.profile)
    return schedule


def _list_text(result: Result) -> str:
    rows = [{key: each.get(key) for key in _LISTED} for each in result["schedules"]]
    return "\n".join((*table(rows), result.get("notice", ""))).strip() if rows else "No schedules yet."


@verb("schedule list", Effect.READS, text=_list_text)
def schedule_list(call: Call) -> ScheduleList:
    """List the schedules, with their next and last runs."""
    found, allowed = [], call.gates.profiles
    for name in (schedules := _schedules(call)).names():
        try:
            schedule = schedules.current(name)
            found += [_summary(name, schedule)] if allowed is None or schedule.job.profile in allowed else []
        except (CloakError, OSError) as error:
            unknown = {"next": None, "lastRun": None, "lastOk": None, "paused": False}
            found.append({"name": name, **unknown, "damaged": True, "error": explain(error).message})
    return cast(ScheduleList, {"schedules": found, **(_unless_ticking(call) if any(s["next"] for s in found) else {})})


def _shown_text(result: Result) -> str:
    runs = [{key: run.get(key) for key in RUN_COLUMNS} for run in result["runs"]]
    about = {key: value for key, value in result.items() if key not in ("runs", "provenance")}
    hint = result["runs"][0].get("hint") if runs else None
    return layout({**about, "hint": hint, "runs": runs or None})


@verb("schedule show", Effect.READS, text=_shown_text)
def schedule_show(call: Call, name: ScheduleName) -> Shown:
    """Show a schedule and its latest runs, newest first."""
    job = (schedule := allowed_schedule(call, name)).job
    paths = {key: str(job.path(given, None)) for key, given in (("inputs", job.inputs), ("out", job.out)) if given}
    about: Result = {"set": job.pairs, "encrypted": job.secret_names, **paths, "options": job.map_options}
    about |= {"timeout": job.timeout, "log": str(log) if (log := _schedules(call).log_path(name)).exists() else None}
    known = {key: value for key, value in about.items() if value}
    return cast(Shown, {**_summary(name, schedule), **known, "runs": schedule.runs, **UNTRUSTED})


def _set_paused(call: Call, name: str, paused: bool) -> Shown:
    from cloakctl.schedules.timing import Instant

    allowed_schedule(call, name)
    with _schedules(call).editing(name) as schedule:
        if schedule.paused and not paused:
            schedule.timing = schedule.timing.from_now(Instant.now())
        schedule.paused = paused
    return cast(Shown, _summary(name, allowed_schedule(call, name)))


@verb("schedule pause", Effect.WRITES)
def schedule_pause(call: Call, name: ScheduleName) -> Shown:
    """Start no more runs of a schedule. One that is under way goes on."""
    return _set_paused(call, name, True)


@verb("schedule resume", Effect.WRITES)
def schedule_resume(call: Call, name: ScheduleName) -> Shown:
    """Let a paused schedule run again. Times of --cron that passed meanwhile are not caught up."""
    return _set_paused(call, name, False)


@verb("schedule rm", Effect.WRITES)
def schedule_rm(call: Call, name: ScheduleName) -> Removed:
    """Delete a schedule. A run that is under way goes on."""
    from cloakctl.schedules import alerts
    from cloakctl.schedules.leases import Lease

    schedules, lease = _schedules(call), None
    with contextlib.suppress(NotFound, BadFormat, OSError):
        lease = Lease(Profile(call.home, allowed_schedule(call, name).job.profile), name)
    with schedules.locked():
        existed = schedules.path(name).exists()
        for path in (schedules.path(name), schedules.log_path(name)):
            path.unlink(missing_ok=True)
    alerts.forget(call.home, name)
    if lease:
        lease.keep_for_person(None)
        lease.release()
    return {"removed": name, "existed": existed}
