"""Tasks recorded in real apps, and replayed with other values after each of many changes."""

from collections import Counter

import cloakctl
from benchmarks.harness import report, workplace
from tests.support.apps.changes import BREAKING, HARMLESS, Trial, fronted
from tests.support.apps.tasks import TASKS

HARMLESS_ROUNDS = 2  # Once as the skill, and once as its workflow.


def main(apps: list[str]) -> None:
    counts: Counter[str] = Counter()
    codes: Counter[str] = Counter()
    with workplace():
        client = cloakctl.Client()
        profile = cloakctl.open("bench", create=True, allow_localhost=True, browser="chromium-headless-shell")
        for app in apps:
            with fronted(app) as front:
                for task in TASKS[app]:
                    _try_all(Trial(client, profile, front, task), counts, codes)
    ended = ", ".join(f"{count} {code}" for code, count in codes.most_common())
    report("ok with the task not done", counts["false ok"], 0, "", f"{codes.total()} breaking changes: {ended}")
    share = 100 * counts["stopped"] / counts["harmless"]
    report("runs stopped by a harmless change", share, 2, "%", f"{counts['stopped']} of {counts['harmless']}")


def _try_all(trial: Trial, counts: Counter[str], codes: Counter[str]) -> None:
    for name, change in [*(item for item in HARMLESS.items() for _ in range(HARMLESS_ROUNDS)), *BREAKING.items()]:
        if not (replayed := trial.replay(change)):
            continue
        run, is_done = replayed
        if name in HARMLESS:
            counts["harmless"] += 1
            counts["stopped"] += not run["ok"]
        elif is_done:
            print(f"  not counted, since the task was done all the same: {trial.name}, {name}", flush=True)
            continue
        else:
            codes[run.get("code", "ok")] += 1
        counts["false ok"] += run["ok"] and not is_done
        if run["ok"] != is_done or (name in HARMLESS and not is_done):
            print(f"  {trial.name}, {name}: done is {is_done}, and the run says {run.get('error', 'ok')}", flush=True)
