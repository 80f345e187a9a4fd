"""`cloakctl worker`: a Celery worker that consumes the queues of this home's profiles, and no others."""

import contextlib
import functools
import os
import threading
import warnings

import filelock

from cloakctl.client.cancel import on_cancel
from cloakctl.contract.call import Call
from cloakctl.contract.declare import Result
from cloakctl.workflows.fleet.broker import PRESENCE_SECONDS, TASK, UNREACHABLE, Broker, WorkerHost, queue_of
from cloakctl.workflows.fleet.rows import RowServer
from registry.errors import CloakError, ProfileBusy
from registry.ledger import RowLedger


def serve(call: Call, broker: Broker, name: str, profiles: list[str], jobs: int) -> None:
    """Until SIGTERM or Ctrl-C, after which the rows under way are finished."""
    lock = filelock.FileLock(call.home.folder("fleet") / "worker.lock", mode=0o600)
    try:
        lock.acquire(timeout=2)
    except filelock.Timeout:
        raise ProfileBusy(
            "A worker is already serving this home.", "Stop it first: it takes its profiles and --jobs as it starts."
        ) from None
    try:
        with contextlib.closing(RowLedger(call.home)) as ledger:  # A connection must not cross the pool's fork.
            ledger.prune()
            host = WorkerHost(name, ledger.id, os.urandom(8).hex(), profiles, jobs, os.getpid())
        with broker.reached():
            _require_unserved(broker, host)
            risks = broker.risks()
        notice = {"notice": " ".join(risks)} if risks else {}
        _consume(call, broker, host, {"worker": name, "profiles": profiles, "jobs": jobs, "ready": True, **notice})
    finally:
        lock.release()


def _require_unserved(broker: Broker, host: WorkerHost) -> None:
    for other in broker.hosts():
        if other.home != host.home and (both := sorted({*other.profiles} & {*host.profiles})):
            raise ProfileBusy(
                f"Worker {other.name} already serves {', '.join(both)}.",
                "A profile's name must be unique in the fleet. Leave it out with --profile, or stop that worker.",
            )


def _consume(call: Call, broker: Broker, host: WorkerHost, ready: Result) -> None:
    from celery.exceptions import CPendingDeprecationWarning, SecurityWarning  # type: ignore[import-untyped]
    from celery.signals import worker_process_init, worker_ready  # type: ignore[import-untyped]
    from celery.worker import state  # type: ignore[import-untyped]
    from kombu.transport import TRANSPORT_ALIASES

    stopping = threading.Event()

    @functools.cache
    def row_server(_pid: int) -> RowServer:
        return RowServer(call.home, call.caller, broker, host)

    def run_row(order: Result) -> None:
        row_server(os.getpid()).serve(order)

    def announce() -> None:
        with contextlib.suppress(*UNREACHABLE):
            broker.announce(host)

    def stay_present() -> None:  # In a thread, since Celery's timers stop while it reconnects.
        while not stopping.wait(PRESENCE_SECONDS / 4):
            announce()

    presence = threading.Thread(target=stay_present, daemon=True)

    def on_ready(**_: object) -> None:
        # It is about a setting that we do make. Celery turns it on while it starts.
        warnings.filterwarnings("ignore", category=CPendingDeprecationWarning)
        announce()
        presence.start()
        if call.emit:
            call.emit(ready)

    def leave_group(**_: object) -> None:
        os.setpgid(0, 0)  # `timeout` and `kill %1` signal the whole group, and SIGTERM ends a job in mid-row.

    worker_process_init.connect(leave_group, weak=False)
    broker.app.task(run_row, name=TASK, shared=False)
    worker_ready.connect(on_ready, weak=False)
    warnings.filterwarnings("ignore", category=SecurityWarning)  # To root it recommends --uid, which we do not have.
    TRANSPORT_ALIASES.update(dict.fromkeys(("redis", "rediss"), "cloakctl.workflows.fleet.transport:Transport"))
    worker = broker.app.Worker(
        hostname=f"cloakctl@{host.name}",
        queues=[queue_of(profile) for profile in host.profiles],
        concurrency=host.jobs,
        pool_cls="prefork",
        loglevel="WARNING",
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    stdout = os.dup(1)
    os.dup2(2, 1)  # Celery writes its farewell there, and only the result belongs there.
    try:
        with on_cancel(lambda: setattr(state, "should_stop", 0)):  # As Celery's own handler of SIGTERM does.
            worker.start()
    finally:
        state.should_stop = None
        os.dup2(stdout, 1)
        os.close(stdout)
        stopping.set()
        with contextlib.suppress(RuntimeError, *UNREACHABLE):
            presence.join()
            broker.leave(host)
    if worker.exitcode and not presence.ident:
        raise CloakError("The worker could not start.", "Celery says why on standard error.")
