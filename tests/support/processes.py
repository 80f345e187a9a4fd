"""The processes that belong to one temporary home."""

import contextlib
import os

import psutil

from tests.support.waiting import until


def running(process):
    with contextlib.suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def started_under(home):
    """Keepers and all that they start carry the home in their environment, or else in their arguments."""
    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            ours = process.environ().get("CLOAKCTL_HOME") == str(home) or f"={home}/" in " ".join(process.cmdline())
            if ours and process.pid != os.getpid() and running(process):
                found.append(process)
    return found


def tree(pid):
    root = psutil.Process(pid)
    return [root, *root.children(recursive=True)]


def kill(*pids):
    """SIGKILL them all at once: each is stopped first, so that none can react to another's death."""
    victims = [psutil.Process(pid) for pid in pids]
    for act in (psutil.Process.suspend, psutil.Process.kill):
        for victim in victims:
            with contextlib.suppress(psutil.NoSuchProcess):
                act(victim)
    until(lambda: not any(map(running, victims)))


def assert_none_left(home, seconds=5):
    try:
        until(lambda: not started_under(home), seconds)
    except AssertionError:
        left = started_under(home)
        names = [" ".join(process.cmdline())[:120] for process in left]
        kill(*(process.pid for process in left))
        raise AssertionError(f"processes were left behind: {names}") from None
