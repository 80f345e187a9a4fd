from typing import Any

from cloakctl.workflows.context import Context

META = {
    "description": "Click a link, and save the file that it downloads.",
    "inputs": {
        "url": {"type": "str", "description": "The page."},
        "link_text": {"type": "str", "description": "The text of the link or button."},
        "out_dir": {"type": "str", "description": "The folder to save it in."},
    },
}


def run(ctx: Context, inputs: dict[str, Any]) -> dict[str, Any]:
    ctx.navigate(inputs["url"])
    saved = ctx.download_by_text(inputs["link_text"], inputs["out_dir"])
    return {key: saved[key] for key in ("path", "name", "bytes", "sha256")}
