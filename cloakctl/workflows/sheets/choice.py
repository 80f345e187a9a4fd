"""Which sheet of a workbook holds the rows."""

import shlex
from collections.abc import Callable, Iterable
from pathlib import Path

from cloakctl.workflows.sheets.lines import HEADER_WITHIN_LINES
from cloakctl.workflows.sheets.workbook import Sheet, Workbook
from registry.errors import BadFormat, Usage
from registry.hints import did_you_mean

_LISTED = 30


def choose_sheet(path: Path, workbook: Workbook, wanted: str | None, is_header: Callable[[list[str]], bool]) -> Sheet:
    """The one that was named, or the only visible one whose header fits. It never picks one of several."""
    if wanted is not None:
        return _named(path, workbook.sheets, wanted)
    heads = {sheet: head for sheet in workbook.sheets if (head := workbook.head(sheet, HEADER_WITHIN_LINES))}
    if not heads:
        raise BadFormat(f"{path} is empty.", "Check the export that made it.")
    visible = [sheet for sheet in heads if not sheet.is_hidden]
    # Merged cells can spread a header over two rows.
    fitting = [
        sheet
        for sheet, head in heads.items()
        if any(is_header(row + below) for row, below in zip(head, [*head[1:], []], strict=True))
    ]
    choices = [sheet for sheet in visible if sheet in fitting] or ([] if fitting else visible)
    if len(choices) == 1:
        return choices[0]
    if not fitting:
        message = f"No sheet of {path} has a header row that names the inputs. It has {_listed(heads)}."
    elif choices:
        message = f"Several sheets of {path} have a header row that names the inputs: {_listed(choices)}."
    else:
        message = f"No visible sheet of {path} has a header row that names the inputs, but {_listed(fitting)} has."
    hint = f"Choose one, as in --sheet {shlex.quote((choices or fitting or list(heads))[0].name)}."
    raise Usage(message, hint, field="sheet", sheets=[sheet.name for sheet in workbook.sheets[:_LISTED]])


def _named(path: Path, sheets: list[Sheet], wanted: str) -> Sheet:
    by_number = {str(number): sheet for number, sheet in enumerate((s for s in sheets if not s.is_hidden), 1)}
    by_name = {sheet.name.strip().casefold(): sheet for sheet in sheets}
    exact = next((sheet for sheet in sheets if sheet.name == wanted), None)
    if found := exact or (by_number | by_name).get(wanted.strip().casefold()):
        return found
    names = [sheet.name for sheet in sheets[:_LISTED]]
    hint = did_you_mean(wanted, names) or "Give --sheet one of those names."
    raise Usage(f"{path} has no sheet {wanted[:80]!r}. It has {_listed(sheets)}.", hint, field="sheet", sheets=names)


def _listed(sheets: Iterable[Sheet]) -> str:
    return (
        ", ".join(f"{sheet.name[:80]!r}{' (hidden)' * sheet.is_hidden}" for sheet in list(sheets)[:_LISTED]) or "none"
    )
