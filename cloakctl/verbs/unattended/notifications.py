"""Notification channels."""

from typing import TYPE_CHECKING, Annotated, Any, NotRequired, TypedDict, get_args

from cloakctl.contract.call import Call
from cloakctl.contract.declare import Effect, Result, verb
from cloakctl.contract.params import Arg
from cloakctl.contract.traits import McpTool
from cloakctl.notifications.message import Event
from cloakctl.syntax.layout import table
from cloakctl.verbs.automation.entries import Removed
from registry.errors import BadFormat, Exists, Network, NotFound, Usage
from registry.files import NewerFormat
from registry.hints import Hint, command

if TYPE_CHECKING:
    from cloakctl.notifications.channels import Channels

ChannelName = Annotated[str, Arg("The channel.")]
_ADD = command("notify add", name="NAME").with_flags(url_env="VARIABLE")


class ChannelList(TypedDict):
    channels: list[dict[str, Any]]


class Tested(TypedDict):
    ok: bool
    sent: list[dict[str, Any]]
    error: NotRequired[str]
    code: NotRequired[str]
    hint: NotRequired[str]


def _channels(call: Call) -> "Channels":
    from cloakctl.notifications.channels import Channels

    return Channels(call.home)


def _channels_text(result: Result) -> str:
    rows = [{**each, "on": ",".join(each.get("on", ()))} for each in result["channels"]]
    return "\n".join(table(rows)) if rows else f"No channels yet. Add one with `{_ADD.command_line()}`."


@verb("notify add", Effect.OPERATOR, text=_channels_text)
def notify_add(
    call: Call,
    name: ChannelName,
    *,
    url_env: Annotated[str, Arg("The variable that holds an Apprise URL, such as ntfys://TOPIC.")],
    on: Annotated[list[Event] | None, Arg("An event to send; by default all but success.")] = None,
    overwrite: Annotated[bool, Arg("Replace a channel of that name.")] = False,
) -> ChannelList:
    """Add a channel that is told when a schedule fails, recovers or needs a person.

    The URL is encrypted with the vault's key, and is never shown again.
    """
    from cloakctl.logins.vault.sealed import seal
    from cloakctl.notifications.channels import Channel
    from cloakctl.notifications.services import service_name

    channels = _channels(call)
    path = channels.path(name)
    if not url_env.isidentifier():  # Most likely the URL itself, which an error must not repeat.
        hint = "Run `export NOTIFY_URL=…`, and pass --url-env NOTIFY_URL."
        raise Usage("--url-env takes the name of a variable.", hint, field="url_env")
    url = call.variable(url_env).strip()
    events = [each for each in get_args(Event) if (each in on if on else each != "success")]
    channel = Channel(service_name(url), events, seal(url, call.home))
    with channels.locked():
        if path.exists() and not overwrite:
            raise Exists(f"Channel {name!r} already exists.", "Add --overwrite, or choose another name.")
        try:
            before = channels.read(name)
            channel.pending, channel.told = before.pending, before.told
        except (NotFound, BadFormat) as error:
            if isinstance(error, NewerFormat):
                raise
        channels.write(name, channel)
    return {"channels": [channels.summary(name)]}


@verb("notify list", Effect.READS, text=_channels_text)
def notify_list(call: Call) -> ChannelList:
    """List the notification channels, and whether messages reach them."""
    channels = _channels(call)
    return {"channels": [channels.summary(name) for name in channels.names()]}


@verb("notify rm", Effect.WRITES)
def notify_rm(call: Call, name: ChannelName) -> Removed:
    """Delete a notification channel."""
    path = (channels := _channels(call)).path(name)
    with channels.locked():
        existed = path.exists()
        path.unlink(missing_ok=True)
    return {"removed": name, "existed": existed}


@verb("notify test", Effect.WRITES, mcp=McpTool(core=False, destructive=False, open_world=True))
def notify_test(call: Call, name: Annotated[str | None, Arg("The channel; without it, all.")] = None) -> Tested:
    """Send a test message, and wait for the service to take it."""
    from cloakctl.notifications.outbox import send_tests

    channels = _channels(call)
    if name is not None:
        channels.read(name)
    if not (names := channels.names() if name is None else [name]):
        raise NotFound("There is no channel to test.", Hint("Add one with ", _ADD, "."))
    sent = send_tests(call.home, names)
    if not (failed := [each["name"] for each in sent if not each["ok"]]):
        return {"ok": True, "sent": sent}
    return {
        "ok": False,
        "sent": sent,
        "error": f"The message did not reach {', '.join(failed)}.",
        "code": Network.code,
        "hint": "Check the service, or give `notify add` another URL with --overwrite.",
    }
