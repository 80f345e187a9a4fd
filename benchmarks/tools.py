"""cloakctl and its peers behind one interface, each on the same Chromium with no traffic of its own."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
from abc import ABC, abstractmethod
from pathlib import Path

import cloakctl
from benchmarks.harness import CLOAKCTL, NODE_MODULES
from tests.support.plain_browser import QUIET

PEER_FLAGS = QUIET + ["--no-sandbox"] * (os.geteuid() == 0)


def is_ref(target: str) -> bool:
    return bool(re.fullmatch(r"(f\d+)?e\d+", target))


class Tool(contextlib.AbstractContextManager, ABC):
    name: str
    command: list[str]

    def __init__(self, folder: Path) -> None:
        self.folder = folder / self.name
        self.folder.mkdir()
        self.env = dict(os.environ)
        self.printed: list[str] = []
        self.chromium = str(cloakctl.Client().doctor()["browserBinary"])

    def run(self, *argv: str, input: str = "") -> str:
        done = subprocess.run(
            [*self.command, *argv], input=input, env=self.env, cwd=self.folder, capture_output=True, text=True
        )
        assert done.returncode == 0, (self.name, argv, done.stdout, done.stderr)
        self.printed.append(done.stdout + done.stderr)
        return done.stdout

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.run("close")

    def snapshot(self, *flags: str) -> str:
        return self.run("snapshot", *flags)

    def evaluate(self, code: str) -> str:
        return self.run("eval", code)

    def batch(self, codes: list[str]) -> str | None:
        """None if it has no such thing."""
        return None

    @abstractmethod
    def open(self, url: str) -> None:
        """Start the browser on that page. `pid` then works."""

    @abstractmethod
    def pid(self) -> int:
        """Of the process that keeps the browser."""

    @abstractmethod
    def navigate(self, url: str) -> None: ...

    @abstractmethod
    def fill(self, target: str, text: str) -> None: ...

    @abstractmethod
    def click(self, target: str) -> None: ...


class Cloakctl(Tool):
    name = "cloakctl"

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.command = [CLOAKCTL]

    def open(self, url: str) -> None:
        self.run("open", "bench", "--create", "--allow-localhost", "--url", url)

    def pid(self) -> int:
        return cloakctl.Profile("bench").status()["pid"]

    def close(self) -> None:
        self.run("close", "--all")

    def navigate(self, url: str) -> None:
        self.run("navigate", "bench", url)

    def snapshot(self, *flags: str) -> str:
        return self.run("snapshot", "bench", "--max-bytes", "0", *flags)

    def _act(self, kind: str, target: str, *flags: str) -> None:
        self.run("act", "bench", kind, "--ref" if is_ref(target) else "--selector", target, *flags)

    def fill(self, target: str, text: str) -> None:
        self._act("fill", target, "--text", text)

    def click(self, target: str) -> None:
        self._act("click", target)

    def press(self, key: str) -> None:
        self.run("act", "bench", "key", "--key", key)

    def wait(self, selector: str) -> None:
        self.run("wait", "bench", "--selector", selector)

    def evaluate(self, code: str) -> str:
        return self.run("exec", "bench", code)

    def batch(self, codes: list[str]) -> str:
        return self.run("batch", "bench", input="\n".join(json.dumps(["exec", code]) for code in codes))


class AgentBrowser(Tool):
    """Its native binary, without the Node launcher."""

    name = "agent-browser"

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        machine = {"x86_64": "x64", "aarch64": "arm64"}.get(os.uname().machine, os.uname().machine)
        self.command = [
            shutil.copy(NODE_MODULES / f"agent-browser/bin/agent-browser-{sys.platform}-{machine}", self.folder)
        ]
        os.chmod(self.command[0], 0o700)
        self.env["AGENT_BROWSER_SOCKET_DIR"] = str(self.folder)
        self.env["AGENT_BROWSER_EXECUTABLE_PATH"] = self.chromium
        self.env["AGENT_BROWSER_ARGS"] = ",".join(PEER_FLAGS)

    def open(self, url: str) -> None:
        self.run("open", url)

    navigate = open

    def pid(self) -> int:
        return int(next(self.folder.glob("*.pid")).read_text())

    def fill(self, target: str, text: str) -> None:
        self.run("fill", "@" * is_ref(target) + target, text)

    def click(self, target: str) -> None:
        self.run("click", "@" * is_ref(target) + target)

    def press(self, key: str) -> None:
        self.run("press", key)

    def wait(self, selector: str) -> None:
        self.run("wait", selector)

    def batch(self, codes: list[str]) -> str:
        return self.run("batch", input=json.dumps([["eval", code] for code in codes]))


class PlaywrightCli(Tool):
    name = "playwright-cli"

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.command = ["node", str(NODE_MODULES / "@playwright/cli/playwright-cli.js")]
        self.env |= {"NO_UPDATE_NOTIFIER": "1", "XDG_CACHE_HOME": str(self.folder)}
        launch = {"executablePath": self.chromium, "args": PEER_FLAGS, "chromiumSandbox": os.geteuid() != 0}
        (self.folder / "config.json").write_text(
            json.dumps({"browser": {"browserName": "chromium", "launchOptions": launch}})
        )

    def open(self, url: str) -> None:
        self._pid = int(re.search(r"pid (\d+)", self.run("open", url, "--config", "config.json"))[1])

    def pid(self) -> int:
        return self._pid

    def navigate(self, url: str) -> None:
        self.run("goto", url)

    def fill(self, target: str, text: str) -> None:
        self.run("fill", target, text)

    def click(self, target: str) -> None:
        self.run("click", target)
