"""Wiring and deploying a flow in Node-RED, checked by calling what it then serves."""

import re

import urllib3

from tests.apps.steps import kill_everything
from tests.support.aria import assert_lists_every_control
from tests.support.snapshots import lines, ref, refs

CODE = "if (msg.payload.name) {\n    msg.payload = `Hello, ${msg.payload.name}!`;\n}\nreturn msg;\n"


def port(editor, node, side):
    """Ports have no names. A node's input is its leftmost, and its output its rightmost."""
    shown = lines(editor)
    start = next(number for number, line in enumerate(shown) if f"'{node}'" in line)
    depth = shown[start].index("-")
    end = next(number for number in range(start + 1, len(shown)) if shown[number].index("-") <= depth)
    ports = re.findall(r"\[ref=(e\d+)\].*flow-port", "\n".join(shown[start:end]))
    assert ports, shown
    return side(ports, key=lambda each: editor.inspect("box", ref=each)["value"]["x"])


def test_wire_and_deploy_a_flow_and_stay_signed_in(work, node_red):
    work.navigate(node_red.url)
    work.act("fill", label="Username:", text=node_red.user)
    work.act("fill", label="Password:", text=node_red.password)
    work.act("click", role="button", name="Login")
    work.wait(text="http response", timeout=60)

    for column, (kind, name) in enumerate({"http in": "Ask", "function": "Greet", "http response": "Answer"}.items()):
        entry = refs(work, f"'{kind}' ")[-1]  # A category may have the name of one of its nodes, and comes first.
        work.act("drag", ref=entry, to_x=300 + 220 * column, to_y=150 + 80 * column)
        work.act("key", key="Enter")  # Edits the selected node.
        if kind == "http in":
            work.act("select", label="Method", value=["GET"])
            work.act("fill", label="URL", text="/hello")
        elif kind == "function":
            work.act("fill", role="textbox", name="Editor content", text=CODE, timeout=90)
        assert_lists_every_control(work)
        work.act("fill", role="textbox", name="Name", text=name)
        work.act("click", role="button", name="Done")
        work.wait(text="Edit " + kind, gone=True)
    for source, sink in (("Ask", "Greet"), ("Greet", "Answer")):
        work.act("drag", ref=port(work, source, max), to=port(work, sink, min))
    assert_lists_every_control(work)
    work.act("click", ref=ref(work, "link 'Deploy'"))
    work.wait(text="Successfully deployed")

    nodes = {node["name"]: node for node in node_red.api("GET", "/flows") if node["type"] != "tab"}
    assert nodes["Greet"]["func"] == CODE and nodes["Greet"]["wires"] == [[nodes["Answer"]["id"]]]
    assert urllib3.request("GET", f"{node_red.origin}/hello?name=Ada").data == b"Hello, Ada!"

    kill_everything(work)
    work.navigate(node_red.url)
    work.wait(text="Greet", timeout=60)
    assert not refs(work, "textbox 'Password:'")
