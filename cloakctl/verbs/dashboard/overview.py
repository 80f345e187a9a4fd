"""All that the dashboard shows at a glance. It reads only files, so it wakes no profile."""

import base64
import contextlib
import socket
import time
from pathlib import Path
from typing import Annotated

from cloakctl.client.dispatch import nested
from cloakctl.contract.call import Call
from cloakctl.contract.declare import Effect, Result, verb
from cloakctl.contract.params import Arg
from cloakctl.verbs.dashboard.jobs import jobs
from cloakctl.verbs.dashboard.profiles import profile_rows


@verb("dashboard-overview", Effect.OPERATOR, hidden=True)
def overview(call: Call) -> Result:
    return {
        "host": socket.gethostname(),
        "now": time.time(),
        "approvals": nested(call, "approvals list")["approvals"],
        "profiles": profile_rows(call),
        **jobs(call),
    }


@verb("dashboard-approval-screenshot", Effect.OPERATOR, hidden=True)
def approval_screenshot(call: Call, id: Annotated[str, Arg("The approval's id.")]) -> Result:
    for approval in nested(call, "approvals list")["approvals"]:
        if approval["id"] == id and approval["screenshot"]:
            with contextlib.suppress(FileNotFoundError):  # It has just been decided.
                return {"jpeg": base64.b64encode(Path(approval["screenshot"]).read_bytes()).decode()}
    return {}
