"""The audit trails of all profiles, as one."""

import contextlib
import itertools
from typing import Annotated

from cloakctl.contract.call import Call
from cloakctl.contract.declare import Effect, Result, verb
from cloakctl.contract.params import Arg
from cloakctl.verbs.lifecycle import visible_profiles
from registry import audit
from registry.profiles import timestamp


@verb("dashboard-activity", Effect.OPERATOR, hidden=True)
def activity(
    call: Call,
    *,
    profile: Annotated[str | None, Arg("Only this profile's.")] = None,
    owner: Annotated[str, Arg("Only those whose owner holds this text.")] = "",
    query: Annotated[str, Arg("Only commands that hold this text.")] = "",
    failed: Annotated[bool, Arg("Only those that failed.")] = False,
    limit: Annotated[int, Arg("How many of the latest.", min=1, max=1000)] = 25,
) -> Result:
    """The newest first. The trails that were written last are read first, and the rest only if they could matter."""
    owner, query = owner.lower(), query.lower()

    def is_wanted(entry: Result) -> bool:
        has_words = owner in str(entry.get("owner", "")).lower() and query in str(entry["cmd"]).lower()
        return has_words and (not failed or bool(entry.get("rc")))

    # A full trail has just been moved aside, and has no time until its next line.
    trails = [
        (each.last_used() or timestamp(), each)
        for each in (visible_profiles(call) if profile is None else [call.profile])
    ]
    found: list[Result] = []
    for last_used, each in sorted(trails, key=lambda trail: trail[0], reverse=True):
        oldest = found[-1]["ts"] if len(found) > limit else ""
        if last_used <= oldest:
            break
        with contextlib.suppress(OSError):
            newer = itertools.takewhile(lambda entry: entry["ts"] > oldest, audit.newest_first(each, owner, query))  # noqa: B023
            found += (
                {**entry, "profile": each.name} for entry in itertools.islice(filter(is_wanted, newer), limit + 1)
            )
        found = sorted(found, key=lambda entry: entry["ts"], reverse=True)[: limit + 1]
    return {"commands": found[:limit], "hasMore": len(found) > limit}
