"""When schedules fall due, under a simulated timer and a clock that is changed."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cloakctl.schedules.timing import Instant, Timing, interval_seconds
from registry.errors import Usage

HOUR, DAY = 3600, 86400


class Machine:
    """It ticks as the ticker does. `runs` has the local time of each run."""

    def __init__(self, start, tz="UTC", **when):
        self.now = Instant(datetime.fromisoformat(start).replace(tzinfo=ZoneInfo(tz)).timestamp() + 1, 0, "first")
        self.timing = Timing(tz, **when).from_now(self.now)
        self.runs = []

    def wait(self, seconds):
        self.now = Instant(self.now.wall + seconds, self.now.uptime + seconds, self.now.boot)

    def set_clock(self, by):
        self.now = Instant(self.now.wall + by, self.now.uptime, self.now.boot)

    def tick(self):
        self.timing = self.timing.anchored(self.now)
        if self.timing.is_due(self.now):
            self.runs.append(f"{self.timing.local(self.now.wall):%d %H:%M}")
            self.timing = self.timing.after_run(self.now)

    def tick_for(self, seconds, step=600):
        for _ in range(seconds // step):
            self.wait(step)
            self.tick()
        return self.runs


@pytest.mark.parametrize(
    ("start", "tz", "cron", "runs"),
    [
        ("2027-03-27", "Europe/Berlin", "30 2 * * *", ["27 02:30", "28 03:00", "29 02:30"]),
        ("2027-10-30", "Europe/Berlin", "30 2 * * *", ["30 02:30", "31 02:30", "01 02:30"]),
        ("2027-03-13", "America/New_York", "0 9 * * *", ["13 09:00", "14 09:00", "15 09:00"]),
        ("2027-11-06", "America/New_York", "*/30 1 * * sun", ["07 01:00", "07 01:30"]),
        ("2027-03-13", "America/New_York", "*/30 2 * * sun", ["14 03:00"]),
        ("2027-10-02", "Australia/Lord_Howe", "10 2 * * *", ["02 02:10", "03 02:30", "04 02:10"]),
        ("2027-09-03T12:00", "America/Santiago", "@daily", ["04 00:00", "05 01:00", "06 00:00"]),
    ],
)
def test_daylight_saving_neither_skips_nor_doubles_a_run(start, tz, cron, runs):
    assert Machine(start, tz, cron=cron).tick_for(3 * DAY) == runs


@pytest.mark.parametrize("start", ["2027-03-28", "2027-10-31"])
def test_an_hourly_job_runs_in_every_hour_that_passes(start):
    assert len(Machine(start, "Europe/Berlin", cron="0 * * * *").tick_for(6 * HOUR)) == 6


@pytest.mark.parametrize("when", [{"cron": "0 9 * * *"}, {"every": "1d"}, {"cron": "* * * * *"}])
def test_missed_runs_become_one(when):
    machine = Machine("2027-01-01T10:00", **when)
    machine.wait(900 * DAY)
    for _ in range(3):
        machine.tick()
    assert len(machine.runs) == 1


@pytest.mark.parametrize("back", [60, HOUR, 5 * HOUR, 20 * HOUR])
def test_a_clock_that_is_set_back_repeats_no_run(back):
    machine = Machine("2027-01-01T08:00", cron="0 9 * * *")
    machine.tick_for(HOUR)
    machine.set_clock(-back)
    assert machine.tick_for(back + DAY, step=60) == ["01 09:00", "02 09:00"]


def test_a_clock_that_is_set_forward_skips_no_run():
    machine = Machine("2027-01-01T08:00", cron="0 9 * * *")
    machine.set_clock(2 * HOUR)
    assert machine.tick_for(DAY) == ["01 10:10", "02 09:00"]


@pytest.mark.parametrize("wrong_by", [3650 * DAY, -3650 * DAY])
def test_a_spell_in_the_wrong_year_does_not_stop_a_schedule(wrong_by):
    machine = Machine("2027-01-01T10:00", cron="0 9 * * *")
    machine.set_clock(wrong_by)
    machine.tick_for(HOUR)
    machine.set_clock(-wrong_by)
    machine.runs.clear()
    assert machine.tick_for(2 * DAY) == ["02 09:00", "03 09:00"]


def test_an_interval_is_kept_when_the_clock_is_set_back():
    machine = Machine("2027-01-01T10:00", every="1h")
    machine.tick()
    machine.set_clock(-5 * HOUR)
    assert machine.tick_for(2 * HOUR) == ["01 10:00", "01 06:00", "01 07:00"]


def test_an_interval_spans_a_reboot():
    machine = Machine("2027-01-01T10:00", every="1h")
    machine.wait(DAY)
    machine.tick()
    machine.now = Instant(machine.now.wall + 600, 5, "second")
    assert machine.tick_for(HOUR) == ["02 10:00", "02 11:00"]


@given(st.lists(st.floats(0, 4), min_size=20, max_size=20))
def test_ticks_that_come_a_little_late_lose_no_run(delays):
    machine = Machine("2027-01-01", every="1m")
    for delay in delays:
        machine.wait(delay)
        machine.tick()
        machine.wait(60 - delay)
    assert len(machine.runs) == 20


@pytest.mark.parametrize(("text", "seconds"), [("15m", 900), ("1h30m", 5400), (" 1.5 H ", 5400), ("1w", 7 * DAY)])
def test_intervals(text, seconds):
    assert interval_seconds(text) == seconds


@pytest.mark.parametrize(
    ("field", "text"),
    [
        *(("every", text) for text in ("", "15", "0s", "-5m", "400d", "1e9s", "soon", "1m" * 9999)),
        *(
            ("cron", text)
            for text in ("", "* * * *", "* * * * * *", "61 * * * *", "0 0 30 2 *", "@reboot", "*/0 * * * *")
        ),
        *(("tz", text) for text in ("", "Mars/Olympus", "../etc", "Europe", "a\0")),
    ],
)
def test_a_wrong_timing_names_its_flag(field, text):
    timing = Timing(**{"tz": "UTC", **({"every": "1h"} if field == "tz" else {}), field: text})
    with pytest.raises(Usage) as caught:
        timing.check(Instant.now())
    assert caught.value.document()["field"] == field
