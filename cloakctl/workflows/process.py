"""The caller's side of a runner: starting it, giving it runs, and leaving neither it nor its tabs behind."""

import contextlib
import os
import selectors
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import orjson

from cloakctl.client.dispatch import dispatch
from cloakctl.contract.declare import Result
from cloakctl.contract.gates import Gate
from cloakctl.contract.request import Caller, Request
from cloakctl.location import PACKAGES
from cloakctl.workflows.execution import overdue_error
from cloakctl.workflows.inputs import masked
from cloakctl.workflows.library import Bundle
from cloakctl.workflows.masking import Masker
from cloakctl.workflows.step_sender import may_start_over
from registry.errors import CloakError, Interrupted, OutcomeUnknown, Usage
from registry.hints import Hint
from registry.home import Home

_START_SECONDS = 30.0
_GRACE_SECONDS = 1.0  # What an overdue runner gets to say where it was.
_RELEASE_SECONDS = 10.0
# Its input closes when the caller dies, however that happens. It then ends the runner and whatever that started.
_GUARD = ("/bin/sh", "-c", "read -r _; kill -s KILL 0")


class RunnerProcess:
    """One run at a time. The process is reused, and replaced after it has been stopped."""

    def __init__(self, home: Home, caller: Caller, bundle: Bundle, *, own_tab: bool) -> None:
        self.bundle = bundle
        self._home = home
        # The operator trusts the code, so it may use JavaScript. Its inputs are the caller's, so other limits hold.
        self._caller = replace(caller, gates=caller.gates.opened(Gate.EVAL))
        self._own_tab = own_tab
        self._owner = ""
        self._profiles: set[str] = set()
        self._processes: list[subprocess.Popen[bytes]] = []
        self._cancelled = False
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def run(self, profile: str | None, inputs: Mapping[str, Any], seconds: float, *, is_row: bool = True) -> Result:
        """The report: `ok`, `steps`, `durationMs`, `callTree`, and `outputs` or an error document."""
        first = self._run_once(profile, inputs, seconds, is_row)
        left = seconds - first["durationMs"] / 1000
        if not may_start_over(first) or left <= 0:
            return first
        report = self._run_once(profile, inputs, left, is_row)
        return {**report, "durationMs": first["durationMs"] + report["durationMs"], "signedInAgain": True}

    def _run_once(self, profile: str | None, inputs: Mapping[str, Any], seconds: float, is_row: bool) -> Result:
        order = _line({"profile": profile, "inputs": inputs, "seconds": seconds, "isRow": is_row})
        began = time.monotonic()
        try:
            if not self._processes or self._processes[-1].poll() is not None:
                self._start()
            self._profiles |= {profile} if profile else set()
            report = self._exchange(order, seconds + _GRACE_SECONDS)
        except TimeoutError:
            error = overdue_error(seconds)
            if profile:
                hint: str = Hint("Check what it did before you run it again. ", error.hint)
                error = OutcomeUnknown(f"{error.message} It did not say what it was doing.", hint)
            report = self._lost(inputs, error, began)
        except (EOFError, BrokenPipeError):
            if self._cancelled:
                raise Interrupted("The run was cancelled.", "Check what it did before you run it again.") from None
            hint = "Check what it did before you run it again. It may have been killed, or have run out of memory."
            report = self._lost(inputs, OutcomeUnknown("The workflow's process died during the run.", hint), began)
        self._profiles = set(report.pop("seated", self._profiles))  # Releasing any other would only wake it.
        if report.pop("last", False):
            self.close()
        return {"ok": report["ok"], "durationMs": round((time.monotonic() - began) * 1000), **report}

    def _lost(self, inputs: Mapping[str, Any], error: CloakError, began: float) -> Result:
        masker = Masker()
        masker.learn(self.bundle.specs, inputs)
        node = {"wf": self.bundle.name, "inputs": masker.mask(masked(self.bundle.specs, inputs))}
        node |= {"version": self.bundle.root["version"], "ok": False, "error": error.message, "children": []}
        node["durationMs"] = round((time.monotonic() - began) * 1000)
        return {
            "ok": False,
            **error.document(),
            "sent": isinstance(error, OutcomeUnknown),
            "steps": None,
            "callTree": node,
            "last": True,
        }

    def _start(self) -> None:
        self.close()
        self._owner = f"wf-{self.bundle.name}-{os.urandom(4).hex()}"
        with self._lock:
            if self._cancelled:
                raise EOFError
            guard = subprocess.Popen(_GUARD, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, process_group=0)
            self._processes.append(guard)
            runner = subprocess.Popen(
                [sys.executable, "-m", "cloakctl.workflows.runner"],
                cwd=PACKAGES,  # From here, nothing in the caller's folder can shadow our packages.
                env={**os.environ, "CLOAKCTL_HOME": str(self._home.root)},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                process_group=guard.pid,
            )
            self._processes.append(runner)
        bundle = {"name": self.bundle.name, "entries": self.bundle.entries}
        setup = {"bundle": bundle, "caller": self._caller, "owner": self._owner, "ownTab": self._own_tab}
        self._exchange(_line(setup), _START_SECONDS)

    def _exchange(self, line: bytes, seconds: float) -> Result:
        runner = self._processes[-1]
        assert runner.stdin and runner.stdout
        deadline = time.monotonic() + seconds
        runner.stdin.write(line)
        runner.stdin.flush()
        received = bytearray()
        with selectors.DefaultSelector() as selector:
            selector.register(runner.stdout, selectors.EVENT_READ)
            while not received.endswith(b"\n"):
                if (left := deadline - time.monotonic()) <= 0:
                    raise TimeoutError
                if selector.select(min(left, 3600)):
                    if not (chunk := os.read(runner.stdout.fileno(), 1 << 16)):
                        raise EOFError
                    received += chunk
        answer: Result = orjson.loads(received)
        return answer

    def cancel(self) -> None:
        """From any thread. The run under way raises Interrupted."""
        self._cancelled = True
        self._kill()

    def _kill(self) -> None:
        with self._lock, contextlib.suppress(ProcessLookupError, PermissionError):
            if self._processes:  # The guard has not been reaped, so its id still names our group.
                os.killpg(self._processes[0].pid, signal.SIGKILL)

    def close(self) -> None:
        self._kill()
        with self._lock:
            while self._processes:
                with contextlib.suppress(BrokenPipeError), self._processes.pop() as process:
                    process.kill()
        caller = replace(self._caller, owner=self._owner)
        while self._profiles:
            args = {"profile": self._profiles.pop(), "timeout": _RELEASE_SECONDS}
            with contextlib.suppress(CloakError):  # A closed profile has no tabs, and a live keeper watches the runner.
                dispatch(Request("keeper close-owned", args, caller), self._home)


def _line(message: Result) -> bytes:
    try:
        return orjson.dumps(message, option=orjson.OPT_APPEND_NEWLINE)
    except orjson.JSONEncodeError as error:
        raise Usage(f"An input cannot be sent: {error}.", "Pass UTF-8 text and plain JSON values.") from None
