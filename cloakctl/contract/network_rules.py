"""Which addresses a profile may reach. Pure: nothing here resolves a name or connects."""

import _socket
import contextlib
import ipaddress
import re
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from registry.errors import NetworkPolicy, Usage
from registry.hints import Command, Hint, command

Address = ipaddress.IPv4Address | ipaddress.IPv6Address

# Cloud metadata services that are not on a link-local address.
_METADATA = frozenset(
    map(ipaddress.ip_address, ("100.100.100.200", "192.0.0.192", "168.63.129.16", "fd00:ec2::254", "fd20:ce::254"))
)
ALLOW_FILE_ACCESS = "--allow-file-access"
_METADATA_NAMES = frozenset({"metadata", "metadata.google.internal", "metadata.goog", "instance-data"})
_WRAPS_IPV4 = (ipaddress.ip_network("64:ff9b::/96"), ipaddress.ip_network("::/96"))
_DEFAULT_PORTS = {"http": 80, "https": 443, "ws": 80, "wss": 443}
_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.-]*):(?!\d+(?:[/?#]|$))")


def classify(address: Address) -> str:
    """`public`, `private`, `loopback`, or `forbidden` for what no flag opens."""
    if isinstance(address, ipaddress.IPv6Address) and int(address) > 1:
        inner = address.ipv4_mapped or address.sixtofour
        if inner or any(address in network for network in _WRAPS_IPV4):
            return classify(inner or ipaddress.IPv4Address(int(address) & 0xFFFFFFFF))
        if address.is_site_local:
            return "private"
    if address.is_link_local or address.is_multicast or address in _METADATA:
        return "forbidden"
    if address.is_loopback or address.is_unspecified:  # Connecting to 0.0.0.0 reaches this machine.
        return "loopback"
    return "public" if address.is_global else "private"


def plain_host(host: str) -> str:
    return host.lower().rstrip(".").strip("[]")


def literal_address(host: str) -> Address | None:
    """The address that a host stands for without a lookup, in any spelling that a resolver would take."""
    name = plain_host(host)
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address("127.0.0.1" if host_matches(name, "localhost") else name)
    with contextlib.suppress(OSError, ValueError):
        return ipaddress.IPv4Address(_socket.inet_aton(name))  # 127.1, 0x7f000001 and 2130706433.
    return None


def host_matches(host: str, pattern: str) -> bool:
    """`example.com` covers its subdomains, and `*.example.com` covers only them."""
    host, pattern = plain_host(host), plain_host(pattern)
    return host.endswith(pattern[1:]) if pattern.startswith("*.") else f".{host}".endswith(f".{pattern}")


def endpoint_of(origin: str) -> tuple[str, int]:
    try:
        parts = urlsplit(origin)
        if parts.hostname and parts.scheme in _DEFAULT_PORTS:
            return plain_host(parts.hostname), parts.port or _DEFAULT_PORTS[parts.scheme]
    except ValueError:
        pass
    raise Usage(f"{origin[:200]!r} is not an http(s) URL.", "Write it like https://example.com:8443.")


@dataclass(frozen=True)
class NetworkRules:
    allow_localhost: bool = False
    allow_private_network: bool = False
    allowed_hosts: list[str] = field(default_factory=list)
    allowed_origins: list[str] = field(default_factory=list)
    allow_files: bool = False

    def check_name(self, profile: str, host: str, port: int) -> None:
        """What can be told from the name alone, before any lookup."""
        name = plain_host(host)
        if name in _METADATA_NAMES:
            raise _never(host)
        if (self.allowed_hosts or self.allowed_origins) and not self._lists(name, port):
            hosts = ",".join((*self.allowed_hosts, name))  # The flag replaces the list.
            raise NetworkPolicy(
                f"{host}:{port} is not among this profile's allowed hosts and origins.",
                Hint("To allow it, run ", *_reopening(profile, allowed_hosts=[hosts]), "."),
            )
        if literal := literal_address(name):
            self.check_address(profile, host, literal)

    def check_address(self, profile: str, host: str, address: Address) -> None:
        kind = classify(address)
        if kind == "forbidden":
            raise _never(host)
        if kind == "public" or self.allow_private_network or (kind == "loopback" and self.allow_localhost):
            return
        option = "allow_localhost" if kind == "loopback" else "allow_private_network"
        raise NetworkPolicy(
            f"{host} is a {kind} address, which this profile may not reach.",
            Hint("Run ", *_reopening(profile, **{option: True}), "."),
        )

    def _lists(self, host: str, port: int) -> bool:
        return any(host_matches(host, pattern) for pattern in self.allowed_hosts) or any(
            endpoint_of(origin) == (host, port) for origin in self.allowed_origins
        )

    def wider_than(self, limit: "NetworkRules") -> str | None:
        """The flag by which these rules reach something that `limit` does not."""
        if self.allow_files and not limit.allow_files:
            return "--allow-file-access"
        if self.allow_private_network and not limit.allow_private_network:
            return "--allow-private-network"
        if self.allow_localhost and not (limit.allow_localhost or limit.allow_private_network):
            return "--allow-localhost"
        if not (limit.allowed_hosts or limit.allowed_origins):
            return None
        confined = (
            bool(self.allowed_hosts or self.allowed_origins)
            and all(any(host_matches(host, wide) for wide in limit.allowed_hosts) for host in self.allowed_hosts)
            and all(limit._lists(*endpoint_of(origin)) for origin in self.allowed_origins)
        )
        return None if confined else "--allowed-hosts"


def _reopening(profile: str, **options: Any) -> tuple[Command, Command]:
    return command("close", profile=profile), command("open", profile=profile).with_flags(**options)


def _never(host: str) -> NetworkPolicy:
    return NetworkPolicy(f"{host} is a link-local or metadata address.", "No flag opens these. Use another address.")


def navigable_url(text: str, allow_files: bool = False, profile: str = "PROFILE") -> str:
    """The URL to load for what a person typed. A bare host gets https, or http where it is local."""
    url = text.strip()
    scheme = found[1].lower() if (found := _SCHEME.match(url)) else None
    if url == "about:blank" or (scheme == "file" and allow_files):
        return url
    if scheme not in (None, "http", "https"):
        allowing = Hint("Run ", *_reopening(profile, browser_arg=[ALLOW_FILE_ACCESS]), ".")
        raise NetworkPolicy(
            f"{scheme}: URLs cannot be opened.", allowing if scheme == "file" else "Use an http(s) URL."
        )
    host, _ = endpoint_of(url if scheme else f"http://{url}")
    if any(char.isspace() for char in host):
        raise Usage(f"{text[:200]!r} is not a URL.", "Write it like https://example.com/page.")
    local = host_matches(host, "localhost") or ":" in host or host.replace(".", "").isdigit()
    return url if scheme else f"{'http' if local else 'https'}://{url}"
