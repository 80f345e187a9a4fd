"""Running a job's workflow or skill, through the same verbs that a person would run."""

import contextlib
import itertools
import os
import tempfile
from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path

import orjson

from cloakctl.contract.declare import Result
from cloakctl.schedules.job import Job, filled, has_placeholder
from registry.errors import LoginRejected, NeedsPerson, SessionExpired
from registry.files import write_json
from registry.hints import Hint, command

SHEETS = (".xlsx", ".csv", ".jsonl")
PERSON_CODES = (NeedsPerson.code, SessionExpired.code, LoginRejected.code)
Run = Callable[..., Result]  # A verb's name, then its arguments.


def perform(run: Run, job: Job, secret_pairs: list[str], tab: str, began: datetime) -> Result:
    """The result of the job's workflow or skill, with `ok`."""
    pairs = [*(filled(pair, began) for pair in job.pairs), *secret_pairs]
    out = _out_path(job, job.out, began) if job.out else None
    if out and job.workflow and (job.inputs or out.suffix.lower() in SHEETS):
        with map_arguments(job, pairs, began, out.parent) as arguments:
            outcome = _with_cause(run("wf map", **arguments, out=str(out), overwrite=True))
        if job.inputs and outcome["remaining"] and "hint" in outcome:
            resume = command("wf map", name=job.workflow).with_flags(profile=job.profile, inputs=arguments["inputs"])
            outcome["hint"] = Hint(
                outcome["hint"],
                " The schedule's next run starts at the first row. To finish this one, add its --set values to ",
                resume.with_flags(out=str(out), resume=True),
                ".",
            )
        return outcome
    verb, name = ("skill run", job.skill) if job.skill else ("wf run", job.workflow)
    result = run(verb, name=name, profile=job.profile, tab=tab, set=pairs, timeout=job.timeout)
    if out and result["ok"]:
        write_json(out, result if job.skill else result["outputs"])
        result["out"] = str(out)
    return result


@contextlib.contextmanager
def map_arguments(job: Job, pairs: list[str], when: datetime, scratch: Path | None = None) -> Iterator[Result]:
    """A single run that is to end in a spreadsheet is a map of one row, whose file is made in `scratch`."""
    with contextlib.ExitStack() as stack:
        if job.inputs:
            rows = job.path(job.inputs, when)
        else:
            rows = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix=".cloakctl-", dir=scratch)), "row.jsonl")
            rows.write_text("{}\n")
        common = {"name": job.workflow, "profile": [job.profile], "set": pairs, "timeout": job.timeout}
        yield {**job.map_options, **common, "inputs": str(rows)}


def _out_path(job: Job, out: str, when: datetime) -> Path:
    """A dated name is never written twice: a second run on that day gets `-2`."""
    path = job.path(out, when)
    if not has_placeholder(out):
        return path
    path.parent.mkdir(parents=True, exist_ok=True)
    names = itertools.chain([path], (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2)))
    # A map that was killed may have left only its record, which is named after the spreadsheet.
    return next(each for each in names if not any(os.path.lexists(f"{each}{end}") for end in ("", ".jsonl")))


def _with_cause(mapped: Result) -> Result:
    """A map's result has only counts. The cause is that of its first failed row, or of one that needs a person."""
    rows = {key: mapped[key] for key in ("total", "succeeded", "failed", "remaining")}
    cause: Result = {} if mapped["ok"] or "code" not in mapped else mapped
    unsent = 0
    with contextlib.suppress(OSError), open(mapped.get("record") or mapped["out"], "rb") as lines:
        for row in map(orjson.loads, lines if mapped["failed"] else ()):
            unsent += row.get("sent") is False
            needs_person = row.get("code") in PERSON_CODES and cause.get("code") not in PERSON_CODES
            if not row["ok"] and (not cause or needs_person):
                cause = row
    known: Result = {key: cause[key] for key in ("error", "code", "hint", "url") if key in cause}
    return {**mapped, **known, "rows": rows, "sent": mapped["succeeded"] + mapped["failed"] > unsent}
