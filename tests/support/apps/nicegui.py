"""A counter in NiceGUI, which keeps its state on the server and talks over a WebSocket. It has no login."""

import contextlib

from tests.support.apps.process import App, environment, free_port, fresh_folder, installed_from_pypi, serving

VERSION = "4.2.0"
SOURCE = """
import asyncio, sys
from nicegui import app, ui

state = {"count": 0}
app.get("/state")(lambda: state)

@ui.page("/")
def index():
    async def add():
        await asyncio.sleep(0.1)
        state["count"] += 1
        label.text = f"Count {state['count']}"

    label = ui.label("Count 0")
    ui.button("Add", on_click=add)

ui.run(host="127.0.0.1", port=int(sys.argv[1]), show=False, reload=False)
"""


def install():
    return installed_from_pypi("nicegui", VERSION)


@contextlib.contextmanager
def start():
    python = install() / "bin/python"
    with fresh_folder() as folder:
        origin = f"http://127.0.0.1:{(port := free_port())}"
        with serving([python, "-c", SOURCE, port], folder, environment(folder), f"{origin}/state"):
            yield App(origin, origin, folder)
