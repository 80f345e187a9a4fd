"""A map that adds publishers in Django's admin with 4 jobs, while its processes and the browser's are killed."""

import contextlib
import csv
import random
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

import psutil

import cloakctl
from benchmarks.harness import CLOAKCTL, report, workplace
from tests.support.apps.changes import Trial, fronted
from tests.support.apps.tasks import AddPublisher
from tests.support.workflows import results

VICTIMS = ("map", "runner", "keeper", "browser", "renderer")
ROWS_BETWEEN_KILLS = (4, 9)
MOST_CALLS = 100


def main(count: int) -> None:
    with workplace(), fronted("django_admin") as front, tempfile.TemporaryDirectory() as folder:
        client = cloakctl.Client()
        profile = cloakctl.open("bench", create=True, allow_localhost=True, browser="chromium-headless-shell")
        trial = Trial(client, profile, front, AddPublisher)
        rows, sheet, out = [trial.task.values(n + 1) for n in range(count)], Path(folder, "in.csv"), Path(folder, "out")
        with sheet.open("w", newline="") as file:
            csv.writer(file).writerows([trial.inputs, *rows])
        argv = [CLOAKCTL, "wf", "map", trial.name, "--inputs", sheet, "--out", out, "--profile", "bench", "--jobs", "4"]
        argv += ["--resume", "--retry-failed"]
        kills = _map_with_kills(argv, profile, out, count)

        def sent() -> list[bool]:
            return [trial.task.is_done(row) for row in rows]

        lines, stored = {line["index"]: line for line in results(out)}, sent()
        doubtful = [row["index"] for row in client.wf_settle(out)["toSettle"]]
        lost = sum(index not in lines or (lines[index]["ok"] and not stored[index]) for index in range(count))
        belied = sum(line.get("sent") is False and stored[index] for index, line in lines.items())
        # As a person would: look each doubtful row up in the app.
        client.wf_settle(out, done=[n for n in doubtful if stored[n]], to_do=[n for n in doubtful if not stored[n]])
        subprocess.run(argv, capture_output=True, check=False)
        for line in (line for line in results(out) if not line["ok"]):
            print(f"  row {line['index']} failed in the last call: {line['error']}", flush=True)
        stored, twice = sent(), trial.task.repeats()
    killed = ", ".join(f"{number} {victim}" for victim, number in kills.items())
    report("rows sent twice", twice, 0, "", f"{count} rows; SIGKILLs: {killed}")
    report("rows lost without a word", lost, 0, "", f"{len(doubtful)} were left to settle")
    report("rows that were sent, and said that they were not", belied, 0, "")
    report("rows missing after they were settled and resumed", stored.count(False), 0, "")


def _map_with_kills(argv: list[str | Path], profile: cloakctl.Profile, out: Path, count: int) -> Counter[str]:
    chance, kills = random.Random(1), Counter[str]()
    for _ in range(MOST_CALLS):
        with subprocess.Popen(argv, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as mapping:
            due = len(results(out)) + chance.randint(*ROWS_BETWEEN_KILLS)
            while mapping.poll() is None:
                with contextlib.suppress(subprocess.TimeoutExpired, psutil.Error, IndexError, cloakctl.CloakError):
                    if len(results(out)) >= due:
                        victim = VICTIMS[kills.total() % len(VICTIMS)]
                        chance.choice(_processes(victim, mapping.pid, profile)).kill()
                        kills[victim] += 1
                        due = len(results(out)) + chance.randint(*ROWS_BETWEEN_KILLS)
                with contextlib.suppress(subprocess.TimeoutExpired):
                    mapping.wait(chance.uniform(0.2, 1.5))
        if len(results(out)) == count:
            break
    return kills


def _command(process: psutil.Process) -> str:
    with contextlib.suppress(psutil.Error):  # It has ended.
        return " ".join(process.cmdline())
    return ""


def _processes(victim: str, mapping: int, profile: cloakctl.Profile) -> list[psutil.Process]:
    if victim in ("map", "runner"):
        own = psutil.Process(mapping)
        return [own] if victim == "map" else [each for each in own.children() if "runner" in _command(each)]
    if not (pid := profile.status().get("pid")):  # It is still coming back from the last kill.
        return []
    keeper = psutil.Process(pid)
    family = [(each, _command(each)) for each in keeper.children(recursive=True)]
    renderers = [each for each, command in family if "--type=renderer" in command]
    # Debian starts the browser from a shell script, which has the same arguments.
    browsers = [each for each, command in family if "--user-data-dir" in command and "--type=" not in command]
    return {"keeper": [keeper], "browser": browsers[-1:], "renderer": renderers}[victim]
