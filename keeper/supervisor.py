"""Keeps one signed-in browser running: starts it, notices its death and starts another."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Awaitable
from typing import TYPE_CHECKING

from keeper.base.signals import Signal, background
from keeper.base.spec import LaunchSpec
from keeper.drivers.base import Driver
from keeper.engines.base import Launch
from keeper.engines.launch import launch
from keeper.logins.capture import LoginManager
from keeper.logins.passkeys import PasskeyManager
from keeper.tabs.manager import TabManager
from registry.errors import CloakError, Crashed, LaunchFailed, explain, is_bug
from registry.hints import Hint, command
from registry.locks import KeeperLock

if TYPE_CHECKING:
    from keeper.policy.enforcer import Enforcer

log = logging.getLogger(__name__)

_BACKOFF_SECONDS = (0, 0.25, 0.5, 1, 2, 4)
_STEADY_SECONDS = 20  # A browser that lived this long starts the backoff afresh.
_LAUNCH_ATTEMPTS = 3
_LAUNCH_SECONDS = 60
_SWEEP_SECONDS = 0.95
_STOP_SECONDS = 2.2  # For the three steps below, together.
_UNLOAD_SECONDS = 1.0
_LAST_CAPTURE_SECONDS = 0.5
_QUIT_SECONDS = 1.4


class Supervisor:
    driver: Driver
    enforcer: "Enforcer | None" = None

    def __init__(
        self, spec: LaunchSpec, lock: KeeperLock, logins: LoginManager, passkeys: PasskeyManager, tabs: TabManager
    ) -> None:
        self.ended: str | None = None  # Why there will be no other browser.
        self._spec = spec
        self._lock = lock
        self._logins = logins
        self._passkeys = passkeys
        self._tabs = tabs
        self._up = False
        self._failure: CloakError | None = None
        self._changed = Signal()

    @property
    def browser_pid(self) -> int | None:
        return self._launch.pid if self._up else None

    @property
    def is_up(self) -> bool:
        return self._up and not self.driver.gone.is_set()

    async def start(self, first: Launch, seconds: float) -> None:
        await self._connect(first, seconds)
        self._watching = background(self._watch())

    async def ready(self) -> None:
        """Returns only once the browser is known to live, so that a call is never spent on one that has just died."""
        while True:
            await self._changed.until(lambda: self.ended or self.is_up)
            if self.ended:
                hint = Hint("Run ", command("open", profile=self._spec.profile.name), ".")
                raise self._failure or Crashed("The browser has exited.", hint)
            driver = self.driver
            if self._launch.is_surely_running():
                return None
            try:
                return await driver.ping()
            except Crashed:
                await driver.gone.wait()

    async def _connect(self, started: Launch, seconds: float) -> None:
        self._launch = started
        try:
            async with asyncio.timeout(seconds):
                self.driver = await started.connect()
                if self.enforcer:
                    await self.enforcer.attach(self.driver)
                await self._logins.restore(started.login_hooks, started.store)
                if started.store_files:
                    with contextlib.suppress(OSError):  # It only adds evidence.
                        started.store_files.death_marker.touch()
                await self._passkeys.attach(self.driver)
                await self._tabs.attach(self.driver)
        except (TimeoutError, Crashed) as error:
            status = await started.exit_status(0.5 if isinstance(error, Crashed) else 0)
            what = f"was not ready within {seconds:.0f} s" if status is None else f"exited with status {status}"
            raise LaunchFailed(
                f"{self._spec.options.browser or 'The remote browser'} {what}. {started.stderr_tail()}".strip(),
                started.launch_hint(),
            ) from None
        self._up = True
        self._changed.fire()

    async def _watch(self) -> None:
        """However it ends, `ended` is set: callers wait on that, and the next one starts a new keeper."""
        try:
            await self._keep_running()
        except Exception as error:
            log.error("the browser can no longer be watched", exc_info=is_bug(error) and error)
            self._failure = explain(error)
        self.ended = self.ended or "crash"
        self._changed.fire()

    async def _keep_running(self) -> None:
        quick_crashes = 0
        while not self.ended:
            started_at = time.monotonic()
            await self._sweep_until_gone()
            self._up = False
            if self.enforcer:
                self.enforcer.detach()
            self._logins.detach()
            self._tabs.detach("crash")
            status = await self._launch.exit_status(_QUIT_SECONDS if self.driver.emptied else 0.2)
            log.warning("the browser is gone (status %s)", status)
            self._launch.close()
            quick_crashes = quick_crashes + 1 if time.monotonic() - started_at < _STEADY_SECONDS else 1
            closed_by_a_person = self._spec.options.headed and (status == 0 or self.driver.emptied)
            if closed_by_a_person:
                self.ended = "window closed"
            else:
                await self._relaunch(quick_crashes - 1)

    async def _sweep_until_gone(self) -> None:
        gone = background(self.driver.gone.wait())
        while not (await asyncio.wait([gone], timeout=_SWEEP_SECONDS))[0]:
            try:
                self._logins.keep_tabs(self._tabs.entries)
                async with asyncio.timeout(self.driver.frozen_seconds):
                    await self._logins.sweep(thorough=False)
            except TimeoutError:
                log.warning("the browser has not answered for %s s", self.driver.frozen_seconds)
                gone.cancel()
                return
            except (CloakError, OSError) as error:  # A full disk is the next call's error.
                log.debug("sweep failed: %s", error)

    async def _relaunch(self, step: int) -> None:
        for attempt in range(_LAUNCH_ATTEMPTS):
            await asyncio.sleep(_BACKOFF_SECONDS[min(step + attempt, len(_BACKOFF_SECONDS) - 1)])
            try:
                self._launch = launch(self._spec)
                self._lock.publish(self._launch.pid)
                return await self._connect(self._launch, _LAUNCH_SECONDS)
            except Exception as error:
                log.warning("relaunch failed: %s", error)
                self._failure = explain(error)
                self._launch.close()
                self._tabs.detach("crash")
        self.ended = "crash"
        return None

    async def stop(self) -> None:
        """Unload the pages, capture, ask the browser to quit, and kill what is left. Clean only if it saved all."""
        self._watching.cancel()
        was_up, self._up = self._up, False
        if self.enforcer:
            self.enforcer.detach()
        try:
            if was_up:
                pages = [entry.page for entry in self._tabs.entries.values() if entry.page]
                self._tabs.detach("stop")  # First, so that each tab keeps the URL that it had.
                deadline = time.monotonic() + _STOP_SECONDS
                await _within(self._logins.unload(pages), _UNLOAD_SECONDS)
                self._logins.detach()
                await _within(self._logins.sweep(), _LAST_CAPTURE_SECONDS)
                self.driver.quit()
                if await self._launch.exit_status(min(_QUIT_SECONDS, deadline - time.monotonic())) == 0:
                    self._launch.close()
                    self._end_cleanly()
        finally:
            self._logins.detach()
            self._launch.close()

    def _end_cleanly(self) -> None:
        files = self._launch.store_files
        with contextlib.suppress(OSError):
            if self._launch.has_stored(self._logins.journal.last_changes):
                self._logins.end(files.storage_checksum() if files else None)


async def _within(work: Awaitable[None], seconds: float) -> None:
    with contextlib.suppress(CloakError, OSError, TimeoutError):
        await asyncio.wait_for(work, seconds)
