"""Any Chromium-family browser, on a pipe: it has no debugging port."""

import io
import os
from typing import TYPE_CHECKING

from cloakctl.engines import sandbox
from cloakctl.engines.discovery import is_headless_shell, path_to_run, require_display
from cloakctl.engines.extensions import check_extension
from keeper.base.guard import GuardedProcess
from keeper.base.spec import LaunchSpec
from keeper.engines.base import Launch
from keeper.engines.chromium_preferences import prepare_preferences
from keeper.engines.chromium_stealth import Stealth
from keeper.engines.store_files import StoreFiles
from registry.locks import clear_singleton_files

if TYPE_CHECKING:
    from keeper.drivers.base import Driver
    from registry.journal import LastChanges

# Chromium wants its pipe on descriptors 3 and 4.
_MOVE_PIPE = 'exec "$@" 3<&0 4>&1 </dev/null >&2'

_STAT_BYTES, _EXITING = 1024, 0x4
_STORE_FILES = (
    ("Cookies", "Network/Cookies"),
    ("Local Storage/leveldb/*.log", "Local Storage/leveldb/*.ldb"),
    ("Local Storage/leveldb/CURRENT", "Local Storage/leveldb/MANIFEST-*"),
)

_FLAGS = (
    "--remote-debugging-pipe",
    "--no-first-run",
    "--no-default-browser-check",
    "--hide-crash-restore-bubble",
    "--disable-search-engine-choice-screen",
    "--window-size=1280,900",
    # The same cookie key in every session, with or without a desktop keyring.
    "--password-store=basic",
    "--use-mock-keychain",
    "--enable-aggressive-domstorage-flushing",
    # Everything goes through the egress proxy.
    "--proxy-bypass-list=<-loopback>",
    "--disable-quic",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    # No traffic of the browser's own. Its account service has no switch, so it is given a port that it refuses to use.
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--disable-client-side-phishing-detection",
    "--disable-sync",
    "--disable-auto-reload",
    "--gaia-url=http://127.0.0.1:9",
    "--gcm-checkin-url=http://127.0.0.1:9",
    "--component-updater=url-source=http://127.0.0.1:9",
    # Tabs in the background are worked in too.
    "--disable-background-timer-throttling",
    "--disable-backgrounding-occluded-windows",
    "--disable-renderer-backgrounding",
    "--disable-hang-monitor",
    "--disable-prompt-on-repost",
    "--allow-pre-commit-input",  # Or a page that has drawn no text or image yet would lose its first clicks.
    # Memory.
    "--disable-component-extensions-with-background-pages",
    "--disable-default-apps",
    "--disable-breakpad",
)
_FEATURES = {
    # In a process of its own, a crash of the network service would drop the session cookies and look like a logout.
    "--enable-features": ("NetworkServiceInProcess2",),
    "--disable-features": (
        "Translate",
        "MediaRouter",
        "OptimizationHints",
        "AutofillServerCommunication",
        "NetworkTimeServiceQuerying",
        "PreconnectToSearch",
        "AimEnabled",
        "HttpsUpgrades",
        "Prerender2",
        "BackForwardCache",
        "RenderDocument",  # A new frame for every page makes each navigation a quarter slower.
        "DeferRendererTasksAfterInput",  # Or what an input set off waits for the next frame, and so would we.
        "SpareRendererForSitePerProcess",
        "WebUIOmniboxPopup",
        "WebUIOmniboxAimPopup",
        "PreloadTopChromeWebUI",
        "InitialWebUI",
        "WebUIReloadButton",
    ),
}


class ChromiumLaunch(Launch):
    store_files: StoreFiles
    _stat: io.FileIO | None = None

    def __init__(self, spec: LaunchSpec) -> None:
        super().__init__(spec)
        if spec.options.headed:
            require_display()
        for folder in spec.options.extension or ():
            check_extension(folder)
        data_dir = spec.profile.home.folder("profiles", spec.profile.name, "chromium")
        clear_singleton_files(data_dir)
        prepare_preferences(data_dir / "Default" / "Preferences", spec.options.ca_cert or [])
        self.store_files = StoreFiles(f"chromium:{spec.binary}", data_dir / "Default", *_STORE_FILES)
        self.store = self.store_files.state()
        self._stealth = Stealth(spec)
        argv = [
            path_to_run(spec.binary),
            f"--user-data-dir={data_dir}",
            *self._stealth.flags,
            *_flags(spec),
            "about:blank",
        ]
        env = {**self._stealth.environment, "BREAKPAD_DUMP_LOCATION": str(data_dir / "Crashes")}  # Dumps hold logins.
        its_input, self._to_browser = os.pipe()
        self._from_browser, its_output = os.pipe()
        try:
            self.process = GuardedProcess(
                ["/bin/sh", "-c", _MOVE_PIPE, "sh", *argv],
                stdin=its_input,
                stdout=its_output,
                env=env,
                exits_on_eof=True,
                death_marker=str(self.store_files.death_marker),
            )
        finally:
            os.close(its_input)
            os.close(its_output)

    async def connect(self) -> "Driver":
        from keeper.base.signals import background
        from keeper.drivers.cdp.browser import CdpBrowser
        from keeper.drivers.cdp.features import FEATURES
        from keeper.drivers.cdp.login_hooks import ChromiumLoginHooks
        from keeper.drivers.cdp.pipe import open_pipe
        from keeper.engines.chromium_options import apply_options
        from keeper.engines.chromium_storage_service import end_with_storage_service

        self.process.listen()
        browser = CdpBrowser(await open_pipe(self._from_browser, self._to_browser), self.spec, FEATURES)
        browser.context.session_hooks.append(self._stealth.prepare)
        self.login_hooks = hooks = ChromiumLoginHooks(browser)
        await browser.start()
        await hooks.workers.start()
        await apply_options(browser.link, self.spec.options)
        if is_headless_shell(self.spec.binary):  # It would refuse a Copy button, which a whole browser allows.
            browser.root.post("Browser.setPermission", permission={"name": "clipboard-write"}, setting="granted")
        else:  # The shell's storage is in the browser's own process.
            background(end_with_storage_service(browser, self.process))
        return browser

    def has_stored(self, changes: "LastChanges") -> bool:
        """Chromium does not wait for its last writes, and on a busy machine may exit with status 0 without them."""
        files = self.store_files
        return files.written_at(files.cookies) >= changes.cookies and files.written_at(files.storage) >= changes.storage

    def is_surely_running(self) -> bool:
        """Neither stopped nor dying, by proc_pid_stat(5): its state, its flags and its pending signals."""
        try:
            self._stat = self._stat or io.FileIO(f"/proc/{self.pid}/task/{self.pid}/stat")
            fields = os.pread(self._stat.fileno(), _STAT_BYTES, 0).rpartition(b")")[2].split()
        except OSError:
            return False
        return fields[0] in b"RSD" and not int(fields[6]) & _EXITING and not int(fields[28])

    def close(self) -> None:
        if self._stat:
            self._stat.close()
        self._stat = None
        super().close()

    def stderr_tail(self) -> str:
        return sandbox.denial_in(self.process.stderr_tail(lines=None)) or super().stderr_tail()

    def launch_hint(self) -> str:
        if denial := sandbox.denial_in(self.stderr_tail()):
            return sandbox.remedy(self.spec.binary, denial)
        return super().launch_hint()


def _proxy_rules(spec: LaunchSpec) -> str:
    """Chromium sends WebSockets to the `socks=` entry. They then come as CONNECT, and all else as SOCKS."""
    proxy = f"127.0.0.1:{spec.proxy_port}"
    if not spec.write_policy:
        return f"socks5://{proxy}"
    return f"http=socks5://{proxy};https=socks5://{proxy};socks=http://{proxy}"


def _flags(spec: LaunchSpec) -> list[str]:
    features = {name: list(values) for name, values in _FEATURES.items()}
    if spec.write_policy:  # The browser itself sends what these ask for, where no interceptor sees it.
        features["--disable-features"] += ["BackgroundFetch", "Reporting"]
    extra = []
    for flag in spec.options.engine_flags:
        name, _, value = flag.partition("=")
        if name in features:  # Chromium reads only the last of these, which would drop ours.
            features[name].append(value)
        else:
            extra.append(flag)
    return [
        *_FLAGS,
        "--enable-unsafe-extension-debugging" if spec.options.extension else "--disable-extensions",
        *(f"{name}={','.join(values)}" for name, values in features.items()),
        f"--proxy-server={_proxy_rules(spec)}",
        *(("--no-sandbox",) if os.geteuid() == 0 else ()),  # Chromium refuses to sandbox root.
        *extra,
    ]


def start(spec: LaunchSpec) -> Launch:
    return ChromiumLaunch(spec)
