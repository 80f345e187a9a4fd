"""One login in the vault, and the checks on what goes into it."""

import contextlib
import ipaddress
import re
from dataclasses import dataclass, field
from typing import Any, Literal, get_args
from urllib.parse import urlsplit

from registry.errors import Usage

Field = Literal["username", "password", "code"]
FIELDS: tuple[Field, ...] = get_args(Field)
ENTRY_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._@-]{0,127}")
MAX_SECRET_CHARS = 4096
_DEFAULT_PORTS = {"http": 80, "https": 443}
_HOST = re.compile(r"[a-z0-9_-]+(\.[a-z0-9_-]+)*\.?")
_CONTROL = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff]")


@dataclass(frozen=True)
class Entry:
    name: str
    origins: list[str]
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    password_command: str | None = field(default=None, repr=False)
    totp: str | None = field(default=None, repr=False)  # A Base32 seed or an otpauth:// URI.
    code_command: str | None = field(default=None, repr=False)
    # The vault keeps the rest, and they take no part in whether an entry has changed.
    last_used: str | None = field(default=None, compare=False)
    rejected: bool = field(default=False, compare=False)  # The last password sent was refused, or got no answer.
    blocked: dict[str, str] = field(default_factory=dict, compare=False, repr=False)  # By digest: why.
    typed: dict[str, list[str]] = field(default_factory=dict, compare=False, repr=False)  # To redact after a restart.

    def holds(self, wanted: Field) -> bool:
        password, code = self.password or self.password_command, self.totp or self.code_command
        return bool({"username": self.username, "password": password, "code": code}[wanted])

    @property
    def has(self) -> list[Field]:
        return [each for each in FIELDS if self.holds(each)]

    def summary(self) -> dict[str, Any]:
        return {"name": self.name, "origins": self.origins, "username": self.username, "has": self.has}

    def document(self) -> dict[str, Any]:
        """All of it that is not secret."""
        return {**self.summary(), "lastUsed": self.last_used, "rejected": self.rejected}


def check_entry_name(name: str) -> str:
    if not ENTRY_NAME.fullmatch(name):
        raise Usage(
            f"{name[:80]!r} is not a valid name for a vault entry.",
            "Use 1 to 128 letters, digits, '.', '_', '@' or '-', starting with a letter or digit.",
        )
    return name


def check_typable(value: str, what: str) -> str:
    """A line break or a tab would press a key, and send the rest somewhere else."""
    if not value or len(value) > MAX_SECRET_CHARS or _CONTROL.search(value):
        raise Usage(
            f"The {what} is empty, too long, not UTF-8, or has a control character such as a line break.",
            f"Give one line of up to {MAX_SECRET_CHARS} characters.",
        )
    return value


def parse_reference(reference: str) -> tuple[str, Field]:
    """`shop.password` as the entry's name and the field. The text is not echoed: it may be a password by mistake."""
    name, _, wanted = reference.rpartition(".")
    if wanted not in FIELDS or not ENTRY_NAME.fullmatch(name):
        raise Usage(
            "--secret does not name a field of a vault entry.", "Write NAME.username, NAME.password or NAME.code."
        )
    return name, wanted


def normal_origin(url: str) -> str | None:
    """The origin of an http(s) URL as `location.origin` spells it, or None."""
    with contextlib.suppress(ValueError):
        parts = urlsplit(url.strip().replace("\\", "/"))  # As a browser reads a backslash.
        if parts.scheme in _DEFAULT_PORTS and (host := _normal_host(parts.hostname or "")):
            port = "" if parts.port in (None, _DEFAULT_PORTS[parts.scheme]) else f":{parts.port}"
            return f"{parts.scheme}://{host}{port}"
    return None


def _normal_host(host: str) -> str | None:
    if ":" in host:
        return f"[{ipaddress.IPv6Address(host).compressed}]"
    if not host.isascii():
        import idna  # The standard codec turns "ß" into "ss", which is another site.

        host = idna.encode(host, uts46=True).decode()
    return host if len(host) < 255 and _HOST.fullmatch(host) else None


def check_origin(given: str) -> str:
    if not (origin := normal_origin(given)):
        raise Usage(
            "--origin must be one http or https origin, with no wildcard.",
            "Write it like https://example.com or http://localhost:8000, and repeat --origin for each.",
        )
    return origin


def travels_in_clear(origin: str) -> bool:
    """Whether what is sent there leaves this machine unencrypted."""
    parts = urlsplit(origin)
    host = parts.hostname or ""
    with contextlib.suppress(ValueError):
        return parts.scheme == "http" and not ipaddress.ip_address(host).is_loopback
    return parts.scheme == "http" and host.rpartition(".")[2] != "localhost"
