"""The process that becomes a keeper once it is sent its order. The CLI's hot path uses this, so it imports little."""

import os
import subprocess
import sys

from cloakctl.location import PACKAGES

_waiting: dict[tuple[str, str], "subprocess.Popen[bytes]"] = {}


def warm_up(home: str, profile: str) -> None:
    """Let it load while the CLI does. If no order ever comes, it leaves with the CLI."""
    _waiting[home, profile] = take_starter(home, profile)


def take_starter(home: str, profile: str) -> "subprocess.Popen[bytes]":
    return _waiting.pop((home, profile), None) or subprocess.Popen(
        [sys.executable, "-m", "keeper", profile],
        cwd=PACKAGES,
        env={**os.environ, "CLOAKCTL_HOME": home},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
    )
