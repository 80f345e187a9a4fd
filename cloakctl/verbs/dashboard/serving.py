"""`dashboard`: starting its server."""

from typing import Annotated, TypedDict

from cloakctl.contract.call import Call
from cloakctl.contract.declare import Effect, verb
from cloakctl.contract.params import Arg

# What the page may call, with the arguments that it may give. So its token can run no code, and name no file.
_OFFERED = {
    "dashboard-overview": "",
    "dashboard-preview": "profile",
    "dashboard-activity": "profile owner query failed limit",
    "dashboard-approval-screenshot": "id",
    "approvals approve": "id",
    "approvals deny": "id",
    "open": "profile",
    "close": "profile force",
    "tabs": "profile action url",
    "handoff": "profile tab watch note done",
    "login": "profile url",
    "validate": "profile url expect_text expect_selector expect_cookie",
    "schedule run": "name",
    "schedule pause": "name",
    "schedule resume": "name",
}


class Serving(TypedDict, total=False):
    url: str
    ssh: str


def _serving_text(result: Serving) -> str:
    if "url" not in result:
        return ""
    return (
        f"The dashboard is at:\n\n  {result['url']}\n\n"
        f"If cloakctl runs on another machine, first run this on yours:\n\n  {result['ssh']}\n\n"
        "Whoever has the link can use every profile and approve requests. Ctrl-C ends it."
    )


@verb("dashboard", Effect.OPERATOR, text=_serving_text)
def dashboard(
    call: Call,
    *,
    port: Annotated[int | None, Arg("The loopback port: 3743; 0 picks one.", min=0, max=65535)] = None,
    no_open: Annotated[bool, Arg("Only print the link, and open no browser.")] = False,
) -> Serving:
    """Serve one page that shows what needs a person, and every profile, job and command.

    It prints its link, and serves until Ctrl-C. Meanwhile it runs the schedules that are due.
    """
    from cloakctl.server.dashboard import app

    offered = {name: set(arguments.split()) for name, arguments in _OFFERED.items()}
    app.run(call.home, offered, port, call.emit or (lambda _: None), open_browser=not no_open)
    return {}
