"""A folder of scripts is edited, and imported again."""

from pathlib import Path

import pytest
from typer.testing import CliRunner

import toolkit as tk
from toolkit.cli import app

FILE = "shop/shop.yaml"
DDL = "".join(
    f"CREATE TABLE {table} (id BIGINT) PARTITIONED BY (ds STRING) STORED AS ORC;\n"
    for table in "abcde"
)


def copy(source, target, day="${dt}"):
    return (
        f"INSERT OVERWRITE TABLE {target} PARTITION (ds='{day}')\n"
        f"SELECT id FROM {source} WHERE ds = '{day}';\n"
    )


def write(**scripts):
    for name, code in scripts.items():
        Path("shop", f"{name}.sql").write_text(code)


def start(day="${dt}"):
    Path("shop/sub").mkdir(parents=True)
    write(ddl=DDL, b=copy("a", "b", day), c=copy("b", "c", day))
    return tk.load(tk.save(tk.from_sql("shop"), FILE))


def again(**options):
    """The saved result, after which nothing is left to import."""
    preview = tk.import_into(FILE, "shop", **options)
    assert not preview.conflicts
    tk.save(preview.workspace, FILE)
    assert repr(tk.import_into(FILE, "shop")) == "Nothing changes."
    return tk.load(FILE)


def params(ws):
    return {name: dict(job.params) for name, job in ws.jobs.items()}


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("first", ["2024-03-01", "${etl_date}"])
@pytest.mark.parametrize("given", [None, {"dt": "$[yyyymmdd-3]"}])
def test_a_parameter_that_every_script_gains_gets_a_value(first, given):
    start(first)
    write(b=copy("a", "b"), c=copy("b", "c"), d=copy("c", "d"))
    ws = again(params=given)
    assert params(ws) == dict.fromkeys("bcd", given or {"dt": "${yyyy-mm-dd}"})
    assert ws.defaults.params == ws.jobs["b"].params
    assert Path(FILE).read_text().count("params") == 1


def gain_a_month():
    write(**{new: copy(old, new, "${dt}${month}") for old, new in ("ab", "bc", "cd")})


def test_a_gained_parameter_joins_the_users_defaults_and_a_jobs_own_parameters():
    ws = tk.update_defaults(start(), params={"dt": "$[yyyymmdd-3]"})
    tk.save(tk.update_job(ws, "b", params={"dt": "$[yyyymmdd-9]"}), FILE)
    gain_a_month()
    ws = again()
    usual = {"dt": "$[yyyymmdd-3]", "month": "${yyyy-mm}"}
    assert params(ws) == {"b": usual | {"dt": "$[yyyymmdd-9]"}, "c": usual, "d": usual}
    assert ws.defaults.params == usual


def test_a_default_that_the_scripts_have_replaced_stays_for_the_users_own_job():
    tk.save(tk.add_job(start(), "mine", code="SELECT '${dt}'"), FILE)
    write(b=copy("a", "b", "${ds}"), c=copy("b", "c", "${ds}"))
    assert list(again().defaults.params) == ["dt", "ds"]


def test_a_gained_parameter_does_not_reach_a_shell_job():
    tk.save(tk.add_job(start(), "mail", type="shell", code="echo $@"), FILE)
    gain_a_month()
    assert {name: list(each) for name, each in params(again()).items()} == {
        **{name: ["dt", "month"] for name in "bcd"},
        "mail": ["dt"],
    }


def test_a_gained_parameter_does_not_hide_that_of_a_workflow():
    workflow = {"schedule": {"cycle": "day"}, "params": {"month": "202401"}}
    ws = tk.update_workspace(start(), workflows={"w": workflow})
    tk.save(tk.update_job(ws, "b", workflow="w"), FILE)
    gain_a_month()
    assert [list(each) for each in params(again()).values()] == [["dt"], *[["dt", "month"]] * 2]


@pytest.mark.parametrize("first", ["2024-03-01", "${dt}"])
def test_the_values_in_the_defaults_win_over_guesses(first):
    mine = {"dt": "$[yyyymmdd-3]"}
    tk.save(tk.update_defaults(start(first), params=mine), FILE)
    write(b=copy("a", "b"), c=copy("b", "c"), d=copy("c", "d"), e=copy("d", "e", "${dt}${month}"))
    ws = again()
    assert params(ws) == {**dict.fromkeys("bcd", mine), "e": mine | {"month": "${yyyy-mm}"}}
    assert Path(FILE).read_text().count("yyyymmdd-3") == 2
    assert ws.jobs["e"].dialect == "hive"


def test_a_variable_of_the_workspace_is_not_hidden_by_a_guess():
    tk.save(tk.update_workspace(start("2024-03-01"), variables={"dt": "20240101"}), FILE)
    write(b=copy("a", "b"), d=copy("c", "d"))
    assert params(again()) == {name: {} for name in "bcd"}


def test_without_the_hidden_file_schedules_stay_and_new_jobs_get_their_values():
    ws = tk.update_defaults(start(), schedule={"cycle": "day", "at": "01:00"})
    tk.save(tk.update_job(ws, "c", schedule={"cycle": "day", "at": "03:00"}), FILE)
    Path("shop/.shop.yaml.json").unlink()
    write(d=copy("c", "d", "${ds}"), e=copy("c", "e", "${ds}"))
    ws = again()
    assert [str(job.schedule.at[0]) for job in ws.jobs.values()] == [
        "01:00", "03:00", "01:00", "01:00",
    ]  # fmt: skip
    assert list(ws.jobs["d"].params) == ["ds"]


@pytest.mark.parametrize(
    ("place", "added"),
    [
        ("sub/b.sql", ""),
        ("sub/b.sql", "-- note"),
        ("sub/other.sql", ""),
        ("sub/other.sql", "-- note"),
        ("other.sql", copy("a", "e")),
    ],
)
def test_a_job_follows_its_script(place, added):
    tk.save(tk.update_job(start(), "b", duration="20m"), FILE)
    Path("shop/b.sql").rename(f"shop/{place}").write_text(copy("a", "b") + added)
    Path("shop/ddl.sql").rename("shop/tables.sql")
    with pytest.raises(tk.ToolkitError, match="toolkit import FOLDER --into FILE"):
        tk.load(FILE)
    ws = again()
    assert (list(ws.jobs), ws.ddl) == (["b", "c"], ("tables.sql",))
    assert (ws.jobs["b"].script, ws.jobs["b"].duration) == (place, 1200)
    assert Path("shop", place).read_text() == copy("a", "b") + added
    assert len(list(Path().rglob("*.sql"))) == 3


def test_a_renamed_job_follows_its_script_through_several_edits():
    tk.save(tk.rename_job(tk.update_job(start(), "b", duration="20m"), "b", "mine"), FILE)
    for old, new, table in (("b", "x", "b"), ("x", "x", "d"), ("x", "y", "d")):
        Path(f"shop/{old}.sql").unlink()
        write(**{new: f"-- {new}\n" + copy("a", table)})
        jobs = again().jobs
        assert (set(jobs), jobs["mine"].script) == ({"mine", "c"}, f"{new}.sql")
        assert jobs["mine"].duration == 1200


def test_a_script_that_was_split_is_not_followed_and_the_notice_has_the_remedy():
    tk.save(tk.update_job(start(), "b", duration="20m"), FILE)
    Path("shop/b.sql").unlink()
    write(x=copy("d", "b"), y=copy("e", "b"))
    preview = tk.import_into(FILE, "shop")
    assert set(preview.workspace.jobs) == {"c", "x", "y"}
    assert "whether b.sql has become x.sql or y.sql; to keep the job" in repr(preview)
    Path(FILE).write_text(Path(FILE).read_text().replace("b.sql", "x.sql"))
    jobs = again().jobs
    assert (set(jobs), jobs["b"].duration) == ({"b", "c", "y"}, 1200)


def test_a_script_that_was_renamed_in_the_file_too_is_no_second_job():
    start()
    Path("shop/c.sql").rename("shop/other.sql")
    Path(FILE).write_text(Path(FILE).read_text().replace("c.sql", "other.sql"))
    assert list(again().jobs) == ["b", "c"]


def test_a_deleted_script_takes_its_job_along_and_the_command_says_so():
    tk.save(tk.update_workspace(start(), baselines={"early": {"jobs": "b", "by": "04:00"}}), FILE)
    Path("shop/b.sql").unlink()
    Path("shop/sub/b.sql").write_text("CREATE TABLE b (id INT) ENGINE=InnoDB")
    before = Path(FILE).read_text()
    command = ["import", "shop", "--into", FILE]
    shown = CliRunner().invoke(app, command).stdout
    assert "b.sql is gone, so the job is removed, and so is what watched only it: early" in shown
    assert Path(FILE).read_text() == before
    assert CliRunner().invoke(app, [*command, "--apply"]).exit_code == 0
    ws = tk.load(FILE)
    assert (list(ws.jobs), ws.jobs["c"].depends_on, ws.baselines) == (["c"], (), {})
    assert not Path("shop/b.sql").exists()


def test_only_new_guesses_are_told():
    start("${odd_date}")
    assert tk.import_into(FILE, "shop").notices == ()
    write(d=copy("c", "d", "${month}"))
    [notice] = tk.import_into(FILE, "shop").notices
    assert (notice.code, notice.message.fields["count"]) == ("date-parameter", 1)


def test_other_defaults_stay_when_one_is_set():
    ws = tk.update_defaults(start(), duration="20m")
    job = ws.jobs["b"]
    assert (job.dialect, list(job.params), job.duration) == ("hive", ["dt"], 1200)
    assert tk.update_defaults(ws, duration=None).jobs["b"].duration is None


def test_notices_show_as_sentences_with_the_worst_first():
    start()
    write(d=copy("c", "d", "${what}"))
    notices = tk.from_sql("shop").notices
    assert repr(notices).startswith("invalid: d: ${what} has no value")
    assert notices._repr_html_().count("<tr ") == len(notices)


def test_an_export_names_a_lost_key_once():
    exported = tk.export(tk.update_defaults(start(), duration="20m"), "shop.zip")
    assert [line for line in repr(exported).splitlines() if "duration" in line] == [
        "- the format has no place for duration (2 jobs)"
    ]


@pytest.mark.parametrize("platform", ["dataworks", "dataarts"])
@pytest.mark.parametrize("day", ["2024-03-01", "20240301"])
def test_the_remedy_for_a_fixed_date_spells_the_day_as_the_script_does(platform, day):
    start(day)
    ws = tk.from_sql("shop", platform)
    value = tk.lint(ws).query("rule == 'fixed-date'").fix.iloc[0].split("`day=")[1].rstrip("`.")
    ws = tk.update_job(ws, "b", params={"day": value})
    assert list(tk.preview(ws, "b", "2024-03-01").value) == [day]


def test_lint_tells_a_repeated_refusal_once():
    start()
    write(d="INSERT INTO d PARTITION (ds='x') VALUES (abs(1));\n" * 3)
    [fix] = tk.lint(tk.from_sql("shop")).query("rule == 'sql-refused'").fix
    assert fix == "Change the statements in lines 1, 2 and 3."
