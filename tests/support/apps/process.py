"""Installing an app once, and running it as a process tree that is ended whole."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import psutil
import urllib3
from filelock import FileLock

from tests.support.processes import kill
from tests.support.waiting import until

USER = "ada"
PASSWORD = "Analytical-Engine-1843"
INSTALLS = Path(os.environ.get("TEST_APPS_DIR") or Path(__file__).parents[3] / ".apps").absolute()
FOLDER_VARIABLE = "TEST_APP_FOLDER"


@dataclass
class App:
    origin: str
    url: str  # Where a person starts. It asks for the login.
    folder: Path
    user: str = USER
    password: str = PASSWORD


def installed(name, commands):
    """The folder that `commands(folder)` has filled. `name` holds the version, so a new pin installs anew."""
    INSTALLS.mkdir(parents=True, exist_ok=True)
    prefix = INSTALLS / name
    with FileLock(INSTALLS / f"{name}.lock"):
        if not (prefix / ".complete").exists():
            shutil.rmtree(prefix, ignore_errors=True)
            for command in commands(prefix):
                run(command)
            (prefix / ".complete").touch()
    return prefix


def run(command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{command} failed:\n{done.stdout}{done.stderr}"


@contextlib.contextmanager
def fresh_folder():
    with tempfile.TemporaryDirectory(prefix="test-app-") as path:
        yield Path(path)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def environment(folder, **extra):
    """With `folder` as its home, an app neither reads the developer's settings nor leaves files among them."""
    kept = {name: os.environ[name] for name in ("PATH", "TZ", "TMPDIR") if name in os.environ}
    return {**kept, "LANG": "C.UTF-8", "HOME": str(folder), FOLDER_VARIABLE: str(folder), **extra}


@contextlib.contextmanager
def serving(command, folder, env, ready_url):
    log = folder / "server.log"
    with log.open("wb") as out:
        server = subprocess.Popen(
            list(map(str, command)), cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=out, stderr=out
        )

    def answers():
        assert server.poll() is None, log.read_text()
        with contextlib.suppress(urllib3.exceptions.HTTPError):
            return urllib3.request("GET", ready_url, retries=False, timeout=10).status == 200
        return False

    try:
        until(answers, 120)
        yield
    finally:
        while left := _started_in(folder):
            kill(*left)
        server.kill()
        server.wait()


def _started_in(folder):
    """Kernels and terminals leave their parent's session and may outlive it, but they keep its environment."""
    found = set()
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            if process.environ().get(FOLDER_VARIABLE) == str(folder):
                found |= {process.pid, *(child.pid for child in process.children(recursive=True))}
    return found


def installed_from_pypi(name, version):
    uv = [sys.executable, "-m", "uv", "--quiet"]
    return installed(
        f"{name}-{version}",
        lambda prefix: [
            [*uv, "venv", "--python", sys.executable, prefix],
            [*uv, "pip", "install", "--compile-bytecode", "--python", prefix, f"{name}=={version}"],
        ],
    )


def call_json(method, url, headers, body=None):
    response = urllib3.request(method, url, headers=headers, json=body, retries=False, timeout=60)
    assert response.status < 300, (method, url, response.status, response.data)
    return json.loads(response.data) if response.data else None
