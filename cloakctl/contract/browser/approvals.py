"""A write policy in force, as the dispatcher and the verbs see it."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from cloakctl.contract.call import Call
from cloakctl.contract.declare import Result

if TYPE_CHECKING:  # Every command loads this module.
    import asyncio

    from cloakctl.contract.write_policy import WritePolicy


class PolicyEnforcer(ABC):
    @abstractmethod
    async def run(self, call: Call, deadline: "asyncio.Timeout", invoke: Callable[[], Awaitable[Result]]) -> Result:
        """Run a verb, which fails if a request of its own is held or refused. A step of a run waits for approval."""

    @abstractmethod
    def change(self, policy: "WritePolicy") -> None: ...

    @abstractmethod
    async def approve(self, call: Call, approval_id: str, seconds: float | None) -> None:
        """With `seconds`, the same method and path go through for so long. One that no longer waits is left alone."""

    @abstractmethod
    def deny(self, call: Call, approval_id: str) -> None: ...

    @abstractmethod
    async def outcome(self, approval_id: str) -> Result | None:
        """Wait for the decision. Returns what the request led to, if this keeper has sent it."""
