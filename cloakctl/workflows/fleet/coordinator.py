"""`wf map --broker`: keep a window of rows in the profiles' queues, and write down what comes back.

Each sending of a row has a ticket, and a worker runs a ticket once. So whenever a message may have been lost, the
coordinator simply sends it again.
"""

import contextlib
import os
import time
from collections import Counter, deque
from dataclasses import dataclass

import click

from cloakctl.client.cancel import raise_if_cancelled
from cloakctl.contract.declare import Result
from cloakctl.workflows.bulk import FATAL_CODES, Plan
from cloakctl.workflows.fleet.broker import UNREACHABLE, Broker, WorkerHost
from cloakctl.workflows.results import Results, must_wait, unknown_outcome
from cloakctl.workflows.rows import Row
from registry.errors import Ambiguous, Interrupted, NotFound
from registry.hints import Hint, command

_LOOK_SECONDS = 0.5
_QUIET_SECONDS = 15
_WINDOW_PER_JOB = 2


@dataclass
class QueuedRow:
    row: Row
    profile: str
    home: str
    server: str  # The run of Redis that it was first sent through.
    boot: str | None = None  # The run of the worker that it was last sent to. None: it is due to be sent.
    resumed: bool = False  # An earlier call sent it, so its answer may be old news.


def _unserved(profiles: list[str]) -> NotFound:
    return NotFound(
        f"No worker serves {', '.join(profiles[:10])}.",
        Hint(
            "Start or restart `cloakctl worker` where that profile is; ",
            command("fleet status"),
            " shows who serves what.",
        ),
        profiles=profiles,
    )


class FleetMap:
    def __init__(self, url: str, plan: Plan, profiles: list[str], patience: float) -> None:
        self._broker = Broker(url)
        self._plan = plan
        self._patience = patience
        self._sent: dict[str, QueuedRow] = {}  # By ticket.
        self._waiting: deque[Row] = deque()
        self._serving: dict[str, WorkerHost] = {}
        self._seen: dict[str, float] = {}  # When each profile, and each profile at one home, was last served.
        self._stranded: dict[str, None] = {}
        self._unfit: dict[str, Result] = {}  # Profiles on which every row would fail, and why.
        self._server = ""
        self._looked = self._heard = self._reachable_since = time.monotonic()
        with self._broker.reached():
            self._look()
            hosts = self._broker.hosts()
        if missing := [profile for profile in profiles if profile not in self._serving]:
            raise _unserved(missing)
        holders = Counter(profile for host in hosts for profile in host.profiles)
        if twice := [profile for profile in profiles if holders[profile] > 1]:
            raise Ambiguous(f"Several workers serve {', '.join(twice)}.", "Stop all but one of them.")
        jobs = {self._serving[profile].home: self._serving[profile].jobs for profile in profiles}
        self._window = plan.jobs or _WINDOW_PER_JOB * sum(jobs.values()) or 1

    def run(self, results: Results) -> Result:
        """Returns why rows remain, if any do."""
        self._results = results
        self._rows = (row for row in self._plan.rows if not results.is_done(row) and not self._resumes(row))
        try:
            with self._broker.reached():
                self._until_done()
        except (KeyboardInterrupt, Interrupted):
            with contextlib.suppress(*UNREACHABLE):
                self._withdraw()
            raise
        unfit = next((self._unfit[profile] for profile in self._stranded if profile in self._unfit), None)
        return (
            self._plan.stop_conditions.reason
            or unfit
            or (_unserved(list(self._stranded)).document() if self._stranded else {})
        )

    def _resumes(self, row: Row) -> bool:
        """The worker's ledger knows how a row that was in flight ended, so ask it with the same ticket."""
        if "ticket" not in (started := self._results.in_flight.get(row.index, {})) or started.get("settled"):
            return self._plan.settles_as_unknown(self._results, row)
        self._sent[started["ticket"]] = QueuedRow(
            row, started["profile"], started["home"], started["server"], resumed=True
        )
        return True

    def _until_done(self) -> None:
        reached = time.monotonic()
        while True:
            raise_if_cancelled()
            try:
                if time.monotonic() - self._looked >= _LOOK_SECONDS:
                    self._look()
                    self._chase()
                self._fill()
                if not self._sent and not self._waiting:
                    return
                self._send_due()
                self._collect()
                reached = time.monotonic()
            except UNREACHABLE:
                if time.monotonic() - reached > self._patience:
                    raise
                self._looked, self._reachable_since = 0, time.monotonic()
                for sent in self._sent.values():
                    sent.boot = None
                time.sleep(_LOOK_SECONDS / 2)

    def _look(self) -> None:
        server, hosts = self._broker.server()[0], self._broker.hosts()
        if server != self._server:
            self._server, self._reachable_since = server, time.monotonic()
            for sent in self._sent.values():
                sent.boot = None
        self._looked = time.monotonic()
        self._serving = {profile: host for host in hosts for profile in host.profiles}
        for profile, host in self._serving.items():
            self._seen[profile] = self._seen[f"{profile}@{host.home}"] = self._looked

    def _is_lost(self, key: str) -> bool:
        """Time without a broker does not count against a worker."""
        return self._looked - max(self._seen.get(key, 0), self._reachable_since) > self._patience

    def _chase(self) -> None:
        if self._sent and self._looked - self._heard > _QUIET_SECONDS:
            self._heard = self._looked
            depths = self._broker.depths(list({sent.profile for sent in self._sent.values()}))
            for sent in self._sent.values():
                sent.boot = sent.boot if depths[sent.profile] else None
        for ticket, sent in list(self._sent.items()):
            if self._is_lost(f"{sent.profile}@{sent.home}"):
                # A Redis that has restarted may have forgotten that the worker claimed it.
                never_started = self._broker.claim(ticket, for_worker=False) and sent.server == self._server
                repeats = never_started or self._plan.bundle.root["idempotent"]
                gone = unknown_outcome(f"The worker of {sent.profile!r} went away, and may have started this row.")
                self._settle(ticket, None if repeats else gone)

    def _settle(self, ticket: str, report: Result | None) -> None:
        """With no report, the row was taken back and is offered anew."""
        sent = self._sent.pop(ticket)
        if report:
            self._results.finish(sent.row, sent.profile, report)
            self._plan.stop_conditions.note_end(report)
            if self._plan.stop_conditions.reason:
                self._withdraw()
        else:
            self._plan.stop_conditions.note_start(0 if sent.resumed else -1)
            self._results.take_back(sent.row)
            self._waiting.append(sent.row)

    def _withdraw(self) -> None:
        """Rows that no worker has started yet come back unanswered, and remain."""
        for ticket in self._sent:
            self._broker.claim(ticket, for_worker=False)

    def _fill(self) -> None:
        while len(self._sent) < self._window:
            if self._plan.stop_conditions.is_on:
                self._waiting.clear()
                return
            if not self._waiting:
                if not (row := next(self._rows, None)):
                    return
                self._waiting.append(row)
            row = self._waiting[0]
            wanted = [row.profile] if row.profile else self._plan.profiles
            fit = [profile for profile in wanted if profile not in self._unfit]
            served = [profile for profile in fit if profile in self._serving]
            if not served and all(map(self._is_lost, fit)):
                self._stranded |= dict.fromkeys(wanted)
                self._waiting.popleft()
            elif not served or self._plan.rate_limiter.wait_seconds():
                return
            else:
                self._offer(self._waiting.popleft(), served)

    def _offer(self, row: Row, profiles: list[str]) -> None:
        by_home = Counter(sent.home for sent in self._sent.values())
        by_profile = Counter(sent.profile for sent in self._sent.values())

        def load(profile: str) -> tuple[float, int]:
            return by_home[(host := self._serving[profile]).home] / host.jobs, by_profile[profile]

        turn = row.index % len(profiles)  # Among equals, each has its turn.
        profile = min(profiles[turn:] + profiles[:turn], key=load)
        ticket, home = os.urandom(12).hex(), self._serving[profile].home
        self._results.start(row, profile, ticket=ticket, home=home, server=self._server)
        self._sent[ticket] = QueuedRow(row, profile, home, self._server)
        self._plan.rate_limiter.note_start()
        self._plan.stop_conditions.note_start()

    def _send_due(self) -> None:
        bundle = self._plan.bundle
        for ticket, sent in self._sent.items():
            if (host := self._serving.get(sent.profile)) and host.home == sent.home and host.boot != sent.boot:
                order = {"job": self._results.job, "ticket": ticket, "profile": sent.profile, "home": sent.home}
                work = {"workflow": bundle.name, "digest": bundle.digest, "idempotent": bundle.root["idempotent"]}
                self._broker.send({**order, **work, "inputs": sent.row.inputs, "seconds": self._plan.seconds})
                sent.boot = host.boot

    def _collect(self) -> None:
        seconds = min(_LOOK_SECONDS, self._plan.rate_limiter.wait_seconds() or _LOOK_SECONDS)
        if (result := self._broker.next_result(self._results.job, seconds)) and result["ticket"] in self._sent:
            self._heard = time.monotonic()
            ticket, report = result["ticket"], result["report"]
            if report:
                self._note_unfit(self._sent[ticket], report)
            self._settle(ticket, None if report and (report.get("refused") or must_wait(report)) else report)
            if report:
                self._broker.forget_claim(ticket)

    def _note_unfit(self, sent: QueuedRow, report: Result) -> None:
        """A profile that fails at once is always the least busy, and would use up the rows."""
        lasting = (
            report.get("refused") or must_wait(report) or (report.get("code") in FATAL_CODES and not sent.row.profile)
        )
        if lasting and not sent.resumed and sent.profile not in self._unfit:
            self._unfit[sent.profile] = {key: report[key] for key in ("error", "code", "hint")}
            # The summary tells of it only if rows remain.
            click.echo(f"notice: {sent.profile} gets no more rows. {report['error']} {report['hint']}", err=True)
