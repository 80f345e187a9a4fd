"""Django's admin, on the small project in `bookshop/`."""

import contextlib
import sqlite3
import sys
from pathlib import Path

from tests.support.apps.process import PASSWORD, USER, App, environment, free_port, fresh_folder, run, serving


class DjangoAdmin(App):
    def rows(self, sql, *parameters):
        """The tables are `bookshop_book`, `bookshop_book_authors`, `bookshop_chapter` and so on."""
        with contextlib.closing(sqlite3.connect(self.folder / "db.sqlite3")) as database:
            database.row_factory = sqlite3.Row
            return [dict(row) for row in database.execute(sql, parameters)]

    def change(self, sql):
        with contextlib.closing(sqlite3.connect(self.folder / "db.sqlite3")) as database, database:
            database.execute(sql)

    def uploaded(self, name):
        """The bytes of the file that a file field's column names."""
        return (self.folder / "media" / name).read_bytes()


@contextlib.contextmanager
def start():
    with fresh_folder() as folder:
        env = environment(folder, PYTHONPATH=str(Path(__file__).parent), DJANGO_SETTINGS_MODULE="bookshop.settings")
        run([sys.executable, "-m", "bookshop.seed", USER, PASSWORD], env=env, cwd=folder)
        address = f"127.0.0.1:{free_port()}"
        origin = f"http://{address}"
        command = [sys.executable, "-m", "django", "runserver", "--noreload", address]
        with serving(command, folder, env, f"{origin}/admin/login/"):
            yield DjangoAdmin(origin, f"{origin}/admin/", folder)
