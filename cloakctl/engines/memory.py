"""How much RAM a new browser could really use."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

import psutil

from registry.errors import LowMemory, Usage
from registry.hints import Hint, command

# Per cgroup version: the mount below /sys/fs/cgroup, the limit, the usage, and the reclaimable part of the usage.
_V2 = ("", "memory.max", "memory.current", "inactive_file")
_V1 = ("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file")


def available_mb(root: Path = Path("/")) -> int:
    return min([psutil.virtual_memory().available, *_cgroup_headroom(root)]) >> 20


def _cgroup_headroom(root: Path) -> Iterator[int]:
    membership = root / "proc/self/cgroup"
    for line in membership.read_text().splitlines() if membership.exists() else ():
        _, controllers, group = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        mount, limit, usage, reclaimable = _V1 if controllers else _V2
        relative = Path(group.lstrip("/"))
        for level in (relative, *relative.parents):  # Any ancestor's limit binds too.
            folder = root / "sys/fs/cgroup" / mount / level
            with contextlib.suppress(OSError, ValueError):  # No such level here, or its limit is "max".
                stats = dict(row.split() for row in (folder / "memory.stat").read_text().splitlines())
                used = int((folder / usage).read_text()) - int(stats.get(reclaimable, 0))
                yield max(0, int((folder / limit).read_text()) - used)


def require_memory(default_floor_mb: int) -> None:
    setting = os.environ.get("CLOAKCTL_MIN_MEM_MB") or str(default_floor_mb)
    if not setting.isdecimal():
        raise Usage(f"CLOAKCTL_MIN_MEM_MB is {setting!r}.", "Set it to a whole number of megabytes, or 0 for no floor.")
    if int(setting) and (free := available_mb()) < int(setting):
        raise LowMemory(
            f"{free} MB of memory is free, and launching needs {setting} MB.",
            Hint("Close a profile (", command("status"), " lists them), or lower the floor with CLOAKCTL_MIN_MEM_MB."),
        )
