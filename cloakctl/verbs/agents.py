"""Teaching agents about cloakctl, and telling their harnesses where it is."""

import sys
from pathlib import Path
from typing import Annotated, Any, Literal, NotRequired, TypedDict

from cloakctl.agents import SKILL
from cloakctl.contract import catalog
from cloakctl.contract.call import Call
from cloakctl.contract.declare import CALL_PARAMS, Effect, Verb, verb
from cloakctl.contract.params import Arg, Param
from cloakctl.server.limits import comma_separated
from cloakctl.server.schema import param_schema, public_verb
from cloakctl.syntax.brief import VERBOSE_HELP
from cloakctl.version import __version__
from registry.errors import Usage

FEATURES = ("skills", "mcp", "plugin")
_PLANNED = {"wrote": "would write", "updated": "would update", "removed": "would remove"}
_OUTPUTS = ("--json", "--toon")


class Guide(TypedDict):
    guide: str


class Help(TypedDict):
    version: str
    topic: str | None
    verbs: list[dict[str, Any]]
    everywhere: list[dict[str, Any]]


class SetUpFile(TypedDict):
    target: str
    path: str
    status: str
    reason: NotRequired[str]


class SetUp(TypedDict):
    ok: bool
    targets: list[str]
    scope: str
    dryRun: bool
    files: list[SetUpFile]
    notice: NotRequired[str]


@verb("guide", Effect.READS, text=lambda result: result["guide"].split("---\n", 2)[-1].strip())
def guide() -> Guide:
    """Print the short guide for agents, which `setup` installs as SKILL.md."""
    return {"guide": SKILL.read_text()}


def _help_text(result: Help) -> str:
    from cloakctl.syntax.help import overview, verb_help

    return overview(result["topic"]) or verb_help(result["verbs"][0]["name"])


@verb("help", Effect.READS, text=_help_text)
def help_(topic: Annotated[list[str] | None, Arg("A verb, or a group of verbs.")] = None) -> Help:
    """List the verbs, or explain one. With --json, every verb and flag as data."""
    name = " ".join(topic or ())
    verbs = [each for each in catalog.public_verbs() if each.name.startswith(f"{name} ".lstrip())]
    switches = [{"flags": [flag], "type": "boolean", "description": f"Print {flag[2:].upper()}."} for flag in _OUTPUTS]
    switches.append({"flags": ["--verbose"], "type": "boolean", "description": VERBOSE_HELP})
    server = {"flags": ["--server"], "type": "string", "description": "Before the verb: run it on this `serve`."}
    return {
        "version": __version__,
        "topic": name or None,
        "verbs": [_described(each) for each in verbs or [public_verb(name)]],
        "everywhere": [*map(_argument, CALL_PARAMS), *switches, server],
    }


def _described(declared: Verb) -> dict[str, Any]:
    return {
        "name": declared.name,
        "aliases": list(declared.aliases),
        "description": " ".join(declared.doc.split()),
        "effect": declared.effect.value,
        "timeout": declared.timeout,
        **({"gate": declared.gate} if declared.gate else {}),
        "arguments": [_argument(param) for param in declared.params.values() if param not in CALL_PARAMS],
    }


def _argument(param: Param) -> dict[str, Any]:
    flags = [param.flag, *param.arg.aliases] if param.arg.also_flag or not param.positional else []
    flags += [f"--{choice}" for choice in param.arg.shortcuts]
    if param.kind is bool and param.default is not False:
        flags.append(param.arg.off or f"--no-{param.flag[2:]}")
    traits = {"positional": param.positional, "required": param.required, "gate": param.arg.gate}
    return {"name": param.name, "flags": flags, **param_schema(param), **{k: v for k, v in traits.items() if v}}


def _file_lines(files: list[SetUpFile], is_plan: bool) -> list[str]:
    lines = []
    for file in files:
        status = _PLANNED.get(file["status"], file["status"]) if is_plan else file["status"]
        lines.append(f"{file['target']:<9} {status:<12} {file['path']}")
        lines += [f"{'':<22} {file['reason']}"] if "reason" in file else []
    return lines


def _setup_text(result: SetUp) -> str:
    return "\n".join([*_file_lines(result["files"], result["dryRun"]), result.get("notice", "")]).strip()


@verb("setup", Effect.OPERATOR, text=_setup_text)
def setup(
    call: Call,
    *,
    target: Annotated[
        list[str] | None, Arg("claude, codex, cursor, gemini, opencode, omp, hermes or all; by default those found.")
    ] = None,
    scope: Annotated[Literal["user", "project"], Arg("For you everywhere, or for this folder.")] = "user",
    recipe: Annotated[
        Literal["research", "local-development", "none"] | None,
        Arg("Limits and advice for one use; by default the last given."),
    ] = None,
    features: Annotated[list[str] | None, Arg("Any of skills, mcp and plugin (hermes only); by default all.")] = None,
    remove: Annotated[bool, Arg("Take out what setup put in.")] = False,
    dry_run: Annotated[bool, Arg("Say what would change, and change nothing.")] = False,
    force: Annotated[bool, Arg("Replace a cloakctl entry or file that someone has edited.")] = False,
    yes: Annotated[bool, Arg("Do not ask first.", aliases=("-y",))] = False,
) -> SetUp:
    """Add the MCP server and the skill to agent harnesses, keeping everything else in their configs.

    Each file is `wrote`, `updated`, `unchanged`, `removed`, `needs_force`, or `skipped` with a reason.
    """
    from cloakctl.agents.setup.changes import Change
    from cloakctl.agents.setup.desired import wanted_files
    from cloakctl.agents.setup.harnesses import harnesses
    from cloakctl.agents.setup.record import SetupRecord

    known = harnesses(Path(call.caller.cwd))
    named = _chosen(target, (*known, "all"), "target")
    parts = _chosen(features, FEATURES, "features") or list(FEATURES)
    ledger = SetupRecord(call.home)
    targets, changes = [], []
    for name, harness in known.items():
        places = harness.user if scope == "user" else harness.project
        if name in named and not places:
            raise Usage(f"{name} has no settings for one project.", "Use --scope user.", field="scope")
        if places and (name in named or "all" in named or (not named and harness.found)):
            targets.append(name)
            # A later run, such as the installer's, must not lift a recipe's limits unasked.
            used = ledger.recipes.pop(str(places.config), None)
            used = None if recipe == "none" else recipe or used
            if used and not (remove and "mcp" in parts):
                ledger.recipes[str(places.config)] = used
            files = wanted_files(harness, places, parts, used, call.home)
            changes += [Change(file, ledger, remove, force) for file in files]

    def report() -> list[SetUpFile]:
        files: list[SetUpFile] = []
        for change in changes:
            file: SetUpFile = {"target": change.wanted.target, "path": str(change.wanted.path), "status": change.status}
            files.append({**file, "reason": change.reason} if change.reason else file)
        return files

    for change in changes:
        change.plan()
    pending = any(change.pending for change in changes)
    dry_run = dry_run or (pending and not yes and not _agreed(report()))
    if changes and not dry_run:
        for change in changes:
            change.make()
        ledger.save()
    ok = dry_run or not any(change.reason for change in changes)
    result: SetUp = {"ok": ok, "targets": targets, "scope": scope, "dryRun": dry_run, "files": report()}
    if not targets:
        result["notice"] = "No agent harness was found. Name one with --target."
    elif not changes:
        result["notice"] = "Only hermes has a plugin. Add --target hermes, or give --features skills,mcp."
    elif pending:
        result["notice"] = "Nothing was changed." if dry_run else "Restart the harness to load the change."
    return result


def _chosen(given: list[str] | None, choices: tuple[str, ...], name: str) -> list[str]:
    chosen = comma_separated(given)
    if given is not None and not (chosen and set(chosen) <= set(choices)):
        hint = f"Give --{name} any of {', '.join(choices)}."
        raise Usage(f"{name} cannot be {','.join(given)[:80]!r}.", hint, field=name)
    return chosen


def _agreed(files: list[SetUpFile]) -> bool:
    if not (sys.stdin and sys.stdin.isatty()):
        raise Usage("There is no terminal to ask on.", "Add --yes to go ahead, or --dry-run to see the changes.")
    print(*_file_lines(files, is_plan=True), "Go ahead? [y/N] ", sep="\n", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
