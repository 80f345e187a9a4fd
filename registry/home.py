"""The state root and the names inside it."""

import os
import re
from pathlib import Path

from registry.errors import Usage

KEY_VARIABLE = "CLOAKCTL_KEY_FILE"
NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")


def check_name(name: str, kind: str = "profile") -> str:
    if not NAME.fullmatch(name):
        raise Usage(
            f"{name[:80]!r} is not a valid {kind} name.",
            "Use 1 to 64 letters, digits, '_' or '-', starting with a letter or digit.",
        )
    return name


def key_path() -> Path:
    """Where this process's environment says that the vaults' key is. The file may not exist."""
    if named := os.environ.get(KEY_VARIABLE):
        return Path(os.path.abspath(os.path.expanduser(named)))
    credentials = os.environ.get("CREDENTIALS_DIRECTORY")
    if credentials and os.path.lexists(path := Path(credentials, "cloakctl-key")):
        return path.absolute()
    config = os.environ.get("XDG_CONFIG_HOME", "")
    return Path(config if os.path.isabs(config) else os.path.expanduser("~/.config"), "cloakctl", "key")


class Home:
    """`CLOAKCTL_HOME`. Nothing is created until something is stored."""

    def __init__(self, root: str | os.PathLike[str] | None = None) -> None:
        chosen = root or os.environ.get("CLOAKCTL_HOME") or "~/.cloakctl"
        self.root = Path(os.path.abspath(os.path.expanduser(chosen)))

    def folder(self, *parts: str) -> Path:
        """Create and return a folder that only this user can enter."""
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        found = self.root.stat()
        # A sticky folder such as /tmp is shared on purpose; the folders inside are private all the same.
        if found.st_mode & 0o077 and not found.st_mode & 0o1000 and found.st_uid == os.geteuid():
            self.root.chmod(0o700)
        path = self.root
        for part in parts:
            path /= part
            path.mkdir(mode=0o700, exist_ok=True)
        return path
