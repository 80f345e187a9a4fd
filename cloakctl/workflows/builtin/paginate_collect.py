from typing import Any

from cloakctl.workflows.context import Context

META = {
    "description": "Collect items from one page after another.",
    "idempotent": True,
    "max_steps": 10000,
    "inputs": {
        "url": {"type": "str", "description": "The first page."},
        "selector": {"type": "str", "description": "A CSS selector for the items."},
        "next_selector": {"type": "str", "description": "A CSS selector for the control that turns the page."},
        "max_pages": {"type": "int", "default": 5},
    },
}


def run(ctx: Context, inputs: dict[str, Any]) -> dict[str, Any]:
    return ctx.paginate(inputs["url"], inputs["selector"], inputs["next_selector"], inputs["max_pages"])
