"""A person's word on rows that failed, or whose outcome is unknown."""

from pathlib import Path

from cloakctl.contract.declare import Result
from cloakctl.workflows.results_file import ResultsFile, append
from registry.errors import NotFound, OutcomeUnknown, Usage
from registry.files import sync_to_disk

SETTLED = {"ok": True, "settled": "done"}


def settle(path: Path, done: set[int], to_do: set[int]) -> list[Result]:
    """Returns the rows that are still in doubt. Nothing changes unless every row named can be settled."""
    with ResultsFile(path) as file:
        finished, failed = set(), {}
        for result in file.results():
            finished.add(result["index"])
            if not result["ok"]:
                failed[result["index"]] = result
        started = file.read_journal(finished.__contains__)[1]
        for index in sorted((done | to_do) - failed.keys() - started.keys()):
            if index in finished:
                raise Usage(f"Row {index} has succeeded.", "Only a row that failed, or was cut off, can be settled.")
            raise NotFound(f"Row {index} has not been run.", f"Give a row's `index` from {path}; they count from 0.")
        for index in done & started.keys():  # Its inputs are in the sheet, so --resume writes its line.
            append(file.journal, {**started[index], "settled": True})
        for index in to_do & started.keys():
            file.take_back(index)
        sync_to_disk(file.journal.fileno())

        def change(result: Result) -> Result | None:
            if result["index"] in done:
                return {**{key: result.get(key) for key in ("index", "inputs", "profile")}, **SETTLED}
            return None if result["index"] in to_do else result

        if (done | to_do) & failed.keys():
            file.rewrite(change)
    cut_off = {index: {"code": OutcomeUnknown.code} for index, record in started.items() if not record.get("settled")}
    doubtful = {index: result for index, result in failed.items() if result.get("sent") is not False} | cut_off
    return [
        {"index": index, **{key: result[key] for key in ("code", "inputs") if key in result}}
        for index, result in sorted(doubtful.items())
        if index not in done | to_do
    ]
