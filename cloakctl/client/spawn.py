"""Start a keeper process."""

import os
import subprocess
import sys
from pathlib import Path

import orjson

from cloakctl.options import OpenOptions
from registry.errors import LaunchFailed, from_document
from registry.profiles import Profile

_PACKAGES = Path(__file__).resolve().parents[2]


def spawn_keeper(profile: Profile, options: OpenOptions | None, seconds: float) -> bool:
    """With no options, it revives an open profile. Returns False if another keeper holds the lock."""
    # `-m` puts the working folder first on the path, so from here nothing of the caller's can shadow our packages.
    starter = subprocess.Popen(
        [sys.executable, "-m", "keeper", profile.name],
        cwd=_PACKAGES,
        env={**os.environ, "CLOAKCTL_HOME": str(profile.home.root)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
    )
    order = {"options": options and options.document(), "seconds": seconds}
    log_hint = f"Run `cloakctl doctor`, and read {profile.path / 'keeper.log'}."
    try:
        # The keeper gives up by itself at the deadline, and takes a moment to say why.
        report, noise = starter.communicate(orjson.dumps(order), timeout=seconds + 5)
    except subprocess.TimeoutExpired:
        starter.kill()
        starter.wait()
        raise LaunchFailed("The keeper did not start in time.", f"Run `cloakctl close {profile.name}`.") from None
    if not report:
        last_words = noise.decode(errors="replace").strip().rpartition("\n")[2]
        raise LaunchFailed(f"The keeper died while starting. {last_words}".strip(), log_hint)
    outcome = orjson.loads(report)
    if "failure" in outcome:
        raise from_document(outcome["failure"])
    return bool(outcome["started"])
