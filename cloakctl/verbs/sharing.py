"""`attach` and `handoff`."""

from typing import Annotated, Literal, NotRequired, TypedDict, cast

from cloakctl.client.dispatch import nested
from cloakctl.contract.browser.keeper import Keeper
from cloakctl.contract.browser.sharing import Bridge, HandoffRequest, Handoffs
from cloakctl.contract.call import Call
from cloakctl.contract.declare import Effect, ProfileName, Result, verb
from cloakctl.contract.gates import Gate
from cloakctl.contract.params import Arg
from cloakctl.syntax.layout import layout
from registry.errors import Crashed, Timeout, Usage
from registry.hints import Hint, command

_WATCH_SECONDS = 1.0

Note = Annotated[str | None, Arg("What to ask of the person; the view shows it.")]
UntilText = Annotated[str | None, Arg("End once the page shows this text.")]
UntilUrl = Annotated[str | None, Arg("End once the URL holds this, or matches it with *.")]
Ttl = Annotated[float | None, Arg("Seconds until the link expires; 900 by default.", min=0.1, max=86400)]


class Attached(TypedDict):
    profile: str
    wsEndpoint: str
    httpEndpoint: NotRequired[str]
    bridgePort: int
    cdpPort: int
    engine: str
    protocol: str


class HandedOff(TypedDict, total=False):
    profile: str
    active: bool
    url: str
    ssh: str
    expiresAt: str
    ended: str | None  # done, matched or expired; None if there was no handoff.
    ok: bool
    pageUrl: str


@verb("attach", Effect.WRITES, gate=Gate.ATTACH)
async def attach(
    keeper: Keeper, bridge: Bridge, *, rotate: Annotated[bool, Arg("Draw a new token, and cut off the old.")] = False
) -> Attached:
    """Print the endpoint at which Playwright, Puppeteer or any CDP client shares this profile's real session."""
    return cast(Attached, {"engine": keeper.options.engine, **bridge.endpoints(rotate=rotate)})


def _invitation(result: HandedOff) -> str:
    if not result["active"]:
        return layout(result)
    return (
        f"Open this in your browser before {result['expiresAt']}:\n\n  {result['url']}\n\n"
        f"If cloakctl runs on another machine, first run this on yours:\n\n  {result['ssh']}\n\n"
        f"Other callers are paused until Done is pressed, or `cloakctl handoff {result['profile']} --done`."
    )


@verb("handoff", Effect.WRITES, gate=Gate.EXPORT, timeout=86400, text=_invitation, everyday=10)
def handoff(
    call: Call,
    profile: ProfileName,
    *,
    wait: Annotated[bool, Arg("Block until it has ended.")] = False,
    done: Annotated[bool, Arg("End it.")] = False,
    until_text: UntilText = None,
    until_url: UntilUrl = None,
    note: Note = None,
    ttl: Ttl = None,
    tab: Annotated[str | None, Arg("The tab to show first.")] = None,
) -> HandedOff:
    """Give a person a live view of the browser, to sign in or answer a challenge.

    Meanwhile, verbs that change anything fail with `paused`, unless they come from the CLOAKCTL_OWNER that began it.
    """
    errand = {"note": note, "until_text": until_text, "until_url": until_url, "ttl": ttl, "tab": tab}
    if done and (wait or any(errand.values())):
        raise Usage(
            "--done goes alone.",
            Hint("Run ", command("handoff", profile=profile).with_flags(done=True), "."),
            field="done",
        )
    if "" in (until_text, until_url):
        raise Usage("A condition is empty.", "Check the variable that you passed for it.")

    def ask(step: str, **args: object) -> HandedOff:
        return cast(
            HandedOff, {"profile": profile, **nested(call, "keeper handoff", profile=profile, step=step, **args)}
        )

    state = ask("finish") if done else ask("collect" if wait else "begin", **errand)
    if wait and state["active"] and call.emit:
        call.emit({"progress": _invitation(state)})
    while wait and state["active"]:
        if call.remaining() <= 0:
            hint = "It goes on: wait again, or end it with --done."
            raise Timeout(f"The handoff has not ended within {call.timeout:g} s.", hint, url=state["url"])
        state = ask("watch")
        if not state["active"] and not state["ended"]:
            raise Crashed(
                "The keeper restarted, which ended the handoff.",
                Hint("Run ", command("handoff", profile=profile), " again."),
            )
    return state


@verb("keeper handoff", Effect.READS, hidden=True, gate=Gate.EXPORT)
async def keeper_handoff(
    call: Call,
    keeper: Keeper,
    handoffs: Handoffs,
    *,
    step: Annotated[Literal["begin", "collect", "watch", "finish"], Arg("What to do.")],
    note: Note = None,
    until_text: UntilText = None,
    until_url: UntilUrl = None,
    ttl: Ttl = None,
    tab: Annotated[str | None, Arg("The tab to show first.")] = None,
    standby: Annotated[bool, Arg("Pause others only while someone has the link open.")] = False,
) -> Result:
    keeper.admit(call)
    if step == "watch":
        return await handoffs.watch(min(_WATCH_SECONDS, call.timeout))
    if step == "finish":
        return await handoffs.finish()
    request = HandoffRequest(note, until_text, until_url, ttl, standby)
    return await handoffs.begin(call, request, or_collect=step == "collect")
