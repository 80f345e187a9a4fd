"""The names that `import cloakctl` offers."""

import os
from typing import Any, Unpack

from cloakctl.sdk.base import Connection
from cloakctl.sdk.generated import ClientVerbs, OpenArguments, ProfileVerbs
from registry.errors import *  # noqa: F403
from registry.hints import Command

__all__ = [
    "Ambiguous", "ApprovalNeeded", "BadFormat", "Client", "CloakError", "Command", "Covered", "Crashed", "DialogOpen",
    "Disabled", "DiskFull", "EngineMismatch", "EngineMissing", "Exists", "FileError", "Interrupted", "LaunchFailed",
    "LoginRejected", "LowMemory", "NeedsPerson", "Network", "NetworkPolicy", "NoEffect", "NoProfile", "NotAllowed",
    "NotFound", "NotOpen", "NotVisible", "OutcomeUnknown", "Paused", "Profile", "ProfileBusy", "Restarted",
    "ScriptError", "SessionExpired", "StaleRef", "TabBusy", "Timeout", "TooLarge", "UnexpectedOutcome", "Unsupported",
    "Usage", "VaultLocked", "WorkflowError", "open",
]  # fmt: skip


class Profile(ProfileVerbs):
    """One profile's verbs. Each returns what `--json` prints, or raises a `CloakError`."""

    def __init__(self, name: str, **connection: Unpack[Connection]) -> None:
        super().__init__(**connection)
        self.name = name
        self._bound: dict[str, Any] = {"profile": name}

    def __repr__(self) -> str:
        return f"cloakctl.Profile({self.name!r})"


class Client(ClientVerbs):
    """The verbs that are about no one profile."""


def open(
    name: str,
    *,
    home: str | os.PathLike[str] | None = None,
    owner: str | None = None,
    tab: str | None = None,
    server: str | None = None,
    token: str | None = None,
    **options: Unpack[OpenArguments],
) -> Profile:
    """Start the profile's browser, or attach to it. Leaving a `with` block leaves it running."""
    profile = Profile(name, home=home, owner=owner, tab=tab, server=server, token=token)
    profile.open(**options)
    return profile
