"""The committed bundles of the in-page script."""

import subprocess
from pathlib import Path

BUILD = Path(__file__).parents[1] / "keeper/injected/build"


def test_the_bundles_match_their_source():
    checked = subprocess.run([BUILD, "--check"], capture_output=True, text=True)
    assert checked.returncode == 0, checked.stderr
