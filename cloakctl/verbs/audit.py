"""The audit trail."""

from typing import Annotated, Any, TypedDict

from cloakctl.contract.call import Call
from cloakctl.contract.declare import Effect, ProfileName, verb
from cloakctl.contract.params import Arg
from cloakctl.contract.traits import CORE_TOOL, McpTool
from registry import audit, history


class Commands(TypedDict):
    profile: str
    commands: list[dict[str, Any]]
    shown: int
    total: int


class Labelled(TypedDict):
    profile: str
    label: str
    summary: str | None
    category: str | None


@verb("audit", Effect.READS, mcp=McpTool(listed="profile limit"))
def audit_trail(
    call: Call,
    profile: ProfileName,
    *,
    limit: Annotated[int, Arg("How many of the latest to show.", min=1)] = 20,
    query: Annotated[str | None, Arg("Only commands or session labels that hold this text.")] = None,
) -> Commands:
    """Show the latest commands run on a profile, oldest first. Typed text and code are masked."""
    wanted = (query or "").casefold()
    entries = audit.commands(call.profile.require())
    found = [entry for entry in entries if wanted in f"{entry['cmd']} {entry.get('session', '')}".casefold()]
    return {"profile": profile, "commands": found[-limit:], "shown": len(found[-limit:]), "total": len(found)}


@verb("session", Effect.WRITES)
def session(
    call: Call,
    profile: ProfileName,
    label: Annotated[str, Arg("A name for the work that follows.")],
    *,
    summary: Annotated[str | None, Arg("What the work is.")] = None,
    category: Annotated[str | None, Arg("What kind of work it is.")] = None,
) -> Labelled:
    """Label the commands that follow in the audit trail."""
    audit.record_label(call.profile.require(), label[:200], summary and summary[:2000], category and category[:200])
    return {"profile": profile, "label": label, "summary": summary, "category": category}


class History(TypedDict):
    profile: str
    entries: list[dict[str, Any]]
    count: int
    truncated: bool
    provenance: dict[str, str]


@verb("history", Effect.READS, in_workflows=True, mcp=CORE_TOOL)
def visited(
    call: Call,
    profile: ProfileName,
    *,
    limit: Annotated[int, Arg("Most pages to show.", min=1)] = 20,
    query: Annotated[str, Arg("Only pages with this in their URL or title.")] = "",
) -> History:
    """List the pages that a profile has been to, the latest first. It need not be open."""
    pages = history.pages(call.profile.require())
    found = [page for page in pages if query.casefold() in f"{page['url']}\n{page['title']}".casefold()]
    shown = found[:limit]
    untrusted = {"trust": "untrusted"}
    return {
        "profile": profile,
        "entries": shown,
        "count": len(shown),
        "truncated": shown != found,
        "provenance": untrusted,
    }
