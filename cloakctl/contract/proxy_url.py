"""The value of `--proxy`. Its credentials appear in no message and no repr."""

import re
from dataclasses import dataclass, field
from urllib.parse import unquote_to_bytes

from registry.errors import Usage

_DEFAULT_PORTS = {"http": 80, "https": 443, "socks5": 1080}
# The last `@` ends the credentials, so a password needs no escaping except for `%`.
_URL = re.compile(
    r"(?:(?P<scheme>[A-Za-z0-9]+)://)?(?:(?P<login>.*)@)?"
    r"(?:\[(?P<ipv6>[0-9A-Fa-f:.]+)\]|(?P<host>[A-Za-z0-9_.-]+))(?::(?P<port>[0-9]{1,5}))?/?"
)
_SOCKS_FIELD_BYTES = 255


@dataclass(frozen=True)
class Proxy:
    scheme: str
    host: str
    port: int
    login: tuple[bytes, bytes] | None = field(default=None, repr=False)

    @classmethod
    def parse(cls, text: str) -> "Proxy":
        if not (parts := _URL.fullmatch(text.strip())) or not (parts["scheme"] or parts["port"]):
            raise _unusable("is not a proxy URL")
        scheme = (parts["scheme"] or "http").lower().replace("socks5h", "socks5")  # The proxy always resolves names.
        if scheme not in _DEFAULT_PORTS:
            raise _unusable("must be an http, https or socks5 URL")
        port = int(parts["port"] or _DEFAULT_PORTS[scheme])
        if not 0 < port < 65536:
            raise _unusable("has a port outside 1 to 65535")
        login = None
        if parts["login"]:
            user, _, password = parts["login"].encode(errors="surrogateescape").partition(b":")
            login = unquote_to_bytes(user), unquote_to_bytes(password)
            if scheme == "socks5" and max(map(len, login)) > _SOCKS_FIELD_BYTES:
                raise _unusable(f"has a user name or password longer than the {_SOCKS_FIELD_BYTES} bytes of SOCKS5")
        return cls(scheme, (parts["ipv6"] or parts["host"]).lower(), port, login)

    def __str__(self) -> str:
        return f"{self.scheme}://{authority(self.host, self.port)}"


def authority(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def _unusable(fault: str) -> Usage:
    hint = "Write it like http://USER:PASSWORD@HOST:PORT or socks5://HOST:PORT."
    return Usage(f"--proxy {fault}.", hint, field="proxy")
