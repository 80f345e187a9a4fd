"""A process tree that cannot outlive the keeper.

The tree runs in a process group led by a tiny shell, the guard, which waits on a pipe from the keeper. However the
keeper dies, the kernel closes that pipe; the guard then gives the tree a moment to flush and kills the group. A death
signal aimed at the browser itself would lose what it had not flushed, and exists only on Linux.
"""

import contextlib
import logging
import os
import signal
import subprocess
from collections.abc import Mapping, Sequence

log = logging.getLogger(__name__)

# $1 is the signal that asks the tree to leave. Signal 0 sends nothing, for a browser that leaves when its pipe closes.
# $2 is a file that, if it exists, is written at the moment of the keeper's death.
_GUARD = """trap '' HUP INT TERM; read child; read _; [ -f "$2" ] && echo >"$2"; kill -"$1" 0
for _ in 1 2 3 4 5 6 7 8 9 10; do kill -0 "$child" || break; sleep 0.2; done; kill -KILL 0"""
_TAIL_BYTES = 16_000  # A reason may come before a long stack trace.
_LINE_CHARS = 400
_POLL_SECONDS = 0.005


class GuardedProcess:
    def __init__(
        self,
        argv: Sequence[str],
        *,
        stdin: int = subprocess.DEVNULL,
        stdout: int = subprocess.DEVNULL,
        env: Mapping[str, str] | None = None,
        exits_on_eof: bool = False,
        death_marker: str = "",
    ) -> None:
        self._guard = subprocess.Popen(
            ["/bin/sh", "-c", _GUARD, "cloakctl-guard", "0" if exits_on_eof else "TERM", death_marker],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=0,
            bufsize=0,
        )
        assert self._guard.stdin
        self._keepalive = self._guard.stdin
        try:
            self._child = subprocess.Popen(
                argv, stdin=stdin, stdout=stdout, stderr=subprocess.PIPE, env=env, process_group=self._guard.pid
            )
        except OSError:
            self._end_group()
            raise
        self.pid = self._child.pid
        self._keepalive.write(b"%d\n" % self.pid)
        assert self._child.stderr
        self._stderr = self._child.stderr
        os.set_blocking(self._stderr.fileno(), False)
        self._tail = b""
        self._stop_listening = contextlib.ExitStack()

    def listen(self) -> None:
        """Drain standard error from now on, or the child would block on it. Needs the running loop."""
        import asyncio

        loop = asyncio.get_running_loop()
        loop.add_reader(self._stderr, self._drain)
        self._stop_listening.callback(loop.remove_reader, self._stderr)

    def _drain(self) -> None:
        with contextlib.suppress(BlockingIOError):
            if chunk := os.read(self._stderr.fileno(), 1 << 16):
                log.debug("%s", chunk.decode(errors="replace").rstrip())
                self._tail = (self._tail + chunk)[-_TAIL_BYTES:]
            else:
                self._stop_listening.close()

    def stderr_tail(self, lines: int | None = 5) -> str:
        if not self._stderr.closed:
            self._drain()
        kept = self._tail.decode(errors="replace").strip().splitlines()
        return "\n".join(line[:_LINE_CHARS] for line in (kept[-lines:] if lines else kept))

    async def exit_status(self, seconds: float) -> int | None:
        import asyncio

        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while self._child.poll() is None:
                    await asyncio.sleep(_POLL_SECONDS)
        return self._child.returncode

    def terminate(self) -> None:
        self._child.terminate()

    def kill(self) -> None:
        if self._stderr.closed:
            return
        self._stop_listening.close()
        self._end_group()
        self._child.kill()
        self._child.wait()
        self._stderr.close()

    def _end_group(self) -> None:
        # The guard is our child and not yet reaped, so its id cannot have passed to another group.
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._guard.pid, signal.SIGKILL)
        self._guard.wait()
        self._keepalive.close()
