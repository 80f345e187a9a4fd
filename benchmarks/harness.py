"""What the benchmarks share: a temporary home, a loopback site, timing in turns, and one way to report."""

import contextlib
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import cloakctl
from tests.support.site import Site

CLOAKCTL = str(Path(sys.executable).with_name("cloakctl"))
NODE_MODULES = Path(__file__).with_name("node_modules")


@contextlib.contextmanager
def workplace() -> Iterator[Site]:
    """Points CLOAKCTL_HOME at a new folder, and closes whatever was opened in it."""
    with tempfile.TemporaryDirectory() as folder, contextlib.closing(Site()) as site:
        os.environ["CLOAKCTL_HOME"] = f"{folder}/home"
        try:
            yield site
        finally:
            cloakctl.Client().close(all=True)


def run(*argv: str) -> str:
    return subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=True).stdout


def medians_ms(rounds: int, *works: Callable[[], object]) -> list[float]:
    """Each work's median time. They take turns, so that the machine's moods fall on all alike."""
    times: list[list[float]] = [[] for _ in works]
    for _ in range(rounds + 1):
        for taken, work in zip(times, works, strict=True):
            began = time.perf_counter()
            work()
            taken.append((time.perf_counter() - began) * 1000)
    return [statistics.median(taken[1:]) for taken in times]  # The first round warms up.


def report(what: str, measured: float, limit: float, unit: str, detail: str = "") -> None:
    verdict = "ok" if measured <= limit else "MISSED"
    print(f"{what:<52} {measured:>8.2f}{unit:<4} at most {limit:g}{unit:<4} {verdict:<7}{detail}", flush=True)


@contextlib.contextmanager
def agent_browser() -> Iterator[Callable[..., str]]:
    """agent-browser's native binary, on the same Chromium. Install it with `npm install --prefix benchmarks`."""
    machine = {"x86_64": "x64", "aarch64": "arm64"}.get(os.uname().machine, os.uname().machine)
    with tempfile.TemporaryDirectory() as folder:
        binary = shutil.copy(NODE_MODULES / f"agent-browser/bin/agent-browser-{sys.platform}-{machine}", folder)
        os.chmod(binary, 0o700)
        flags = ["--disable-background-networking", "--disable-component-update", "--proxy-server=127.0.0.1:9"]
        os.environ["AGENT_BROWSER_SOCKET_DIR"] = folder
        os.environ["AGENT_BROWSER_EXECUTABLE_PATH"] = str(cloakctl.Client().doctor()["browserBinary"])
        os.environ["AGENT_BROWSER_ARGS"] = ",".join(flags + ["--no-sandbox"] * (os.geteuid() == 0))
        try:
            yield lambda *argv: run(binary, *argv)
        finally:
            run(binary, "close")
