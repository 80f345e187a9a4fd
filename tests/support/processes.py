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


def for_survivors(processes, act):
    """What `act` returns for each, by pid. Browsers end helpers all the time, so any that has ended is left out."""
    results = {}
    for process in processes:
        try:
            results[process.pid] = act(process)
        except (psutil.Error, ProcessLookupError):
            if running(process):
                raise
    return results


def command_lines(processes):
    return for_survivors(processes, lambda process: " ".join(process.cmdline()))


def helper_pids(browser_pid, argument):
    return [pid for pid, command in command_lines(tree(browser_pid)).items() if argument in command]


def renderer_pids(browser_pid):
    return helper_pids(browser_pid, "--type=renderer")


def kill(*pids):
    """SIGKILL them all at once: each is stopped first, so that none can react to another's death."""
    victims = []
    for pid in pids:
        with contextlib.suppress(psutil.NoSuchProcess):
            victims.append(psutil.Process(pid))
    for act in (psutil.Process.suspend, psutil.Process.kill):
        for_survivors(victims, act)
    until(lambda: not any(map(running, victims)))


def assert_none_left(home, seconds=5):
    try:
        until(lambda: not started_under(home), seconds)
    except AssertionError:
        left = started_under(home)
        names = [command[:120] for command in command_lines(left).values()]
        kill(*(process.pid for process in left))
        raise AssertionError(f"processes were left behind: {names}") from None
