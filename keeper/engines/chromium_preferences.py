"""What Chromium takes only from the profile's Preferences file, which it reads as it starts."""

from pathlib import Path
from typing import Any

import orjson

from registry.files import write_json

# No flag stops Chromium from asking Google about each password that is typed, or from offering to save it.
_FIRST = {"credentials_enable_service": False, "profile": {"password_manager_leak_detection": False}}
# It is behind the CACertificates policy. --ignore-certificate-errors-spki-list would not do: it accepts any chain that
# contains the CA's certificate, whoever signed the rest.
_ROOTS = "ca_certificates"


def prepare_preferences(path: Path, roots: list[str]) -> None:
    saved = path.read_bytes() if path.exists() else b""
    if saved and not roots and f'"{_ROOTS}"'.encode() not in saved:
        return
    try:
        preferences: dict[str, Any] = orjson.loads(saved)
    except orjson.JSONDecodeError:  # Chromium too would start afresh.
        preferences = dict(_FIRST)
    certificates = preferences.setdefault("certificates", {})
    certificates.pop(_ROOTS, None)
    certificates |= {_ROOTS: roots} if roots else {}
    path.parent.mkdir(exist_ok=True)
    write_json(path, preferences)
