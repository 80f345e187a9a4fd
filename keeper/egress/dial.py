"""Connect to a destination if the profile may. The rules see the very address that is dialled."""

import asyncio
import ipaddress
import socket
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from cloakctl.contract.network_rules import Address, classify, host_matches, literal_address
from cloakctl.contract.proxy_url import Proxy
from keeper.base.spec import LaunchSpec
from keeper.egress.http import MAX_HEAD_BYTES
from keeper.egress.streams import Stream, cause_of
from keeper.egress.upstream import HttpForwarder, UpstreamProxy
from registry.errors import Network, NetworkPolicy

_NEXT_ADDRESS_SECONDS = 3
_LAST_ADDRESS_SECONDS = 25
LOOKUP_SECONDS = 10

# A lookup cannot be cancelled, and holds its thread. So they have threads of their own, and one for each name.
_resolvers = ThreadPoolExecutor(64, "dns")
_lookups: dict[str, asyncio.Future[list[Any]]] = {}


class Dialer:
    def __init__(self, spec: LaunchSpec) -> None:
        self._spec = spec
        self._rules = spec.options.network
        self._upstream = (
            UpstreamProxy(Proxy.parse(spec.options.proxy), spec.profile.name) if spec.options.proxy else None
        )

    async def connect(self, host: str, port: int) -> Stream | HttpForwarder:
        self._rules.check_name(self._spec.profile.name, host, port)
        if self._upstream:
            if literal := literal_address(host):
                self._refuse_own_ports(literal, port)
            return await self._upstream.connect(host, port)
        addresses = self._permitted(host, port, await _resolve(host))
        for address in addresses:
            seconds = _LAST_ADDRESS_SECONDS if address == addresses[-1] else _NEXT_ADDRESS_SECONDS
            try:
                return await asyncio.wait_for(asyncio.open_connection(address, port, limit=MAX_HEAD_BYTES), seconds)
            except OSError as error:
                cause = cause_of(error)
        raise Network(f"Could not connect to {host}:{port}: {cause}.", "Check the URL, and that the server is up.")

    def _permitted(self, host: str, port: int, addresses: list[str]) -> list[str]:
        permitted = []
        for address in addresses:
            parsed = ipaddress.ip_address(address)
            try:
                self._rules.check_address(self._spec.profile.name, host, parsed)
                self._refuse_own_ports(parsed, port)
                permitted.append(address)
            except NetworkPolicy as error:
                refusal = error
        if not permitted:
            raise refusal
        return permitted

    def _refuse_own_ports(self, address: Address, port: int) -> None:
        if port in self._spec.own_ports and classify(address) == "loopback":
            raise NetworkPolicy(f"Port {port} belongs to this profile's keeper.", "Use another address.")


async def _resolve(host: str) -> list[str]:
    if host_matches(host, "localhost"):  # Browsers never ask a resolver for these.
        return ["127.0.0.1", "::1"]
    if literal := literal_address(host):
        return [str(literal)]
    try:
        found = await asyncio.wait_for(asyncio.shield(_lookups.get(host) or _look_up(host)), LOOKUP_SECONDS)
    except (OSError, UnicodeError) as error:
        when = f" within {LOOKUP_SECONDS} s" if isinstance(error, TimeoutError) else ""
        hint = "Check the URL and this machine's DNS."
        raise Network(f"The name {host} could not be resolved{when}.", hint) from None
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))


def _look_up(host: str) -> asyncio.Future[list[Any]]:
    def forget(lookup: asyncio.Future[list[Any]]) -> None:
        del _lookups[host]
        lookup.exception()  # Those who asked may have given up.

    asked = _resolvers.submit(socket.getaddrinfo, host, None, type=socket.SOCK_STREAM)
    _lookups[host] = lookup = asyncio.wrap_future(asked)
    lookup.add_done_callback(forget)
    return lookup
