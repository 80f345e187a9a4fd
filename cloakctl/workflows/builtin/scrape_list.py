from typing import Any

from cloakctl.workflows.context import Context

META = {
    "description": "Collect the text and link of every element that a selector matches.",
    "idempotent": True,
    "inputs": {
        "url": {"type": "str", "description": "The page."},
        "selector": {"type": "str", "description": "A CSS selector for the items."},
    },
}


def run(ctx: Context, inputs: dict[str, Any]) -> dict[str, Any]:
    page = ctx.navigate(inputs["url"])
    ctx.wait(selector=inputs["selector"])
    items = ctx.extract_list(inputs["selector"])
    return {"url": page["url"], "count": len(items), "items": items}
