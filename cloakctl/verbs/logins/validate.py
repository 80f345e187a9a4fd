"""`validate`: is the profile still signed in?"""

import contextlib
import os
import time
from collections.abc import AsyncIterator
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, NotRequired, TypedDict

from cloakctl.contract.browser.keeper import Keeper
from cloakctl.contract.browser.page import Tab
from cloakctl.contract.call import Call
from cloakctl.contract.declare import Effect, verb
from cloakctl.contract.network_rules import endpoint_of
from cloakctl.contract.params import Arg
from cloakctl.contract.secrets import scrub_url
from cloakctl.contract.traits import CORE_TOOL
from cloakctl.verbs.pages.navigation import checked_url
from registry.errors import CloakError, Network, Unsupported, Usage
from registry.hints import Hint, command
from registry.validation import Probe, record_verdict, save_probe, saved_probe

if TYPE_CHECKING:
    from cloakctl.logins.verdict import ProbeResult

_RECHECK_SECONDS = 0.25
_SETTLE_SECONDS = 1.5  # What a page's scripts get to find out that the session is over.


class Validated(TypedDict):
    profile: NotRequired[str]
    probe: str
    url: str
    status: int | None
    verdict: str
    healthy: bool
    reason: str
    hint: NotRequired[str]
    saved: NotRequired[bool]
    provenance: dict[str, str]


def _default_url(call: Call) -> None:
    """The variable is the caller's, not the keeper's."""
    if "url" not in call.args and (url := os.environ.get("CLOAKCTL_PROBE_URL")):
        call.gates.require_profile(call.args["profile"])
        if not saved_probe(call.profile):
            call.args["url"] = url


@verb(
    "validate",
    Effect.WRITES,
    in_caller=_default_url,
    exit_code=lambda result: 0 if result["healthy"] else 2,
    in_workflows=True,
    mcp=CORE_TOOL,
)
async def validate(
    call: Call,
    keeper: Keeper,
    *,
    url: Annotated[str | None, Arg("The page to probe; by default the saved one, or $CLOAKCTL_PROBE_URL.")] = None,
    expect_text: Annotated[str | None, Arg("Text that the page shows only to someone signed in.")] = None,
    expect_selector: Annotated[str | None, Arg("A CSS selector that matches only for someone signed in.")] = None,
    expect_cookie: Annotated[str | None, Arg("The name of the login cookie.")] = None,
    save: Annotated[bool, Arg("Keep this URL and these expectations for later calls.")] = False,
) -> Validated:
    """Load a page in a tab of its own, and say whether the profile is still signed in.

    `logged_in` and `alive` are healthy. `anonymous`, `challenged` and `burn_signature` exit with 2.
    """
    from cloakctl.logins.verdict import HEALTHY

    call.began_acting = False  # It only loads a page, so it is always safe to repeat.
    profile = keeper.profile
    probe = _probe(keeper, url, (expect_text, expect_selector, expect_cookie))
    async with _own_tab(call, keeper) as tab:
        seen, verdict, reason = await _watch(call, keeper, tab, probe)
    if verdict == "broken":
        raise Network(f"{reason}, which says nothing about the login.", "Check the URL, or try later.", url=seen.url)
    if save:
        save_probe(profile, probe)
    record_verdict(profile, verdict, scrub_url(call.secrets.redact(probe.url)))
    result: Validated = {
        "probe": probe.url,
        "url": seen.url,
        "status": seen.status,
        "verdict": verdict,
        "healthy": verdict in HEALTHY,
        "reason": reason,
        "provenance": {"trust": "untrusted"},
    }
    if verdict not in HEALTHY:
        task = "pass the check" if verdict == "challenged" else "sign in"
        commands = command("navigate", profile=profile.name, url=probe.url), command("handoff", profile=profile.name)
        result["hint"] = Hint(f"Let a person {task}: ", *commands, ".")
    return {**result, "saved": True} if save else result


def _probe(keeper: Keeper, url: str | None, expected: tuple[str | None, ...]) -> Probe:
    if any(each is not None and not each.strip() for each in expected):
        raise Usage("An expectation is empty, so it would always hold.", "Check the variable that you passed for it.")
    saved = saved_probe(keeper.profile)
    if url is None and not saved:
        hint = Hint(
            "Run ",
            command("validate", profile=keeper.profile.name).with_flags(url="URL", expect_text="TEXT", save=True),
            " once.",
        )
        raise Usage("There is no page to probe.", hint, field="url")
    page = checked_url(keeper, saved.url if saved and url is None else str(url))
    site = endpoint_of(page)
    if saved and not any(expected) and site == endpoint_of(saved.url):
        return replace(saved, url=page)
    return Probe(page, *expected)


@contextlib.asynccontextmanager
async def _own_tab(call: Call, keeper: Keeper) -> AsyncIterator[Tab]:
    """An engine with one tab lends it, if nothing is in it."""
    try:
        made = await keeper.tabs.new(call, background=True)
    except Unsupported:
        async with keeper.tabs.hold(call) as tab:
            if tab.url != "about:blank":
                raise Unsupported(
                    "This engine has one tab, and the probe would replace its page.",
                    Hint(
                        "Run ",
                        command("navigate", profile=keeper.profile.name, url="about:blank"),
                        " first, or use `--engine chromium`.",
                    ),
                ) from None
            try:
                yield tab
            finally:
                with contextlib.suppress(CloakError):
                    await tab.navigate("about:blank")
        return
    try:
        async with keeper.tabs.hold(call, made) as tab:
            yield tab
    finally:
        with contextlib.suppress(CloakError):
            await keeper.tabs.close(call, made)


async def _watch(call: Call, keeper: Keeper, tab: Tab, probe: Probe) -> "tuple[ProbeResult, str, str]":
    """Look until the page has made up its mind: scripts draw the signed-in view late, and redirect late."""
    from cloakctl.logins.verdict import judge, observe

    if tab.can("dialogs"):
        tab.dialog_policy("dismiss")
    before = await keeper.browser.cookies()
    await tab.navigate(probe.url)
    arrived_at, patience = time.monotonic(), call.time_left()
    while True:
        seen = await observe(tab, probe, before, await keeper.browser.cookies())
        verdict, reason = judge(probe, seen)
        waited = time.monotonic() - arrived_at
        looks_at_page = bool(probe.text or probe.selector)
        settled = tab.reached("networkidle") or waited >= _SETTLE_SECONDS
        may_change = verdict == "challenged" or (
            verdict == "anonymous" and looks_at_page and seen.status < 400 and not seen.password_fields
        )
        if (verdict == "logged_in" and looks_at_page) or (settled and not may_change) or waited >= patience:
            return seen, verdict, reason
        await tab.changed(min(_RECHECK_SECONDS, patience - waited))
