"""Chromium as someone else would start it."""

import contextlib
import os
import signal
import subprocess

import psutil

from tests.support.processes import running, tree
from tests.support.waiting import until

# A proxy port that browsers refuse to use keeps its own traffic at home; loopback pages bypass it.
QUIET = ["--disable-background-networking", "--disable-component-update", "--proxy-server=127.0.0.1:9"]


@contextlib.contextmanager
def plain_chromium(folder, *flags):
    sandbox = ["--no-sandbox"] * (os.geteuid() == 0)
    argv = [
        "chromium",
        f"--user-data-dir={folder}",
        "--no-first-run",
        "--password-store=basic",
        *QUIET,
        *sandbox,
        *flags,
    ]
    process = subprocess.Popen(argv, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, process_group=0)
    try:
        yield process
    finally:
        family = []
        with contextlib.suppress(psutil.Error):
            family = tree(process.pid)
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        until(lambda: not any(map(running, family)))


def debugging_port(folder):
    told = folder / "DevToolsActivePort"
    return int(until(lambda: told.exists() and "\n" in told.read_text() and told.read_text()).split()[0])
