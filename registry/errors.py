"""Every failure, one class per remedy. Code, message and hint travel unchanged through every interface."""

import errno
from typing import Any, ClassVar

from registry.hints import Command, Hint, command, hint_document, remedy_of


class CloakError(Exception):
    """Something failed that has no more specific code; the message says what."""

    code: ClassVar[str] = "internal"
    exit_code: ClassVar[int] = 1
    by_code: ClassVar[dict[str, type["CloakError"]]] = {}

    def __init__(self, message: str, hint: str, **details: Any) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
        self.details = details

    def __init_subclass__(cls) -> None:
        CloakError.by_code.setdefault(cls.code, cls)

    def __reduce__(self) -> tuple[Any, ...]:
        return from_document, (self.document(),)

    @property
    def remedy(self) -> tuple[Command, ...]:
        """The commands that the hint names, in its order."""
        return remedy_of(self.hint)

    def copy(self) -> "CloakError":
        """For raising one failure to several callers, each of which may add details to it."""
        fresh = type(self).__new__(type(self))
        CloakError.__init__(fresh, self.message, self.hint, **self.details)
        return fresh

    def document(self) -> dict[str, Any]:
        return {"error": self.message, "code": self.code, **hint_document(self.hint), **self.details}


CloakError.by_code[CloakError.code] = CloakError


class Usage(CloakError):
    """An argument is missing, unknown or malformed."""

    code = "usage"
    exit_code = 2


class Interrupted(CloakError):
    """The caller pressed Ctrl-C or cancelled the call."""

    code = "interrupted"
    exit_code = 130


class NoProfile(CloakError):
    """No profile has that name."""

    code = "no_profile"


class NotOpen(CloakError):
    """The profile is closed."""

    code = "not_open"


class ProfileBusy(CloakError):
    """Another process holds the profile."""

    code = "profile_busy"


class LowMemory(CloakError):
    """Less RAM is free than the engine needs."""

    code = "low_memory"


class EngineMissing(CloakError):
    """The browser binary is not installed."""

    code = "engine_missing"


class EngineMismatch(CloakError):
    """The profile is pinned to another engine or binary."""

    code = "engine_mismatch"


class LaunchFailed(CloakError):
    """The browser did not start."""

    code = "launch_failed"


class Crashed(CloakError):
    """The browser, the tab or the keeper died during a call that changes nothing."""

    code = "crashed"


class Restarted(CloakError):
    """The tab was reloaded after a restart, so the action was not performed."""

    code = "restarted"


class Unsupported(CloakError):
    """This engine cannot do that."""

    code = "unsupported"


class Timeout(CloakError):
    """The deadline passed and nothing was changed."""

    code = "timeout"


class OutcomeUnknown(CloakError):
    """A call that changes things began and did not finish. It is never sent again."""

    code = "outcome_unknown"


class UnexpectedOutcome(CloakError):
    """A step of a replay was on another page, or led to something else, than it should. See `expected` and `got`."""

    code = "unexpected_outcome"


class StaleRef(CloakError):
    """The ref's element is gone, or no longer means what it did."""

    code = "stale_ref"


class NotFound(CloakError):
    """No such element, tab, frame, file or entry."""

    code = "not_found"


class Ambiguous(CloakError):
    """Several things match; the error lists them."""

    code = "ambiguous"


class NotVisible(CloakError):
    """The element is hidden, out of reach or never stops moving."""

    code = "not_visible"


class Covered(CloakError):
    """Another element would receive the input."""

    code = "covered"


class Disabled(CloakError):
    """The element is disabled or read-only."""

    code = "disabled"


class NoEffect(CloakError):
    """The page ignored or undid the input."""

    code = "no_effect"


class DialogOpen(CloakError):
    """A dialog blocks the page."""

    code = "dialog_open"


class TabBusy(CloakError):
    """Another caller owns the tab, or a run or batch holds it."""

    code = "tab_busy"


class Paused(CloakError):
    """A person has taken over the browser."""

    code = "paused"


class ApprovalNeeded(CloakError):
    """The action's request is held until a person approves it. `approval` is the id to wait for."""

    code = "approval_needed"


class SessionExpired(CloakError):
    """The site has ended the login, and shows its sign-in page."""

    code = "session_expired"


class LoginRejected(CloakError):
    """The site refused the password or the code. A refused password is not sent again until its entry changes."""

    code = "login_rejected"


class NeedsPerson(CloakError):
    """Signing in met a challenge, or a step that the vault cannot answer."""

    code = "needs_person"


class VaultLocked(CloakError):
    """The vault's key is missing, or is not the one that it was written with; or a passphrase is wrong."""

    code = "vault_locked"


class NetworkPolicy(CloakError):
    """The profile may not reach that address or scheme."""

    code = "network_policy"


class Network(CloakError):
    """The address could not be reached."""

    code = "network"


class ScriptError(CloakError):
    """The JavaScript that was passed in threw."""

    code = "script_error"


class WorkflowError(CloakError):
    """A workflow's own code raised an exception, or returned what is not a JSON object."""

    code = "workflow_error"


class NotAllowed(CloakError):
    """The server's limits or the profile's write policy do not allow that."""

    code = "not_allowed"


class TooLarge(CloakError):
    """Input or output is past a stated limit."""

    code = "too_large"


class Exists(CloakError):
    """Something already has that name, and was left alone."""

    code = "exists"


class DiskFull(CloakError):
    """The disk has no room. What was stored before is intact."""

    code = "disk_full"


class FileError(CloakError):
    """A file could not be read or written."""

    code = "file_error"


class BadFormat(CloakError):
    """A file is damaged, or was written by a newer release."""

    code = "bad_format"


def from_document(document: dict[str, Any]) -> CloakError:
    details = {key: value for key, value in document.items() if key not in ("hint", "remedy")}
    kind = CloakError.by_code.get(details["code"], CloakError)
    if kind.code == details["code"]:  # A newer peer's code stays in the details, and so in the document.
        del details["code"]
    return kind(details.pop("error"), Hint.from_document(document), **details)


def is_bug(error: BaseException) -> bool:
    """Whether its traceback is worth a place in the log."""
    return not isinstance(error, CloakError) and type(explain(error)) is CloakError


def explain(error: BaseException) -> CloakError:
    """Turn any exception into one that a caller can act on."""
    if isinstance(error, CloakError):
        return error
    if isinstance(error, KeyboardInterrupt):
        return Interrupted("Interrupted.", "Check what was done before you repeat the command.")
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return DiskFull(
            f"Could not write {error.filename or 'to disk'}: {error.strerror}.",
            "Free some disk space. What was stored before is intact.",
        )
    if isinstance(error, OSError) and error.filename:
        return FileError(f"{error.filename}: {error.strerror}.", "Check the path and its permissions.")
    return CloakError(
        f"Unexpected {type(error).__name__}: {error}",
        Hint(
            "Run ", command("doctor"), ". If it finds nothing this is a bug: report it with the profile's keeper.log."
        ),
    )
