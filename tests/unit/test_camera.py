"""The order of a screencast's frames, which Chromium encodes side by side. The test plays the browser."""

import base64
import json
from types import SimpleNamespace

import pytest

from keeper.drivers.cdp.features.camera import CdpCamera
from keeper.drivers.cdp.link import CdpLink


@pytest.mark.parametrize(
    ("captured_at", "shown"),
    [
        ([5000.1, 5000.0, 5000.2], [0, 2]),
        ([5000.2, 5000.0, 5000.1], [0]),
        ([5000.0, 5000.0], [0, 1]),
        ([5000.0, 1400.0, 1400.1], [0, 1, 2]),
    ],
    ids=["one is late", "two are late", "the same instant", "the clock is set back"],
)
def test_a_late_frame_is_acknowledged_and_not_shown(captured_at, shown):
    commands, pictures = [], []
    session = CdpLink(lambda data: commands.append(json.loads(data)["method"])).session("A")
    CdpCamera(SimpleNamespace(session=session)).watch(pictures.append)
    for number, timestamp in enumerate(captured_at):
        metadata = {"deviceWidth": 390, "deviceHeight": 467, "timestamp": timestamp}
        frame = {"sessionId": 1, "data": base64.b64encode(bytes([number])), "metadata": metadata}
        session.emit("Page.screencastFrame", frame)
    assert [picture.jpeg[0] for picture in pictures] == shown
    assert commands.count("Page.screencastFrameAck") == len(captured_at)
