from typing import Any

from cloakctl.workflows.context import Context
from registry.errors import NotFound

META = {
    "description": "Read a table as headers and rows.",
    "idempotent": True,
    "inputs": {
        "url": {"type": "str", "description": "The page."},
        "selector": {"type": "str", "default": "table", "description": "The table, or what holds it."},
    },
}


def run(ctx: Context, inputs: dict[str, Any]) -> dict[str, Any]:
    page = ctx.navigate(inputs["url"])
    ctx.wait(selector=inputs["selector"])
    table = ctx.extract_table(inputs["selector"])
    if not table["ok"]:
        raise NotFound(f"{inputs['selector']!r} holds no table.", "For other markup, use scrape_list.")
    return {"url": page["url"], **table}
