"""The process that workflows run in. It reads a setup line, then one order a line, and answers each line."""

import contextlib
import os
import signal
import sys
import types
from typing import BinaryIO

import orjson

from cloakctl.core.declare import Result
from cloakctl.core.gates import Gates
from cloakctl.core.request import Caller
from cloakctl.workflows.execution import Execution
from cloakctl.workflows.library import Bundle
from cloakctl.workflows.masking import MaskedStream
from cloakctl.workflows.seat import Seat
from registry.errors import CloakError
from registry.home import Home


class Runner:
    def __init__(self, setup: Result, reports: BinaryIO) -> None:
        self._bundle = Bundle(**setup["bundle"])
        self._caller = Caller(**{**setup["caller"], "gates": Gates.from_document(setup["caller"]["gates"])})
        self._owner: str = setup["owner"]
        self._own_tab: bool = setup["ownTab"]
        self._reports = reports
        self._seats: dict[str, Seat] = {}
        self._printed = sys.stdout = sys.stderr = MaskedStream(sys.stderr)
        with contextlib.suppress(OSError):
            os.chdir(self._caller.cwd)

    def serve(self, order: Result) -> None:
        profile = order["profile"]
        if profile and profile not in self._seats:
            self._seats[profile] = Seat(Home(), self._caller, profile, self._owner, self._own_tab)
        seat = self._seats.get(profile)
        execution = Execution(self._bundle, seat, self._caller.gates, order["seconds"])
        self._printed.masker = execution.masker

        def stop(_number: int, frame: types.FrameType | None) -> None:
            """Raising would not do: the workflow could catch it."""
            try:
                self._send({**execution.overdue(frame), "last": True})
            finally:
                os._exit(1)

        signal.signal(signal.SIGALRM, stop)
        signal.setitimer(signal.ITIMER_REAL, order["seconds"])
        report = execution.run(order["inputs"])
        signal.setitimer(signal.ITIMER_REAL, 0)
        if seat and (seat.disturbed or not report["ok"]):
            with contextlib.suppress(CloakError):
                self._seats.pop(profile).leave()
        self._send(report)

    def _send(self, report: Result) -> None:
        with contextlib.suppress(OSError, RuntimeError, ValueError):
            self._printed.end_line()
        self._reports.write(orjson.dumps(report, default=repr, option=orjson.OPT_APPEND_NEWLINE))
        self._reports.flush()


def main() -> None:
    # The workflow, and any program that it starts, gets no input and writes only to standard error.
    with open(os.dup(0), "rb") as orders, open(os.dup(1), "wb") as reports:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        signal.signal(signal.SIGTTOU, signal.SIG_IGN)  # It prints from outside the terminal's foreground group.
        runner = Runner(orjson.loads(orders.readline()), reports)
        reports.write(b"{}\n")  # Ready: the time that it took to start is not the first run's.
        reports.flush()
        for line in orders:
            runner.serve(orjson.loads(line))


if __name__ == "__main__":
    main()
