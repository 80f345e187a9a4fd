"""Obscura, on a loopback port with a token. It gets no storage folder: old versions let anyone connect, and read it."""

import secrets
from typing import TYPE_CHECKING

import psutil

from keeper.base.sockets import listen_on_loopback
from keeper.base.spec import LaunchSpec
from keeper.engines.base import Launch
from keeper.engines.cdp_server import CdpServerLaunch

if TYPE_CHECKING:
    from websockets.asyncio.client import ClientConnection

    from keeper.drivers.base import Driver

# Its own limits would end a load after 30 s, whatever --timeout says.
_LOAD_SECONDS = 300
_LIMITS = ("OBSCURA_NAV_TIMEOUT_MS", "OBSCURA_FETCH_TIMEOUT_MS", "OBSCURA_CDP_COMMAND_TIMEOUT_MS")


class ObscuraLaunch(CdpServerLaunch):
    reserved_flags = ("host", "port", "storage-dir", "workers")

    def __init__(self, spec: LaunchSpec) -> None:
        super().__init__(spec)
        options = spec.options
        with listen_on_loopback() as free:
            self._port: int = free.getsockname()[1]
        spec.own_ports.add(self._port)
        # With --stealth it speaks no SOCKS.
        flags = ["--host", "127.0.0.1", "--port", str(self._port), "--proxy", f"http://127.0.0.1:{spec.proxy_port}"]
        switches = {
            "--quiet": True,
            "--stealth": options.stealth is not False,
            "--allow-file-access": options.allow_files,
            # It lifts only the engine's own check. The egress proxy still decides.
            "--allow-private-network": options.network.allow_localhost or options.network.allow_private_network,
        }
        env = dict.fromkeys(("OBSCURA_TIMEZONE", "TZ"), spec.identity.timezone)
        env |= dict.fromkeys(_LIMITS, str(_LOAD_SECONDS * 1000))
        self._token = env["OBSCURA_CDP_TOKEN"] = secrets.token_hex(32)
        self.serve([*flags, *(name for name, on in switches.items() if on)], env)

    def _listens(self) -> bool:
        """The port was free for a moment, and the login must not go to whoever else took it."""
        try:
            engine = psutil.Process(self.process.pid)
            sockets = [found for each in (engine, *engine.children(True)) for found in each.net_connections("tcp4")]
        except psutil.Error:
            return False
        return any(found.status == psutil.CONN_LISTEN and found.laddr.port == self._port for found in sockets)

    async def dial(self) -> "ClientConnection":
        from websockets.asyncio.client import connect

        if not self._listens():
            raise ConnectionRefusedError
        url = f"ws://127.0.0.1:{self._port}/devtools/browser"
        headers = {"Authorization": f"Bearer {self._token}"}
        return await connect(
            url, additional_headers=headers, max_size=None, ping_interval=None, compression=None, proxy=None
        )

    async def connect(self) -> "Driver":
        from keeper.drivers.light.browser import LightLoginHooks
        from keeper.drivers.light.obscura.browser import Obscura

        browser = Obscura(await self.open_link(), self.spec, self.process.terminate)
        browser.frozen_seconds += _LOAD_SECONDS  # It answers nothing during a load.
        self.login_hooks = LightLoginHooks(browser)
        return await browser.start()


def start(spec: LaunchSpec) -> Launch:
    return ObscuraLaunch(spec)
