"""The dashboard with 200 profiles: against `status` for the same home, and against itself with 20."""

import contextlib
import functools
from pathlib import Path

import cloakctl
from benchmarks.harness import medians_ms, report, workplace
from registry import audit
from registry.home import Home
from registry.profiles import Profile
from registry.validation import Probe, record_verdict, save_probe
from tests.support.dashboard import Operator, running_dashboard
from tests.support.person import own_browser
from tests.support.shell import Shell

COMMANDS = 2000  # In each profile's audit trail.
REDRAW = """async () => {
  const { changed } = await import('./state.js');
  const times = Array.from({ length: 21 }, () => {
    const began = performance.now();
    changed();
    document.body.offsetHeight;
    return performance.now() - began;
  });
  return times.sort((a, b) => a - b)[10];
}"""


def filled(root: Path, count: int) -> Shell:
    """Closed profiles, each with two sites and a long trail."""
    for number in range(count):
        (profile := Profile(Home(root), f"profile-{number:03}")).create()
        for probe in (Probe("https://shop.example/", "Orders"), Probe("https://mail.example/", "Inbox")):
            save_probe(profile, probe)
            record_verdict(profile, "logged_in" if number % 20 else "anonymous", probe.url, probe)
        audit.record_command(profile, f"snapshot {profile.name}", 0, 0.02, owner=f"agent-{number % 7}")
        profile.audit_log.append(profile.audit_log.read() * (COMMANDS - 1))
    return Shell(root, root)


def load(operator: Operator) -> None:
    operator.view.reload()
    operator.view.wait_for_selector("#activity tbody tr")


with workplace(), own_browser() as browser, contextlib.ExitStack() as stack:
    shells = [filled(Home().root / str(count), count) for count in (20, 200)]
    few, many = (stack.enter_context(running_dashboard(shell)) for shell in shells)
    overview, status = medians_ms(
        20, lambda: many.call("dashboard-overview"), cloakctl.Client(home=shells[1].home).status
    )
    report("An update, against `status` of all 200", overview / status, 4, "x", f"{overview:.0f} ms")
    for what, args in (("Activity", {}), ("Activity, with a filter that nothing matches", {"owner": "nobody"})):
        (taken,) = medians_ms(10, functools.partial(many.call, "dashboard-activity", **args))
        report(f"{what}, against `status`", taken / status, 4, "x", f"{taken:.0f} ms")
    operators = [Operator(browser, each.url) for each in (few, many)]
    small, large = medians_ms(10, *(functools.partial(load, each) for each in operators))
    report("Loading the page: 200 profiles against 20", large / small, 2, "x", f"{large:.0f} ms")
    operators[1].press("Show all 200 stopped profiles")
    report("A redraw with all 200 shown, in frames of 60 Hz", operators[1].view.evaluate(REDRAW) * 0.06, 2, "x")
