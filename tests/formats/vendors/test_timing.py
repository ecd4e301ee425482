"""Crons and time zones are imported with their real instances."""

import json

import pytest

import toolkit as tk
from tests.formats.samples import job, node, spec, unzipped
from toolkit.formats.vendors.timing import zone_key


def times(ws, name, data_timestamp):
    instances = tk.simulate(ws, data_timestamp).instances
    real = instances[(instances.job == name) & (instances.state == "succeeded")]
    return list(real.scheduled.dt.strftime("%a %H:%M"))


@pytest.mark.parametrize(
    ("written", "zone"),
    [
        ("GMT+8", "Asia/Shanghai"),
        ("UTC+05:30", "Asia/Kolkata"),
        ("China Standard Time", "Asia/Shanghai"),
        ("korea standard time", "Asia/Seoul"),
        ("GMT+02:17", None),
        ("Mars", None),
    ],
)
def test_zones(written, zone):
    assert zone_key(written) == zone


def test_office_hours_on_weekdays():
    ws = tk.load(spec(node("a", cron="00 00 08-18/1 * * 1-5")))
    assert times(ws, "a", "2024-01-04") == [f"Fri {hour:02}:00" for hour in range(8, 19)]
    assert (times(ws, "a", "2024-01-05"), ws.notices) == ([], ())


@pytest.mark.parametrize(
    ("written", "start"),
    [("1970-01-01 00:00:00", "None"), ("1970/1/1 00:00", "None"), ("1970/01/12", "1970-01-12")],
)
def test_the_first_day_of_1970_means_always(written, start):
    ws = tk.load(spec(node("a", trigger={"cron": "00 00 01 * * ?", "startTime": written})))
    assert str(ws.jobs["a"].valid_from) == start


def test_a_job_in_another_zone(tmp_path):
    zones = {"a": "Asia/Shanghai", "b": "Asia/Shanghai", "c": "Europe/London"}
    triggers = {name: {"cron": "00 00 01 * * ?", "timezone": zone} for name, zone in zones.items()}
    ws = tk.load(spec(*(node(name, trigger=trigger) for name, trigger in triggers.items())))
    ws = tk.load(tk.save(ws, tmp_path / "w.yaml"))
    assert times(ws, "c", "2024-01-01") == ["Tue 09:00"]
    assert times(ws, "c", "2024-07-01") == ["Tue 08:00"]
    assert tk.export(ws, tmp_path / "o.zip", project="p") == []


@pytest.mark.parametrize(
    ("cron", "interval", "months"),
    [("0 0 2 1 1/3 ?", "seasons", (1, 4, 7, 10)), ("0 0 2 1 4 ?", "years", (4,))],
)
def test_quarterly_and_yearly_cycles_on_dataarts(tmp_path, cron, interval, months):
    ws = tk.load(job("a", cron, [{"name": "a", "type": "CDMJob"}], intervalType=interval))
    assert (ws.jobs["a"].schedule.months, ws.notices) == (months, ())
    assert (times(ws, "a", "2024-03-31"), times(ws, "a", "2024-04-30")) == (["Mon 02:00"], [])
    assert tk.export(ws, tmp_path / "o.zip") == []
    written = json.loads(unzipped(tmp_path / "o.zip")["jobs/a/a.job"])
    assert written["schedule"]["cron"]["intervalType"] == interval
