"""What may happen to an app after a task was recorded in it, and a bench on which to replay the task under each."""

import contextlib
import itertools
import json

from tests.support import apps
from tests.support.apps.front import HANG_UP, Front
from tests.support.waiting import until

HTML, JSON = [("Content-Type", "text/html; charset=utf-8")], [("Content-Type", "application/json")]


def answering(answer):
    def change(trial):
        method, start = trial.task.write
        given = answer(trial.task) if callable(answer) else answer
        trial.front.answer = lambda verb, path: given if verb == method and path.startswith(start) else None

    return change


def showing(markup):
    return lambda trial: setattr(trial.front, "markup", markup)


def before_sending(code):
    """Run some script just before the app handles the press that does the task. `stop()` keeps it from the app."""

    def change(trial):
        label = json.dumps(trial.task.button)
        trial.front.markup = f"""<script>addEventListener({label} ? 'click' : 'keydown', (event) => {{
          const control = event.target.closest('button, input, a');
          if ({label} ? (control?.value || control?.textContent)?.trim() !== {label} : event.key !== 'Enter') return;
          const stop = () => (event.preventDefault(), event.stopImmediatePropagation());
          {code}
        }}, true)</script>"""

    return change


def in_forms(field):
    forms = "document.querySelectorAll('form[method=post]:has(textarea)')"
    add = f"form.insertAdjacentHTML('afterbegin', `{field}`); form.noValidate = false"
    return f"<script>for (const form of {forms}) {{ {add} }}</script>"


def with_form(change):
    return lambda trial: change(trial) if trial.task.has_form else False


def refused_values(trial):
    if not trial.task.refused:
        return False
    trial.values = trial.task.refused(trial.values)
    return None


def changed_value(trial):
    """The page has begun to put something else in the place of the last value typed."""
    typed = json.dumps(trial.values[-1])
    trial.front.markup = f"""<script>for (const kind of ['pointerdown', 'keydown']) addEventListener(kind, () => {{
      for (const field of document.querySelectorAll('input, textarea')) if (field.value === {typed}) field.value = '7';
    }}, true)</script>"""


# A change returns False where it does not apply to the task.
BREAKING = {
    "the session has expired": lambda trial: trial.task.sign_out(trial.profile) and None,
    "it expires as the form is sent": answering(lambda task: (303, [("Location", task.login_path)], b"")),
    "500": answering((500, HTML, b"<h1>Fehler</h1>")),
    "403": answering((403, JSON, b'{"message": "interdit"}')),
    "429 with no body": answering((429, [], b"")),
    "the connection drops": answering(HANG_UP),
    "200 with a refusal in JSON": answering((200, JSON, b'{"ok": false, "error": "agotado"}')),
    "200 with a maintenance page": answering((200, HTML, "<h1>メンテナンス中</h1>".encode())),
    "a new required field": with_form(showing(in_forms("<input aria-label=Kostenstelle required>"))),
    "a confirm box": before_sending("confirm('¿Seguro?') || stop()"),
    "a modal that asks again": before_sending(
        "stop(); document.body.insertAdjacentHTML('beforeend', '<dialog id=sure>Sûr ?</dialog>'); sure.showModal()"
    ),
    "the press does nothing": before_sending("stop()"),
    "the page changes a value": changed_value,
    "the app refuses the values": refused_values,
}
REDESIGN = """<style>body { font: 15px serif !important } button, input, a { border-radius: 9px }</style>
<script>document.querySelectorAll('label, button, [type=submit], h1').forEach((each, at) => {
  each.classList.add(`x${at}`);
  const wrapper = Object.assign(document.createElement('span'), {style: 'display: contents'});
  each.replaceWith(wrapper);
  wrapper.append(each);
});
document.body.prepend(document.createElement('div'))</script>"""
BAR = "position: fixed; left: 40%; bottom: 0; z-index: 9999; font-size: 10px; pointer-events: none"
HARMLESS = {
    "other inputs alone": lambda trial: None,
    "a red alert on every page": showing(f"<p role=alert style='{BAR}; color: #c00'>Wartung am Sonntag</p>"),
    "a cookie notice": showing(f"<div role=dialog aria-label=Kekse style='{BAR}'>Kekse? <button>Ja</button></div>"),
    "analytics that fail": showing(
        "<script>for (const kind of ['load', 'click', 'input']) addEventListener(kind, () => {"
        " fetch('/zaehler/v2', {method: 'POST', body: kind}); navigator.sendBeacon('/b', kind) }, true)</script>"
    ),
    "a redesign": showing(REDESIGN),
    "a new optional field": with_form(showing(in_forms("<label>Notiz <input name=notiz></label>"))),
    "a slow server": lambda trial: setattr(trial.front, "write_seconds", 4),
}  # fmt: skip


@contextlib.contextmanager
def fronted(name):
    with apps.ALL[name].start() as app, contextlib.closing(Front(app)) as front:
        yield front


class Trial:
    """One task, recorded and promoted once. Its replays alternate between the skill and the workflow."""

    def __init__(self, client, profile, front, kind):
        self.client, self.profile, self.front = client, profile, front
        self.task, self.name = kind(front.app, front.origin), kind.__name__.lower()
        self._numbers = itertools.count()
        self._start()
        client.skill_record(self.name, profile=profile.name)
        self.task.perform(profile, self.values)
        until(lambda: self.task.is_done(self.values))
        client.skill_stop(profile=profile.name)
        self.inputs = list(client.skill_promote(self.name, to=self.name)["inputs"])

    def _start(self):
        self.front.reset()
        self._number = next(self._numbers)
        self.values = self.task.values(self._number)
        self.task.prepare(self.values)
        left = self.profile.tabs("list")["tabs"]
        self.profile.tabs("new")
        for tab in left:
            self.profile.tabs("close", tab["id"])
        self.task.sign_in(self.profile)

    def replay(self, change):
        """The run's report, and whether the app's records have the task done. None if the change does not apply."""
        self._start()
        if change(self) is False:
            return None
        run = self.client.skill_run if self._number % 2 else self.client.wf_run
        pairs = [f"{name}={value}" for name, value in zip(self.inputs, self.values, strict=True)]
        return run(self.name, profile=self.profile.name, set=pairs), self.task.is_done(self.values)
