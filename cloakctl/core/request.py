"""One call, as every door hands it to the dispatcher."""

import contextlib
import os
from dataclasses import dataclass, field
from typing import Any

import orjson

from cloakctl.core.gates import UNGATED, Gates
from registry.errors import Usage


def _working_folder() -> str:
    with contextlib.suppress(FileNotFoundError):
        return os.getcwd()
    return "/"


@dataclass(frozen=True)
class Caller:
    cwd: str = field(default_factory=_working_folder)
    owner: str | None = None
    tab: str | None = None
    gates: Gates = UNGATED
    secrets: list[str] = field(default_factory=list, repr=False)  # Kept out of the result and the audit trail.
    # For a caller on another machine: the folder that stands for its `/`, and the variables that it sent.
    root: str | None = None
    variables: dict[str, str] = field(default_factory=dict, repr=False)

    @classmethod
    def from_environment(cls) -> "Caller":
        return cls(owner=os.environ.get("CLOAKCTL_OWNER") or None, tab=os.environ.get("CLOAKCTL_TAB") or None)


@dataclass(frozen=True)
class Request:
    verb: str
    args: dict[str, Any]  # By parameter name. None counts as not given.
    caller: Caller

    def encode(self) -> bytes:
        try:
            return orjson.dumps(self)
        except orjson.JSONEncodeError as error:
            raise Usage(f"An argument cannot be sent: {error}.", "Pass UTF-8 text and plain JSON values.") from None

    @classmethod
    def decode(cls, data: bytes) -> "Request":
        document = orjson.loads(data)
        caller = {**document["caller"], "gates": Gates.from_document(document["caller"]["gates"])}
        return cls(document["verb"], document["args"], Caller(**caller))
