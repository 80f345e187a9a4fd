"""What every engine's launcher provides."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

from keeper.base.guard import GuardedProcess
from keeper.base.spec import LaunchSpec
from keeper.engines.store_files import StoreFiles
from registry.hints import Hint, command
from registry.merge import StoreState

if TYPE_CHECKING:
    from keeper.drivers.base import Driver
    from keeper.drivers.login_hooks import LoginHooks
    from registry.journal import LastChanges


class Launch(ABC):
    """One run of a browser. Making it starts the process."""

    store = StoreState()  # The browser's own on-disk login store, as it was just before this run.
    store_files: StoreFiles | None = None
    process: GuardedProcess
    login_hooks: "LoginHooks"  # Set by `connect`.

    def __init__(self, spec: LaunchSpec) -> None:
        self.spec = spec

    @abstractmethod
    async def connect(self) -> "Driver": ...

    @property
    def pid(self) -> int | None:
        return self.process.pid

    def is_surely_running(self) -> bool:
        """If it can tell without asking the browser, each call saves a round trip."""
        return False

    async def exit_status(self, seconds: float) -> int | None:
        return await self.process.exit_status(seconds)

    def has_stored(self, changes: "LastChanges") -> bool:
        """After a good exit: whether its own store got these changes."""
        return True

    def stderr_tail(self) -> str:
        return self.process.stderr_tail()

    def launch_hint(self) -> str:
        return Hint(
            "Run ",
            command("doctor"),
            ". Choose another binary with `--browser PATH`, or allow more time with --timeout.",
        )

    def close(self) -> None:
        """End and reap everything that it started. Safe to repeat."""
        self.process.kill()
