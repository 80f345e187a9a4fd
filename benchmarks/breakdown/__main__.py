"""The time that a fill and a click wait for the browser, by what it is spent on, beside agent-browser's whole time."""

import os
import re
import statistics
import tempfile
import time
from collections import Counter
from pathlib import Path

from benchmarks.harness import workplace
from benchmarks.peers import FORM
from benchmarks.tools import AgentBrowser, Cloakctl

ROUNDS = 30
SETTLE_SECONDS = 0.1  # Until then the browser is still drawing the last step.
PARTS = {
    "input": r"Input\.",
    "journal": r"loginChanges|.*Cookies",
    "checks and changes": r"",
}


def parts_of(commands: list[tuple[float, float, str]], began: float, ended: float) -> Counter:
    """Commands that overlap count once."""
    spent, reached = Counter(), began
    for sent, answered, name in commands:
        if began < sent < ended and answered > reached:
            part = next(part for part, names in PARTS.items() if re.match(names, name))
            spent[part] += answered - max(sent, reached)
            reached = answered
    spent["launcher and keeper"] = ended - began - spent.total()
    return spent


with workplace() as site, tempfile.TemporaryDirectory() as folder:
    url, log = site.page(FORM), Path(folder, "times")
    with Cloakctl(Path(folder)) as ours, AgentBrowser(Path(folder)) as theirs:
        ours.env |= {"PYTHONPATH": str(Path(__file__).parent), "CDP_TIMES": os.fspath(log)}
        spans = {(tool, step): [] for tool in (ours, theirs) for step in ("fill", "click")}
        for tool in (ours, theirs):
            tool.open(url)
        for tool in (ours, theirs) * ROUNDS:
            tool.navigate(url)
            field, button = re.findall(r"(?:textbox|button) .*?ref=(\w+)", tool.snapshot())
            for step, args in (("fill", (field, "Ada")), ("click", (button,))):
                time.sleep(SETTLE_SECONDS)
                began = time.monotonic()
                getattr(tool, step)(*args)
                spans[tool, step].append((began, time.monotonic()))
    commands = sorted((float(a), float(b), c) for a, b, c in map(str.split, log.read_text().splitlines()))
    for step in ("fill", "click"):
        whole = [statistics.median(b - a for a, b in spans[tool, step]) * 1000 for tool in (ours, theirs)]
        rounds = [parts_of(commands, *span) for span in spans[ours, step]]
        parts = (f"{part} {statistics.median(each[part] for each in rounds) * 1000:.1f}" for part in rounds[0])
        print(f"{step}: {whole[0]:.1f} ms, against {whole[1]:.1f} ms. {', '.join(parts)}")
