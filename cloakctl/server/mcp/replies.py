"""Results and errors as MCP content."""

import base64
import functools
import os
from collections.abc import Mapping
from pathlib import Path

from mcp import types

from cloakctl.contract.declare import Result, Verb
from cloakctl.contract.untrusted import fenced
from cloakctl.server.schema import served_verbs
from cloakctl.syntax.render import as_data, show_error
from registry.errors import CloakError
from registry.files import write_bytes
from registry.hints import Hint

MAX_OUTPUT_CHARS = 4000
MAX_IMAGE_BYTES = 3 << 20  # Base64 makes this 4 MiB, and model APIs commonly refuse an image past 5 MB.


def success(verb: Verb, result: Result, files_dir: Path, tools: Mapping[str, str] = {}) -> types.CallToolResult:
    extra: list[types.ContentBlock] = []
    if verb.bulky:
        result = _spilled(result, verb.bulky, str(result.get("workflow", "result")), files_dir)
    if verb.image and (picture := Path(result[verb.image])).stat().st_size > MAX_IMAGE_BYTES:
        result = {**result, "notice": "It is too large to show. Take the viewport or one element, or use jpeg."}
    elif verb.image:
        image = picture.read_bytes()
        kind = "image/png" if image.startswith(b"\x89PNG") else "image/jpeg"
        extra.append(types.ImageContent(type="image", data=base64.b64encode(image).decode(), mime_type=kind))
    text = as_data(_with_raw_text_fenced(result), "json")
    if failed := result.get("ok") is False:
        cause = next((each for each in (result, *result.get("results", ())) if "error" in each), result)
        message = cause.get("error") or f"`{verb.name}` did not succeed."
        hint = Hint.from_document(cause) if cause.get("hint") else "The result below says what failed."
        text = f"{_lines(CloakError(message, hint), cause.get('code'), tools)}\n{text}"
    return types.CallToolResult(content=[types.TextContent(type="text", text=text), *extra], is_error=failed)


@functools.cache
def _raw_keys() -> set[str]:
    return {verb.raw_text for verb in served_verbs() if verb.raw_text}


def _with_raw_text_fenced(result: Result) -> Result:
    """Programs get it raw. Here a model reads it, also among the results of a batch, which name no verb."""
    shown = dict(result)
    for key in result.keys() & _raw_keys():
        if isinstance(result[key], str) and result[key] and "url" in result:
            shown[key] = fenced(result[key], result["url"])
    if isinstance(result.get("results"), list):
        shown["results"] = [_with_raw_text_fenced(one) if isinstance(one, dict) else one for one in result["results"]]
    return shown


def failure(error: CloakError, tools: Mapping[str, str] = {}) -> types.CallToolResult:
    text = _lines(error, error.document()["code"], tools)
    return types.CallToolResult(content=[types.TextContent(type="text", text=text)], is_error=True)


def _lines(error: CloakError, code: str | None, tools: Mapping[str, str]) -> str:
    """`tools` names the tool for each verb on offer. The remedy is spelled as calls of them."""
    details = {"code": code, "argument": error.details.get("field"), **error.details}
    calls = (f"call: {tools[each.verb]} {as_data(each.args, 'json')}" for each in error.remedy if each.verb in tools)
    *facts, hint = show_error(CloakError(error.message, error.hint, **details), "text").text.split("\n")
    return "\n".join((*facts, *calls, hint))


def _spilled(result: Result, key: str, stem: str, files_dir: Path) -> Result:
    text = as_data(result.get(key) or {}, "json")
    if len(text) <= MAX_OUTPUT_CHARS:
        return result
    path = files_dir / f"{stem}-{os.urandom(4).hex()}.json"
    write_bytes(path, text.encode(), durable=False)
    return {**result, key: text[:MAX_OUTPUT_CHARS], "truncated": True, "outputPath": str(path)}
