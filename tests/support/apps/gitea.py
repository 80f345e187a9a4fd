"""Gitea on SQLite. The user is its administrator."""

import contextlib
import getpass
import os
import shutil

import urllib3

from tests.support.apps.process import (
    PASSWORD,
    USER,
    App,
    call_json,
    environment,
    free_port,
    fresh_folder,
    installed,
    run,
    serving,
)

VERSION = "1.25.5"
CONFIG = """\
RUN_USER = {account}
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = {as_root}
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
PATH = {folder}/gitea.db
[security]
INSTALL_LOCK = true
[service]
DISABLE_REGISTRATION = true
[openid]
ENABLE_OPENID_SIGNIN = false
[oauth2]
JWT_SIGNING_ALGORITHM = HS256
[picture]
DISABLE_GRAVATAR = true
ENABLE_FEDERATED_AVATAR = false
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
"""


class Gitea(App):
    def api(self, method, path, body=None):
        """`path` is below /api/v1, such as /repos/ada/notes/issues."""
        headers = urllib3.make_headers(basic_auth=f"{self.user}:{self.password}")
        return call_json(method, f"{self.origin}/api/v1{path}", headers, body)


def install():
    def commands(prefix):
        assert shutil.which("micromamba"), "Gitea comes from conda-forge: install micromamba first."
        channel = ["--override-channels", "-c", "conda-forge"]
        return [["micromamba", "create", "-qy", "--no-deps", "-p", prefix, *channel, f"gitea={VERSION}"]]

    return installed(f"gitea-{VERSION}", commands)


@contextlib.contextmanager
def start():
    program = install() / "bin/gitea"
    with fresh_folder() as folder:
        port = free_port()
        origin = f"http://127.0.0.1:{port}"
        config = folder / "app.ini"
        config.write_text(CONFIG.format(account=getpass.getuser(), as_root=os.geteuid() == 0, folder=folder, port=port))
        env = environment(folder, USER=getpass.getuser(), GITEA_WORK_DIR=str(folder))
        gitea = [program, "--config", config]
        run([*gitea, "migrate"], env=env, cwd=folder)
        account = ["--username", USER, "--password", PASSWORD, "--email", f"{USER}@example.test"]
        run([*gitea, "admin", "user", "create", "--admin", "--must-change-password=false", *account], env=env)
        with serving([*gitea, "web"], folder, env, f"{origin}/user/login"):
            yield Gitea(origin, f"{origin}/user/login", folder)
