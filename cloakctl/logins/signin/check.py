"""`validate`'s verdict, made stricter by what the page's forms and links say."""

import time

from cloakctl.contract.browser.keeper import Keeper
from cloakctl.contract.browser.page import Tab
from cloakctl.logins.probing import Verdict
from cloakctl.logins.signin.page import Page, same_page
from cloakctl.logins.signin.steps import Progress, likely_question
from cloakctl.logins.verdict import HEALTHY, judge, observe
from registry.errors import Network
from registry.journal import Cookie
from registry.validation import Probe

POLL_SECONDS = 0.15
_SETTLE_SECONDS = 1.5  # What a page's scripts get to find out that the session is over.
_REDIRECTED_SECONDS = 3.0  # The same for a page that was not the one asked for.
_EXPECT_SECONDS = 5.0


def expects_of_page(probe: Probe) -> bool:
    return bool(probe.text or probe.selector)


async def judge_now(keeper: Keeper, tab: Tab, page: Page, probe: Probe, before: list[Cookie]) -> Verdict:
    seen = await observe(tab, probe, before, await keeper.browser.cookies())
    verdict, reason = judge(probe, seen)
    was_redirected = not same_page(tab.url, probe.url)
    if verdict == "logged_in" and expects_of_page(probe):
        if page.wall and page.wall.says_sign_in:  # What was expected is on the sign-in page too.
            verdict, reason = "anonymous", "The page is a sign-in form."
    elif verdict in HEALTHY:
        guess = Progress(lambda origin: [], [], was_sent_here=was_redirected)
        if page.sign_in_forms or likely_question(page, guess) or (page.sign_in_links and not probe.cookie):
            verdict, reason = "anonymous", "The page offers to sign in."
        elif page.is_unfinished(was_redirected):
            verdict, reason = "challenged", "The page is a step on the way in."
    elif verdict == "anonymous" and probe == Probe(probe.url) and seen.status < 400:
        is_inside = page.can_sign_out and not page.sign_in_forms and not was_redirected
        if is_inside:
            verdict, reason = "alive", "The page has a password field, but offers to sign out."
    return Verdict(verdict, reason, seen.url, seen.status)


async def load_and_judge(keeper: Keeper, tab: Tab, probe: Probe) -> tuple[Verdict, Page]:
    """Look until the page has made up its mind. Raises `Network` for one that says nothing about the login."""
    before = await keeper.browser.cookies()
    is_route = "#" in probe.url and tab.url.partition("#")[0] == probe.url.partition("#")[0]
    await tab.navigate(probe.url)
    if is_route:  # Going to a fragment loads nothing.
        await tab.navigate(0)
    arrived = time.monotonic()
    while True:
        page = Page(await tab.forms())
        found = await judge_now(keeper, tab, page, probe, before)
        waited = time.monotonic() - arrived
        is_settled = (tab.reached("networkidle") and bool(page.text.strip())) or waited > _SETTLE_SECONDS
        if found.verdict == "broken":
            message = f"{found.reason}, which says nothing about the login."
            raise Network(message, "Check the URL, or try later.", url=found.url)
        if found.healthy:
            is_doubtful = page.is_bare or (waited < _REDIRECTED_SECONDS and not same_page(tab.url, probe.url))
            is_final = expects_of_page(probe) or (is_settled and (page.can_sign_out or not is_doubtful))
        else:
            is_plain = page.sign_in_forms or page.sign_in_links or page.forms or found.status >= 400
            is_final = bool(page.wall) or (is_settled and bool(is_plain))
        if is_final or waited > _EXPECT_SECONDS:
            return found, page
        await tab.changed(POLL_SECONDS)
