"""A command that the browser refuses is told apart from a page that has gone."""

import asyncio
import json
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

import cloakctl
from keeper.drivers.base import DocumentGone
from keeper.drivers.cdp.frame import CdpFrame
from keeper.drivers.cdp.link import CdpError, CdpLink


async def refused_while(meanwhile):
    """Send one command that the browser refuses. `meanwhile` stands for the events that come after the error."""

    def answer(data):
        sent = json.loads(data)
        if sent["method"] == "DOM.focus":
            reply = {"error": {"code": -32000, "message": "Element is not focusable"}}
        else:
            meanwhile(frame)
            reply = {"result": {}}
        asyncio.get_running_loop().call_soon(link.receive, json.dumps({"id": sent["id"], **reply}).encode())

    link, page = CdpLink(answer), SimpleNamespace(frames={}, require_usable=lambda: None, requests=Mock())
    frame = page.frames["main"] = CdpFrame(page, "main", None, link.root)
    await frame.send("DOM.focus")


def test_a_refusal_keeps_its_reason_and_blames_no_navigation():
    with pytest.raises(CdpError, match="Element is not focusable"):
        asyncio.run(refused_while(lambda frame: None))


@pytest.mark.parametrize("going", [CdpFrame.remove, lambda frame: setattr(frame, "committed_at", 1)])
def test_a_refusal_that_overtakes_the_news_of_a_navigation_is_one(going):
    with pytest.raises(DocumentGone):
        asyncio.run(refused_while(going))


def test_a_navigation_under_a_call_is_still_named(show, site):
    page = show("")
    with pytest.raises(cloakctl.OutcomeUnknown, match="navigated"):
        page.run(f"location = '{site.page('', other_site=True)}'; await new Promise((keep) => (window.kept = keep))")
