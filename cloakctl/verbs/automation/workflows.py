"""Workflows: saving, showing and running one, and its run records."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, NotRequired, TypedDict, cast

import orjson

from cloakctl.client.cancel import on_cancel
from cloakctl.contract.call import Call
from cloakctl.contract.declare import Arguments, Effect, Result, verb
from cloakctl.contract.gates import Gate
from cloakctl.contract.params import Arg, FileUse
from cloakctl.contract.traits import CORE_TOOL, McpTool, NamedFile
from cloakctl.syntax.layout import inline, layout
from cloakctl.verbs.automation.entries import (
    UNTRUSTED,
    Description,
    Revision,
    Site,
    WorkflowName,
    keep_run,
    keeping_interruption,
    library,
)
from registry.errors import BadFormat, Usage
from registry.files import write_bytes
from registry.runs import Health, Runs

InputDocument = Annotated[Any, Arg("Inputs, as a JSON object.", secret=True)]
InputPairs = Annotated[list[str] | None, Arg("NAME=VALUE, converted by the input's type.", secret=True)]

_RUN_COLUMNS = ("stamp", "ok", "profile", "durationMs", "steps", "rows", "code", "error", "note")


class Saved(TypedDict):
    workflow: str
    saved: bool
    revision: int
    depends_on: list[str]
    inputs: dict[str, dict[str, Any]]


class Workflow(Health):
    name: str
    version: str
    description: str
    site: str
    inputs: dict[str, dict[str, Any]]
    depends_on: list[str]
    revision: int
    updated: str | None
    source: NotRequired[str]


class Ran(TypedDict):
    workflow: str
    ok: bool
    steps: int | None
    durationMs: int
    callTree: dict[str, Any]
    outputs: NotRequired[dict[str, Any]]
    error: NotRequired[str]
    code: NotRequired[str]
    hint: NotRequired[str]
    failedIn: NotRequired[str]
    line: NotRequired[int]
    log: NotRequired[list[str]]
    healed: NotRequired[list[dict[str, Any]]]
    usedRecorded: NotRequired[list[str]]
    signedInAgain: NotRequired[bool]
    sent: NotRequired[bool]
    acted: NotRequired[bool]
    expected: NotRequired[dict[str, Any]]
    got: NotRequired[dict[str, Any]]
    screenshot: NotRequired[str]
    stamp: NotRequired[str]
    outputPath: NotRequired[str]


class RunList(TypedDict):
    workflow: str
    runs: list[dict[str, Any]]
    shown: int
    total: int
    outputs: NotRequired[dict[str, Any] | None]


class Pruned(TypedDict):
    workflow: str
    kept: int
    droppedRuns: int


class Exported(TypedDict):
    workflow: str
    markdown: str
    path: NotRequired[str]


@verb("wf save", Effect.WRITES, gate=Gate.CODE, mcp=McpTool(listed="name code file", destructive=False))
def wf_save(
    call: Call,
    name: WorkflowName,
    *,
    file: Annotated[Path | None, Arg("A Python file with META and run(ctx, inputs).", file=FileUse.READ)] = None,
    code: Annotated[str | None, Arg("The source itself; `-` reads standard input.", stdin=True, secret=True)] = None,
    description: Description = None,
    site: Site = None,
    inputs: Annotated[Any, Arg('Input declarations, such as {"url": {"type": "str"}}.')] = None,
    depends: Annotated[list[str] | None, Arg("A workflow that it calls; commas join several.")] = None,
    recursive: Annotated[bool, Arg("It may call itself.")] = False,
    max_depth: Annotated[int | None, Arg("Most levels of nested calls.")] = None,
    max_steps: Annotated[int | None, Arg("Most verbs and calls in one run.")] = None,
) -> Saved:
    """Check a workflow without running it, and save it. Flags override its META. The revision before is kept."""
    if (file is None) == (code is None):
        raise Usage("`wf save` takes the source once.", "Pass --file PATH or --code TEXT.")
    flags = {"description": description, "site": site, "inputs": inputs, "recursive": recursive or None}
    flags |= {"max_depth": max_depth, "max_steps": max_steps}
    flags["depends_on"] = depends and [name for part in depends for name in part.replace(",", " ").split()]
    overrides = {key: value for key, value in flags.items() if value is not None}
    entry = library(call).store(name, _source_in(file) if file else str(code).removeprefix("\ufeff"), overrides)
    return cast(Saved, {"workflow": name, "saved": True, **{k: entry[k] for k in ("revision", "depends_on", "inputs")}})


def _source_in(file: Path) -> str:
    from importlib.util import decode_source

    from cloakctl.workflows.meta import MAX_SOURCE_BYTES, require_size

    with file.open("rb") as opened:
        require_size(len(data := opened.read(MAX_SOURCE_BYTES + 1)))
    try:
        return decode_source(data)
    except (SyntaxError, UnicodeError):
        raise BadFormat(f"{file} is not UTF-8 text.", "Save it as UTF-8.") from None


def _workflow_text(result: Result) -> str:
    return str(result.get("source", "")).rstrip("\n") or layout({k: v for k, v in result.items() if v not in ("", [])})


@verb("wf show", Effect.READS, text=_workflow_text)
def wf_show(
    call: Call, name: WorkflowName, *, source: Annotated[bool, Arg("Its code.")] = False, revision: Revision = None
) -> Workflow:
    """Show a workflow's inputs, dependencies and health."""
    store = library(call)
    entry = store.revision(name, revision) if revision else store.require(name)
    hidden = ("format", "id", "overrides", *(() if source else ("source",)))
    return cast(Workflow, {**{k: v for k, v in entry.items() if k not in hidden}, **Runs(store, entry).health()})


def _tree_lines(node: Result, depth: int) -> list[str]:
    own = f"{'  ' * depth}{node['wf']} {inline(node['inputs'])[:100]} {'ok' if node['ok'] else 'FAILED'}"
    return [own, *(line for child in node["children"] for line in _tree_lines(child, depth + 1))]


def _run_text(result: Result) -> str:
    lines = [
        layout({key: value for key, value in result.items() if key not in ("callTree", "outputs") and value != []})
    ]
    if result["callTree"]["children"] or not result["ok"]:
        lines += ["callTree:", *_tree_lines(result["callTree"], 1)]
    if "outputs" in result:
        lines += ["outputs:", orjson.dumps(result["outputs"], option=orjson.OPT_INDENT_2).decode()]
    return "\n".join(lines)


def folders_in_inputs(args: Arguments) -> Iterator[NamedFile]:
    """A workflow's inputs have no type for paths. What looks like one may be written below, and is never read."""
    document = args.get("input")
    values = [pair.partition("=")[2] for pair in args.get("set", ())]
    for value in [*values, *(document.values() if isinstance(document, dict) else ())]:
        is_path = isinstance(value, str) and value.startswith(("/", "~/", "../")) and "\0" not in value
        if is_path and value.strip("/") and not os.path.isfile(os.path.expanduser(value)):
            yield NamedFile(value, FileUse.FOLDER)


@verb(
    "wf run",
    Effect.WRITES,
    timeout=300,
    text=_run_text,
    files=folders_in_inputs,
    bulky="outputs",
    mcp=McpTool(open_world=True),
)
def wf_run(
    call: Call,
    name: WorkflowName,
    *,
    profile: Annotated[str | None, Arg("An open profile, if the workflow uses a browser.")] = None,
    tab: Annotated[str | None, Arg("The tab to run in; by default the caller's.")] = None,
    new_tab: Annotated[bool, Arg("Run in a tab of its own, which is closed afterwards.")] = False,
    input: InputDocument = None,
    set: InputPairs = None,
) -> Ran:
    """Run a workflow in a process of its own. Its outputs may hold text from pages, which is untrusted."""
    from dataclasses import replace

    from cloakctl.workflows import inputs
    from cloakctl.workflows.process import RunnerProcess

    if tab and new_tab:
        raise Usage("Both --tab and --new-tab were given.", "Pass only one of them.")
    store = library(call)
    bundle = store.bundle(name)
    given = inputs.from_flags(bundle.specs, input, set)
    inputs.completed(bundle.specs, given, call.gates)
    if profile is not None and not call.profile.require().state().open:
        raise call.profile.not_open()
    runs = Runs(store, bundle.root)
    runner = RunnerProcess(call.home, replace(call.caller, tab=tab or call.caller.tab), bundle, own_tab=new_tab)
    with keeping_interruption(runs, profile), runner, on_cancel(runner.cancel):
        report = {"profile": profile, **runner.run(profile, given, call.timeout, is_row=False)}
    return cast(Ran, {"workflow": name, **report, **keep_run(runs, report), **(UNTRUSTED if profile else {})})


def _runs_text(result: Result) -> str:
    if "outputs" in result:
        return orjson.dumps(result["outputs"], option=orjson.OPT_INDENT_2).decode()
    return layout({**result, "runs": [{key: run.get(key) for key in _RUN_COLUMNS} for run in result["runs"]]})


@verb("wf runs", Effect.READS, text=_runs_text, mcp=CORE_TOOL)
def wf_runs(
    call: Call,
    name: WorkflowName,
    *,
    limit: Annotated[int, Arg("How many of the latest to show.", min=1)] = 20,
    output: Annotated[str | None, Arg("A run's stamp: show that run, with its whole outputs.")] = None,
) -> RunList:
    """Show a workflow's runs, newest first."""
    runs = Runs(store := library(call), store.require(name))
    found = runs.latest(limit) if output is None else [runs.read(output, whole=True)]
    if (allowed := call.gates.profiles) is not None:  # Outputs hold what a profile's pages showed.
        found = [run for run in found if {run.get("profile"), *run.get("profiles", ())} <= {None, *allowed}]
    result: RunList = {"workflow": name, "runs": found, "shown": len(found), "total": len(runs.stamps())}
    if output is not None and found:
        result["outputs"] = found[0].pop("outputs", None)
    return result


@verb("wf prune", Effect.WRITES)
def wf_prune(
    call: Call, name: WorkflowName, *, keep: Annotated[int, Arg("How many of the latest runs to keep.", min=0)] = 50
) -> Pruned:
    """Delete a workflow's older run records."""
    kept, dropped = Runs(store := library(call), store.require(name)).prune(keep)
    return {"workflow": name, "kept": kept, "droppedRuns": dropped}


@verb("wf export", Effect.FILES, text=lambda result: result.get("path") or result["markdown"])
def wf_export(
    call: Call,
    name: WorkflowName,
    *,
    out: Annotated[Path | None, Arg("A file to write it to.", file=FileUse.WRITE)] = None,
    overwrite: Annotated[bool, Arg("Replace the file if it exists.")] = False,
) -> Exported:
    """Describe a workflow as a Markdown page: its inputs, how to run it, and its source."""
    from cloakctl.workflows.export import as_markdown

    entry = (store := library(call)).require(name)
    exported: Exported = {"workflow": name, "markdown": as_markdown(entry, Runs(store, entry).health())}
    if out:
        write_bytes(out, exported["markdown"].encode(), overwrite=overwrite)
        exported["path"] = str(out)
    return exported
