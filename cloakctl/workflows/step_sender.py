"""The caller's half of a run: its steps go out under one id, which holds their tabs until it lets go."""

import contextlib
import contextvars
import os
import time
from dataclasses import replace
from typing import Any

from cloakctl import wire
from cloakctl.client.connection import KeeperClient
from cloakctl.client.dispatch import dispatch
from cloakctl.contract.declare import Result, Verb
from cloakctl.contract.request import Caller, Request, RunStep
from cloakctl.contract.traits import Loads
from registry.errors import CloakError, OutcomeUnknown, Restarted, SessionExpired
from registry.home import Home
from registry.profiles import Profile

_SCREENSHOT_SECONDS = 5.0
_RELEASE_SECONDS = 0.5


def may_start_over(report: Result) -> bool:
    """Whether a run failed only for want of a login that is back now, and had sent nothing."""
    return report.get("code") == SessionExpired.code and bool(report.get("signedInAgain")) and report["sent"] is False


class StepSender:
    def __init__(self, home: Home, caller: Caller, profile: str, name: str, seconds: float) -> None:
        """A run that another run starts shares that one's id, and so its tabs."""
        self.id = caller.run or os.urandom(8).hex()
        self.has_acted = self.signed_in_again = False
        self._home = home
        self._caller = caller
        self._profile = profile
        self._name = name
        self._deadline = time.monotonic() + seconds
        self._is_used = self._is_unknown = self._lost_input = False

    def send(self, verb: Verb, args: dict[str, Any], caller: Caller, **checks: Any) -> Result:
        """`checks` are a step's `on`, `expect` and `optional`."""
        step = RunStep(self._name, os.getpid(), self._deadline - time.monotonic(), self.has_acted, **checks)
        request = Request(verb.name, {**args, "profile": self._profile}, replace(caller, run=self.id), step)
        drives = verb.mutates(args) and not verb.manages_tabs and not verb.goes_to_url(args)
        if self._lost_input and verb.acts and checks.get("on"):
            message = "The page was reloaded after a restart, and has lost what was typed, so nothing was done."
            raise Restarted(message, "Run it again.")
        self._is_used = True
        try:
            result = dispatch(request, self._home)
        except CloakError as error:
            self._is_unknown |= isinstance(error, OutcomeUnknown)
            self.has_acted |= drives and (not verb.acts or bool(error.details.get("acted")))
            raise
        # An action refuses a restarted tab itself, unless a step that only reads has taken the notice.
        self._lost_input |= self.has_acted and "restarted" in result
        self._lost_input &= verb.loads is not Loads.PAGE
        self.has_acted |= drives
        self.signed_in_again |= bool(result.get("signedInAgain"))
        return result

    def masked_screenshot(self, caller: Caller) -> Result:
        """Empty if there is none. It wakes no profile, and takes no more time than the run has left."""
        seconds = min(_SCREENSHOT_SECONDS, self._deadline - time.monotonic() - _RELEASE_SECONDS)
        if not self._is_used or seconds <= 0:
            return {}
        args = {"profile": self._profile, "timeout": seconds}
        request = Request("keeper masked-screenshot", args, replace(caller, run=self.id))
        shot: Result = KeeperClient(Profile(self._home, self._profile)).ask(request, seconds).get("result", {})
        return shot

    def release(self, seconds: float = 5.0) -> bool:
        """Returns whether the run may have sent something that changes the site."""
        sent = None
        if self._is_used and not self._caller.run:
            request = Request("keeper end-run", {"profile": self._profile}, replace(self._caller, run=self.id))
            ask = KeeperClient(Profile(self._home, self._profile)).ask
            with contextlib.suppress(wire.NotDelivered, wire.Unanswered):  # Then the keeper has forgotten the run.
                # In a context of its own, since a call that was cancelled must still let go.
                sent = contextvars.Context().run(ask, request, seconds).get("result", {}).get("sent")
        return self._is_unknown or (self.has_acted if sent is None else bool(sent))
