"""Small workflows, written where a test needs them."""

import json
import textwrap


def source(body, **meta):
    """The body's first line is line 4."""
    lines = textwrap.indent(textwrap.dedent(body).strip(), "    ")
    return f"import os, pathlib, time\nMETA = {meta!r}\ndef run(ctx, inputs):\n{lines}\n"


def results(path):
    """The whole lines of a map's output, by index."""
    lines = path.read_text().split("\n")[:-1] if path.exists() else []
    return sorted(map(json.loads, lines), key=lambda line: line["index"])
