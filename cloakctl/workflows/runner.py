"""The process that workflows run in. It reads a setup line, then one order a line, and answers each line."""

import contextlib
import os
import signal
import sys
import types
from typing import BinaryIO

import orjson

from cloakctl.contract.declare import Result
from cloakctl.contract.gates import Gates
from cloakctl.contract.request import Caller, ThisProcess
from cloakctl.workflows.execution import Execution
from cloakctl.workflows.library import Bundle
from cloakctl.workflows.masking import MaskedStream
from cloakctl.workflows.run_tabs import RunTabs
from cloakctl.workflows.screenshots import FailureScreenshots
from cloakctl.workflows.step_sender import StepSender
from registry.errors import CloakError, OutcomeUnknown
from registry.home import Home

_KEPT_SEATS = 4  # Profiles in which it keeps a tab for later runs.


class Runner:
    def __init__(self, setup: Result, reports: BinaryIO) -> None:
        self._bundle = Bundle(**setup["bundle"])
        self._caller = Caller(**{**setup["caller"], "gates": Gates.from_document(setup["caller"]["gates"])})
        self._owner: str = setup["owner"]
        self._own_tab: bool = setup["ownTab"]
        self._reports = reports
        self._run_tabs: dict[str, RunTabs] = {}
        self._screenshots = FailureScreenshots(Home(), self._bundle)
        self._printed = sys.stdout = sys.stderr = MaskedStream(sys.stderr)
        with contextlib.suppress(OSError):
            os.chdir(self._caller.cwd)

    def serve(self, order: Result) -> None:
        profile = order["profile"]
        tabs = self._run_tabs.pop(profile, None)
        if profile and not tabs:
            tabs = RunTabs(Home(), self._caller, profile, self._owner, self._own_tab)
        sender = StepSender(Home(), self._caller, profile, self._bundle.name, order["seconds"])
        if tabs:
            tabs.sender, ThisProcess.run = sender, sender.id
        execution = Execution(self._bundle, tabs, self._caller.gates, order["seconds"], is_row=order["isRow"])
        self._printed.masker = execution.masker

        def stop(_number: int, frame: types.FrameType | None) -> None:
            """Raising would not do: the workflow could catch it."""
            try:
                report = execution.overdue(frame)
                self._send(
                    {**report, "sent": report["code"] == OutcomeUnknown.code or sender.release(0.2), "last": True}
                )
            finally:
                os._exit(1)

        signal.signal(signal.SIGALRM, stop)
        signal.setitimer(signal.ITIMER_REAL, order["seconds"])
        report = execution.run(order["inputs"])
        signal.setitimer(signal.ITIMER_REAL, 0)
        if tabs and not report["ok"]:
            report |= self._screenshots.take(tabs, report, order["inputs"], execution.masker.values)
        sent = sender.release()
        report |= {"signedInAgain": True} if sender.signed_in_again else {}
        report |= {} if report["ok"] else {"sent": sent or report["code"] == OutcomeUnknown.code}
        if tabs and report["ok"] and tabs.owns_tabs and not tabs.disturbed:
            self._run_tabs[profile], tabs.rested = tabs, True
            tabs = self._run_tabs.pop(next(iter(self._run_tabs))) if len(self._run_tabs) > _KEPT_SEATS else None
        if tabs:
            with contextlib.suppress(CloakError):
                tabs.leave()
        self._send({**report, "seated": list(self._run_tabs)})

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
