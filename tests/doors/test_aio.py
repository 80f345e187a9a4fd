"""`cloakctl.aio`: the SDK as coroutines."""

import asyncio
import inspect
import subprocess
import sys

import psutil
import pytest

import cloakctl
from cloakctl import aio
from tests.support.processes import running, started_under
from tests.support.proxies import free_port
from tests.support.servers import TOKEN, listening
from tests.support.shell import Shell
from tests.support.waiting import until
from tests.support.workflows import source


async def eventually(condition):
    return await asyncio.to_thread(until, condition)


async def cancel(task):
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task


@pytest.fixture(scope="module")
def server(shared_home):
    with listening(Shell(shared_home, shared_home.parent), "serve", "--allow-localhost", "--enable-eval") as http:
        yield http


@pytest.fixture(params=["local", "server"])
def connection(request, shared_home):
    if request.param == "local":
        return {"home": shared_home}
    return {"server": request.getfixturevalue("server").url, "token": TOKEN}


def test_it_has_the_sdks_names_and_signatures():
    names = {}
    exec("from cloakctl.aio import *", names)
    assert names.keys() - {"__builtins__"} == set(cloakctl.__all__) and aio.NotFound is cloakctl.NotFound
    for blocking, awaited in ((cloakctl.Profile, aio.Profile), (cloakctl.Client, aio.Client)):
        methods = [name for name in dir(blocking) if not name.startswith("_")]
        assert methods == [name for name in dir(awaited) if not name.startswith("_")]
        for name in methods:
            assert inspect.iscoroutinefunction(getattr(awaited, name))
            assert inspect.signature(getattr(awaited, name)) == inspect.signature(getattr(blocking, name))


def test_it_is_loaded_only_when_it_is_used():
    code = "import sys, cloakctl; cloakctl.Profile; assert 'asyncio' not in sys.modules; cloakctl.aio.Profile"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_open_can_be_awaited_entered_or_made_a_task(page, shared_home, site):
    async def main():
        async with aio.open("shared", home=shared_home) as profile:
            await profile.navigate(site.page("", title="Hello"))
        awaited = await aio.open("shared", home=shared_home)
        profiles = awaited, await asyncio.create_task(aio.open("shared", home=shared_home))
        return [(await profile.inspect("title"))["value"] for profile in profiles]

    assert asyncio.run(main()) == ["Hello", "Hello"]
    with pytest.raises(aio.NoProfile) as caught:
        asyncio.run(aio.open("absent", home=shared_home))
    assert "Try: await cloakctl.aio.Profile('absent').open(create=True)" in caught.value.__notes__


def test_a_hundred_waiting_calls_hold_up_neither_the_loop_nor_another_call(show, shared_home, site):
    site.route("/slow", lambda _: site.release.wait(60) and "done")
    tab = show("").inspect("url")["tab"]

    async def main():
        profile = aio.Profile("shared", home=shared_home)
        first = asyncio.create_task(profile.exec("fetch('/slow').then((r) => r.text())", tab=tab))
        await eventually(lambda: site.hits("/slow"))
        queued = [asyncio.create_task(profile.exec(str(number), tab=tab)) for number in range(100)]
        await asyncio.sleep(0)
        assert (await profile.status())["live"] and not any(task.done() for task in (first, *queued))
        site.release.set()
        return [result["value"] for result in await asyncio.gather(first, *queued)]

    assert asyncio.run(main()) == ["done", *range(100)]


def test_a_timeout_cancels_the_call_in_the_keeper(show, site, connection):
    show("")

    async def expire(limit):
        await eventually(lambda: site.hits("/polled"))
        limit.reschedule(0)

    async def main():
        profile = aio.Profile("shared", **connection)
        with pytest.raises(TimeoutError):
            async with asyncio.timeout(None) as limit:
                waiting = profile.wait(fn="(fetch('/polled'), false)", timeout=120)
                await asyncio.gather(waiting, expire(limit))
        return await profile.exec("1 + 1", timeout=20)  # It would else queue behind the wait.

    assert asyncio.run(main())["value"] == 2


def test_cancelling_a_run_kills_its_process_and_frees_its_tab(page, shared_home, connection, tmp_path):
    body = "ctx.exec('1'); pathlib.Path(inputs['file']).write_text(f'{os.getpid()}\\n'); time.sleep(120)"
    cloakctl.Client(home=shared_home).wf_save("sleeper", code=source(body, inputs={"file": "str"}))
    noted = tmp_path / "pid"

    async def main():
        run = asyncio.create_task(aio.Client(**connection).wf_run("sleeper", profile="shared", set=[f"file={noted}"]))
        await eventually(lambda: run.done() or (noted.exists() and noted.read_text().endswith("\n")))
        assert not run.done(), run.result()
        process = psutil.Process(int(noted.read_text()))
        await cancel(run)
        await eventually(lambda: not running(process))
        return await aio.Profile("shared", **connection).exec("1 + 1", timeout=20)

    assert asyncio.run(main())["value"] == 2


def test_cancelling_serve_stops_it(home, monkeypatch):
    monkeypatch.setenv("CLOAKCTL_TOKEN", TOKEN)
    port = free_port()

    def listens():
        return any(each.laddr.port == port and each.status == "LISTEN" for each in psutil.Process().net_connections())

    async def main():
        serving = asyncio.create_task(aio.Client(home=home).serve(port=port))
        await eventually(listens)
        await cancel(serving)

    asyncio.run(main())
    until(lambda: not listens())


def test_a_call_on_a_url_that_is_cancelled_while_it_starts_closes_its_browser(home, site):
    async def main():
        reading = asyncio.create_task(aio.Profile(site.origin, home=home).read())
        await eventually(lambda: started_under(home))
        await cancel(reading)

    asyncio.run(main())
    until(lambda: not started_under(home), 25)  # Sooner than an abandoned browser would go by itself.
