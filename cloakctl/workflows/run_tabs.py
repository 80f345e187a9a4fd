"""A workflow's tabs in one profile: the one that it is in, and those that it opened and owns."""

import contextlib
import os
from dataclasses import replace
from typing import Any

from cloakctl.client.dispatch import dispatch
from cloakctl.contract import catalog
from cloakctl.contract.declare import Result, Scope, Verb
from cloakctl.contract.request import Caller, Request
from cloakctl.workflows.step_sender import StepSender
from registry.errors import NotFound, Unsupported
from registry.files import folder_lock
from registry.home import Home
from registry.profiles import Profile

_LEASE_SECONDS = 30 * 86400  # The tabs are closed when the runner ends, so the lease need never run out.


class RunTabs:
    """Its own tabs are used in the runner's name, and any other in the caller's."""

    sender: StepSender  # That of the present run.

    def __init__(self, home: Home, caller: Caller, profile: str, owner: str, own_tab: bool) -> None:
        self.profile = profile
        self.tab = None if own_tab else caller.tab
        self.disturbed = False  # Whether the next row of a map needs a fresh tab.
        self.rested = False  # Whether its tab is left from an earlier run, and this one has not used it yet.
        self._home = home
        self._caller = caller
        self._owner = owner
        self._own_tab = own_tab
        self._owned: set[str] = set()
        self._held = contextlib.ExitStack()

    def send(self, verb: Verb, args: dict[str, Any], secrets: list[str], checks: Result) -> Result:
        if self._own_tab and not self.tab and not verb.manages_tabs and "tab" in verb.params:
            self._take_own_tab(secrets)
        if verb.manages_tabs:
            return self._tabs(args, secrets)
        tab = self._full_id(args["tab"]) if isinstance(args.get("tab"), str) else self.tab
        rested, self.rested = self.rested, False
        try:
            result = self._dispatch(verb.name, args, tab, secrets, **checks)
        except NotFound:
            if not rested or tab != self.tab or any(each["id"] == tab for each in self._listing()):
                raise
            self.tab = None  # It was closed between two runs, so this one has lost nothing.
            return self.send(verb, args, secrets, checks)
        if result.get("restarted") and self._owned:
            self._as_runner("keeper watch-runner", pid=os.getpid())
        if verb.scope is Scope.TAB and not args.get("tab"):
            self.tab = result["tab"]  # From now on, it does not matter which tab others make the active one.
        if "newTab" in result and tab in self._owned:
            self._owned.add(result["newTab"]["id"])
        self.disturbed |= "newTab" in result or "dialog" in result or verb.configures_tab
        return result

    def masked_screenshot(self, secrets: list[str]) -> Result:
        if self._own_tab and (self.rested or not self.tab):  # This run has not used a page.
            return {}
        owner = self._owner if self.tab in self._owned else self._caller.owner
        return self.sender.masked_screenshot(replace(self._caller, owner=owner, tab=self.tab, secrets=secrets))

    def _take_own_tab(self, secrets: list[str]) -> None:
        try:
            self._open({"background": True}, secrets, stay=False)
        except Unsupported:  # The engine has one tab, so runs take turns in it.
            self._held.enter_context(folder_lock(Profile(self._home, self.profile).path))
            self._own_tab, self.disturbed = False, True

    def _dispatch(self, verb: str, args: dict[str, Any], tab: str | None, secrets: list[str], **checks: Any) -> Result:
        owner = self._owner if tab in self._owned or args.get("ttl") == _LEASE_SECONDS else self._caller.owner
        caller = replace(self._caller, owner=owner, tab=tab, secrets=secrets)
        return self.sender.send(catalog.require(verb), args, caller, **checks)

    def _tabs(self, args: dict[str, Any], secrets: list[str]) -> Result:
        action = args.get("action") or "list"
        self.disturbed |= action != "list"
        if action == "new":
            return self._open(args, secrets, stay=bool(args.get("background")))
        tab = self._full_id(args["tab"]) if args.get("tab") else self.tab
        result = self._dispatch("tabs", args, tab, secrets)
        if action == "activate":
            self.tab = result["active"]
        elif action == "close" and result["closed"] == self.tab:
            self.tab = None if self._own_tab else self._caller.tab
        return result

    def _open(self, args: dict[str, Any], secrets: list[str], stay: bool) -> Result:
        self._as_runner("keeper watch-runner", pid=os.getpid())
        result = self._dispatch("tabs", {**args, "action": "new", "ttl": _LEASE_SECONDS}, None, secrets)
        self._owned.add(result["id"])
        if not stay:
            self.tab = result["id"]
        return result

    def _listing(self) -> list[Result]:
        return list(self._dispatch("tabs", {}, None, [])["tabs"])

    def _full_id(self, which: str) -> str:
        if which in self._owned:
            return which
        tabs = self._listing()
        self._owned |= {tab["id"] for tab in tabs if tab["owner"] == self._owner}  # Popups that came late.
        found = [tab["id"] for tab in tabs if tab["id"].startswith(which) or (tab["targetId"] or "").startswith(which)]
        return str(found[0]) if len(found) == 1 else which

    def _as_runner(self, verb: str, **args: Any) -> None:
        dispatch(Request(verb, {"profile": self.profile, **args}, replace(self._caller, owner=self._owner)), self._home)

    @property
    def owns_tabs(self) -> bool:
        return bool(self._owned)

    def leave(self) -> None:
        self._held.close()
        if self._owned:
            self._as_runner("keeper close-owned")
