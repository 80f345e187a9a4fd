from typing import Any

from cloakctl.workflows.context import Context
from registry.errors import from_document

META = {
    "description": "Fill in a form and, if every field took its value, send it.",
    "inputs": {
        "url": {"type": "str", "description": "The page."},
        "fields": {"type": "dict", "description": "Values by label, placeholder, field name, id or selector."},
        "submit_role": {"type": "str", "required": False, "description": "By default any control."},
        "submit_name": {"type": "str", "required": False, "description": "The name of the control that sends it."},
        "expect_text": {"type": "str", "required": False, "description": "Text that must appear afterwards."},
    },
}


def run(ctx: Context, inputs: dict[str, Any]) -> dict[str, Any]:
    ctx.navigate(inputs["url"])
    role, name = inputs["submit_role"], inputs["submit_name"]
    result = ctx.fill_form(inputs["fields"], (role, name) if role or name else None)
    if result["failed"]:
        first = result["failed"][0]
        message = f"Field {first['field']!r} was not filled, so the form was not sent: {first['error']}"
        hint = "Check the field's name and value against a snapshot."
        raise from_document({"error": message, "code": first["code"], "hint": hint, **result})
    if inputs["expect_text"]:
        result["matched"] = ctx.wait(text=inputs["expect_text"])["matched"]
    return {"url": ctx.inspect("url")["value"], **result}
