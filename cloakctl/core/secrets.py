"""Values that must not appear in results, errors or logs."""

import bisect
import functools
import re
from typing import Any, TypeVar, cast
from urllib.parse import unquote

MASK = "[REDACTED]"
MIN_CHARS = 4  # Masking every "a" on a page would hide the page and protect nothing.
# A long secret is often cut short before it is shown, so this much of its start already counts as the secret.
_TELLING_UNITS = 40
_KEPT_SECRETS = 400
# Fields of a result that we write ourselves, and that callers feed back or branch on.
_OURS = frozenset(
    {"profile", "tab", "code", "ref", "id", "targetId", "path", "provenance", "engine", "wsEndpoint", "verdict"}
)
_PAGE_DATA = ("value", "items")  # Here the page chose the keys and numbers too.
_USERINFO = re.compile(r"(?<=://)[^/?#\s]*@")
_LOGIN = re.compile(r"^(https?://)([^/?#]*)@", re.IGNORECASE)
_QUERY_VALUE = re.compile(r"(?<=[?&#])([^=&#]*)=[^&#]*")
_UNIT = re.compile(r"\s+|\\+|.")
_ENTITIES = {"&": "amp", "<": "lt", ">": "gt", '"': "quot", "'": "apos"}

Value = TypeVar("Value")


def scrub_url(text: str) -> str:
    """Mask the credentials and query values of a URL. Other text is returned as it is."""
    return _QUERY_VALUE.sub(r"\1=***", _USERINFO.sub("***@", text)) if "://" in text else text


def without_login(url: str) -> str:
    return _LOGIN.sub(r"\1", url)


def password_in(url: str) -> str:
    found = _LOGIN.match(url)
    return unquote(found[2].partition(":")[2]) if found else ""


@functools.lru_cache(512)
def _unit_pattern(unit: str) -> str:
    """One character, or a run of spaces or backslashes, however JSON, HTML, Markdown or a URL escapes it."""
    if unit.isascii() and unit.isalnum():
        return unit
    if unit.isspace():
        return r"(?:\s|\+|&nbsp;|(?:\\|(?<=\\))(?:[nrt]|u00a0)|%(?:25)?(?i:20|09|0A|0D|C2%A0)){1,200}"
    if unit[0] == "\\":
        return r"(?:\\|%(?:25)?5[Cc]){1,200}+"
    percent = "".join(f"%(?:25)?{byte:02x}" for byte in unit.encode(errors="replace"))
    utf16 = r"\\+".join(f"u{digits}" for digits in unit.encode("utf-16-be", "replace").hex(" ", 2).split())
    entities = "|".join(f"&{name};" for name in (_ENTITIES.get(unit), f"#{ord(unit)}", f"#x{ord(unit):x}") if name)
    return rf"\\{{0,3}}+(?:(?i:{percent}|{utf16}|{entities})|{re.escape(unit)})"


class _Secret:
    def __init__(self, text: str) -> None:
        self._units = [_unit_pattern(unit) for unit in _UNIT.findall(text)]
        self.start = re.compile("".join(self._units[:_TELLING_UNITS]))

    def end(self, text: str, at: int) -> int:
        """How far the text goes on reading like this secret."""

        def reach(count: int) -> int:
            found = re.compile("".join(self._units[:count])).match(text, at)
            return found.end() if found else 0

        if not self.start.match(text, at):
            return at
        size = len(self._units)
        return reach(size) or reach(bisect.bisect(range(size), False, _TELLING_UNITS, key=lambda n: not reach(n)) - 1)


class Secrets:
    def __init__(self) -> None:
        self._secrets: dict[str, _Secret] = {}
        self._pattern: re.Pattern[str] | None = None

    def add(self, secret: str) -> None:
        secret = secret.strip()
        if len(secret) < MIN_CHARS or secret in self._secrets:
            return
        if len(self._secrets) >= _KEPT_SECRETS:
            del self._secrets[next(iter(self._secrets))]
        self._secrets[secret] = _Secret(secret)
        # The mask stands for itself, so that text can be redacted twice.
        self._pattern = re.compile(
            "|".join((re.escape(MASK), *(each.start.pattern for each in self._secrets.values())))
        )

    def redact(self, value: Value) -> Value:
        if self._pattern is None:
            return value
        if not isinstance(value, dict):
            return cast(Value, self._masked(value, False))
        return cast(
            Value, {k: item if k in _OURS else self._masked(item, k in _PAGE_DATA) for k, item in value.items()}
        )

    def _masked(self, value: Any, from_page: bool) -> Any:
        if isinstance(value, str):
            return self._masked_text(value)
        if isinstance(value, dict):
            return {
                self._masked(key, False) if from_page else key: self._masked(item, from_page)
                for key, item in value.items()
            }
        if isinstance(value, list):
            return [self._masked(item, from_page) for item in value]
        return MASK if from_page and type(value) is int and str(value) in self._secrets else value

    def _masked_text(self, text: str) -> str:
        assert self._pattern
        clean, at = [], 0
        while found := self._pattern.search(text, at):
            clean.append(text[at : found.start()])
            at = max(found.end(), *(each.end(text, found.start()) for each in self._secrets.values()))
        return MASK.join((*clean, text[at:]))
