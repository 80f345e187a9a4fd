"""Run `python -m benchmarks.replay [SEEDS] [--only PART]`."""

import argparse

from benchmarks.replay import kills, outcomes, redesigns
from tests.support.apps.tasks import TASKS

parser = argparse.ArgumentParser(prog="python -m benchmarks.replay", description=__doc__)
parser.add_argument("seeds", type=int, nargs="?", default=3, help="how many redesigns")
parser.add_argument("--only", choices=("redesigns", "outcomes", "kills"))
parser.add_argument("--app", action="append", choices=TASKS, help="for outcomes; by default all")
parser.add_argument("--rows", type=int, default=200)
chosen = parser.parse_args()
parts = {
    "redesigns": lambda: redesigns.main(chosen.seeds),
    "outcomes": lambda: outcomes.main(chosen.app or list(TASKS)),
    "kills": lambda: kills.main(chosen.rows),
}
for name in [chosen.only] if chosen.only else parts:
    parts[name]()
