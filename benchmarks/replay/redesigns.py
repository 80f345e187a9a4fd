"""Recorded steps under seeded redesigns."""

import random

import cloakctl
from benchmarks.harness import report, workplace
from tests.support.redesigns import Design, record_task, replay_each

SABOTAGED_STEPS = 12


def main(seeds: int) -> None:
    with workplace() as site:
        client, profile = cloakctl.Client(), cloakctl.open("bench", create=True, allow_localhost=True)
        steps = record_task(client, profile, site.page(Design().html))
        clickable = [key for key, kind in Design().kinds.items() if key in steps and kind in ("button", "link")]
        stopped = wrong = trapped = 0
        for seed in range(seeds):
            replayed, touched = replay_each(client, profile, site.page(Design(seed).html), steps)
            stopped += len(steps) - len(replayed)
            wrong += sum(meant != got for meant, got in zip(replayed, touched, strict=True))
        for seed in range(seeds // 2 or 1):
            chosen = random.Random(seed).sample(clickable, SABOTAGED_STEPS)
            traps = {key: ("gone", "twin", "opposite", "unanchored")[at % 4] for at, key in enumerate(chosen)}
            page = site.page(Design(seed, traps).html)
            wrong += len(replay_each(client, profile, page, {key: steps[key] for key in traps}, seconds=0.6)[1])
            trapped += len(traps)
        total = len(steps) * seeds
        report("steps not replayed", 100 * stopped / total, 5, "%", f"{len(steps)} steps, {seeds} redesigns")
        report("wrong elements acted on", wrong, 0, "", f"those {total}, and {trapped} steps whose target was spoilt")
