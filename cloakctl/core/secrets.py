"""Values that must not appear in results, errors or logs."""

import json
import re
from collections import deque
from typing import Any, TypeVar
from urllib.parse import quote, quote_plus

MASK = "[REDACTED]"
MIN_CHARS = 4  # Masking every "a" on a page would hide the page and protect nothing.
_KEPT_SPELLINGS = 2000
# Fields of a result that we write ourselves, and that callers feed back or branch on.
_OURS = frozenset({"profile", "tab", "code", "ref", "id", "targetId", "path", "provenance", "engine", "wsEndpoint"})
_USERINFO = re.compile(r"(?<=://)[^/?#\s]*@")
_QUERY_VALUE = re.compile(r"(?<=[?&#])([^=&#]*)=[^&#]*")

Value = TypeVar("Value")


def scrub_url(text: str) -> str:
    """Mask the credentials and query values of a URL. Other text is returned as it is."""
    return _QUERY_VALUE.sub(r"\1=***", _USERINFO.sub("***@", text)) if "://" in text else text


class Secrets:
    def __init__(self) -> None:
        self._spellings: deque[str] = deque(maxlen=_KEPT_SPELLINGS)
        self._pattern: re.Pattern[str] | None = None

    def add(self, secret: str) -> None:
        if len(secret) < MIN_CHARS or secret in self._spellings:
            return
        in_snapshot = " ".join(secret.split()).replace("\\", "\\\\").replace("'", "\\'")
        in_json = (json.dumps(secret, ensure_ascii=ascii_only)[1:-1] for ascii_only in (True, False))
        in_url = (quote(secret, safe=""), quote(secret, safe="!'()*~"), quote_plus(secret), quote_plus(secret, "*"))
        self._spellings.extend(text for text in {secret, in_snapshot, *in_json, *in_url} if len(text) >= MIN_CHARS)
        self._pattern = re.compile("|".join(map(re.escape, sorted(self._spellings, key=len, reverse=True))))

    def redact(self, value: Value) -> Value:
        if self._pattern is None:
            return value
        masked: Value = _masked(value, self._pattern, _OURS)
        return masked


def _masked(value: Any, pattern: re.Pattern[str], spared: frozenset[str] = frozenset()) -> Any:
    if isinstance(value, str):
        return pattern.sub(MASK, value)
    if isinstance(value, dict):
        return {key: item if key in spared else _masked(item, pattern) for key, item in value.items()}
    return [_masked(item, pattern) for item in value] if isinstance(value, list) else value
