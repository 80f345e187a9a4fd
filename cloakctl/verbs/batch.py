"""Many verbs in one call."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any, NotRequired, TypedDict

import orjson

from cloakctl.contract.browser.keeper import Keeper
from cloakctl.contract.call import Call
from cloakctl.contract.declare import Arguments, Effect, Result, Scope, Verb, verb
from cloakctl.contract.params import Arg
from cloakctl.contract.request import Caller, Request
from registry.errors import CloakError, TooLarge

if TYPE_CHECKING:
    from cloakctl.syntax.parser import Parsed

_MAX_RESULT_BYTES = 50 << 20
_ARGV_ARRAYS = {"type": "array", "items": {"type": "array", "items": {"type": "string"}}}
_SCRIPTS = ("exec", "run")


class Batched(TypedDict):
    ok: bool
    completed: int
    results: list[Result]
    failedIndex: NotRequired[int]


def _commands(args: Arguments) -> Iterator[tuple[Verb, Arguments]]:
    from cloakctl.syntax.batch import parse_steps

    return ((step.verb, step.args) for step in parse_steps(args.get("commands", ""), args["profile"]))


def _bring_variables(call: Call) -> None:
    """The keeper has not the caller's environment."""
    from cloakctl.syntax.batch import parse_steps, variables_named

    commands = call.args.get("commands", "")
    if "-env" in str(commands):
        named = {name: call.variable(name) for name in variables_named(parse_steps(commands, call.args["profile"]))}
        call.caller = replace(call.caller, variables={**call.caller.variables, **named})


@verb("batch", Effect.WRITES, timeout=3600, lines="results", in_caller=_bring_variables, commands=_commands)
async def batch(
    call: Call,
    keeper: Keeper,
    commands: Annotated[
        Any,
        Arg(
            'Argv arrays without the profile, such as [["exec", "1"]]; `-` reads one a line.',
            stdin=True,
            secret=True,
            schema=_ARGV_ARRAYS,
        ),
    ] = "-",
    *,
    keep_going: Annotated[bool, Arg("Go on after a command fails.")] = False,
    tab: Annotated[str | None, Arg("The tab for commands that name none.")] = None,
) -> Batched:
    """Run page verbs in order, and print one result a line. All are parsed before the first runs.

    A failure's line is its error, with `failedIndex` (from 0) and `completed`. Each command has its own timeout.
    Until it ends, other callers wait to act on its tabs.
    """
    from cloakctl.skills.active_runs import end_batch
    from cloakctl.syntax.batch import parse_steps

    caller = replace(call.caller, tab=tab or call.caller.tab)
    try:
        return await _run(call, keeper, parse_steps(commands, keeper.profile.name), caller, keep_going)
    finally:
        end_batch(call)


async def _run(call: Call, keeper: Keeper, commands: "list[Parsed]", caller: Caller, keep_going: bool) -> Batched:
    import asyncio

    holds_tabs = any(command.verb.mutates(command.args) for command in commands)
    follows_active_tab = not (caller.tab or caller.owner)
    done: Batched = {"ok": True, "completed": 0, "results": []}
    task, size, step = asyncio.current_task(), 0, None
    for index, command in enumerate(commands):
        try:
            if size > _MAX_RESULT_BYTES:
                raise TooLarge(f"A batch's results may hold {_MAX_RESULT_BYTES >> 20} MiB.", "Run the rest anew.")
            step = Call(Request(command.verb.name, command.args, caller), call.home, call.secrets)
            step.batch, step.holds_tab = call, holds_tabs
            step.read_variables()
            step.checkpoint_later = _script_follows(commands, index)
            reply = await keeper.dispatch(step)
        except CloakError as error:
            reply = {"failure": error.document()}
        if "result" in reply:
            done["completed"] += 1
            done["results"].append(reply["result"])
            size += len(orjson.dumps(reply))
            if follows_active_tab and step:
                tab = _next_tab(step, reply["result"], caller.tab)
                caller = caller if tab == caller.tab else replace(caller, tab=tab)
            continue
        done["ok"] = False
        done.setdefault("failedIndex", index)
        done["results"].append({**reply["failure"], "failedIndex": index, "completed": done["completed"]})
        if not keep_going or size > _MAX_RESULT_BYTES or (task and task.cancelling()):
            break
    if step and step.checkpoint_later:  # It stopped short of the script that would have made it.
        step.checkpoint_later = False
        await keeper.checkpoint(step)
    return done


def _next_tab(step: Call, result: Result, tab: str | None) -> str | None:
    if step.verb.scope is Scope.TAB or step.verb.manages_tabs or not step.mutates:
        return step.verb.next_tab(step.args, result, tab)
    return result.get("tab")  # A verb such as `windows` may have made another tab the active one.


def _script_follows(commands: "list[Parsed]", index: int) -> bool:
    pair = commands[index : index + 2]
    places = {(one.verb.name in _SCRIPTS, one.args.get("tab"), one.args.get("frame")) for one in pair}
    return len(pair) == 2 and len(places) == 1 and pair[0].verb.name in _SCRIPTS
