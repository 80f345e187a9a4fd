"""One call, as every interface hands it to the dispatcher."""

import contextlib
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import orjson

from cloakctl.contract.gates import UNGATED, Gates
from registry.errors import NotFound, Usage

SCHEDULE_VARIABLE = "CLOAKCTL_SCHEDULE"  # Among a caller's `variables`, where a keeper of any release accepts it.
SIGN_IN_OWNER = "sign-in:"  # The start of the owner of a sign-in's tabs and calls.
_DELETED_FOLDER = "/dev/null/deleted-working-folder"  # Nothing can be read or made below it.


def _working_folder() -> str:
    with contextlib.suppress(FileNotFoundError):
        return os.getcwd()
    return _DELETED_FOLDER


class ThisProcess:
    run: str | None = None  # In a workflow's process, so that the SDK speaks for the run there too.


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
    run: str | None = field(default_factory=lambda: ThisProcess.run)  # The run whose tabs it may use.

    @property
    def is_scheduled(self) -> bool:
        return SCHEDULE_VARIABLE in self.variables

    @property
    def is_signing_in(self) -> bool:
        return (self.owner or "").startswith(SIGN_IN_OWNER)

    def resolve(self, given: str) -> Path:
        path = Path(self.cwd, os.path.expanduser(given))
        if path.is_relative_to(_DELETED_FOLDER):
            raise NotFound("Your working folder has been deleted.", "Change to another one, or give an absolute path.")
        return path

    @classmethod
    def from_environment(cls) -> "Caller":
        return cls(owner=os.environ.get("CLOAKCTL_OWNER") or None, tab=os.environ.get("CLOAKCTL_TAB") or None)


@dataclass(frozen=True)
class RunStep:
    """What a call carries when it is a step of a skill or a workflow."""

    name: str
    pid: int
    seconds_left: float
    has_acted: bool
    on: list[str] = field(default_factory=list)
    expect: dict[str, Any] | None = None
    optional: bool = False


@dataclass(frozen=True)
class Request:
    verb: str
    args: dict[str, Any]  # By parameter name. None counts as not given.
    caller: Caller
    step: RunStep | None = None

    def encode(self) -> bytes:
        try:
            return orjson.dumps(self)
        except orjson.JSONEncodeError as error:
            raise Usage(f"An argument cannot be sent: {error}.", "Pass UTF-8 text and plain JSON values.") from None

    @classmethod
    def decode(cls, data: bytes) -> "Request":
        document = orjson.loads(data)
        caller = {**document["caller"], "gates": Gates.from_document(document["caller"]["gates"])}
        step = RunStep(**document["step"]) if document.get("step") else None
        return cls(document["verb"], document["args"], Caller(**caller), step)
