"""Judges each request of the browser, and each WebSocket at the egress proxy, by the profile's write policy."""

import asyncio
import contextlib
import time
import weakref
from collections.abc import Awaitable, Callable

from cloakctl.contract.browser.approvals import PolicyEnforcer
from cloakctl.contract.call import Call
from cloakctl.contract.declare import Result
from cloakctl.contract.secrets import Secrets
from cloakctl.contract.write_policy import Verdict, WritePolicy
from cloakctl.skills.outcomes import submits
from keeper.base.signals import background
from keeper.drivers.base import Driver, Page
from keeper.drivers.features import Interceptor, PausedRequest
from keeper.egress.checked import Check, EgressFilter
from keeper.page.masking import masked_screenshot
from keeper.policy import errors
from keeper.policy.calls import CallRunner
from keeper.policy.causes import Cause, Causes, is_telemetry
from keeper.policy.exemptions import is_from_person, is_from_sign_in
from keeper.policy.fields import shown_fields, shown_url
from keeper.policy.held import HeldRequest, HeldRequests, endpoint
from keeper.policy.sockets import PausedSocket, socket_url
from keeper.tabs.manager import TabManager
from registry import audit
from registry.approvals import KEEPER_ENDED, Approval, ApprovalStore
from registry.errors import CloakError, NotAllowed

MAX_WAITING = 50
_MAX_UNPROMPTED = 20  # Of those, so that what pages send by themselves leaves room for an action's.
_SCREENSHOT_SECONDS, _JPEG_QUALITY = 10.0, 70
_TOLD_AT_ONCE = 3
_REMEMBERED = 1000


class Enforcer(PolicyEnforcer, EgressFilter):
    def __init__(self, policy: WritePolicy, tabs: TabManager, secrets: Secrets) -> None:
        self._policy = policy
        self._profile = tabs.profile
        self._tabs = tabs
        self._secrets = secrets
        self._held = HeldRequests(ApprovalStore(tabs.profile))
        self._causes = Causes(tabs)
        self._runner = CallRunner(tabs, self._causes, self._held)
        self._interceptor: Interceptor | None = None
        self._cause_of: weakref.WeakKeyDictionary[HeldRequest, Cause] = weakref.WeakKeyDictionary()
        self._approved_until: dict[tuple[str, str], float] = {}  # By method and path.
        self._sockets: dict[str, PausedSocket] = {}  # The latest for each URL.
        self._seen: dict[tuple[str, ...], None] = {}  # What pages send by themselves is logged and announced once.
        self._untold: dict[tuple[str, str], str] = {}

    # The browser's start and end.

    async def attach(self, driver: Driver) -> None:
        """Call before any page loads: Chromium does not intercept for a document that is already there."""
        interceptor = driver.feature(Interceptor)
        await interceptor.start(self._on_request)
        self._interceptor = interceptor

    def detach(self) -> None:
        for held in self._held.waiting:
            self._held.drop(held, "expired", KEEPER_ENDED)

    @property
    def is_in_use(self) -> bool:
        return any(held in self._cause_of for held in self._held.waiting)

    def change(self, policy: WritePolicy) -> None:
        self._policy = policy
        self._approved_until.clear()
        for held in self._held.waiting:
            if (verdict := policy.judge(held.request.method, held.request.url)).action == "deny":
                self._held.drop(held, "denied", f"The policy changed to {verdict.reason}.")

    # The egress proxy.

    def connection_check(self) -> Check:
        """Chromium lets paused requests go when it drops our session, which it may do while the keeper lives.

        So the proxy passes on no byte until that session has answered a command that was sent after the byte came.
        """
        interceptor = self._interceptor

        async def check() -> bool:
            with contextlib.suppress(CloakError):
                if interceptor:
                    await interceptor.confirm()
                    return True
            return False

        return check

    async def admit_socket(self, host: str, port: int, is_secure: bool) -> Callable[[], bool] | None:
        url, policy = socket_url(host, port, is_secure), self._policy
        known = self._sockets.get(url)
        if known and (known.admits_next_try or any(held.request is known for held in self._held.waiting)):
            socket, verdict = known, known.add_try()
            for held in (held for held in self._held.waiting if held.request is known):
                for cause in self._causes.of(known):
                    cause.held += [held] * (held not in cause.held)
            self._held.changed.fire()
        else:
            self._sockets[url] = socket = PausedSocket(url)
            if len(self._sockets) > _REMEMBERED:
                del self._sockets[next(iter(self._sockets))]
            verdict = socket.add_try()
            self._on_request(socket)
        is_approved = socket is known or not verdict.done()

        def may_stay_open() -> bool:
            """Not once the handoff, the `--for` or the rule that let it through has ended."""
            action = self._policy.judge(socket.method, url).action
            if action == "allow" or (is_approved and (self._policy is policy or action == "ask")):
                return True
            return self._is_approved(socket) or (self._policy is policy and is_from_person(socket, self._tabs, None))

        return may_stay_open if await verdict else None

    # Judging.

    def _is_approved(self, request: PausedRequest) -> bool:
        return time.time() < self._approved_until.get(endpoint(request), 0)

    def _on_request(self, request: PausedRequest) -> None:
        try:
            verdict = self._policy.judge(request.method, request.url)
            if verdict.action == "allow" or self._is_exempt(request, verdict):
                request.resume()
            elif verdict.action == "deny":
                self._refuse(request, self._causes.of(request), verdict.reason)
            elif self._is_approved(request):
                self._audit("approved by --for", request, None)
                request.resume()
            else:
                self._hold(request, self._causes.of(request))
        except BaseException:
            request.abort()
            raise

    def _is_exempt(self, request: PausedRequest, verdict: Verdict) -> bool:
        if verdict.rule and verdict.action == "deny":
            return False
        tabs, causes = self._tabs, self._causes
        return is_from_person(request, tabs, causes) or is_from_sign_in(request, tabs, causes, self._secrets)

    def _is_new(self, kind: str, request: PausedRequest) -> bool:
        is_new = (key := (kind, *endpoint(request))) not in self._seen
        self._seen[key] = None
        if len(self._seen) > _REMEMBERED:
            del self._seen[next(iter(self._seen))]
        return is_new

    def _audit(self, what: str, request: PausedRequest, code: str | None, owner: str | None = None) -> None:
        line = f"request {what}: {errors.named(request.method, shown_url(request.url, self._secrets))}"
        audit.record_command(self._profile, line, int(bool(code)), 0, code=code, owner=owner)

    def _refuse(self, request: PausedRequest, causes: list[Cause], reason: str) -> None:
        request.abort()
        url = shown_url(request.url, self._secrets)
        for cause in causes:
            cause.refusal = cause.refusal or errors.refused(self._profile.name, request.method, url, reason)
        if self._is_new("refused", request) or causes:
            self._audit(
                f"refused ({reason})", request, NotAllowed.code, causes[0].call.caller.owner if causes else None
            )
            self._tell_later(request, causes, f"refused {errors.named(request.method, url)}")
        self._held.changed.fire()

    def _hold(self, request: PausedRequest, causes: list[Cause]) -> None:
        waiting = self._held.waiting
        if len(waiting) >= (MAX_WAITING if causes or request.is_document else _MAX_UNPROMPTED):
            self._refuse(request, causes, f"{len(waiting)} requests already wait for approval")
            return
        cause = causes[0] if causes else None
        page = request.page or next(iter(self._causes.pages_of(cause) if cause else ()), None)
        try:
            held = self._held.add(request, self._describe(request, cause, page), self._policy.expiry_seconds)
        except OSError as error:
            self._refuse(request, causes, f"its approval could not be stored: {error.strerror}")
            return
        for each in causes:
            each.held.append(held)
        if cause:
            self._cause_of[held] = cause
        if page and request.is_navigation:
            page.is_navigation_held = lambda: held.is_waiting
        if not is_telemetry(request):
            background(self._add_screenshot(held, cause, page))
            is_repeat = any(endpoint(other.request) == endpoint(request) for other in waiting if other.approval.cause)
            if not is_repeat and (self._is_new("announced", request) or cause or request.is_document):
                self._held.announce(held)
        named = errors.named(request.method, held.approval.url)
        self._tell_later(request, causes, f"holds {named} for approval {held.approval.id}")
        self._held.changed.fire()

    def _describe(self, request: PausedRequest, cause: Cause | None, page: Page | None) -> Approval:
        body, is_whole = request.body()
        fields, is_cut = shown_fields(request.headers.get("content-type", ""), body, self._secrets)
        page = page and (page.stands_in_for or page)
        entry = self._tabs.entry_of(page) if page else None
        step = cause.call.step if cause else None
        return Approval(
            method=request.method,
            url=shown_url(request.url, self._secrets),
            fields=fields,
            truncated=is_cut or not is_whole,
            cause=cause.call.command_line() + (f" (a step of {step.name})" if step else "") if cause else None,
            owner=cause.call.caller.owner if cause else None,
            tab=entry.id if entry else None,
            page=shown_url(page.main.url, self._secrets) if page else None,
        )

    async def _add_screenshot(self, held: HeldRequest, cause: Cause | None, page: Page | None) -> None:
        image = await self._screenshot(page.stands_in_for or page, cause.call if cause else None) if page else None
        if image := image or (cause.screenshot if cause else None):
            self._held.add_screenshot(held, image)

    async def _screenshot(self, page: Page, call: Call | None) -> bytes | None:
        """Masking takes a script, which a page that is navigating does not run."""

        def take() -> Awaitable[bytes]:
            return page.screenshot("jpeg", _JPEG_QUALITY, None)

        with contextlib.suppress(CloakError, TimeoutError):
            async with asyncio.timeout(_SCREENSHOT_SECONDS):
                if call and not page.main.loading_since and not page.dialog:
                    return await masked_screenshot(call, page, take)
                if self._secrets.is_empty and page.main.committed_at and not page.dialog:
                    return await take()
        return None

    # Calls.

    def _tell_later(self, request: PausedRequest, causes: list[Cause], what: str) -> None:
        if not any(cause.is_running for cause in causes) and len(self._untold) < _REMEMBERED:
            self._untold.setdefault(endpoint(request), what)

    def take_notice(self) -> str:
        """Of the requests that failed no call."""
        untold, self._untold = list(self._untold.values()), {}
        more = f", and {len(untold) - _TOLD_AT_ONCE} more" * (len(untold) > _TOLD_AT_ONCE)
        return f"The write policy {', '.join(untold[:_TOLD_AT_ONCE])}{more}." if untold else ""

    async def run(self, call: Call, deadline: asyncio.Timeout, invoke: Callable[[], Awaitable[Result]]) -> Result:
        cause = Cause(call)
        if self._policy.asks and call.verb.acts and submits(call.verb, call.args):
            for page in self._causes.pages_of(cause):  # Once a form is on its way, nothing can be masked.
                with contextlib.suppress(TimeoutError):
                    cause.screenshot = await asyncio.wait_for(self._screenshot(page, call), call.remaining() / 4)
        try:
            return await self._runner.run(cause, deadline, invoke)
        except CloakError as error:
            if notice := self.take_notice():  # It may well be why.
                error.details["notice"] = f"{error.details.get('notice', '')} {notice}".lstrip()
            raise

    # Decisions.

    async def approve(self, call: Call, approval_id: str, seconds: float | None) -> None:
        if (held := self._held.find(approval_id)) and held.is_waiting:
            await asyncio.shield(background(self._approve(held, seconds, call.caller.owner)))

    async def _approve(self, held: HeldRequest, seconds: float | None, owner: str | None) -> None:
        reason = f"The same method and path are approved for {seconds:g} s." if seconds else None
        await self._send(held, reason, owner)
        if seconds and held.approval.decision == "approved":
            self._approved_until[endpoint(held.request)] = time.time() + seconds
            for other in self._held.waiting:
                if endpoint(other.request) == endpoint(held.request):
                    await self._send(other, f"By the --for of {held.approval.id}.", owner)

    async def _send(self, held: HeldRequest, reason: str | None, owner: str | None) -> None:
        if not held.outcome:
            await self._runner.send(held, self._cause_of.pop(held, None), lambda: self._held.send(held, reason, owner))
        await self._held.changed.until(lambda: not held.is_waiting)

    def deny(self, call: Call, approval_id: str) -> None:
        if held := self._held.find(approval_id):
            self._held.drop(held, "denied", None, call.caller.owner)

    async def outcome(self, approval_id: str) -> Result | None:
        if not (held := self._held.find(approval_id)):
            return None
        await self._held.changed.until(lambda: not held.is_waiting)
        return await asyncio.shield(held.outcome) if held.outcome and held.approval.decision == "approved" else None
