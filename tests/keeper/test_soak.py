"""A short run of the soak in benchmarks/."""

import re
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.timeout(400)
def test_a_short_soak():
    sizes = ["--profiles", "2", "--callers", "6", "--verbs", "300", "--kills", "5", "--navigations", "15"]
    argv = [sys.executable, "-m", "benchmarks.soak", *sizes]
    done = subprocess.run(argv, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "KILL keeper" in done.stdout and int(re.search(r"(\d+) login checks", done.stdout)[1]) >= 4
