"""`login`: sign in with what the vault holds."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, NotRequired, TypedDict

from cloakctl.contract.browser.keeper import Keeper
from cloakctl.contract.call import Call
from cloakctl.contract.declare import Effect, verb
from cloakctl.contract.gates import Gate
from cloakctl.contract.params import Arg
from cloakctl.contract.traits import McpTool
from cloakctl.verbs.logins.validate import probe_for
from registry.errors import Usage
from registry.hints import Hint, command
from registry.validation import saved_probe, site_of

if TYPE_CHECKING:
    from cloakctl.logins.signin.settings import SignInPlan

_UNVERIFIED = (
    "Nothing was done: the page shows no way to sign in, and no sign of a login either. Add --expect-text to be sure."
)


class LoggedIn(TypedDict):
    verdict: str
    signedIn: bool
    steps: list[dict[str, str]]
    url: str
    auto: bool
    verified: NotRequired[bool]
    notice: NotRequired[str]


@verb(
    "login",
    Effect.WRITES,
    timeout=120,
    gate=Gate.SECRET,
    in_workflows=True,
    mcp=McpTool(listed="profile url entry expect_text", destructive=False),
)
async def login(
    call: Call,
    keeper: Keeper,
    *,
    url: Annotated[str | None, Arg("A page that needs the login; by default the last one.")] = None,
    entry: Annotated[str | None, Arg("The vault entry, if the site has several.")] = None,
    expect_text: Annotated[str | None, Arg("Text that the page shows only to someone signed in.")] = None,
    expect_selector: Annotated[str | None, Arg("A CSS selector that matches only for someone signed in.")] = None,
    expect_cookie: Annotated[str | None, Arg("The name of the login cookie.")] = None,
    workflow: Annotated[str | None, Arg("A workflow that signs in, in place of the built-in steps.")] = None,
    auto: Annotated[bool | None, Arg("From now on, sign in again whenever a call meets the sign-in page.")] = None,
) -> LoggedIn:
    """Sign in to a site with the vault's entry for it, unless the profile is signed in already.

    The flags are kept for the site. An empty --entry or --workflow drops the kept one.
    """
    from cloakctl.logins.signin.settings import SignInPlan, own_plan, save_plan
    from cloakctl.workflows.signing_in import sign_in

    call.began_acting = False  # It is always safe to repeat.
    if call.caller.is_signing_in:
        raise Usage("A workflow that signs in cannot call `login`.", "Fill in the form with `act --secret`.")
    expected = (expect_text, expect_selector, expect_cookie)
    probe = probe_for(keeper, url if url is not None else _default_url(call, entry), expected)
    saved = own_plan(keeper.profile, probe.url)
    plan = replace(saved or SignInPlan(probe.url), url=probe.url)
    if any(expected) or not (plan.text or plan.selector or plan.cookie):
        plan = replace(plan, text=probe.text, selector=probe.selector, cookie=probe.cookie)
    plan = replace(plan, entry=_chosen(entry, plan.entry), workflow=_chosen(workflow, plan.workflow))
    if saved and auto is False:  # Even if this sign-in fails.
        save_plan(keeper.profile, replace(saved, auto=False))
    _require_workflow(call, plan)
    done = await sign_in(call, keeper, None, plan)
    now = own_plan(keeper.profile, probe.url)
    plan = replace(done.plan, auto=bool(now and now.auto) if auto is None else auto)
    save_plan(keeper.profile, plan)
    result: LoggedIn = {
        "verdict": done.verdict.verdict,
        "signedIn": done.signed_in,
        "steps": done.steps,
        "url": plan.url,
        "auto": plan.auto,
    }
    return result if done.is_verified else {**result, "verified": False, "notice": _UNVERIFIED}


def _chosen(given: str | None, kept: str | None) -> str | None:
    return kept if given is None else given or None


def _default_url(call: Call, entry: str | None) -> str:
    from cloakctl.logins.signin.settings import saved_plans
    from cloakctl.logins.vault.store import Vault

    plans = saved_plans(call.profile)[::-1]
    if entry:
        origins = Vault.of(call).entry(entry).origins
        own = (plan.url for plan in plans if plan.entry == entry or any(map(plan.covers, origins)))
        check = saved_probe(call.profile, origins[0])
        return next(own, check.url if check else origins[0])
    if last := next(iter(plans), None) or saved_probe(call.profile):
        return last.url
    sites = {site_of(each.origins[0]): each.origins[0] for each in Vault.of(call).entries()}
    if len(sites) != 1:
        again = command("login", profile=call.profile.name).with_flags(url="URL")
        raise Usage(
            "There is no site to sign in to.", Hint("Name a page that needs the login: ", again, "."), field="url"
        )
    return sites.popitem()[1]


def _require_workflow(call: Call, plan: "SignInPlan") -> None:
    """Now, and not on the night when the login has expired."""
    if plan.workflow:
        from cloakctl.workflows import inputs
        from cloakctl.workflows.library import Library

        inputs.completed(Library(call.home).bundle(plan.workflow).specs, {}, call.gates)
