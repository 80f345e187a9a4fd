"""Installing the timer that runs `schedule tick`."""

from typing import Annotated, Literal, TypedDict, cast

from cloakctl.contract.call import Call
from cloakctl.contract.declare import Effect, Result, verb
from cloakctl.contract.params import Arg
from cloakctl.syntax.layout import layout

With = Annotated[
    Literal["systemd", "cron", "launchd"] | None, Arg("What ticks; by default what is here.", flag="--with")
]
DryRun = Annotated[bool, Arg("Show what would be done, and change nothing.")]

Installed = TypedDict(
    "Installed",
    {
        "with": str | None,
        "path": str | None,
        "files": list[dict[str, str]],
        "active": bool,
        "stopsAtLogout": bool,
        "removed": bool,
        "dryRun": bool,
        "notice": str,
    },
    total=False,
)


def _installed_text(result: Result) -> str:
    shown = [f"\n# {file['path']}\n{file['content']}".rstrip() for file in result["files"] if result.get("dryRun")]
    return "\n".join((layout({key: value for key, value in result.items() if key != "files"}), *shown))


@verb("schedule install", Effect.OPERATOR, text=_installed_text)
def schedule_install(call: Call, *, with_: With = None, dry_run: DryRun = False) -> Installed:
    """Have systemd, cron or launchd run `schedule tick` each minute, as this user.

    `active` is false if the timer was written but is not running. `notice` then says what to do, as it does for
    `stopsAtLogout`.
    """
    from cloakctl.schedules.health import note_tick
    from cloakctl.schedules.timers import TIMERS, usual_kind

    timer = TIMERS[with_ or usual_kind()](call.home)
    files = [{"path": path, "content": content} for path, content in timer.files().items()]
    stopped = None if dry_run else timer.install()
    if not dry_run and not stopped:
        note_tick(call.home)  # So that `doctor` allows for the wait until the first one.
    warning = timer.logout_warning()
    installed: Result = {"with": timer.kind, "path": timer.path, "files": files, "stopsAtLogout": bool(warning)}
    installed |= {"dryRun": True} if dry_run else {"active": not stopped}
    notice = " ".join(filter(None, (stopped, warning)))
    return cast(Installed, {**installed, "notice": notice} if notice else installed)


@verb("schedule uninstall", Effect.OPERATOR)
def schedule_uninstall(call: Call, *, with_: With = None, dry_run: DryRun = False) -> Installed:
    """Remove the timer that `schedule install` wrote for this home. The schedules stay."""
    from cloakctl.schedules.health import forget_ticks
    from cloakctl.schedules.timers import TIMERS

    timers = [make(call.home) for kind, make in TIMERS.items() if with_ in (None, kind)]
    found = [timer for timer in timers if timer.is_installed()]
    for timer in () if dry_run else found:
        timer.uninstall()
        forget_ticks(call.home)
    named = found or timers * (with_ is not None)
    result: Result = {"with": named[0].kind, "path": named[0].path} if named else {"with": None, "path": None}
    result |= {"removed": bool(found) and not dry_run, **({"dryRun": True} if dry_run else {})}
    return cast(Installed, result)
