"""What the callers do, and the ledger that says which logins they have been promised."""

import contextlib
import itertools
import json
import random
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.soak.doors import Door, Fault, Killed
from benchmarks.soak.shop import Shop
from tests.support.site import Response

LAST_ATTEMPTS = 5
STUCK_AFTER = 12  # Failures in a row, far more than the kills explain.


@dataclass
class Tally:
    verbs: int = 0
    checks: int = 0
    codes: Counter = field(default_factory=Counter)
    events: Counter = field(default_factory=Counter)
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
    def __init__(self, name: str, door: Door, origin: str, shop: Shop, tally: Tally, dice: random.Random) -> None:
        self.door = door
        self.last: dict = {}  # The last answer.
        self._name = name
        self._origin = origin
        self._shop = shop
        self._tally = tally
        self._dice = dice
        self._stamps = itertools.count()
        self._has_tab = False
        self._failures = 0
        # For the cookie and for localStorage: the last acknowledged value, and those whose fate is unknown.
        self._possible = [{""}, {""}]

    def _call(self, verb: str, **args) -> dict | None:
        """None unless it was acknowledged."""
        tally = self._tally
        tally.verbs += 1
        self.last = {"code": "fault"}
        try:
            answer = self.door.call(verb, **args)
        except Killed:
            answer = {"code": "client_killed"}
        except Fault as fault:
            tally.faults.append(fault.entry)
            return None
        tally.codes[code := answer.get("code") or "ok"] += 1
        self.last = {**answer, "code": code}
        if code == "internal" or (code not in ("ok", "client_killed") and not (answer["error"] and answer["hint"])):
            tally.faults.append(("internal error", f"{verb}: {answer}"))
        self._failures = 0 if code == "ok" else self._failures + 1
        if self._failures == STUCK_AFTER:
            tally.faults.append(("hang", f"{self._name} keeps failing: {verb}: {answer}"))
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

    def _order(self, path: str, button: str) -> tuple[str, dict | None]:
        order = f"{self._name}-{next(self._stamps)}"
        if not self._call("navigate", url=f"{self._origin}/shop?path={path}&id={order}"):
            return order, None
        return order, self._call("act", kind="click", role="button", name=button)

    def _write(self) -> None:
        order, done = self._order("/order", self._dice.choice(("By form", "By script")))
        if done and "pending" not in done:
            self._tally.events["writes"] += 1
            self._shop.require_written(order, done)

    def _watch_tokens(self) -> None:
        """Whatever the page has by a reply is promised."""
        if (seen := self._call("exec", code="window.tokens")) and seen["value"]:
            self._shop.promised_tokens[self._name] = seen["value"]

    def _steps(self) -> dict:
        """Each with its weight. As in an agent's work, most only read."""
        return {
            self._change: 0.7,
            self._check: 0.7,
            self._write: 0.4,
            lambda: self._call("navigate", url=f"{self._origin}/busy"): 0.2,
            lambda: self._call("navigate", url=f"{self._origin}/refreshing?name={self._name}"): 0.5,
            lambda: self._call("snapshot"): 5,
            self._watch_tokens: 10,
            lambda: self._call("act", kind="hover", selector="html", nth=0): 0.3,
            lambda: self._call("act", kind="key", key="Shift"): 0.7,
        }

    def _step(self) -> None:
        if self._has_tab:
            steps = self._steps()
            self._dice.choices(list(steps), list(steps.values()))[0]()
        else:
            self._has_tab = bool(self._call("tabs", action="new", own=True))

    def prepare(self, folder: Path) -> None:
        """Before the first kill."""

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
