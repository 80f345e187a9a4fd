"""Callers that also sign in from the vault, decide approvals, and run maps and schedules."""

import json
import random
from collections import deque
from pathlib import Path

import cloakctl
from benchmarks.soak.callers import Caller, Tally
from benchmarks.soak.doors import Cli, Mcp, Sdk
from benchmarks.soak.shop import WORKFLOW, Shop
from tests.support.sign_in_site import PASSWORD, USERNAME, SignInSite

MAP_ROWS = 4
MAP_ATTEMPTS = 3


class Guest(Caller):
    """It also works through the bridge, in a context of its own."""

    def _steps(self):
        return super()._steps() | {lambda: self._call("visit", url=f"{self._origin}/busy"): 0.2}


class Member(Caller):
    """Its site ends the session now and then. At no other time may the profile have to sign in."""

    def prepare(self, folder: Path) -> None:
        self._site = SignInSite.from_file("01-plain-en.html")
        self._site.requests = deque(maxlen=0)  # A list would grow for the whole run.
        self._sessions_promised: int | None = None
        (folder / "password").write_text(PASSWORD)
        profile = cloakctl.Profile(self.door.profile)
        command = f"cat {folder / 'password'}"
        profile.vault("set", "site", origin=[self._site.origin], username=USERNAME, password_command=command)
        profile.login(url=self._site.url, expect_text="3 open orders", auto=True)

    def _visit(self) -> None:
        if self._dice.random() < 0.1:
            self._site.end_sessions()
            self._sessions_promised = None
        seen = self._call("navigate", url=self._site.url)
        sessions = len(self._site.sessions)
        if self._sessions_promised not in (None, sessions):
            self._tally.faults.append(("lost login", f"{self._name} had to sign in again: {seen}"))
            self._sessions_promised = None
        if not seen:
            if self.last["code"] in ("login_rejected", "session_expired"):  # A kill left the password marked as sent.
                self._call("vault", action="set", name="site", retry=True)
        elif seen["title"] == "Orders":
            self._tally.checks += 1
            self._tally.events["sign-ins"] += bool(seen.get("signedInAgain"))
            self._sessions_promised = sessions
        else:
            self._tally.faults.append(("untrue ok", f"{self._name} is not signed in, and was told {seen}"))

    def _steps(self):
        return super()._steps() | {self._visit: 1}

    def last_check(self) -> None:
        super().last_check()
        self._site.close()


class Approver(Caller):
    def prepare(self, folder: Path) -> None:
        cloakctl.Profile(self.door.profile).policy("set", ask=["POST /guarded"], expire_after="20s")

    def _ask(self) -> None:
        order, done = self._order("/guarded", "By script")
        if done:
            self._tally.faults.append(("untrue ok", f"{order} needed approval, and the caller was told {done}"))
        if not (approval := self.last.get("approval")):
            return
        if self._dice.random() < 0.3:
            self._tally.events["denials"] += bool(self._call("approvals_deny", id=approval))
            return
        self._shop.approved.add(order)
        if self._call("approvals_approve", id=approval) and (end := self._call("approvals_wait", id=approval)):
            self._tally.events["approvals"] += 1
            if end["ok"]:
                self._shop.require_written(order, end)

    def _steps(self):
        return super()._steps() | {self._ask: 0.7}


class Runner(Caller):
    def prepare(self, folder: Path) -> None:
        self._folder, self._acknowledged = folder, folder / f"{self._name}.done"
        self._acknowledged.touch()
        client, name = cloakctl.Client(), self._name
        client.wf_save(name, code=WORKFLOW.format(origin=self._origin, acknowledged=str(self._acknowledged)))
        client.schedule_add(
            name, profile=self.door.profile, workflow=name, every="2s", set=[f"id={name}-{{date}}-{{time}}"], timeout=20
        )

    def _map(self) -> None:
        stem = f"{self._name}-map{next(self._stamps)}"
        rows, out = self._folder / f"{stem}.csv", self._folder / f"{stem}.jsonl"
        rows.write_text("id\n" + "".join(f"{stem}-{row}\n" for row in range(MAP_ROWS)))
        flags = {"inputs": str(rows), "out": str(out), "profile": [self.door.profile], "jobs": 2}
        for _ in range(MAP_ATTEMPTS):
            again = {"resume": True, "retry_failed": True} if out.exists() else {}
            if (summary := self._call("wf_map", name=self._name, **flags, **again)) and summary["ok"]:
                break
        for line in out.read_text().splitlines() if out.exists() else ():
            if (row := json.loads(line))["ok"]:
                self._tally.events["map rows"] += 1
                self._shop.require_written(row["inputs"]["id"], row)

    def _steps(self):
        return super()._steps() | {self._map: 0.2, lambda: self._call("schedule_tick"): 0.3}

    def last_check(self) -> None:
        for order in self._acknowledged.read_text().split():
            self._tally.events["scheduled runs"] += "-map" not in order
            self._shop.require_written(order, "that the step was done")
        super().last_check()


ROLES = [(Caller, Cli), (Member, Sdk), (Caller, Mcp), (Runner, Sdk), (Approver, Sdk), (Guest, Sdk), (Caller, Cli)]


def make_caller(number: int, profile: str, origin: str, shop: Shop, tally: Tally, dice: random.Random) -> Caller:
    kind, door = ROLES[number % len(ROLES)]
    return kind(f"c{number}", door(profile, f"c{number}"), origin, shop, tally, dice)
