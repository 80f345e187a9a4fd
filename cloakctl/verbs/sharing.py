"""`attach` and `handoff`."""

import io
import os
import sys
from typing import Annotated, Literal, NotRequired, TypedDict, cast
from urllib.parse import quote, urlsplit

from cloakctl.client.dispatch import nested
from cloakctl.contract.browser.keeper import Keeper
from cloakctl.contract.browser.sharing import Bridge, HandoffRequest, Handoffs
from cloakctl.contract.call import Call
from cloakctl.contract.declare import Effect, ProfileName, Result, verb
from cloakctl.contract.gates import Gate
from cloakctl.contract.params import Arg
from cloakctl.contract.traits import McpTool
from cloakctl.syntax.layout import layout
from registry.errors import Crashed, NotOpen, Timeout, TooLarge, Usage
from registry.hints import Hint, command

_WATCH_SECONDS = 1.0
_NOTE_CHARS = 10_000

Note = Annotated[str | None, Arg("What to ask of the person; the view shows it.")]
UntilText = Annotated[str | None, Arg("End once the page shows this text.")]
UntilUrl = Annotated[str | None, Arg("End once the page is at this /path, or its URL holds this or matches it with *.")]
Ttl = Annotated[float | None, Arg("Seconds until the link expires; 900 by default.", min=0.1, max=86400)]
PublicUrl = Annotated[str | None, Arg("The address of your tunnel or reverse proxy; the link then begins with it.")]
Port = Annotated[
    int | None, Arg("A fixed loopback port for the view, to point a proxy at.", min=1, max=65535, gate=Gate.OPERATOR)
]
Watch = Annotated[bool, Arg("A view-only link, which pauses nobody.")]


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
    localUrl: str  # With a public URL.
    port: int
    ssh: str
    watch: bool
    expiresAt: str
    ended: str | None  # done, matched, expired or closed; None if there was no handoff.
    ok: bool
    pageUrl: str
    notice: str


@verb("attach", Effect.WRITES, gate=Gate.ATTACH)
async def attach(
    keeper: Keeper, bridge: Bridge, *, rotate: Annotated[bool, Arg("Draw a new token, and cut off the old.")] = False
) -> Attached:
    """Print the endpoint at which Playwright, Puppeteer or any CDP client shares this profile's real session."""
    return cast(Attached, {"engine": keeper.options.engine, **bridge.endpoints(rotate=rotate)})


def _qr_code(url: str) -> str:
    import segno

    segno.make(url, error="L", micro=False).terminal(drawn := io.StringIO(), compact=True, border=2)
    return "\n".join(f"  {line}" for line in drawn.getvalue().splitlines())


def _invitation(result: HandedOff) -> str:
    if not result["active"]:
        return layout(result)
    parts = [f"Open this in your browser before {result['expiresAt']}:", f"  {result['url']}"]
    if "localUrl" not in result:
        parts += ["If cloakctl runs on another machine, first run this on yours:", f"  {result['ssh']}"]
    else:
        parts += [_qr_code(result["url"])] if sys.stdout.isatty() else []
        parts += [f"Your tunnel or proxy has to lead to http://127.0.0.1:{result['port']}."]
        if result["url"].startswith("http:"):
            parts[-1] += " Without https, the link and all that is typed travel unencrypted."
    name = result["profile"]
    if result.get("watch"):
        parts += [f"It only shows the browser, and pauses nobody. `cloakctl handoff {name} --watch --done` ends it."]
    else:
        parts += [f"Other callers are paused until Done is pressed, or `cloakctl handoff {name} --done`."]
    return "\n\n".join(parts)


def _checked_public_url(given: str) -> str:
    """As a browser spells it in an Origin header, and with no slash at its end."""
    import idna

    try:
        url = urlsplit(given.strip())
        host, port = url.hostname or "", url.port
        host = f"[{host}]" if ":" in host else host if host.isascii() else idna.encode(host, uts46=True).decode()
        if url.scheme not in ("http", "https") or not host or url.query or url.fragment or set(url.netloc) & set("@ "):
            raise ValueError(given)
    except ValueError:
        raise Usage(
            "The public URL must be an http(s) address, with no password, query or fragment.",
            "Write --public-url or $CLOAKCTL_PUBLIC_URL like https://view.example.com.",
            field="public_url",
        ) from None
    shown_port = "" if port in (None, 443 if url.scheme == "https" else 80) else f":{port}"
    return f"{url.scheme}://{host}{shown_port}{quote(url.path.rstrip('/'), safe='/%')}"


def _read_defaults(call: Call) -> None:
    """In the caller, whose environment the keeper does not have. A scheduled run gets its address this way."""
    if call.args["step"] not in ("begin", "collect"):
        return
    if (url := call.args.get("public_url", os.environ.get("CLOAKCTL_PUBLIC_URL") or None)) is not None:
        call.args["public_url"] = _checked_public_url(url)
    if "port" not in call.args and (port := os.environ.get("CLOAKCTL_HANDOFF_PORT")):
        if not (port.isdecimal() and 0 < int(port) < 1 << 16):
            raise Usage("$CLOAKCTL_HANDOFF_PORT is not a port.", "Set it to a number up to 65535, or unset it.")
        call.args["port"] = int(port)


@verb(
    "handoff",
    Effect.WRITES,
    gate=Gate.EXPORT,
    timeout=86400,
    text=_invitation,
    everyday=10,
    mcp=McpTool(listed="profile note until_url wait done", destructive=False, open_world=True),
)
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
    watch: Watch = False,
    public_url: PublicUrl = None,
    port: Port = None,
) -> HandedOff:
    """Give a person a live view of the browser, to sign in or answer a challenge.

    Meanwhile, verbs that change anything fail with `paused`, unless they come from the CLOAKCTL_OWNER that began it.
    """
    request = {"note": note, "until_text": until_text, "until_url": until_url, "ttl": ttl, "tab": tab}
    request |= {"public_url": public_url, "port": port}
    if done and (wait or any(request.values())):
        raise Usage(
            "--done goes alone.",
            Hint("Run ", command("handoff", profile=profile).with_flags(done=True), "."),
            field="done",
        )
    if "" in (until_text, until_url):
        raise Usage("A condition is empty.", "Check the variable that you passed for it.")
    if note and len(note) > _NOTE_CHARS:
        raise TooLarge(f"A note may have {_NOTE_CHARS} characters.", "Shorten it.", field="note")

    def ask(step: str, **args: object) -> HandedOff:
        state = nested(call, "keeper handoff", profile=profile, step=step, view_only=watch or None, **args)
        return cast(HandedOff, {"profile": profile, **state})

    state = ask("finish") if done else ask("collect" if wait else "begin", **request)
    if wait and state["active"] and call.emit:
        call.emit({"progress": _invitation(state)})
    while wait and state["active"]:
        if call.remaining() <= 0:
            hint = "It goes on: wait again, or end it with --done."
            raise Timeout(f"The handoff has not ended within {call.timeout:g} s.", hint, url=state["url"])
        try:
            state = ask("watch")
        except Crashed:  # The next call starts another keeper, which carries on with the handoff.
            continue
        except NotOpen:
            return {"profile": profile, "active": False, "ended": "closed", "ok": False}
        if not state["active"] and not state["ended"]:
            raise Crashed(
                "The keeper restarted, which ended the handoff.",
                Hint("Run ", command("handoff", profile=profile), " again."),
            )
    return state


@verb("keeper handoff", Effect.READS, hidden=True, gate=Gate.EXPORT, in_caller=_read_defaults)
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
    view_only: Watch = False,
    public_url: PublicUrl = None,
    port: Annotated[int | None, Arg("A fixed port.", min=1, max=65535)] = None,
) -> Result:
    keeper.admit(call)
    if step == "watch":
        return await handoffs.watch(min(_WATCH_SECONDS, call.timeout), view_only=view_only)
    if step == "finish":
        return await handoffs.finish(view_only=view_only)
    request = HandoffRequest(note, until_text, until_url, ttl, standby, view_only, public_url, port)
    return await handoffs.begin(call, request, or_collect=step == "collect")
