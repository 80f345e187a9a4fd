"""The keeper's way to sign in: by the built-in steps, or by the workflow that the site's plan names."""

import asyncio
import contextlib
from dataclasses import replace

from cloakctl.contract.browser.keeper import Keeper
from cloakctl.contract.browser.page import Tab
from cloakctl.contract.call import Call
from cloakctl.logins.signin.attempt import SignInResult
from cloakctl.logins.signin.flight import sign_in_once
from cloakctl.logins.signin.settings import SignInPlan
from cloakctl.logins.signin.tabs import LentTab
from registry.errors import Unsupported, from_document

_CHECK_SECONDS = 10.0  # Kept back for the verdict.
_ERROR_KEYS = ("error", "code", "hint", "remedy", "failedIn", "line", "sent")


async def sign_in(call: Call, keeper: Keeper, tab: Tab | None, plan: SignInPlan) -> SignInResult:
    """Only if the plan's check fails. It returns a healthy verdict, or raises.

    It works in tabs of its own. Where the site keeps a login for each tab, or the engine has only one, it uses the
    call's, which it leaves at the plan's URL. `tab` is that one, if the call is holding it.
    """
    if not (plan.per_tab or (tab and not tab.can("tabs"))):
        done = await sign_in_once(call, keeper, plan, None, _run_workflow)
        if not done.plan.per_tab:
            return done
        plan = done.plan
    if plan.workflow:
        raise Unsupported("A workflow cannot sign in within the tab of another call.", "Run it with `wf run`.")
    async with contextlib.nullcontext(tab) if tab else keeper.tabs.hold(call) as held:
        assert held
        return await sign_in_once(call, keeper, plan, LentTab(held, call), _run_workflow)


async def _run_workflow(call: Call, plan: SignInPlan, tab: str) -> None:
    from cloakctl.workflows.library import Library
    from cloakctl.workflows.process import RunnerProcess

    bundle = Library(call.home).bundle(plan.workflow or "")
    runner = RunnerProcess(call.home, replace(call.caller, tab=tab), bundle, own_tab=False)

    def run() -> None:
        with runner:
            report = runner.run(call.profile.name, {}, max(call.remaining() - _CHECK_SECONDS, 1), is_row=False)
        if not report["ok"]:
            raise from_document({key: report[key] for key in _ERROR_KEYS if key in report})

    try:
        await asyncio.to_thread(run)
    finally:
        runner.cancel()
