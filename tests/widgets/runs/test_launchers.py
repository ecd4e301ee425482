"""The panels that start and keep runs."""

import asyncio
import threading

import pandas as pd
import pytest

import toolkit as tk
from tests.charts.reading import daily
from tests.widgets.driving import click, enter, find, labels, submit, text
from toolkit.widgets import Backfill, Session, SmokeTest, StoredRuns, Timeline

DAY = "2024-01-01"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def session_of(jobs, **keys):
    return Session(tk.load({"platform": "dataworks", "jobs": jobs, **keys}), DAY)


def test_all_jobs_leaves_out_those_that_cannot_be_backfilled():
    cycles = {"a": "day", "b": "day", "c": "manual"}
    panel = Backfill(session_of({name: {"schedule": {"cycle": c}} for name, c in cycles.items()}))
    click(panel, "All jobs", "Run backfill")
    assert set(panel.run.instances.query("kind == 'backfill'")["job"]) == {"a", "b"}


def test_a_backfill_is_of_the_typical_night_and_can_leave_a_descendant_out():
    panel = Backfill(Session(tk.example("shop"), DAY))
    panel.session.select("dwd_orders")
    enter(panel, "What waits for them", True)
    click(panel, "Run backfill")
    assert "blocked" not in set(panel.run.instances["state"])
    assert "It takes" in panel.report.value
    enter(panel, "Leave a descendant out", "ads_recommendations")
    click(panel, "Next random night", "Run backfill")
    assert panel.run.record.request.seed == 1
    assert "ads_recommendations" not in set(panel.run.instances.query("kind == 'backfill'")["job"])


def test_every_delayed_instance_is_listed_marked_and_exported(tmp_path):
    jobs = {
        "big": daily("01:00", "3h", resource_group="etl"),
        "tick": {
            "schedule": {"cycle": "minute", "every": 10},
            "duration": "1m",
            "resource_group": "etl",
        },
    }
    panel = Backfill(session_of(jobs, resource_groups={"etl": {"slots": 1}}))
    click(panel, "Run backfill")
    count = len(panel.run.delayed)
    assert count > 100
    assert f"It delays {count} regular instances. Most of all, " in text(panel)
    assert panel.report.value.count(">tick<") >= (panel.run.delayed["job"] == "tick").sum()
    submit(panel, "Export a table", table="delayed")
    assert len(pd.read_csv(next(tmp_path.glob("*delayed.csv")))) == count
    page = tk.report(panel.run, "backfill.html").read_text(encoding="utf-8")
    assert f"Delayed by the backfill <small>{count}</small>" in page

    timeline = Timeline(panel.run)
    (marks,) = (t for t in timeline.chart.drawing.traces if t["name"] == "delayed by the backfill")
    assert sum(members for _, members in marks["customdata"]) == count
    assert f"Delayed by the backfill ({count})" in timeline.below.root.text
    assert "1 / 2" in timeline.below.root.text


def test_unchecked_code_reads_so_everywhere_and_a_stored_test_reopens_as_its_report():
    session = session_of({"a": daily("01:00", code="SELECT my_udf(1)")})
    test = SmokeTest(session)
    stored = StoredRuns(session)
    click(test, "Run smoke test", "Show on the timeline")
    timeline = Timeline(session)
    timeline.chart.perform("pick", int(test.run.instances["instance_id"][0]))
    for shown in (text(stored), timeline.chart.figure, timeline.below.root.text):
        assert "unchecked" in shown
        assert "succeeded" not in shown
    click(stored, "Report of run 1")
    assert stored.report.value == test.report.value


def test_a_report_is_stale_once_its_sample_changes(tmp_path):
    path = tk.save(tk.example("pipeline"), tmp_path / "w.yaml")
    test = SmokeTest(Session(path, DAY))
    enter(test, "Window end", "00:00")
    click(test, "Run smoke test")
    assert "has changed" not in text(test)
    sample = tmp_path / "data" / "raw_scans.csv"
    sample.write_text("\n".join(sample.read_text().splitlines()[:5]))
    test.session.check_disk()
    assert "A sample file has changed" in text(test)


@pytest.mark.slow
def test_a_deleted_run_is_no_longer_said_to_be_stored():
    session = session_of({"a": daily("01:00")})
    backfill = Backfill(session)
    stored = StoredRuns(session)
    timeline = Timeline(session)
    click(backfill, "Run backfill")
    click(stored, "Open run 1")
    assert "tored as run 1" in text(backfill) and "tored as run 1" in text(timeline)
    click(stored, "Delete run 1", "Delete for good")
    assert "tored as run" not in text(backfill) + text(timeline)


@pytest.mark.slow
def test_runs_are_still_listed_after_the_first_save(tmp_path):
    session = session_of({"a": daily("01:00", code="SELECT 1")})
    stored = StoredRuns(session)
    click(SmokeTest(session), "Run smoke test")
    assert session.save(tmp_path / "offered" / "w.yaml") is None
    assert "Open run 1" in labels(stored)


@pytest.mark.slow
def test_two_stored_runs_are_compared_by_the_lines_that_differ():
    code = "\n".join(f"-- line {number} of a long heading" for number in range(20)) + "\nSELECT {}"
    session = session_of({"a": daily("01:00", code=code.format("1 AS old"))})
    tk.smoke_test(session.workspace, "a", DAY, store=".")
    tk.simulate(tk.update_job(session.workspace, "a", code=code.format("2 AS new")), DAY, store=".")
    stored = StoredRuns(session)
    click(stored, "Compare run 1", "Compare run 1 with run 2")
    assert "From run 1 to run 2" in text(stored)
    assert "added" not in text(stored)
    for shown in (stored.below.root.text, stored.comparison._repr_html_()):
        assert "1 AS old" in shown and "2 AS new" in shown
        assert "line 3 of" not in shown


@pytest.mark.slow
def test_production_is_what_is_tested_and_labelled(tmp_path):
    job = daily("01:00", code="SELECT 'deployed' AS a", rerun="always")
    project = tk.Project(tk.save(session_of({"a": job}).workspace, tmp_path / "w.yaml"))
    project.commit("First")
    project.deploy(at="2023-01-01 12:00")
    session = Session(tmp_path / "w.yaml", DAY)
    session.edit(tk.update_job, "a", code="SELECT 'draft' AS a")
    session.set_environment("production")
    session.set_data_timestamp("2024-01-02")
    assert "Production · " in Timeline(session).chart.drawing.layout["title"]["text"]
    click(test := SmokeTest(session), "Run smoke test of production")
    assert test.run.result("a")["a"].tolist() == ["deployed"]


def test_a_real_night_opens_from_a_history_file(tmp_path):
    session = session_of({"a": daily("01:00", "10m")})
    (tmp_path / "runs.csv").write_text("job,start,end\na,2024-03-02 01:00,2024-03-02 02:00\n")
    stored = StoredRuns(session)
    timeline = Timeline(session)
    click(stored, "Open run history…")
    submit(stored, "Run history", path="runs.csv", day="")
    assert "really happened for data timestamp 2024-03-01, stored as run 1" in text(timeline)
    assert "a (01:00) ran 50m longer than planned" in text(timeline)
    assert "Later than planned (1)" in timeline.below.root.text
    assert "History" in find(stored, "Stored runs").text


@pytest.mark.slow
def test_rows_are_generated_and_a_project_flag_is_asked_for_once():
    tables = {"t": {"ddl": "CREATE TABLE t (id BIGINT)"}}
    test = SmokeTest(
        session_of({"a": daily("01:00", code="SELECT id FROM t ORDER BY id")}, tables=tables)
    )
    enter(test, "Generate rows for tables that have none", True)
    click(test, "Run smoke test")
    (flag,) = test.run.questions
    submit(test, "Project settings", **{flag: "false"})
    assert test.session.workspace.sql_settings == {flag: "false"}
    assert test.run.passed
    assert len(test.run.result("a")) > 0
    assert "Project settings" not in labels(test)


def test_a_backfill_says_that_it_leaves_out_the_what_ifs_and_is_shown_with_nothing_picked():
    session = session_of({"a": daily("01:00")})
    timeline = Timeline(session)
    timeline.chart.perform("pick", int(session.run.instances["instance_id"][0]))
    session.set_scenario({"fail": ["a"]})
    backfill = Backfill(session)
    assert "what-ifs play no part" in text(backfill)
    click(backfill, "Run backfill", "Show on the timeline")
    assert timeline.instance is None


def while_it_works(steps):
    """Take the steps as a kernel would, and wait for the work that they started."""

    async def take():
        steps()
        await asyncio.sleep(0.1)  # a task's thread starts a moment later
        async with asyncio.timeout(60):
            while any(thread.name in ("Running", "Reading") for thread in threading.enumerate()):
                await asyncio.sleep(0.01)
        await asyncio.sleep(0)

    asyncio.run(take())


@pytest.mark.parametrize("saved_meanwhile", [False, True])
def test_the_first_save_takes_a_run_along_under_its_new_number(tmp_path, saved_meanwhile):
    session = session_of({"a": {"schedule": {"cycle": "day"}}})
    home = tmp_path / "home"
    home.mkdir()
    tk.simulate(session.workspace, DAY, store=home)
    panel = Backfill(session)

    def steps():
        click(panel, "Run backfill")
        if saved_meanwhile:
            session.save(home / "shop.yaml")

    while_it_works(steps)
    assert session.save(home / "shop.yaml") is None
    assert tk.Store(home).runs()["kind"].tolist() == ["scheduled", "backfill"]
    assert "Stored as run 2" in text(panel)
    assert tk.Store(tmp_path).runs().empty


def test_a_run_stays_behind_when_another_workspace_is_opened_meanwhile(tmp_path):
    session = session_of({"a": {"schedule": {"cycle": "day"}}})
    panel = Backfill(session)

    def steps():
        click(panel, "Run backfill")
        session.open(tk.example("tutorial"))

    while_it_works(steps)
    assert session.save(tmp_path / "other" / "tutorial.yaml") is None
    assert (len(tk.Store(tmp_path).runs()), len(session.store.runs())) == (1, 0)


def test_a_history_that_is_cancelled_while_it_is_read_is_not_shown(tmp_path):
    (tmp_path / "runs.csv").write_text("job,start,end\na,2024-01-02 00:00,2024-01-02 00:30\n")
    panel = StoredRuns(session_of({"a": {"schedule": {"cycle": "day"}}}))

    def steps():
        click(panel, "Open run history…")
        submit(panel, "Run history", path="runs.csv", day="")
        click(panel, "Cancel")

    while_it_works(steps)
    assert (panel.error, panel.session.pinned, panel.session.request) == (None, False, None)
    assert not panel.session.store.path.exists()
