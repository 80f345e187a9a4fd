"""A map's results as a table: one row for each row of the input file, in its order."""

from collections.abc import Iterable, Iterator
from typing import Any

from cloakctl.contract.declare import Result
from cloakctl.workflows.inputs import Specs
from cloakctl.workflows.results import Results
from cloakctl.workflows.rows import Row
from registry.errors import OutcomeUnknown

MAX_OUTPUT_COLUMNS = 500
_REPORTED = ("error", "code", "sent", "profile", "index")
_OTHER_OUTPUTS = "outputs"


def status_of(result: Result) -> str:
    if "ok" not in result:
        return "not run"
    return "ok" if result["ok"] else "unknown" if result.get("code") == OutcomeUnknown.code else "failed"


def _titles(names: Iterable[str], prefix: str, taken: set[str]) -> Iterator[str]:
    """An output that is called `status` becomes `outputs.status`."""
    for title in names:
        while title.casefold() in taken:
            title = f"{prefix}.{title}"
        taken.add(title.casefold())
        yield title


def result_table(results: Results, rows: Iterable[Row], specs: Specs) -> Iterator[list[Any]]:
    """The header comes first."""
    inputs = [name for name in specs if name in results.given]
    outputs: dict[str, None] = {}
    has_others = False
    for name in (name for result in results.finished() for name in result.get("outputs", ())):
        if len(outputs) < MAX_OUTPUT_COLUMNS:
            outputs[name] = None
        has_others |= name not in outputs
    taken = {"status", *_REPORTED, *[_OTHER_OUTPUTS] * has_others}
    named = [*_titles(inputs, "inputs", taken), *_titles(outputs, "outputs", taken)]
    yield [*named, *[_OTHER_OUTPUTS] * has_others, "status", *_REPORTED]
    for result in results.in_order(rows):
        made = result.get("outputs", {})
        others = [{name: value for name, value in made.items() if name not in outputs} or None] * has_others
        values = [*map(result["inputs"].get, inputs), *map(made.get, outputs), *others]
        yield [*values, status_of(result), *map(result.get, _REPORTED)]
