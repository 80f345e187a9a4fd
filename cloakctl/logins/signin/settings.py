"""A profile's `sign-in.json`: how each site is signed in to."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

from registry.errors import BadFormat
from registry.files import NewerFormat, is_present, joined, read_json, valid_fields, write_json
from registry.profiles import Profile
from registry.validation import Probe, site_of

FORMAT = 1
FILE = "sign-in.json"
_KEPT_ORIGINS = 8


@dataclass(frozen=True)
class SignInPlan:
    """The arguments of one `login`."""

    url: str
    text: str | None = None
    selector: str | None = None
    cookie: str | None = None
    entry: str | None = None
    workflow: str | None = None
    auto: bool = False
    per_tab: bool = False  # The site keeps a login for each tab, as in sessionStorage.
    form_origins: list[str] = field(default_factory=list)  # Where its forms were met, such as an identity provider.

    @property
    def probe(self) -> Probe:
        return Probe(self.url, self.text, self.selector, self.cookie)

    def covers(self, url: str) -> bool:
        return site_of(url) in map(site_of, (self.url, *self.form_origins))


def saved_plans(profile: Profile) -> list[SignInPlan]:
    """The one saved last is last."""
    path = joined(profile.path, FILE)
    try:
        return [_plan(each) for each in read_json(path, FORMAT)["sites"]] if is_present(path) else []
    except FileNotFoundError:
        return []
    except NewerFormat:
        raise
    except (BadFormat, KeyError, TypeError):
        raise BadFormat(f"{path} is damaged.", "Repair it, or delete it and run `login --auto` again.") from None


def own_plan(profile: Profile, url: str) -> SignInPlan | None:
    return next((plan for plan in saved_plans(profile) if site_of(plan.url) == site_of(url)), None)


def saved_plan(profile: Profile, url: str) -> SignInPlan | None:
    """That of the URL's site, or else the latest that met a form there."""
    plans, site = saved_plans(profile)[::-1], site_of(url)
    own = (plan for plan in plans if site_of(plan.url) == site)
    return next(own, None) or next((plan for plan in plans if plan.covers(url)), None)


def save_plan(profile: Profile, plan: SignInPlan) -> None:
    others = [each for each in saved_plans(profile) if site_of(each.url) != site_of(plan.url)]
    write_json(profile.path / FILE, {"format": FORMAT, "sites": [asdict(each) for each in (*others, plan)]})


def note_form_origins(profile: Profile, url: str, origins: list[str]) -> None:
    for plan in saved_plans(profile):
        if site_of(plan.url) == site_of(url) and not set(origins) <= set(plan.form_origins):
            save_plan(
                profile, replace(plan, form_origins=[*dict.fromkeys(plan.form_origins + origins)][-_KEPT_ORIGINS:])
            )


def _plan(saved: Any) -> SignInPlan:
    plan = SignInPlan(**valid_fields(SignInPlan, saved))
    if valid_fields(SignInPlan, saved) != saved or not all(isinstance(each, str) for each in plan.form_origins):
        raise TypeError
    return plan
