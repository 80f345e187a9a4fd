"""The dispatcher's half in the keeper: the preconditions that verbs share, the deadline and the checkpoint."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Awaitable, Callable
from typing import Any

from cloakctl.contract.browser.keeper import Keeper
from cloakctl.contract.browser.page import Tab, TabFeature
from cloakctl.contract.browser.target import as_ref
from cloakctl.contract.call import Call
from cloakctl.contract.declare import Effect, Result, Scope
from cloakctl.contract.untrusted import fence
from cloakctl.skills.active_runs import run_of, wait_for_tab
from cloakctl.skills.meanings import meanings_in, recall_targets
from cloakctl.skills.outcomes import run_step
from cloakctl.skills.recorder import StepCapture
from keeper.logins.auto_login import AutoLogin
from registry.errors import CloakError, Crashed, Interrupted, Restarted, StaleRef, Timeout, explain, is_bug
from registry.hints import Hint, command

log = logging.getLogger(__name__)

_OWN_DEADLINE_SECONDS = 0.25  # For a hidden verb that waits until its deadline, and then has an answer.


async def dispatch_in_keeper(call: Call, keeper: Keeper) -> Result:
    """Returns `{"result": …}` or `{"failure": …}`."""
    record = None
    outcome: Result | BaseException
    try:
        if (repeatable := call.request_record()) and not repeatable.claim():
            async with asyncio.timeout(call.remaining()):
                while (first := repeatable.first_reply()) is None:
                    await asyncio.sleep(0.02)
            return call.replay(first)
        record = repeatable
        call.admit()
        outcome = await _run(call, keeper)
    except TimeoutError:
        outcome = call.cut_off(f"No result within {call.timeout:g} s.", "Allow more time with --timeout.")
        if isinstance(outcome, Timeout) and call.obstacle:
            outcome = call.obstacle
    except Crashed as error:
        outcome = call.cut_off(error.message, error.hint, Crashed)
    except asyncio.CancelledError:
        if call.batch and call.batch.remaining() <= 0:
            cause = f"The batch was stopped after {call.batch.timeout:g} s."
            outcome = call.cut_off(cause, "Allow more time with --timeout.")
        else:
            outcome = call.cut_off("The call was cancelled.", "Run it again if it is still wanted.", Interrupted)
    except Exception as error:
        if is_bug(error):
            log.exception("%s failed", call.verb.name)
        outcome = error
    if isinstance(outcome, BaseException) and call.verb.acts and call.began_acting:
        outcome = explain(outcome).copy()
        outcome.details["acted"] = True  # Without it, an agent takes the action for not done, and repeats it.
    reply = call.conclude(outcome)
    if record:
        record.finish(reply)
    return reply


async def _run(call: Call, keeper: Keeper) -> Result:
    if call.verb.hidden:
        async with asyncio.timeout(call.remaining() + _OWN_DEADLINE_SECONDS):
            return await _invoke(call, keeper, None, call.args)
    keeper.admit(call)
    if call.mutates:
        call.note_use()
    await wait_for_tab(call, keeper)
    auto_login = AutoLogin(call, keeper)

    async def attempt() -> Result:
        try:
            return await _attempt(call, keeper, auto_login)
        except Crashed:
            if call.may_have_acted:
                raise
            return await _attempt(call, keeper, auto_login)  # Nothing changed, so the restarted browser may answer.

    result = await auto_login.run(attempt)
    if notice := keeper.take_notice():
        result["notice"] = f"{result.get('notice', '')} {notice}".lstrip()
    return {"profile": keeper.profile.name, **result}


async def _attempt(call: Call, keeper: Keeper, auto_login: AutoLogin) -> Result:
    def under_policy(invoke: Callable[[], Awaitable[Result]]) -> Awaitable[Result]:
        return keeper.write_policy.run(call, deadline, invoke) if keeper.write_policy else invoke()

    try:
        async with asyncio.timeout(call.remaining()) as deadline:
            await keeper.ready()
            if call.verb.scope is Scope.TAB:
                async with keeper.tabs.hold(call) as tab:
                    auto_login.watch(tab)
                    result = await under_policy(lambda: _invoke_on_tab(call, keeper, tab))
            else:
                result = await under_policy(lambda: _invoke_aimed(call, keeper, None))
                result = {**result, **keeper.tabs.take_restart_notice()}
                if call.verb.opens_tab(call.args) and (run := run_of(call)):
                    run.tabs.add(result["id"])
    except Crashed:
        raise
    except CloakError:
        if call.began_acting:  # A call that failed may still have set cookies.
            with contextlib.suppress(OSError):  # Its own error says more.
                await keeper.checkpoint(call)
        raise
    await _checkpoint_done(call, keeper, result)
    return result


async def _checkpoint_done(call: Call, keeper: Keeper, result: Result) -> None:
    """For a call that has done its work, which must not be repeated just because the disk is full."""
    try:
        await keeper.checkpoint(call)
    except OSError as failure:
        if result.get("ok") is False:  # A batch that stopped short, whose results say how far it got.
            return
        error = explain(failure)
        if call.may_have_acted:
            error.message = f"`{call.verb.name}` was done, but a crash would now lose its changes. {error.message}"
            error.hint = Hint("Do not repeat it. ", error.hint)
            error.details["acted"] = True
        raise error from None


async def _invoke_on_tab(call: Call, keeper: Keeper, tab: Tab) -> Result:
    notice = tab.take_restart_notice()
    if notice and call.verb.acts:
        raise (StaleRef if "ref" in call.args else Restarted)(
            f"The page was reloaded after a restart ({notice['restartReason']}), so nothing was done.",
            Hint(
                "Run ",
                command("snapshot", profile=keeper.profile.name),
                " to see the page as it is now, then act again.",
            ),
            **notice,
        )
    try:
        if call.verb.queued:
            tab.require_no_dialog()
        if call.step and (run := run_of(call)):
            result = await run_step(call, tab, call.step, run, lambda: _invoke_aimed(call, keeper, tab))
        else:
            result = await _invoke_aimed(call, keeper, tab)
    except CloakError as error:
        error.details.update(notice)
        if "changes" in error.details:
            fence(error.details, tab.url)
        raise
    result = {"tab": tab.id, **tab.take_events(), **call.secrets.redact(result), **notice}
    fence(result, str(result.get("url") or tab.url), {"changes", *call.verb.page_text})
    return result


async def _invoke_aimed(call: Call, keeper: Keeper, tab: Tab | None) -> Result:
    """An element may change just after it was found. A recorded target, or one that is only read, is sought again."""
    until = time.monotonic() + call.time_left()
    while True:
        try:
            return await _aim_and_invoke(call, keeper, tab)
        except StaleRef:
            by_ref = "ref" in call.args or as_ref(call.args.get("selector", ""))
            is_harmless = call.verb.effect is Effect.READS or (
                meanings_in(call.verb, call.args) and not call.began_acting
            )
            if by_ref or not is_harmless or time.monotonic() > until:
                raise


async def _aim_and_invoke(call: Call, keeper: Keeper, tab: Tab | None) -> Result:
    """Recorded targets become refs before the verb runs, and a recording notes what its refs meant."""
    args, healed = await recall_targets(call, tab) if tab else (call.args, [])
    if not (take := StepCapture.of(call, keeper.profile)):
        result = await _invoke(call, keeper, tab, args)
    else:
        result = await take.record(tab, args, lambda aimed: _invoke(call, keeper, tab, aimed))
    return {**result, "healed": healed} if healed else result


async def _invoke(call: Call, keeper: Keeper, tab: Tab | None, args: dict[str, Any]) -> Result:
    supplied = {name: _supply(kind, call, keeper, tab) for name, kind in call.verb.supplied.items()}
    call.began_acting = not call.verb.acts  # An action says for itself when its first input goes out.
    result: Result = await call.verb.function(**supplied, **call.verb.bind(args))
    return result


def _supply(kind: type, call: Call, keeper: Keeper, tab: Tab | None) -> Any:
    if kind is Call:
        return call
    if kind is Keeper:
        return keeper
    if tab and kind is Tab:
        return tab
    return tab.feature(kind) if tab and issubclass(kind, TabFeature) else keeper.feature(kind)
