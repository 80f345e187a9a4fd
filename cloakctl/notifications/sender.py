"""The process that talks to one channel, so that one which hangs holds up nothing else.

With a name and the descriptor of the channel's lock, it delivers what is pending. With a name alone it sends a test
message, and prints the error or null.
"""

import os
import socket
import sys
import threading
import time

import orjson

from cloakctl.logins.vault.sealed import unseal
from cloakctl.notifications import services
from cloakctl.notifications.channels import Channel, Channels
from cloakctl.notifications.outbox import SEND_SECONDS
from registry.errors import CloakError, explain
from registry.home import Home
from registry.profiles import timestamp


def _attempt(home: Home, channel: Channel, event: str, title: str, body: str) -> str | None:
    outcome: list[str | None] = []

    def send() -> None:
        try:
            outcome.append(services.send(unseal(channel.url, home), event, title, body))
        except CloakError as error:
            outcome.append(f"{error.message} {error.hint}")
        except Exception as error:  # Its text may quote the URL.
            outcome.append(f"Apprise raised {type(error).__name__}.")

    # Apprise's own timeouts are for each read, and a server can trickle.
    (thread := threading.Thread(target=send, daemon=True)).start()
    thread.join(SEND_SECONDS)
    return outcome[0] if outcome else f"There was no answer within {SEND_SECONDS:g} s."


def _note(channel: Channel, error: str | None) -> None:
    channel.last_error = error
    if error:
        channel.failures, channel.failed_at = channel.failures + 1, time.time()
    else:
        channel.failures, channel.last_sent = 0, timestamp()


def _deliver(channels: Channels, name: str, lock: int) -> None:
    while True:
        with channels.locked():
            if not (before := channels.read(name)).pending:
                os.close(lock)  # Now, so that whoever queues the next message starts another process.
                return
        message = before.pending[0]
        error = _attempt(channels.home, before, message.event, message.title, message.body)
        with channels.editing(name) as channel:
            if channel.url != before.url:
                continue
            _note(channel, error)
            if error:
                os.close(lock)
                return
            channel.pending = [each for each in channel.pending if each.id != message.id]


def _test(channels: Channels, name: str) -> str | None:
    try:
        body = f"Channel {name} on {socket.gethostname()} works."
        error = _attempt(channels.home, channels.read(name), "test", "cloakctl: test message", body)
        with channels.editing(name) as channel:
            _note(channel, error)
    except (CloakError, OSError) as failure:
        return explain(failure).message
    return error


def main() -> None:
    channels, name = Channels(Home()), sys.argv[1]
    try:
        if len(sys.argv) > 2:
            _deliver(channels, name, int(sys.argv[2]))
        else:
            os.write(1, orjson.dumps(_test(channels, name)))
    finally:
        os._exit(0)  # A thread may be stuck in a read.


if __name__ == "__main__":
    main()
