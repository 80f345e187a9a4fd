"""A virtual display: a browser with a window is harder to tell from a person's than a headless one."""

import asyncio
import os
import struct
from pathlib import Path

from keeper.base.guard import GuardedProcess
from registry.errors import LaunchFailed
from registry.files import write_bytes

_ANY_ADDRESS = 0xFFFF
_SCREEN = "2560x1440x24"


class VirtualDisplay:
    """Only holders of its cookie may connect, or any local user could watch the browser and type into it."""

    def __init__(self, xvfb: str, folder: Path) -> None:
        self._authority = folder / "Xauthority"
        fields = (b"", b"", b"MIT-MAGIC-COOKIE-1", os.urandom(16))
        entry = struct.pack("!H", _ANY_ADDRESS) + b"".join(struct.pack("!H", len(each)) + each for each in fields)
        write_bytes(self._authority, entry, durable=False)
        argv = [xvfb, "-displayfd", "1", "-auth", str(self._authority), "-screen", "0", _SCREEN, "-nolisten", "tcp"]
        self._report, its_output = os.pipe()
        try:
            self.process = GuardedProcess(argv, stdout=its_output)
        finally:
            os.close(its_output)

    async def environment(self) -> dict[str, str]:
        self.process.listen()
        with open(self._report, "rb") as report:
            number = (await asyncio.to_thread(report.readline)).strip().decode()
        if not number:
            hint = "Repair or remove Xvfb; without it the browser runs headless."
            raise LaunchFailed(f"The virtual display did not start. {self.process.stderr_tail()}".strip(), hint)
        return {"DISPLAY": f":{number}", "XAUTHORITY": str(self._authority)}
