"""Starting Chromium once, on a throwaway profile. It gives its version even where it cannot start."""

import contextlib
import os
import signal
import subprocess
import tempfile
from pathlib import Path

from cloakctl.engines import sandbox
from cloakctl.engines.catalog import Engine
from cloakctl.engines.discovery import path_to_run
from registry.errors import LaunchFailed

_SECONDS = 30
_PIPE = 'exec "$@" 3<&0 4>&1 </dev/null >&2'
_COMMANDS = b'{"id":1,"method":"Browser.getVersion"}\0{"id":2,"method":"Browser.close"}\0'
_FLAGS = (
    *("--headless", "--remote-debugging-pipe", "--no-first-run", "--password-store=basic", "--use-mock-keychain"),
    *("--disable-background-networking", "--disable-component-update", "--disable-extensions", "--disable-breakpad"),
    *("--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND"),
)


def require_startable(engine: Engine, binary: str) -> None:
    if engine.name != "chromium":
        return
    with tempfile.TemporaryDirectory(prefix="cloakctl-", ignore_cleanup_errors=True) as name:
        folder = Path(name)
        status = _run(path_to_run(binary), folder)
        if status == 0 or b'"id":1' in (folder / "replies").read_bytes():
            return
        said = (folder / "stderr").read_text(errors="replace")
    if denial := sandbox.denial_in(said):
        raise LaunchFailed(f"{binary} cannot start: {denial}", sandbox.remedy(binary, denial), sandboxDenied=True)
    what = f"did not start within {_SECONDS} s" if status is None else f"exited with status {status}"
    hint = "Install your distribution's `chromium` package, or set CLOAKCTL_BROWSER to a browser that starts."
    raise LaunchFailed(f"{binary} {what}. {said.strip()[-300:]}".strip(), hint)


def _run(binary: str, folder: Path) -> int | None:
    """Into files, since its helpers would hold a pipe open. If we are killed, the end of its input closes it."""
    as_root = ["--no-sandbox"] * (os.geteuid() == 0)  # As the keeper does: Chromium refuses to sandbox root.
    argv = ["/bin/sh", "-c", _PIPE, "sh", binary, f"--user-data-dir={folder}/data", *_FLAGS, *as_root, "about:blank"]
    env = {**os.environ, "BREAKPAD_DUMP_LOCATION": str(folder)}
    with (
        (folder / "replies").open("wb") as replies,
        (folder / "stderr").open("wb") as stderr,
        subprocess.Popen(
            argv, stdin=subprocess.PIPE, stdout=replies, stderr=stderr, env=env, bufsize=0, start_new_session=True
        ) as process,
    ):
        assert process.stdin
        try:
            with contextlib.suppress(BrokenPipeError):
                process.stdin.write(_COMMANDS)
            return process.wait(_SECONDS)
        except subprocess.TimeoutExpired:
            return None
        finally:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
