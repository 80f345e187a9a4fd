"""HAR files, traces and videos of a tab."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, cast

from cloakctl.contract.browser.page import Tab
from cloakctl.contract.browser.recorders import Destination, HarRecorder, Recorder, ScreenRecorder, TraceRecorder
from cloakctl.contract.call import Call
from cloakctl.contract.declare import Effect, verb
from cloakctl.contract.gates import Gate
from cloakctl.contract.params import Arg, FileUse
from cloakctl.contract.untrusted import PageResult
from cloakctl.verbs.pages.captures import Overwrite, default_path
from registry.errors import Usage

Action = Annotated[Literal["start", "stop"], Arg("What to do.")]
Capture = Annotated[
    Literal["metadata", "full"], Arg("`full` keeps bodies and header, cookie, query and form values: logins too.")
]
UrlFilter = Annotated[str | None, Arg("Only URLs that hold this, or match it with *.")]


class Recorded(PageResult, total=False):
    recording: bool
    path: str
    bytes: int
    truncated: bool
    capture: str
    entries: int
    seconds: float


@dataclass(frozen=True)
class Output:
    out: Annotated[Path | None, Arg("The file, at `start` or at `stop`; by default a new one.", file=FileUse.WRITE)] = (
        None
    )
    overwrite: Overwrite = False


async def _run(call: Call, tab: Tab, recorder: Recorder, output: Output, suffix: str, **settings: Any) -> Recorded:
    named = Destination(output.out, output.overwrite) if output.out else None
    if call.args["action"] == "stop":
        planned = recorder.planned(call)
        to = named or planned or Destination(default_path(call, suffix), False)
        call.gates.require_path(str(to.path), call.home)
        return cast(Recorded, {"recording": False, **await recorder.stop(call, to)})
    if named and call.caller.root:
        raise Usage("A server sends a file back only with the call that names it.", "Pass --out to `stop`.")
    tab.require_no_dialog()
    await recorder.start(call, tab, named, **settings)
    return {"recording": True}


@verb("har", Effect.WRITES, queued=False, timeout=120, recorded=False)
async def har(
    call: Call,
    tab: Tab,
    recorder: HarRecorder,
    action: Action,
    *,
    output: Output,
    capture: Capture = "metadata",
    url_filter: UrlFilter = None,
    all_tabs: Annotated[bool, Arg("Also every other tab that is not another caller's.")] = False,
) -> Recorded:
    """Record the requests of the tab and its popups as a HAR file, up to 20,000 entries or 200 MiB."""
    if action == "stop" and call.args.keys() & {"capture", "url_filter", "all_tabs"}:
        raise Usage("What a HAR holds is settled at its start.", "Pass those flags to `har start`.")
    if capture == "full":
        call.gates.require(Gate.EXPORT, "`har --capture full`")
    return await _run(
        call, tab, recorder, output, "har", full=capture == "full", url_filter=url_filter, all_tabs=all_tabs
    )


@verb("trace", Effect.WRITES, queued=False, timeout=120, gate=Gate.EXPORT, recorded=False)
async def trace(call: Call, tab: Tab, recorder: TraceRecorder, action: Action, *, output: Output) -> Recorded:
    """Record the tab for `playwright show-trace`: each verb with the page after it, requests and the console.

    The file holds cookies and whatever was typed.
    """
    return await _run(call, tab, recorder, output, "trace.zip")


@verb("screencast", Effect.WRITES, queued=False, timeout=600, recorded=False)
async def screencast(call: Call, tab: Tab, recorder: ScreenRecorder, action: Action, *, output: Output) -> Recorded:
    """Record a video of the tab, up to an hour or 500 MiB: .avi, or where ffmpeg is installed .mp4 or .webm."""
    kinds = ["mp4", "webm", "avi"] if shutil.which("ffmpeg") else ["avi"]
    if output.out and output.out.suffix[1:].lower() not in kinds:
        hint = f"End --out in .{' or .'.join(kinds)}." + " With ffmpeg installed, .mp4 and .webm work too." * (
            len(kinds) == 1
        )
        raise Usage(f"A screencast cannot be saved as {output.out.name}.", hint, field="out")
    return await _run(call, tab, recorder, output, kinds[0])
