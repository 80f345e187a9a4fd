"""A person's input in the form of a verb's call, which the page's modules and the recorder work with."""

from cloakctl.contract.call import Call
from cloakctl.contract.declare import Result
from cloakctl.contract.request import Caller, Request
from cloakctl.contract.secrets import Secrets
from keeper.guests.person.targets import InputTarget
from keeper.guests.screen import Screen
from keeper.page.locator import PageElement
from keeper.page.tab import PageTab
from registry.profiles import Profile

_PERSON = Caller(cwd="/", owner="live view")  # An owner of its own, so that no agent's selected frame applies.


class PersonCalls:
    def __init__(self, screen: Screen, profile: Profile, secrets: Secrets) -> None:
        self.profile = profile
        self.secrets = secrets
        self._screen = screen

    def call(self, verb: str, args: Result) -> Call:
        return Call(Request(verb, {"profile": self.profile.name, **args}, _PERSON), self.profile.home, self.secrets)

    def tab(self, call: Call | None = None) -> PageTab:
        return PageTab(*self._screen.require(), call or self.call("act", {"kind": "click"}))

    def element(self, target: InputTarget) -> PageElement:
        return PageElement(self.tab(), target.world, target.facts)
