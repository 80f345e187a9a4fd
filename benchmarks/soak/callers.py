"""What the callers do, and the ledger that says which logins they have been promised."""

import contextlib
import itertools
import json
import random
from collections import Counter
from dataclasses import dataclass, field

from benchmarks.soak.doors import Cli, Door, Fault, Killed, Mcp, Sdk
from tests.support.site import Response

LAST_ATTEMPTS = 5


@dataclass
class Tally:
    verbs: int = 0
    checks: int = 0
    codes: Counter = field(default_factory=Counter)
    faults: list[tuple[str, str]] = field(default_factory=list)


def serve_ledger(site) -> None:
    used = set()

    def change(request):
        """Only once, or a tab that comes back after a crash would hide a loss by signing in again."""
        name, value, stamp = (request.query[key] for key in ("name", "value", "stamp"))
        if (name, stamp) in used:
            return "<button>Again</button>"
        used.add((name, stamp))
        cookie = f"{name}={value}; HttpOnly; Path=/" + "; Max-Age=0" * (not value)
        script = f"localStorage.{name} = '{value}'" if value else f"delete localStorage.{name}"
        return Response(f"<script>{script}</script><button>Done</button>", headers=[("Set-Cookie", cookie)])

    def who(request):
        name = request.query["name"]
        told = f"['{request.cookies.get(name, '')}', localStorage.{name} ?? '']"
        return f"<script>document.title = JSON.stringify({told})</script><button>Look</button>"

    site.route("/change", change)
    site.route("/who", who)
    site.route("/busy", f"<button onclick=this.after(1)>Add</button><iframe src={site.other_origin}/whoami></iframe>")


class Caller:
    def __init__(self, name: str, door: Door, origin: str, tally: Tally, dice: random.Random) -> None:
        self.door = door
        self._name = name
        self._origin = origin
        self._tally = tally
        self._dice = dice
        self._stamps = itertools.count()
        self._has_tab = False
        # For the cookie and for localStorage: the last acknowledged value, and those whose fate is unknown.
        self._possible = [{""}, {""}]

    def _call(self, verb: str, **args) -> dict | None:
        """None unless it was acknowledged."""
        tally = self._tally
        tally.verbs += 1
        try:
            answer = self.door.call(verb, **args)
        except Killed:
            answer = {"code": "client_killed"}
        except Fault as fault:
            tally.faults.append(fault.entry)
            return None
        tally.codes[code := answer.get("code", "ok")] += 1
        if code == "internal" or (code not in ("ok", "client_killed") and not (answer["error"] and answer["hint"])):
            tally.faults.append(("internal error", f"{verb}: {answer}"))
        if code == "not_found" and answer["error"].startswith("Tab"):
            self._has_tab = False
        return answer if code == "ok" else None

    def _change(self) -> None:
        stamp = next(self._stamps)
        value = "" if self._dice.random() < 0.2 else f"v{stamp}"
        done = self._call("navigate", url=f"{self._origin}/change?name={self._name}&value={value}&stamp={stamp}")
        self._possible = [{value} if done else {value, *possible} for possible in self._possible]

    def _check(self) -> bool:
        if not (seen := self._call("navigate", url=f"{self._origin}/who?name={self._name}")):
            return False
        self._tally.checks += 1
        with contextlib.suppress(ValueError):
            values = json.loads(seen["title"])
            if all(value in possible for value, possible in zip(values, self._possible, strict=True)):
                self._possible = [{value} for value in values]
                return True
        self._tally.faults.append(("lost login", f"{self._name} was promised {self._possible} and got {seen}"))
        return True

    def _step(self) -> None:
        if not self._has_tab:
            self._has_tab = bool(self._call("tabs", action="new", own=True))
            return
        steps = {
            self._change: 2,
            self._check: 2,
            lambda: self._call("navigate", url=f"{self._origin}/busy"): 1,
            lambda: self._call("snapshot"): 2,
            lambda: self._call("exec", code="document.title"): 3,
            lambda: self._call("act", kind="hover", selector="html"): 0.5,
            lambda: self._call("act", kind="click", role="button"): 1,
        }
        self._dice.choices(list(steps), list(steps.values()))[0]()

    def work(self, verbs: int) -> None:
        try:
            while self._tally.verbs < verbs:
                self._step()
        except Exception as error:
            self._tally.faults.append(("not JSON", f"{self._name} could not read an answer: {error!r}"))

    def last_check(self) -> None:
        if not any(self._call("tabs", action="new", own=True) and self._check() for _ in range(LAST_ATTEMPTS)):
            self._tally.faults.append(("lost login", f"{self._name} could not get back in"))
        self.door.close()


class Guest(Caller):
    """It also works through the bridge, in a context of its own."""

    def _step(self) -> None:
        if self._dice.random() < 0.15:
            self._call("visit", url=f"{self._origin}/busy")
        else:
            super()._step()


def make_caller(number: int, profile: str, site, tally: Tally, dice: random.Random) -> Caller:
    kind, door = [(Caller, Cli), (Caller, Sdk), (Caller, Mcp), (Guest, Sdk)][number % 4]
    return kind(f"c{number}", door(profile, f"c{number}"), site.origin, tally, dice)
