"""One file's change: worked out first, and made only if nothing of a person's would be lost."""

import codecs
import contextlib
import os
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cloakctl.agents.setup.configs import Config, Key, Unreadable
from cloakctl.agents.setup.desired import DesiredFile, Setting
from cloakctl.agents.setup.record import SetupRecord
from registry.files import write_bytes

MAX_CONFIG_BYTES = 64 << 20


class _NeedsForce(Exception):
    pass


@dataclass
class Change:
    wanted: DesiredFile
    ledger: SetupRecord
    remove: bool
    force: bool
    status: str = "unchanged"
    reason: str | None = None
    _before: bytes | None = None
    _after: bytes | None = None
    _notes: dict[Key, Any] = field(default_factory=dict)
    _replaced: dict[Key, str | None] = field(default_factory=dict)

    @property
    def pending(self) -> bool:
        return self.status in ("wrote", "updated", "removed")

    def plan(self) -> None:
        self._notes, self._replaced, self.reason = {}, {}, None
        try:
            self._before = self._read()
            self._after = self._changed()
        except _NeedsForce as error:
            self.status, self.reason = "needs_force", f"{error} --force {'removes' if self.remove else 'replaces'} it."
        except (Unreadable, OSError) as error:
            self._skip(error)
        else:
            made = "removed" if self.remove else "wrote" if self._before is None else "updated"
            self.status = "unchanged" if self._after == self._before else made

    def _skip(self, error: Exception) -> None:
        self.status, self.reason = "skipped", f"{error.strerror}." if isinstance(error, OSError) else str(error)

    def _read(self) -> bytes | None:
        path = self.wanted.path
        if not path.exists():
            return None
        if not path.is_file() or path.stat().st_size > MAX_CONFIG_BYTES:
            raise Unreadable(f"It is not a file of at most {MAX_CONFIG_BYTES >> 20} MiB.")
        return path.read_bytes()

    def _changed(self) -> bytes | None:
        before = self._before or b""
        try:
            text = before.decode("utf-8-sig").replace("\r\n", "\n")
        except UnicodeDecodeError:
            raise Unreadable("It is not UTF-8 text.") from None
        if self.wanted.settings:
            config = Config(text, self.wanted.path.suffix)
            for setting in self.wanted.settings:
                config.set(setting.key, self._value(setting, config.get(setting.key)))
            changed = config.text
        else:
            changed = self._value(Setting((), self.wanted.text), text or None)
        if changed is None or changed == text:
            return changed if changed is None else self._before
        mark = codecs.BOM_UTF8 * before.startswith(codecs.BOM_UTF8)
        return mark + (changed.replace("\n", "\r\n") if b"\r\n" in before else changed).encode()

    def _value(self, setting: Setting, present: Any) -> Any:
        """What the setting should become."""
        name = ".".join(setting.key) or "The file"
        if setting.in_list or setting.unlisted:
            return self._list(setting, name, present)
        ours = present in (None, setting.value) or self.ledger.is_ours(self.wanted.path, setting.key, present)
        if setting.over:
            return self._choice(setting, name, present, ours)
        if not (ours or self.force):
            raise _NeedsForce(f"{name} was written or edited by someone else.")
        value = self._notes[setting.key] = None if self.remove else setting.value
        return value

    def _list(self, setting: Setting, name: str, present: Any) -> Any:
        if not isinstance(present, list | None):
            raise Unreadable(f"{name} is not a list.")
        listed = setting.value in (present or [])
        if listed == (setting.in_list and not self.remove) or (setting.unlisted and self.remove):
            return present
        if setting.unlisted and not self.force:
            raise _NeedsForce(f"{name} holds {setting.value}.")
        others = [item for item in present or [] if item != setting.value]
        return (others or None) if listed else [*others, setting.value]

    def _choice(self, setting: Setting, name: str, present: Any, ours: bool) -> Any:
        """The earlier choice comes back on removal: with none, hermes picks a cloud browser if it has a key for one."""
        if self.remove:
            self._notes[setting.key] = self._replaced[setting.key] = None
            return self.ledger.replaced(self.wanted.path, setting.key) if ours and present else present
        if not (ours or self.force or present in setting.over):
            raise _NeedsForce(f"{name} is {str(present)[:80]!r}, which `--features skills,mcp` keeps.")
        if present != setting.value:
            self._replaced[setting.key] = present if isinstance(present, str) else None
        self._notes[setting.key] = setting.value
        return setting.value

    def make(self) -> None:
        self.plan()  # Again: the harness may have saved its file while we waited for a yes.
        try:
            if self.pending:
                self._write()
        except OSError as error:
            self._skip(error)
        if self.reason is None:
            for key, value in self._notes.items():
                self.ledger.note(self.wanted.path, key, value)
            for key, choice in self._replaced.items():
                self.ledger.note_replaced(self.wanted.path, key, choice)

    def _write(self) -> None:
        if self._after is None:
            self.wanted.path.unlink()
            shutil.rmtree(self.wanted.path.with_name("__pycache__"), ignore_errors=True)
            with contextlib.suppress(OSError):
                self.wanted.path.parent.rmdir()
            return
        real = Path(os.path.realpath(self.wanted.path))  # A dotfile manager's link stays a link.
        found = None if self._before is None else real.stat()
        if found and not found.st_mode & 0o200:
            raise PermissionError(0, "It is read-only")
        real.parent.mkdir(parents=True, exist_ok=True)
        write_bytes(real, self._after)
        if found:
            real.chmod(found.st_mode & 0o777)
            with contextlib.suppress(PermissionError):
                os.chown(real, found.st_uid, found.st_gid)
