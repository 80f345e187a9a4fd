"""One run of Camoufox: its display, Playwright's own process, and the browser that Playwright starts."""

import contextlib
import os
import shutil
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import orjson

from cloakctl.engines.discovery import require_display
from cloakctl.location import PACKAGES
from keeper.base.spec import LaunchSpec
from keeper.engines.base import Launch
from keeper.engines.camoufox.identity import read_identity
from keeper.engines.store_files import StoreFiles
from registry.errors import BadFormat, EngineMissing, LaunchFailed, Usage, from_document
from registry.files import NewerFormat
from registry.hints import Hint, command
from registry.processes import ProcessId
from registry.profiles import Profile

if TYPE_CHECKING:
    from keeper.drivers.base import Driver
    from keeper.engines.camoufox.display import VirtualDisplay

_RESERVED_FLAGS = ("profile", "juggler", "marionette", "start-debugger", "private")
_POLL_SECONDS = 0.01
_STORE_FILES = ("cookies.sqlite", "cookies.sqlite-wal"), ("storage/default/*/ls/data.sqlite",)
_PREFERENCES = {
    # Everything goes through the egress proxy.
    "network.proxy.type": 1,
    "network.proxy.socks": "127.0.0.1",
    "network.proxy.socks_remote_dns": True,
    "network.proxy.socks5_remote_dns": True,
    "network.proxy.no_proxies_on": "",
    "network.proxy.allow_hijacking_localhost": True,
    "network.proxy.failover_direct": False,
    "network.proxy.allow_bypass": False,
    "network.http.http3.enable": False,
    "network.trr.mode": 5,
    "media.peerconnection.ice.proxy_only": True,
    # No traffic of the browser's own.
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "dom.push.connection.enabled": False,
    # Playwright loses track of a page that comes back from this cache.
    "browser.sessionhistory.max_total_viewers": 0,
    "browser.sessionstore.resume_from_crash": False,
}


class CamoufoxLaunch(Launch):
    def __init__(self, spec: LaunchSpec) -> None:
        super().__init__(spec)
        if spec.options.headed:
            require_display()
        for flag in spec.options.engine_flags:
            if flag.lstrip("-").lower().startswith(_RESERVED_FLAGS):
                hint = "Debugging and storage flags are reserved."
                raise Usage(f"--browser-arg cannot be {flag.partition('=')[0]!r}.", hint, field="browser_arg")
        self.store_files = StoreFiles(f"camoufox:{spec.binary}", spec.profile.path / "camoufox", *_STORE_FILES)
        self.store = self.store_files.state()
        self._binary = Path(spec.binary).resolve()
        self._resources, self._properties = _find_resources(self._binary)
        self._display: VirtualDisplay | None = None
        self._browser: ProcessId | None = None
        self._children: list[ProcessId] = []
        profile = spec.profile
        shutil.rmtree(profile.path / "run", ignore_errors=True)
        self.folder = profile.home.folder("profiles", profile.name, "run")
        (self.folder / "browser").write_bytes(Path(__file__).with_name("guarded.sh").read_bytes())
        (self.folder / "browser").chmod(0o700)
        os.mkfifo(self.folder / "lifeline", 0o600)
        self._keepalive = open(self.folder / "lifeline", "r+b", buffering=0)  # noqa: SIM115

    async def connect(self) -> "Driver":
        from playwright.async_api import Error, async_playwright

        from keeper.drivers.playwright.browser import PlaywrightBrowser
        from keeper.drivers.playwright.login_hooks import PlaywrightLoginHooks

        spec = self.spec
        options = await self._launch_options(await self._virtual_display())
        # Playwright's temporary files, and its list of the browsers that guests may join, stay in the profile.
        os.environ["PWTEST_SERVER_REGISTRY"] = str(self.folder / "servers")
        manager = async_playwright()
        # Its process would inherit our standard error, on which whoever started the keeper waits.
        with open(os.devnull, "w") as nowhere, contextlib.redirect_stderr(nowhere):
            playwright = await manager.start()
        self._children.append(ProcessId.of(manager._connection._transport._proc.pid))  # type: ignore[attr-defined]
        juggler = self._binary.name.startswith("camoufox")  # Any other Firefox is driven over WebDriver BiDi.
        # Without the second, a release build ignores `services.settings.server`.
        options["env"] |= {"CLOAKCTL_GUARDED": str(self._binary), "MOZ_REMOTE_SETTINGS_DEVTOOLS": "1"}
        options["env"]["TZ"] = spec.identity.timezone  # What shows unless --timezone or --geoip gives Camoufox one.
        options |= {"executable_path": self.folder / "browser", "args": spec.options.engine_flags}
        try:
            context = await playwright.firefox.launch_persistent_context(
                spec.profile.home.folder("profiles", spec.profile.name, "camoufox"),
                **options,
                channel=None if juggler else "moz-firefox",
                proxy={"server": f"socks5://127.0.0.1:{spec.proxy_port}"} if juggler else None,
                artifacts_dir=self.folder / "artifacts",
                no_viewport=True,  # A viewport of Playwright's would contradict the identity's window.
                timeout=0,
            )
        except Error as error:
            reason = " ".join(error.message.partition("Call log:")[0].split())[-500:]
            raise LaunchFailed(f"{spec.binary} did not start. {reason}", self.launch_hint()) from None
        self._browser = ProcessId.of(int((self.folder / "pid").read_text()))
        browser = PlaywrightBrowser(context, spec, main_world_prefix="mw:", alive=self._alive)
        self.login_hooks = PlaywrightLoginHooks(browser)
        return await browser.start()

    def _alive(self) -> bool:
        return bool(self._browser and self._browser.alive and self._children[-1].alive)

    async def _virtual_display(self) -> dict[str, str]:
        from keeper.engines.camoufox.display import VirtualDisplay

        if self.spec.options.headed or sys.platform != "linux" or not (xvfb := shutil.which("Xvfb")):
            return {}
        self._display = VirtualDisplay(xvfb, self.folder)
        return await self._display.environment()

    async def _launch_options(self, display: dict[str, str]) -> dict[str, Any]:
        import asyncio

        given = self.spec.options
        _drop_damaged_identity(self.spec.profile)
        config = {
            **{name: getattr(given, name) for name in ("os", "locale", "timezone", "humanize", "geoip")},
            "binary": str(self._binary),
            "resources": str(self._resources),
            "properties": self._properties,
            "preferences": {**_PREFERENCES, "network.proxy.socks_port": self.spec.proxy_port},
            "identity": str(self.spec.profile.path / "camoufox.json"),
            "headless": not given.headed and not display,
            "virtualDisplay": display.get("DISPLAY"),
            "proxy": f"socks5h://127.0.0.1:{self.spec.proxy_port}",
            "httpProxy": f"http://127.0.0.1:{self.spec.proxy_port}",
        }
        # The package lets an inherited CAMOU_* variable replace the fingerprint or the preferences.
        env = {name: value for name, value in os.environ.items() if not name.upper().startswith(("NO_PROXY", "CAMOU_"))}
        pipes: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.PIPE)
        child = await asyncio.create_subprocess_exec(
            sys.executable, "-m", f"{__package__}.identity", cwd=PACKAGES, env={**env, **display}, **pipes
        )
        self._children.append(ProcessId.of(child.pid))
        report, stderr = await child.communicate(orjson.dumps(config))
        if not report:
            stderr_tail = stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise LaunchFailed(f"Camoufox could not make an identity. {stderr_tail}".strip(), self.launch_hint())
        outcome = orjson.loads(report)
        if "failure" in outcome:
            raise from_document(outcome["failure"])
        return dict(outcome["options"])

    @property
    def pid(self) -> int | None:
        return self._browser.pid if self._browser else None

    async def exit_status(self, seconds: float) -> int | None:
        import asyncio

        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while True:
                    with contextlib.suppress(OSError, ValueError):
                        return int((self.folder / "status").read_text())
                    await asyncio.sleep(_POLL_SECONDS)
        return None

    def stderr_tail(self) -> str:
        return ""

    def close(self) -> None:
        if self._keepalive.closed:
            return
        for process in filter(None, (self._browser, *self._children)):
            process.kill_tree()
        self._keepalive.close()
        if self._display:
            leaving = ProcessId.of(self._display.process.pid)
            leaving.send(signal.SIGTERM)  # It then removes its socket.
            leaving.wait(0.3)
            self._display.process.kill()
        shutil.rmtree(self.folder, ignore_errors=True)


def _drop_damaged_identity(profile: Profile) -> None:
    path = profile.path / "camoufox.json"
    try:
        read_identity(path)
    except (FileNotFoundError, NewerFormat):
        return
    except BadFormat:
        profile.report_damage(path.name, "A new fingerprint was drawn.")
        path.unlink()


def _find_resources(binary: Path) -> tuple[Path, list[str]]:
    """The folder of the build's settings, and the fingerprint properties that it can spoof."""
    for folder in (binary.parent, binary.parents[1] / "Resources"):
        with contextlib.suppress(OSError, ValueError):
            return folder, [entry["property"] for entry in orjson.loads((folder / "properties.json").read_bytes())]
    raise EngineMissing(
        f"{binary} is not a Camoufox build: it has no readable properties.json.",
        Hint(
            "Run ",
            command("install", engine="camoufox"),
            ", then open it with `--engine camoufox --switch` and no --browser.",
        ),
    )


def start(spec: LaunchSpec) -> Launch:
    return CamoufoxLaunch(spec)
