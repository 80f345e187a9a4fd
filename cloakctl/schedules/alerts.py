"""What people are told about a schedule."""

import re
import socket
import zlib

from cloakctl.contract.declare import Result
from cloakctl.notifications.message import Message, quoted
from cloakctl.notifications.outbox import forget_topic, notify
from cloakctl.schedules.store import Schedule
from cloakctl.schedules.work import PERSON_CODES
from registry.errors import CloakError
from registry.home import Home

_VARYING = re.compile(r"\S*\d\S*")  # Times, counts and ids differ between failures that are otherwise the same.


def announce(home: Home, name: str, schedule: Schedule, outcome: Result, handoff: Result | None = None) -> None:
    """`schedule` is as it was before this outcome is recorded."""
    job = schedule.job
    where = f"Schedule {name} ({job.label}, profile {job.profile}) on {socket.gethostname()}"
    if outcome["ok"]:
        details = _details(outcome)
        messages = [Message("success", f"cloakctl: {name} succeeded", _lines(f"{where} ran.", *details))]
        if schedule.failures:
            first = f"{where} works again, after {schedule.failures} failed run{'s' * (schedule.failures > 1)}."
            messages.insert(0, Message("recovery", f"cloakctl: {name} recovered", _lines(first, *details)))
        forget(home, name)
        notify(home, *messages)
        return

    code = re.sub(r"\W", "", outcome["code"])[:40]  # A workflow can raise an error with any code.
    cause = _digest(_VARYING.sub("", outcome["error"]))
    details = [f"Error ({code}): {quoted(outcome['error'])}"]
    details += [f"Hint: {quoted(outcome['hint'])}"] if outcome.get("hint") and not handoff else []
    details += _details(outcome)
    if "rows" in outcome and "stamp" in outcome:
        details.append(f"Report: cloakctl wf report {job.workflow} --run {outcome['stamp']} --out report.html")
    ending = f"Failures like it are not sent again until a run succeeds. See: cloakctl schedule show {name}"
    body = _lines(f"{where} failed.", *details, ending)
    messages = [Message("failure", f"cloakctl: {name} failed", body, code, cause)]
    if code in PERSON_CODES:
        steps = _invitation(handoff) if handoff else [f"For a link to the browser, run: {_handoff_command(schedule)}"]
        body = _lines(f"{where} needs a person.", *details, "", *steps, f"Then: cloakctl schedule run {name}")
        # A link that has expired is no use, so a new one is always sent.
        kind, cause = (None, _digest(handoff["url"])) if handoff else (code, cause)
        messages.insert(0, Message("needs-person", f"cloakctl: {name} needs a person", body, kind, cause))
    notify(home, *messages, topic=_topic(name))


def announce_unstartable(home: Home, name: str, error: CloakError) -> None:
    first = f"Schedule {name} on {socket.gethostname()} cannot be started."
    body = _lines(first, f"Error ({error.code}): {quoted(error.message)}", f"Hint: {quoted(error.hint)}")
    message = Message("failure", f"cloakctl: {name} cannot run", body, "unstartable", error.code)
    notify(home, message, topic=_topic(name))


def forget(home: Home, name: str) -> None:
    forget_topic(home, _topic(name))


def _topic(name: str) -> str:
    return f"schedule:{name}"


def _digest(text: str) -> str:
    return f"{zlib.crc32(text.encode(errors='replace')):08x}"


def _lines(*lines: str) -> str:
    return "\n".join(lines)


def _details(outcome: Result) -> list[str]:
    found = []
    if rows := outcome.get("rows"):
        found.append("Rows: {succeeded} of {total} succeeded, {failed} failed, {remaining} not run.".format(**rows))
    return found + ([f"Results: {quoted(outcome['out'])}"] if "out" in outcome else [])


def _handoff_command(schedule: Schedule) -> str:
    return f"cloakctl open {schedule.job.profile} && cloakctl handoff {schedule.job.profile}"


def _invitation(handoff: Result) -> list[str]:
    return [
        f"Open this before {handoff['expiresAt']}, deal with the page, and press Done:",
        handoff["url"],
        *(["From another machine, first run:", handoff["ssh"]] if "localUrl" not in handoff else []),
    ]
