"""What the benchmarks share: a temporary home, a loopback site, timing in turns, and one way to report."""

import contextlib
import os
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
            cloakctl.Client().close(all=True, force=True)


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
