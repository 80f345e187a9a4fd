"""Run one app until Ctrl-C or SIGTERM."""

import argparse
import contextlib
import signal

from tests.support.apps import ALL

parser = argparse.ArgumentParser(prog="python -m tests.support.apps", description=__doc__)
parser.add_argument("app", choices=ALL)
chosen = ALL[parser.parse_args().app]
signal.signal(signal.SIGTERM, signal.default_int_handler)
with contextlib.suppress(KeyboardInterrupt), chosen.start() as app:
    print(f"url: {app.url}\nuser: {app.user}\npassword: {app.password}\ndata: {app.folder}", flush=True)
    signal.pause()
