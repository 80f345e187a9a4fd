"""Gives hermes the CDP endpoint of a cloakctl profile."""

import json
import os
import shutil
import subprocess
import uuid
from typing import Any

from agent.browser_provider import BrowserProvider  # type: ignore[import-not-found]
from hermes_cli.config import read_raw_config  # type: ignore[import-not-found]

DEFAULT_PROFILE = "hermes"
_TIMEOUT_SECONDS = 90  # More than cloakctl's own deadline, whose error says more.


def _setting(name: str, default: str = "") -> str:
    """`browser.cloakctl_NAME` in hermes's config.yaml."""
    section = read_raw_config().get("browser")
    return str((section.get(f"cloakctl_{name}") if isinstance(section, dict) else None) or default)


def _command() -> str | None:
    return shutil.which(os.path.expanduser(_setting("bin", "cloakctl")))


def _cloakctl(*argv: str) -> dict[str, Any]:
    if not (command := _command()):
        raise ValueError("cloakctl was not found. Install it, or set browser.cloakctl_bin to its path.")
    try:
        done = subprocess.run(
            [command, "--json", *argv], stdin=subprocess.DEVNULL, capture_output=True, timeout=_TIMEOUT_SECONDS
        )
        document: dict[str, Any] = json.loads(done.stdout)
    except (OSError, ValueError, subprocess.TimeoutExpired) as error:
        raise RuntimeError(f"{command} gave no answer ({error}). Run `cloakctl doctor`.") from None
    if done.returncode:
        raise RuntimeError(f"cloakctl: {document.get('error')} {document.get('hint')}")
    return document


class CloakctlProvider(BrowserProvider):  # type: ignore[misc]
    @property
    def name(self) -> str:
        return "cloakctl"

    def is_available(self) -> bool:
        return _command() is not None

    def create_session(self, task_id: str) -> dict[str, object]:
        profile, engine = _setting("profile", DEFAULT_PROFILE), _setting("engine")
        _cloakctl("open", "--create", *([f"--engine={engine}"] if engine else []), "--", profile)
        attached = _cloakctl("attach", "--", profile)
        if attached["protocol"] != "cdp":
            raise ValueError(
                f"hermes needs CDP, which {attached['engine']} does not speak."
                " Set browser.cloakctl_profile to a profile on another engine."
            )
        # hermes makes a socket path of the name, so it is short and holds nothing of the task's id.
        session = f"cloakctl_{uuid.uuid4().hex[:8]}"
        return {
            "session_name": session,
            "bb_session_id": f"{profile}:{session}",
            "cdp_url": attached["wsEndpoint"],
            "features": {"cloakctl": True, "persistent": True},
        }

    def close_session(self, session_id: str) -> bool:
        """The browser stays up for the next task, and hermes's own client has already hung up or soon will."""
        return True

    def emergency_cleanup(self, session_id: str) -> None:
        """Nothing of hermes's is left behind: the browser belongs to its keeper."""

    def get_setup_schema(self) -> dict[str, Any]:
        return {
            "name": "cloakctl",
            "badge": "local",
            "tag": "A browser on this machine that stays signed in",
            "env_vars": [],
            "post_setup": "agent_browser",
        }
