import re

import pandas as pd
import pytest

import toolkit as tk
from tests.analysis.builders import DAY, at, daily, tangle, workspace

RETRY = {"times": 2, "interval": "10m"}


def minutes(answer):
    return {row.cause: row.duration.total_seconds() / 60 for row in answer.causes.itertuples()}


@pytest.mark.parametrize(
    ("jobs", "scenario", "root", "split", "words"),
    [
        ({"x": daily("01:00")}, None, "x", {}, "started on time"),
        (
            {"a": daily("01:00"), "x": daily("01:30", after="a")},
            None,
            "a",
            {"running": 30},
            "30m late, at 02:00",
        ),
        (
            {
                "a": daily("03:00", "10m"),
                "b": daily("00:00", "5m", "a"),
                "x": daily("01:00", after="b"),
            },
            None,
            "a",
            {"schedule": 120, "running": 15},
            "a was not due until 03:00",
        ),
        (
            {"a": daily("00:00", "3h"), "x": daily("01:00")},
            None,
            "a",
            {"slot": 120},
            "slot in etl, held by a",
        ),
        (
            {
                "a": daily("01:00", "20m", retry=RETRY),
                "b": daily("01:00", "5m", "a"),
                "x": daily("01:00", after="b"),
            },
            {"fail": [{"job": "a", "attempts": 2}]},
            "a",
            {"retry": 60, "running": 25},
            "2 failed attempts",
        ),
        (
            {
                "a": daily("00:00", "20m", retry=RETRY),
                "b": daily("00:00", "2h", "a"),
                "x": daily("01:30"),
            },
            {"fail": [{"job": "a", "attempts": 2}]},
            "a",
            {"slot": 110},
            "b (00:00) was late itself",
        ),
        (
            {"x": daily("01:00")},
            {"outages": [{"group": "etl", "start": "2024-01-02 00:30", "end": "2024-01-02 02:00"}]},
            "x",
            {"slot": 60},
            "outage",
        ),
        (
            {"a": daily("01:00"), "x": daily("01:00", after="a")},
            {
                "fail": [{"job": "a", "attempts": 1}],
                "actions": [{"at": "2024-01-02 06:00", "do": "rerun", "job": "a"}],
            },
            "a",
            {"operator": 240, "retry": 60, "running": 60},
            "4h for an operator",
        ),
        ({"a": daily("23:00", "3h"), "x": daily("01:00")}, None, "a", {"slot": 60}, "held by a"),
    ],
)
def test_a_late_start_is_followed_to_its_root(jobs, scenario, root, split, words):
    answer = tk.why(tk.simulate(workspace(jobs, slots=1), DAY, scenario=scenario), "x")
    assert (answer.root, minutes(answer)) == (root, split)
    assert words in str(answer)


CHAIN = {"a": daily("01:00"), "b": daily("05:00", after="a"), "x": daily("06:00", after="b")}
BRANCH = {
    "a": daily("01:00", "0s", type="branch", branches={"no": "1==2"}),
    "b": daily("01:00", after=[{"job": "a", "branch": "no"}]),
    "x": daily("01:00", after="b"),
}


@pytest.mark.parametrize(
    ("platform", "jobs", "scenario", "root", "words"),
    [
        ("dataworks", CHAIN, {"fail": ["a"]}, "a", "blocked because a (01:00) failed at 02:00"),
        ("dataarts", CHAIN, {"fail": ["a"]}, "a", "cancelled at 06:00"),
        (
            "dataworks",
            CHAIN | {"b": daily("05:00", recurrence="frozen")},
            None,
            "b",
            "b (05:00) is frozen",
        ),
        (
            "dataarts",
            CHAIN | {"b": daily("05:00", confirm=True)},
            None,
            "b",
            "waits for confirmation",
        ),
        ("dataworks", CHAIN, {"slots": {"etl": 0}}, "a", "a slot in etl"),
        ("dataworks", CHAIN | {"b": daily("05:00", valid_to="2023-01-01")}, None, "x", "isolated"),
        ("dataworks", {"x": daily("01:00", recurrence="dry_run")}, None, "x", "dry run"),
        ("dataworks", BRANCH, None, "a", "did not select"),
    ],
)
def test_what_never_ran_is_followed_to_its_root(platform, jobs, scenario, root, words):
    answer = tk.why(tk.simulate(workspace(jobs, 1, platform), DAY, scenario=scenario), "x")
    assert answer.root == root
    assert "never ran" in str(answer)
    assert words in str(answer)


@pytest.mark.parametrize("seed", range(12))
def test_the_split_and_the_path_leave_no_second_out(seed):
    run = tk.simulate(tangle(seed), DAY, seed=seed)
    for row in run.instances.dropna(subset="started").itertuples():
        answer = tk.why(run, row.job, row.scheduled)
        assert answer.causes["duration"].sum() == answer.delay == row.started - row.scheduled
        assert [row.scheduled, *answer.table["ended"]] == [*answer.table["started"], row.started]
        path = tk.critical_path(run, row.job, row.scheduled)
        assert path["instance_id"].iloc[-1] == row.instance_id
        assert row.ended - (path["running"] + path["lost"]).sum() in set(path["scheduled"])


def test_a_job_with_several_instances():
    ws = workspace(
        {"x": {"schedule": {"cycle": "hour", "every": 6}, "duration": "7h", "self_dependent": True}}
    )
    run = tk.simulate(ws, DAY)
    assert tk.why(run, "x").scheduled == at("18:00")
    assert (
        tk.why(run, "x", "06:00").scheduled
        == tk.why(run, "x", "2024/1/2 6:00").scheduled
        == at("06:00")
    )
    assert tk.critical_path(run, "x")["context"].tolist() == [True] * 4 + [False] * 4
    failing = tk.simulate(
        ws, DAY, scenario={"fail": [{"job": "x", "scheduled": "2024-01-02 06:00"}]}
    )
    assert tk.why(failing, "x").scheduled == at("06:00")


def test_the_path_has_slot_holders_and_slack():
    jobs = {
        "hog": daily("00:00", "2h"),
        "a": daily("01:00"),
        "x": daily("01:00", after=["a", "quick"]),
    }
    jobs["quick"] = daily("00:00", "30m", resource_group=None)
    run = tk.simulate(workspace(jobs, 1, baselines={"b": {"jobs": "x", "by": "04:30"}}), DAY)
    path = tk.critical_path(run, "x")
    assert path["job"].tolist() == ["hog", "a", "x"]
    assert path["holds_next_by"].tolist()[:2] == ["slot", "upstream"]
    slack = tk.critical_path(run, "x", ancestors=True).set_index("job")["slack"]
    assert slack.to_dict() == dict.fromkeys(path["job"], pd.Timedelta("30m")) | {
        "quick": pd.Timedelta("3h")
    }
    assert tk.gantt(run, highlight=path).data


def test_a_deep_chain_needs_no_recursion():
    jobs = {f"j{n}": daily("00:00", "5s", [f"j{n - 1}"] if n else []) for n in range(1500)}
    run = tk.simulate(workspace(jobs), DAY, warm_up=0)
    assert len(tk.critical_path(run, "j1499")) == 1500
    assert "a chain of 1,499 jobs that begins with j0" in str(tk.why(run, "j1499"))


def test_a_stored_run_gives_the_same_answers(tmp_path):
    run = tk.simulate(tangle(3), DAY, store=tmp_path / "runs.duckdb")
    stored = tk.Store(tmp_path / "runs.duckdb").open(run.run_id)
    for job in run.workspace.jobs:
        assert str(tk.why(stored, job)) == str(tk.why(run, job))
        pd.testing.assert_frame_equal(tk.critical_path(stored, job), tk.critical_path(run, job))
    assert tk.compare(run, stored).table.empty


def test_names_stay_text():
    name = "<img src=x>"
    ws = workspace(
        {name: daily("01:00"), "x": daily("01:00", after=[name])},
        baselines={name: {"jobs": "x", "by": "1:00"}},
    )
    run = tk.simulate(ws, DAY)
    other = tk.simulate(ws, DAY, scenario={"fail": [name]})
    for answer in (
        tk.why(run, "x"),
        tk.compare(run, other),
        tk.risk(ws, DAY),
        tk.optimize(ws, DAY),
    ):
        assert "&lt;img" in answer._repr_html_()
        assert "<img" not in answer._repr_html_()


@pytest.mark.parametrize(
    ("job", "scheduled", "words"),
    [
        ("y", None, "no job 'y'"),
        ("x", "07:00", "scheduled='2024-01-02 06:00'"),
        ("x", "soon", "not a date"),
    ],
)
def test_refusals(job, scheduled, words):
    with pytest.raises(tk.ToolkitError, match=words):
        tk.why(tk.simulate(workspace(CHAIN), DAY), job, scheduled)


def test_the_critical_path_shows_itself():
    run = tk.simulate(workspace({"hog": daily("00:00", "2h"), "x": daily("01:00", "30m")}, 1), DAY)
    cells = re.findall(r"<td[^>]*>(.*?)</td>", tk.critical_path(run, "x")._repr_html_())
    assert cells[:8] == ["hog", "00:00", "00:00", "02:00", "2h", "0s", "0s", "by a slot"]


PROMISED = {
    "platform": "dataworks",
    "defaults": {"schedule": {"cycle": "day", "at": "01:00"}},
    "jobs": {"quick": {"duration": "10m"}, "slow": {"duration": "1h"}},
    "baselines": {
        "report": {"jobs": ["quick", "slow"], "by": "02:30"},
        "quick": {"jobs": ["slow"], "by": "02:30"},
    },
}
SLOW_SECOND_DAY = {"durations": [{"job": "slow", "scheduled": "2024-01-03", "duration": "2h"}]}


@pytest.mark.parametrize(
    ("scenario", "day", "job", "opening"),
    [
        (None, None, "slow", "(2024-01-02 02:30) was met: it was done at 02:00."),
        (
            SLOW_SECOND_DAY,
            None,
            "slow",
            "(2024-01-03 02:30) was missed by 30m: it was done at 03:00.",
        ),
        (
            SLOW_SECOND_DAY,
            "2024-01-02",
            "slow",
            "(2024-01-02 02:30) was met: it was done at 02:00.",
        ),
        ({"fail": ["quick"]}, None, "quick", "(2024-01-02 02:30) is not done."),
    ],
)
def test_a_baseline_stands_for_its_last_instance_on_its_worst_day(scenario, day, job, opening):
    run = tk.simulate(tk.load(PROMISED), "2024-01-01", 2, scenario)
    answer = tk.why(run, "report", day)
    assert (answer.job, answer.sentences[0]) == (job, f"Baseline report {opening}")
    assert f"{answer.scheduled:%Y-%m-%d}" in opening
    assert tk.critical_path(run, "report", day).instance_id.iloc[-1] == answer.instance_id


def test_a_job_comes_before_a_baseline_of_its_name_and_a_day_must_be_in_the_run():
    run = tk.simulate(tk.load(PROMISED), "2024-01-01")
    assert tk.why(run, "quick").job == "quick"
    with pytest.raises(tk.ToolkitError, match="no instance on the run day '2024-02-02'"):
        tk.why(run, "report", "2024-02-02")
