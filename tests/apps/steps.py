"""What the tasks share: reading a snapshot as an agent does, and ending a profile the hard way."""

import re

from tests.support.processes import kill, tree
from tests.support.snapshots import lines


def ref_after(profile, label, role):
    """The first control of that role from the line that holds `label` on. Apps often leave the two unconnected."""
    shown = lines(profile)
    start = next((number for number, line in enumerate(shown) if label in line), len(shown))
    found = re.search(rf"^ *- {role}\b.*?\[ref=(e\d+)\]", "\n".join(shown[start:]), re.MULTILINE)
    assert found, (label, role, shown)
    return found[1]


def kill_everything(profile):
    """The keeper, the browser and all their helpers, at once and with no warning."""
    kill(*(process.pid for process in tree(profile.status()["pid"])))
