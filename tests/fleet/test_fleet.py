"""Two workers with separate homes, and a real Redis with an append-only file."""

import contextlib
import json
import os
import re
import shlex
import signal
import subprocess
from collections import Counter

import pytest
import redis

import cloakctl
from tests.support.fleet import Redis, Worker
from tests.support.processes import assert_none_left, for_survivors, tree
from tests.support.proxies import free_port
from tests.support.waiting import until
from tests.support.workflows import results, source

# It notes each start. A row whose number is in the name of a file in `holds` waits until that file is gone.
NOTES = """
folder = pathlib.Path(inputs['folder'])
with (folder / 'started').open('a') as log:
    print(inputs['n'], ctx.profile, file=log)
while (folder / f"hold-{inputs['n']}").exists():
    time.sleep(0.02)
return {'n': inputs['n']}
"""


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    with contextlib.closing(Redis(tmp_path_factory.mktemp("redis"))) as made:
        yield made


@pytest.fixture(scope="module")
def started_workers(broker, tmp_path_factory):
    with contextlib.ExitStack() as stack:
        made = {}
        for name in ("east", "west"):
            home = tmp_path_factory.mktemp(name)
            stack.callback(assert_none_left, home)
            made[name] = Worker(name, home, broker, {"CLOAKCTL_SECRET_KEY": f"{name}-key-marker"})
            stack.callback(made[name].close)
        yield made


@pytest.fixture
def workers(started_workers):
    for worker in started_workers.values():
        if worker.process.poll() is not None:
            worker.start()
        worker.wait_until_present()
    return started_workers


class Map:
    def __init__(self, cli, broker, workers):
        self._cli, self._broker, self._workers = cli, broker, workers
        self.folder = cli.cwd

    def save(self, body, **meta):
        for client in (cloakctl.Client(home=self._cli.home), *(worker.client for worker in self._workers.values())):
            client.wf_save("flow", code=source(body, **meta))

    def argv(self, *more, profiles=("east", "west")):
        flags = [word for name in profiles for word in ("--profile", name)]
        return (
            "wf",
            "map",
            "flow",
            "--inputs",
            "rows.csv",
            "--out",
            "out.jsonl",
            "--broker",
            self._broker.url,
            *flags,
            *more,
        )

    @contextlib.contextmanager
    def held_at(self, number, *more, rows=12, **meta):
        """Yields the coordinator, and the worker that is in the middle of that row."""
        self.save(NOTES, inputs={"n": "int", "folder": "str"}, **meta)
        (self.folder / "rows.csv").write_text("n,folder\n" + "".join(f"{n},{self.folder}\n" for n in range(rows)))
        self._hold = self.folder / f"hold-{number}"
        self._hold.touch()
        with self._cli.start("--json", *self.argv(*more)) as coordinator:
            try:
                yield coordinator, self._workers[until(lambda: dict(self.starts()).get(number), 60)]
            finally:
                self.release()
                coordinator.kill()

    def release(self):
        self._hold.unlink(missing_ok=True)

    def starts(self):
        log = self.folder / "started"
        return [(int(n), name) for n, name in map(str.split, log.read_text().splitlines())] if log.exists() else []

    def repeated(self):
        return [n for n, count in Counter(n for n, _ in self.starts()).items() if count > 1]

    def outcomes(self):
        return [(line["index"], line.get("code")) for line in results(self.folder / "out.jsonl")]


@pytest.fixture
def fleet(cli, broker, workers):
    return Map(cli, broker, workers)


def summary_of(coordinator):
    return json.loads(coordinator.communicate(timeout=120)[0])


def test_a_limit_and_failures_leave_rows_for_later(fleet, cli, tmp_path):
    fleet.save("assert inputs['n'] < 2 or os.path.exists(inputs['mended'])", inputs={"n": "int", "mended": "str"})
    (tmp_path / "rows.csv").write_text("n\n0\n1\n2\n3\n4\n")
    argv = fleet.argv("--jobs", "1", "--resume", "--set", f"mended={tmp_path}/mended")

    assert cli.ok(*argv, "--limit", "1")["remaining"] == 4
    assert cli.fails("workflow_error", *argv, "--max-failures", "2")["remaining"] == 1
    (tmp_path / "mended").touch()
    assert cli.ok(*argv, "--retry-failed")["retried"] == 2
    assert fleet.outcomes() == [(n, None) for n in range(5)]


def test_rows_run_where_the_login_and_the_secret_are(fleet, cli, broker, workers, site, tmp_path):
    for name, worker in workers.items():
        cloakctl.Profile(name, home=worker.home).navigate(f"{site.origin}/login?user={name}")
        worker.client.close(all=True)  # The worker opens it again.
    body = """
        ctx.navigate(inputs['url'] + '?key=' + inputs['key'])
        return {'saw': ctx.exec('document.body.innerText'), **inputs}
    """
    fleet.save(body, inputs={"url": "str", "key": {"secret": True}})
    (tmp_path / "rows.csv").write_text(
        "url,profile\n" + "".join(f"{site.origin}/whoami,{p}\n" for p in ("west", "east") * 2)
    )

    assert cli.ok(*fleet.argv(profiles=()))["succeeded"] == 4
    lines = results(tmp_path / "out.jsonl")
    assert [(line["host"], line["outputs"]["saw"]) for line in lines] == [
        ("west", "user=west"),
        ("east", "user=east"),
    ] * 2
    assert {(hit.cookies["sid"], hit.query["key"]) for hit in site.hits("/whoami")} == {
        (n, f"{n}-key-marker") for n in workers
    }
    assert "key-marker" not in str(lines)
    assert "broker" in cli.fails("usage", *fleet.argv("--overwrite", "--set", "key=typed"))["error"]


def test_status_and_refusals(fleet, cli, broker, workers, tmp_path):
    status = cli.ok("fleet", "status", env={"CLOAKCTL_BROKER": broker.url})
    assert [(each["profile"], each["host"], each["queued"]) for each in status["profiles"]] == [
        (n, n, 0) for n in workers
    ]
    assert status["appendOnly"] and "broker-marker" not in str(status)
    cli.fails("not_allowed", "fleet", "status", "--broker", broker.url.replace("broker-marker", "wrong"))
    cli.fails("usage", "fleet", "status", "--broker", "amqp://127.0.0.1")
    cli.ok("profiles", "create", "east")
    assert "already serves east" in cli.fails("profile_busy", "worker", "--broker", broker.url)["error"]

    fleet.save("return {}", inputs={"n": "int"})
    (tmp_path / "rows.csv").write_text("n,profile\n1,east\n2,west\n")
    assert cli.fails("not_found", *fleet.argv(profiles=["north"]))["profiles"] == ["north"]
    argv = ("wf", "map", "flow", "--inputs", "rows.csv", "--out", "out.jsonl", "--profile", "west")
    env = {"CLOAKCTL_BROKER": broker.url}
    assert "--broker-env CLOAKCTL_BROKER" in cli.fails("no_profile", *argv, env=env)["hint"]
    env["CLOAKCTL_SERVER"] = "http://127.0.0.1:1"  # No server may use a broker, so this is left aside.
    assert cli.ok(*argv, "--broker-env", "CLOAKCTL_BROKER", env=env)["succeeded"] == 2


def test_a_refused_row_goes_elsewhere_or_waits_for_resume(fleet, cli, workers, tmp_path):
    fleet.save("return {}", inputs={"n": "int"})
    workers["west"].client.wf_save("flow", code=source("return {'edited': True}", inputs={"n": "int"}))
    (tmp_path / "rows.csv").write_text("n,profile\n0,west\n" + "".join(f"{n},\n" for n in range(1, 8)))

    done = cli.run("--json", *fleet.argv())
    summary = json.loads(done.stdout)
    assert (done.returncode, summary["code"], summary["remaining"]) == (1, "not_allowed", 1)
    assert "another hash" in summary["error"] and "west gets no more rows" in done.stderr
    assert {(line["host"], line["ok"]) for line in results(tmp_path / "out.jsonl")} == {("east", True)}
    assert cli.fails("not_allowed", *fleet.argv("--resume"))["remaining"] == 1

    fleet.save("return {}", inputs={"n": "int"})
    resumed = cli.ok(*fleet.argv("--resume"))
    assert (resumed["succeeded"], resumed["inFlight"]) == (8, [])
    assert fleet.outcomes() == [(n, None) for n in range(8)]

    fleet.save("return {}", inputs={"n": "int", "pin": {"secret": True}})
    unset = json.loads(cli.run("--json", *fleet.argv("--overwrite")).stdout)
    assert unset["remaining"] == 8 and "Restart it with $CLOAKCTL_SECRET_PIN set" in unset["hint"]


@pytest.mark.parametrize("idempotent", [False, True])
def test_a_worker_is_killed_and_comes_back(fleet, idempotent):
    with fleet.held_at(4, idempotent=idempotent) as (coordinator, worker):
        worker.kill()
        worker.start()
        worker.wait_until_present()
        fleet.release()
        assert summary_of(coordinator)["remaining"] == 0

    assert fleet.outcomes() == [(n, "outcome_unknown" if n == 4 and not idempotent else None) for n in range(12)]
    assert fleet.repeated() == [4] * idempotent


def test_redis_is_killed_and_comes_back(fleet, broker, cli):
    with fleet.held_at(4, rows=30) as (coordinator, _):
        broker.close()
        fleet.release()
        cli.fails("network", "fleet", "status", "--broker", broker.url)
        broker.start()
        assert summary_of(coordinator)["ok"]

    assert (fleet.outcomes(), fleet.repeated()) == ([(n, None) for n in range(30)], [])


def test_a_full_worker_notices_an_outage_and_a_map_that_gave_up_resumes(fleet, broker, cli, workers):
    with fleet.held_at(0, "--patience", 2, rows=4) as (coordinator, worker):
        # Then the worker holds a second row too, and so asks Redis for no more.
        until(lambda: len(fleet.starts()) == 3 and not cli.ok("fleet", "status", "--broker", broker.url)["queued"])
        log = worker.home / "worker.log"
        log.write_text("")
        broker.close()
        try:
            fleet.release()
            failure = summary_of(coordinator)
            until(lambda: "Connection to broker lost" in log.read_text(), 60)
        finally:
            broker.start()
    assert failure["code"] == "network" and "--resume" in failure["hint"] and failure["remaining"] >= 2
    for each in workers.values():
        each.wait_until_present()

    assert cli.ok(*fleet.argv("--resume"))["succeeded"] == 4
    assert fleet.repeated() == [] and not re.search("Traceback|Warning", log.read_text())


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_resume_asks_the_workers_about_rows_in_flight(fleet, cli, ending):
    with fleet.held_at(4) as (coordinator, _):
        coordinator.send_signal(ending)
        coordinator.wait(30)
    summary = cli.ok(*fleet.argv("--resume"))

    assert 4 in summary["inFlight"]
    assert (fleet.outcomes(), fleet.repeated()) == ([(n, None) for n in range(12)], [])


def test_the_unstarted_rows_of_a_lost_worker_go_to_another(fleet, cli, broker):
    with fleet.held_at(0, "--patience", 1, "--jobs", 12) as (coordinator, worker):
        until(lambda: cli.ok("fleet", "status", "--broker", broker.url)["queued"])
        worker.kill()
        assert summary_of(coordinator)["remaining"] == 0
    worker.start()  # The rows that are still in its queue must not run now.
    worker.wait_until_present()
    until(lambda: not cli.ok("fleet", "status", "--broker", broker.url)["queued"])

    assert fleet.outcomes() == [(n, None if n else "outcome_unknown") for n in range(12)]
    assert fleet.repeated() == []


def test_a_worker_that_is_told_to_stop_finishes_its_row(fleet):
    with fleet.held_at(0, rows=1) as (coordinator, worker):
        group = os.getpgid(worker.process.pid)
        # As a signal to its process group would.
        for_survivors(tree(worker.process.pid), lambda each: os.getpgid(each.pid) == group and each.terminate())
        until(lambda: "Warm shutdown" in (worker.home / "worker.log").read_text())
        fleet.release()
        assert summary_of(coordinator)["ok"]

    assert json.loads(worker.process.communicate(timeout=30)[0]) == {"worker": worker.name, "stopped": True}


@pytest.mark.parametrize("rest", [":a/b@127.0.0.1:1/0", "u:1#b@127.0.0.1:1", "127.0.0.1:1/x", "127.0.0.1:1?password=b"])
def test_a_url_that_celery_would_read_otherwise_is_bad_usage(cli, rest):
    assert "password" in cli.fails("usage", "fleet", "status", "--broker", f"redis://{rest}")["hint"]


def test_a_missing_password_is_named(cli, broker):
    refusal = cli.fails("not_allowed", "fleet", "status", "--broker", f"redis://127.0.0.1:{broker.port}")
    assert "needs a password" in refusal["error"]


@pytest.fixture
def tls_broker(tmp_path):
    """Its URL, and its certificate."""
    pem = tmp_path / "redis.pem"
    request = shlex.split("req -x509 -newkey rsa:2048 -nodes -subj /CN=redis -addext subjectAltName=IP:127.0.0.1")
    subprocess.run(["openssl", *request, "-keyout", tmp_path / "key.pem", "-out", pem], check=True, capture_output=True)
    port = free_port()
    flags = f"--bind 127.0.0.1 --port 0 --tls-port {port} --tls-auth-clients no --tls-key-file key.pem".split()
    with subprocess.Popen(
        ["redis-server", *flags, "--tls-cert-file", pem], cwd=tmp_path, stdout=subprocess.PIPE
    ) as run:
        try:
            assert any(b"Ready to accept" in line for line in run.stdout)
            yield f"rediss://127.0.0.1:{port}/0", pem
        finally:
            run.kill()


def test_tls_checks_the_certificate_on_every_connection(cli, tls_broker):
    url, pem = tls_broker
    cli.ok("profiles", "create", "east")
    assert "SSL_CERT_FILE" in cli.fails("network", "worker", "--broker", url)["hint"]

    with cli.start("--json", "worker", "--broker", url, "--jobs", 1, env={"SSL_CERT_FILE": str(pem)}) as worker:
        try:
            first = worker.stderr.readline()  # Celery would warn here that it takes any certificate.
        finally:
            worker.terminate()
            worker.communicate(timeout=30)
    assert json.loads(first)["ready"]


def test_a_broker_that_may_evict_is_warned_of(cli, tmp_path):
    cli.ok("profiles", "create", "spare")
    with contextlib.closing(Redis(tmp_path)) as own, redis.Redis.from_url(own.url) as client:
        assert "notice" not in cli.ok("fleet", "status", "--broker", own.url)
        client.config_set("maxmemory-policy", "volatile-lru")
        assert "volatile-lru" in cli.ok("fleet", "status", "--broker", own.url)["notice"]
        with cli.start("--json", "worker", "--broker", own.url, "--jobs", 1) as worker:
            try:
                ready = next(line for line in worker.stderr if '"ready"' in line)
            finally:
                worker.terminate()
                worker.communicate(timeout=30)
    assert "--maxmemory-policy noeviction" in json.loads(ready)["notice"]
