"""cloakctl and agent-browser in turns, in apps that others wrote, with the same selectors.

python -m benchmarks.apps [commands] [APP ...]
"""

import argparse
import contextlib
import functools
import re
import statistics
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from benchmarks.harness import medians_ms, report, workplace
from benchmarks.tools import AgentBrowser, Cloakctl, Tool
from tests.support import apps
from tests.support.waiting import until

ROUNDS = 7
COMMAND_ROUNDS = 15
THINKING_SECONDS = 4  # As a model takes between two calls.
CELL = ".jp-Notebook .jp-mod-active .cm-content"
FILE_MENU = ".lm-MenuBar-item:first-child"


def see(tool: Tool, text: str, selector: str, *, control: bool = True) -> None:
    """An agent goes on only once it has read `text`. It looks only if the last answer did not hold that."""
    if text not in tool.printed[-1]:
        if not re.search(r"^(url:| ) http", tool.printed[-1], re.MULTILINE):  # Else it was told of a loaded page.
            tool.wait(selector)
        shown = tool.snapshot("-i") if control else tool.snapshot()
        assert text in shown, (tool.name, text, shown)


class Task:
    def __init__(self, app) -> None:
        self.app = app

    def prepare(self, tool: Tool, number: int) -> None:
        """What is not timed."""


class Django(Task):
    def sign_in(self, tool: Tool) -> None:
        tool.open(f"{self.app.origin}/admin/")
        tool.fill("#id_username", self.app.user)
        tool.fill("#id_password", self.app.password)
        tool.click("[type=submit]")
        tool.wait("#user-tools")

    def perform(self, tool: Tool, number: int) -> None:
        tool.navigate(f"{self.app.origin}/admin/bookshop/book/")
        see(tool, "Search", "#searchbar")
        tool.fill("#searchbar", "Emma")
        tool.press("Enter")
        see(tool, "total", "#changelist-search .quiet a")
        tool.click("#result_list tbody th a")
        see(tool, "Price", "#id_price")
        tool.fill("#id_price", f"{number}.25")
        tool.click("[name=_save]")
        see(tool, "was changed successfully", ".messagelist .success", control=False)

    def is_done(self, number: int) -> bool:
        return self.app.rows("SELECT title FROM bookshop_book WHERE price = ?", number + 0.25) == [{"title": "Emma"}]


class Gitea(Task):
    def sign_in(self, tool: Tool) -> None:
        tool.open(self.app.url)
        tool.fill("#user_name", self.app.user)
        tool.fill("#password", self.app.password)
        tool.press("Enter")
        tool.wait(".dashboard")

    def perform(self, tool: Tool, number: int) -> None:
        tool.navigate(f"{self.app.origin}/repo/create")
        see(tool, "Repository Name", "#repo_name")
        tool.fill("#repo_name", f"notes-{number}")
        tool.fill("#description", "What we learned")
        tool.click("form.new-repo-form button.primary")
        see(tool, "Issues", ".repo-header")
        tool.click("a.item[href$='/issues']:not(#navbar *)")
        see(tool, "New Issue", ".issue-list-new")
        tool.click(".issue-list-new")
        see(tool, "Create Issue", "#issue_title")
        tool.fill("#issue_title", "The list is cut short")
        tool.fill("textarea[name=content]", "It ends at row 50.")
        tool.click("#new-issue button.primary")
        see(tool, "It ends at row 50.", ".render-content", control=False)

    def is_done(self, number: int) -> bool:
        issues = self.app.api("GET", f"/repos/{self.app.user}/notes-{number}/issues")
        return [(each["title"], each["body"]) for each in issues] == [("The list is cut short", "It ends at row 50.")]


class JupyterLab(Task):
    def sign_in(self, tool: Tool) -> None:
        tool.open(self.app.url)
        tool.fill("#password_input", self.app.password)
        tool.press("Enter")
        tool.wait(".jp-Launcher")

    def prepare(self, tool: Tool, number: int) -> None:
        """The app's own start and the kernel's would be most of the time, whatever the tool."""
        for session in self.app.api("GET", "/sessions"):
            if session["path"] != f"{number - 1}.ipynb":
                self.app.api("DELETE", f"/sessions/{session['id']}")
        cell = {"cell_type": "code", "source": "", "metadata": {}, "outputs": [], "execution_count": None}
        kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
        notebook = {"cells": [cell], "metadata": kernel, "nbformat": 4, "nbformat_minor": 4}
        self.app.api("PUT", f"/contents/{number}.ipynb", {"type": "notebook", "content": notebook})
        tool.navigate(f"{self.app.origin}/lab/workspaces/w{number}/tree/{number}.ipynb")
        tool.wait("body:not(:has(#jupyterlab-splash)) .jp-Notebook-ExecutionIndicator[data-status=idle]")
        time.sleep(1)  # It goes on loading for a moment.

    def perform(self, tool: Tool, number: int) -> None:
        tool.snapshot("-i")
        tool.click(CELL)
        tool.fill(CELL, f"print('sum', sum(range({number})))")
        tool.press("Shift+Enter")
        see(tool, f"sum {sum(range(number))}", ".jp-OutputArea-output", control=False)
        tool.click(FILE_MENU)
        see(tool, "Save Notebook", ".lm-Menu")
        tool.click(".lm-Menu [data-command='docmanager:save']")

    def is_done(self, number: int) -> bool:
        return f'"sum {sum(range(number))}\\n"' in (self.app.files / f"{number}.ipynb").read_text()


class NodeRed(Task):
    def sign_in(self, tool: Tool) -> None:
        tool.open(self.app.origin)
        tool.wait("#node-dialog-login-username")
        tool.fill("#node-dialog-login-username", self.app.user)
        tool.fill("#node-dialog-login-password", self.app.password)
        tool.press("Enter")
        tool.wait("#red-ui-workspace-tabs")
        tool.navigate("about:blank")

    def prepare(self, tool: Tool, number: int) -> None:
        self.app.api("POST", "/flows", [{"id": "f1", "type": "tab", "label": "Inbox"}])
        tool.navigate(f"{self.app.origin}/?{number}")
        tool.wait("#red-ui-tab-f1")
        time.sleep(1)

    def perform(self, tool: Tool, number: int) -> None:
        tool.snapshot("-i")
        tool.click("#red-ui-workspace .red-ui-tab-button.red-ui-tabs-add a")
        see(tool, "Flow 1", "#red-ui-header-button-deploy:not(.disabled)")
        tool.click("#red-ui-header-button-deploy")
        see(tool, "Successfully deployed", ".red-ui-notification-success", control=False)

    def is_done(self, number: int) -> bool:
        return [node["label"] for node in self.app.api("GET", "/flows")] == ["Inbox", "Flow 1"]


TASKS = {"django_admin": Django, "gitea": Gitea, "jupyterlab": JupyterLab, "node_red": NodeRed}


def task(name: str, tools: list[Tool]) -> list[tuple[float, float]]:
    """Each tool's milliseconds, until the app's own records show the result, and its kilobytes."""
    taken, numbers = defaultdict(list), iter(range(100, 1000))
    with apps.ALL[name].start() as app:
        steps = TASKS[name](app)
        for tool in tools:
            steps.sign_in(tool)
        for _ in range(ROUNDS):
            for tool, number in zip(tools, numbers, strict=False):
                steps.prepare(tool, number)
                tool.printed.clear()
                began = time.perf_counter()
                steps.perform(tool, number)
                until(functools.partial(steps.is_done, number))
                taken[tool].append(((time.perf_counter() - began) * 1000, len("".join(tool.printed).encode()) / 1000))
        for tool in tools:
            tool.close()
    return [tuple(map(statistics.median, zip(*taken[tool], strict=True))) for tool in tools]


def compare(label: str, ours: float, theirs: float, unit: str, limit: float) -> None:
    report(label, ours / theirs, limit, "x", f"cloakctl {ours:.1f}{unit}, agent-browser {theirs:.1f}{unit}")


def compare_task(name: str, ours: tuple, theirs: tuple) -> tuple[tuple, tuple]:
    compare(f"{name}: time", ours[0], theirs[0], " ms", 1)
    compare(f"{name}: bytes", ours[1], theirs[1], " kB", 0.6)
    return ours, theirs


def commands(tools: list[Tool]) -> None:
    with apps.jupyterlab.start() as app:
        lab = JupyterLab(app)
        for number, tool in enumerate(tools):
            lab.sign_in(tool)
            lab.prepare(tool, number)
        works = {
            "snapshot": lambda tool: tool.snapshot(),
            "click on a cell": lambda tool: tool.click(CELL),
            "fill a cell": lambda tool: tool.fill(CELL, f"x = {time.time()}"),
            "a key": lambda tool: tool.press("a"),
            "click on a menu": lambda tool: tool.click(FILE_MENU),
            "Escape": lambda tool: tool.press("Escape"),
        }
        times = medians_ms(COMMAND_ROUNDS, *(functools.partial(w, tool) for tool in tools for w in works.values()))
        for label, ours, theirs in zip(works, times, times[len(works) :], strict=False):
            if label == "snapshot":
                compare("JupyterLab: a snapshot", ours, theirs, " ms", 0.7)
            else:
                print(f"  {label}: cloakctl {ours:.0f} ms, agent-browser {theirs:.0f} ms")
        paused = defaultdict(list)
        for tool in tools * ROUNDS:
            tool.click(CELL)
            time.sleep(THINKING_SECONDS)
            began = time.perf_counter()
            tool.snapshot()
            paused[tool].append((time.perf_counter() - began) * 1000)
        compare("JupyterLab: a snapshot after a pause", *map(statistics.median, paused.values()), " ms", 0.7)
        for tool in tools:
            tool.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("works", nargs="*", metavar="WORK", help=f"commands, {', '.join(TASKS)}; by default all.")
    works = parser.parse_args().works or ["commands", *TASKS]
    with workplace(), tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as opened:
        tools = [opened.enter_context(kind(Path(folder))) for kind in (Cloakctl, AgentBrowser)]
        if "commands" in works:
            commands(tools)
        results = [compare_task(name, *task(name, tools)) for name in works if name != "commands"]
    if len(results) > 1:
        sums = (tuple(map(sum, zip(*figures, strict=True))) for figures in zip(*results, strict=True))
        compare_task("all tasks", *sums)


if __name__ == "__main__":
    main()
