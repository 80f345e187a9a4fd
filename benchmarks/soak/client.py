"""An SDK caller's process: one call a line in, one answer a line out. `visit` goes through the bridge instead."""

import json
import sys

from websockets.exceptions import WebSocketException

import cloakctl
from tests.support.guests import Raw


def visit(profile: cloakctl.Profile, url: str, timeout: float) -> dict:
    """Like Playwright, it pauses every new tab until it has seen it."""
    try:
        with Raw(profile.attach(timeout=timeout)["wsEndpoint"]) as guest:
            guest.ask("Target.setAutoAttach", autoAttach=True, waitForDebuggerOnStart=True, flatten=True)
            for event in guest.events:
                guest.post("Runtime.runIfWaitingForDebugger", event["params"]["sessionId"])
            context = guest.call("Target.createBrowserContext")
            made = guest.call("Target.createTarget", url="about:blank", **context)["targetId"]
            while (attached := guest.event("Target.attachedToTarget"))["targetInfo"]["targetId"] != made:
                guest.post("Runtime.runIfWaitingForDebugger", attached["sessionId"])
            guest.post("Runtime.runIfWaitingForDebugger", attached["sessionId"])
            return guest.ask("Page.navigate", attached["sessionId"], url=url).get("result", {})
    except (OSError, EOFError, WebSocketException, AssertionError) as error:
        return {"error": repr(error), "code": "guest_cut_off", "hint": "Attach again."}


def main() -> None:
    profile = cloakctl.Profile(sys.argv[1])
    for line in sys.stdin:
        args = json.loads(line)
        verb = args.pop("verb")
        try:
            owner = profile if hasattr(profile, verb) else cloakctl.Client()
            answer = visit(profile, **args) if verb == "visit" else getattr(owner, verb)(**args)
        except cloakctl.CloakError as error:
            answer = error.document()
        print(json.dumps(answer), flush=True)


main()
