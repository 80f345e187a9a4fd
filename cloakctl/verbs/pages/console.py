"""What the page has logged."""

from typing import Annotated

from cloakctl.contract.browser.instruments import Console, ConsoleEntry
from cloakctl.contract.call import Call
from cloakctl.contract.declare import Effect, verb
from cloakctl.contract.params import Arg
from cloakctl.contract.untrusted import PageResult, shorten

Clear = Annotated[bool, Arg("Return these entries, and never again.", writes=True)]
Limit = Annotated[int, Arg("Most entries to return, the newest.", min=1, max=1000)]
_ENTRY_BYTES = 2000


class Logged(PageResult):
    entries: list[ConsoleEntry]
    count: int
    truncated: bool


async def logged(call: Call, log: Console, *, errors_only: bool, clear: bool, limit: int) -> Logged:
    entries, count = await log.entries(errors_only=errors_only, clear=clear, limit=limit)
    for entry in entries:
        entry["text"] = shorten(call.secrets.redact(entry["text"]), _ENTRY_BYTES)
        if "source" in entry:
            entry["source"] = shorten(call.secrets.redact(entry["source"]), _ENTRY_BYTES)
    return {"entries": entries, "count": count, "truncated": count > limit}


@verb("console", Effect.READS, recorded=False)
async def console(call: Call, log: Console, *, clear: Clear = False, limit: Limit = 100) -> Logged:
    """List what the present page and its frames have logged or thrown since they loaded."""
    return await logged(call, log, errors_only=False, clear=clear, limit=limit)


@verb("errors", Effect.READS, recorded=False)
async def errors(call: Call, log: Console, *, clear: Clear = False, limit: Limit = 100) -> Logged:
    """List the present page's uncaught exceptions, console errors and failed loads."""
    return await logged(call, log, errors_only=True, clear=clear, limit=limit)
