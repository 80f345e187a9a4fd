"""Code editors cut a text into tokens. A secret in one must not reach a failure's screenshot."""

from pathlib import Path

import pytest

import cloakctl
from tests.support.snapshots import ref
from tests.support.workflows import source

FILL = """
ctx.act('fill', ref=inputs['editor'], text=inputs['key'])
ctx.exec('document.activeElement.blur()')
ctx.wait(fn=f"document.body.innerText.includes({inputs['key']!r}) && !document.getAnimations().length")
1 / 0
"""


@pytest.mark.parametrize("name", ["codemirror", "ace"])
def test_the_picture_is_the_same_whichever_secret_the_editor_holds(widget, shared_home, name):
    page, client = widget(name), cloakctl.Client(home=shared_home)

    def picture(key, is_secret):
        client.wf_save("leak", code=source(FILL, inputs={"editor": "str", "key": {"secret": is_secret}}))
        ran = client.wf_run("leak", profile="shared", input={"editor": ref(page, "textbox 'Source"), "key": key})
        assert (ran["line"], page.exec(f"truth() === {key!r}")["value"]) == (7, True)
        return Path(ran["screenshot"]).read_bytes()

    assert picture("pub+11-open", False) != picture("any+22-seen", False)
    assert picture("key+73-wolf", True) == picture("zap+48-mint", True)
