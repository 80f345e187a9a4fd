"""The verbs that start a server."""

import gc
from typing import Annotated, Literal, TypedDict

from cloakctl.contract.call import Call
from cloakctl.contract.declare import Effect, Result, verb
from cloakctl.contract.gates import Gate
from cloakctl.contract.params import Arg
from cloakctl.server.address import Address
from cloakctl.server.limits import Limits, comma_separated, opened_by
from registry.errors import Usage


class Listening(TypedDict, total=False):
    url: str
    notice: str


def _listening_text(result: Listening) -> str:
    return f"Listening on {result['url']}\n{result.get('notice', '')}".strip() if "url" in result else ""


def _unheard(_listening: Result) -> None:
    pass


@verb("mcp", Effect.OPERATOR, text=_listening_text)
def mcp(
    call: Call,
    *,
    toolset: Annotated[Literal["core", "full"], Arg("The usual tools, or every verb.")] = "core",
    transport: Annotated[Literal["stdio", "http"], Arg("http needs a bearer token in CLOAKCTL_TOKEN.")] = "stdio",
    no_eval: Annotated[bool, Arg("Refuse callers' JavaScript: exec, run, inject, wait --fn, route --body.")] = False,
    allow_origin: Annotated[
        list[str] | None, Arg("http: also answer pages of this origin, not only local ones.")
    ] = None,
    limits: Limits,
    address: Address,
) -> Listening:
    """Serve the verbs as MCP tools. `cloakctl-mcp` is the same command.

    These flags are the agent's limits, and no tool argument widens them.
    """
    if transport == "stdio" and (address != Address() or allow_origin):
        message = "--bind, --port, --allow-origin and the TLS flags are for HTTP."
        raise Usage(message, "Add --transport http.", field="transport")
    closed: dict[str, str] = {Gate.EVAL: "The operator can start the server without `--no-eval`."} if no_eval else {}
    gates = limits.gates(call.home, closed)
    gc.disable()  # The SDK builds some 500 models, and looking for garbage among them is a quarter of the start.
    from cloakctl.server.mcp import app

    gc.freeze()
    gc.enable()
    built = app.build(call.home, gates, toolset == "full")
    if transport == "stdio":
        app.serve_stdio(built)
    else:
        app.serve_http(built, address, call.emit or _unheard, comma_separated(allow_origin))
    return {}


@verb("serve", Effect.OPERATOR, text=_listening_text)
def serve(
    call: Call,
    *,
    address: Address,
    enable_eval: Annotated[bool, Arg("Run callers' JavaScript: exec, run, inject, wait --fn, route --body.")] = False,
    limits: Limits,
    max_live: Annotated[int, Arg("Most profiles that may run at once.", min=1)] = 16,
    max_body_mb: Annotated[float, Arg("Most MiB in a request, files included.", min=0.001)] = 72,
    stop_browsers: Annotated[bool, Arg("On the way out, put running profiles to sleep, as in a container.")] = False,
) -> Listening:
    """Serve the verbs over HTTP, to callers that hold the bearer token in CLOAKCTL_TOKEN.

    Call it with `cloakctl --server URL VERB`, with the SDK's `server=`, or as /openapi.json describes.
    """
    from cloakctl.server.http import app

    closed: dict[str, str] = {Gate.ATTACH: "No flag makes `serve` give out raw CDP. Attach on the server's machine."}
    closed |= {} if enable_eval else {Gate.EVAL: opened_by("--enable-eval")}
    gates = limits.gates(call.home, closed, max_live)
    app.run(call.home, gates, int(max_body_mb * (1 << 20)), address, call.emit or _unheard)
    if stop_browsers:
        app.stop_browsers(call, gates)
    return {}
