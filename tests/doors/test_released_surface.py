"""What a program written against commit 023483a uses is all still there. That release wrote `released_surface.txt`."""

import subprocess
import sys
from pathlib import Path


def facts(text):
    rows = (line.split("\t") for line in text.splitlines())
    return {(what, part) for what, parts in rows for part in ("", *parts.split())}


def test_its_verbs_flags_sdk_names_tools_routes_and_json_keys(cli):
    argv = [sys.executable, Path(__file__).with_name("surface.py")]
    done = subprocess.run(argv, env=cli.environment(), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr

    released = facts(Path(__file__).with_name("released_surface.txt").read_text())
    assert len(released) > 2000 and sorted(released - facts(done.stdout)) == []
