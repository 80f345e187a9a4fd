"""What skills and workflows have in common: listing, searching, logging a run, renaming and removing."""

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any, NotRequired, TypedDict

from cloakctl.contract.call import Call
from cloakctl.contract.declare import Effect, Result, verb
from cloakctl.contract.gates import Gate
from cloakctl.contract.params import Arg
from cloakctl.contract.traits import CORE_TOOL
from cloakctl.syntax.layout import table
from registry.entries import Entry, EntryStore
from registry.errors import BadFormat, Interrupted, Usage, explain
from registry.runs import Runs

if TYPE_CHECKING:
    from cloakctl.workflows.library import Library

SkillName = Annotated[str, Arg("The skill.")]
WorkflowName = Annotated[str, Arg("The workflow.")]
Revision = Annotated[int | None, Arg("An earlier revision; each save makes one.", min=1)]
Description = Annotated[str | None, Arg("What it does.")]
Site = Annotated[str | None, Arg("The site that it is for.")]
Words = Annotated[str, Arg("Words that must all occur in the name, description, site or notes.")]
NewName = Annotated[str, Arg("A name that is not taken.")]
Failed = Annotated[bool, Arg("The run failed.")]
Note = Annotated[str | None, Arg("What was learned.")]
Force = Annotated[bool, Arg("Do it though other workflows depend on this one.")]

UNTRUSTED = {"provenance": {"trust": "untrusted"}}  # A run's result may quote pages.
_SHOWN_COLUMNS = ("name", "runs", "cleanRuns", "lastRun", "stale", "site", "description")
_NOTE_CHARS = 2000


class Skills(TypedDict):
    skills: list[dict[str, Any]]
    count: int


class Workflows(TypedDict):
    workflows: list[dict[str, Any]]
    count: int


class Logged(TypedDict):
    skill: NotRequired[str]
    workflow: NotRequired[str]
    stamp: str
    runs: int
    cleanRuns: int
    stale: bool


class Renamed(TypedDict):
    renamed: str
    to: str


class Removed(TypedDict):
    removed: str
    existed: bool


def skills(call: Call) -> EntryStore:
    return EntryStore(call.home, "skill")


def library(call: Call) -> "Library":
    from cloakctl.workflows.library import Library

    return Library(call.home)


def keep_run(runs: Runs, run: Result, failures: list[Result] | None = None) -> Result:
    """The work is done by now, so a record that cannot be written must not turn it into a failure."""
    try:
        return runs.add(run, failures)
    except (OSError, BadFormat) as error:
        return {"notice": f"The run was not recorded. {explain(error).message}"}


@contextlib.contextmanager
def keeping_interruption(runs: Runs, profile: str | None) -> Iterator[None]:
    """A run that is interrupted may have acted, so it is recorded too."""
    try:
        yield
    except (KeyboardInterrupt, Interrupted) as error:
        keep_run(runs, {"profile": profile, "ok": False, **explain(error).document()})
        raise


def _summaries(store: EntryStore, text: str = "") -> list[Result]:
    words = text.casefold().split()
    found: list[Result] = []
    for name in store.names():
        try:
            if (entry := store.get(name)) and (not words or _mentions(entry, words)):
                about: Result = {key: entry[key] for key in ("name", "description", "site", "builtin") if key in entry}
                size = {"steps": len(entry["steps"])} if "steps" in entry else {"inputs": list(entry["inputs"])}
                found.append({**about, **size, **Runs(store, entry).health()})
        except BadFormat as error:  # One damaged entry must not hide the rest.
            if all(word in name.casefold() for word in words):
                found.append({"name": name, "description": error.message, "damaged": True, "stale": True})
    return found


def _mentions(entry: Entry, words: list[str]) -> bool:
    text = " ".join((entry["name"], entry["description"], entry["site"], *entry.get("learnedNotes", ()))).casefold()
    return all(word in text for word in words)


def _listing_text(result: Result) -> str:
    entries = result.get("skills") or result.get("workflows") or ()
    rows = [{key: "" if entry.get(key) is None else entry[key] for key in _SHOWN_COLUMNS} for entry in entries]
    return "\n".join(table(rows)) if rows else "None found."


@verb("skill list", Effect.READS, text=_listing_text, mcp=CORE_TOOL)
def skill_list(call: Call) -> Skills:
    """List the skills, with how their runs have gone."""
    return {"skills": (found := _summaries(skills(call))), "count": len(found)}


@verb("skill search", Effect.READS, text=_listing_text, mcp=CORE_TOOL)
def skill_search(call: Call, text: Words) -> Skills:
    """Find skills."""
    return {"skills": (found := _summaries(skills(call), text)), "count": len(found)}


@verb("wf list", Effect.READS, text=_listing_text, mcp=CORE_TOOL)
def wf_list(call: Call) -> Workflows:
    """List the saved and built-in workflows, with how their runs have gone."""
    return {"workflows": (found := _summaries(library(call))), "count": len(found)}


@verb("wf search", Effect.READS, text=_listing_text)
def wf_search(call: Call, text: Words) -> Workflows:
    """Find workflows."""
    return {"workflows": (found := _summaries(library(call), text)), "count": len(found)}


def _log_run(store: EntryStore, name: str, failed: bool, note: str | None) -> Logged:
    runs = Runs(store, store.require(name))
    stamp = runs.add({"ok": not failed, "logged": True, "note": note and note[:_NOTE_CHARS]}).get("stamp", "")
    health = runs.health()
    return {"stamp": stamp, "runs": health["runs"], "cleanRuns": health["cleanRuns"], "stale": health["stale"]}


@verb("skill log-run", Effect.WRITES)
def skill_log_run(call: Call, name: SkillName, *, failed: Failed = False, note: Note = None) -> Logged:
    """Count a run that followed the skill without `skill run`."""
    return {"skill": name, **_log_run(skills(call), name, failed, note)}


@verb("wf log-run", Effect.WRITES)
def wf_log_run(call: Call, name: WorkflowName, *, failed: Failed = False, note: Note = None) -> Logged:
    """Count a run that was made, or judged, outside `wf run`."""
    return {"workflow": name, **_log_run(library(call), name, failed, note)}


@verb("skill rename", Effect.WRITES)
def skill_rename(call: Call, name: SkillName, new: NewName) -> Renamed:
    """Rename a skill, with its revisions and runs."""
    with (store := skills(call)).locked():
        store.rename(name, new)
    return {"renamed": name, "to": new}


@verb("skill rm", Effect.WRITES)
def skill_rm(call: Call, name: SkillName) -> Removed:
    """Delete a skill, with its revisions and runs."""
    with (store := skills(call)).locked():
        return {"removed": name, "existed": store.remove(name)}


def _require_unused(store: "Library", name: str, force: bool) -> None:
    if not force and (dependents := store.dependents(name)):
        message = f"{name!r} is called by {', '.join(dependents)}."
        raise Usage(message, "Change those first, or add --force.", dependents=dependents)


@verb("wf rename", Effect.WRITES, gate=Gate.CODE)
def wf_rename(call: Call, name: WorkflowName, new: NewName, *, force: Force = False) -> Renamed:
    """Rename a workflow, with its revisions and runs."""
    with (store := library(call)).locked():
        _require_unused(store, name, force)
        store.rename(name, new)
    return {"renamed": name, "to": new}


@verb("wf rm", Effect.WRITES, gate=Gate.CODE)
def wf_rm(call: Call, name: WorkflowName, *, force: Force = False) -> Removed:
    """Delete a workflow, with its revisions and runs."""
    with (store := library(call)).locked():
        _require_unused(store, name, force)
        return {"removed": name, "existed": store.remove(name)}
