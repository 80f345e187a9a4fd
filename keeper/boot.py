"""A keeper's first moments: take the lock and start the browser, before anything slow is imported.

The starter writes its config to standard input and reads one report from standard output.
"""

import contextlib
import gc
import importlib
import logging
import os
import sys
from typing import Any

import orjson

from cloakctl.contract.options import OpenOptions
from cloakctl.contract.write_policy import WritePolicy
from cloakctl.engines.enforcing import require_enforceable
from keeper.base import logs
from keeper.base.sockets import listen_on_loopback
from keeper.base.spec import LaunchSpec
from keeper.engines.launch import launch
from keeper.engines.remote import RemoteSpec
from registry.errors import explain, is_bug
from registry.home import Home
from registry.locks import KeeperLock
from registry.profiles import Profile


def main() -> None:
    if os.fork():  # Our starter reaps this first process; an SDK caller is then left with no child to reap.
        os._exit(0)
    os.chdir("/")
    os.umask(0o077)
    importlib.import_module("filelock")  # While the starter's caller is still loading.
    if not (sent := sys.stdin.buffer.read()):
        os._exit(0)
    config = orjson.loads(sent)
    lock = KeeperLock(Profile(Home(), sys.argv[1]))
    outcome: dict[str, Any] = {"started": False}
    try:
        if lock.acquire():
            try:
                _keep(lock, config)
            finally:
                lock.release()
    except Exception as error:
        if is_bug(error):
            logging.exception("the keeper failed")
        outcome = {"failure": explain(error).document()}
    report(outcome)
    os._exit(0)  # A thread may be stuck in a name lookup.


def _keep(lock: KeeperLock, config: dict[str, Any]) -> None:
    profile = lock.profile.require()
    reviving = config["options"] is None
    if reviving and not profile.state().open:
        raise profile.not_open()
    profile.mend_state()
    options = OpenOptions.from_document(profile.options() if reviving else config["options"])
    secrets = logs.start(profile)
    for header in options.origin_headers:
        for secret in header.secrets:
            secrets.add(secret)
    lock.publish(None)
    egress = listen_on_loopback()
    spec = (RemoteSpec if options.endpoint else LaunchSpec)(profile, options, egress.getsockname()[1])
    if (policy := WritePolicy.load(profile)).is_set:
        require_enforceable(profile.name, options)
        spec.write_policy = policy
    with contextlib.closing(launch(spec)) as first:
        lock.publish(first.pid)

        import asyncio

        from keeper.daemon import Daemon

        gc.freeze()
        gc.enable()
        daemon = Daemon(lock, spec, egress, secrets)
        asyncio.new_event_loop().run_until_complete(
            daemon.run(first, config["seconds"], on_ready=lambda: report({"started": True}))
        )


def report(outcome: dict[str, Any]) -> None:
    """Answer the starter, and close its pipes. Later reports go nowhere."""
    with contextlib.suppress(BrokenPipeError):
        os.write(1, orjson.dumps(outcome))
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(nowhere, descriptor)
    os.close(nowhere)
