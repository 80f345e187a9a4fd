"""One run, or one whole map, as an HTML page that needs no other file."""

import base64
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import jinja2
import orjson

from cloakctl.contract.declare import Result
from cloakctl.location import PACKAGES
from cloakctl.workflows.failures import by_cause
from registry.entries import Entry
from registry.runs import Runs

_STYLES = (Path(PACKAGES, "bridge", "live", "theme.css"), Path(__file__).with_name("report.css"))
_MAX_IMAGE_BYTES = 15 << 20  # It should pass as an attachment.
_OUTPUT_CHARS = 20_000


def _text(value: Any) -> str:
    return value if isinstance(value, str) else orjson.dumps(value).decode()


def _duration(milliseconds: int) -> str:
    return f"{milliseconds / 1000:.1f} s" if milliseconds < 60_000 else str(timedelta(seconds=milliseconds // 1000))


class _Images:
    def __init__(self, runs: Runs) -> None:
        self._runs = runs
        self._room = _MAX_IMAGE_BYTES

    def data_url(self, path: str) -> str | None:
        image = self._runs.screenshot(path)
        if not image or len(image) > self._room:
            return None
        self._room -= len(image)
        return f"data:image/jpeg;base64,{base64.b64encode(image).decode()}"


def render(entry: Entry, runs: Runs, run: Result, causes: list[Result]) -> str:
    """`causes` are those that a map kept. A single run is its own."""
    inputs = (run.get("callTree") or {}).get("inputs", {})
    if "error" in run and "rows" not in run:
        causes = by_cause([{**run, "inputs": inputs}])
    outputs = orjson.dumps(run.get("outputs"), option=orjson.OPT_INDENT_2).decode() if run.get("outputs") else ""
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"text": _text, "duration": _duration, "number": "{:,}".format}
    return environment.from_string(Path(__file__).with_name("report.html").read_text("utf-8")).render(
        workflow=entry,
        run=run,
        ended=f"{datetime.fromisoformat(run['ts']).astimezone():%Y-%m-%d %H:%M %Z}",
        causes=causes,
        inputs=inputs,
        outputs=outputs[:_OUTPUT_CHARS] + "…" * (len(outputs) > _OUTPUT_CHARS),
        data_url=_Images(runs).data_url,
        styles="".join(path.read_text("utf-8") for path in _STYLES),
    )
