"""Node-RED, whose editor asks for a login and keeps its token in localStorage."""

import contextlib
import functools
import json

from tests.support.apps.process import (
    PASSWORD,
    USER,
    App,
    call_json,
    environment,
    free_port,
    fresh_folder,
    installed,
    serving,
)

VERSION = "4.1.18"
SETTINGS = """\
const password = require("bcryptjs").hashSync({password}, 4);
module.exports = {{
  uiHost: "127.0.0.1",
  uiPort: {port},
  flowFile: "flows.json",
  credentialSecret: "only-for-tests",
  adminAuth: {{ type: "credentials", users: [{{ username: {user}, password, permissions: "*" }}] }},
  telemetry: {{ enabled: false, updateNotification: false }},
  externalModules: {{ autoInstall: false, palette: {{ allowInstall: false }}, modules: {{ allowInstall: false }} }},
  editorTheme: {{ tours: false, palette: {{ catalogues: [] }}, projects: {{ enabled: false }} }},
}};
"""


class NodeRed(App):
    def api(self, method, path, body=None):
        """Its admin API, such as /flows."""
        return call_json(method, self.origin + path, {"Authorization": f"Bearer {self._token}"}, body)

    @functools.cached_property
    def _token(self):
        login = {"username": self.user, "password": self.password}
        grant = {"client_id": "node-red-admin", "grant_type": "password", "scope": "*", **login}
        return call_json("POST", f"{self.origin}/auth/token", {}, grant)["access_token"]


def install():
    flags = ["--ignore-scripts", "--no-package-lock", "--no-audit", "--no-fund"]
    return installed(
        f"node-red-{VERSION}", lambda prefix: [["npm", "install", "--prefix", prefix, *flags, f"node-red@{VERSION}"]]
    )


@contextlib.contextmanager
def start():
    modules = install() / "node_modules"
    with fresh_folder() as folder:
        port = free_port()
        origin = f"http://127.0.0.1:{port}"
        settings = folder / "settings.js"
        settings.write_text(SETTINGS.format(port=port, user=json.dumps(USER), password=json.dumps(PASSWORD)))
        command = ["node", modules / "node-red/red.js", "--userDir", folder, "--settings", settings]
        with serving(command, folder, environment(folder, NODE_PATH=str(modules)), f"{origin}/auth/login"):
            yield NodeRed(origin, f"{origin}/", folder)
