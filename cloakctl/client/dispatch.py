"""The dispatcher's half in the calling process: run the verb here, or pass it to the profile's keeper."""

import time
from collections.abc import Callable
from typing import Any

from cloakctl.client.cancel import raise_if_cancelled, was_cancelled
from cloakctl.contract import catalog
from cloakctl.contract.call import Call
from cloakctl.contract.declare import Result, Scope
from cloakctl.contract.one_shot import OneShot, may_be_file
from cloakctl.contract.request import Request
from registry.errors import from_document
from registry.home import Home


def dispatch(request: Request, home: Home, emit: Callable[[Result], None] | None = None) -> Result:
    """Every interface's way in. Returns the verb's result or raises a `CloakError`."""
    call = Call(_with_file_form(_with_url_form(request)), home, was_cancelled=was_cancelled)
    call.emit = emit
    try:
        call.read_variables()
        if call.verb.in_caller:
            call.verb.in_caller(call)
    except Exception as error:
        return _unwrap(call.conclude(error))
    return _unwrap(_run_here(call) if call.verb.scope is Scope.CALLER else _run_in_keeper(call))


def nested(call: Call, verb: str, /, **args: Any) -> Result:
    """Run another verb for the same caller, under the same gates and what is left of the deadline."""
    return dispatch(Request(verb, {"timeout": max(round(call.remaining(), 3), 0.001), **args}, call.caller), call.home)


def _with_url_form(request: Request) -> Request:
    page = request.args.get("profile")
    if isinstance(page, str) and "://" in page and (once := catalog.url_form(request.verb)):
        given = {name: value for name, value in request.args.items() if value is not None and name != "profile"}
        return Request(once.name, {**given, "page": page}, request.caller)
    return request


def _with_file_form(request: Request) -> Request:
    path = request.args.get("profile", "")
    if not may_be_file(path) or request.args.get("file") or not (form := catalog.require(request.verb).file_form):
        return request
    given = {name: value for name, value in request.args.items() if value is not None and name != "profile"}
    return Request(form, {**given, "file": path}, request.caller)


def _unwrap(reply: Result) -> Result:
    if "failure" in reply:
        raise from_document(reply["failure"])
    result: Result = reply["result"]
    return result


def _run_in_keeper(call: Call) -> Result:
    from cloakctl.client.connection import KeeperClient

    try:
        return KeeperClient(call.profile).send(call, call.request)
    except Exception as error:  # The keeper concludes the calls that it answers.
        return call.conclude(error)


def _invoke(call: Call) -> Result:
    if isinstance(call.verb, OneShot):
        from cloakctl.client.one_shot import run_once

        return run_once(call, call.verb.inner, dispatch)
    result: Result = call.verb.function(**dict.fromkeys(call.verb.supplied, call), **call.verb.bind(call.args))
    return result


def _run_here(call: Call) -> Result:
    record = None
    try:
        if (repeatable := call.request_record()) and not repeatable.claim():
            while (first := repeatable.first_reply()) is None:
                if call.remaining() <= 0:
                    raise call.cut_off("The first call with this request id is still running.", "Ask again later.")
                raise_if_cancelled()
                time.sleep(0.02)
            return call.replay(first)
        record = repeatable
        call.admit()
        reply = call.conclude(_invoke(call))
    except Exception as error:
        reply = call.conclude(error)
    except BaseException as error:
        if record:  # This process may live on, as an SDK caller does after Ctrl-C.
            record.abandon()
        if isinstance(error, KeyboardInterrupt):
            call.conclude(error)
        raise
    if record:
        record.finish(reply)
    return reply
