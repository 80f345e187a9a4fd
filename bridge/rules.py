"""The commands that a guest may not send, or not as it wrote them. Beyond these, it is trusted as the user."""

import re

from bridge.interfaces import Message
from registry.compat import keep_released_names

_NEVER = {
    "Browser.crash": "it would end the profile's browser",
    "Browser.crashGpuProcess": "it would harm the profile's browser",
    "Target.sendMessageToTarget": "only flat sessions are offered",
    "Target.exposeDevToolsProtocol": "it would give a page the whole browser",
    "Target.setRemoteLocations": "it would go around the network policy",
    "Target.openDevTools": "it would open a browser page",
    "Tethering.bind": "it would open a port",
}
_LOADS_URL = ("Page.navigate", "Target.createTarget", "Network.loadNetworkResource", "Fetch.continueRequest")
_NEEDS_FLAT = ("Target.attachToTarget", "Target.setAutoAttach")
_WEB_URL = re.compile(r"(https?:|data:|blob:(https?:|null/)|about:(blank|srcdoc)([?#]|\Z)|\Z)", re.IGNORECASE)


def denial_reason(method: str, params: Message, allow_files: bool) -> str | None:
    if method in _NEVER:
        return f"{method} is refused: {_NEVER[method]}."
    if method in _NEEDS_FLAT and params.get("autoAttach", True) and params.get("flatten") is not True:
        return "Only flat sessions are offered: pass flatten: true."
    url = str(params.get("url", "")) if method in _LOADS_URL else ""
    if not _WEB_URL.match(url) and not (allow_files and url.lower().startswith("file:")):
        return "The profile's network policy refuses that URL's scheme."
    return None


def evades_write_policy(method: str, *, is_browser_session: bool) -> bool:
    """A page's interceptors come before the keeper's. Another on the whole browser may come after it, and rewrite."""
    return method == "Network.loadNetworkResource" or (is_browser_session and method == "Fetch.enable")


def sanitize(method: str, params: Message) -> Message:
    if method == "Target.createBrowserContext":
        # A proxy of its own would go around the network policy, and a context must not outlive its maker.
        return {**{key: value for key, value in params.items() if "proxy" not in key.lower()}, "disposeOnDetach": True}
    return params


keep_released_names(__name__)
