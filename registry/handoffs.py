"""A profile's live-view links. They are on disk, so that a handoff and its pause outlive the keeper."""

import time
from dataclasses import asdict, dataclass, field

from registry.errors import BadFormat, Paused
from registry.files import read_json, valid_fields, write_json
from registry.hints import Hint, command
from registry.profiles import Profile

FORMAT = 1
_KEPT_LINKS = 20
_KEPT_SECONDS = 86400  # For how long an ended link still says how it ended.


@dataclass
class SavedLink:
    token: str = ""
    expires: float = 0
    view_only: bool = False
    standby: bool = False
    pauses: bool = False
    owner: str | None = None
    tab: str | None = None
    note: str | None = None
    until_text: str | None = None
    until_url: str | None = None
    exact_path: bool = False  # It began below the path of `until_url`, so only that very path ends it.
    public_url: str | None = None
    port: int | None = None
    requests: list[str] = field(default_factory=list)  # A digest of each request that began or joined it.
    ended: str | None = None
    ended_at: float = 0
    page_url: str | None = None
    reported: bool = False

    def holds_back(self, owner: str | None) -> bool:
        is_live = not self.ended and time.time() < self.expires
        return is_live and self.pauses and (self.owner is None or owner != self.owner)


def paused(profile: str, *, can_force: bool = False) -> Paused:
    others = "end it with --done" + ", or add --force to this command" * can_force
    return Paused(
        "A person has the browser, so nothing was done.",
        Hint("Wait for them with ", command("handoff", profile=profile).with_flags(wait=True), f", or {others}."),
    )


class SavedLinks:
    """Only the keeper writes it. It holds no login, so a damaged one reads as empty."""

    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self._path = profile.path / "handoff.json"
        try:
            saved = read_json(self._path, FORMAT)
        except (OSError, BadFormat):
            saved = {}
        port, links = saved.get("port"), saved.get("links")
        read = [SavedLink(**valid_fields(SavedLink, link)) for link in links] if isinstance(links, list) else []
        self.links = [link for link in read if link.token and time.time() < link.expires + _KEPT_SECONDS]
        self.port = port if self.links and isinstance(port, int) and 0 < port < 1 << 16 else 0  # The bridge's.
        self._written: object = self._document()

    def _document(self) -> dict[str, object]:
        return {"format": FORMAT, "port": self.port, "links": [asdict(link) for link in self.links]}

    def holds_back(self, owner: str | None) -> bool:
        return any(link.holds_back(owner) for link in self.links) and self._profile.is_open()

    def save(self) -> None:
        dropped = [link for link in self.links if link.ended][:-_KEPT_LINKS]
        self.links = [link for link in self.links if link not in dropped]
        if self.links and (document := self._document()) != self._written:
            write_json(self._path, document, durable=False)
            self._written = document
