"""A notebook, a terminal and a file in JupyterLab, checked through its API and its folder."""

from tests.apps.steps import kill_everything, ref_after
from tests.support.aria import assert_lists_every_control
from tests.support.snapshots import ref, refs
from tests.support.waiting import until

CELL = 'def squares(n):\n    return [k * k for k in range(n)]\n\n\nprint("sum", sum(squares(10)))'
MODULE = "".join(f"def f{number}(x):\n    return (x, {number})\n\n\n" for number in range(125))


def test_write_and_run_a_notebook_use_the_terminal_and_stay_signed_in(work, jupyterlab):
    app = jupyterlab
    work.navigate(app.url)
    work.act("fill", label="Password or token:", text=app.password)
    work.act("click", role="button", name="Log in", nth=0)
    work.wait(text="Markdown File", timeout=120)
    assert_lists_every_control(work)

    work.act("click", ref=ref_after(work, "heading 'Notebook'", "button"))
    work.wait(text="Idle", timeout=120)
    cell = ref_after(work, "feed 'Cells'", "textbox")
    assert work.act("fill", ref=cell, text=CELL)["value"] == CELL
    work.act("type", ref=cell, text="  # 285")
    work.act("key", key="Shift+Enter")
    work.wait(text="sum 285", timeout=60)
    work.act("select", role="combobox", name="Cell type", value=["Markdown"])
    work.act("fill", ref=refs(work, "textbox")[-1], text="# Squares\n\n- one\n- two")
    assert_lists_every_control(work)
    work.act("click", role="menuitem", name="File")
    assert_lists_every_control(work)
    work.act("click", role="menuitem", name="Save Notebook", nth=0)
    work.wait(text="Rename file", timeout=60)
    work.act("fill", ref=ref_after(work, "dialog", "textbox"), text="squares.ipynb")
    work.act("click", role="button", name="Rename")
    until(lambda: (app.files / "squares.ipynb").exists(), 60)
    until(lambda: len(app.api("GET", "/contents/squares.ipynb")["content"]["cells"]) == 2, 60)
    code, prose = app.api("GET", "/contents/squares.ipynb")["content"]["cells"]
    assert (code["source"], code["outputs"][0]["text"]) == (CELL + "  # 285", "sum 285\n")
    assert (prose["cell_type"], prose["source"]) == ("markdown", "# Squares\n\n- one\n- two")

    work.act("click", role="button", name="New Launcher (Ctrl+Shift+L)")
    work.act("click", role="button", name="Python File")
    work.wait(text="Spaces: 4", timeout=60)
    editor = ref(work, "textbox")
    assert "verified" not in work.act("fill", ref=editor, text=MODULE)
    assert work.inspect("value", ref=editor)["value"] == MODULE
    work.act("key", key="ControlOrMeta+s")
    work.wait(text="Rename file", timeout=60)
    work.act("type", text="module\n")  # The old name is selected, up to its extension.
    until(lambda: (app.files / "module.py").exists() and (app.files / "module.py").read_text() == MODULE, 60)

    work.act("click", role="button", name="New Launcher (Ctrl+Shift+L)")
    work.act("click", role="button", name="Terminal")
    until(lambda: refs(work, "textbox 'Terminal input'") and app.api("GET", "/terminals"), 60)
    work.wait(text="Terminal 1", timeout=60)
    assert_lists_every_control(work)
    typed = work.act(
        "type", ref=ref(work, "textbox 'Terminal input'"), text="cd files; wc -l < module.py > count.txt\n"
    )
    assert typed["verified"] is False
    until(lambda: (app.files / "count.txt").exists() and (app.files / "count.txt").read_text() == "500\n", 60)

    kill_everything(work)
    assert "/login" not in work.navigate(app.url)["url"]
    work.wait(text="count.txt", timeout=120)
