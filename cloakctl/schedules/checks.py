"""`schedule add` finds out now, while someone is there to read the error, what would fail at night."""

import os
import re
import shlex
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import orjson

from cloakctl.client.dispatch import dispatch
from cloakctl.contract.call import Call
from cloakctl.contract.gates import UNGATED
from cloakctl.contract.request import Request
from cloakctl.logins.vault.sealed import seal
from cloakctl.schedules.job import Job, JobSecrets, filled, has_placeholder
from cloakctl.schedules.keep_alive import sites_of
from cloakctl.schedules.work import SHEETS, map_arguments
from cloakctl.workflows.inputs import Specs, completed, from_flags
from cloakctl.workflows.results_file import UNWRITTEN_SUFFIXES
from cloakctl.workflows.sheets.output import SheetWriter
from registry.errors import Exists, FileError, NotFound, Usage
from registry.hints import Hint, command
from registry.home import key_path
from registry.profiles import Profile

# What a browser or a password manager's command needs. None of them is secret.
_KEPT_VARIABLES = (
    *("PATH", "LANG", "LC_ALL", "DISPLAY", "XAUTHORITY", "WAYLAND_DISPLAY", "SSL_CERT_FILE", "SSL_CERT_DIR"),
    *("CLOAKCTL_BROWSER", "CLOAKCTL_ENGINE", "CLOAKCTL_MIN_MEM_MB", "CLOAKCTL_PUBLIC_URL", "CLOAKCTL_HANDOFF_PORT"),
)
_SECRET_NAME = re.compile(r"pass(word|wd|phrase|code)|secret|token|credential|api.?key|(^|[_-])(pw|pwd|pin|key)$", re.I)


def prepared(call: Call, job: Job, specs: list[Specs], variables: list[str], now: datetime, overwrite: bool) -> Job:
    """The job, checked and fit to store. `specs` are its inputs, and then those of each workflow that it calls."""
    profile = Profile(call.home, job.profile).require()
    if profile.options().get("ephemeral"):
        raise Usage(f"Profile {profile.name!r} is ephemeral, so `close` deletes it.", "Use another.", field="profile")
    _require_fitting_flags(job)
    if job.out is not None:
        _check_out(job, job.out, now, overwrite)
    if job.keep_alive:
        sites_of(profile)
    else:
        _check_inputs(call, job, specs[0], now)

    declared = [(name, spec) for each in specs for name, spec in each.items()]
    variables = [*variables, *(spec["env"] for _, spec in declared if os.environ.get(spec.get("env", "")))]
    hidden = {name for name, spec in declared if spec.get("secret") or _SECRET_NAME.search(name)}
    pairs = [pair for pair in job.pairs if pair.partition("=")[0] in hidden]
    secrets = JobSecrets(pairs, {name: _variable(call, name) for name in variables})
    return replace(
        job,
        pairs=[pair for pair in job.pairs if pair not in pairs],
        environment={name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ},
        key_file=str(key_path()),
        sealed=seal(_encoded(secrets), call.home) if secrets.values else None,
        secret_names=[*(pair.partition("=")[0] for pair in pairs), *(f"${name}" for name in secrets.variables)],
    )


def _encoded(secrets: JobSecrets) -> str:
    try:
        return orjson.dumps(secrets).decode()
    except orjson.JSONEncodeError:
        raise Usage("A secret is not UTF-8 text.", "Check the variables and each --set.") from None


def _variable(call: Call, name: str) -> str:
    if not name.isidentifier():  # It may be NAME=SECRET, which an error must not repeat.
        raise Usage("--env takes the name of a variable.", "Export it first, and pass only its name.", field="env")
    return call.variable(name)


def _require_fitting_flags(job: Job) -> None:
    if job.keep_alive and (job.pairs or job.out is not None):
        raise Usage("--keep-alive has no inputs and no output.", "Leave out --set and --out.", field="keep_alive")
    if job.inputs is not None and not job.workflow:
        hint = Hint("Pass --workflow. ", command("skill promote", name=job.skill or "NAME"), " makes one of a skill.")
        raise Usage("Only a workflow runs over --inputs.", hint, field="inputs")
    if job.inputs is not None and job.out is None:
        raise Usage("--inputs needs a file for the results.", "Add --out 'results-{date}.xlsx'.", field="out")
    if job.map_options and job.inputs is None:
        name = next(iter(job.map_options))
        raise Usage(f"--{name.replace('_', '-')} is for the rows of a file.", "Add --inputs FILE.", field=name)
    for name, given in (("inputs", job.inputs), ("out", job.out)):
        if given is not None and (not given or "\0" in given):
            raise Usage(f"--{name} is not a path.", "Check the variable that you passed for it.", field=name)
        if unknown := re.search(r"\{(?!date\}|time\})\w+\}", given or ""):
            raise Usage(f"{unknown[0]} would not be filled in.", "Use {date} or {time}.", field=name)


def _check_out(job: Job, out: str, now: datetime, overwrite: bool) -> None:
    path = job.path(out, now)
    if job.skill and path.suffix.lower() in SHEETS:
        hint = Hint("Name a .json file, or schedule the workflow from ", command("skill promote", name=job.skill), ".")
        raise Usage("A skill's result is JSON.", hint, field="out")
    if path.suffix.lower() in UNWRITTEN_SUFFIXES:
        raise Usage(f"Results cannot be written as {path.suffix}.", "Name a .xlsx, .csv or .jsonl file.", field="out")
    if path.is_dir() or out.endswith("/"):
        raise FileError(f"{path} is a folder.", "Name a file in it, such as 'results-{date}.xlsx'.")
    # A run makes the folders that have a date in their name.
    folder = job.path(str(next(each for each in Path(out).parents if not has_placeholder(str(each)))), None)
    if not folder.is_dir():
        raise NotFound(f"There is no folder {folder}.", f"Run `mkdir -p {shlex.quote(str(folder))}`.")
    if not os.access(folder, os.W_OK | os.X_OK):
        raise FileError(f"{folder} cannot be written.", "Check its permissions, or choose another --out.")
    if job.inputs is not None and os.path.realpath(job.path(job.inputs, now)) == os.path.realpath(path):
        raise Usage(f"Results cannot go to {path}.", "Name a file other than --inputs.", field="out")
    if not has_placeholder(out) and os.path.lexists(path) and not overwrite:
        message = f"{path} already exists, and each run would replace it."
        raise Exists(message, "Put {date} in the name, or add --overwrite.")
    SheetWriter(path, 0)  # It refuses an .xlsx if the extra is missing.


def _check_inputs(call: Call, job: Job, specs: Specs, now: datetime) -> None:
    pairs = [filled(pair, now) for pair in job.pairs]
    given = from_flags(specs, None, pairs, "skill" if job.skill else "workflow")
    if job.inputs is None and not (job.workflow and job.out and Path(job.out).suffix.lower() in SHEETS):
        completed(specs, given, UNGATED)
    elif not (job.inputs and has_placeholder(job.inputs) and not job.path(job.inputs, now).exists()):
        with map_arguments(job, pairs, now) as arguments:
            preview = dispatch(Request("wf map", {**arguments, "dry_run": True}, call.caller), call.home)
        left = {name: spec for name, spec in specs.items() if "env" in spec and name not in preview["columns"]}
        completed(left, {name: value for name, value in given.items() if name in left}, UNGATED)
