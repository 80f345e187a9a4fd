"""Kills and stops the run's own processes, and watches for those that outlive their keeper."""

import contextlib
import random
import threading
import time
from collections import Counter
from collections.abc import Callable

import psutil

from benchmarks.soak.callers import Caller, Tally
from registry.home import Home
from registry.locks import KeeperLock
from registry.profiles import Profile
from tests.support.processes import command_lines, renderer_pids, running, tree

VICTIMS = ("keeper", "browser", "renderer", "client")
STOPS_PER_KILL = 0.2
ORPHAN_SECONDS = 5


class Chaos:
    def __init__(self, profiles: list[str], callers: list[Caller], tally: Tally, dice: random.Random) -> None:
        self.sent: Counter[str] = Counter()
        self._profiles = profiles
        self._callers = callers
        self._tally = tally
        self._dice = dice
        self._timers: list[threading.Timer] = []

    def reign(self, kills: int, verbs: int, busy: Callable[[], bool]) -> None:
        """The kills are spread over the first nine tenths of the verbs."""
        done = 0
        while done < kills and busy():
            time.sleep(self._dice.uniform(0.01, 0.1))
            if self._tally.verbs >= (done + 1) * 0.9 * verbs / kills:
                stop = self._dice.random() < STOPS_PER_KILL
                with contextlib.suppress(psutil.Error, IndexError):
                    kind, profile = self._dice.choice(VICTIMS), self._dice.choice(self._profiles)
                    self._strike(kind, self._dice.choice(self._candidates(kind, profile)), stop)
                    done += not stop

    def kill_whole(self, profile: str) -> None:
        if not (holder := KeeperLock(Profile(Home(), profile)).holder()):
            return
        for kind, process in (("browser", holder.browser), ("keeper", holder.keeper)):
            with contextlib.suppress(psutil.Error):
                if process and process.alive:
                    self._strike(kind, psutil.Process(process.pid), stop=False)

    def _strike(self, kind: str, victim: psutil.Process, stop: bool) -> None:
        family = tree(victim.pid) if kind == "keeper" else []
        if stop:
            victim.suspend()
            self._later(self._dice.uniform(0.2, 6), victim.resume)
        else:
            victim.kill()
            self._later(ORPHAN_SECONDS, lambda: self._look_for_orphans(family))
        self.sent[f"{'STOP' if stop else 'KILL'} {kind}"] += 1

    def _candidates(self, kind: str, profile: str) -> list[psutil.Process]:
        if kind == "client":
            return [psutil.Process(process.pid) for caller in self._callers if (process := caller.door.process)]
        holder = KeeperLock(Profile(Home(), profile)).holder()
        if not holder or not holder.browser or not holder.browser.alive:
            return []
        if kind == "renderer":
            return [psutil.Process(pid) for pid in renderer_pids(holder.browser.pid)]
        return [psutil.Process((holder.keeper if kind == "keeper" else holder.browser).pid)]

    def _look_for_orphans(self, family: list[psutil.Process]) -> None:
        self._tally.faults += [("orphan", command[:200]) for command in command_lines(filter(running, family)).values()]

    def _later(self, seconds: float, act: Callable[[], None]) -> None:
        def attempt() -> None:
            with contextlib.suppress(psutil.Error):
                act()

        self._timers.append(timer := threading.Timer(seconds, attempt))
        timer.start()

    def finish(self) -> None:
        for timer in self._timers:
            timer.join()
