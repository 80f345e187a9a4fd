"""Our snapshot beside Playwright's ARIA snapshot of the same tab."""

import re

from tests.support.guests import playwright_on
from tests.support.snapshots import lines

CONTROLS = {
    "button", "link", "checkbox", "radio", "switch", "textbox", "searchbox", "combobox", "listbox", "option", "slider",
    "spinbutton", "tab", "menuitem", "menuitemcheckbox", "menuitemradio", "treeitem",
}  # fmt: skip
LOOKS = 3
# Playwright lists what a screen reader is told. A person sees an element that the pointer can hit, or its label.
SEEN = """(element) => {
  if (element.closest('select') && element.localName === 'option') return false;
  const box = element.getBoundingClientRect();
  if (box.width <= 2 || box.height <= 2) return element.labels?.length > 0 && /checkbox|radio/.test(element.type);
  if (!element.checkVisibility({ opacityProperty: true, visibilityProperty: true })) return false;
  const [x, y] = [box.left + box.width / 2, box.top + box.height / 2];
  if (y > innerHeight || x > innerWidth) return getComputedStyle(element).position !== 'fixed';
  return element.getRootNode().elementsFromPoint(x, y).some((hit) => element.contains(hit));
}"""


def our_controls(page):
    pattern = r"- (\w+)(?: '.*')? \[ref=e\d+\].*? \[box=(-?\d+),(-?\d+),(\d+),(\d+)\]"
    found = (re.match(pattern, line.strip()) for line in lines(page, boxes=True))
    return [(match[1], *map(int, match.groups()[1:])) for match in found if match]


def their_controls(page):
    url = page.inspect("url")["value"]
    describe = f"(all) => all.filter({SEEN}).map((e) => [e.getBoundingClientRect(), e.outerHTML, e.ariaReadOnly])"
    with playwright_on(page.attach()["wsEndpoint"]) as browser:
        tab = next(tab for tab in browser.contexts[0].pages if tab.url == url)
        roles = set(re.findall(r"^\s*- '?(\w+)", tab.locator("body").aria_snapshot(), re.MULTILINE)) & CONTROLS
        return [(role, *each) for role in sorted(roles) for each in tab.get_by_role(role).evaluate_all(describe)]


def assert_lists_every_control(page):
    """Each visible control of Playwright's has a ref of ours, with its role, at its place."""
    for _ in range(LOOKS):  # An app may move or show something between the two tools' looks.
        ours, theirs, missing = our_controls(page), their_controls(page), []
        for role, box, markup, read_only in theirs:
            x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
            here = {
                our_role
                for our_role, left, top, width, height in ours
                if left - 3 <= x <= left + width + 3 and top - 3 <= y <= top + height + 3
            }
            if role not in here and not (role == "textbox" and read_only and "combobox" in here):
                missing.append((role, markup[:200]))
        if not missing or our_controls(page) == ours:
            break
    assert theirs and not missing, missing
