"""JupyterLab, with a Python kernel and terminals. Its login page takes the password alone."""

import contextlib
import json

from tests.support.apps.process import (
    PASSWORD,
    App,
    call_json,
    environment,
    free_port,
    fresh_folder,
    installed_from_pypi,
    serving,
)

VERSION = "4.7.0"


class JupyterLab(App):
    @property
    def files(self):
        """The folder that its file browser shows."""
        return self.folder / "files"

    def api(self, method, path, body=None):
        """`path` is below /api, such as /contents/Untitled.ipynb."""
        return call_json(method, f"{self.origin}/api{path}", {"Authorization": f"token {self.password}"}, body)


def install():
    return installed_from_pypi("jupyterlab", VERSION)


@contextlib.contextmanager
def start():
    programs = install() / "bin"
    with fresh_folder() as folder:
        port = free_port()
        app = JupyterLab(f"http://127.0.0.1:{port}", f"http://127.0.0.1:{port}/lab", folder)
        app.files.mkdir()
        config = {
            "ServerApp": {
                "ip": "127.0.0.1",
                "port": port,
                "port_retries": 0,
                "root_dir": str(app.files),
                "allow_root": True,
                "terminado_settings": {"shell_command": ["/bin/sh"]},
            },
            "IdentityProvider": {"token": PASSWORD},
            "LabApp": {
                "open_browser": False,
                "news_url": None,
                "check_for_updates_class": "jupyterlab.NeverCheckForUpdate",
                "extension_manager": "readonly",  # The default one lists PyPI.
            },
        }
        (folder / "config.json").write_text(json.dumps(config))
        settings = folder / ".jupyter/lab/user-settings/@jupyterlab/apputils-extension"
        settings.mkdir(parents=True)
        (settings / "notification.jupyterlab-settings").write_text('{"fetchNews": "false", "checkForUpdates": false}')
        env = environment(folder)
        env["PATH"] = f"{programs}:{env['PATH']}"
        with serving(
            [programs / "jupyter-lab", "--config", folder / "config.json"], folder, env, f"{app.origin}/login"
        ):
            yield app
