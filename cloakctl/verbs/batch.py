"""Many verbs in one call."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Any, NotRequired, TypedDict

import orjson

from cloakctl.contract.browser.keeper import Keeper
from cloakctl.contract.call import Call
from cloakctl.contract.declare import Arguments, Effect, Result, Verb, verb
from cloakctl.contract.params import Arg
from cloakctl.contract.request import Request
from registry.errors import CloakError, TooLarge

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
    """Run page verbs in order, and print one result a line. All are checked before the first runs.

    A failure's line is its error, with `failedIndex` (from 0) and `completed`. Each command has its own timeout.
    """
    import asyncio

    from cloakctl.syntax.batch import parse_steps

    caller = replace(call.caller, tab=tab or call.caller.tab)
    requests = [Request(step.verb.name, step.args, caller) for step in parse_steps(commands, keeper.profile.name)]
    done: Batched = {"ok": True, "completed": 0, "results": []}
    task, size, step = asyncio.current_task(), 0, None
    for index, request in enumerate(requests):
        try:
            if size > _MAX_RESULT_BYTES:
                raise TooLarge(f"A batch's results may hold {_MAX_RESULT_BYTES >> 20} MiB.", "Run the rest anew.")
            step = Call(request, call.home, call.secrets)
            step.read_variables()
            step.checkpoint_later = _script_follows(requests, index)
            reply = await keeper.dispatch(step)
        except CloakError as error:
            reply = {"failure": error.document()}
        if "result" in reply:
            done["completed"] += 1
            done["results"].append(reply["result"])
            size += len(orjson.dumps(reply))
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


def _script_follows(requests: list[Request], index: int) -> bool:
    pair = requests[index : index + 2]
    places = {(one.verb in _SCRIPTS, one.args.get("tab"), one.args.get("frame")) for one in pair}
    return len(pair) == 2 and len(places) == 1 and pair[0].verb in _SCRIPTS
