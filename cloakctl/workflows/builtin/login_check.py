from typing import Any

from cloakctl.workflows.context import Context

META = {
    "description": "Say whether the profile is still signed in, as `validate` judges it.",
    "idempotent": True,
    "inputs": {"url": {"type": "str", "required": False, "description": "By default the profile's saved probe."}},
}


def run(ctx: Context, inputs: dict[str, Any]) -> dict[str, Any]:
    verdict = ctx.validate(url=inputs["url"])
    return {**verdict, "healthy": verdict["verdict"] in ("logged_in", "alive")}
