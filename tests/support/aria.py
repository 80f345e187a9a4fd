"""Our snapshot beside Playwright's ARIA snapshot of the same tab."""

import re

from tests.support.guests import playwright_on
from tests.support.snapshots import lines

CONTROLS = {
    "button", "link", "checkbox", "radio", "switch", "textbox", "searchbox", "combobox", "listbox", "option", "slider",
    "spinbutton", "tab", "menuitem", "menuitemcheckbox", "menuitemradio", "treeitem",
}  # fmt: skip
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


def assert_lists_every_control(page):
    """Each visible control of Playwright's has a ref of ours, with its role, at its place."""
    pattern = r"- (\w+)(?: '.*')? \[ref=e\d+\].*? \[box=(-?\d+),(-?\d+),(\d+),(\d+)\]"
    found = (re.match(pattern, line.strip()) for line in lines(page, boxes=True))
    ours = [(match[1], *map(int, match.groups()[1:])) for match in found if match]
    url, missing, compared = page.inspect("url")["value"], [], 0
    with playwright_on(page.attach()["wsEndpoint"]) as browser:
        theirs = next(tab for tab in browser.contexts[0].pages if tab.url == url)
        roles = set(re.findall(r"^\s*- '?(\w+)", theirs.locator("body").aria_snapshot(), re.MULTILINE)) & CONTROLS
        for role in sorted(roles):
            describe = (
                f"(all) => all.filter({SEEN}).map((e) => [e.getBoundingClientRect(), e.outerHTML, e.ariaReadOnly])"
            )
            for box, markup, read_only in theirs.get_by_role(role).evaluate_all(describe):
                x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
                here = {
                    our_role
                    for our_role, left, top, width, height in ours
                    if left - 3 <= x <= left + width + 3 and top - 3 <= y <= top + height + 3
                }
                compared += 1
                if role not in here and not (role == "textbox" and read_only and "combobox" in here):
                    missing.append((role, markup[:200]))
    assert compared and not missing, missing
