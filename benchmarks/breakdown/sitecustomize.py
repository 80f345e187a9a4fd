"""In a keeper that has this folder on its path, logs when each CDP command was sent and answered."""

import os
import sys
import time

if "keeper" in sys.orig_argv:
    from keeper.drivers.cdp.link import CdpSession

    _send, _log = CdpSession.send, os.open(os.environ["CDP_TIMES"], os.O_WRONLY | os.O_APPEND | os.O_CREAT)

    def _timed(self, method, /, **params):
        sent, answer = time.monotonic(), _send(self, method, **params)
        name = (params.get("arguments") or [{}])[0].get("value") or method
        answer.add_done_callback(lambda _: os.write(_log, f"{sent} {time.monotonic()} {name}\n".encode()))
        return answer

    CdpSession.send = _timed
