"""Tasks of MiniWoB++ (Shi et al. 2017, Liu et al. 2018), solved through `snapshot` and `act` alone.

The pages score each episode themselves. `exec` only seeds one, lifts its time limit and reads the score.
"""

import importlib.util
import mimetypes
import re
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.support.site import Response
from tests.support.snapshots import lines

PAGES = Path(importlib.util.find_spec("miniwob").origin).with_name("html")
LINE = re.compile(r" *- (\w+)(?: '((?:[^'\\]|\\.)*)')?(?: \[ref=(e\d+)\])?(.*)")
SOLVERS = {}


class Line(NamedTuple):
    role: str
    name: str
    ref: str
    rest: str


class Agent:
    def __init__(self, page):
        self.act = page.act
        self._page = page
        self.look()
        self.task = self.lines[0].name
        self.quoted = re.findall(r'"(.*?)"', self.task)

    def look(self):
        self.lines = [Line(*LINE.fullmatch(line).groups("")) for line in lines(self._page)]
        return self

    def all(self, role=None, name=None, rest=""):
        return [one for one in self.lines if role in (None, one.role) and name in (None, one.name) and rest in one.rest]

    def click(self, role=None, name=None, rest=""):
        self.act("click", ref=next(one.ref for one in self.all(role, name, rest) if one.ref))
        return self.look()

    def enter(self, *texts, submit="Submit"):
        for field, text in zip(self.all("textbox")[-len(texts) :], texts, strict=True):
            self.act("fill", ref=field.ref, text=str(text))
        self.click(name=submit)

    def wanted(self, pattern):
        return re.search(pattern, self.task)[1]

    @property
    def table(self):
        return dict(row.name.split("|") for row in self.all("row"))


def solves(*tasks):
    return lambda solver: SOLVERS.update(dict.fromkeys(tasks, solver))


solves("click-test")(lambda a: a.click("button"))
solves("click-test-2")(lambda a: a.click("button", "ONE"))
solves("click-button", "click-link")(lambda a: a.click(name=a.quoted[0]))
solves("click-button-sequence")(lambda a: a.click(name="ONE").click(name="TWO"))
solves("click-dialog", "click-dialog-2")(lambda a: a.click("button", {"x": "Close"}.get(a.quoted[0], a.quoted[0])))
solves("click-tab")(lambda a: a.click("link", a.wanted(r"(Tab #\d)")))
solves("click-collapsible")(lambda a: a.click("tab").click("button", "Submit"))
solves("focus-text")(lambda a: a.click("textbox"))
solves("focus-text-2")(lambda a: a.act("click", ref=a.all("textbox")[int(a.wanted(r"(\d)")) - 1].ref))
solves("enter-text", "enter-text-dynamic")(lambda a: a.enter(a.quoted[0]))
solves("enter-text-2")(lambda a: a.enter(a.quoted[0].upper() if "upper" in a.task else a.quoted[0].lower()))
solves("enter-password")(lambda a: a.enter(*a.quoted * 2))
solves("login-user")(lambda a: a.enter(*a.quoted, submit="Login"))
solves("enter-date")(lambda a: a.enter(datetime.strptime(a.wanted(r"(\S+) as"), "%m/%d/%Y").date()))
solves("enter-time")(lambda a: a.enter(f"{datetime.strptime(a.wanted(r'Enter (.+) as'), '%I:%M %p'):%H:%M}"))
solves("read-table")(lambda a: a.enter(a.table[a.wanted("value of (.+) into")]))
solves("read-table-2")(lambda a: a.enter(*(a.table[x.name[:-1]] for x in a.all("text") if x.name[:-1] in a.table)))
solves("find-word")(lambda a: a.enter(re.findall(r"\w+", a.lines[1].name)[int(a.wanted(r"(\d+)")) - 1]))


@solves("click-checkboxes", "click-checkboxes-transfer", "click-option")
def _(agent):
    for box in agent.all("checkbox") + agent.all("radio"):
        if box.name in agent.wanted("Select (.+) and click").split(", "):
            agent.act("check", ref=box.ref)
    agent.click("button")


@solves("choose-list", "click-scroll-list")
def _(agent):
    (field,) = agent.all("combobox") + agent.all("listbox")
    agent.act("select", ref=field.ref, value=agent.wanted("Select (.+) from").split(", "))
    agent.click("button")


@solves("click-tab-2", "click-collapsible-2")
def _(agent):
    for tab in agent.all("tab"):
        if not agent.all("generic", agent.quoted[0]):
            agent.click("tab", tab.name)
    agent.click("generic", agent.quoted[0])


@solves("simple-arithmetic")
def _(agent):
    left, sign, right, _ = agent.lines[1].name.split()
    agent.enter({"+": int.__add__, "-": int.__sub__, "x": int.__mul__}[sign](int(left), int(right)))


@solves("email-inbox-delete")
def _(agent):
    sender = agent.wanted(r"by (\w+)")
    mail = next(index for index, line in enumerate(agent.lines) if line.ref and line.name.startswith(sender))
    agent.act("click", ref=agent.lines[mail + 1].ref)


@solves("guess-number")
def _(agent):
    low, high = 0, 9
    while not agent.look().all(name="START"):
        agent.act("fill", ref=agent.all("spinbutton")[0].ref, text=str(guess := (low + high) // 2))
        higher = "higher" in agent.click("button").lines[1].name
        low, high = (guess + 1, high) if higher else (low, guess - 1)


@solves("use-spinner")
def _(agent):
    number = int(agent.wanted(r"(-?\d+)"))
    for _ in range(abs(number)):
        agent.act("click", ref=agent.all("button")[number < 0].ref)
    agent.click(name="Submit")


@solves("use-slider")
def _(agent):
    steps = int(agent.wanted(r"(-?\d+)")) - int(agent.all("text")[1].name)
    handle = agent.all(rest="ui-slider-handle")[0].ref
    agent.act("key", ref=handle, key="ArrowRight" if steps > 0 else "ArrowLeft", count=abs(steps))
    agent.click(name="Submit")


@solves("copy-paste")
def _(agent):
    (source,), (answer,) = agent.all(rest="to-copy"), agent.all(rest="answer")
    for field, key in ((source, "Control+a"), (source, "Control+c"), (answer, "Control+v")):
        agent.act("key", ref=field.ref, key=key)
    agent.click("button")


@solves("terminal")
def _(agent):
    agent.click("generic").act("type", text="ls\n")
    listing = " ".join(line.name for line in agent.look().lines).partition("$ ls")[2].partition("user$")[0].split()
    ending = re.findall(r"extension (\.\w+)", agent.task)
    agent.act("type", text=f"rm {next(n for n in listing if (n.endswith(ending[0]) if ending else '.' not in n))}\n")


@solves("drag-items")
def _(agent):
    items = agent.all("listitem")
    start = [item.name for item in items].index(agent.wanted(r"Drag (\w+)"))
    ends = {"up by": start - 1, "down by": start + 1, "top": 0, "bottom": len(items) - 1}
    end = next((place for words, place in ends.items() if words in agent.task), None)
    end = int(agent.wanted(r"(\d)")) - 1 if end is None else end
    agent.act("drag", ref=items[start].ref, to=items[end].ref)


@solves("drag-sort-numbers")
def _(agent):
    for place in range(3):
        items = agent.look().all("listitem")[place:]
        if (least := min(items, key=lambda item: int(item.name))) != items[0]:
            agent.act("drag", ref=least.ref, to=items[0].ref)
    agent.click("button")


@solves("drag-box")
def _(agent):
    agent.act("drag", ref=agent.all("generic", "s")[0].ref, to=agent.all("generic", "L")[0].ref)
    agent.click("button")


@pytest.mark.parametrize("task", SOLVERS)
def test_task(page, site, task):
    for path in (PAGES / "miniwob" / f"{task}.html", *PAGES.glob("core/**/*.*"), *PAGES.glob("common/**/*.*")):
        kind = mimetypes.guess_type(path)[0] or "text/plain"
        site.route(
            f"/{path.relative_to(PAGES)}", lambda _, path=path, kind=kind: Response(path.read_bytes(), type=kind)
        )
    page.navigate(f"{site.origin}/miniwob/{task}.html")
    page.exec("Math.seedrandom('cloakctl'); core.EPISODE_MAX_TIME = 120000")
    page.act("click", has_text="START")
    SOLVERS[task](Agent(page))
    assert page.exec("[WOB_DONE_GLOBAL, WOB_RAW_REWARD_GLOBAL]")["value"] == [True, 1]
