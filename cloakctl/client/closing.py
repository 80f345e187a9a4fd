"""End a profile's keeper, whatever state it is in."""

import contextlib
import signal
import time

from cloakctl import wire
from cloakctl.client.connection import KeeperClient
from cloakctl.contract.call import Call
from cloakctl.contract.gates import Gate
from registry.errors import ProfileBusy
from registry.handoffs import SavedLinks, paused
from registry.profiles import Profile

_SILENCE_SECONDS = 1.5  # More than one beat.
_TERM_SECONDS = 0.5


def require_no_handoff(call: Call, profile: Profile, *, force: bool = False) -> None:
    """For whatever ends a browser. It reads the disk, so it holds when the keeper is dead or stuck too."""
    if SavedLinks(profile).holds_back(call.caller.owner):
        if not force:
            raise paused(profile.name, can_force="force" in call.verb.params)
        call.gates.require(Gate.EXPORT, "--force during a handoff")  # As `handoff --done` does.


def close_profile(call: Call, profile: Profile, *, force: bool = False) -> bool:
    """Ask, then terminate, then kill. Returns whether the profile was open."""
    require_no_handoff(call, profile, force=force)
    client = KeeperClient(profile)
    was_open = profile.is_open()
    while call.remaining() > 0:
        holder = client.lock.holder()
        try:
            client.control(call, "keeper stop", _SILENCE_SECONDS)
            was_open = True
        except wire.Unanswered:
            if holder:
                holder.keeper.send(signal.SIGTERM)
                holder.keeper.send(signal.SIGCONT)
        except wire.NotDelivered:
            if client.lock.acquire():
                with contextlib.ExitStack() as held:
                    held.callback(client.lock.release)
                    if profile.exists:
                        profile.mark_closed()
                return was_open
            if holder:  # It is starting or leaving; if it was stopped while doing so, let it finish.
                holder.keeper.send(signal.SIGCONT)
            time.sleep(0.02)
            continue
        if holder and not holder.keeper.wait(_TERM_SECONDS):
            holder.keeper.kill_tree()
        if not profile.exists or not profile.is_open():
            return was_open
    raise ProfileBusy(
        f"Another process keeps profile {profile.name!r} locked.",
        f"Find it with `fuser {profile.home.root}/runtime/{profile.name}.lock`, and end it.",
    )
