"""`--keep-alive`: visiting each site that the profile is signed in to, and signing in again where it must."""

from cloakctl.contract.declare import Result
from cloakctl.logins.signin.settings import own_plan, saved_plans
from cloakctl.schedules.work import PERSON_CODES, Run
from registry.errors import CloakError, Usage
from registry.hints import Hint, command
from registry.profiles import Profile
from registry.validation import saved_checks, site_of


def sites_of(profile: Profile) -> list[str]:
    """One page of each site that `login` or `validate --save` knows."""
    urls = [*(check.probe.url for check in saved_checks(profile)), *(plan.url for plan in saved_plans(profile))]
    if not urls:
        login = command("login", profile=profile.name).with_flags(url="URL")
        save = command("validate", profile=profile.name).with_flags(url="URL", expect_text="TEXT", save=True)
        hint = Hint("For each site, run ", login, " or ", save, ".")
        raise Usage(f"Profile {profile.name!r} knows no site to keep alive.", hint, field="keep_alive")
    return list({site_of(url): url for url in urls}.values())


def keep_alive(run: Run, profile: Profile, timeout: float) -> Result:
    """Every site is tried, whatever becomes of the others."""
    failures, signed_in = [], False
    for url in sites_of(profile):
        args = {"profile": profile.name, "url": url, "timeout": timeout}
        try:
            # `login` checks first too, but it would save a plan for a site that has only a check.
            if own_plan(profile, url) or not run("validate", **args)["healthy"]:
                signed_in |= run("login", **args)["signedIn"]
        except CloakError as error:
            failures.append({**error.document(), "url": url})
    failures.sort(key=lambda failure: failure["code"] not in PERSON_CODES)
    outcome = {"ok": not failures, "sent": False, **({"signedInAgain": True} if signed_in else {})}
    return {**(failures[0] if failures else {}), **outcome}
