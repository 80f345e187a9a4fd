"""Calls to one profile's keeper."""

import time
from dataclasses import replace
from typing import Any

import orjson

from cloakctl import wire
from cloakctl.client.cancel import cancellable, raise_if_cancelled
from cloakctl.contract.call import Call
from cloakctl.contract.declare import Result
from cloakctl.contract.options import OpenOptions
from cloakctl.contract.request import Request
from registry.errors import CloakError, Crashed, ProfileBusy, TooLarge, from_document
from registry.hints import Hint, command
from registry.home import KEY_VARIABLE, key_path
from registry.locks import KeeperLock
from registry.profiles import Profile

_POLL_SECONDS = 0.02


def unanswered(call: Call, error: wire.Unanswered) -> CloakError:
    call.began_acting = True
    name = call.args["profile"]
    if error.silent:
        return call.cut_off(
            "The keeper is not answering.",
            Hint("Run ", command("close", profile=name), command("open", profile=name), "."),
        )
    return call.cut_off(
        "The keeper died during the call.", Hint(command("snapshot", profile=name), " brings it back."), Crashed
    )


class KeeperClient:
    def __init__(self, profile: Profile) -> None:
        self.profile = profile
        self.lock = KeeperLock(profile)

    def ask(self, request: Request, silence: float) -> Result:
        """One attempt. Raises `wire.NotDelivered` or `wire.Unanswered`."""
        variables = {**request.caller.variables, KEY_VARIABLE: str(key_path())}  # The keeper's environment may differ.
        payload = replace(request, caller=replace(request.caller, variables=variables)).encode()
        if len(payload) > wire.MAX_REQUEST_BYTES:
            raise TooLarge(f"A call may hold {wire.MAX_REQUEST_BYTES >> 20} MiB.", "Pass less data, or pass a file.")
        connection = wire.connect(str(self.lock.socket_path))
        try:
            with cancellable(connection):
                reply: Result = orjson.loads(wire.exchange(connection, wire.REQUEST, payload, silence)[1])
            return reply
        finally:
            connection.close()

    def control(self, call: Call, verb: str, silence: float, **args: Any) -> Result:
        """Call a hidden verb on a keeper that is already there."""
        reply = self.ask(Request(verb, {"profile": self.profile.name, **args}, call.caller), silence)
        if "failure" in reply:
            raise from_document(reply["failure"])
        result: Result = reply["result"]
        return result

    def send(self, call: Call, request: Request) -> Result:
        """Deliver the call exactly once, first bringing back a profile that crashed or sleeps."""
        while True:
            try:
                return self.ask(request, wire.silence_limit(call.timeout))
            except wire.Unanswered as error:
                raise unanswered(call, error) from None
            except wire.NotDelivered:
                if not self.profile.require().state().open:
                    raise self.profile.not_open() from None
                call.gates.require_network(self.profile.name, OpenOptions.from_document(self.profile.options()).network)
                self.start(call, None)

    def start(self, call: Call, options: OpenOptions | None) -> bool:
        """Start a keeper, or pause while another process starts or ends one. Returns whether this call started it."""
        from cloakctl.client.slots import reserve_slot
        from cloakctl.client.spawn import spawn_keeper

        raise_if_cancelled()
        holder = self.lock.holder()
        if call.remaining() <= 0:
            name = self.profile.name
            raise ProfileBusy(
                f"The keeper of {name!r} was not ready within {call.timeout:g} s.",
                Hint("Allow more time with --timeout, or run ", command("close", profile=name), " and open it again."),
            )
        if not holder:
            with reserve_slot(call, self.profile):
                if spawn_keeper(self.profile, options, call.remaining()):
                    return True
        time.sleep(_POLL_SECONDS)
        return False
