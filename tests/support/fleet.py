"""A Redis on loopback, and workers that each have a home of their own."""

import contextlib
import subprocess

import redis

import cloakctl
from tests.support.processes import kill
from tests.support.proxies import free_port
from tests.support.shell import Shell
from tests.support.waiting import until


class Redis:
    def __init__(self, folder):
        self.port = free_port()
        self.url = f"redis://:broker-marker@127.0.0.1:{self.port}/0"
        self._folder = folder
        self.start()

    def start(self):
        flags = f"--bind 127.0.0.1 --port {self.port} --requirepass broker-marker --appendonly yes".split()
        self._process = subprocess.Popen(["redis-server", *flags, "--dir", self._folder], stdout=subprocess.DEVNULL)
        until(self._answers)

    def _answers(self):
        with contextlib.suppress(redis.ConnectionError), redis.Redis.from_url(self.url) as client:
            return client.ping()

    def close(self):
        self._process.kill()
        self._process.wait()


class Worker:
    """Its home holds one profile, which has the worker's name."""

    def __init__(self, name, home, broker, env=None):
        self.name = name
        self.home = home
        self.client = cloakctl.Client(home=home)
        self._broker = broker
        self._env = env
        cloakctl.open(name, home=home, create=True, allow_localhost=True)
        self.start()

    def start(self):
        argv = ("--json", "worker", "--broker", self._broker.url, "--name", self.name, "--jobs", 1)
        with (self.home / "worker.log").open("a") as log:
            self.process = Shell(self.home, self.home).start(*argv, env=self._env, stdin=None, stderr=log)

    def wait_until_present(self):
        def present():
            assert self.process.poll() is None, (self.home / "worker.log").read_text()
            return any(
                host["pid"] == self.process.pid for host in self.client.fleet_status(broker=self._broker.url)["hosts"]
            )

        until(present, 60)

    def kill(self):
        kill(self.process.pid)
        self.process.communicate()

    def close(self):
        try:
            if self.process.poll() is None:
                self.process.terminate()
                self.process.communicate(timeout=30)
        finally:
            self.process.kill()
            self.client.close(all=True)
