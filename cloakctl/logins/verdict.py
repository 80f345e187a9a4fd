"""Judging a probe. `observe` looks at the page; `judge` is pure."""

import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from cloakctl.contract.browser.page import Tab
from cloakctl.contract.browser.target import Target
from cloakctl.contract.network_rules import host_matches
from registry.compat import keep_released_names
from registry.journal import Cookie
from registry.validation import Probe

HEALTHY = ("logged_in", "alive")

_CHALLENGE_PATH = re.compile(r"/(captcha|challenge|checkpoint|sorry)(/|$)", re.IGNORECASE)
_CHALLENGE_WORDS = re.compile(
    r"just a moment|attention required|checking your browser|verify(ing)? (that )?you(.re| are) (a )?human"
    r"|are you a (human|robot)|not a robot|unusual traffic|press (&|and) hold|security (check|verification)"
    r"|(complete|solve) (the|this) (captcha|challenge|puzzle)|verification code|two-(step|factor) "
)
# An invisible reCAPTCHA leaves a badge on pages that challenge no one.
_CHALLENGE_WIDGETS = (
    "iframe[src*=captcha]:not([src*=invisible]), iframe[src*='challenges.cloudflare.com'], iframe[src*=arkoselabs],"
    " .cf-turnstile, .h-captcha, #challenge-form, #px-captcha, input[autocomplete=one-time-code]"
)
_INTERSTITIAL_CHARS = 1000  # A longer page that mentions a challenge is about one, and is not one.


@dataclass(frozen=True)
class ProbeResult:
    url: str
    status: int
    title: str
    text: str
    selector_matches: bool
    password_fields: int
    challenge_widget: bool
    before: list[Cookie]  # The probe's site's cookies.
    after: list[Cookie]


def cookies_for(url: str, jar: list[Cookie]) -> list[Cookie]:
    host = urlsplit(url).hostname or ""
    return [
        cookie
        for cookie in jar
        if cookie["value"]
        and (
            host_matches(host, cookie["domain"][1:])
            if cookie["domain"][0] == "."
            else cookie["domain"].strip("[]") == host
        )
    ]


async def observe(tab: Tab, probe: Probe, before: list[Cookie], after: list[Cookie]) -> ProbeResult:
    return ProbeResult(
        url=tab.url,
        status=tab.status or 200,
        title=_folded(await tab.title()),
        text=_folded(await tab.content("text")),
        selector_matches=bool(probe.selector and await tab.find(Target(selector=probe.selector))),
        password_fields=len(await tab.find(Target(selector="input[type=password]"))),
        challenge_widget=bool(await tab.find(Target(selector=_CHALLENGE_WIDGETS))),
        before=cookies_for(probe.url, before),
        after=cookies_for(probe.url, after),
    )


def judge(probe: Probe, seen: ProbeResult) -> tuple[str, str]:
    """The verdict and its reason. `broken` is no verdict: the page says nothing about the login."""
    kept = {cookie["name"] for cookie in seen.after}
    deleted = [cookie for cookie in seen.before if cookie["name"] not in kept]
    if any(cookie["name"] == probe.cookie for cookie in deleted):
        return "burn_signature", f"The site deleted the cookie {probe.cookie}."
    unmet = _unmet(probe, seen, kept)
    if (probe.text or probe.selector) and not unmet and seen.status < 400:
        return "logged_in", "Every expectation holds."
    if challenge := _challenge(probe, seen):
        return "challenged", challenge
    if seen.status >= 400 and seen.status not in (401, 403):
        return "broken", f"The site answered {seen.status}"
    if signed_out := _signed_out(seen) or unmet:
        if not probe.cookie and (lost := next((cookie for cookie in deleted if cookie["httpOnly"]), None)):
            return "burn_signature", f"The site deleted the cookie {lost['name']}. {signed_out}"
        return "anonymous", signed_out
    if probe.cookie:
        return "logged_in", f"The cookie {probe.cookie} is set, and the page asks for no sign-in."
    return "alive", "The page loaded and asks for no sign-in. Nothing was expected of it."


def _unmet(probe: Probe, seen: ProbeResult, cookies: set[str]) -> str | None:
    if probe.text and _folded(probe.text) not in seen.text:
        return f"The page does not show {probe.text!r}."
    if probe.selector and not seen.selector_matches:
        return f"Nothing visible matches {probe.selector!r}."
    return f"The cookie {probe.cookie} is not set." if probe.cookie and probe.cookie not in cookies else None


def _signed_out(seen: ProbeResult) -> str | None:
    if seen.status in (401, 403):
        return f"The site answered {seen.status}."
    return "The page asks for a password." if seen.password_fields == 1 else None  # More of them change a password.


def _challenge(probe: Probe, seen: ProbeResult) -> str | None:
    if seen.status == 429:
        return "The site answered 429, too many requests."
    if _CHALLENGE_PATH.search(urlsplit(seen.url).path) and not _CHALLENGE_PATH.search(urlsplit(probe.url).path):
        return "The site redirected to a challenge."
    if seen.password_fields or len(seen.text) > _INTERSTITIAL_CHARS:  # Sign-in forms often carry a CAPTCHA too.
        return None
    challenged = seen.challenge_widget or _CHALLENGE_WORDS.search(f"{seen.title} {seen.text}")
    return "The page is a CAPTCHA or a verification step." if challenged else None


def _folded(text: str) -> str:
    return " ".join(text.casefold().split())


keep_released_names(__name__)
