"""Installing an engine."""

import re
from typing import Annotated, NotRequired, TypedDict

from cloakctl.contract.call import Call
from cloakctl.contract.declare import Effect, verb
from cloakctl.contract.params import Arg
from cloakctl.engines.catalog import default_engine, engine_named
from registry.errors import LaunchFailed, Usage


class Installed(TypedDict):
    engine: str
    path: str
    version: str
    changed: bool
    sha256: str
    checkedBy: str | None
    notice: NotRequired[str]


@verb("install", Effect.OPERATOR, timeout=1800)
def install(
    call: Call,
    engine: Annotated[str | None, Arg("chromium, camoufox, lightpanda or obscura; by default the default one.")] = None,
    *,
    sha256: Annotated[str | None, Arg("Install only a download with this digest.")] = None,
    force: Annotated[bool, Arg("Install it again even if this build is already there.")] = False,
) -> Installed:
    """Download an engine's browser, or bring it up to date.

    The download is verified and run once before it replaces anything, so a failure leaves the old one in place.
    """
    from cloakctl.engines.install import installer
    from cloakctl.engines.trial import require_startable

    chosen = default_engine(call.home) if engine is None else engine_named(engine)
    pinned = None if sha256 is None else sha256.strip().lower().removeprefix("sha256:")
    if pinned is not None and not re.fullmatch("[0-9a-f]{64}", pinned):
        raise Usage("--sha256 is not a SHA-256 digest.", "Give its 64 hexadecimal digits.", field="sha256")
    done = installer.install(call.home, chosen, pinned, force, call.remaining)
    try:  # Only now: a remedy for the sandbox names the installed path.
        require_startable(chosen, str(done.path))
    except LaunchFailed as error:
        error.message = f"{chosen.name} is installed, but {error.message}"
        raise
    result: Installed = {
        "engine": chosen.name,
        "path": str(done.path),
        "version": done.version,
        "changed": done.changed,
        "sha256": done.sha256,
        "checkedBy": done.checked_by,
    }
    if not done.checked_by:
        result["notice"] = "Its publisher gives no digest to check it against. Pass --sha256 to require one."
    return result
