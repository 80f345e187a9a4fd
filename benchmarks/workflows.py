"""The cost of a workflow step, of a large registry and of a long map. Run `python -m benchmarks.workflows`."""

import os
import shutil
import subprocess
import time
from functools import partial
from pathlib import Path

import psutil

import cloakctl
from benchmarks.harness import CLOAKCTL, medians_ms, report, run, workplace
from tests.support.workflows import source

ENTRIES = 1000
ROWS = 10_000
# Both kinds of call take turns in one process, so that the machine's moods fall on them alike.
STEPS = """
import cloakctl
from statistics import median
bare = cloakctl.Profile(ctx.profile)
times = [], []
for _ in range(300):
    for taken, door in zip(times, (bare, ctx)):
        began = time.perf_counter()
        door.inspect('title')
        taken.append((time.perf_counter() - began) * 1000)
return {'bare': median(times[0]), 'step': median(times[1])}
"""


def step_cost(client: cloakctl.Client) -> None:
    cloakctl.open("bench", create=True)
    client.wf_save("steps", code=source(STEPS))
    took = client.wf_run("steps", profile="bench")["outputs"]
    report("a workflow step, over the bare verb", took["step"] - took["bare"], 1, "ms", f"bare {took['bare']:.2f} ms")
    client.close("bench")


def listing(client: cloakctl.Client, home: Path) -> None:
    about = {"description": "Collects the monthly report from the portal", "site": "portal.example"}
    client.skill_save("entry", steps=[["navigate", "https://example.com"]] * 5, **about)
    client.wf_save("entry", code=source("ctx.reload()\n" * 40, inputs={"url": "str"}, **about))
    client.skill_log_run("entry")
    client.wf_log_run("entry")
    for kind in ("skills", "workflows"):
        for number in range(1, ENTRIES):
            shutil.copytree(home / kind / "entry", home / kind / f"entry-{number}")
    for kind, action, *words in (
        ("skill", "list"),
        ("skill", "search", "portal"),
        ("wf", "list"),
        ("wf", "search", "portal"),
    ):
        call, command, start = medians_ms(
            5,
            partial(getattr(client, f"{kind}_{action}"), *words),
            partial(run, CLOAKCTL, "--json", kind, action, *words),
            partial(run, CLOAKCTL, "--version"),
        )
        what = f"`{kind} {action}` with {ENTRIES} entries"
        report(f"{what}, in the SDK", call, 100, "ms")
        report(f"{what}, as a command", command, 100, "ms", f"`--version` takes {start:.0f} ms")
    report("`--help`", medians_ms(5, partial(run, CLOAKCTL, "--help"))[0], 100, "ms")


def map_memory(client: cloakctl.Client, folder: Path) -> None:
    rows, out = folder / "rows.csv", folder / "out.jsonl"
    rows.write_text("n\n" + "".join(f"{number}\n" for number in range(ROWS)))
    client.wf_save("echo", code=source("return {'text': 'x' * 1000, **inputs}", inputs={"n": "int"}))
    argv = [CLOAKCTL, "wf", "map", "echo", "--inputs", str(rows), "--out", str(out), "--jobs", "2"]
    samples, began = [], time.perf_counter()
    with subprocess.Popen(argv, stdout=subprocess.DEVNULL) as mapping:
        root = psutil.Process(mapping.pid)
        while mapping.poll() is None:
            if out.exists() and 0.05 < out.stat().st_size / (ROWS * 1080) < 0.98:
                samples.append(sum(each.memory_info().rss for each in (root, *root.children())) / 2**20)
            time.sleep(0.02)
    assert mapping.returncode == 0
    detail = f"from {samples[0]:.0f} MB RSS; {(time.perf_counter() - began) * 1000 / ROWS:.2f} ms a row"
    report(f"memory growth of `wf map` over {ROWS} rows", max(samples) - samples[0], 2, "MB", detail)


if __name__ == "__main__":
    with workplace():
        step_cost(cloakctl.Client())
        map_memory(cloakctl.Client(), Path(os.environ["CLOAKCTL_HOME"]).parent)
        listing(cloakctl.Client(), Path(os.environ["CLOAKCTL_HOME"]))
