"""`ctx.paginate`."""

import time
from typing import Any

from cloakctl.contract.declare import Result
from cloakctl.workflows.page_verbs import PageVerbs
from registry.errors import Ambiguous

_PAUSES = (0.05, 0.1, 0.2, 0.4, 0.75, 1.5, 2.0)  # What a page gets to show its next items: 5 s, in few steps.


def collect(ctx: PageVerbs, item_selector: str, next_selector: str, max_pages: int) -> Result:
    ctx.wait(selector=item_selector)
    shown = ctx.extract_list(item_selector)
    items, seen = list(shown), [shown]
    ended = "max_pages"
    while len(seen) < max_pages:
        if not (following := _next_control(ctx, next_selector)):
            ended = "no_next"
            break
        ctx.act("click", ref=following)
        before, shown = shown, _turned(ctx, item_selector, shown)
        if not shown or shown in seen:  # The last page may lead to itself, or back to the first.
            ended = "no_new_items"
            break
        items += shown[len(before) :] if shown[: len(before)] == before else shown
        seen.append(shown)
    return {"pages": len(seen), "count": len(items), "items": items, "ended": ended}


def _next_control(ctx: PageVerbs, selector: str) -> str | None:
    matches = ctx.find(selector=selector)["matches"]
    if len({match["name"] for match in matches}) > 1:  # One pager above the list and one below are the same.
        raise Ambiguous(f"Different controls match {selector!r}.", "Narrow next_selector.", matches=matches[:10])
    return str(matches[0]["ref"]) if matches and ctx.is_("enabled", ref=matches[0]["ref"])["value"] else None


def _turned(ctx: PageVerbs, selector: str, before: Any) -> Any:
    for pause in _PAUSES:
        if (shown := ctx.extract_list(selector)) and shown != before:
            return shown
        time.sleep(pause)
    return ctx.extract_list(selector)
