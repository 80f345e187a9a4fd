"""Workers, and the fleet that they make."""

import os
from typing import Annotated, Any, NotRequired, TypedDict

from cloakctl.contract.call import Call
from cloakctl.contract.declare import Effect, verb
from cloakctl.contract.params import Arg
from registry.errors import NoProfile, Usage
from registry.hints import Hint, command
from registry.profiles import Profile, all_profiles

BrokerUrl = Annotated[str | None, Arg("A redis:// URL; by default $CLOAKCTL_BROKER.", secret=True)]


class Stopped(TypedDict):
    worker: str
    stopped: bool


class FleetStatus(TypedDict):
    broker: str
    appendOnly: bool
    queued: int
    hosts: list[dict[str, Any]]
    profiles: list[dict[str, Any]]
    notice: NotRequired[str]


def _url(given: str | None) -> str:
    if not (url := os.environ.get("CLOAKCTL_BROKER") if given is None else given):
        raise Usage(
            "No broker was named.", "Add --broker redis://HOST:6379/0, or set $CLOAKCTL_BROKER.", field="broker"
        )
    return url


@verb("worker", Effect.OPERATOR)
def worker(
    call: Call,
    *,
    broker: BrokerUrl = None,
    profile: Annotated[list[str] | None, Arg("A profile to serve; by default all in this home.")] = None,
    jobs: Annotated[int, Arg("Rows to run at once.", min=1, max=64)] = 2,
    name: Annotated[str | None, Arg("Its name in `fleet status`; by default the host's.")] = None,
) -> Stopped:
    """Run the rows that `wf map --broker` sends to this machine's profiles, until SIGTERM or Ctrl-C."""
    from cloakctl.workflows.fleet.broker import Broker
    from cloakctl.workflows.fleet.worker import serve

    held = [Profile(call.home, each).require() for each in profile] if profile else all_profiles(call.home)
    if not held:
        raise NoProfile(
            "This home has no profile to serve.",
            Hint("Create one with ", command("open", profile="NAME").with_flags(create=True), "."),
        )
    name = name or os.uname().nodename
    serve(call, Broker(_url(broker)), name, sorted({each.name for each in held}), jobs)
    return {"worker": name, "stopped": True}


@verb("fleet status", Effect.OPERATOR)
def fleet_status(*, broker: BrokerUrl = None) -> FleetStatus:
    """Show the workers, the profiles that each serves, and how many rows wait in each profile's queue."""
    from cloakctl.workflows.fleet.broker import Broker

    fleet = Broker(_url(broker))
    with fleet.reached():
        hosts = fleet.hosts()
        serving = {profile: host.name for host in hosts for profile in host.profiles}
        depths = fleet.depths(sorted({*serving, *fleet.queued_profiles()}))
        status: FleetStatus = {
            "broker": fleet.shown,
            "appendOnly": fleet.server()[1],
            "queued": sum(depths.values()),
            "hosts": [{"host": h.name, "pid": h.pid, "jobs": h.jobs, "profiles": h.profiles} for h in hosts],
            "profiles": [{"profile": key, "host": serving.get(key), "queued": depth} for key, depth in depths.items()],
        }
        if risks := fleet.risks():
            status["notice"] = " ".join(risks)
        return status
