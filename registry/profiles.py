"""A profile's folder: its remembered options, and the state that outlives its keeper."""

import contextlib
import os
import time
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

from registry.errors import BadFormat, Exists, NoProfile, NotOpen
from registry.files import BoundedLog, NewerFormat, joined, read_json, remove_tree, set_aside, valid_fields, write_json
from registry.hints import Hint, command
from registry.home import NAME, Home, check_name

FORMAT = 1
_UNISSUED_REF = 1_000_000  # Where refs go on if their counter is lost: an old one must not name a new element.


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
        self.path = joined(home.root, "profiles", name)
        self.audit_log = BoundedLog(joined(self.path, "audit.jsonl"))
        self.notices: list[str] = []  # Of files that this process has had to mend.

    @property
    def exists(self) -> bool:
        return (self.path / "profile.json").exists()

    @property
    def opened_by_schedule(self) -> Path:
        """This file exists from when a scheduled run opens the profile until anyone else opens or uses it."""
        return joined(self.home.root, "runtime", "schedules", f"{self.name}.opened")

    def require(self) -> "Profile":
        if not self.exists:
            raise NoProfile(
                f"There is no profile named {self.name!r}.",
                Hint("Create it with ", command("open", profile=self.name).with_flags(create=True), "."),
            )
        return self

    def not_open(self) -> NotOpen:
        return NotOpen(f"Profile {self.name!r} is not open.", Hint("Run ", command("open", profile=self.name), "."))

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
        path = self.require().path / "profile.json"
        try:
            record = read_json(path, FORMAT)
        except NewerFormat:
            raise
        except BadFormat:
            record = {}
        if not isinstance(record.get("options"), dict) or "created" not in record:
            # It is never mended unasked: the profile would then go out without its proxy or its network policy.
            raise BadFormat(
                f"{path} is damaged, and the options of `open` with it.",
                Hint(
                    "Run ",
                    command("close", profile=self.name),
                    command("doctor").with_flags(fix=True),
                    ", and give `open` its options again. The login stays.",
                ),
            )
        return record

    def forget_options(self) -> None:
        """For a damaged record. Call with the keeper's lock held."""
        set_aside(self.path / "profile.json")
        write_json(self.path / "profile.json", {"format": FORMAT, "created": timestamp(), "options": {}})
        self.mark_closed()  # Or the next page verb would start it without them.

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
        """It holds no login, so damage must never keep one from opening. Raises `NewerFormat`."""
        return self._read_state()[0]

    def _read_state(self) -> tuple[SessionState, bool]:
        """All that can be read of it, and whether that is the whole."""
        try:
            saved = read_json(self.path / "state.json", FORMAT)
        except FileNotFoundError:
            return SessionState(), True
        except NewerFormat:
            raise
        except BadFormat:
            saved = {}
        good = valid_fields(SessionState, saved)
        tabs = [valid_fields(SavedTab, tab) for tab in good.get("tabs", ())]
        whole = len(good) == len(fields(SessionState)) and tabs == good["tabs"] and all("id" in tab for tab in tabs)
        good["tabs"] = [SavedTab(**tab) for tab in tabs if "id" in tab]
        return SessionState(**{"next_ref": _UNISSUED_REF, **good}), whole

    def mend_state(self) -> None:
        """Call with the keeper's lock held."""
        state, whole = self._read_state()
        if not whole:
            self.report_damage("state.json", "Tabs that could not be read are gone; the login is not in that file.")
            self.save_state(state)

    def report_damage(self, name: str, consequence: str) -> None:
        copy = set_aside(self.path / name)
        self.notices.append(f"{name} was damaged, and is kept as {copy}. {consequence}")

    def save_state(self, state: SessionState) -> None:
        with contextlib.suppress(NewerFormat):
            self._read_state()
            write_json(self.path / "state.json", {"format": FORMAT, **asdict(state)}, durable=False)

    def is_open(self) -> bool:
        """To this release, which cannot open what a newer one has stored."""
        with contextlib.suppress(NewerFormat):
            return self.state().open
        return False

    def mark_closed(self) -> None:
        """Call with the keeper's lock held. An ephemeral profile ends here."""
        with contextlib.suppress(BadFormat):
            if self.options().get("ephemeral"):
                self.remove()
                return
        with contextlib.suppress(NewerFormat):
            state, whole = self._read_state()
            try:
                if not whole and state.open:
                    set_aside(self.path / "state.json")
                if whole or state.open:  # Else it is left for the next `open` to set aside, and to tell of.
                    self.save_state(SessionState(next_ref=state.next_ref))
            except OSError:  # A full disk must not keep a profile open, and no state at all also reads as closed.
                (self.path / "state.json").unlink(missing_ok=True)


def all_profiles(home: Home) -> list[Profile]:
    folders = sorted(home.root.glob("profiles/*/profile.json"))
    return [Profile(home, path.parent.name) for path in folders if NAME.fullmatch(path.parent.name)]
