"""How the CLI and the SDK talk to `serve`: one POST a call, answered by one JSON object a line.

The server lays out the caller's files in a folder that stands for the caller's `/`, runs the verb there, and sends back
what the verb wrote. Each line of the answer has one of these shapes:

    {}                                  the call is still running
    {"emit": …}                         a document from a verb that streams
    {"file": path}                      a file begins
    {"data": base64}                    its next part; an empty one ends it
    {"result": …} or {"failure": …}     the end
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

CALL_ROUTE = "/v1/call"
SERVER_VARIABLE = "CLOAKCTL_SERVER"
TOKEN_VARIABLE = "CLOAKCTL_TOKEN"
OWNER_HEADER = "Cloakctl-Owner"
BEAT_SECONDS = 2.0


@dataclass(frozen=True)
class Envelope:
    """The paths outside `args` are absolute, and all are on the caller's machine."""

    verb: str
    args: dict[str, Any]
    machine: str
    cwd: str
    owner: str | None
    tab: str | None
    streams: bool  # Whether the caller takes `emit` lines.
    variables: dict[str, str]
    files: dict[str, str]  # What the verb reads, in base64.
    taken: list[str]  # Files that exist where the verb would write.
    folders: list[str]


def map_text(value: Any, change: Callable[[str], str]) -> Any:
    """The JSON value, with each string in it changed."""
    if isinstance(value, dict):
        return {key: map_text(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [map_text(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
