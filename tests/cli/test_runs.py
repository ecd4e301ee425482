import json
from pathlib import Path

import pytest

import toolkit as tk

DAY = ("--data-timestamp", "2024-01-01")
BASELINE = """
platform: dataworks
jobs:
  a:
    schedule: {cycle: day}
    duration: DURATION
  b: {schedule: {cycle: day}, duration: 10m, depends_on: [a]}
baselines:
  report: {jobs: [b], by: "02:00"}
"""


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (("simulate", *DAY), 0, "3 succeeded"),
        (("simulate", *DAY, "--strict"), 0, "Stored as run 1"),
        (("simulate", *DAY, "--scenario", "bad.yaml"), 0, "1 failed"),
        (("simulate", *DAY, "--scenario", "bad.yaml", "--strict"), 1, "1 failed"),
        (("simulate", *DAY, "--scenario", "typo.yaml"), 2, "line 2"),
        (("simulate", "-d", "1/2/2024"), 2, "write the year first"),
        (("preview", "good", *DAY), 0, "20240101"),
        (("preview", "god", *DAY), 2, "use 'good'"),
    ],
)
def test_exit_codes_and_output(expect_exit, arguments, code, words):
    expect_exit(arguments, code, words)


def test_a_run_is_stored_beside_its_workspace_file_unless_told_otherwise(toolkit):
    first = json.loads(toolkit("simulate", "project/w.yaml", *DAY, "--json")[1])
    assert (
        first["instances"][0]["ended"] == "2024-01-02T00:05:00+08:00"
        and first["instances"][0]["reason"] is None
    )
    toolkit("simulate", "project/w.yaml", *DAY, "--no-store")
    toolkit("simulate", "project/w.yaml", *DAY, "--store", "other.duckdb")
    assert (
        len(tk.Store("project").runs())
        == len(tk.Store("other.duckdb").runs())
        == first["run_id"]
        == 1
    )


@pytest.mark.parametrize(
    ("duration", "arguments", "code", "words"),
    [
        ("1h", ("simulate", "--strict"), 0, "safe"),
        ("3h", ("simulate", "--strict"), 1, "breached"),
        ("", ("simulate", "--strict"), 3, "No duration is set for a"),
        ("1h", ("risk", "--target", "0.95"), 0, "is met"),
        ("3h", ("risk",), 0, "is missed"),
        ("3h", ("risk", "--target", "0.95"), 1, "is missed"),
        ("", ("risk",), 3, "no percentage"),
        ("1h", ("risk", "--so-far", "runs.csv", "--target", "0.5"), 1, "done at 03:00"),
        ("1h", ("risk", "--now", "02:00"), 2, "none is given"),
        ("1h", ("why", "b"), 0, "started 1h late"),
        ("", ("why", "b"), 0, "No duration is set for a"),
        ("1h", ("why", "b", "--history", "runs.csv"), 0, "What really happened"),
        ("1h", ("why", "b", "--history", "runs.csv", "--typical"), 2, "no seed"),
        ("1h", ("why", "b", "--scheduled", "09:00"), 2, "no instance at"),
    ],
)
def test_verdicts_on_a_baseline(expect_exit, duration, arguments, code, words):
    Path("project/w.yaml").write_text(BASELINE.replace("DURATION", duration))
    Path("runs.csv").write_text(
        "job,state,started,ended\n"
        "a,succeeded,2024-01-02 00:00,2024-01-02 02:50\n"
        "b,succeeded,2024-01-02 02:50,2024-01-02 03:00\n"
    )
    expect_exit((*arguments, *DAY), code, words)


@pytest.mark.parametrize(
    ("name", "code"), [("good", 0), ("workspace.good", 0), ("GOOD.sql", 0), ("other.good", 2)]
)
def test_why_takes_the_last_night_of_a_history_however_it_spells_the_job(expect_exit, name, code):
    rows = [f"{name},2024-01-0{day} 0{day}:00,2024-01-0{day} 04:00" for day in (2, 3)]
    Path("runs.csv").write_text("\n".join(["job,started,ended", *rows]))
    words = "no job of the history" if code else "good (2024-01-03 00:00) started at 03:00"
    expect_exit(("why", "good", "--history", "runs.csv"), code, words)
    expect_exit(("why", "good"), 2, "give a data timestamp")


def test_only_an_import_lists_every_notice_of_a_folder(toolkit):
    Path("sql").mkdir()
    for n in range(6):
        Path(f"sql/t{n}.sql").write_text(f"INSERT OVERWRITE TABLE t{n} SELECT a FROM source{n}")
    _, _, brief = toolkit("simulate", "sql", *DAY, "--no-store")
    _, _, whole = toolkit("import", "sql", "-o", "sql/w.yaml")
    assert (brief.count("no script writes"), whole.count("no script writes")) == (2, 6)
    assert "and 4 more like that" in brief
