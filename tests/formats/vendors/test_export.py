import json
import zipfile
from pathlib import Path

import pytest
from typer.testing import CliRunner

import toolkit as tk
from tests.formats.samples import (
    DAILY,
    DATAARTS,
    REAL_SOURCES,
    codes,
    job,
    node,
    refusal,
    spec,
    unzipped,
    write,
    zipped,
)
from toolkit.cli import app
from toolkit.editing.diff import differences

SOURCES = [*REAL_SOURCES, DATAARTS, *sorted(DATAARTS.glob("jobs/*.job"))]


def edited(ws):
    for name in [name for name, each in ws.jobs.items() if each.type != "external"][:1]:
        edits = {"params": {"p": "值'x'"}, "owner": "me", "priority": 2, "recurrence": "dry_run"}
        ws = tk.update_job(ws, name, **edits)
        if ws.jobs[name].schedule and not ws.jobs[name].depends_on:
            monthly = {"cycle": "month", "days": [1, "last"], "at": "03:10"}
            ws = tk.update_job(ws, name, schedule=monthly)
        ws = tk.rename_job(ws, name, "改名.x")
    first = {"code": "SELECT 1\n", "timeout": "90m", "valid_to": "2030-01-31"}
    ws = tk.add_job(ws, "first", schedule=DAILY, **first)
    second = {"type": "shell", "code": "echo", "retry": {"times": 2, "interval": "2m"}}
    return tk.add_job(ws, "second", schedule=DAILY, depends_on=["first"], **second)


def losses(exported):
    return [notice for notice in exported if notice.code in ("key-not-exported", "key-changed")]


@pytest.mark.parametrize("source", SOURCES, ids=lambda path: path.name)
def test_import_edit_export_and_import_again(tmp_path, source):
    ws = edited(tk.load(source))
    lost = losses(tk.export(ws, tmp_path / "out.zip"))
    assert [notice.message.fields["key"] for notice in lost] == [f"tables.{n}" for n in ws.tables]
    returned = tk.load(tmp_path / "out.zip")
    assert losses(tk.export(returned, tmp_path / "again.zip")) == []
    assert tk.load(tmp_path / "again.zip").jobs == returned.jobs
    assert tk.load(tk.save(ws, tmp_path / "w.yaml")) == ws


def test_a_package_of_format_1_loads_whole(tmp_path):
    released = json.loads((Path(__file__).parent / "format_1_package.json").read_text())
    with zipfile.ZipFile(zipped(tmp_path / "e.zip", released["files"]), "a") as archive:
        archive.comment = released["comment"].encode()
    ws = tk.load(tmp_path / "e.zip")
    changes = differences(tk.load(released["workspace"] | {"samples": "generate"}), ws)
    assert (list(changes), codes(ws)) == ([], ["code-missing"])


@pytest.mark.parametrize("platform", ["dataworks", "dataarts"])
def test_it_says_what_the_format_cannot_express(tmp_path, platform):
    keys = {
        "schedule": {"cron": "0 0 1 * * ?"},
        "duration": "10m",
        "retry": {"times": 1},
        "dialect": "duckdb",
    }
    ws = tk.load(
        {"platform": platform, "jobs": {"a": keys}, "alarms": {"broken": {"trigger": "failure"}}}
    )
    lost = tk.export(ws, tmp_path / "out.zip")
    assert [
        (notice.job, notice.message.removeprefix("the format has no place for "))
        for notice in losses(lost)
    ] == [
        ("", "alarms.broken: {trigger: failure}"),
        ("a", "dialect: duckdb"),
        ("a", "duration: 10m"),
    ]
    assert "No live service has accepted" in repr(lost)


def test_flowspec_fields_that_are_not_modelled_come_back(tmp_path):
    extras = {"id": "77", "datasets": [{"name": "d"}], "metadata": {"depth": 1.5, "on": True}}
    ws = tk.load(spec(node("a", "CDH_HIVE", cron="0 0 1 15W * ?") | extras))
    exported = tk.export(tk.rename_job(ws, "a", "b"), tmp_path / "o.zip", project="p")
    assert [notice.code for notice in exported] == ["open-guess"]
    files = unzipped(tmp_path / "o.zip")
    [written] = json.loads(files["DataStudio/DATAWORKS_PROJECT/b/b.schedule.json"])["spec"]["nodes"]
    assert written.items() >= extras.items()
    assert written["script"]["runtime"] == {"command": "CDH_HIVE", "commandTypeId": 270}
    assert written["trigger"]["cron"] == "0 0 1 15W * ?"


def test_dataarts_fields_that_are_not_modelled_come_back(tmp_path):
    tk.export(tk.load(DATAARTS), tmp_path / "o.zip")
    files = {name: json.loads(text) for name, text in unzipped(tmp_path / "o.zip").items()}
    written = files["jobs/ods_orders/ods_orders.job"]
    assert (written["logPath"], written["schedule"]["scheduleOffset"]) == ("obs://logs/ods", 1)
    assert written["schedule"]["cron"]["startTime"] == "2018-10-22T23:59:59+08"
    assert {"name": "database", "value": "ods"} in written["nodes"][0]["properties"]
    assert files["jobs/daily_report/count_orders.script"]["directory"] == "/reports"


def test_a_nul_in_a_folder_loses_no_job(tmp_path):
    ws = tk.load({"platform": "dataworks", "jobs": {"a": {"schedule": DAILY, "folder": "x/\0"}}})
    tk.export(ws, tmp_path / "o.zip")
    assert list(tk.load(tmp_path / "o.zip").jobs) == ["a"]


@pytest.mark.parametrize("platform", ["dataworks", "dataarts"])
def test_no_name_leads_a_member_out_of_the_zip(tmp_path, platform):
    jobs = {
        name: {"schedule": DAILY, "folder": "../.."}
        for name in ("..", "../x", "/x", "a", "A", "c:\\x")
    }
    ws = tk.load({"platform": platform, "jobs": jobs})
    tk.export(ws, tmp_path / "o.zip")
    assert len(tk.load(tmp_path / "o.zip").jobs) == len(jobs)
    names = [name.lower() for name in unzipped(tmp_path / "o.zip")]
    assert len(set(names)) == len(names)
    assert not any(part in ("..", "") or "\\" in part for name in names for part in name.split("/"))


def test_a_file_that_is_no_export_of_ours_is_kept(tmp_path):
    path, ws = write(tmp_path / "o.zip", "theirs"), tk.load(job("a"))
    assert "already exists" in str(refusal(tk.export, ws, path))
    assert path.read_text() == "theirs"
    assert tk.export(ws, path, overwrite=True) == []


def test_the_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    jobs = {"a": {"schedule": DAILY, "code": "SELECT 1"}}
    write(tmp_path / "shop.yaml", {"platform": "dataworks", "jobs": jobs})
    result = CliRunner().invoke(app, ["export", "shop.yaml", "--project", "p", "--json"])
    said = {"saved": str(tmp_path / "shop.zip"), "project": "p", "notices": []}
    assert (result.exit_code, json.loads(result.stdout)) == (0, said)
    write(tmp_path / "bad.yaml", {"platform": "dataarts", "jobs": {"a b": jobs["a"]}})
    result = CliRunner().invoke(app, ["export", "bad.yaml", "-o", "b.zip"])
    assert (result.exit_code, "rename it to 'a_b'" in result.stdout) == (1, True)


def test_a_table_that_is_only_named_is_no_loss(tmp_path):
    tables = {"named": {}, "declared": {"ddl": "CREATE TABLE declared (a BIGINT)"}}
    job = {"schedule": {"cycle": "day", "at": "01:00"}, "code": "SELECT 1"}
    ws = tk.load({"platform": "dataarts", "tables": tables, "jobs": {"j": job}})
    notices = tk.export(ws, tmp_path / "out.zip")
    lost = [notice.message.fields["key"] for notice in notices if notice.code == "key-not-exported"]
    assert lost == ["tables.declared"]
