"""Values that must not appear in results, errors or logs."""

import binascii
import bisect
import functools
import itertools
import re
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar, cast
from urllib.parse import quote, unquote

MASK = "[REDACTED]"
MIN_CHARS = 4  # Masking every "a" on a page would hide the page and protect nothing.
# A long secret is often cut short before it is shown, so this much of its start already counts as the secret.
_TELLING_UNITS = 40
_MIN_BASE64_CHARS = 7  # A shorter piece would turn up by chance.
_FEW_SECRETS, _KEY_CHARS = 64, 4
# Fields of a result that we write ourselves, and that callers feed back or branch on.
_OURS = frozenset(
    {"profile", "tab", "code", "ref", "id", "targetId", "path", "provenance", "engine", "wsEndpoint", "verdict", "jpeg"}
)
_PAGE_DATA = ("value", "items")  # Here the page chose the keys and numbers too.
_USERINFO = re.compile(r"(?<=://)[^/?#\s]*@")
_LOGIN = re.compile(r"^(https?://)([^/?#]*)@", re.IGNORECASE)
_QUERY_VALUE = re.compile(r"(?<=[?&#])([^=&#]*)=[^&#]*")
_UNIT = re.compile(r"\s+|\\+|.")
_PLAIN_RUN = re.compile("[A-Za-z0-9]+")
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
    # A form on a page that names no charset is sent as Windows-1252, with numeric references for what that lacks.
    legacy = quote(unit.encode("cp1252", "xmlcharrefreplace"), safe="")
    percent += f"|{legacy}" * (not unit.isascii())
    utf16 = r"\\+".join(f"u{digits}" for digits in unit.encode("utf-16-be", "replace").hex(" ", 2).split())
    entities = "|".join(f"&{name};" for name in (_ENTITIES.get(unit), f"#{ord(unit)}", f"#x{ord(unit):x}") if name)
    return rf"\\{{0,3}}+(?:(?i:{percent}|{utf16}|{entities})|{re.escape(unit)})"


class _Secret:
    def __init__(self, text: str) -> None:
        self._text = text
        # Letters and digits are never escaped, so text that lacks one of these runs cannot hold the secret.
        telling = "".join(found[0] for found in itertools.islice(_UNIT.finditer(text), _TELLING_UNITS))
        self.runs = sorted(set(_PLAIN_RUN.findall(telling)), key=len, reverse=True) or [""]

    @functools.cached_property
    def _units(self) -> list[str]:
        return [_unit_pattern(unit) for unit in _UNIT.findall(self._text)]

    @functools.cached_property
    def start(self) -> re.Pattern[str]:
        return re.compile("".join(self._units[:_TELLING_UNITS]))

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
    """None is ever forgotten. A pattern is compiled only for one that a text may hold, so many cost little."""

    def __init__(self) -> None:
        self._secrets: set[str] = set()
        self._by_key: dict[str, list[_Secret]] = {}  # The end of its longest run.
        self._short_keys: set[str] = set()

    def add(self, secret: str) -> None:
        secret = secret.strip()
        if len(secret) >= MIN_CHARS and secret not in self._secrets:
            self._secrets.add(secret)
            made = _Secret(secret)
            self._by_key.setdefault(key := made.runs[0][-_KEY_CHARS:], []).append(made)
            if len(key) < _KEY_CHARS:
                self._short_keys.add(key)

    def add_credential(self, secret: str, username: str | None) -> None:
        """Also as Base64, whole as in Basic authentication, or at any place inside a longer value."""
        self.add(secret)
        data = secret.encode()
        forms = [_base64(f"{username or ''}:{secret}".encode()), _base64(data)]
        # Without the characters at either end, which depend on the neighbouring bytes.
        forms += (_base64(bytes(shift) + data)[-(-shift * 4 // 3) : (shift + len(data)) * 4 // 3] for shift in range(3))
        for form in (form for form in forms if len(form) >= _MIN_BASE64_CHARS):
            self.add(form)
            self.add(form.replace("+", "-").replace("/", "_"))

    @property
    def is_empty(self) -> bool:
        return not self._secrets

    def redact_bytes(self, data: bytes) -> bytes:
        """What is not UTF-8 is left as it is."""
        return self.redact(data.decode(errors="surrogateescape")).encode(errors="surrogateescape")

    def redact(self, value: Value) -> Value:
        if not self._secrets:
            return value
        likely = self._likely_in("\0".join(_strings_in(value)))
        if not isinstance(value, dict):
            return cast(Value, self._masked(value, likely, False))
        return cast(
            Value, {k: item if k in _OURS else self._masked(item, likely, k in _PAGE_DATA) for k, item in value.items()}
        )

    def _likely_in(self, text: str) -> list[_Secret]:
        """With many secrets, the text's words are looked up, so that the cost depends on the text alone."""
        keys: Iterable[str] = self._by_key
        if len(self._by_key) > _FEW_SECRETS:
            words = set(_PLAIN_RUN.findall(text))
            pieces = {word[at : at + _KEY_CHARS] for word in words for at in range(len(word) - _KEY_CHARS + 1)}
            keys = (self._by_key.keys() & pieces) | self._short_keys
        return [each for key in keys for each in self._by_key[key] if all(map(text.__contains__, each.runs))]

    def trim_url(self, url: str) -> str:
        """The most of it that holds no secret, and can still be loaded."""
        page, root = re.split("[?#]", url)[0], "/".join(url.split("/")[:3]) + "/"
        return next((part for part in (url, page, root) if self.redact(part) == part), "about:blank")

    def _masked(self, value: Any, likely: list[_Secret], from_page: bool) -> Any:
        if isinstance(value, str):
            return _masked_text(value, likely) if likely else value
        if isinstance(value, dict):
            return {
                self._masked(key, likely, False) if from_page else key: self._masked(item, likely, from_page)
                for key, item in value.items()
            }
        if isinstance(value, list):
            return [self._masked(item, likely, from_page) for item in value]
        return MASK if from_page and type(value) is int and str(value) in self._secrets else value


def _base64(data: bytes) -> str:
    return binascii.b2a_base64(data, newline=False).decode().rstrip("=")


def _strings_in(value: Any) -> Iterator[str]:
    waiting = [value]
    while waiting:
        if isinstance(item := waiting.pop(), str):
            yield item
        elif isinstance(item, dict | list):
            waiting += [*item, *item.values()] if isinstance(item, dict) else item


def _masked_text(text: str, likely: list[_Secret]) -> str:
    # The mask stands for itself, so that text can be redacted twice.
    spans = [found.span() for found in re.finditer(re.escape(MASK), text)]
    for each in likely:
        at = 0
        while found := each.start.search(text, at):
            at = max(found.end(), each.end(text, found.start()))
            spans.append((found.start(), at))
    clean, at = [], 0
    for start, end in sorted(spans):
        if start >= at:
            clean.append(text[at:start])
        at = max(at, end)
    return MASK.join((*clean, text[at:]))
