"""Start a keeper process."""

import subprocess

import orjson

from cloakctl.client.prespawn import take_starter
from cloakctl.contract.options import OpenOptions
from registry.errors import LaunchFailed, from_document
from registry.hints import Hint, command
from registry.profiles import Profile


def spawn_keeper(profile: Profile, options: OpenOptions | None, seconds: float) -> bool:
    """With no options, it revives an open profile. Returns False if another keeper holds the lock."""
    starter = take_starter(str(profile.home.root), profile.name)
    order = {"options": options and options.document(), "seconds": seconds}
    log_hint = Hint("Run ", command("doctor"), f", and read {profile.path / 'keeper.log'}.")
    try:
        # The keeper gives up by itself at the deadline, and takes a moment to say why.
        report, noise = starter.communicate(orjson.dumps(order), timeout=seconds + 5)
    except subprocess.TimeoutExpired:
        starter.kill()
        starter.wait()
        raise LaunchFailed(
            "The keeper did not start in time.", Hint("Run ", command("close", profile=profile.name), ".")
        ) from None
    if not report:
        stderr_tail = noise.decode(errors="replace").strip().rpartition("\n")[2]
        raise LaunchFailed(f"The keeper died while starting. {stderr_tail}".strip(), log_hint)
    outcome = orjson.loads(report)
    if "failure" in outcome:
        raise from_document(outcome["failure"])
    return bool(outcome["started"])
