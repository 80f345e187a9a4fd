"""An engine that serves CDP on a socket, and keeps no login of its own."""

import os
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from keeper.base.guard import GuardedProcess
from keeper.base.spec import LaunchSpec
from keeper.engines.base import Launch
from registry.errors import Crashed, LaunchFailed, Usage

if TYPE_CHECKING:
    from websockets.asyncio.client import ClientConnection

    from keeper.drivers.cdp.link import CdpLink

_RETRY_SECONDS = 0.005


class CdpServerLaunch(Launch):
    reserved_flags: tuple[str, ...]  # They would open a second way in, or go around the proxy or the journal.

    def __init__(self, spec: LaunchSpec) -> None:
        super().__init__(spec)
        for flag in spec.options.engine_flags:
            if flag.lstrip("-").startswith(self.reserved_flags):
                hint = "Its socket, proxy and storage flags are reserved."
                raise Usage(f"--browser-arg cannot be {flag.partition('=')[0]!r}.", hint, field="browser_arg")

    def serve(self, flags: Sequence[str], env: Mapping[str, str]) -> None:
        # A NO_PROXY would send its requests around the egress proxy.
        inherited = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
        extra = [part for flag in self.spec.options.engine_flags for part in flag.split("=", 1)]
        self.process = GuardedProcess([self.spec.binary, "serve", *flags, *extra], env={**inherited, **env})

    @abstractmethod
    async def dial(self) -> "ClientConnection":
        """Raises `OSError` until the engine listens."""

    async def open_link(self) -> "CdpLink":
        from websockets.exceptions import InvalidHandshake

        from keeper.drivers.cdp.websocket import link_over

        self.process.listen()
        while True:
            try:
                return link_over(await self.dial())
            except InvalidHandshake as error:
                raise LaunchFailed(f"{self.spec.binary} does not serve CDP: {error}.", self.launch_hint()) from None
            except OSError:
                if await self.exit_status(_RETRY_SECONDS) is not None:
                    raise Crashed("The browser exited.", self.launch_hint()) from None
