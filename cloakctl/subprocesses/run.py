"""The side that waits for a worker."""

import asyncio
import contextlib
import sys
from typing import Any

import orjson

from cloakctl.location import PACKAGES
from registry.errors import CloakError, from_document


async def in_worker(job: str, pass_fds: tuple[int, ...] = (), /, **arguments: Any) -> Any:
    """Call `work` in the module `cloakctl.subprocesses.<job>`. Cancelling kills it."""
    worker = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "cloakctl.subprocesses", job),
        cwd=PACKAGES,
        pass_fds=pass_fds,
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.DEVNULL,
    )
    try:
        output, _ = await worker.communicate(orjson.dumps(arguments))
    finally:
        with contextlib.suppress(ProcessLookupError):
            worker.kill()
        await worker.wait()
    if not output:
        raise CloakError(
            f"The {job} worker died (status {worker.returncode}).", "Try a smaller part of the page or file."
        )
    reply = orjson.loads(output)
    if "failure" in reply:
        raise from_document(reply["failure"])
    return reply["result"]
