"""The requests that a profile has held for a person. Only its keeper writes them, and anyone can read without it."""

import contextlib
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from registry import audit
from registry.errors import BadFormat
from registry.files import read_json, valid_fields, write_json
from registry.locks import KeeperLock
from registry.profiles import Profile, timestamp

FORMAT = 1
ID = re.compile(r"[0-9a-f]{10}")
KEEPER_ENDED = "The browser stopped while it waited."
_KEPT = 200


@dataclass
class Approval:
    """Its secrets are already masked."""

    id: str = ""
    method: str = ""
    url: str = ""
    fields: list[dict[str, str]] = field(default_factory=list)
    truncated: bool = False  # `fields` does not show the whole body.
    cause: str | None = None
    owner: str | None = None
    tab: str | None = None
    page: str | None = None
    created: float = 0
    expires: float = 0
    keeper_pid: int = 0
    decision: str | None = None  # approved, denied or expired.
    reason: str | None = None


class ApprovalStore:
    def __init__(self, profile: Profile) -> None:
        self.profile = profile
        self._folder = profile.path / "approvals"

    def screenshot_path(self, approval_id: str) -> Path:
        return self._folder / f"{approval_id}.jpg"

    def _path(self, approval_id: str, is_waiting: bool) -> Path:
        """Two names, so that a listing reads only those that wait."""
        return self._folder / f"{approval_id}.{'waiting' if is_waiting else 'decided'}.json"

    def save(self, approval: Approval) -> None:
        self._folder.mkdir(mode=0o700, exist_ok=True)
        write_json(
            self._path(approval.id, not approval.decision), {"format": FORMAT, **asdict(approval)}, durable=False
        )

    def record_decision(self, approval: Approval, owner: str | None = None) -> None:
        """It never raises: a full disk must not undo a decision."""
        code = None if approval.decision == "approved" else approval.decision
        line = f"approval {approval.id} {approval.decision}: {approval.method} {approval.url.partition('?')[0][:200]}"
        audit.record_command(self.profile, line, int(bool(code)), 0, code=code, owner=owner, reason=approval.reason)
        with contextlib.suppress(OSError):
            self.save(approval)
        with contextlib.suppress(OSError):
            self._path(approval.id, True).unlink(missing_ok=True)
            self.screenshot_path(approval.id).unlink(missing_ok=True)
            if len(decided := list(self._folder.glob("*.decided.json"))) > _KEPT:
                min(decided, key=lambda path: path.stat().st_mtime).unlink()

    def _read(self, path: Path) -> Approval | None:
        """One whose keeper has gone reads as expired."""
        try:
            approval = Approval(**valid_fields(Approval, read_json(path, FORMAT)))
        except (OSError, BadFormat):
            return None
        if not approval.decision:
            holder = KeeperLock(self.profile).holder()
            if not holder or holder.keeper.pid != approval.keeper_pid:
                approval.decision, approval.reason = "expired", KEEPER_ENDED
        return approval if ID.fullmatch(approval.id) else None

    def _undecided(self) -> list[Approval]:
        return [found for path in self._folder.glob("*.waiting.json") if (found := self._read(path))]

    def find(self, approval_id: str) -> Approval | None:
        paths = (self._path(approval_id, is_waiting) for is_waiting in (False, True, False))  # It may be moving.
        return next(filter(None, map(self._read, paths)), None)

    def waiting(self) -> list[Approval]:
        return [approval for approval in self._undecided() if not approval.decision]

    def expire_leftovers(self) -> None:
        """For a keeper that is starting."""
        for approval in self._undecided():
            approval.decision, approval.reason = "expired", KEEPER_ENDED
            self.record_decision(approval)

    def document(self, approval: Approval) -> dict[str, Any]:
        shot = self.screenshot_path(approval.id)
        shown = ("method", "url", "fields", "truncated", "cause", "owner", "tab", "page")
        return {
            "id": approval.id,
            "profile": self.profile.name,
            **{name: getattr(approval, name) for name in shown},
            "screenshot": str(shot) if shot.exists() else None,
            "created": timestamp(approval.created),
            "expires": timestamp(approval.expires),
        }
