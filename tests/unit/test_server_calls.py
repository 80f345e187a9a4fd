"""The blocking dispatcher under a server's event loop."""

import asyncio
import contextlib
import gc
import threading

import cloakctl
from cloakctl.server.calls import in_thread


def test_a_call_that_fails_in_the_loops_last_turn_logs_nothing():
    began, may_fail, reported, logged = asyncio.Event(), threading.Event(), threading.Event(), []

    class Loop(asyncio.SelectorEventLoop):
        def call_soon_threadsafe(self, *args, **options):
            handle = super().call_soon_threadsafe(*args, **options)
            if may_fail.is_set():
                reported.set()
            return handle

    def work():
        loop.call_soon_threadsafe(began.set)
        may_fail.wait()
        raise cloakctl.OutcomeUnknown("The call was cancelled.", "Check.")

    async def abandon():
        task = asyncio.create_task(in_thread(work))
        await began.wait()
        task.cancel()
        await asyncio.wait([task])

    with contextlib.closing(Loop()) as loop:
        loop.set_exception_handler(lambda _, context: logged.append(context["message"]))
        loop.run_until_complete(abandon())
        may_fail.set()
        assert reported.wait(30)
        loop.stop()
        loop.run_forever()  # One turn.
    gc.collect()
    assert logged == []
