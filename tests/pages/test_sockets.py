"""An action waits a moment for the answer to a WebSocket message that it set off."""

import contextlib
import threading
import time

import pytest
from websockets.sync.server import serve

import cloakctl
from tests.support.waiting import until


@pytest.fixture
def app(show):
    """Its server answers a message after as many seconds as it says, and empties the field."""

    def answer(connection):
        with contextlib.suppress(Exception):
            for message in connection:
                time.sleep(float(message))
                connection.send("Done")

    with serve(answer, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page = show(
            f"""<input id=f oninput="socket.send(0.1)"><p id=out></p>
            <button onclick="out.textContent = 'Working'; socket.send(0.1)">Go</button>
            <button onclick="setInterval(() => socket.send(0), 5)">Stream</button>
            <script>socket = new WebSocket('ws://127.0.0.1:{server.socket.getsockname()[1]}');
            socket.onmessage = (event) => {{ out.textContent = event.data; f.value = '' }}</script>"""
        )
        page.wait(fn="socket.readyState == 1")
        yield page
        page.navigate("about:blank")


# The wait is short, so on a busy machine a try may rightly end before its answer.


def test_changes_hold_the_answer(app):
    def changes():
        app.exec("out.textContent = ''")
        return app.act("click", name="Go").get("changes", "")

    assert until(lambda: "+ text 'Done'" in changes())


def test_text_that_the_server_takes_back_is_no_success(app):
    def is_refused():
        app.wait(fn="f.value == ''")
        try:
            app.act("fill", role="textbox", text="A")
        except cloakctl.NoEffect:
            return True

    assert until(is_refused)


def test_a_socket_that_never_rests_holds_up_no_action_for_good(app):
    assert "pending" not in app.act("click", name="Stream", timeout=10)
