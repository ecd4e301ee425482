import pandas as pd
import pytest

import toolkit as tk
from tests.analysis.history.production import DAY, daily, workspace

BLANK = workspace(
    {"a": daily("01:00", None), "b": daily("01:00", None, ["a"]), "c": daily("01:00", "7m")}
)
TRUE = workspace(
    {
        "a": daily("01:00", {"median": "1h", "p95": "2h"}, failure_rate=0.1),
        "b": daily("01:00", "10m", ["a"]),
    }
    | {
        "c": {
            "schedule": {"cycle": "hour", "every": 8},
            "duration": {"median": "10m", "p95": "15m"},
        }
    }
)


def learnt(ws):
    return {name: (str(job.duration), job.failure_rate) for name, job in ws.jobs.items()}


def test_it_recovers_the_distribution_behind_a_history():
    ws = tk.learn_durations(BLANK, tk.simulate(TRUE, DAY, days=1000).attempts)
    a = ws.jobs["a"]
    assert (a.duration.median, a.duration.p95) == pytest.approx((3600, 7200), rel=0.06)
    assert a.failure_rate == pytest.approx(0.1, abs=0.025)
    assert learnt(ws)["b"] == ("10m", None)


@pytest.mark.parametrize(
    "text",
    [
        "job,started,ended,state\na,2024-01-02 01:00,2024-01-02 01:30,succeeded\n"
        "a,2024-01-03 01:00,2024-01-03 01:02,failed",
        "周期实例\n\n节点名称;运行状态;开始运行时间;结束时间\n"
        "a;运行成功;2024/1/2 1:00:00;2024/1/2 1:30:00\na;运行失败;2024/1/3 1:00:00;2024/1/3 "
        "1:01:00\na;未运行;-;-",
        "NodeName,Status,BeginRunningTime,FinishTime\na,SUCCESS,1704128400000,1704130200000\na,FAILURE,1704214800000,",
        'Job Name,Status,Start Time,End Time\nA,Successful,"Jan 02, 2024 01:00:00 '
        'GMT+08:00",2024-01-01T17:30:00Z\n'
        "a,Failed,,\nelse,Successful,,",
        "作业名称\t状态\t运行时长（分钟）\na\t成功\t30.0\na\t失败\t1\na\t强制成功\t90\na\t成功\t0",
        "job;state;duration (s)\nａ;Ｓｕｃｃｅｓｓ;1.8E+03\na;ok;1,800.0\n"
        "A.;failed;30,5\na;failed;３０",
        "job;state;duration (s)\na;ok;1.800,0\na;ok;1 800\na;failed;30\na;failed;30",
        "job,start,end,state\na,45303.0416666667,45303.0625,ok\na,45304,45304.001,error",
        "job,duration,status\na,1800000ms,ok\na,350毫秒,error",
        ",job,start,end,state\n0,a,2024年1月2日 1时00分,2024年1月2日 1时30分00秒,ok\n1,a,,,error",
        "task,duration,status\na,00:30:00,ok\na,1分5秒,error",
        "job,start,end,state\na,13/01/2024 23:45,14/01/2024 00:15,success\na,02/02/2024 "
        "01:00,02/02/2024 01:05,fail",
    ],
)
def test_histories_as_they_come(tmp_path, text):
    (tmp_path / "runs.csv").write_text(text, encoding="utf-8-sig")
    expected = {"a": ("30m", 0.5), "b": ("None", None), "c": ("7m", None)}
    assert learnt(tk.learn_durations(BLANK, tmp_path / "runs.csv")) == expected


@pytest.mark.parametrize(
    "columns",
    [
        {"job": "What", "started": "From", "ended": "To"},
        {"What": "job", "From": "started", "To": "ended"},
    ],
)
def test_a_workbook_with_its_own_headings(tmp_path, columns):
    times = pd.to_datetime(["2024-01-02 00:00", "2024-01-02 00:45"])
    pd.DataFrame({"What": ["a"], "From": times[:1], "To": times[1:]}).to_excel(
        tmp_path / "runs.xlsx", index=False
    )
    assert learnt(tk.learn_durations(BLANK, tmp_path / "runs.xlsx", columns))["a"] == ("45m", None)


def test_a_pipeline_learns_by_node_or_as_a_whole():
    nodes = {
        "x": {"duration": "10m"},
        "y": {"duration": "30m", "after": "x"},
        "z": {"duration": "5m"},
    }
    ws = workspace({"p": daily("01:00", None, nodes=nodes)}, platform="dataarts")

    def durations(**history):
        return [
            str(node.duration)
            for node in tk.learn_durations(ws, pd.DataFrame(history)).jobs["p"].nodes.values()
        ]

    assert durations(job=["p"], node=["y"], duration=["1h"]) == ["10m", "1h", "5m"]
    assert durations(job=["p"], duration=["80m"]) == ["20m", "1h", "10m"]


def test_a_timeout_is_a_long_run_and_no_random_failure():
    slow = workspace({"a": daily("01:00", {"median": "1h", "p95": "2h"}, timeout="80m")})
    job = tk.learn_durations(slow, tk.simulate(slow, DAY, days=1000).attempts).jobs["a"]
    assert (job.duration.median, job.duration.p95) == pytest.approx((3600, 7200), rel=0.1)
    assert job.failure_rate is None


@pytest.mark.parametrize(
    ("history", "words"),
    [
        ({"job": ["a"], "began": ["2024-01-02"]}, "columns={'started'"),
        ({"job": ["a"], "duration": [30]}, "30 has no unit"),
        ({"job": ["a"], "duration (s)": ["1,250"]}, "thousands or decimals"),
        ({"job": ["z"], "duration": ["5m"]}, "such as 'z'"),
        (
            {"job": ["a"], "duration": ["5m"], "state": ["green"]},
            "row 1: 'green' is not a known state",
        ),
        (
            {"job": ["a"], "start": ["01/02/2024 01:00"], "end": ["01/02/2024 02:00"]},
            "several ways",
        ),
        (
            {"job": ["a"], "start": ["2024-01-02 02:00"], "end": ["2024-01-02 01:00"]},
            "before its start",
        ),
        ({"job": [], "duration": []}, "no rows"),
    ],
)
def test_refusals(history, words):
    with pytest.raises(tk.ToolkitError, match=words):
        tk.learn_durations(BLANK, pd.DataFrame(history))


def test_a_back_test_states_the_error():
    history = tk.simulate(BLANK, DAY, days=3, scenario={"durations": {"a": "35m"}}).instances
    test = tk.backtest(BLANK, history)
    assert (test.error, test.bias) == (pd.Timedelta("20m"), pd.Timedelta("-20m"))
    assert "9 instances from 2024-01-02 to 2024-01-04, the simulated end is off by 20m" in str(test)
    assert sum(len(trace.x) for trace in test.chart().data) == 9
    assert "30m earlier" in test._repr_html_()
    assert tk.backtest(tk.learn_durations(BLANK, history), history).error == pd.Timedelta(0)


def test_a_back_test_says_where_the_history_is_of_another_workspace():
    history = tk.simulate(TRUE, DAY).instances
    other = tk.update_job(tk.remove_job(TRUE, "c"), "a", schedule={"cycle": "day", "at": "03:00"})
    assert {
        "The history has other scheduled times for a.",
        "Left out, as no job of the workspace: c.",
    } <= set(tk.backtest(other, history).sentences)


@pytest.mark.parametrize("dropped", [[], ["scheduled"], ["scheduled", "data_timestamp"]])
@pytest.mark.slow
def test_the_true_model_covers_nine_ends_in_ten(dropped):
    history = tk.simulate(TRUE, DAY, days=40, seed=5).instances
    test = tk.backtest(TRUE, history.drop(columns=dropped))
    assert len(test.table) == (history["state"] == "succeeded").sum()
    assert test.coverage == pytest.approx(0.9, abs=0.06)


@pytest.mark.parametrize("own_rows", [True, False])
def test_it_learns_when_an_external_job_is_ready(own_rows):
    jobs = {"feed": daily("00:00", None, type="external"), "load": daily("01:00", "10m", ["feed"])}
    true = tk.update_job(workspace(jobs), "feed", duration={"median": "3h", "p95": "4h"})
    history = tk.simulate(true, DAY, days=60).instances
    history = history if own_rows else history[history["job"] == "load"]
    ready = tk.learn_durations(workspace(jobs), history).jobs["feed"].duration
    assert (ready.median, ready.p95) == pytest.approx((3 * 3600, 4 * 3600), rel=0.12)


def test_what_never_held_anything_up_is_not_learnt():
    jobs = {
        "feed": daily("00:00", None, type="external"),
        "load": daily("01:00", "10m", ["feed"], resource_group="etl"),
    }
    ws = workspace(jobs, resource_groups={"etl": {"slots": "unknown"}})
    learnt = tk.learn_durations(ws, tk.simulate(ws, DAY, days=10).attempts.query("job == 'load'"))
    assert learnt == ws
    assert "slots-not-learnt" in {notice.message.code for notice in learnt.notices}


def test_a_jobs_own_concurrency_is_not_taken_for_slots():
    job = {"schedule": {"cycle": "hour", "end": "05:59"}, "duration": "90m", "concurrency": 1}
    ws = workspace({"a": job | {"resource_group": "etl"}}, resource_groups={"etl": {"slots": 9}})
    assert tk.learn_durations(ws, tk.simulate(ws, DAY, days=3).attempts) == ws


@pytest.mark.parametrize(("median", "held"), [("1h", True), ("30m", False)])
def test_a_back_test_says_whether_the_odds_came_true(median, held):
    def promising(median):
        job = daily("01:00", {"median": median, "p95": "70m"})
        return workspace({"a": job}, baselines={"early": {"jobs": "a", "by": "02:00"}})

    test = tk.backtest(
        promising(median), tk.simulate(promising("1h"), DAY, days=30, seed=3).instances
    )
    assert test.baselines[["nights", "held"]].to_numpy().tolist() == [[30, held]]
    assert ("odds-held" if held else "odds-wrong") in {sentence.code for sentence in test.sentences}
