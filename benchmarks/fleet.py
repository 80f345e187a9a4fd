"""What the broker adds to a row, over two workers. Run `python -m benchmarks.fleet`. It needs redis-server."""

import contextlib
import os
from pathlib import Path

import psutil

import cloakctl
from benchmarks.harness import report, workplace
from tests.support.fleet import Redis, Worker
from tests.support.workflows import source

ROWS = 1000


def main() -> None:
    with workplace(), contextlib.ExitStack() as stack:
        folder = Path(os.environ["CLOAKCTL_HOME"]).parent
        broker = stack.enter_context(contextlib.closing(Redis(folder)))
        names = ["east", "west"]
        workers = [stack.enter_context(contextlib.closing(Worker(name, folder / name, broker))) for name in names]
        client = cloakctl.Client()
        for each in (
            client,
            *(worker.client for worker in workers),
        ):  # A row does nothing, so all its time is overhead.
            each.wf_save("echo", code=source("return inputs", inputs={"n": "int"}))
        for worker in workers:
            worker.wait_until_present()
        (folder / "rows.csv").write_text("n\n" + "".join(f"{number}\n" for number in range(ROWS)))
        done = client.wf_map("echo", inputs=folder / "rows.csv", out=folder / "out", profile=names, broker=broker.url)
        assert done["succeeded"] == ROWS, done
        per_row = done["durationMs"] / ROWS
        detail = f"{ROWS} rows at {1000 / per_row:.0f} a second, so {per_row:.1f} ms a row of wall time"
        report("overhead of a row, in one worker's time", per_row * len(workers), 20, "ms", detail)
        root = psutil.Process(workers[0].process.pid)
        sizes = [f"{each.memory_full_info().pss / 2**20:.0f}" for each in (root, *root.children(recursive=True))]
        print(f"PSS of a worker, its one job, and that job's guard and runner: {', '.join(sizes)} MB")


if __name__ == "__main__":
    main()
