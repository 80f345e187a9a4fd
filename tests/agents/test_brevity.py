"""What an agent is not told twice."""

import re


def test_filling_fields_reports_only_what_the_agent_does_not_know(show):
    page = show(
        "<input aria-label=Name value=old><input type=password aria-label=Word><input aria-label=City id=city>"
        """<input aria-label=Country oninput="city.value = 'reset'; hint.textContent = 'Pick again'"><p id=hint>"""
    )
    refs = re.findall(r"ref=(e\d+)", page.snapshot()["snapshot"])

    changes = page.act("fill", field=[f"{ref}=typed {ref}" for ref in refs])["changes"]

    assert "(value='reset')" in changes and "Pick again" in changes
    assert not re.search("Name|Word|Country", changes)
