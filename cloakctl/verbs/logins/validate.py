"""`validate`: is the profile still signed in?"""

import math
import os
import time
from dataclasses import replace
from typing import Annotated, NotRequired, TypedDict

from cloakctl.contract.browser.keeper import Keeper
from cloakctl.contract.call import Call
from cloakctl.contract.declare import Effect, verb
from cloakctl.contract.network_rules import endpoint_of, navigable_url
from cloakctl.contract.params import Arg
from cloakctl.contract.traits import McpTool
from cloakctl.verbs.pages.navigation import checked_url
from registry.errors import CloakError, Crashed, NotFound, Timeout, Unsupported, Usage
from registry.hints import Hint, command
from registry.validation import Probe, forget_probe, save_probe, saved_checks, saved_probe

UNREACHABLE = "unreachable"
_TABS_AT_ONCE = 4
_REPORT_SECONDS = 0.5


class SiteVerdict(TypedDict):
    url: str
    verdict: str
    healthy: bool
    reason: str
    code: NotRequired[str]  # Of the error that made the site unreachable.


class Validated(TypedDict, total=False):
    profile: str
    probe: str
    url: str
    status: int | None
    verdict: str
    healthy: bool
    reason: str
    hint: str
    saved: bool
    forgotten: str
    sites: list[SiteVerdict]
    provenance: dict[str, str]


def _default_url(call: Call) -> None:
    """The variable is the caller's, not the keeper's."""
    if not any(call.args.get(name) for name in ("all", "forget")) and "url" not in call.args:
        call.gates.require_profile(call.args["profile"])
        if (url := os.environ.get("CLOAKCTL_PROBE_URL")) and not saved_probe(call.profile):
            call.args["url"] = url


def _exit_code(result: Validated) -> int:
    if result.get("healthy", True):
        return 0
    failed = {site["verdict"] for site in result.get("sites", ()) if not site["healthy"]}
    return 1 if failed == {UNREACHABLE} else 2


@verb(
    "validate",
    Effect.WRITES,
    in_caller=_default_url,
    exit_code=_exit_code,
    in_workflows=True,
    mcp=McpTool(listed="profile url expect_text expect_selector", destructive=False),
)
async def validate(
    call: Call,
    keeper: Keeper,
    *,
    url: Annotated[str | None, Arg("The page to probe; by default the saved one, or $CLOAKCTL_PROBE_URL.")] = None,
    expect_text: Annotated[str | None, Arg("Text that the page shows only to someone signed in.")] = None,
    expect_selector: Annotated[str | None, Arg("A CSS selector that matches only for someone signed in.")] = None,
    expect_cookie: Annotated[str | None, Arg("The name of the login cookie.")] = None,
    save: Annotated[bool, Arg("Keep this URL and these expectations as its site's check.")] = False,
    all: Annotated[bool, Arg("Run every site's saved check.")] = False,
    forget: Annotated[bool, Arg("Delete the saved check of --url's site, and load nothing.")] = False,
) -> Validated:
    """Load a page in a tab of its own, and say whether the profile is still signed in.

    `logged_in` and `alive` are healthy. `anonymous`, `challenged` and `burn_signature` exit with 2.
    """
    from cloakctl.logins.probing import record, run_probe

    call.began_acting = False  # It only loads a page, so it is always safe to repeat.
    expected = (expect_text, expect_selector, expect_cookie)
    describes_check = save or any(each is not None for each in expected)
    if all:
        if describes_check or forget or url is not None:
            raise Usage("--all runs the saved checks as they are.", "Leave out --all, or the other flags.", field="all")
        return await _validate_all(call, keeper)
    if forget:
        if describes_check or url is None:
            raise Usage("--forget takes --url, and no other flag.", "Name any page of the site.", field="forget")
        return _forget(keeper, url)
    probe = probe_for(keeper, url, expected)
    found = await run_probe(call, keeper, probe)
    if save:
        save_probe(keeper.profile, probe)
    record(call, keeper, probe, found.verdict)
    result: Validated = {
        "probe": probe.url,
        "url": found.url,
        "status": found.status,
        "verdict": found.verdict,
        "healthy": found.healthy,
        "reason": found.reason,
        "provenance": {"trust": "untrusted"},
    }
    if not found.healthy:
        result["hint"] = _remedy(keeper, probe.url, found.verdict)
    return {**result, "saved": True} if save else result


def probe_for(keeper: Keeper, url: str | None, expected: tuple[str | None, ...]) -> Probe:
    """`expected` is the text, the selector and the cookie. What is not given comes from the saved check."""
    if any(each is not None and not each.strip() for each in expected):
        raise Usage("An expectation is empty, so it would always hold.", "Check the variable that you passed for it.")
    if url is None:
        if not (latest := saved_probe(keeper.profile)):
            raise _nothing_saved(keeper)
        url = latest.url
    page = checked_url(keeper, url)
    endpoint_of(page)  # Only a web page has a login.
    saved = saved_probe(keeper.profile, page)
    return replace(saved, url=page) if saved and not any(expected) else Probe(page, *expected)


def _nothing_saved(keeper: Keeper) -> Usage:
    save = command("validate", profile=keeper.profile.name).with_flags(url="URL", expect_text="TEXT", save=True)
    return Usage("There is no page to probe.", Hint("Run ", save, " once."), field="url")


def _remedy(keeper: Keeper, url: str, verdict: str) -> Hint:
    name = keeper.profile.name
    if verdict == UNREACHABLE:
        return Hint("For the whole error, run ", command("validate", profile=name).with_flags(url=url), ".")
    task = "pass the check" if verdict == "challenged" else "sign in"
    commands = command("navigate", profile=name, url=url), command("handoff", profile=name)
    return Hint(f"Let a person {task}: ", *commands, ".")


def _forget(keeper: Keeper, url: str) -> Validated:
    if not (probe := saved_probe(keeper.profile, navigable_url(url, False, keeper.profile.name))):
        sites = [check.probe.url for check in saved_checks(keeper.profile)]
        raise NotFound("That site has no saved check.", "Use the host and port of one that is listed.", saved=sites)
    forget_probe(keeper.profile, probe)
    return {"forgotten": probe.url}


async def _validate_all(call: Call, keeper: Keeper) -> Validated:
    import asyncio

    from cloakctl.engines.catalog import engine_named
    from cloakctl.logins.probing import record

    probes = [check.probe for check in saved_checks(keeper.profile)]
    if not probes:
        raise _nothing_saved(keeper)
    at_once = _TABS_AT_ONCE if "tabs" in engine_named(keeper.options.engine or "chromium").abilities else 1
    sites: list[SiteVerdict] = []
    for start in range(0, len(probes), at_once):
        share = (call.remaining() - _REPORT_SECONDS) / math.ceil((len(probes) - start) / at_once)
        checks = (_check_site(call, keeper, probe, share) for probe in probes[start : start + at_once])
        for outcome in await asyncio.gather(*checks, return_exceptions=True):
            if isinstance(outcome, BaseException):
                raise outcome
            sites.append(outcome)
    # The worst goes last, since that is the one which `status` shows.
    ranked = sorted(zip(probes, sites, strict=True), key=lambda pair: _severity(pair[1]))
    for probe, site in ranked:
        record(call, keeper, probe, site["verdict"])
    worst = ranked[-1][1]
    result: Validated = {"healthy": worst["healthy"], "sites": sites, "provenance": {"trust": "untrusted"}}
    return result if worst["healthy"] else {**result, "hint": _remedy(keeper, worst["url"], worst["verdict"])}


def _severity(site: SiteVerdict) -> int:
    return 0 if site["healthy"] else 1 if site["verdict"] == UNREACHABLE else 2


async def _check_site(call: Call, keeper: Keeper, probe: Probe, seconds: float) -> SiteVerdict:
    import asyncio

    from cloakctl.logins.probing import run_probe

    try:
        checked_url(keeper, probe.url)
        async with asyncio.timeout(seconds):
            found = await run_probe(call, keeper, probe, time.monotonic() + seconds - min(1, seconds / 4))
    except TimeoutError:
        code, reason = Timeout.code, f"The page did not load within {max(seconds, 0):.1f} s."
    except (Crashed, Unsupported):  # These are the browser's doing, and not the site's.
        raise
    except CloakError as error:
        code, reason = error.code, error.message
    else:
        return {"url": probe.url, "verdict": found.verdict, "healthy": found.healthy, "reason": found.reason}
    return {"url": probe.url, "verdict": UNREACHABLE, "healthy": False, "reason": reason, "code": code}
