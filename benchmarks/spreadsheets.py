"""Peak memory of `wf map` from a workbook to a workbook, by its length. Run `python -m benchmarks.spreadsheets`."""

import datetime
import os
import subprocess
import time
from pathlib import Path

import psutil
import xlsxwriter
from python_calamine import CalamineWorkbook

import cloakctl
from benchmarks.harness import CLOAKCTL, report, workplace
from tests.support.workflows import source

FEW, MANY = 10_000, 100_000
INPUTS = {"order": "str", "customer": "str", "due": "str", "amount": "float"}


def write_orders(path: Path, count: int) -> None:
    """Every text is a shared string of its own and every row has a height, which a reader is tempted to keep."""
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yyyy"}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, INPUTS)
        for row in range(1, count + 1):
            due = datetime.date(2026, 1, 1) + datetime.timedelta(row % 365)
            sheet.write_row(row, 0, [f"A-{row:07}", f"Customer number {row}", due, row % 97 + 0.5])
            sheet.set_row(row, 18)


def peak_megabytes(folder: Path, count: int) -> float:
    rows, out = folder / f"{count}.xlsx", folder / f"{count}-out.xlsx"
    write_orders(rows, count)
    peak = 0
    argv = [CLOAKCTL, "wf", "map", "echo", "--inputs", str(rows), "--out", str(out)]
    with subprocess.Popen(argv, stdout=subprocess.DEVNULL) as mapping:
        process = psutil.Process(mapping.pid)
        while mapping.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.02)
    written = CalamineWorkbook.from_path(out).get_sheet_by_index(0, load_merged_cells=False).to_python()
    assert (mapping.returncode, len(written), written[-1][4]) == (0, count + 1, f"Paid A-{count:07}")
    return peak / 2**20


if __name__ == "__main__":
    with workplace():
        code = source("return {'receipt': 'Paid ' + inputs['order']}", inputs=INPUTS, idempotent=True)
        cloakctl.Client().wf_save("echo", code=code)
        few, many = (peak_megabytes(Path(os.environ["CLOAKCTL_HOME"]).parent, count) for count in (FEW, MANY))
        report(f"peak memory for {MANY} rows, over {FEW}", many / few, 1.15, "x", f"{many:.0f} and {few:.0f} MB RSS")
