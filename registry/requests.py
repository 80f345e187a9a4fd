"""Calls made with a request id. They are on disk, so that not even a crash lets one act twice."""

import contextlib
import os
from dataclasses import asdict
from typing import Any

from registry.errors import Exists, OutcomeUnknown, Usage
from registry.files import read_json, write_json
from registry.home import Home
from registry.processes import ProcessId
from registry.profiles import Profile

FORMAT = 1
KEPT = 1000
_PRUNED_EVERY = 32  # Ids, on average.


class RequestRecord:
    def __init__(
        self, home: Home, profile: Profile | None, request_id: str, verb: str, args: int | None = None
    ) -> None:
        """`args` is a checksum of the call's arguments."""
        import hashlib

        scope = ("profiles", profile.name) if profile and profile.exists else ("runtime",)
        self._path = home.folder(*scope, "requests") / hashlib.sha256(request_id.encode()).hexdigest()[:32]
        self._id = request_id
        self._call = {"format": FORMAT, "verb": verb, "args": args}

    def claim(self) -> bool:
        """Return whether this is the first call with the id."""
        started = {**self._call, "by": asdict(ProcessId.of(os.getpid()))}
        try:
            write_json(self._path, started, overwrite=False, durable=False)
        except Exists:
            return False
        if int(self._path.name, 16) % _PRUNED_EVERY == 0:  # Listing the folder costs far more than the claim.
            self._prune()
        return True

    def abandon(self) -> None:
        """The call was cut off. A repeat is told so, as if its process had died."""
        with contextlib.suppress(OSError):
            nobody = asdict(ProcessId(os.getpid(), None))
            write_json(self._path, {**self._call, "by": nobody}, durable=False)

    def finish(self, reply: dict[str, Any]) -> None:
        with contextlib.suppress(OSError):  # The claim alone still stops a second run.
            write_json(self._path, {**self._call, "reply": reply}, durable=False)

    def first_reply(self) -> dict[str, Any] | None:
        """None while the first call is still running."""
        saved = read_json(self._path, FORMAT)
        if saved["verb"] != self._call["verb"]:
            raise Usage(f"Request id {self._id!r} was used for `{saved['verb']}`.", "Give each call its own id.")
        if saved.get("args") not in (None, self._call["args"]):
            raise Usage(
                f"Request id {self._id!r} was used with other arguments, so this call did nothing.",
                "To get that call's result, repeat it exactly. Give any other call its own id.",
            )
        if "reply" not in saved and not ProcessId(**saved["by"]).alive:
            saved = read_json(self._path, FORMAT)  # It may have finished just before it exited.
            if "reply" not in saved:
                raise OutcomeUnknown(
                    f"The first call with request id {self._id!r} was cut off, so it may or may not have acted.",
                    "Check what happened. To act again, use a new request id.",
                )
        return saved.get("reply")

    def _prune(self) -> None:
        with contextlib.suppress(FileNotFoundError):  # Another process may be pruning too.
            records = list(self._path.parent.iterdir())
            if len(records) > KEPT:
                for old in sorted(records, key=lambda path: path.stat().st_mtime)[:-KEPT]:
                    old.unlink()
