"""The requests that wait for a person. Each is sent or aborted exactly once."""

import asyncio
import contextlib
import os
import socket
import time
from dataclasses import dataclass, field

from cloakctl.contract.declare import Result
from cloakctl.notifications.message import Message, quoted
from cloakctl.notifications.outbox import notify
from keeper.base.signals import Signal, background
from keeper.drivers.features import PausedRequest
from registry.approvals import Approval, ApprovalStore
from registry.files import write_bytes
from registry.profiles import timestamp

GIVEN_UP = "The page gave the request up."
_CHECK_SECONDS = 0.5
_REMEMBERED = 200


def endpoint(request: PausedRequest) -> tuple[str, str]:
    return request.method, request.url.partition("?")[0]


@dataclass(eq=False)
class HeldRequest:
    request: PausedRequest
    approval: Approval
    is_claimed: bool = False  # Its approval is being carried out.
    answer: "asyncio.Future[int | None] | None" = None
    outcome: "asyncio.Task[Result] | None" = field(default=None, repr=False)

    @property
    def is_waiting(self) -> bool:
        return not self.approval.decision


class HeldRequests:
    def __init__(self, store: ApprovalStore) -> None:
        self.changed = Signal()
        self._store = store
        self._known: dict[str, HeldRequest] = {}
        store.expire_leftovers()

    @property
    def waiting(self) -> list[HeldRequest]:
        return [held for held in self._known.values() if held.is_waiting]

    def find(self, approval_id: str) -> HeldRequest | None:
        return self._known.get(approval_id)

    def add(self, request: PausedRequest, approval: Approval, seconds: float) -> HeldRequest:
        """Raises `OSError` if it cannot be stored, since nobody could then approve it."""
        approval.id, approval.keeper_pid = os.urandom(5).hex(), os.getpid()
        approval.created, approval.expires = time.time(), time.time() + seconds
        self._store.save(approval)
        for old in [key for key, each in self._known.items() if not each.is_waiting][:-_REMEMBERED]:
            del self._known[old]
        self._known[approval.id] = held = HeldRequest(request, approval)
        background(self._expire(held))
        return held

    async def _expire(self, held: HeldRequest) -> None:
        while not await self.changed.until(lambda: not held.is_waiting, _CHECK_SECONDS):
            if time.time() >= held.approval.expires:
                self.drop(held, "expired", "Nobody decided in time.")
            elif not held.is_claimed and not await held.request.is_waiting():
                self.drop(held, "expired", GIVEN_UP)

    def drop(self, held: HeldRequest, decision: str, reason: str | None, owner: str | None = None) -> None:
        if held.is_waiting and not held.is_claimed:
            held.request.abort()
            self._decide(held, decision, reason, owner)

    async def send(self, held: HeldRequest, reason: str | None, owner: str | None) -> None:
        if time.time() >= held.approval.expires:
            self.drop(held, "expired", "Nobody decided in time.")
        if not held.is_waiting or held.is_claimed:
            return
        held.is_claimed = True
        # Stored first: after a crash, a request that went out must not read as expired.
        with contextlib.suppress(OSError):
            self._store.save(Approval(**{**vars(held.approval), "decision": "approved"}))
        held.answer = await held.request.send()
        self._decide(held, *(("approved", reason) if held.answer else ("expired", GIVEN_UP)), owner)

    def _decide(self, held: HeldRequest, decision: str, reason: str | None, owner: str | None) -> None:
        held.approval.decision, held.approval.reason = decision, reason
        self._store.record_decision(held.approval, owner)
        self.changed.fire()

    def add_screenshot(self, held: HeldRequest, image: bytes) -> None:
        if held.is_waiting:
            with contextlib.suppress(OSError):
                write_bytes(self._store.screenshot_path(held.approval.id), image, durable=False)

    def announce(self, held: HeldRequest) -> None:
        """The fields stay out of it: a chat service is no place for them."""
        approval, profile = held.approval, self._store.profile
        request = quoted(f"{approval.method} {approval.url}")
        lines = (
            f"Profile {profile.name} on {socket.gethostname()} wants to send {request}.",
            *([f"Cause: {quoted(approval.cause)}"] if approval.cause else []),
            f"It expires at {timestamp(approval.expires)}. See it with: cloakctl approvals list",
            f"Then: cloakctl approvals approve {approval.id}",
            f"Or: cloakctl approvals deny {approval.id}",
        )
        message = Message("approval", f"cloakctl: {profile.name} needs an approval", "\n".join(lines))
        background(asyncio.to_thread(notify, profile.home, message))
