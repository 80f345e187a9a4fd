"""A handoff: from the link being made, through the pause, to the login being journalled."""

import asyncio
import contextlib
import time
from collections import Counter
from collections.abc import Callable
from typing import Any

from bridge.listener import BridgeListener
from bridge.tokens import new_token
from cloakctl.contract.browser.sharing import HandoffRequest, Handoffs, has_arrived
from cloakctl.contract.call import Call
from cloakctl.contract.secrets import Secrets
from keeper.base.signals import Signal, background
from keeper.base.sockets import listen_on_loopback
from keeper.base.spec import LaunchSpec
from keeper.guests.live_view import LiveView
from keeper.guests.person.files import remove_uploads
from keeper.logins.capture import LoginManager
from keeper.supervisor import Supervisor
from keeper.tabs.manager import TabManager
from registry.compat import keep_released_names
from registry.errors import CloakError, Usage
from registry.handoffs import SavedLink, SavedLinks, paused
from registry.hints import ssh_tunnel
from registry.profiles import timestamp

DEFAULT_TTL = 900
_CHECK_SECONDS = 0.2
_PAGE_SECONDS = 3
_REPEAT_SECONDS = 120  # A `--wait` that comes this soon after the end was meant for it.
_NO_HANDOFF = {"active": False, "ended": None}


class HandoffManager(Handoffs):
    def __init__(
        self,
        supervisor: Supervisor,
        tabs: TabManager,
        logins: LoginManager,
        listener: BridgeListener,
        saved: SavedLinks,
        spec: LaunchSpec,
        secrets: Secrets,
    ) -> None:
        self._supervisor = supervisor
        self._tabs = tabs
        self._logins = logins
        self._listener = listener
        self._saved = saved
        self._spec = spec
        self._secrets = secrets
        self._views: dict[bool, LiveView] = {}  # By `view_only`: there is at most one link of each kind.
        self._audience: Counter[str] = Counter()
        self._ports: dict[int, Callable[[], object]] = {}  # How to close each that was asked for.
        self._changed = Signal()
        self._ending = asyncio.Lock()
        self._last_change = 0.0  # When a call last changed something.
        self._is_stopping = False

    # The keeper's start and end.

    def restore(self) -> None:
        """Call before the profile is marked as open."""
        profile, tokens = self._tabs.profile, self._listener.tokens
        remove_uploads(profile)
        self._saved.port = self._listener.port
        for link in self._saved.links:
            if link.public_url:
                tokens.public_urls[link.token] = link.public_url
            if not link.ended and (time.time() > link.expires or not profile.is_open()):
                link.ended, link.ended_at = "expired" if profile.is_open() else "closed", time.time()
                link.reported = not profile.is_open()
            if link.ended:
                tokens.ended_links[link.token] = link.ended
                continue
            with contextlib.suppress(Usage):  # The next `handoff` says so.
                self._listen_on(link.port)
            self._open(link).note_restart("cloakctl stopped, and has restarted the browser.")
        self._save_quietly()

    async def stop(self, *, for_good: bool) -> None:
        """Unless the profile is being closed, the next keeper carries on with its links."""
        self._is_stopping = True
        for view in list(self._views.values()) if for_good else ():
            await self._end(view, "closed")
            await self._changed.until(lambda: not view.has_viewers, _CHECK_SECONDS)  # noqa: B023
        remove_uploads(self._tabs.profile)

    # The pause.

    @property
    def has_links(self) -> bool:
        return bool(self._views)

    @property
    def is_active(self) -> bool:
        return False in self._views

    @property
    def is_pausing(self) -> bool:
        view = self._views.get(False)
        return view is not None and (view.has_viewers or not view.link.standby)

    async def withdraw(self) -> None:
        if self.is_active and not self.is_pausing:
            await self._end(self._views[False], "expired")

    def require_unpaused(self, call: Call) -> None:
        if not call.mutates:
            return
        if self.is_pausing and ((owner := self._views[False].link.owner) is None or call.caller.owner != owner):
            raise paused(self._tabs.profile.name)
        self._last_change = time.time()

    # Beginning.

    async def begin(self, call: Call, request: HandoffRequest, *, or_collect: bool) -> dict[str, Any]:
        await self._supervisor.ready()
        async with self._ending:
            view = self._views.get(request.view_only)
            if not view and or_collect and (ended := self._meant_by(request)):
                repeated = "This handoff had already ended. For another, run it without --wait first."
                return ({"notice": repeated} if ended.reported else {}) | self._state(ended)
            if view and request.standby and self.is_pausing:
                return self._state(view.link)
            tab = self._tabs.current(call)["id"] if not view or request.standby else None
            self._listen_on(request.port or (view.link.port if view else None))
            if not view:
                owner = None if request.standby else call.caller.owner
                link = SavedLink(new_token(), time.time() + DEFAULT_TTL, request.view_only, request.standby)
                link.owner, link.tab = owner, tab
                self._saved.links.append(link)
                view = self._open(link)
            elif tab:
                view.screen.show(tab)
            elif view.link.standby and not or_collect:
                view.link.standby, view.link.owner = False, call.caller.owner
                view.link.expires = time.time() + DEFAULT_TTL
            self._amend(view, request)
            self._save_quietly()
            return self._state(view.link)

    def _last_link(self, view_only: bool) -> SavedLink | None:
        return next((link for link in reversed(self._saved.links) if link.view_only == view_only), None)

    def _meant_by(self, request: HandoffRequest) -> SavedLink | None:
        """The handoff that has just ended, if this request is a caller's second try at waiting for it.

        A caller that has timed out may have been sent the result, so that alone does not make a repeat a new request.
        """
        link = self._last_link(request.view_only)
        if not link or link.ended == "closed" or time.time() - link.ended_at > _REPEAT_SECONDS:
            return None
        if request.asks_nothing:
            return None if link.reported else link
        has_moved_on = link.reported and (link.ended == "expired" or self._last_change > link.ended_at)
        return link if request.digest in link.requests and not has_moved_on else None

    def _open(self, link: SavedLink) -> LiveView:
        view: LiveView = LiveView(
            link, self._supervisor, self._tabs, self._secrets, self._audience, lambda: self._end(view, "done")
        )
        self._views[link.view_only] = self._listener.tokens.live_views[link.token] = view
        background(self._supervise(view))
        return view

    def _amend(self, view: LiveView, request: HandoffRequest) -> None:
        link = view.link
        link.note, link.until_text = request.note or link.note, request.until_text or link.until_text
        link.expires = time.time() + request.ttl if request.ttl else link.expires
        link.port = request.port or link.port
        link.requests = list(dict.fromkeys([*link.requests, request.digest]))
        if request.until_url and request.until_url != link.until_url:
            url = entry.sync().url if (entry := view.screen.entry) else ""
            link.until_url, link.exact_path = request.until_url, has_arrived(url, request.until_url)
        if request.public_url:
            link.public_url = self._listener.tokens.public_urls[link.token] = request.public_url

    def _listen_on(self, port: int | None) -> None:
        if not port or port == self._listener.port or port in self._ports:
            return
        try:
            sock = listen_on_loopback(port)
        except OSError as error:
            reason = (error.strerror or "").partition(" (")[0].lower()
            raise Usage(f"Port {port} cannot be used: {reason}.", "Choose another --port.", field="port") from None
        self._spec.own_ports.add(port)
        self._ports[port] = self._listener.serve_views_on(sock)

    def _close_unused_port(self, port: int) -> None:
        if port in self._ports and all(view.link.port != port for view in self._views.values()):
            self._ports.pop(port)()
            self._spec.own_ports.discard(port)

    def _save_quietly(self) -> None:
        """A full disk must not keep a person out. The next verb reports it."""
        if view := self._views.get(False):
            view.link.pauses = self.is_pausing
        with contextlib.suppress(OSError):
            self._saved.save()

    # Waiting and ending.

    async def watch(self, seconds: float, *, view_only: bool = False) -> dict[str, Any]:
        await self._changed.until(lambda: view_only not in self._views, seconds)
        return self._state(link) if (link := self._last_link(view_only)) else _NO_HANDOFF

    async def finish(self, *, view_only: bool = False) -> dict[str, Any]:
        if not (view := self._views.get(view_only)):
            return _NO_HANDOFF
        await self._end(view, "done")
        return _outcome(view.link)

    def _state(self, link: SavedLink) -> dict[str, Any]:
        if link.ended:
            link.reported = True
            self._save_quietly()
            return _outcome(link)
        port, path = link.port or self._listener.port, f"/handoff/{link.token}"
        local = f"http://127.0.0.1:{port}{path}"
        return {
            "active": True,
            **({"url": link.public_url + path, "localUrl": local} if link.public_url else {"url": local}),
            "port": port,
            "ssh": ssh_tunnel(port),
            "expiresAt": timestamp(link.expires),
            **({"watch": True} if link.view_only else {}),
        }

    async def _supervise(self, view: LiveView) -> None:
        while not view.ended and not self._is_stopping:
            await view.refresh()
            met = False
            with contextlib.suppress(CloakError, TimeoutError):
                met = await asyncio.wait_for(_is_met(view), _PAGE_SECONDS)
            if met or time.time() > view.link.expires:
                await self._end(view, "matched" if met else "expired")
            if not self._is_stopping:
                self._save_quietly()
            await asyncio.sleep(_CHECK_SECONDS)

    async def _end(self, view: LiveView, reason: str) -> None:
        async with self._ending:
            if view.ended:
                return
            link, page, tokens = view.link, view.screen.page, self._listener.tokens
            if reason != "closed":
                await view.close()
            if reason != "closed" and not link.view_only:
                with contextlib.suppress(CloakError, OSError, TimeoutError):  # The next verb reports a full disk.
                    await asyncio.wait_for(self._logins.capture(page), _PAGE_SECONDS)
            link.ended = tokens.ended_links[link.token] = "stopped" if link.view_only and reason == "done" else reason
            link.ended_at, link.page_url = time.time(), self._secrets.trim_url(page.main.url) if page else None
            del self._views[link.view_only], tokens.live_views[link.token]
            view.screen.close()
            if link.port:  # Not at once, so that a reload still says how it ended.
                asyncio.get_running_loop().call_later(_REPEAT_SECONDS, self._close_unused_port, link.port)
            self._save_quietly()
            self._changed.fire()


def _outcome(link: SavedLink) -> dict[str, Any]:
    ended = "done" if link.ended == "stopped" else link.ended
    page = {"pageUrl": link.page_url} if link.page_url else {}
    return {"active": False, "ended": ended, "ok": ended in ("done", "matched"), **page}


async def _is_met(view: LiveView) -> bool:
    text, url, page = view.link.until_text, view.link.until_url, view.screen.page
    if not (text or url) or not page or (url and not has_arrived(page.main.url, url, exact=view.link.exact_path)):
        return False
    shown = await (await page.main.world()).call("content", 0, "text") if text else ""
    return " ".join((text or "").casefold().split()) in " ".join(shown.casefold().split())


keep_released_names(__name__)
