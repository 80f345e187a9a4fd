"""The demo, which is also the smoke test of an installation."""

from typing import Annotated, TypedDict

from cloakctl.contract.call import Call
from cloakctl.contract.declare import Effect, verb
from cloakctl.contract.params import Arg


class Demonstrated(TypedDict):
    signedIn: bool
    commands: list[str]


def _summary_text(_result: Demonstrated) -> str:
    return (
        "Still signed in: the login outlived the kill, and the profile signed back in when the site ended it.\n"
        "Next: cloakctl open work --create --url https://example.com"
    )


@verb("demo", Effect.OPERATOR, timeout=180, text=_summary_text)
def demo(call: Call, *, engine: Annotated[str | None, Arg("The engine to show it on.")] = None) -> Demonstrated:
    """Sign in to a bundled site, then show that the login outlives a killed keeper and an expired session.

    It uses a temporary home and needs no network.
    """
    from cloakctl.contract.options import OpenOptions
    from cloakctl.demo.script import play
    from cloakctl.engines.choice import launch_options
    from registry.profiles import Profile

    # An engine that `cloakctl install` fetched is in the real home, where the temporary one would not look.
    chosen = launch_options(
        Profile(call.home, "demo"), OpenOptions(engine=engine), OpenOptions(), call.caller.cwd, False
    )
    flags = ["--engine", str(chosen.engine)] * bool(engine)
    if str(chosen.browser).startswith(str(call.home.root)):
        flags = ["--engine", str(chosen.engine), "--browser", str(chosen.browser)]

    def say(line: str) -> None:
        if call.emit:
            call.emit({"progress": line})

    return {"signedIn": True, "commands": play(call, say, flags)}
