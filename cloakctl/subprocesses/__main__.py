"""The worker's side: one job, from standard input to standard output."""

import importlib
import json
import os
import signal
import sys

from registry.errors import explain

_keeper = os.getppid()
# A timer, not a thread: a runaway pattern never lets another thread run, but does check for signals.
signal.signal(signal.SIGALRM, lambda *_: os.getppid() == _keeper or os._exit(1))
signal.setitimer(signal.ITIMER_REAL, 0.5, 0.5)
try:
    _arguments = json.load(sys.stdin.buffer)
    _reply = {"result": importlib.import_module(f"cloakctl.subprocesses.{sys.argv[1]}").work(**_arguments)}
except Exception as error:
    _reply = {"failure": explain(error).document()}
json.dump(_reply, sys.stdout)
