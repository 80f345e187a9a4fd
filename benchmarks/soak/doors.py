"""The four kinds of client, each a process of its own so that it can be killed."""

import contextlib
import json
import os
import re
import select
import subprocess
import sys

from benchmarks.harness import CLOAKCTL

TIMEOUT = 20
HANG_SECONDS = TIMEOUT + 40  # Its own deadline, a checkpoint and the longest SIGSTOPs.
POSITIONAL = ("action", "kind", "code", "url")


class Killed(Exception):
    """The client itself was, so no answer is owed."""


class Fault(Exception):
    def __init__(self, kind: str, detail: str) -> None:
        self.entry = kind, detail


class Door:
    def __init__(self, profile: str, owner: str) -> None:
        self.profile = profile
        self.process: subprocess.Popen | None = None
        self._env = {**os.environ, "CLOAKCTL_OWNER": owner}

    def _start(self, *argv: str) -> None:
        self.process = subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=self._env, bufsize=0)

    def _answer(self) -> dict:
        if not select.select([self.process.stdout], [], [], HANG_SECONDS)[0]:
            self.close()
            raise Fault("hang", f"{type(self).__name__} on {self.profile}")
        line = self.process.stdout.readline()
        if not line.endswith(b"\n") and self.process.wait() == -9:
            self.close()
            raise Killed
        try:
            return json.loads(line)
        except ValueError:
            self.close()
            raise Fault("not JSON", repr(line)) from None

    def _send(self, message: dict) -> None:
        with contextlib.suppress(BrokenPipeError):
            self.process.stdin.write(json.dumps(message).encode() + b"\n")

    def close(self) -> None:
        process, self.process = self.process, None
        if process:
            with process:
                process.kill()


class Cli(Door):
    def call(self, verb: str, **args) -> dict:
        words = [args.pop(name) for name in POSITIONAL if name in args]
        words += [f"--{name}" if value is True else f"--{name}={value}" for name, value in args.items()]
        self._start(CLOAKCTL, verb, self.profile, *words, "--json", "--timeout", str(TIMEOUT))
        answer = self._answer()
        self.close()
        return answer


class Sdk(Door):
    def call(self, verb: str, **args) -> dict:
        if not self.process:
            self._start(sys.executable, "-m", "benchmarks.soak.client", self.profile)
        self._send({"verb": verb, "timeout": TIMEOUT, **args})
        return self._answer()


class Mcp(Door):
    def _ask(self, method: str, **params) -> dict:
        self._send({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
        return self._answer()["result"]

    def call(self, verb: str, **args) -> dict:
        if not self.process:
            self._start(f"{CLOAKCTL}-mcp", "--toolset", "full", "--allow-localhost")
            hello = {
                "protocolVersion": "2025-06-18",
                "capabilities": {},
                "clientInfo": {"name": "soak", "version": "1"},
            }
            self._ask("initialize", **hello)
            self._send({"jsonrpc": "2.0", "method": "notifications/initialized"})
        arguments = {"profile": self.profile, "timeout": TIMEOUT, **args}
        result = self._ask("tools/call", name=f"cloakctl_{verb}", arguments=arguments)
        text = result["content"][0]["text"]
        if not result.get("isError"):
            return json.loads(text)
        told = dict(re.findall(r"^(error|code|help): (.*)", text, re.MULTILINE))
        return {**told, "hint": told["help"]}
