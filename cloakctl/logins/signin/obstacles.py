"""The errors of a sign-in that cannot go on."""

from cloakctl.contract.untrusted import clip
from cloakctl.logins.signin.forms import Form
from cloakctl.logins.signin.page import Page
from cloakctl.logins.vault.entry import Entry, Field
from registry.errors import LoginRejected, NeedsPerson, Network, UnexpectedOutcome
from registry.hints import Command, Hint, command

_QUOTED_BYTES = 200
_FLAGS: dict[Field, dict[str, str]] = {
    "username": {"username": "NAME"},
    "password": {"password_env": "VAR"},
    "code": {"totp_env": "VAR"},
}


def quoted(texts: list[str] | tuple[str, ...]) -> dict[str, object]:
    """The page's own words go beside a message, and are marked as untrusted."""
    return {"pageSays": clip(" ".join(texts), _QUOTED_BYTES), "provenance": {"trust": "untrusted"}} if texts else {}


class Obstacles:
    def __init__(self, profile: str, url: str) -> None:
        self._profile = profile
        self._url = url

    def _set(self, name: str) -> Command:
        return command("vault", profile=self._profile, action="set", name=name)

    def person(self, message: str, page: Page | None, *otherwise: str | Command) -> NeedsPerson:
        handoff = command("navigate", profile=self._profile, url=self._url), command("handoff", profile=self._profile)
        hint = Hint("Let a person sign in: ", *handoff, ".", *otherwise)
        return NeedsPerson(message, hint, **{"url": page.frames[0].url, **quoted(page.errors)} if page else {})

    def no_entry(self, origin: str, page: Page) -> NeedsPerson:
        add = self._set("NAME").with_flags(origin=origin, username="NAME", password_env="VAR")
        return self.person(
            f"The sign-in form is in {origin}, for which the vault has no entry.", page, " Or ", add, "."
        )

    def no_value(self, entry: Entry, which: Field, page: Page) -> NeedsPerson:
        message = f"The site asks for a {which}, and the vault entry {entry.name!r} has none."
        return self.person(message, page, " Or ", self._set(entry.name).with_flags(**_FLAGS[which]), ".")

    def sent_code(self, entry: Entry, page: Page) -> NeedsPerson:
        add = self._set(entry.name).with_flags(code_command="CMD")
        return self.person("The site asks for a code that it has mailed or texted.", page, " Or ", add, ".")

    def unanswered(self, form: Form, page: Page) -> NeedsPerson:
        error = self.person("The sign-in form has a field that the vault cannot answer.", page, *self._or_workflow())
        error.details |= quoted([each.label or each.attributes for each in form.unanswered])
        return error

    def dead_end(self, message: str, page: Page) -> NeedsPerson:
        error = self.person(message, page, *self._or_workflow())
        error.details |= quoted(page.errors or page.frames[0].headings[:1])
        return error

    def _or_workflow(self) -> tuple[str | Command, ...]:
        own = command("login", profile=self._profile).with_flags(url=self._url, workflow="NAME")
        return " Or write the steps as a workflow, for ", own, "."

    def rejected(self, entry: Entry, which: Field, said: tuple[str, ...]) -> LoginRejected:
        message = f"The site refused the {which} of {entry.name!r}."
        correct = self._set(entry.name).with_flags(**_FLAGS[which])
        if which == "password":
            message = f"The site refused the name and password of {entry.name!r}. They will not be sent again."
        hint = Hint(
            "Check this machine's clock, or correct it with " if which == "code" else "Correct it with ", correct
        )
        return LoginRejected(message, Hint(hint, "."), entry=entry.name, **quoted(said))

    def site_down(self, status: int | None, said: tuple[str, ...]) -> Network:
        how = f"answered {status}" if (status or 0) >= 400 else "had trouble of its own"
        return Network(f"The site {how} when the sign-in form was sent.", "Try again later.", **quoted(said))

    def check_fails(self, reason: str) -> UnexpectedOutcome:
        return UnexpectedOutcome(
            f"The site looks signed in, but {self._url} fails its check. {reason}",
            "Correct --url or the expectation.",
        )
