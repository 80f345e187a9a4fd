"""One sign-in from start to verdict: look at the page, take one step, and look again."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace

from cloakctl.contract.browser.keeper import Keeper
from cloakctl.contract.browser.page import Tab
from cloakctl.contract.call import Call
from cloakctl.logins.probing import Verdict
from cloakctl.logins.signin import steps, words
from cloakctl.logins.signin.account import Accounts
from cloakctl.logins.signin.check import POLL_SECONDS, load_and_judge
from cloakctl.logins.signin.failures import Failures
from cloakctl.logins.signin.filling import PAGE_CHANGED, FormFiller, wanted_by
from cloakctl.logins.signin.forms import Form, Purpose, place_of
from cloakctl.logins.signin.obstacles import Obstacles
from cloakctl.logins.signin.page import Page, same_page
from cloakctl.logins.signin.settings import SignInPlan
from cloakctl.logins.signin.steps import Click, Progress
from cloakctl.logins.signin.submission import Submission
from cloakctl.logins.signin.tabs import LentTab, SignInTabs
from registry.errors import CloakError, Crashed

# Runs a plan's workflow in that tab, and raises its failure.
WorkflowRunner = Callable[[Call, SignInPlan, str], Awaitable[None]]

_MAX_STEPS = 20
_QUIET_SECONDS = 3.0  # How long a page that offers no way on must stay as it is.
_WAITING_SECONDS = 15.0  # The same for a popup that shows only a spinner, since closing it would end the sign-in.
_REPORT_SECONDS = 3.0


@dataclass(frozen=True)
class SignInResult:
    verdict: Verdict
    plan: SignInPlan  # With the origins of the forms that were met.
    signed_in: bool = False  # False if the profile already was.
    steps: list[dict[str, str]] = field(default_factory=list)
    is_verified: bool = True  # False if nothing was done, and the page only failed to ask for a login.


@dataclass(frozen=True)
class Stuck:
    """The page offers no step now. If it stays so, and the profile is not signed in, this is the error."""

    error: CloakError
    seconds: float = _QUIET_SECONDS


class SignInAttempt:
    def __init__(self, call: Call, keeper: Keeper, plan: SignInPlan, accounts: Accounts, lent: LentTab | None) -> None:
        self._call = call
        self._keeper = keeper
        self._plan = plan
        self._accounts = accounts
        self._tabs = SignInTabs(call, keeper, lent)
        self._obstacles = Obstacles(keeper.profile.name, plan.url)
        self._failures = Failures(accounts.vault, self._obstacles)
        self._progress = Progress(accounts.entries_for, accounts.entries, accounts.has_passkey)
        self._steps: list[dict[str, str]] = []
        self._inputs = 0
        self._named_at: set[str] = set()  # The origins where the name was typed.
        self._last: Submission | None = None  # Until the site has asked for something later.
        self._url_is_form = False
        self._start = plan.url  # Where that URL led.
        self._other_way = False  # Whether the first page has a link that is yet to be tried.
        self.verdict: Verdict | None = None

    @property
    def has_begun(self) -> bool:
        """Whether stopping now could leave a password without its answer."""
        return bool(self._steps or self._last)

    @property
    def tab(self) -> str:
        return self._tabs.first

    async def run(self, run_workflow: WorkflowRunner) -> SignInResult:
        try:
            await self._tabs.open(self._plan.url)
            async with self._tabs.hold(self._tabs.first) as tab:
                self.verdict, page = await load_and_judge(self._keeper, tab, self._plan.probe)
            if not self.verdict.healthy:
                self._start = self.verdict.url
                was_redirected = not same_page(self.verdict.url, self._plan.url)
                self._progress.was_sent_here = was_redirected or self.verdict.status in (401, 403)
                self._url_is_form = not was_redirected and bool(page.wall) and words.SIGN_IN(place_of(page.frames[0]))
                await (self._by_workflow(run_workflow) if self._plan.workflow else self._by_steps())
            self._accounts.note_signed_in()
            await self._keeper.checkpoint(self._call)
        except CloakError as error:
            self._note_failure(error)
            error.details["steps"] = self._steps
            raise
        finally:
            await self._tabs.close()
        origins = [step["origin"] for step in self._steps if "entry" in step]
        plan = replace(self._plan, form_origins=[*dict.fromkeys(self._plan.form_origins + origins)])
        is_verified = bool(self._steps) or self.verdict.verdict == "logged_in" or page.can_sign_out
        return SignInResult(self.verdict, plan, bool(self._steps), self._steps, is_verified)

    def _note_failure(self, error: CloakError) -> None:
        last = self._last
        if (
            last
            and "password" in last.values
            and not (last.may_be_sent or last.was_pressed or isinstance(error, Crashed))
        ):
            self._accounts.vault.note_accepted(last.entry.name)  # It never left the page.
        self._accounts.note_failed_tries(
            {step["entry"] for step in self._steps if step["step"] in ("password", "code")}
        )

    async def _by_steps(self) -> None:
        seen: object = None
        since, was_checked, misses = time.monotonic(), False, 0
        while self._inputs <= _MAX_STEPS:
            which = await self._tabs.newest()
            try:
                async with self._tabs.hold(which) as tab:
                    page = Page(await tab.forms())
                    if (now := (which, page.signature)) != seen:
                        seen, since, was_checked = now, time.monotonic(), False
                    waited = time.monotonic() - since
                    seems_done = not was_checked and self._seems_done(page)
                    stuck = None if seems_done else await self._step(tab, page)
                    if self._last and self._last.is_pending:
                        since, waited = time.monotonic(), 0
                    if stuck and waited < stuck.seconds and self._call.remaining() > _REPORT_SECONDS:
                        await tab.changed(POLL_SECONDS)
                        continue
            except PAGE_CHANGED:  # A popup closes itself, and a page navigates, at any moment.
                if (misses := misses + 1) > _MAX_STEPS:
                    raise
                continue
            if not (seems_done or stuck):
                seen = None
            elif await self._is_over(page, bool(stuck)):
                return
            elif stuck and await self._go_back(page):
                seen = None
            elif stuck and (self._last or not await self._tabs.close_popup(which)):
                raise self._failures.of_steps(page, self._question(page), self._last, self._reason) or stuck.error
            was_checked = seems_done or was_checked
        raise self._obstacles.person(f"The sign-in was not over after {_MAX_STEPS} steps.", None)

    async def _go_back(self, page: Page) -> bool:
        """After a link that led to no form, for the page's next likeliest."""
        if self._progress.sent or self._question(page) or page.has_captcha or not self._other_way:
            return False
        self._other_way = False
        async with self._tabs.hold(self._tabs.first) as tab:
            await load_and_judge(self._keeper, tab, self._plan.probe)
        return await self._tabs.newest() == self._tabs.first

    def _seems_done(self, page: Page) -> bool:
        """Checking in the middle could cost the site's note of a half-done sign-in, so it takes a sign."""
        if not self._steps or steps.question(page, self._progress) or steps.stay_signed_in(page, self._progress):
            return False
        if page.is_unfinished(False) or (self._last and self._last.is_pending):
            return False
        is_back = same_page(page.frames[0].url, self._plan.url) and not page.sign_in_links
        return page.can_sign_out or is_back or bool(self._plan.text and self._plan.text in page.text)

    async def _is_over(self, page: Page, is_stuck: bool) -> bool:
        if not self._steps or (self._tabs.is_only_tab and not (is_stuck or page.can_sign_out)):
            return False
        return await self._is_signed_in(page) or (is_stuck and await self._is_signed_in_here(page))

    async def _is_signed_in(self, page: Page) -> bool:
        plans = [self._plan]
        landing = page.frames[0].url
        has_left = not (
            page.sign_in_forms or page.errors or page.is_unfinished(True) or same_page(landing, self._plan.url)
        )
        if self._url_is_form and has_left and page.frames[0].origin:  # Many show that form to the signed-in too.
            plans.insert(0, replace(self._plan, url=self._call.secrets.trim_url(landing)))
        for plan in plans:
            async with self._tabs.fresh() as tab:
                self.verdict, _ = await load_and_judge(self._keeper, tab, plan.probe)
            if self.verdict.healthy:
                self._plan = plan
                return True
        return False

    async def _is_signed_in_here(self, page: Page) -> bool:
        """Where a new tab is not, the site keeps a login for each."""
        if self._tabs.is_only_tab or not self._seems_done(page):
            return False
        async with self._tabs.hold(self._tabs.first) as tab:
            verdict, _ = await load_and_judge(self._keeper, tab, self._plan.probe)
        if verdict.healthy:
            self.verdict, self._plan = verdict, replace(self._plan, per_tab=True)
        return verdict.healthy

    async def _step(self, tab: Tab, page: Page) -> Stuck | None:
        progress, obstacles = self._progress, self._obstacles
        form = self._question(page)
        if self._last and (dialog := tab.take_events().get("dialog")):
            self._last.dialogs.append(dialog["message"])
        if self._last and (self._last.is_pending or (form and self._last.is_repeated_by(form))):
            error = obstacles.dead_end("The site did not move on from its sign-in form.", page)
            return Stuck(error, 0 if self._last.is_answered(page) else _QUIET_SECONDS * 2)
        if form:
            return await self._answer(tab, page, form)
        if click := steps.stay_signed_in(page, progress) or steps.way_on(page, progress):
            return await self._click(tab, page, click)
        return await self._dead_end(page)

    async def _dead_end(self, page: Page) -> Stuck:
        obstacles = self._obstacles
        if page.has_captcha or (not self._steps and self.verdict and self.verdict.verdict == "challenged"):
            return Stuck(obstacles.person("The site shows a challenge.", page), _QUIET_SECONDS * 2)
        if not self._steps:
            return Stuck(obstacles.dead_end(f"No sign-in form was found. {self._reason}", page), 1)
        error = obstacles.dead_end("The sign-in reached a step that the vault cannot answer.", page)
        if page.can_sign_out or (self._last and self._last.is_answered(page)):
            return Stuck(error, 1)
        is_at_work = page.is_short and not (page.errors or any(page.clickables()) or page.is_unfinished(False))
        is_popup = await self._tabs.newest() != self._tabs.first
        return Stuck(error, _QUIET_SECONDS if not is_at_work else _WAITING_SECONDS if is_popup else _QUIET_SECONDS * 2)

    @property
    def _reason(self) -> str:
        return self.verdict.reason if self.verdict else ""

    def _question(self, page: Page) -> Form | None:
        form = steps.question(page, self._progress) or steps.likely_question(page, self._progress)
        # A form that nothing marks as the way in is still known when it comes back.
        again = (each for each in page.forms if self._last and self._last.looks_like(each))
        return form or next(again, None)

    async def _answer(self, tab: Tab, page: Page, form: Form) -> Stuck | None:
        progress, obstacles, origin = self._progress, self._obstacles, form.frame.origin or ""
        if click := steps.way_around(page, form, progress):
            return await self._click(tab, page, click)
        if not (entry := await self._accounts.take(origin)):
            return Stuck(obstacles.no_entry(origin, page), _QUIET_SECONDS if self._steps else 0)
        if (
            self._last
            and self._last.form.purpose is Purpose.PASSWORD
            and self._last.entry.name == entry.name
            and form.code
        ):
            self._accounts.vault.note_accepted(entry.name)  # A site asks for a code only once the password is right.
            self._last = None
        wanted = wanted_by(form, origin in self._named_at)
        if not entry.holds("username") and form.password and form.username and form.username.filled:
            wanted.pop("username", None)
        if missing := next((which for which in wanted if not entry.holds(which)), None):
            return Stuck(obstacles.no_value(entry, missing, page), 0)
        if (origin, "password") in progress.sent and "code" not in wanted:
            return Stuck(obstacles.dead_end("The site went back to its sign-in form.", page))
        if "code" in wanted and not entry.code_command and steps.wants_sent_code(form):
            return Stuck(obstacles.sent_code(entry, page), 0)
        if form.has_captcha:
            return Stuck(obstacles.person("The sign-in form has a CAPTCHA.", page), _QUIET_SECONDS * 2)
        if form.unanswered or not wanted:
            return Stuck(obstacles.unanswered(form, page), 0)
        controls = [control for each in wanted.values() for control in each]
        if steps.is_blocked(page, controls):
            if click := steps.dismissal(page, progress, controls):
                return await self._click(tab, page, click)
            if any(each.covered for each in controls):
                return Stuck(obstacles.dead_end("Something lies over the sign-in form.", page))
        self._inputs += 1
        submission = Submission(tab, form, page, entry)
        try:
            self._last, before = submission, self._last
            await FormFiller(self._call, tab, self._accounts.vault, submission).fill_and_send(wanted)
        except PAGE_CHANGED:
            submission.is_partial = not (submission.may_be_sent and set(wanted) == set(submission.values))
            submission.is_partial &= not ("password" in submission.values and submission.may_be_sent)
            if submission.is_partial and "password" in submission.values:
                self._accounts.vault.note_accepted(entry.name)  # It never left the page.
        finally:
            self._named_at |= {origin} if "username" in submission.values else set()
            if submission.is_partial or not submission.values:
                self._last = before
            else:
                progress.sent |= {(origin, which) for which in submission.values}
                self._steps += ({"step": which, "origin": origin, "entry": entry.name} for which in submission.values)
        return None

    async def _click(self, tab: Tab, page: Page, click: Click) -> Stuck | None:
        target = click.target
        if click.kind != "dismiss" and steps.is_blocked(page, [target.control]):
            click = steps.dismissal(page, self._progress, [target.control]) or click
        self._inputs += 1
        self._progress.clicked.add(click.identity)
        if click.kind == "link" and same_page(page.frames[0].url, self._start):
            self._other_way = bool(steps.way_on(page, self._progress))
        self._progress.was_sent_here |= click.kind in ("link", "provider")
        element = await tab.control(click.target.frame, click.target.control)
        self._steps.append({"step": click.kind, "origin": click.target.frame.origin or ""})
        outcome = await tab.perform(element.click)
        until = time.monotonic() + _QUIET_SECONDS * (2 if click.kind == "passkey" else 1)
        while not self._tabs.note(outcome) and time.monotonic() < until:
            if (now := Page(await tab.forms())).frames[0].id != page.frames[0].id or (
                now.signature != page.signature and (click.kind != "passkey" or now.errors or not now.sign_in_forms)
            ):
                break
            await tab.changed(POLL_SECONDS)
            outcome = tab.take_events()
        return None

    async def _by_workflow(self, run_workflow: WorkflowRunner) -> None:
        """Its `act --secret` marks a password as sent, which only the verdict or a code's form takes back."""
        before = await self._accounts.take_all(self._plan.form_origins)
        self._steps.append({"step": "workflow", "workflow": self._plan.workflow or ""})
        failure = None
        try:
            await run_workflow(self._call, self._plan, self._tabs.first)
        except CloakError as error:
            failure = error
        sent = self._accounts.sent_since(before)
        self._steps += ({"step": "password", "origin": entry.origins[0], "entry": entry.name} for entry in sent)
        deadline = time.monotonic() + _QUIET_SECONDS
        while True:
            async with self._tabs.hold(self._tabs.first) as tab:
                page = Page(await tab.forms())
            if await self._is_signed_in(page):
                return
            if failure or time.monotonic() > deadline:
                break
        message = f"The workflow {self._plan.workflow!r} ran, and the profile is not signed in. {self._reason}"
        raise self._failures.of_workflow(page, sent, failure or self._obstacles.person(message, page))
