"""The router alone, on random transcripts between three guests and a model of the browser."""

import itertools
import json

from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from bridge.guest import Disconnect, Guest, GuestSession, ToBrowser, ToGuest, Visibility
from bridge.routing import Router

PAGES = ["p1", "p2", "p3"]
picks = st.integers(0, 1000)
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=3) | st.sampled_from(PAGES),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner, max_size=2),
    max_leaves=4,
)


def pick(items, number):
    items = list(items)
    return items[number % len(items)]


class Transcript(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.router = Router(itertools.count(1).__next__)
        self.names = (f"s{number}" for number in itertools.count())
        self.hidden = set()
        self.owner = {}  # Every session that the browser ever made.
        self.attached = {}  # Those that it still has: to their parent and page.
        self.paused = set()
        self.last_sent = {}  # For each guest, the sessions that it knows of.
        self.in_browser = []

    def visibility(self, target):
        return Visibility.HIDDEN if target["targetId"] in self.hidden else Visibility.VISIBLE

    def run(self, steps):
        steps = list(steps)
        for step in steps:
            if isinstance(step, ToBrowser):
                self.reach_browser(step.message)
            elif isinstance(step, ToGuest):
                self.reach_guest(step.guest, step.message)
            elif isinstance(step, Disconnect):
                self.run(self.router.leave(step.guest))
        return steps

    def reach_browser(self, message):
        assert message["method"] not in ("Browser.close", "Browser.crash")
        assert message["id"] not in [other["id"] for other in self.in_browser]
        if message["method"] == "Runtime.runIfWaitingForDebugger":
            self.paused.discard(message["sessionId"])
        if message["method"] == "Target.detachFromTarget":
            self.detach(message["params"]["sessionId"])
        self.in_browser.append(message)

    def detach(self, session):
        for child in [name for name, (parent, _) in self.attached.items() if parent == session]:
            self.detach(child)
        self.attached.pop(session, None)
        self.paused.discard(session)

    def reach_guest(self, guest, message):
        assert guest in self.router.guests
        if "method" in message:
            assert message.get("sessionId") in {None, *self.last_sent[guest]}
        if message.get("method") == "Target.attachedToTarget":
            assert message["params"]["targetInfo"]["targetId"] not in self.hidden
            self.last_sent[guest].add(message["params"]["sessionId"])
        if "tag" in message.get("result", {}):
            assert message["result"]["tag"] == [guest.root.id, message["id"], message.get("sessionId")]

    @precondition(lambda self: len(self.router.guests) < 3)
    @rule()
    def join(self):
        guest = Guest(GuestSession(next(self.names), None, {}), self.visibility)
        self.owner[guest.root.id], self.attached[guest.root.id], self.last_sent[guest] = guest, (None, None), set()
        self.router.join(guest)

    @precondition(lambda self: self.router.guests)
    @rule(who=picks)
    def leave(self, who):
        self.run(self.router.leave(pick(self.router.guests, who)))

    @precondition(lambda self: self.router.guests)
    @rule(
        who=picks,
        where=picks,
        number=st.integers(1, 3),
        method=st.sampled_from(
            ["A.b", "A.b", "Input.x", "Runtime.runIfWaitingForDebugger", "Browser.close", "Browser.crash"]
        ),
    )
    def command(self, who, where, number, method):
        """Guests reuse each other's ids, and name each other's sessions."""
        guest = pick(self.router.guests, who)
        session = pick([None, *(name for name in self.owner if name != guest.root.id)], where)
        message = {"id": number, "method": method, "params": {"tag": [guest.root.id, number, session]}}
        steps = self.run(self.router.from_guest(guest, json.dumps({**message, "sessionId": session}).encode()))
        sent = [step.message for step in steps if isinstance(step, ToBrowser)]
        assert len(sent) + sum(isinstance(step, ToGuest) for step in steps) == 1
        for message in sent:
            assert (
                self.owner[message["sessionId"]] is guest and self.attached[message["sessionId"]][1] not in self.hidden
            )

    @precondition(lambda self: self.in_browser)
    @rule(which=picks)
    def answer(self, which):
        self.in_browser.remove(command := pick(self.in_browser, which))
        steps = self.run(self.router.from_browser({"id": command["id"], "result": command["params"]}))
        assert len(steps) == ("tag" in command["params"] and command["sessionId"] in self.attached)

    @precondition(lambda self: self.router.guests)
    @rule(who=picks, page=st.sampled_from(PAGES))
    def attach(self, who, page):
        guest, session = pick(self.router.guests, who), next(self.names)
        self.owner[session], self.attached[session] = guest, (guest.root.id, page)
        self.paused.add(session)
        params = {"sessionId": session, "targetInfo": {"targetId": page, "type": "page"}, "waitingForDebugger": True}
        self.run(
            self.router.from_browser(
                {"sessionId": guest.root.id, "method": "Target.attachedToTarget", "params": params}
            )
        )

    @rule(page=st.sampled_from(PAGES))
    def dialog(self, page):
        sessions = [name for name, (_, shown) in self.attached.items() if shown == page]
        events = [{"sessionId": name, "method": "Page.javascriptDialogOpening", "params": {}} for name in sessions]
        assert len({step.guest for event in events for step in self.run(self.router.from_browser(event))}) <= 1

    @rule(page=st.sampled_from(PAGES))
    def change_owner(self, page):
        self.hidden ^= {page}
        self.run(self.router.refresh_visibility(lambda target: True))

    @invariant()
    def nothing_is_left_behind(self):
        for session, (parent, page) in self.attached.items():
            assert self.owner[session] in self.router.guests and page not in self.hidden
            assert not parent or session in self.last_sent[self.owner[session]]
        assert self.router.guests or not (self.router.pending or self.router.controllers or self.paused)


TestTranscripts = Transcript.TestCase
TestTranscripts.settings = settings(max_examples=150, stateful_step_count=40)

METHODS = [f"Target.{name}" for name in ("attachToTarget", "detachFromTarget", "closeTarget", "createBrowserContext")]
PARAMS = ["targetId", "sessionId", "url", "flatten", "browserContextId", "downloadPath", "behavior"]
commands = st.fixed_dictionaries(
    {
        "id": st.integers() | json_values,
        "method": st.sampled_from([*METHODS, "Page.navigate", "Browser.setDownloadBehavior"]),
    },
    optional={"params": st.dictionaries(st.sampled_from(PARAMS), json_values) | json_values, "sessionId": json_values},
)


@settings(max_examples=300)
@given(st.binary(max_size=20) | (commands | json_values).map(lambda value: json.dumps(value).encode()))
def test_any_frame_is_answered_sent_on_or_drops_its_sender(frame):
    router = Router(itertools.count(1).__next__)
    router.join(guest := Guest(GuestSession("root", None, {}), lambda target: Visibility.VISIBLE))
    steps = list(router.from_guest(guest, frame))
    assert sum(isinstance(step, ToBrowser | ToGuest | Disconnect) for step in steps) == 1
