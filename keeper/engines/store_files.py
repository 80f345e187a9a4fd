"""The files in which a browser keeps the login."""

import contextlib
import zlib
from dataclasses import dataclass
from pathlib import Path

from registry.merge import StoreState

_CHECKED_BYTES = 64 << 20  # Past this, it is quicker to check each origin as it is used.


@dataclass(frozen=True)
class StoreFiles:
    name: str
    folder: Path
    # Glob patterns.
    cookies: tuple[str, ...]
    storage: tuple[str, ...]
    storage_indexes: tuple[str, ...] = ()  # They hold no items, but the items are lost without them.

    def written_at(self, patterns: tuple[str, ...]) -> float:
        with contextlib.suppress(OSError):
            return max((path.stat().st_mtime for path in self._files(patterns)), default=0)
        return 0

    def storage_checksum(self) -> int | None:
        files, checksum = self._files(self.storage + self.storage_indexes), 0
        with contextlib.suppress(OSError):
            if files and sum(path.stat().st_size for path in files) <= _CHECKED_BYTES:
                for path in files:
                    checksum = zlib.crc32(path.name.encode() + path.read_bytes(), checksum)
                return checksum
        return None

    def state(self) -> StoreState:
        """Call it before the browser starts, which rewrites them."""
        written = self.written_at(self.cookies), self.written_at(self.storage)
        keeper_died = None
        with contextlib.suppress(OSError):
            stamp = self.death_marker.stat()
            keeper_died = stamp.st_mtime if stamp.st_size else None
            self.death_marker.unlink()
        return StoreState(self.name, *written, self.storage_checksum(), keeper_died)

    @property
    def death_marker(self) -> Path:
        """It is made empty once the browser has the login, and the guard writes it if the keeper then dies."""
        return self.folder / "cloakctl-keeper-died"

    def _files(self, patterns: tuple[str, ...]) -> list[Path]:
        return sorted(path for pattern in patterns for path in self.folder.glob(pattern))
