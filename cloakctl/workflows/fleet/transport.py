"""Kombu's Redis transport, for a worker that must outlast Redis."""

import contextlib
from collections.abc import Iterator

import click
from kombu.transport import redis, virtual

from cloakctl.workflows.fleet.broker import UNREACHABLE


class _QoS(redis.QoS):
    """Kombu frees a row's place only if Redis hears of it, so a full worker would take no more after an outage."""

    @contextlib.contextmanager
    def _freeing(self, delivery_tag: str) -> Iterator[None]:
        try:
            yield
        except UNREACHABLE:
            virtual.QoS.ack(self, delivery_tag)  # type: ignore[no-untyped-call]
            click.echo("notice: Redis is away, so a row was not acknowledged. It will not run twice.", err=True)

    def ack(self, delivery_tag: str) -> None:
        with self._freeing(delivery_tag):
            super().ack(delivery_tag)  # type: ignore[no-untyped-call]

    def reject(self, delivery_tag: str, requeue: bool = False) -> None:
        with self._freeing(delivery_tag):
            super().reject(delivery_tag, requeue)  # type: ignore[no-untyped-call]


class _Channel(redis.Channel):
    QoS = _QoS


class Transport(redis.Transport):
    Channel = _Channel
