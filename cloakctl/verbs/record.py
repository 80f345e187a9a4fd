"""`record`: capture a person's own browsing as a HAR file."""

import contextlib
import os
import time
from pathlib import Path
from typing import Annotated, Any, TypedDict

import orjson

from cloakctl.client.cancel import shielded, was_cancelled
from cloakctl.client.dispatch import dispatch
from cloakctl.contract.call import Call
from cloakctl.contract.declare import Effect, Result, verb
from cloakctl.contract.options import OpenOptions
from cloakctl.contract.params import Arg, FileUse
from cloakctl.contract.request import Request
from cloakctl.verbs.pages.captures import Overwrite
from cloakctl.verbs.pages.recordings import Capture, UrlFilter
from registry.errors import CloakError, Crashed, ProfileBusy
from registry.hints import Hint, command
from registry.locks import KeeperLock
from registry.profiles import Profile

_POLL_SECONDS = 0.1
_SAVING_SECONDS = 30


class Captured(TypedDict):
    path: str
    bytes: int
    entries: int
    capture: str


@verb("record", Effect.OPERATOR, timeout=86400)
def record(
    call: Call,
    url: Annotated[str, Arg("The first page.")],
    *,
    out: Annotated[Path, Arg("The HAR file.", file=FileUse.WRITE)],
    overwrite: Overwrite = False,
    capture: Capture = "metadata",
    url_filter: UrlFilter = None,
    profile: Annotated[str | None, Arg("Use this closed profile, with its login; by default a throwaway.")] = None,
    options: OpenOptions,
) -> Captured:
    """Open a window, and record its requests until it is closed. Ctrl-C or --timeout also ends it and saves."""
    stored = Profile(call.home, profile or f"record-{os.urandom(4).hex()}")
    lock = KeeperLock(stored)
    if stored.state().open:
        hint = Hint(
            "Run ",
            command("close", profile=stored.name),
            " first, or use ",
            command("har", profile=stored.name, action="start").with_flags(all_tabs=True),
            ".",
        )
        raise ProfileBusy(f"Profile {stored.name!r} is open.", hint)
    was_headed = stored.options().get("headed", False) if profile else False
    before = out.stat().st_ino if out.exists() else None

    def run(verb: str, **args: Any) -> Result:
        return dispatch(Request(verb, {"profile": stored.name, **args}, call.caller), call.home)

    try:
        given = {name: value for name, value in options.document().items() if not name.endswith("_env")}
        run("open", **{**given, "headed": True, "ephemeral": not profile})
        recording = {"capture": capture, "url_filter": url_filter, "all_tabs": True}
        run("har", action="start", out=str(out), overwrite=overwrite, **recording)
        run("navigate", url=url)
        if call.emit:
            call.emit({"progress": "Recording. Close the window, or press Ctrl-C, to save."})
        with contextlib.suppress(KeyboardInterrupt):
            while call.remaining() > 0 and lock.holder() and not was_cancelled():
                time.sleep(_POLL_SECONDS)
        if lock.holder():
            with shielded():
                run("har", action="stop", timeout=_SAVING_SECONDS)
    finally:
        with shielded(), contextlib.suppress(CloakError):
            run("close")
            if profile:
                with lock:
                    stored.remember({**stored.options(), "headed": was_headed})
    if not out.exists() or out.stat().st_ino == before:
        raise Crashed("The recording was lost: its keeper died or could not write the file.", "Record it again.")
    entries = len(orjson.loads(out.read_bytes())["log"]["entries"])
    return {"path": str(out), "bytes": out.stat().st_size, "entries": entries, "capture": capture}
