"""One delivery of one row, in a process of the worker's pool."""

import contextlib
import time

from cloakctl.client.dispatch import dispatch
from cloakctl.contract.declare import Result
from cloakctl.contract.request import Caller, Request
from cloakctl.workflows.fleet.broker import FORMAT, UNREACHABLE, Broker, WorkerHost
from cloakctl.workflows.inputs import completed
from cloakctl.workflows.library import Bundle, Library
from cloakctl.workflows.process import RunnerProcess
from cloakctl.workflows.results import reported, unknown_outcome
from registry.errors import NotAllowed, NotFound, Unsupported, Usage, explain
from registry.hints import Hint, command
from registry.home import Home
from registry.ledger import RowLedger
from registry.profiles import Profile

_MOST_STARTS = 3  # An idempotent row that kills its worker must not do so for ever.
_PUBLISH_SECONDS = 10


class RowServer:
    def __init__(self, home: Home, caller: Caller, broker: Broker, host: WorkerHost) -> None:
        self._home = home
        self._caller = caller
        self._broker = broker
        self._host = host
        self._ledger = RowLedger(home)
        self._runner: RunnerProcess | None = None

    def serve(self, order: Result) -> None:
        """Whatever is dropped here, the coordinator sends again."""
        if order["home"] != self._host.home:  # The profile has moved, and only the old ledger knows about this row.
            return
        ticket = order["ticket"]
        try:
            withdrawn = not self._broker.claim(ticket, for_worker=True)
        except UNREACHABLE:
            return
        standing = None if withdrawn else self._ledger.begin(ticket)
        if standing and standing.running:
            return
        if standing and not standing.report:
            report = {**self._run(order, standing.starts), "host": self._host.name}
            self._ledger.finish(ticket, report)
            self._publish(order, report)
        else:
            self._publish(order, standing.report if standing else None)

    def _publish(self, order: Result, report: Result | None) -> None:
        deadline = time.monotonic() + _PUBLISH_SECONDS
        while time.monotonic() < deadline:
            with contextlib.suppress(*UNREACHABLE):
                return self._broker.publish(order["job"], {"ticket": order["ticket"], "report": report})
            time.sleep(0.2)
        return None

    def _run(self, order: Result, earlier_starts: int) -> Result:
        if earlier_starts >= (_MOST_STARTS if order["idempotent"] else 1):
            return unknown_outcome(f"Worker {self._host.name} died while it ran this row.")
        try:
            bundle = self._prepared(order)
        except Exception as error:  # Nothing ran, so the row may go elsewhere, or come again.
            failure = explain(error)
            message = f"On worker {self._host.name}: {failure.message}"
            return {"ok": False, "refused": True, "error": message, "code": failure.code, "hint": failure.hint}
        try:
            return reported(self._runner_for(bundle).run(order["profile"], order["inputs"], order["seconds"]))
        except Exception as error:
            return reported({"ok": False, **explain(error).document()})

    def _prepared(self, order: Result) -> Bundle:
        bundle = self._saved_bundle(order)
        if order["profile"] not in self._host.profiles:
            raise NotAllowed(f"It does not serve {order['profile']!r}.", Hint("See ", command("fleet status"), "."))
        try:
            completed(bundle.specs, order["inputs"], self._caller.gates)
        except Usage as error:
            variable = bundle.specs.get(error.details.get("field", ""), {}).get("env")
            raise Usage(error.message, f"Restart it with ${variable} set." if variable else error.hint) from None
        if not Profile(self._home, order["profile"]).state().open:
            dispatch(Request("open", {"profile": order["profile"]}, self._caller), self._home)
        return bundle

    def _saved_bundle(self, order: Result) -> Bundle:
        name, host = order["workflow"], self._host.name
        hint = f"Code does not travel: run `cloakctl wf save {name} --file …` on {host}, with the same file and flags."
        if order["format"] > FORMAT:
            raise Unsupported("Its cloakctl is older than the coordinator's.", "Upgrade cloakctl there.")
        try:
            bundle = Library(self._home).bundle(name)
        except NotFound as error:
            raise NotFound(error.message, hint) from None
        if bundle.digest != order["digest"]:
            hashes = f"{bundle.digest[:12]}, not {order['digest'][:12]}"
            raise NotAllowed(f"{name!r} or a dependency has another hash: {hashes}.", hint)
        return bundle

    def _runner_for(self, bundle: Bundle) -> RunnerProcess:
        if self._runner and self._runner.bundle.digest != bundle.digest:
            self._runner.close()
            self._runner = None
        self._runner = self._runner or RunnerProcess(self._home, self._caller, bundle, own_tab=True)
        return self._runner
