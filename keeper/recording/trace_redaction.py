"""Secrets are taken out of the CDP messages on their way to the tracer, so that it never writes one to disk."""

import base64
import contextlib
from typing import Any

import orjson

from cloakctl.contract.secrets import Secrets

# Only these carry a page's own text. A password such as "page" must not rewrite the protocol's words.
_PAGE_TEXT = frozenset(
    {
        *("url", "documentURL", "urlFragment", "unreachableUrl", "title"),
        *("headers", "headersText", "requestHeaders", "requestHeadersText", "postData", "body", "payloadData"),
        *("value", "description", "text", "message", "defaultPrompt", "userInput", "payload"),
    }
)


def redact_message(secrets: Secrets, message: bytes) -> bytes:
    return message if secrets.is_empty else orjson.dumps(_redacted(secrets, orjson.loads(message)))


def _redacted(secrets: Secrets, value: Any) -> Any:
    if isinstance(value, list):
        return [_redacted(secrets, item) for item in value]
    if not isinstance(value, dict):
        return value
    encoded = ("bytes", "body", "data") if value.get("base64Encoded") else ("bytes",)
    clean = {}
    for key, item in value.items():
        if key in encoded and isinstance(item, str):
            clean[key] = _redacted_base64(secrets, item)
        elif key in _PAGE_TEXT or (key == "data" and "base64Encoded" in value):
            clean[key] = secrets.redact([item])[0]
        else:
            clean[key] = _redacted(secrets, item)
    return clean


def _redacted_base64(secrets: Secrets, text: str) -> str:
    with contextlib.suppress(ValueError):
        return base64.b64encode(secrets.redact_bytes(base64.b64decode(text))).decode()
    return text
