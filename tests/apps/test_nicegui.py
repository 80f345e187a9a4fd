"""An app whose every effect comes back over a WebSocket."""

from tests.support.apps.process import call_json
from tests.support.waiting import until


def test_a_clicks_changes_hold_what_the_server_counted(work, nicegui):
    def shows_the_count():
        changes = work.act("click", name="Add").get("changes", "")
        count = call_json("GET", f"{nicegui.origin}/state", {})["count"]
        return f"+ text 'Count {count}'" in changes

    work.navigate(nicegui.url)
    work.wait(fn="window.did_handshake")
    assert until(shows_the_count)  # On a busy machine a try may rightly end before its answer.
