"""What every engine's launcher provides."""

import importlib
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from cloakctl.contract.options import OpenOptions
from cloakctl.engines.catalog import Engine, engine_named
from cloakctl.engines.memory import require_memory
from keeper.base.guard import GuardedProcess
from keeper.engines.store_files import StoreFiles
from registry.identity import Identity, identity_of
from registry.merge import StoreState
from registry.profiles import Profile

if TYPE_CHECKING:
    from keeper.drivers.base import Driver
    from keeper.drivers.login_hooks import LoginHooks
    from registry.journal import LastChanges


@dataclass
class LaunchSpec:
    profile: Profile
    options: OpenOptions
    proxy_port: int
    own_ports: set[int] = field(default_factory=set)  # Loopback ports that no page may reach.

    def __post_init__(self) -> None:
        self.own_ports.add(self.proxy_port)

    @property
    def engine(self) -> Engine:
        assert self.options.engine
        return engine_named(self.options.engine)

    @property
    def binary(self) -> str:
        return self.engine.binary(self.profile.home, self.options.browser, "/")

    @property
    def identity(self) -> Identity:
        return identity_of(self.profile, self.options.locale, self.options.timezone)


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
        return "Run `cloakctl doctor`. Choose another binary with `--browser PATH`, or allow more time with --timeout."

    def close(self) -> None:
        """End and reap everything that it started. Safe to repeat."""
        self.process.kill()


def launch(spec: LaunchSpec) -> Launch:
    """The launcher is `start` in the module named after the engine, or in `remote`."""
    if not spec.options.endpoint:
        require_memory(spec.engine.min_memory_mb)
    module = "remote" if spec.options.endpoint else spec.engine.name
    started: Launch = importlib.import_module(f"keeper.engines.{module}").start(spec)
    return started
