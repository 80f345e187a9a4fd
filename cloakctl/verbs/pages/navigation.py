"""Going to a page, and waiting for one."""

import re
import time
from typing import Annotated, Any, Literal, NotRequired

from cloakctl.contract.browser.instruments import url_matches
from cloakctl.contract.browser.keeper import Keeper
from cloakctl.contract.browser.page import Dialog, DownloadInfo, LoadState, NavigationResult, ScriptSyntaxError, Tab
from cloakctl.contract.browser.target import Target
from cloakctl.contract.call import Call
from cloakctl.contract.declare import Effect, verb
from cloakctl.contract.gates import Gate
from cloakctl.contract.params import Arg
from cloakctl.contract.traits import Loads, McpTool
from cloakctl.contract.untrusted import PageResult
from registry.errors import DialogOpen, OutcomeUnknown, ScriptError, Timeout, Usage
from registry.hints import Hint, command

_RECHECK_SECONDS = 0.1


class Navigated(PageResult):
    url: str
    title: str
    status: int | None
    httpRecovery: NotRequired[dict[str, Any]]
    dialog: NotRequired[Dialog]
    download: NotRequired[DownloadInfo]
    notice: NotRequired[str]


class Waited(PageResult):
    matched: bool
    url: str
    waitedMs: int


def checked_url(keeper: Keeper, text: str) -> str:
    return keeper.options.checked_url(keeper.profile.name, text)


async def go(tab: Tab, to: str | int, wait_until: LoadState | None = None) -> Navigated:
    try:
        navigation = await tab.navigate(to, wait_until)
    except DialogOpen as error:
        return {"url": tab.url, "title": await tab.title(), "status": None, "dialog": error.details["dialog"]}
    result: Navigated = {"url": navigation.url, "title": await tab.title(), "status": navigation.status}
    if recovery := _recovery(navigation):
        result["httpRecovery"] = recovery
    if navigation.notice:
        result["notice"] = navigation.notice
    return result


def _recovery(navigation: NavigationResult) -> dict[str, Any] | None:
    status = navigation.status or 0
    if status == 401:
        kind, hint = (
            "unauthorized",
            "Sign in, then go there again. For an HTTP password, use https://USER:PASSWORD@HOST/.",
        )
    elif status == 403:
        kind, hint = "forbidden", "The site refused this account or browser. Read the page; retrying will not help."
    elif status == 429:
        kind, hint = "rate_limited", "Too many requests. Wait, then go more slowly."
    elif status >= 500:
        kind, hint = "server_error", "The site is in trouble. Wait, then use --reload."
    else:
        return None
    return {"status": status, "kind": kind, "hint": hint, "retryAfter": navigation.retry_after}


@verb(
    "navigate",
    Effect.WRITES,
    loads=Loads.PAGE,
    everyday=2,
    mcp=McpTool(listed="profile url back forward reload tab", destructive=False),
)
async def navigate(
    keeper: Keeper,
    tab: Tab,
    url: Annotated[str | None, Arg("An http(s) URL, or about:blank.", also_flag=True)] = None,
    *,
    back: Annotated[bool, Arg("Go back.")] = False,
    forward: Annotated[bool, Arg("Go forward.")] = False,
    reload: Annotated[bool, Arg("Load the page again.")] = False,
    wait_until: Annotated[LoadState | None, Arg("By default: the DOM, then up to 3 s for the rest.")] = None,
) -> Navigated:
    """Go to a URL, or back, forward or to the same page again."""
    if (url is not None) + back + forward + reload != 1:
        raise Usage("`navigate` takes one destination.", "Give a URL, or one of --back, --forward and --reload.")
    return await go(tab, forward - back if url is None else checked_url(keeper, url), wait_until)


@verb(
    "wait",
    Effect.READS,
    timeout=15,
    waits=True,
    verbose_keys=("matched", "url", "waitedMs"),
    everyday=5,
    mcp=McpTool(listed="profile tab text selector url fn load gone timeout"),
)
async def wait(
    call: Call,
    tab: Tab,
    *,
    text: Annotated[str | None, Arg("Visible text, in any case.")] = None,
    selector: Annotated[str | None, Arg("A CSS selector that a visible element matches.")] = None,
    url: Annotated[str | None, Arg("Part of the URL, or a pattern for all of it with *.")] = None,
    fn: Annotated[
        str | None, Arg("JavaScript that must be truthy.", gate=Gate.EVAL, secret=True, recorded=True)
    ] = None,
    load: Annotated[Literal["domcontentloaded", "load", "networkidle"] | None, Arg("A load state.")] = None,
    gone: Annotated[bool, Arg("Wait until the conditions stop holding instead.")] = False,
) -> Waited:
    """Wait until every given condition holds."""
    wanted = {"text": text, "selector": selector, "url": url, "fn": fn, "load": load}
    if not any(wanted.values()) or "" in wanted.values():
        raise Usage("`wait` needs a condition that is not empty.", "Add --text, --selector, --url, --fn or --load.")
    last_error = ""

    async def holds(kind: str, value: Any) -> bool:
        nonlocal last_error
        match kind:
            case "text":
                return _folded(value) in _folded(await tab.content("text"))
            case "selector":
                return bool(await tab.find(Target(selector=value)))
            case "url":
                # A sign-in page has the path that it leads to in its query.
                is_path = value.startswith("/") and not any(mark in value for mark in "?*")
                return url_matches(re.sub(r"\?[^#]*", "", tab.url) if is_path else tab.url, value)
            case "load":
                return tab.reached(value)
        try:
            return await tab.is_truthy(value)
        except (ScriptError, OutcomeUnknown) as error:  # What it reads may not exist yet.
            if isinstance(error, ScriptSyntaxError):
                raise
            last_error = f" It last threw {error.message}"
            return gone

    deadline = call.started + call.timeout - min(0.2, call.timeout / 4)
    while unmet := [kind for kind, value in wanted.items() if value and await holds(kind, value) == gone]:
        call.obstacle = Timeout(
            f"After {call.timeout:g} s, --{unmet[0]} {'still' if gone else 'never'} matched.{last_error}",
            Hint(
                "See the page with ",
                command("snapshot", profile=call.profile.name),
                ", or allow more time with --timeout.",
            ),
            url=tab.url,
        )
        if time.monotonic() >= deadline:
            raise call.obstacle
        await tab.changed(min(_RECHECK_SECONDS, deadline - time.monotonic()))
    return {"matched": True, "url": tab.url, "waitedMs": round((time.monotonic() - call.started) * 1000)}


def _folded(text: str) -> str:
    return " ".join(text.casefold().split())
