"""Lightpanda, on a socket file that is removed as soon as the keeper has connected: it has no port."""

import os
import shutil
from typing import TYPE_CHECKING

from keeper.base.spec import LaunchSpec
from keeper.engines.base import Launch
from keeper.engines.cdp_server import CdpServerLaunch
from registry.locks import SOCKET_FOLDER_PREFIX

if TYPE_CHECKING:
    from websockets.asyncio.client import ClientConnection

    from keeper.drivers.base import Driver

_MAX_MESSAGE_BYTES = 64 << 20


class LightpandaLaunch(CdpServerLaunch):
    reserved_flags = ("host", "port", "unix-socket", "advertise-host", "protocol", "http-proxy", "cookie")

    def __init__(self, spec: LaunchSpec) -> None:
        super().__init__(spec)
        identity = spec.identity
        self._folder = f"/tmp/{SOCKET_FOLDER_PREFIX}{os.urandom(8).hex()}"  # A home's path may be too long.
        flags = {
            "--unix-socket": f"{self._folder}/cdp",
            "--http-proxy": f"socks5h://127.0.0.1:{spec.proxy_port}",
            "--http-timeout": "0",  # Calls have deadlines of their own.
            "--cdp-max-message-size": str(_MAX_MESSAGE_BYTES),
            "--locale": identity.locale,
            "--timezone": identity.timezone,
        }
        argv = [part for name, value in flags.items() for part in (name, value)]
        argv += [part for kind in ("iframe", "stylesheet", "worker") for part in ("--load-resources", kind)]
        os.mkdir(self._folder, 0o700)
        try:
            self.serve(argv, {"LIGHTPANDA_DISABLE_TELEMETRY": "true"})
        except BaseException:
            os.rmdir(self._folder)
            raise

    async def dial(self) -> "ClientConnection":
        from websockets.asyncio.client import unix_connect

        return await unix_connect(
            f"{self._folder}/cdp", "ws://127.0.0.1/", max_size=None, ping_interval=None, compression=None
        )

    async def connect(self) -> "Driver":
        from keeper.drivers.light.lightpanda import Lightpanda, LightpandaLoginHooks

        link = await self.open_link()
        shutil.rmtree(self._folder)
        browser = Lightpanda(link, self.spec, self.process.terminate)
        self.login_hooks = LightpandaLoginHooks(browser)
        return await browser.start()

    def close(self) -> None:
        super().close()
        shutil.rmtree(self._folder, ignore_errors=True)


def start(spec: LaunchSpec) -> Launch:
    return LightpandaLaunch(spec)
