"""What a fleet keeps in Redis: a queue for each profile, who is serving, and each map's results."""

import contextlib
import ssl
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import orjson

from cloakctl.contract.extras import needs_extra
from cloakctl.contract.secrets import scrub_url
from cloakctl.workflows.fleet.address import require_redis_url
from registry.errors import Network, NotAllowed

with needs_extra("fleet", "A fleet"):
    import redis
    from celery import Celery  # type: ignore[import-untyped]
    from kombu.exceptions import OperationalError

FORMAT = 1
TASK = "cloakctl.row"
UNREACHABLE = (redis.ConnectionError, redis.TimeoutError, OperationalError)
PRESENCE_SECONDS = 6
KEPT_SECONDS = 7 * 86400  # Of claims and uncollected results. A queued row expires sooner, so its claim outlives it.
_QUEUE = "cloakctl.profile."
_SOCKET_SECONDS = 5


@dataclass(frozen=True)
class WorkerHost:
    name: str
    home: str  # Names its ledger, and stays the same when the worker restarts.
    boot: str  # Changes when it does.
    profiles: list[str]
    jobs: int
    pid: int


def queue_of(profile: str) -> str:
    return _QUEUE + profile


class Broker:
    def __init__(self, url: str) -> None:
        require_redis_url(url)
        timeouts = {"socket_timeout": _SOCKET_SECONDS, "socket_connect_timeout": _SOCKET_SECONDS}
        self._redis: Any = redis.Redis.from_url(url, **timeouts)
        self._has_password = bool(urlsplit(url).password)
        # Left to itself, Celery takes any certificate.
        tls = urlsplit(url).scheme == "rediss" and {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}
        self.shown = scrub_url(url)
        self.app = Celery("cloakctl", set_as_current=False)
        self.app.conf.update(
            broker_read_url=url,  # Unlike broker_url, $CELERY_BROKER_URL does not override these.
            broker_write_url=url,
            broker_use_ssl=tls,
            broker_transport_options={"priority_steps": [0], "max_retries": 1, **timeouts},
            broker_connection_retry_on_startup=True,
            broker_connection_max_retries=None,
            accept_content=["json"],
            task_serializer="json",
            task_ignore_result=True,
            task_acks_late=True,
            task_reject_on_worker_lost=True,
            task_publish_retry=False,
            worker_prefetch_multiplier=2,
            worker_enable_remote_control=False,
            worker_cancel_long_running_tasks_on_connection_loss=False,
            worker_redirect_stdouts=False,
        )

    @contextlib.contextmanager
    def reached(self) -> Iterator[None]:
        try:
            yield
        except (redis.AuthenticationError, redis.ResponseError) as error:
            if isinstance(error, redis.AuthenticationError) and not self._has_password:
                hint = "Write the URL like redis://:PASSWORD@HOST:6379/0."
                raise NotAllowed(f"Redis at {self.shown} needs a password.", hint) from None
            raise NotAllowed(
                f"Redis at {self.shown} refused: {error}", "Check the URL's password and database."
            ) from None
        except (redis.RedisError, OperationalError) as error:
            untrusted = "CERTIFICATE_VERIFY_FAILED" in str(error)
            hint = "For a certificate of your own, set SSL_CERT_FILE." if untrusted else "Check that it is running."
            raise Network(f"Redis at {self.shown} does not answer: {error}", hint) from None

    def server(self) -> tuple[str, bool]:
        """An id that changes when Redis restarts, and whether it keeps an append-only file."""
        info = self._redis.info()
        return str(info["run_id"]), bool(info.get("aof_enabled"))

    def risks(self) -> list[str]:
        """Settings under which Redis forgets things. INFO has them, and hosted brokers often refuse CONFIG."""
        info, found = self._redis.info(), []
        if not info.get("aof_enabled"):
            found.append("Redis keeps no append-only file. Start it with `--appendonly yes`.")
        # Even with no `maxmemory`: a hosted broker may not report its limit.
        if (policy := info.get("maxmemory_policy", "noeviction")) != "noeviction":
            found.append(
                f"Redis may evict keys ({policy}), and a row whose claim is evicted can run twice."
                " Start it with `--maxmemory-policy noeviction`."
            )
        return found

    # Who is serving.

    def announce(self, host: WorkerHost) -> None:
        with self._redis.pipeline() as commands:
            commands.set(f"cloakctl:host:{host.home}", orjson.dumps({"format": FORMAT, "host": host}), PRESENCE_SECONDS)
            commands.sadd("cloakctl:hosts", host.home).execute()

    def leave(self, host: WorkerHost) -> None:
        self._redis.pipeline().delete(f"cloakctl:host:{host.home}").srem("cloakctl:hosts", host.home).execute()

    def hosts(self) -> list[WorkerHost]:
        keys = [b"cloakctl:host:" + home for home in self._redis.smembers("cloakctl:hosts")]
        records = [orjson.loads(record) for record in (self._redis.mget(keys) if keys else ()) if record]
        return sorted(
            (WorkerHost(**each["host"]) for each in records if each["format"] == FORMAT), key=lambda h: h.name
        )

    # Rows.

    def send(self, order: dict[str, Any]) -> None:
        arguments = [{"format": FORMAT, **order}]
        queue = queue_of(order["profile"])
        self.app.send_task(TASK, arguments, queue=queue, expires=KEPT_SECONDS - 86400, argsrepr="(row)")

    def queued_profiles(self) -> list[str]:
        return [key.decode().removeprefix(_QUEUE) for key in self._redis.scan_iter(f"{_QUEUE}*", 1000)]

    def depths(self, profiles: list[str]) -> dict[str, int]:
        with self._redis.pipeline(transaction=False) as commands:
            for profile in profiles:
                commands.llen(queue_of(profile))
            return dict(zip(profiles, commands.execute(), strict=True))

    def claim(self, ticket: str, *, for_worker: bool) -> bool:
        """A worker that starts a row and a coordinator that takes it back both ask. Only the first side gets it."""
        key, side = f"cloakctl:claim:{ticket}", b"worker" if for_worker else b"coordinator"
        return bool(self._redis.pipeline().set(key, side, KEPT_SECONDS, nx=True).get(key).execute()[1] == side)

    def forget_claim(self, ticket: str) -> None:
        self._redis.delete(f"cloakctl:claim:{ticket}")

    def publish(self, job: str, result: dict[str, Any]) -> None:
        key = f"cloakctl:results:{job}"
        self._redis.pipeline().rpush(key, orjson.dumps(result)).expire(key, KEPT_SECONDS).execute()

    def next_result(self, job: str, seconds: float) -> dict[str, Any] | None:
        popped = self._redis.blpop([f"cloakctl:results:{job}"], max(seconds, 0.002))
        return dict(orjson.loads(popped[1])) if popped else None
