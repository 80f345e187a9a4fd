"""A profile's folder: its remembered options, and the state that outlives its keeper."""

import contextlib
import os
import time
from dataclasses import asdict, dataclass, field
from typing import Any

from registry.errors import BadFormat, Exists, NoProfile, NotOpen
from registry.files import BoundedLog, read_json, remove_tree, write_json
from registry.home import NAME, Home, check_name

FORMAT = 1


def timestamp(seconds: float | None = None) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


@dataclass
class SavedTab:
    id: str
    url: str = "about:blank"
    title: str = ""
    group: str | None = None
    owner: str | None = None
    ttl: float | None = None
    expires: float | None = None
    target: str | None = None  # The browser's id for the page that last showed it.


@dataclass
class SessionState:
    """`open` stays true through crashes and sleep; only `close` clears it."""

    open: bool = False
    stopped_for: str | None = None  # Why an open profile's keeper left on purpose: idle, upgrade or options.
    next_ref: int = 1
    tabs: list[SavedTab] = field(default_factory=list)
    active: str | None = None
    last_tabs: dict[str, str] = field(default_factory=dict)


class Profile:
    def __init__(self, home: Home, name: str) -> None:
        self.home = home
        self.name = check_name(name)
        self.path = home.root / "profiles" / name
        self.audit_log = BoundedLog(self.path / "audit.jsonl")

    @property
    def exists(self) -> bool:
        return (self.path / "profile.json").exists()

    def require(self) -> "Profile":
        if not self.exists:
            raise NoProfile(
                f"There is no profile named {self.name!r}.", f"Create it with `cloakctl open {self.name} --create`."
            )
        return self

    def not_open(self) -> NotOpen:
        return NotOpen(f"Profile {self.name!r} is not open.", f"Run `cloakctl open {self.name}`.")

    def create(self) -> bool:
        """Return whether this call made it."""
        self.home.folder("profiles", self.name)
        record = {"format": FORMAT, "created": timestamp(), "options": {}}
        try:
            write_json(self.path / "profile.json", record, overwrite=False)
        except Exists:
            return False
        return True

    def remove(self) -> None:
        """Call with the keeper's lock held. The rename makes a half-finished removal invisible."""
        doomed = self.path.with_name(f".removed-{os.urandom(6).hex()}")
        self.path.rename(doomed)
        remove_tree(doomed)

    def record(self) -> dict[str, Any]:
        return read_json(self.require().path / "profile.json", FORMAT)

    def options(self) -> dict[str, Any]:
        return dict(self.record()["options"])

    def remember(self, options: dict[str, Any]) -> None:
        """Call with the keeper's lock held."""
        record = self.record()
        if record["options"] != options:
            write_json(self.path / "profile.json", {**record, "options": options})

    def last_used(self) -> str | None:
        with contextlib.suppress(OSError):
            return timestamp(self.audit_log.path.stat().st_mtime)
        return None

    def state(self) -> SessionState:
        try:
            saved = read_json(self.path / "state.json", FORMAT)
        except (FileNotFoundError, BadFormat):  # It holds no login, so it must never keep one from opening.
            return SessionState()
        del saved["format"]
        return SessionState(**{**saved, "tabs": [SavedTab(**tab) for tab in saved["tabs"]]})

    def save_state(self, state: SessionState) -> None:
        write_json(self.path / "state.json", {"format": FORMAT, **asdict(state)}, durable=False)

    def mark_closed(self) -> None:
        """Call with the keeper's lock held. An ephemeral profile ends here."""
        if self.options().get("ephemeral"):
            self.remove()
            return
        try:
            self.save_state(SessionState(next_ref=self.state().next_ref))
        except OSError:  # A full disk must not keep a profile open, and no state at all also reads as closed.
            (self.path / "state.json").unlink(missing_ok=True)


def all_profiles(home: Home) -> list[Profile]:
    folders = sorted(home.root.glob("profiles/*/profile.json"))
    return [Profile(home, path.parent.name) for path in folders if NAME.fullmatch(path.parent.name)]
