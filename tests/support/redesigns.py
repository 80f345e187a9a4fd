"""A back-office page, a task done on it, and seeded redesigns of it.

Every control has a `data-k` that the page reports when it gets input. That is the ground truth; recording ignores it.
"""

import random
from dataclasses import dataclass
from html import escape

_WATCH = """<script>touched = [];
for (const kind of ['click', 'input', 'change']) addEventListener(kind, (event) => {
  const key = event.target.closest('[data-k]')?.dataset.k;
  if (key && touched.at(-1) !== key) touched.push(key);
  if (event.target.closest('a, button')) event.preventDefault();
}, true)</script>"""


@dataclass(frozen=True)
class Control:
    key: str
    kind: str  # button, link, text, checkbox, radio, select or div.
    name: str
    anchors: str = ""
    reworded: str | None = None


def _address(which):
    parts = (("street", "Street", "Street address"), ("city", "City", "Town or city"), ("zip", "Post code", "ZIP"))
    return [Control(f"{which}-{key}", "text", name, f"name={which}_{key}", other) for key, name, other in parts]


NAV = [
    Control(f"nav-{name}", "link", name, f"href=/{name.lower()}", other)
    for name, other in (("Orders", "Your orders"), ("Reports", "Analytics"), ("Help", None), ("Team", "People"))
]
FOOTER = [Control("footer-Help", "link", "Help", "href=/help"), Control("footer-terms", "link", "Terms", "href=/terms")]
PROFILE = [
    Control("name", "text", "Full name", "name=full_name", "Your name"),
    Control("email", "text", "E-mail", "name=email", "Email address"),
    Control("company", "text", "Company"),
    Control("country", "select", "Country", "name=country", "Country or region"),
    Control("news", "checkbox", "Send me news", "name=news", "Send me the newsletter"),
    Control("plan-free", "radio", "Free", "name=plan value=free", "Starter"),
    Control("plan-team", "radio", "Business", "name=plan value=team", "Business plan"),
    Control("profile-save", "button", "Save", "data-testid=profile-save", "Save changes"),
]
DRAFT = [
    Control("title", "text", "Title", "data-testid=title", "Headline"),
    Control("draft-save", "button", "Save draft", "name=action value=save", "Save as draft"),
    Control("draft-delete", "button", "Delete draft", "name=action value=delete", "Delete this draft"),
    Control("publish", "button", "Publish", "data-testid=publish", "Publish now"),
    Control("preview", "div", "Preview"),
]
ALERTS = [Control("digest", "checkbox", "Weekly digest"), Control("alerts-save", "button", "Save")]
PEOPLE = ["Ada Lovelace", "Ada Byron", "Grace Hopper", "Alan Turing", "Edsger Dijkstra", "Barbara Liskov"]
PRODUCTS = ["Blue widget", "Blue widget XL", "Red gadget", "Green gizmo"]
CHORES = ["Water plants", "File taxes", "Call the bank"]

TASK = [
    *("nav-Orders", "nav-Reports", "nav-Help", "footer-Help", "footer-terms"),
    *(control.key for control in (*PROFILE, *_address("billing"), *_address("shipping"), *DRAFT, *ALERTS)),
    *(f"{what}-{person}" for person in PEOPLE[:4] for what in ("pick", "edit", "remove")),
    *(f"{what}-{product}" for product in PRODUCTS[:2] for what in ("buy", "more", "less")),
    *(f"done-{chore}" for chore in CHORES[:2]),
]


class Design:
    """With no seed, the original. `sabotage` maps a control's key to `gone`, `twin`, `opposite` or `unanchored`."""

    def __init__(self, seed=None, sabotage=None):
        self._random = seed is not None and random.Random(seed)
        self._seed = seed
        self._sabotage = sabotage or {}
        self.kinds = {}
        self.html = self._page()

    def _chance(self, odds):
        return self._random and self._random.random() < odds

    def _class(self, name):
        return f"c{random.Random(f'{self._seed}{name}').getrandbits(24):x}" if self._random else name

    def _wrapped(self, html, tag="div"):
        while self._chance(0.35):
            html = f"<{tag} class=w{self._random.getrandbits(16):x}>{html}</{tag}>"
        return html

    def _shuffled(self, parts):
        parts = list(parts)
        if self._random:
            self._random.shuffle(parts)
        return "".join(parts)

    def _name(self, control):
        if control.reworded and self._chance(0.4):
            return control.reworded
        if control.name[0].isalpha() and self._chance(0.4):
            return self._random.choice((str.upper, str.lower, "{}…".format, " {} : ".format))(control.name)
        return control.name

    def _control(self, control, name=None):
        self.kinds[control.key] = control.kind
        name = name or self._name(control)
        match self._sabotage.get(control.key):
            case "gone":
                return ""
            case "twin":
                return self._element(control, name, control.key) + self._element(
                    control, name, f"twin of {control.key}"
                )
            case "opposite":
                return self._element(control, f"Cancel {name}", f"opposite of {control.key}")
            case "unanchored":
                return self._element(Control(control.key, control.kind, name), f"Other {name}", f"not {control.key}")
        return self._element(control, name, control.key)

    def _element(self, control, name, key):
        ident = self._class(key.replace(" ", "_"))
        marks = f'data-k="{key}" id={ident} class={self._class(control.kind)} {control.anchors}'
        text = self._wrapped(escape(name), "span")
        label = f"<label for={ident}>{text}</label>"
        return self._wrapped(
            {
                "button": f"<button {marks}>{text}</button>",
                "link": f"<a {marks}>{text}</a> ",
                "div": f"<div {marks} style=cursor:pointer>{text}</div>",
                "text": f"{label}<input {marks}>",
                "select": f"{label}<select {marks}><option>-<option>Chile<option>Kenya</select>",
                "checkbox": f'<input type=checkbox {marks} aria-label="{name}">',
                "radio": f"<input type=radio {marks}>{label}",
            }[control.kind],
            "span",
        )

    def _group(self, controls):
        return self._shuffled(f"<div class={self._class('field')}>{self._control(each)}</div>" for each in controls)

    def _people(self):
        edit = self._name(Control("", "", "Edit", reworded="Edit details"))
        rows = []
        for number, person in enumerate(PEOPLE):
            cells = (
                self._control(Control(f"pick-{person}", "checkbox", "Select")),
                self._wrapped(person, "b"),
                ("Admin", "Editor")[number % 2],
                self._control(Control(f"edit-{person}", "link", "Edit", f"href=/people/{number}"), edit)
                + self._control(Control(f"remove-{person}", "button", "Remove")),
            )
            rows.append(f"<tr class={self._class('row')}><td>{'<td>'.join(cells)}")
        return f"<h2>People</h2><table><tr><th><th>Name<th>Role<th></tr>{self._shuffled(rows)}</table>"

    def _products(self):
        buy = self._name(Control("", "", "Add to cart", reworded="Add to basket"))
        cards = []
        for number, product in enumerate(PRODUCTS):
            buttons = (
                self._control(Control(f"buy-{product}", "button", "Add to cart", "data-testid=add"), buy),
                self._control(Control(f"more-{product}", "button", "+")),
                self._control(Control(f"less-{product}", "button", "−")),
            )
            inside = (
                f"{self._wrapped(f'<h3>{product}</h3>')}<p>${10 + number // 2}</p><div>{self._shuffled(buttons)}</div>"
            )
            cards.append(self._wrapped(f"<div class={self._class('card')}>{self._wrapped(inside)}</div>"))
        return f"<h2>Products</h2><div>{self._shuffled(cards)}</div>"

    def _page(self):
        chores = (
            f"<li>{self._control(Control(f'done-{c}', 'button', 'Done'))} {self._wrapped(c, 'i')}" for c in CHORES
        )
        sections = (
            f"<form><h2>Profile</h2>{self._wrapped(self._group(PROFILE))}</form>",
            *(
                f"<fieldset><legend>{which.title()}</legend>{self._wrapped(self._group(_address(which)))}</fieldset>"
                for which in ("billing", "shipping")
            ),
            f"<form>{self._wrapped('<h2>Draft</h2>')}{self._group(DRAFT)}</form>",
            f"<section><h2>Alerts</h2>{self._group(ALERTS)}</section>",
            self._people(),
            self._products(),
            f"<h2>Chores</h2><ul>{self._shuffled(chores)}</ul>",
        )
        main = self._shuffled(self._wrapped(f"<div class={self._class('panel')}>{each}</div>") for each in sections)
        nav, footer = (self._shuffled(map(self._control, links)) for links in (NAV, FOOTER))
        return f"{_WATCH}<header><nav>{nav}</nav></header><main>{main}</main><footer>{footer}</footer>"


def record_task(client, profile, url):
    """Do the task through ordinary verbs while recording. Returns its steps, by the key of each one's control."""
    actions = {
        "text": ("fill", {"text": "words"}),
        "select": ("select", {"value": ["Kenya"]}),
        "checkbox": ("check", {}),
    }
    kinds = Design().kinds
    profile.navigate(url)
    client.skill_record("task", profile=profile.name)
    for key in TASK:
        kind, options = actions.get(kinds[key], ("click", {}))
        profile.act(kind, selector=f'[data-k="{key}"]', **options)
    client.skill_stop(profile=profile.name)
    return dict(zip(TASK, client.skill_show("task")["steps"][1:], strict=True))


def replay_each(client, profile, url, steps, seconds=None):
    """Replay every step, going on after one that stops. Returns the keys that replayed, and the controls touched."""
    profile.navigate(url)
    patience = ["--timeout", str(seconds)] if seconds else []
    replayed, waiting = [], list(steps)
    while waiting:
        client.skill_save("rest", steps=[[*steps[key]["cmd"], *patience] for key in waiting])
        run = client.skill_run("rest", profile=profile.name)
        assert run["ok"] or run["code"] in ("not_found", "ambiguous"), run
        done = len(waiting) if run["ok"] else run["failedStep"] - 1
        replayed, waiting = replayed + waiting[:done], waiting[done + 1 :]
    return replayed, profile.exec("touched")["value"]
