"""Processes named by pid and start time, so that a reused pid is never mistaken or signalled."""

import contextlib
import functools
import os
import signal
import time
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # Most commands look at no process, and it is slow to load.
    import psutil

_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")


@functools.cache
def boot_id() -> str:
    if _BOOT_ID.exists():
        return _BOOT_ID.read_text().strip()
    import psutil

    return f"{psutil.boot_time():.0f}"


def _start_time(pid: int) -> str | None:
    import psutil

    try:
        process = psutil.Process(pid)
        if process.status() == psutil.STATUS_ZOMBIE:
            return None
        if psutil.LINUX:  # There the wall-clock start time moves whenever the clock is set.
            return f"{boot_id()}+{process.create_time() - psutil.boot_time():.2f}"
        return f"{process.create_time():.3f}"
    except psutil.Error:
        return None


@dataclass(frozen=True)
class ProcessId:
    pid: int
    started: str | None

    @classmethod
    def of(cls, pid: int) -> "ProcessId":
        return cls(pid, _start_time(pid))

    @property
    def alive(self) -> bool:
        return self.started is not None and _start_time(self.pid) == self.started

    def send(self, number: signal.Signals) -> None:
        if self.alive:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def wait(self, seconds: float) -> bool:
        """Return whether it has ended."""
        deadline = time.monotonic() + seconds
        while self.alive:
            if time.monotonic() >= deadline:
                return False
            time.sleep(0.005)
        return True

    def tree(self) -> list["psutil.Process"]:
        import psutil

        with contextlib.suppress(psutil.Error):
            if self.alive:
                root = psutil.Process(self.pid)
                return [root, *root.children(recursive=True)]
        return []

    def kill_tree(self) -> None:
        members = [ProcessId.of(process.pid) for process in self.tree()]
        for member in members:
            member.send(signal.SIGKILL)
        for member in members:
            member.wait(2)

    def tree_memory_mb(self) -> int:
        """Proportional set size where the system reports it, so that shared pages count once."""
        import psutil

        total = 0
        for process in self.tree():
            with contextlib.suppress(psutil.Error):
                memory = process.memory_full_info()
                total += getattr(memory, "pss", memory.uss)
        return round(total / 2**20)
