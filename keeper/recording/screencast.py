"""A video of one tab."""

import contextlib
import shutil
import tempfile
import time
from pathlib import Path
from typing import Any

from cloakctl.contract.browser.instruments import Camera, Picture
from cloakctl.contract.browser.recorders import Destination
from keeper.base.guard import GuardedProcess
from keeper.page.tab import PageTab
from keeper.recording.avi import FRAMES_PER_SECOND, AviWriter
from keeper.recording.base import Recording, RecordingContext
from registry.errors import FileError
from registry.files import atomic_file

MAX_BYTES = 500 << 20
MAX_SECONDS = 3600
_ENCODERS = {".mp4": ("-preset", "veryfast", "-movflags", "+faststart"), ".webm": ("-deadline", "realtime")}
_EVEN_SIZE = ("-vf", "pad=ceil(iw/2)*2:ceil(ih/2)*2", "-pix_fmt", "yuv420p", "-r", str(FRAMES_PER_SECOND))


class ScreencastRecording(Recording):
    def __init__(self, context: RecordingContext, tab: PageTab) -> None:
        super().__init__(context, tab)
        self._page = tab.page
        self._video = AviWriter(self.cleanup.enter_context(tempfile.TemporaryFile(dir=self.folder)))  # noqa: SIM115
        self._began = time.monotonic()
        self._latest = self._written = b""
        self._truncated = False

    async def begin(self) -> None:
        # The stream of frames starts a moment late, and a quick `stop` must still have one.
        self._latest = await self._page.screenshot("jpeg", 80, None)
        self._began = time.monotonic()
        self.cleanup.callback(self._page.feature(Camera).watch(self._seen))

    def _seen(self, picture: Picture) -> None:
        self._catch_up()
        self._latest = picture.jpeg

    def _catch_up(self) -> None:
        """Write a frame for each interval that has passed, with the latest image."""
        elapsed = time.monotonic() - self._began
        self._truncated = elapsed > MAX_SECONDS or self._video.size > MAX_BYTES
        while self._video.frames < int(min(elapsed, MAX_SECONDS) * FRAMES_PER_SECOND) and self._video.size <= MAX_BYTES:
            self._video.add(b"" if self._latest is self._written else self._latest)
            self._written = self._latest

    async def save(self, to: Destination) -> dict[str, Any]:
        self._catch_up()
        self._video.add(self._latest)  # Players end at the last frame that holds a picture.
        suffix = to.path.suffix.lower()
        with atomic_file(to.path, overwrite=to.overwrite) as file:
            if suffix not in _ENCODERS:
                self._video.copy_to(file)
            else:
                with tempfile.TemporaryDirectory(dir=self.folder) as folder:
                    with Path(folder, "frames.avi").open("wb") as frames:
                        self._video.copy_to(frames)
                    await _encode(Path(frames.name), encoded := Path(folder, f"video{suffix}"))
                    with encoded.open("rb") as source:
                        shutil.copyfileobj(source, file)
        return {"seconds": self._video.frames / FRAMES_PER_SECOND, "truncated": self._truncated}


async def _encode(source: Path, result: Path) -> None:
    hint = "Run `stop` again with an --out that ends in .avi, which needs no ffmpeg."
    if not (ffmpeg := shutil.which("ffmpeg")):
        raise FileError(f"{result.suffix} needs ffmpeg, which is not on the keeper's PATH.", hint)
    encoder = GuardedProcess(
        [ffmpeg, "-v", "error", "-i", str(source), *_EVEN_SIZE, *_ENCODERS[result.suffix], str(result)]
    )
    with contextlib.ExitStack() as running:
        running.callback(encoder.kill)
        encoder.listen()
        if await encoder.exit_status(MAX_SECONDS) != 0:
            raise FileError(f"ffmpeg failed: {encoder.stderr_tail()}", hint)
