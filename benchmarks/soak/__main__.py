"""python -m benchmarks.soak [--seed 1 --profiles 5 --callers 10 --verbs 10000 --kills 200 --navigations 2000]"""

import argparse
import os
import random
import sys
import threading
import time
from collections import Counter, deque
from pathlib import Path

import psutil

import cloakctl
from benchmarks.harness import report, workplace
from benchmarks.soak.callers import Tally, serve_ledger
from benchmarks.soak.chaos import Chaos
from benchmarks.soak.operators import make_caller
from benchmarks.soak.shop import Shop
from tests.support.processes import assert_none_left

FAULTS = "lost login, write sent twice, unapproved write, untrue ok, orphan, hang, not JSON, internal error, traceback"
WARM_UP = 0.35  # Of the navigations: by then the keeper's bounded buffers are full.


def storm(site, folder: Path, options) -> Tally:
    tally, names = Tally(), [f"p{number}" for number in range(options.profiles)]
    serve_ledger(site)
    shop, site.requests = Shop(site, tally.faults), deque(maxlen=0)  # A list would grow for the whole run.
    for name in names:
        cloakctl.open(name, create=True, allow_localhost=True)
    callers = [
        make_caller(
            number, names[number % len(names)], site.origin, shop, tally, random.Random(f"{options.seed} {number}")
        )
        for number in range(options.callers)
    ]
    for caller in callers:
        caller.prepare(folder)
    threads = [threading.Thread(target=caller.work, args=(options.verbs,)) for caller in callers]
    chaos = Chaos(names, callers, tally, random.Random(options.seed))
    for thread in threads:
        thread.start()
    chaos.reign(options.kills, options.verbs, lambda: any(thread.is_alive() for thread in threads))
    for thread in threads:
        thread.join()
    for name in names:  # One last crash, so that only the journal can answer.
        chaos.kill_whole(name)
    for caller in callers:
        caller.last_check()
    chaos.finish()
    print("signals:", dict(chaos.sent))
    print("done:", {**tally.events, "token refreshes": shop.refreshes})
    return tally


def growth(site, navigations: int) -> tuple[float, int]:
    """How many MB and descriptors a keeper gains."""
    profile = cloakctl.open("steady", create=True, allow_localhost=True)
    keeper, samples = psutil.Process(profile.status()["pid"]), []
    frame = site.page("<a href=#>Inside</a>", other_site=True)
    url = site.page(f"<button>One</button><input><img src=/missing><iframe src={frame}></iframe>")
    for number in range(navigations):
        profile.navigate(f"{url}?{number}")
        profile.snapshot()
        if number in (int(navigations * WARM_UP), navigations - 1):
            samples.append((keeper.memory_full_info().uss / 2**20, keeper.num_fds()))
    print(f"keeper (MB of its own, descriptors): {samples[0]} and then {samples[-1]}")
    return samples[-1][0] - samples[0][0], samples[-1][1] - samples[0][1]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    defaults = {"seed": 1, "profiles": 5, "callers": 10, "verbs": 10_000, "kills": 200, "navigations": 2000}
    for name, default in defaults.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options, began = parser.parse_args(), time.monotonic()
    with workplace() as site:
        home = Path(os.environ["CLOAKCTL_HOME"])
        os.environ["CLOAKCTL_KEY_FILE"] = str(home.with_name("key"))
        tally = storm(site, home.parent, options) if options.verbs else Tally()
        cloakctl.Client().close(all=True)
        memory, descriptors = growth(site, options.navigations) if options.navigations else (0, 0)
        cloakctl.Client().close(all=True)
        assert_none_left(home)
        for log in home.glob("profiles/*/keeper.log*"):
            if "Traceback" in (text := log.read_text()):
                tally.faults.append(("traceback", text[text.index("Traceback") :][:2000]))
    print(
        f"{tally.verbs} verbs and {tally.checks} login checks in {time.monotonic() - began:.0f} s:", dict(tally.codes)
    )
    for kind, detail in tally.faults:
        print(f"FAULT {kind}: {detail}")
    found = Counter(kind for kind, _ in tally.faults)
    for kind in FAULTS.split(", "):
        report(kind, found[kind], 0, "")
    report("keeper memory gained", memory, 2, " MB")
    report("keeper descriptors gained", descriptors, 6, "")  # Two for each connection that happens to be open.
    return int(bool(tally.faults) or memory > 2 or descriptors > 6)


sys.exit(main())
