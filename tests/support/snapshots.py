"""Reading snapshots as an agent does."""

import re

from cloakctl.contract.untrusted import unfence


def lines(profile, **options):
    return unfence(profile.snapshot(max_bytes=0, **options)["snapshot"]).splitlines()


def refs(profile, text, **options):
    """The refs on the lines that hold `text`, such as "button 'Save'"."""
    return [
        found[1] for line in lines(profile, **options) if text in line if (found := re.search(r"\[ref=(e\d+)", line))
    ]


def ref(profile, text, **options):
    found = refs(profile, text, **options)
    assert len(found) == 1, (text, lines(profile, **options))
    return found[0]


def outline(profile, **options):
    """The snapshot with the numbers taken out of its refs."""
    return re.sub(r"\[ref=e\d+\]", "[ref]", "\n".join(lines(profile, **options)))
