"""One sign-in at a time for each profile and site. Callers that want the same one share it."""

import asyncio
import contextlib
from dataclasses import dataclass, replace

from cloakctl.contract.browser.keeper import Keeper
from cloakctl.contract.call import Call
from cloakctl.contract.gates import Gate
from cloakctl.contract.request import SIGN_IN_OWNER, Request
from cloakctl.logins.probing import record
from cloakctl.logins.signin.account import Accounts
from cloakctl.logins.signin.attempt import SignInAttempt, SignInResult, WorkflowRunner
from cloakctl.logins.signin.settings import SignInPlan, note_form_origins
from cloakctl.logins.signin.tabs import LentTab
from cloakctl.logins.vault.entry import Entry
from cloakctl.logins.vault.store import Vault
from registry.errors import CloakError, Timeout
from registry.validation import site_of

_LEAST_SECONDS = 90.0  # A time-based code may be 30 s away.
_VERB = "login"  # The sign-in is a call of its own, with that verb's rules, whichever call asked for it.


@dataclass
class _Flight:
    plan: SignInPlan
    attempt: SignInAttempt
    task: "asyncio.Task[SignInResult]"
    accounts: Accounts
    is_in_lent_tab: bool
    waiters: int = 0


_flights: dict[tuple[str, int], _Flight] = {}  # A keeper has one profile.


async def sign_in_once(
    call: Call, keeper: Keeper, plan: SignInPlan, lent: LentTab | None, run_workflow: WorkflowRunner
) -> SignInResult:
    """A caller that gives up does not stop a sign-in that has begun, or a password would be left unanswered."""
    site = site_of(plan.url)
    while (flight := _flights.get(site)) and (lent or not _serves(flight, plan)):
        await asyncio.wait([flight.task])
    is_own = flight is None
    flight = flight or _start(call, keeper, plan, lent, run_workflow)
    flight.waiters += 1
    try:
        await asyncio.wait([flight.task])
    finally:
        flight.waiters -= 1
        if lent or not (flight.waiters or flight.attempt.has_begun):
            flight.task.cancel()
        if lent:  # The tab is about to be given back.
            await asyncio.wait([flight.task])
    if isinstance(error := flight.task.exception(), CloakError):
        raise error.copy()
    result = flight.task.result()
    return result if is_own else replace(result, signed_in=False, steps=[])


def sign_in_at(tab: str, origin: str) -> tuple[SignInPlan, list[Entry]] | None:
    """The sign-in that is under way in that tab, if it has entries for the origin."""
    for flight in _flights.values():
        if flight.attempt.tab == tab and (entries := flight.accounts.entries_for(origin)):
            return flight.plan, entries
    return None


def _serves(flight: _Flight, plan: SignInPlan) -> bool:
    is_shared = not (flight.is_in_lent_tab or flight.task.cancelling())
    return is_shared and replace(flight.plan, auto=plan.auto, form_origins=plan.form_origins) == plan


def _start(
    asker: Call, keeper: Keeper, plan: SignInPlan, lent: LentTab | None, run_workflow: WorkflowRunner
) -> _Flight:
    host, port = site = site_of(plan.url)
    gates = asker.gates.opened(Gate.SECRET)  # By `login`, which has passed that gate, or by the setting that it saved.
    caller = replace(asker.caller, owner=f"{SIGN_IN_OWNER}{host}:{port}", tab=None, run=None, gates=gates)
    call = Call(Request(_VERB, {"profile": keeper.profile.name}, caller), asker.home, asker.secrets)
    call.timeout = max(asker.remaining(), _LEAST_SECONDS)  # As an argument, it would also be the wait for each field.
    locks = contextlib.AsyncExitStack()
    accounts = Accounts(Vault.of(call), plan.url, plan.entry, locks)
    attempt = SignInAttempt(call, keeper, plan, accounts, lent)

    async def run() -> SignInResult:
        try:
            async with locks, asyncio.timeout(call.remaining()):
                result = await attempt.run(run_workflow)
        except TimeoutError:
            raise Timeout(f"The sign-in took more than {call.timeout:.0f} s.", "Allow more with --timeout.") from None
        except CloakError:
            if attempt.verdict:
                record(call, keeper, plan.probe, attempt.verdict.verdict)
            raise
        record(call, keeper, result.plan.probe, result.verdict.verdict)
        note_form_origins(keeper.profile, plan.url, result.plan.form_origins)
        return result

    def end(task: "asyncio.Task[SignInResult]") -> None:
        del _flights[site]
        if not task.cancelled():
            task.exception()  # Its callers may all have gone.

    _flights[site] = flight = _Flight(plan, attempt, asyncio.create_task(run()), accounts, bool(lent))
    flight.task.add_done_callback(end)
    return flight
