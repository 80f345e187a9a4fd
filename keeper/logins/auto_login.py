"""What a call does when it meets a site's sign-in page: sign in and go on, or fail as `session_expired`."""

import asyncio
import contextlib
import math
import time
from collections.abc import Awaitable, Callable, Iterator

from cloakctl.contract.browser.http import HttpResponse
from cloakctl.contract.browser.keeper import Keeper
from cloakctl.contract.browser.page import Tab
from cloakctl.contract.call import Call
from cloakctl.contract.declare import Result, Scope
from cloakctl.contract.secrets import scrub_url
from cloakctl.contract.traits import Loads
from cloakctl.logins.signin.settings import SignInPlan, saved_plan, saved_plans
from cloakctl.logins.vault.store import Vault
from cloakctl.skills.active_runs import run_of
from cloakctl.skills.outcomes import submits
from keeper.logins.expiry import Expiry, ExpiryWatcher, TabState, is_about_signing
from keeper.logins.response_expiry import asks_to_sign_in, providers_of
from registry.errors import (
    BadFormat,
    CloakError,
    Covered,
    Network,
    NotFound,
    NotVisible,
    SessionExpired,
    StaleRef,
    Timeout,
    UnexpectedOutcome,
)
from registry.hints import Hint, command
from registry.validation import site_of

Attempt = Callable[[], Awaitable[Result]]

# How a call fails when it finds a sign-in page in place of its own.
_SYMPTOMS = (Covered, NotFound, NotVisible, StaleRef, Timeout, TimeoutError, UnexpectedOutcome)
_SIGN_IN_SECONDS = 120.0
_LEAST_SECONDS = 1.0
_IDLE_SECONDS = 3.0
_POLL_SECONDS = 0.05
_KEPT_STATES = 400
_OF_THE_OLD_PAGE = ("changes", "status", "pending", "httpRecovery")

# A keeper has one profile.
_states: dict[str, TabState] = {}  # By tab.
_signed_in_at: dict[tuple[str, int], float] = {}  # By site.
_signing_in: dict[object, tuple[tuple[str, int], asyncio.Event]] = {}


class AutoLogin:
    """One call. It costs a profile that has never used `login` one look for a file."""

    def __init__(self, call: Call, keeper: Keeper) -> None:
        self._call = call
        self._keeper = keeper
        self._watcher: ExpiryWatcher | None = None
        self._in_response: Expiry | None = None
        self._is_on = False
        self._began = time.monotonic()
        if (call.verb.scope is Scope.TAB or call.verb.opens_tab(call.args)) and not call.caller.is_signing_in:
            with contextlib.suppress(BadFormat):  # `login` reports it. Until then, pages must still load.
                self._is_on = call.verb.queued and bool(
                    saved_plans(keeper.profile) or (call.step and Vault.of(call).exists)
                )

    def watch(self, tab: Tab) -> None:
        """Called once the call holds its tab."""
        if self._is_on:
            state = _states.pop(tab.id, None) or TabState(tab.url)
            if url := tab.restored_url:  # The site may have sent it on to its sign-in page.
                state = TabState(url, has_input=False, is_chosen=is_about_signing(url))
            _states[tab.id] = state
            if len(_states) > _KEPT_STATES:
                del _states[next(iter(_states))]
            self._watcher = ExpiryWatcher(self._call, tab, state)
            self._call.screen_response = self._screen_response
            if (run := run_of(self._call)) and not run.start:
                run.start = (
                    tab.id,
                    None if self._call.verb.goes_to_url(self._call.args) else tab.restored_url or tab.url,
                )

    async def run(self, attempt: Attempt) -> Result:
        if not self._is_on:
            return await attempt()
        await self._require_page_of_this_session()
        outcome, expiry = await self._try(attempt)
        plan = self._plan_for(expiry.url) if expiry else None
        if not expiry or not self._matters(outcome, expiry, plan):
            return _returned(outcome)
        if not plan or not plan.auto:
            login = command("login", profile=self._keeper.profile.name)
            login = login.with_flags(url=plan.url if plan else scrub_url(expiry.url))
            raise self._error(expiry, Hint("Run ", login, ". With --auto, the profile then signs in by itself."))
        if not self._may_take_longer() and self._call.remaining() < _LEAST_SECONDS:
            login = command("login", profile=self._keeper.profile.name).with_flags(url=plan.url)
            if self._watcher and not self._in_response:
                self._watcher.leave_to_next_call(expiry)
            raise self._error(expiry, Hint("--timeout left no time to sign in. Run ", login, "."))
        return await self._recover(attempt, outcome, expiry, plan)

    async def _try(self, attempt: Attempt) -> tuple[Result | Exception, Expiry | None]:
        call, outcome = self._call, None
        self._watcher = self._in_response = None
        try:
            result = await attempt()
        except _SYMPTOMS as error:
            result, outcome = None, error
        except Network as error:
            if not (expiry := self._behind_cors(error)):
                raise
            return error, expiry
        if call.verb.loads is Loads.RESPONSE:
            return outcome or result or {}, self._in_response
        asked_for = None
        if (call.verb.loads or call.verb.opens_tab(call.args)) and (url := call.args.get("url")):
            with contextlib.suppress(CloakError):
                asked_for = self._keeper.options.checked_url(self._keeper.profile.name, url)
        if result and asked_for and call.verb.opens_tab(call.args):
            async with asyncio.timeout(call.remaining()), self._keeper.tabs.hold(call, result["id"]) as tab:
                self.watch(tab)
        return outcome or result or {}, await self._look(result, asked_for)

    async def _screen_response(self, url: str, response: HttpResponse) -> HttpResponse:
        call = self._call
        if not (plan := self._plan_for(url)):
            return response
        asks, response = await asks_to_sign_in(url, response, plan)
        if asks:
            self._in_response = Expiry(url, None, False, call.verb.may_write(call.args))
            if "out" in call.args:
                message = f"The answer asks to sign in (HTTP {response.status}), so it was not saved."
                raise UnexpectedOutcome(message, "Leave out --out to see it.")
        return response

    def _behind_cors(self, error: Network) -> Expiry | None:
        """A request that is sent on to an identity provider fails like any other. The plan's check tells them apart."""
        call, url = self._call, error.details.get("url")
        if call.verb.loads is not Loads.RESPONSE or call.verb.may_write(call.args) or not url:
            return None
        plan = self._plan_for(url)
        return Expiry(url, None, False, False) if plan and plan.auto and providers_of(plan) else None

    async def _look(self, result: Result | None, asked_for: str | None) -> Expiry | None:
        if not (watcher := self._watcher):
            return None
        urls = [url for url in (asked_for, watcher.began_at, watcher.tab.url) if url]
        if any(map(self._plan_for, urls)) or (self._call.step and self._has_entry_for(urls)):
            return await watcher.look(result, asked_for)
        _states.pop(watcher.tab.id, None)
        return None

    def _plan_for(self, url: str) -> SignInPlan | None:
        with contextlib.suppress(BadFormat):
            return saved_plan(self._keeper.profile, url)
        return None

    def _has_entry_for(self, urls: list[str]) -> bool:
        with contextlib.suppress(CloakError):
            return any(map(Vault.of(self._call).entries_for, urls))
        return False

    def _matters(self, outcome: Result | Exception, expiry: Expiry, plan: SignInPlan | None) -> bool:
        """Someone who only looks at the page may see the form. With no plan, the profile may never have signed in."""
        verb, is_step, has_failed = self._call.verb, bool(self._call.step), isinstance(outcome, Exception)
        if not plan:
            shown = [self._watcher.tab.url] if self._watcher else []  # The entry may be an identity provider's.
            return has_failed and is_step and self._has_entry_for([expiry.url, *shown])
        return plan.auto or has_failed or is_step or verb.acts or verb.manages_tabs or verb.loads is not None

    async def _require_page_of_this_session(self) -> None:
        """A form that was loaded before another job signed in holds a token that the site would now refuse."""
        call, run = self._call, run_of(self._call)
        if not (run and call.verb.acts and submits(call.verb, call.args) and (_signed_in_at or _signing_in)):
            return
        state = _states.get(self._keeper.tabs.current(call)["id"])
        if not state or state.loaded_by != call.caller.run:
            return
        if (plan := self._plan_for(state.url)) and plan.per_tab:  # Another tab's sign-in leaves this one's alone.
            return
        site = site_of(state.url)
        with self._more_time():
            async with asyncio.timeout(call.remaining()):
                for ended in [ended for each, ended in _signing_in.values() if each == site]:
                    await ended.wait()
        run.count_requests()
        if not run.sent and state.loaded_at < _signed_in_at.get(site, 0):
            raise self._error(Expiry(state.url, None, False, False), "Run it again.", signed_in=True)

    async def _recover(self, attempt: Attempt, outcome: Result | Exception, expiry: Expiry, plan: SignInPlan) -> Result:
        call, run = self._call, run_of(self._call)
        assert self._watcher
        tab_id, spent = self._watcher.tab.id, call.timeout - call.remaining()
        has_own_url = call.verb.loads is Loads.RESPONSE or call.verb.goes_to_url(call.args)
        can_go_back = bool(expiry.came_from) and not ("ref" in call.args or call.verb.loads or call.verb.manages_tabs)
        goes_on = not expiry.has_written and (has_own_url or can_go_back)
        is_checked = call.step and call.step.expect is not None
        only_arrives = expiry.is_destination and isinstance(outcome, dict) and not is_checked
        page = None if has_own_url else expiry.came_from if goes_on else expiry.url
        if call.verb.acts and expiry.is_destination and not (goes_on or only_arrives):
            page = self._watcher.began_at  # It has to be done again from there.
        if run and run.start and run.start[0] == tab_id and not (goes_on or only_arrives or run.sent):
            page = run.start[1]  # The run is about to start over.
        try:
            signed_in, arrived = await self._sign_in(plan, tab_id, page)
        except CloakError as error:
            if not expiry.has_written:
                raise
            raise self._error(expiry, Hint(f"Signing in failed too: {error.message} ", error.hint)) from None
        if goes_on:
            call.began_acting, call.obstacle = False, None
            call.timeout += math.floor(self._extra_seconds(spent))  # The first attempt may have waited all of it out.
            notice = _restart_notice(outcome)
            outcome, again = await self._try(attempt)
            if again and signed_in and not isinstance(outcome, Network):
                hint = "Check that this account may see that page."
                raise SessionExpired("The site still asks to sign in, just after it let the profile in.", hint)
            return {**_returned(outcome), **notice, **({"signedInAgain": True} if signed_in else {})}
        if call.verb.loads is Loads.RESPONSE and not signed_in:  # The session was not why it was refused.
            return _returned(outcome)
        if only_arrives and isinstance(outcome, dict):  # A link, a reload or a new tab.
            kept = {key: value for key, value in outcome.items() if key not in _OF_THE_OLD_PAGE}
            return {**kept, **arrived, "signedInAgain": True}
        snapshot = command("snapshot", profile=self._keeper.profile.name)
        start = "If it did not take effect, run" if expiry.has_written else "Run"
        hint = Hint(f"{start} ", snapshot, ", and do it again.") if not call.step else f"{start} it again."
        raise self._error(expiry, Hint("The profile has signed in again. ", hint), signed_in=True)

    async def _sign_in(self, plan: SignInPlan, tab_id: str, page: str | None) -> tuple[bool, Result]:
        """Then it loads `page`. Returns whether this call or another signed in, and where the tab has arrived."""
        from cloakctl.workflows.signing_in import sign_in

        call, run, site = self._call, run_of(self._call), site_of(plan.url)
        has_acted, arrived = call.began_acting, {}
        _signing_in[self] = site, (ended := asyncio.Event())
        try:
            with self._more_time(), run.not_counting() if run else contextlib.nullcontext():
                async with asyncio.timeout(call.remaining()), self._keeper.tabs.hold(call, tab_id) as tab:
                    if (await sign_in(call, self._keeper, tab, plan)).signed_in:
                        _signed_in_at[site] = time.monotonic()
                    ended.set()
                    _states.pop(tab_id, None)
                    if page:
                        status = (await tab.navigate(page)).status
                        if not call.step:  # The caller has had no chance to wait for what an app fetches.
                            await _wait_for_idle(tab, min(_IDLE_SECONDS, call.remaining() / 2))
                        arrived = {"url": tab.url, "title": await tab.title(), "status": status}
                        _states[tab_id] = TabState(tab.url, time.monotonic(), call.caller.run, has_input=False)
        finally:
            call.began_acting = has_acted
            del _signing_in[self]
            ended.set()
        await self._keeper.checkpoint(call)
        return self._began <= _signed_in_at.get(site, 0), arrived

    def _may_take_longer(self) -> bool:
        """A step's timeout is for its page. Its run has a limit of its own."""
        return bool(self._call.step) or "timeout" not in self._call.args

    def _extra_seconds(self, wanted: float) -> float:
        call = self._call
        if not self._may_take_longer():
            return 0
        return max(0, min(wanted, call.step.seconds_left - call.timeout)) if call.step else wanted

    @contextlib.contextmanager
    def _more_time(self) -> Iterator[None]:
        """Signing in is off the call's clock, unless the caller has set the timeout."""
        call, began, usual = self._call, time.monotonic(), self._call.timeout
        if not self._may_take_longer():
            yield
            return
        call.timeout += self._extra_seconds(_SIGN_IN_SECONDS)
        try:
            yield
        finally:
            call.timeout = usual + math.ceil(time.monotonic() - began)

    def _error(self, expiry: Expiry, hint: str, signed_in: bool = False) -> SessionExpired:
        message = f"The session at {site_of(expiry.url)[0]} has ended, and the site asks to sign in."
        if expiry.has_written:
            message += " A request had gone out, and was not sent again."
            hint = Hint("Check on the site whether it took effect. ", hint)
        return SessionExpired(message, hint, **({"signedInAgain": True} if signed_in else {}))


async def _wait_for_idle(tab: Tab, seconds: float) -> None:
    until = time.monotonic() + seconds
    while not tab.reached("networkidle") and time.monotonic() < until:
        await asyncio.sleep(_POLL_SECONDS)


def _restart_notice(outcome: Result | Exception) -> Result:
    """A tab gives it only once, and a run must learn that what it typed is gone."""
    told = outcome if isinstance(outcome, dict) else getattr(outcome, "details", {})
    return {key: told[key] for key in ("restarted", "restartReason") if key in told}


def _returned(outcome: Result | Exception) -> Result:
    if isinstance(outcome, Exception):
        raise outcome
    return outcome
