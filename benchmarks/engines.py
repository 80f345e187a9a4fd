"""Per engine: a cold `open` with its first page, and the memory of the keeper and its browser together."""

import shutil
import statistics
import tempfile
import time
from pathlib import Path

import cloakctl
from benchmarks.harness import CLOAKCTL, report, run, workplace
from benchmarks.tools import AgentBrowser
from registry.processes import ProcessId

PAGE = "<h1>Orders</h1>" + "<p><a href=#>Order</a> <button>Open</button></p>" * 50
ROUNDS = 3
SETTLE_SECONDS = 1.5  # Browsers go on starting processes after their first page.


def measure(name: str, url: str, *options: str) -> tuple[float, int]:
    """The median seconds, after a first launch that makes the profile, and the PSS in MB."""
    times = []
    for _ in range(ROUNDS + 1):
        cloakctl.Client().close(all=True)
        began = time.perf_counter()
        run(CLOAKCTL, "open", name, "--create", "--allow-localhost", "--url", url, *options)
        times.append(time.perf_counter() - began)
    time.sleep(SETTLE_SECONDS)
    memory = ProcessId.of(cloakctl.Profile(name).status()["pid"]).tree_memory_mb()
    cloakctl.Client().close(all=True)
    return statistics.median(times[1:]), memory


def agent_browser_memory(url: str) -> int:
    with tempfile.TemporaryDirectory() as folder, AgentBrowser(Path(folder)) as peer:
        peer.open(url)
        time.sleep(SETTLE_SECONDS)
        return ProcessId.of(peer.pid()).tree_memory_mb()


def main() -> None:
    with workplace() as site:
        url = site.page(PAGE)
        seconds, memory = measure("light", url, "--engine", "lightpanda")
        report("Lightpanda: cold open and first page", seconds, 0.35, " s")
        report("Lightpanda: memory with the keeper", memory, 60, " MB")
        theirs = agent_browser_memory(url)
        shell = ("--browser", str(shutil.which("chromium-headless-shell")))
        for label, limit, options in (("Headless shell", 0.6, shell), ("Chromium", 0.9, ())):
            seconds, memory = measure(label.split()[0], url, "--engine", "chromium", *options)
            detail = f"{memory} MB against {theirs} MB; cold open and first page {seconds:.2f} s"
            report(f"{label}: memory against agent-browser", memory / theirs, limit, "x", detail)
        for engine in cloakctl.Client().doctor()["engines"]:
            if engine["name"] in ("obscura", "camoufox") and engine["available"]:
                seconds, memory = measure(engine["name"], url, "--engine", engine["name"])
                print(f"{engine['name']}: cold open and first page {seconds:.2f} s, {memory} MB")


if __name__ == "__main__":
    main()
