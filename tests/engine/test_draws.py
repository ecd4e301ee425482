"""An edit shows its own effect, and not new luck."""

import math

import numpy as np
import pytest

import toolkit as tk
from tests.engine.writing import daily, dataworks, hourly, outcomes
from toolkit.engine.kernel import random

DAY = "2024-01-01"
SPREAD = {"median": "10m", "p95": "30m"}


def durations(run, job):
    own = run.attempts.query("job == @job")
    return (own.ended - own.started).tolist()


def test_a_shop_job_that_is_moved_four_minutes_ends_four_minutes_later():
    shop = tk.update_job(tk.example("shop"), "ods_stock", schedule={"cycle": "day", "at": "05:00"})
    before, after = (
        tk.simulate(tk.update_job(shop, "dws_sales", schedule={"cycle": "day", "at": at}), DAY)
        for at in ("03:20", "03:24")
    )
    for job in shop.jobs:
        assert durations(before, job) == durations(after, job)
    (old,), (new,) = (run.instances.query("job == 'dws_sales'").ended for run in (before, after))
    assert (new - old).total_seconds() == 240


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (daily("00:00"), daily("23:55")),
        (hourly("01:00", "05:00"), hourly("10:30", "14:30")),
    ],
)
def test_a_moved_job_keeps_its_durations_and_failures(before, after):
    keys = {"duration": SPREAD, "failure_rate": 0.4}
    old, new = (
        tk.simulate(dataworks({"a": job | keys}), DAY, days=5, seed=3) for job in (before, after)
    )
    assert durations(old, "a") == durations(new, "a")
    assert len(set(durations(old, "a"))) > 3
    assert old.instances.state.tolist() == new.instances.state.tolist()


def test_a_day_has_the_same_draws_in_a_longer_run():
    ws = dataworks({"a": hourly(duration=SPREAD)})
    alone = tk.simulate(ws, "2024-01-03", seed=1)
    assert durations(tk.simulate(ws, DAY, days=3, seed=1), "a")[48:] == durations(alone, "a")


def test_the_typical_night_has_medians_and_no_random_failure():
    ws = dataworks({"a": daily(duration=SPREAD, failure_rate=0.99)})
    assert outcomes(tk.simulate(ws, DAY, seed=None)) == ["a succeeded 01:00 01:10"]
    assert "Typical night" in repr(tk.simulate(ws, DAY, seed=None))
    assert "seed 0" in repr(tk.simulate(ws, DAY))


@pytest.mark.parametrize("share", [0, 0.6])
def test_a_slow_night_is_slow_for_every_job_and_leaves_each_ones_spread(share):
    ws = dataworks(dict.fromkeys("ab", daily(duration=SPREAD)), slow_night_share=share)
    run = tk.simulate(ws, DAY, days=800, seed=2)
    a, b = (np.log([one.total_seconds() / 60 for one in durations(run, job)]) for job in "ab")
    assert np.corrcoef(a, b)[0, 1] == pytest.approx(share, abs=0.1)
    assert np.exp(np.percentile(a, [50, 95])) == pytest.approx([10, 30], rel=0.15)


def test_a_normal_draw_is_that_of_box_and_muller():
    for key in range(0, 2**32, 2**32 // 2000):
        radius = math.sqrt(-2 * math.log(random.uniform(key, 1)))
        expected = radius * math.cos(2 * math.pi * random.uniform(key, 2))
        assert random.normal(key) == pytest.approx(expected, abs=1e-14)
