"""The process of one run. It inherits the run's lock, reads its gates as one line, and prints the run's record.

Its input closes when the tick ends, however that happens, and it then stops the job and tidies up.
"""

import contextlib
import os
import signal
import sys
import threading
import time
from dataclasses import replace
from typing import Any

import orjson

from cloakctl.client.cancel import Cancellation
from cloakctl.client.dispatch import dispatch
from cloakctl.contract.declare import Result
from cloakctl.contract.gates import UNGATED, Gates
from cloakctl.contract.request import SCHEDULE_VARIABLE, Caller, Request
from cloakctl.contract.secrets import Secrets
from cloakctl.notifications.outbox import is_wanted
from cloakctl.schedules import alerts
from cloakctl.schedules.keep_alive import keep_alive, sites_of
from cloakctl.schedules.leases import Lease, owner_of
from cloakctl.schedules.store import Schedules, killed
from cloakctl.schedules.work import PERSON_CODES, perform
from registry.errors import CloakError, Paused, TabBusy, Unsupported, explain
from registry.home import Home
from registry.profiles import Profile

_TAB_SECONDS = 30 * 86400  # The lease closes the tab, so owning it need never run out.
_LINK_SECONDS = 86400
_RECORDED = ("ok", "error", "code", "hint", "failedStep", "sent", "rows", "out", "stamp", "signedInAgain")
_TEXT_CHARS = 2000


class ScheduledRun:
    def __init__(self, home: Home, name: str, gates: Gates) -> None:
        self._home = home
        self._name = name
        self._schedules = Schedules(home)
        self._schedule = self._schedules.read(name)
        self._job = self._schedule.job
        self._caller = Caller(self._job.cwd, owner_of(name), gates=gates, variables={SCHEDULE_VARIABLE: name})
        self._lease = Lease(Profile(home, self._job.profile), name)
        self._secrets = Secrets()
        self._tab: str | None = None

    def _run(self, verb: str, /, **args: Any) -> Result:
        return dispatch(Request(verb, args, self._caller), self._home)

    def run(self, cancellation: Cancellation) -> Result:
        began = time.monotonic()
        try:
            try:
                with cancellation:
                    result = self._work()
            except Exception as error:
                result = {"ok": False, **explain(error).document()}
            if cancellation.cancelled and not result["ok"]:
                result = killed(self._name)
            outcome = {**self._summary(result), "durationMs": round((time.monotonic() - began) * 1000)}
            return self._conclude(outcome, result)
        finally:
            self._lease.release()

    def _work(self) -> Result:
        secrets, gates = self._job.secrets(self._home), self._caller.gates
        os.environ.update(secrets.variables)
        for value in secrets.values:
            self._secrets.add(value)
        if gates.env_names is not None:  # The operator gave these to this job.
            self._caller = replace(self._caller, gates=replace(gates, env_names=[*gates.env_names, *secrets.variables]))
        self._lease.take(self._run)
        try:
            self._tab = self._own_tab()
        except Paused as error:
            return {"ok": False, **error.document(), "sent": False}
        if self._job.keep_alive:
            return keep_alive(self._run, Profile(self._home, self._job.profile), self._job.timeout)
        assert self._schedule.running
        began = self._schedule.timing.local(self._schedule.running.began.wall)
        return perform(self._run, self._job, secrets.pairs, self._tab, began)

    def _own_tab(self) -> str:
        profile = self._job.profile
        with contextlib.suppress(Unsupported):
            return str(self._run("tabs", profile=profile, action="new", background=True, ttl=_TAB_SECONDS)["id"])
        only = self._run("tabs", profile=profile)["tabs"][0]
        if only["url"] != "about:blank" and not Profile(self._home, profile).opened_by_schedule.exists():
            hint = "Keep that profile closed between runs, or give the schedule a profile of its own."
            raise TabBusy("This engine has one tab, and the run would replace its page.", hint)
        return str(only["id"])

    def _summary(self, result: Result) -> Result:
        kept = {key: result[key] for key in (*_RECORDED, "killed") if result.get(key) is not None}
        if kept["ok"]:
            kept.pop("sent", None)
            return kept
        kept = {
            **kept,
            "error": kept.get("error", "A step did not succeed."),
            "code": str(kept.get("code", "internal")),
        }
        for key in kept.keys() & {"error", "hint"}:
            kept[key] = self._secrets.redact(str(kept[key]).encode(errors="replace").decode())[:_TEXT_CHARS]
        return kept

    def _conclude(self, outcome: Result, result: Result) -> Result:
        # A person has the browser. Nothing was sent, so the next tick may try again.
        postponed = outcome.get("code") == Paused.code and outcome.get("sent") is False
        if outcome["ok"]:
            self._lease.keep_for_person(None)
        if not postponed:
            needed = outcome.get("code") in PERSON_CODES and is_wanted(self._home, "needs-person")
            alerts.announce(self._home, self._name, self._schedule, outcome, self._invite(result) if needed else None)
        with contextlib.suppress(CloakError, OSError), self._schedules.editing(self._name) as schedule:
            if postponed:
                schedule.running = None
            elif schedule.running:  # Or it was removed, and added again.
                outcome = schedule.finish(outcome)
        return {**outcome, "postponed": True} if postponed else outcome

    def _invite(self, result: Result) -> Result | None:
        """A link to the page where the run stopped. It goes only to the operator's channels, so no gate applies."""
        self._caller = replace(self._caller, gates=UNGATED)
        profile = self._job.profile
        with contextlib.suppress(CloakError):
            tabs = {each["id"]: each["url"] for each in self._run("tabs", profile=profile)["tabs"]}
            tab = next((each for each in (result.get("tab"), self._tab) if each in tabs), None) or self._own_tab()
            if tabs.get(tab, "about:blank") == "about:blank":  # A map's rows, and `login`, close their tabs.
                with contextlib.suppress(CloakError):
                    url = result.get("url") or sites_of(Profile(self._home, profile))[-1]
                    self._run("navigate", profile=profile, tab=tab, url=url)
            note = f"Schedule {self._name} needs you. Sign in or pass the check, then press Done."
            asked = {"step": "begin", "standby": True, "tab": tab, "note": note, "ttl": _LINK_SECONDS}
            handoff = self._run("keeper handoff", profile=profile, **asked)
            self._lease.keep_for_person(tab)
            return handoff
        return None


def main() -> None:
    cancellation = Cancellation()

    def cancel_at_end_of_input() -> None:
        while os.read(0, 1):
            pass
        cancellation.cancel()

    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        # In a thread, since the signal may come while this one holds the cancellation's lock.
        signal.signal(number, lambda *_: threading.Thread(target=cancellation.cancel).start())
    if not (line := sys.stdin.buffer.readline()):
        return
    threading.Thread(target=cancel_at_end_of_input, daemon=True).start()
    try:
        record = ScheduledRun(Home(), sys.argv[1], Gates.from_document(orjson.loads(line))).run(cancellation)
    except (CloakError, OSError) as error:
        record = {"ok": False, **explain(error).document()}
    with contextlib.suppress(BrokenPipeError):
        os.write(1, orjson.dumps(record))


if __name__ == "__main__":
    main()
