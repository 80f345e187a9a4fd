"""What a person is shown of a request: its URL and its body's fields, with secrets masked."""

import contextlib
import email
import email.policy
import itertools
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import parse_qsl, unquote_plus

import orjson

from cloakctl.contract.secrets import MASK, Secrets, without_login

MAX_BODY_BYTES = 1 << 20
_MAX_FIELDS, _NAME_CHARS, _VALUE_CHARS, _URL_CHARS = 200, 200, 2000, 2000
_SECRET_NAME = re.compile(
    r"pass(word|wd|wort|phrase|code)|secret|token|csrf|xsrf|api_?key|private_?key|credential|authorization|card_?number"
    r"|(?<![a-z])(pass|pwd?|pin|t?otp|cvv|cvc|ssn|sid|session_?id|signature|sig|nonce)(?![a-z])"
)
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])|-")
_QUERY_PAIR = re.compile(r"(?<=[?&])([^=&]*)=[^&]*")


def _is_secret(name: str) -> bool:
    return bool(_SECRET_NAME.search(_WORD_START.sub("_", name).lower()))


def shown_url(url: str, secrets: Secrets) -> str:
    def masked(pair: re.Match[str]) -> str:
        return f"{pair[1]}={MASK}" if _is_secret(unquote_plus(pair[1])) else pair[0]

    return _cut(_QUERY_PAIR.sub(masked, secrets.redact(without_login(url[: 2 * _URL_CHARS]))), _URL_CHARS)


def shown_fields(content_type: str, body: bytes, secrets: Secrets) -> tuple[list[dict[str, str]], bool]:
    """The fields in their order, and whether any of the body is left out."""
    if len(body) > MAX_BODY_BYTES and not content_type.lower().startswith("multipart/"):
        return [{"name": "(body)", "value": f"({len(body)} bytes)"}], True
    pairs = list(itertools.islice(_pairs(content_type, body[:MAX_BODY_BYTES]), _MAX_FIELDS + 1))
    fields = [
        {
            "name": _cut(secrets.redact(name), _NAME_CHARS),
            "value": MASK if value and _is_secret(name) else _cut(secrets.redact(value), _VALUE_CHARS),
        }
        for name, value in pairs[:_MAX_FIELDS]
    ]
    is_cut = len(body) > MAX_BODY_BYTES or len(pairs) > _MAX_FIELDS or any(len(v) > _VALUE_CHARS for _, v in pairs)
    return fields, is_cut


def _cut(text: str, chars: int) -> str:
    return text if len(text) <= chars else text[:chars] + "…"


def _pairs(content_type: str, body: bytes) -> Iterator[tuple[str, str]]:
    if not body:
        return
    if content_type.lower().startswith("multipart/"):
        head = f"Content-Type: {content_type}\r\n\r\n".encode()
        message = email.message_from_bytes(head + body, policy=email.policy.HTTP)
        if message.is_multipart():
            for part in message.iter_parts():
                name, data = part.get_param("name", "", "content-disposition"), part.get_payload(decode=True)
                text = data.decode(errors="replace") if isinstance(data, bytes) else ""
                file = part.get_filename()
                yield str(name), text if file is None else file and f"(file) {file}"
            return
    with contextlib.suppress(orjson.JSONDecodeError):  # Pages send JSON under any type.
        yield from _leaves(orjson.loads(body))
        return
    text = body.decode(errors="replace")
    if "\0" in text:
        yield "(body)", f"({len(body)} bytes)"
    elif re.match(r"[^\s=&<]+=", text) and ("urlencoded" in content_type.lower() or not re.search(r"\s", text)):
        yield from parse_qsl(text, keep_blank_values=True)
    else:
        yield "(body)", text


def _leaves(document: Any) -> Iterator[tuple[str, str]]:
    waiting = [("", document)]
    while waiting:
        name, value = waiting.pop()
        if value and isinstance(value, dict):
            waiting += [(f"{name}.{key}" if name else key, item) for key, item in reversed(value.items())]
        elif value and isinstance(value, list):
            waiting += reversed([(f"{name}[{index}]", item) for index, item in enumerate(value)])
        else:
            yield name or "(body)", value if isinstance(value, str) else orjson.dumps(value).decode()
