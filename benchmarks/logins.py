"""How the journal keeps up, and how it grows. Run `python -m benchmarks.logins`, or name some of its parts."""

import itertools
import json
import os
import statistics
import sys
import time
from pathlib import Path

import psutil

import cloakctl
from benchmarks.harness import medians_ms, report, workplace
from cloakctl.contract.secrets import Secrets
from tests.support.processes import kill, tree
from tests.support.site import Site
from tests.support.tokens import REFRESHES, refreshing_page
from tests.support.waiting import until

IDLE_SECONDS = 60
FIRST_SCRIPT = "<script>seen = localStorage.token</script>"


def journal_of(name: str) -> Path:
    return Path(os.environ["CLOAKCTL_HOME"], "profiles", name, "logins.jsonl")


def state_file(document: object) -> str:
    path = Path(os.environ["CLOAKCTL_HOME"]).with_name("state.json")
    path.write_text(json.dumps(document))
    return str(path)


def fill_jar(profile: cloakctl.Profile, count: int) -> None:
    jar = [{"name": f"c{n}", "value": "x" * 40, "domain": f"site{n // 10}.test"} for n in range(count)]
    profile.state("load", state_file(jar))


def refresh(site: Site) -> None:
    """From the server's sending a token to its being in the journal, so the page's own time counts too."""
    numbers = itertools.count(1000)

    def delay_ms(profile: cloakctl.Profile, way: str) -> float:
        token, asked = f"fresh{next(numbers)}", len(site.hits("/go"))
        site.release.clear()
        profile.navigate(refreshing_page(site, way, token))
        until(lambda: len(site.hits("/go")) > asked)
        time.sleep(0.3)
        path, began = journal_of("refresh"), time.perf_counter()
        seen = path.stat().st_size
        site.release.set()
        while True:
            if (size := path.stat().st_size) != seen and f':"{token}"'.encode() in path.read_bytes():
                return (time.perf_counter() - began) * 1000
            seen = size
            time.sleep(0.001)

    profile = cloakctl.open("refresh", create=True, allow_localhost=True, proxy=site.origin)
    for way in REFRESHES:
        report(f"Journalled: {way}", statistics.median(delay_ms(profile, way) for _ in range(5)), 50, " ms")
    fill_jar(profile, 3000)
    delays = [delay_ms(profile, "a response") for _ in range(5)]
    report("Journalled: a response, 3,000 cookies in the jar", statistics.median(delays), 50, " ms")
    profile.close()


def origins(site: Site) -> None:
    site.route("/first", FIRST_SCRIPT)
    for count in (200, 1000):
        profile = cloakctl.open(f"origins{count}", create=True, allow_localhost=True)
        names = [f"http://o{number}.localhost:{site.port}" for number in range(count)]
        loads, restarts = [], []
        for turn in range(3):
            items = [{"name": "token", "value": str(turn)}]
            path = state_file({"origins": [{"origin": name, "localStorage": items} for name in names]})
            for times, name in ((loads, names[turn]), (restarts, names[-1 - turn])):
                if times is restarts:
                    kill(*(process.pid for process in tree(profile.status()["pid"])))
                began = time.perf_counter()
                if times is loads:
                    profile.state("load", path)
                profile.navigate(f"{name}/first")
                times.append(time.perf_counter() - began)
                assert profile.exec("seen")["value"] == str(turn)
        report(f"`state load` of {count:,} origins, and a page of one", statistics.median(loads), 2, " s")
        report(f"Restart with {count:,} changed origins, and a page", statistics.median(restarts), 2, " s")
        profile.close()


def large_store(site: Site) -> None:
    url = site.page("<script>localStorage.token = Math.random()</script>")
    empty, full = (cloakctl.open(name, create=True, allow_localhost=True, url=url) for name in ("empty", "full"))
    change = "void (localStorage.token = Math.random())"
    for keys in (50, 1000, 5000):
        fill = f"for (let n = 0; n < {keys}; n++) localStorage[`k${{n}}`] = `${{n}}`.padEnd({5_000_000 // keys - 7})"
        full.exec(f"localStorage.clear(); {fill}; 0")
        time.sleep(3)  # The browser is still writing it.
        for what, rounds, work in (
            ("exec", 200, lambda p: p.exec(change)),
            ("navigate", 15, lambda p: p.navigate(url)),
        ):
            small, large = medians_ms(rounds, lambda: work(empty), lambda: work(full))  # noqa: B023
            report(f"`{what}`, 5 MB in {keys:,} keys", large / small, 1.5, "x", f"{large:.1f} ms, {small:.1f} ms")
    empty.close()
    full.close()


def secrets(site: Site) -> None:
    """What the keeper's event loop does for a typed secret: take it in, and redact a reply that shows it."""
    known, times = Secrets(), []
    for _ in range(420):
        secret = f"{os.urandom(6).hex()}-{os.urandom(4).hex()}"
        began = time.perf_counter()
        known.add(secret)
        known.redact({"url": site.origin, "changes": "- textbox 'Password'\n" * 50 + secret})
        times.append((time.perf_counter() - began) * 1000)
    first, last = statistics.median(times[:20]), statistics.median(times[400:])
    report("The 400th secret, against the first", last / first, 1.5, "x", f"{last:.2f} ms, {first:.2f} ms")


def idle(site: Site) -> None:
    keepers = {}
    for count in (1, 3000):
        profile = cloakctl.open(f"idle{count}", create=True, allow_localhost=True, url=site.page("<p>still"))
        fill_jar(profile, count)
        keepers[count] = psutil.Process(profile.status()["pid"])
    time.sleep(3)
    before = {count: sum(keeper.cpu_times()[:2]) for count, keeper in keepers.items()}
    time.sleep(IDLE_SECONDS)
    for count, keeper in keepers.items():
        share = (sum(keeper.cpu_times()[:2]) - before[count]) / IDLE_SECONDS
        report(f"An idle keeper's CPU, {count:,} in the jar", share * 100, 0.2, " %")


if __name__ == "__main__":
    with workplace() as loopback:
        for part in (refresh, origins, large_store, secrets, idle):
            if part.__name__ in (sys.argv[1:] or [part.__name__]):
                part(loopback)
