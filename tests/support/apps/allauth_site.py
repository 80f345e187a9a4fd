"""django-allauth with passwords, TOTP and passkeys, on the project in `members/`."""

import contextlib
import json
import sqlite3
import sys
from pathlib import Path

import pyotp

from tests.support.apps.process import PASSWORD, USER, App, environment, free_port, fresh_folder, run, serving


class Allauth(App):
    def rows(self, sql, *parameters):
        """The tables are `mfa_authenticator`, `django_session` and `auth_user`."""
        with contextlib.closing(sqlite3.connect(self.folder / "db.sqlite3")) as database, database:
            database.row_factory = sqlite3.Row
            return [dict(row) for row in database.execute(sql, parameters)]

    def end_sessions(self):
        self.rows("delete from django_session")

    def add_totp(self):
        """From now on the user is asked for a code. Returns the seed."""
        seed = pyotp.random_base32()
        self.rows(
            "insert into mfa_authenticator (user_id, type, data, created_at) values (1, 'totp', ?, datetime())",
            json.dumps({"secret": seed}),
        )
        return seed


@contextlib.contextmanager
def start():
    with fresh_folder() as folder:
        env = environment(folder, PYTHONPATH=str(Path(__file__).parent), DJANGO_SETTINGS_MODULE="members.settings")
        run([sys.executable, "-m", "members.seed", USER, PASSWORD], env=env, cwd=folder)
        port = free_port()
        origin = f"http://localhost:{port}"  # An IP address cannot have passkeys.
        command = [sys.executable, "-m", "django", "runserver", "--noreload", f"127.0.0.1:{port}"]
        with serving(command, folder, env, f"{origin}/accounts/login/"):
            yield Allauth(origin, f"{origin}/", folder)
