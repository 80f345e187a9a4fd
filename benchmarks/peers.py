"""cloakctl, agent-browser and playwright-cli in turns, on the same Chromium and the same loopback pages.

python -m benchmarks.peers [WORK ...] [--chart FILE.svg]
"""

import argparse
import contextlib
import functools
import re
import statistics
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from benchmarks.chart import Row, draw
from benchmarks.harness import CLOAKCTL, medians_ms, report, run, workplace
from benchmarks.tools import AgentBrowser, Cloakctl, PlaywrightCli, Tool
from registry.processes import ProcessId

FORM = (
    "<h1>Sign in</h1><label>Name <input></label>"
    "<button onclick='this.after(`Hello ${document.querySelector(`input`).value}`)'>Send</button>"
)
SETTLE_SECONDS = 2  # Browsers go on starting processes after their first page.
LAUNCHES = 7
LOOPS = 31


def cells(row: int) -> list[str]:
    return [f"{1000 + row}", f"Customer {row}", f"user{row}@example.com", f"${row * 7}.50"]


def table(rows: int) -> str:
    body = "".join(f"<tr><td>{'<td>'.join(cells(row))}<td><button>Edit</button>" for row in range(rows))
    return f"<table><tr><th>Order<th>Name<th>Email<th>Total<th>Action{body}</table>"


def in_turns(rounds: int, tools: list[Tool], work) -> list[float]:
    return medians_ms(rounds, *(functools.partial(work, tool) for tool in tools))


def launch(site, tools):
    """One browser at a time, so that none shares memory or a core with another."""
    url, times, memory = site.page(FORM), {tool: [] for tool in tools}, {tool: [] for tool in tools}
    for _ in range(LAUNCHES):
        for tool in tools:
            began = time.perf_counter()
            tool.open(url)
            times[tool].append((time.perf_counter() - began) * 1000)
            time.sleep(SETTLE_SECONDS)
            keeper = ProcessId.of(tool.pid())
            memory[tool].append(keeper.tree_memory_mb())
            tool.close()
            keeper.wait(10)
    yield Row("Cold open and first page", [statistics.median(times[tool]) for tool in tools], " ms", 1)
    yield Row("Whole-tree PSS, one small page", [statistics.median(memory[tool]) for tool in tools], " MB", 0.9)


def loop(site, tools):
    first, second = site.page("<h1>Home</h1>" + "<p><a href=#>Link</a>" * 20), site.page(FORM)

    spent = defaultdict(list)

    def timed(tool: Tool, step: str, *args: str):
        began = time.perf_counter()
        result = getattr(tool, step)(*args)
        spent[step, tool].append((time.perf_counter() - began) * 1000)
        return result

    def work(tool: Tool) -> None:
        timed(tool, "navigate", first)
        timed(tool, "snapshot")
        timed(tool, "navigate", second)
        field, button = re.findall(r"(?:textbox|button) .*?ref=(\w+)", timed(tool, "snapshot"))
        timed(tool, "fill", field, "Ada")
        timed(tool, "click", button)
        assert "Hello Ada" in timed(tool, "snapshot"), tool.name

    yield Row("Shell loop of seven commands", in_turns(LOOPS, tools, work), " ms", 0.9)
    for step in ("navigate", "snapshot", "fill", "click"):
        times = [statistics.median(spent[step, tool]) for tool in tools]
        detail = ", ".join(f"{tool.name} {taken:.1f} ms" for tool, taken in zip(tools, times, strict=True))
        if step in ("fill", "click"):
            report(f"  one {step}", times[0] / times[1], 1.25, "x", detail)
        else:
            print(f"  one {step}: {detail}")


def batch(site, tools):
    codes = [f"{number} * 2" for number in range(200)]
    able = [tool for tool in tools if tool.batch(codes)]
    assert all("398" in tool.batch(codes) for tool in able)
    yield Row("200 evals in one batch", in_turns(11, able, lambda tool: tool.batch(codes)), " ms", 0.7)


def snapshots(site, tools):
    for rows, rounds, limit in ((200, 9, 0.7), (2000, 3, 0.5)):
        for tool in tools:
            tool.navigate(site.page(table(rows)))
        yield Row(f"Full snapshot of {rows} rows", in_turns(rounds, tools, lambda tool: tool.snapshot()), " ms", limit)
        if rows == 200:
            texts = [tool.snapshot() for tool in tools]
            assert all(cell in texts[0] for row in range(rows) for cell in cells(row))
            yield Row("Its size", [len(text.encode()) / 1000 for text in texts], " KB", 0.4)


def bare(site, tools):
    calls = [functools.partial(tool.evaluate, "1") for tool in tools[:2]]
    native, peer, in_python = medians_ms(100, *calls, lambda: run(f"{CLOAKCTL}-py", "exec", "bench", "1"))
    detail = f"cloakctl {native:.1f} ms, agent-browser {peer:.1f} ms; the Python launcher {in_python:.1f} ms"
    report("One bare call", native / peer, 1.2, "x", detail)
    yield from ()


WORKS = {work.__name__: work for work in (launch, loop, batch, snapshots, bare)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("works", nargs="*", metavar="WORK", help=f"Any of {', '.join(WORKS)}; by default all.")
    parser.add_argument("--chart", type=Path)
    parser.add_argument("--quick", action="store_true", help="Leave out playwright-cli.")
    options, rows = parser.parse_args(), []
    with workplace() as site, tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as opened:
        kinds = (Cloakctl, AgentBrowser) if options.quick else (Cloakctl, AgentBrowser, PlaywrightCli)
        tools = [opened.enter_context(kind(Path(folder))) for kind in kinds]
        for name in options.works or WORKS:
            for tool in tools if name != "launch" else ():
                tool.open(site.page(FORM))
            for row in WORKS[name](site, tools):
                rows.append(row)
                figures = ", ".join(
                    f"{t.name} {value:.0f}{row.unit}" for t, value in zip(tools, row.values, strict=False)
                )
                report(row.label, row.values[0] / row.values[1], row.limit, "x", figures)
    if options.chart:
        options.chart.write_text(draw([tool.name for tool in tools], rows))


if __name__ == "__main__":
    main()
