"""A Chromium that someone else runs, reached at a CDP endpoint."""

import functools
import os
from dataclasses import replace
from urllib.parse import urlsplit

from cloakctl.contract.options import OpenOptions
from cloakctl.engines.catalog import CHROMIUM_OPTIONS, Engine, engine_named
from registry.errors import Usage

NOT_HELD_REMOTELY = {
    "networkPolicy": "Only URLs that you pass are checked; the remote browser reaches whatever its own machine can.",
    "loginJournal": "The login is the remote browser's: nothing is journalled, and nothing is restored into it.",
    "fileTransfer": "`download` and `upload` would use the remote disk. `fetch`, `screenshot` and `pdf` work.",
}
_LOCAL_ONLY = {"downloads", "uploads", "headed", "stealth", "locale", "passkeys", "policy"}


@functools.cache
def remote_engine() -> Engine:
    chromium = engine_named("chromium")
    return replace(chromium, name="remote", abilities=chromium.abilities - _LOCAL_ONLY - CHROMIUM_OPTIONS)


def shown_endpoint(endpoint: str) -> str:
    """Credentials may be in its user part, its path or its query."""
    parts = urlsplit(endpoint)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}" + "/***" * bool(parts.path.strip("/") or parts.query)


def with_endpoint(given: OpenOptions) -> OpenOptions:
    """The options, checked, with the endpoint that the environment supplies."""
    endpoint = os.environ.get("CLOAKCTL_CDP_URL") if given.endpoint is None else given.endpoint
    for header in given.endpoint_header or ():
        name, colon, _ = header.partition(":")
        if header and not (colon and name.replace("-", "").replace("_", "").isalnum() and _is_plain(header)):
            hint = "Write it like --endpoint-header 'Authorization: Bearer …', on one line."
            raise Usage("An --endpoint-header is not `Name: value`.", hint, field="endpoint_header")
    if endpoint is None:
        return given
    try:
        parts = urlsplit(endpoint.strip())
        valid = parts.scheme in ("ws", "wss", "http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or not _is_plain(endpoint.strip()):
        source = "CLOAKCTL_CDP_URL" if given.endpoint is None else "--endpoint"
        hint = "Give a ws(s):// or http(s):// CDP URL. For a local browser, leave it unset."
        raise Usage(f"{source} is {'not a CDP URL' if endpoint.strip() else 'empty'}.", hint, field="endpoint")
    local = {"browser", "browser_arg", "headed", "proxy", "locale", "timezone", "os"}.intersection(given.document())
    local |= {name for name in ("extension", "ca_cert", "header", "permission") if any(getattr(given, name) or ())}
    if local or given.engine not in (None, "chromium"):
        flag = "--" + min(local or {"engine"}).replace("_", "-")
        raise Usage(f"{flag} is for a browser that cloakctl starts, not a remote one.", f"Leave out {flag}.")
    return replace(given, endpoint=endpoint.strip())


def _is_plain(text: str) -> bool:
    return text.isascii() and text.isprintable()
