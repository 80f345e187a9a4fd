"""The write policy, and the requests that it holds for a person."""

import contextlib
import time
from dataclasses import replace
from typing import Annotated, Any, Literal, NotRequired, TypedDict, cast

from cloakctl import wire
from cloakctl.client.cancel import raise_if_cancelled
from cloakctl.client.closing import require_no_handoff
from cloakctl.client.connection import KeeperClient, unanswered
from cloakctl.contract.browser.keeper import Keeper
from cloakctl.contract.call import Call
from cloakctl.contract.declare import Effect, ProfileName, Result, verb
from cloakctl.contract.options import OpenOptions
from cloakctl.contract.params import Arg
from cloakctl.contract.request import Request
from cloakctl.contract.traits import CORE_TOOL, McpTool
from cloakctl.contract.write_policy import MAX_EXPIRY_SECONDS, MAX_RULES, Action, Rule, WritePolicy
from cloakctl.engines.enforcing import require_enforceable
from cloakctl.verbs.lifecycle import visible_profiles
from registry.approvals import ID, Approval, ApprovalStore
from registry.errors import BadFormat, NotFound, Timeout, TooLarge, Usage
from registry.hints import Hint, command
from registry.profiles import Profile

_POLL_SECONDS = 0.05
_UNTRUSTED = {"trust": "untrusted"}

ApprovalId = Annotated[str, Arg("The approval's id.")]


class Policy(TypedDict):
    profile: str
    writes: str
    rules: list[dict[str, str]]
    expireAfter: float
    restarted: NotRequired[bool]


class Approvals(TypedDict):
    approvals: list[dict[str, Any]]
    provenance: dict[str, str]


class Decided(TypedDict):
    id: str
    profile: str
    decision: str
    request: dict[str, str]
    reason: NotRequired[str]
    provenance: dict[str, str]


class Awaited(Decided):
    ok: bool
    status: NotRequired[int]
    url: NotRequired[str]
    title: NotRequired[str]
    changes: NotRequired[str]


def _seconds(text: str, field: str) -> float:
    from cloakctl.schedules.timing import interval_seconds

    with contextlib.suppress(Usage):
        if (seconds := interval_seconds(text)) <= MAX_EXPIRY_SECONDS:
            return seconds
    raise Usage(f"{text[:80]!r} is not a time from 1s to 24h.", "Write it like 90s, 10m or 1h30m.", field=field)


def _policy_text(result: Policy) -> str:
    lines = [f"writes: {result['writes']}"]
    lines += [f"{rule['action']:<5}  {rule['method']} {rule['url']}" for rule in result["rules"]]
    if "ask" in (result["writes"], *(rule["action"] for rule in result["rules"])):
        lines.append(f"A request waits {result['expireAfter']:g} s for its approval.")
    return "\n".join(lines + ["The browser was restarted, with its login and tabs."] * ("restarted" in result))


@verb("policy", Effect.WRITES, timeout=60, reading_actions=("show",), operator_actions=("set",), text=_policy_text)
def policy(
    call: Call,
    profile: ProfileName,
    action: Annotated[Literal["show", "set"], Arg("What to do.")] = "show",
    *,
    writes: Annotated[Action | None, Arg("For requests other than GET, HEAD and OPTIONS, and WebSockets.")] = None,
    allow: Annotated[list[str] | None, Arg("'METHOD URL-GLOB' to let through; * is any method.")] = None,
    ask: Annotated[list[str] | None, Arg("'METHOD URL-GLOB' to hold for a person.")] = None,
    deny: Annotated[list[str] | None, Arg("'METHOD URL-GLOB' to refuse.")] = None,
    expire_after: Annotated[str | None, Arg("How long a request waits for approval; at first 10m.")] = None,
    clear: Annotated[bool, Arg("Begin from no policy, instead of adding to the present one.")] = False,
    force: Annotated[bool, Arg("Restart the browser, if need be, even while a person has it.")] = False,
) -> Policy:
    """Make a profile read-only, or have it ask a person before it sends what may change a site.

    The strictest rule that matches wins, and any rule beats --writes. Turning a policy on or off restarts the browser.
    """
    stored = call.profile.require()
    is_given = bool(writes or allow or ask or deny or clear) or expire_after is not None
    if is_given != (action == "set"):
        example = command("policy", profile=profile, action="set").with_flags(writes="ask")
        problem = "`policy show` takes no flags." if is_given else "`policy set` needs something to set."
        raise Usage(problem, Hint("To set one, run for example ", example, "."))
    if action == "show":
        return cast(Policy, {"profile": profile, **WritePolicy.load(stored).document()})
    given: dict[Action, list[str] | None] = {"allow": allow, "ask": ask, "deny": deny}
    if sum(len(texts or ()) for texts in given.values()) > MAX_RULES:
        raise _too_many_rules()
    added = [Rule.parse(kind, text) for kind, texts in given.items() for text in texts or ()]
    old = WritePolicy() if clear else WritePolicy.load(stored)
    rules = {str(rule): rule for rule in (*old.rules, *added)}
    new = replace(old, writes=writes or old.writes, rules=tuple(rules.values()))
    if expire_after is not None:
        new = replace(new, expiry_seconds=_seconds(expire_after, "expire_after"))
    if len(new.rules) > MAX_RULES:
        raise _too_many_rules()
    if new.is_set:
        require_enforceable(profile, OpenOptions.from_document(stored.options()))
    with contextlib.suppress(BadFormat):
        if WritePolicy.load(stored).is_set != new.is_set:
            require_no_handoff(call, stored, force=force)
    new.save(stored)
    restarted = _put_in_force(call, stored)
    return cast(Policy, {"profile": profile, **new.document(), **({"restarted": True} if restarted else {})})


def _too_many_rules() -> TooLarge:
    return TooLarge(f"A policy may have {MAX_RULES} rules.", "Use wider patterns, after --clear.")


def _put_in_force(call: Call, profile: Profile) -> bool:
    """Returns once no browser runs under the old policy, and says whether that took a restart."""
    client, restarted = KeeperClient(profile), False
    silence = wire.silence_limit(call.timeout)
    while client.lock.holder():  # One that is starting may have read the old file.
        try:
            if client.control(call, "keeper policy", silence)["applied"]:
                return restarted
            restarted = True
            client.control(call, "keeper stop", silence, reason="options")
        except wire.NotDelivered:
            raise_if_cancelled()
            time.sleep(_POLL_SECONDS)
        except wire.Unanswered as error:
            if error.silent:
                raise unanswered(call, error) from None
        if call.remaining() <= 0:
            hint = Hint("Run ", command("close", profile=profile.name), ", and open it again.")
            raise Timeout("The policy is stored, but the running browser has not taken it up.", hint)
    if restarted and profile.is_open():
        client.send(call, Request("keeper policy", {"profile": profile.name}, call.caller))
    return restarted


@verb("keeper policy", Effect.OPERATOR, hidden=True, keeps_awake=False)
async def keeper_policy(keeper: Keeper) -> Result:
    stored = WritePolicy.load(keeper.profile)
    if keeper.write_policy and stored.is_set:
        keeper.write_policy.change(stored)
    return {"applied": stored.is_set == bool(keeper.write_policy)}


def _approvals_text(result: Approvals) -> str:
    def one_line(text: str) -> str:
        """So that a page cannot draw a field or an approval of its own."""
        return text if text.isprintable() else repr(text)

    lines = []
    for each in result["approvals"]:
        lines.append(f"{each['id']}  {each['profile']}  {each['method']} {each['url']}")
        about = {"cause": each["cause"] or "the page itself, or a bridge client"}
        about |= {name: each[name] for name in ("page", "screenshot", "expires") if each[name]}
        lines += [f"  {name}: {one_line(value)}" for name, value in about.items()]
        lines += ["  fields:"] * bool(each["fields"])
        lines += [f"    {one_line(field['name'])} = {one_line(field['value'])}" for field in each["fields"]]
        lines += ["  It sends more than is shown here."] * each["truncated"] + [""]
    ending = "Decide with `cloakctl approvals approve ID` or `cloakctl approvals deny ID`."
    return "\n".join([*lines, ending]) if lines else "Nothing waits for approval."


@verb("approvals list", Effect.READS, aliases=("approvals",), text=_approvals_text, mcp=CORE_TOOL)
def list_approvals(call: Call, *, profile: Annotated[str | None, Arg("Only this profile's.")] = None) -> Approvals:
    """List the requests that wait for a person, the oldest first. It wakes no profile."""
    stores = map(ApprovalStore, visible_profiles(call) if profile is None else [call.profile.require()])
    found = sorted(((store, each) for store in stores for each in store.waiting()), key=lambda pair: pair[1].created)
    return {"approvals": [store.document(each) for store, each in found], "provenance": _UNTRUSTED}


def _find(call: Call, approval_id: str) -> tuple[ApprovalStore, Approval]:
    for store in map(ApprovalStore, visible_profiles(call) if ID.fullmatch(approval_id) else ()):
        if approval := store.find(approval_id):
            return store, approval
    raise NotFound(f"There is no approval {approval_id[:40]!r}.", Hint("Run ", command("approvals list"), "."))


def _decided(store: ApprovalStore, approval: Approval) -> Decided:
    decided: Decided = {
        "id": approval.id,
        "profile": store.profile.name,
        "decision": str(approval.decision),
        "request": {"method": approval.method, "url": approval.url},
        "provenance": _UNTRUSTED,
    }
    return {**decided, "reason": approval.reason} if approval.reason else decided


def _decide(call: Call, approval_id: str, decision: str, seconds: float | None = None) -> Decided:
    store, approval = _find(call, approval_id)
    if not approval.decision:
        args = {"id": approval_id, "approve": decision == "approved", "seconds": seconds}
        try:
            KeeperClient(store.profile).control(call, "keeper decide", wire.silence_limit(call.timeout), **args)
        except wire.NotDelivered:
            pass
        except wire.Unanswered as error:
            call.args["profile"] = store.profile.name
            raise unanswered(call, error) from None
        approval = store.find(approval_id) or approval
    if approval.decision == decision:
        return _decided(store, approval)
    state = approval.decision or "expired"
    what = "has expired" if state == "expired" else f"has already been {state}"
    hint = "The request has gone out." if state == "approved" else "The request was not sent. Do the action again."
    raise NotFound(f"Approval {approval_id} {what}. {approval.reason or ''}".strip(), hint, decision=state)


@verb("approvals approve", Effect.OPERATOR)
def approve(
    call: Call,
    id: ApprovalId,
    *,
    duration: Annotated[str | None, Arg("Also approve this method and path for so long: 10m.", flag="--for")] = None,
) -> Decided:
    """Let a held request through, once."""
    return _decide(call, id, "approved", None if duration is None else _seconds(duration, "duration"))


@verb("approvals deny", Effect.OPERATOR)
def deny(call: Call, id: ApprovalId) -> Decided:
    """Abort a held request. The page stays as it is."""
    return _decide(call, id, "denied")


@verb("keeper decide", Effect.OPERATOR, hidden=True)
async def keeper_decide(
    call: Call,
    keeper: Keeper,
    *,
    id: ApprovalId,
    approve: Annotated[bool, Arg("Else deny it.")],
    seconds: Annotated[float | None, Arg("For how long.")] = None,
) -> Result:
    if keeper.write_policy and approve:
        await keeper.write_policy.approve(call, id, seconds)
    elif keeper.write_policy:
        keeper.write_policy.deny(call, id)
    return {}


@verb("approvals wait", Effect.READS, timeout=300, mcp=McpTool(listed="id timeout", open_world=True))
def wait_for_approval(call: Call, id: ApprovalId) -> Awaited:
    """Wait until a held request is approved, denied or has expired, and say what it led to.

    `ok` is false unless it was sent and answered. Giving up on the wait leaves the request held.
    """
    store, approval = _find(call, id)
    client, outcome = KeeperClient(store.profile), {}
    while True:
        with contextlib.suppress(wire.NotDelivered, wire.Unanswered, Timeout):
            left = max(call.remaining(), _POLL_SECONDS)
            outcome = client.control(call, "keeper await", wire.silence_limit(left), id=id, timeout=left)
        approval = store.find(id) or approval
        if approval.decision and (outcome or call.remaining() > 0 or approval.decision != "approved"):
            break
        if call.remaining() <= 0:
            state = "was approved, and is still under way" if approval.decision else "still waits for a person"
            hint = Hint("Run ", command("approvals wait", id=id), " again.")
            raise Timeout(f"After {call.timeout:g} s, the request {state}.", hint, approval=id)
        raise_if_cancelled()
        time.sleep(_POLL_SECONDS)
    if approval.decision == "approved" and not outcome:
        outcome = {"notice": "The browser has stopped since, so what it led to is not known. Check on the site."}
    is_done = bool(outcome.pop("known", False))
    return cast(Awaited, {"ok": is_done, **outcome, **_decided(store, approval)})


@verb("keeper await", Effect.READS, hidden=True, keeps_awake=False)
async def keeper_await(call: Call, keeper: Keeper, *, id: ApprovalId) -> Result:
    call.gates.require_network(keeper.profile.name, keeper.options.network)
    outcome = await keeper.write_policy.outcome(id) if keeper.write_policy else None
    return {} if outcome is None else {**outcome, "known": True}
