"""Queueing a message, and starting the processes that deliver it."""

import contextlib
import os
import subprocess
import sys
import threading
import time
from typing import Any

import orjson

from cloakctl.contract.declare import Result
from cloakctl.location import PACKAGES
from cloakctl.notifications.channels import Channel, Channels, Pending
from cloakctl.notifications.message import Event, Message
from registry.errors import CloakError
from registry.files import try_lock
from registry.home import Home

SEND_SECONDS = 15.0
_CAUSES_OF_A_KIND = 3  # An error that quotes a changing page has a new cause each time.
_MAX_PENDING = 20
_KEPT_SECONDS = 86400
_FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS = 50, 3600
_START_SECONDS = 30


def is_wanted(home: Home, event: Event) -> bool:
    channels = Channels(home)
    return any(event in channels.summary(name).get("on", ()) for name in channels.names())


def notify(home: Home, *messages: Message, topic: str = "") -> None:
    """Queue for each channel the first of the messages that it takes. It neither raises nor waits for the network."""
    channels = Channels(home)
    for name in channels.names():
        with contextlib.suppress(CloakError, OSError):  # `doctor` reports a damaged channel.
            with channels.editing(name) as channel:
                message = next((each for each in messages if each.event in channel.on), None)
                if not message or not _is_new(channel, topic, message):
                    continue
                queued = Pending(os.urandom(6).hex(), message.event, message.title, message.body, time.time())
                channel.pending = [*channel.pending, queued][-_MAX_PENDING:]
            _start_delivery(channels, name)


def forget_topic(home: Home, topic: str) -> None:
    """Its trouble has ended, so each cause is told again if it comes back."""
    channels = Channels(home)
    for name in channels.names():
        with contextlib.suppress(CloakError, OSError), channels.editing(name) as channel:
            channel.told = [each for each in channel.told if not each.startswith(f"{topic} ")]


def _is_new(channel: Channel, topic: str, message: Message) -> bool:
    if message.cause is None:
        return True
    prefix = f"{topic} {message.kind or message.cause} "
    alike = [each for each in channel.told if each.startswith(prefix)]
    if prefix + message.cause in alike or len(alike) >= _CAUSES_OF_A_KIND:
        return False
    channel.told.append(prefix + message.cause)
    return True


def retry_pending(home: Home) -> None:
    """Try again the channels that are owed messages, at doubling intervals and for a day."""
    channels, now = Channels(home), time.time()
    for name in channels.names():
        with contextlib.suppress(CloakError, OSError):
            with channels.editing(name) as channel:
                channel.pending = [each for each in channel.pending if now - each.queued < _KEPT_SECONDS]
            pause = min(_FIRST_RETRY_SECONDS * 2.0 ** min(channel.failures - 1, 10), _LAST_RETRY_SECONDS)
            if channel.pending and not (channel.failures and 0 <= now - channel.failed_at < pause):
                _start_delivery(channels, name)


def wait_for_delivery(home: Home, seconds: float) -> None:
    """For a command that is about to exit, as a container may with it. A failing channel is not waited for."""
    channels, deadline = Channels(home), time.monotonic() + seconds
    while time.monotonic() < deadline and any(
        each["ok"] and each["pending"] for each in map(channels.summary, channels.names())
    ):
        time.sleep(0.05)


def _start_sender(home: Home, *arguments: str, **options: Any) -> "subprocess.Popen[bytes]":
    return subprocess.Popen(
        [sys.executable, "-m", "cloakctl.notifications.sender", *arguments],
        cwd=PACKAGES,
        env={**os.environ, "CLOAKCTL_HOME": str(home.root)},
        stdin=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        **options,
    )


def _start_delivery(channels: Channels, name: str) -> None:
    """One process a channel keeps its messages in order. If there is one, it takes the new message too."""
    with channels.locked():
        if not (lock := try_lock(channels.lock_path(name))):
            return
        with lock:
            held = lock.fileno()
            sender = _start_sender(
                channels.home, name, str(held), stdout=subprocess.DEVNULL, pass_fds=[held], start_new_session=True
            )
    threading.Thread(target=sender.wait, daemon=True).start()


def send_tests(home: Home, names: list[str]) -> list[Result]:
    """Send a test message to each channel, side by side, and wait for the outcomes."""
    deadline = time.monotonic() + SEND_SECONDS + _START_SECONDS
    sent = []
    with contextlib.ExitStack() as stack:
        senders = {name: stack.enter_context(_start_sender(home, name, stdout=subprocess.PIPE)) for name in names}
        for sender in senders.values():
            stack.callback(sender.kill)
        for name, sender in senders.items():
            error: str | None = "The sending process did not finish."
            with contextlib.suppress(subprocess.TimeoutExpired, orjson.JSONDecodeError):
                error = orjson.loads(sender.communicate(timeout=max(deadline - time.monotonic(), 0.1))[0])
            sent.append({"name": name, "ok": not error, **({"error": error} if error else {})})
    retry_pending(home)
    return sent
