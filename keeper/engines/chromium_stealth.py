"""What makes Chromium look like the same browser started by hand. It patches no JavaScript.

On Linux, a browser with no window is not run `--headless` at all, but on a display back end that draws nowhere. It then
has the ordinary user agent and client hints in every page, worker and request. Where that cannot be (the headless
shell, macOS), a flag and an override for each page put them right.
"""

import os
import platform
import re
import subprocess
import sys
from typing import TYPE_CHECKING

from cloakctl.engines.discovery import is_headless_shell, path_to_run
from keeper.base.spec import LaunchSpec

if TYPE_CHECKING:
    from keeper.drivers.cdp.link import CdpSession, Message

_VERSION_SECONDS = 10
_NO_DISPLAY = (
    "--ozone-platform=headless",
    "--use-angle=swiftshader-webgl",
    "--noerrdialogs",
    "--kiosk-printing",  # Nobody could close the dialog of window.print().
)
_MOUSE = "--blink-settings=primaryPointerType=4,availablePointerTypes=4,primaryHoverType=2,availableHoverTypes=2"
_GREASE_MARKS, _GREASE_VERSIONS = " (:-./);=?_", ("8", "99", "24")


class Stealth:
    def __init__(self, spec: LaunchSpec) -> None:
        options = spec.options
        self._identity = spec.identity
        self._headed = bool(options.headed)
        self._stealthy = options.stealth is not False
        is_shell = is_headless_shell(spec.binary)
        self._no_display = self._stealthy and not self._headed and sys.platform == "linux" and not is_shell
        overridden = self._stealthy and not self._headed and not self._no_display
        self._version = _version_of(path_to_run(spec.binary)) if overridden else None

    @property
    def flags(self) -> list[str]:
        identity = self._identity
        width, height = identity.screen_width, identity.screen_height
        flags = [f"--lang={identity.locale}", f"--accept-lang={','.join(identity.languages)}"]
        flags += ["--test-type"]  # No bar about unusual flags, which would take its height from the page.
        if self._no_display:
            flags += [*_NO_DISPLAY, f"--ozone-override-screen-size={width},{height}"]
        elif not self._headed:
            flags += ["--headless", f"--screen-info={{{width}x{height}}}"]
        if self._stealthy:
            flags += ["--disable-blink-features=AutomationControlled"]  # The pipe alone sets navigator.webdriver.
            flags += [] if self._headed else [_MOUSE]
        return [*flags, f"--user-agent={_user_agent(self._version)}"] if self._version else flags

    @property
    def environment(self) -> dict[str, str]:
        return {**os.environ, "TZ": self._identity.timezone, "LANGUAGE": self._identity.locale.replace("-", "_")}

    def prepare(self, session: "CdpSession") -> None:
        identity = self._identity
        if identity.locale != "en-US":  # The flag works only where that language's pack is installed.
            session.post("Emulation.setLocaleOverride", locale=identity.locale)
        if self._headed and self._stealthy:
            screen = {"screenWidth": identity.screen_width, "screenHeight": identity.screen_height}
            session.post(
                "Emulation.setDeviceMetricsOverride", width=0, height=0, deviceScaleFactor=0, mobile=False, **screen
            )
        if self._version:  # The flag alone blanks the detailed client hints.
            agent = _user_agent(self._version)
            session.post("Emulation.setUserAgentOverride", userAgent=agent, userAgentMetadata=_hints(self._version))


def _version_of(binary: str) -> str | None:
    try:
        told = subprocess.run([binary, "--version"], capture_output=True, text=True, timeout=_VERSION_SECONDS).stdout
    except (OSError, subprocess.TimeoutExpired):  # The launch will say what is wrong with it.
        return None
    found = re.search(r"\d+(\.\d+){3}", told)
    return found and found[0]


def _user_agent(version: str) -> str:
    system = "Macintosh; Intel Mac OS X 10_15_7" if sys.platform == "darwin" else "X11; Linux x86_64"
    major = version.partition(".")[0]
    return f"Mozilla/5.0 ({system}) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/{major}.0.0.0 Safari/537.36"


def _hints(version: str) -> "Message":
    """Chromium derives a made-up brand, and its place in the list, from the major version."""
    major = int(version.partition(".")[0])
    first, second = (_GREASE_MARKS[(major + step) % len(_GREASE_MARKS)] for step in (0, 1))
    brands = [(f"Not{first}A{second}Brand", f"{_GREASE_VERSIONS[major % 3]}.0.0.0"), ("Chromium", version)]
    brands = brands[::-1] if major % 2 else brands
    return {
        "brands": [{"brand": name, "version": full.partition(".")[0]} for name, full in brands],
        "fullVersionList": [{"brand": name, "version": full} for name, full in brands],
        "fullVersion": version,
        "platform": "macOS" if sys.platform == "darwin" else "Linux",
        "platformVersion": platform.mac_ver()[0],
        "architecture": "arm" if platform.machine() in ("arm64", "aarch64") else "x86",
        "bitness": "64",
        "model": "",
        "mobile": False,
    }
