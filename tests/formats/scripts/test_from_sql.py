"""A folder of scripts becomes a workspace."""

import zipfile
from pathlib import Path

import pytest

import toolkit as tk

DDL = """
CREATE TABLE ods_orders (id BIGINT, amount DOUBLE) PARTITIONED BY (ds STRING);
CREATE TABLE dwd_orders (id BIGINT, amount DOUBLE) PARTITIONED BY (ds STRING);
CREATE TABLE dws_sales (id BIGINT, amount DOUBLE) PARTITIONED BY (ds STRING);
"""
YESTERDAY = "TO_CHAR(DATEADD(TO_DATE('${bizdate}', 'yyyymmdd'), -1, 'dd'), 'yyyymmdd')"


def copy(source, target, day="'${bizdate}'"):
    return (
        f"INSERT OVERWRITE TABLE {target} PARTITION (ds='${{bizdate}}')\n"
        f"SELECT id, amount FROM {source} WHERE ds = {day};\n"
    )


SHOP = {
    "ddl/tables.sql": DDL,
    "dwd/dwd_orders.sql": "--odps sql\n--author:etl\n" + copy("ods_orders", "dwd_orders"),
    "dws/dws_sales.sql": copy("dwd_orders", "dws_sales"),
}


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def folder_of(files, name="shop"):
    for path, content in files.items():
        target = Path(name, path)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content if isinstance(content, bytes) else content.encode())
    return Path(name)


def parents(ws):
    return {name: [link.job for link in job.depends_on] for name, job in ws.jobs.items()}


def codes(ws):
    return [notice.code for notice in ws.notices]


def said(ws, code):
    return " ".join(notice.message for notice in ws.notices if notice.code == code)


def test_scripts_that_write_are_jobs_and_the_rest_is_ddl():
    ws = tk.from_sql(folder_of(SHOP))
    assert parents(ws) == {"dwd_orders": [], "dws_sales": ["dwd_orders"]}
    assert (ws.ddl, ws.samples, ws.jobs["dwd_orders"].owner) == (("ddl",), "generate", "etl")
    assert list(ws.tables) == ["ods_orders"]
    assert ws.jobs["dws_sales"].params == {"bizdate": "$bizdate"}
    assert set(codes(ws)) == {"dialect-guessed", "schedule-guessed", "date-parameter"}
    assert set(tk.lint(ws).severity) <= {"hint"}
    assert tk.load("shop") == ws


def test_a_zip_gives_the_same_and_its_scripts_are_saved():
    with zipfile.ZipFile("shop.zip", "w") as archive:
        for path, code in SHOP.items():
            archive.writestr(path, code)
    ws = tk.load("shop.zip")
    assert ws == tk.from_sql("shop.zip") == tk.from_sql(folder_of(SHOP))
    assert tk.load(tk.save(ws, "elsewhere/shop.yaml")) == ws


@pytest.mark.parametrize("path", ["shop/shop.yaml", "shop.yaml"])
def test_saving_leaves_the_scripts_where_they_are(path):
    files = SHOP | {"dws/dws_sales.sql": ("-- 销售\r\n" + SHOP["dws/dws_sales.sql"]).encode("gbk")}
    ws = tk.from_sql(folder_of(files))
    before = {file: file.read_bytes() for file in Path().rglob("*.sql")}
    text = tk.save(ws, path).read_text()
    assert {file: file.read_bytes() for file in Path().rglob("*.sql")} == before
    assert (text.count("cycle"), text.count("$bizdate")) == (1, 1)
    assert parents(tk.load(path)) == parents(ws)


@pytest.mark.parametrize("path", ["shop/shop.yaml", "shop.yaml"])
def test_importing_again_adds_new_scripts_and_keeps_edits(path):
    tk.save(tk.from_sql(folder_of(SHOP), dialect="spark", params={"bizdate": "$[yyyymmdd]"}), path)
    edited = tk.update_job(tk.load(path), "dws_sales", schedule={"cycle": "day", "at": "03:00"})
    tk.save(tk.rename_job(edited, "dwd_orders", "orders"), path)
    assert tk.import_into(tk.load(path), "shop").changes == ()
    folder_of(
        {
            "ads/dws_sales.sql": "CREATE TABLE ads LIKE dws_sales;\n" + copy("dws_sales", "ads"),
            "more.ddl": "CREATE TABLE z (a INT);",
        }
    )
    merged = tk.import_into(tk.load(path), "shop")
    ws = tk.load(tk.save(merged.workspace, path))
    assert not merged.conflicts
    assert parents(ws) == {"orders": [], "dws_sales": ["orders"], "ads_dws_sales": ["dws_sales"]}
    assert str(ws.jobs["dws_sales"].schedule.at[0]) == "03:00"
    new = ws.jobs["ads_dws_sales"]
    assert (new.dialect, new.params) == ("spark", {"bizdate": "$[yyyymmdd]"})
    assert len(list(Path().rglob("*.sql"))) == 4


@pytest.mark.parametrize(
    ("writer", "reader", "linked"),
    [
        (copy("s", "x"), copy("shop.x", "y"), True),
        (copy("s", "X"), "USE shop; " + copy("`x`", "y"), True),
        ("USE one; " + copy("s", "x"), "USE other; " + copy("x", "y"), False),
        (copy("s", "x"), copy("s", "y", "MAX_PT('x')"), True),
        (copy("s", "x"), "CREATE TEMPORARY VIEW v AS SELECT * FROM x; " + copy("v", "y"), True),
        (copy("s", "x"), "WITH x AS (SELECT 1 a) INSERT OVERWRITE TABLE y SELECT a FROM x", False),
        (copy("s", "x"), copy("x", "x", YESTERDAY), False),
        (copy("s", "x"), "CREATE TABLE IF NOT EXISTS x (id INT); " + copy("x", "y"), True),
        (copy("s", "t_x"), copy("t_x", "y"), False),
        (copy("s", "t_x"), "--@extra_input=t_x\n" + copy("t_x", "y"), True),
        (copy("s", "x"), "--@exclude_input=shop.x\n" + copy("x", "y"), False),
        ("--@exclude_output=x\n" + copy("s", "x"), copy("x", "y"), False),
        ("--@extra_output=z\n" + copy("s", "x"), copy("z", "y"), True),
        ("CREATE TABLE x_${bizdate} AS SELECT 1 a", copy("x_${bizdate}", "y"), True),
        ("CREATE TABLE x AS SELECT 1 a; DROP TABLE x; " + copy("s", "z"), copy("x", "y"), False),
    ],
)
def test_links_follow_the_vendors_parsing_rules(writer, reader, linked):
    ws = tk.from_sql(folder_of({"writer.sql": writer, "reader.sql": reader}))
    assert parents(ws) == {"reader": ["writer"] if linked else [], "writer": []}


def test_a_link_is_found_through_a_view():
    view = "CREATE VIEW recent AS SELECT id, amount, ds FROM dwd_orders;"
    ws = tk.from_sql(
        folder_of(SHOP | {"ddl/view.sql": view, "report.sql": copy("recent", "report")})
    )
    assert parents(ws)["report"] == ["dwd_orders"]


@pytest.mark.parametrize(
    ("code", "self_dependent"),
    [
        (copy("t", "t", YESTERDAY), True),
        (copy("t", "t", "MAX_PT('t')"), True),
        ("INSERT OVERWRITE TABLE t SELECT n + 1 FROM t", True),
        (copy("s", "t") + copy("t", "u"), False),
        ("INSERT OVERWRITE TABLE t SELECT 1 n; INSERT OVERWRITE TABLE u SELECT n FROM t", False),
        ("DROP TABLE t; CREATE TABLE t AS SELECT 1 n; INSERT INTO u SELECT n FROM t", False),
    ],
)
def test_a_job_that_reads_its_own_past_is_self_dependent(code, self_dependent):
    assert tk.from_sql(folder_of({"job.sql": code})).jobs["job"].self_dependent == self_dependent


def test_a_cycle_is_named_and_broken_against_the_layers():
    ws = tk.from_sql(
        folder_of({"ads_a.sql": copy("dwd_b", "ads_a"), "dwd_b.sql": copy("ads_a", "dwd_b")})
    )
    assert parents(ws) == {"ads_a": ["dwd_b"], "dwd_b": []}
    assert "ads_a -> dwd_b" in said(ws, "circular-dependency")


def test_a_cycle_is_broken_where_a_script_only_looks():
    files = {"a.sql": copy("b", "a"), "b.sql": copy("s", "b") + "SELECT * FROM a"}
    assert parents(tk.from_sql(folder_of(files))) == {"a": ["b"], "b": []}


def test_a_cycle_through_yesterday_waits_for_the_previous_cycle():
    ws = tk.from_sql(folder_of({"a.sql": copy("b", "a", YESTERDAY), "b.sql": copy("a", "b")}))
    assert [job.depends_on[0].mode for job in ws.jobs.values()] == ["previous_cycle", "same_cycle"]


@pytest.mark.parametrize("platform", ["dataworks", "dataarts"])
@pytest.mark.parametrize(
    ("dialect", "text", "name", "value"),
    [
        ("maxcompute", "'${bizdate}'", "bizdate", "20240229"),
        ("maxcompute", "'${dt}'", "dt", "20240229"),
        ("maxcompute", "TO_DATE('${dt}', 'yyyy-mm-dd')", "dt", "2024-02-29"),
        ("maxcompute", "'${nowdate}'", "nowdate", "20240301"),
        ("maxcompute", "'${bizmonth}'", "bizmonth", "202402"),
        ("maxcompute", "'${bizhour}'", "bizhour", "00"),
        ("hive", "'${hiveconf:dt}'", "dt", "2024-02-29"),
        ("hive", "'${bizdate}'", "bizdate", "20240229"),
        ("hive", "date_sub('${bizdate}', 7)", "bizdate", "2024-02-29"),
        ("hive", "date_format('${bizdate}', 'yyyyMMdd')", "bizdate", "2024-02-29"),
        ("hive", "unix_timestamp('${do_date}', 'yyyyMMdd')", "do_date", "20240229"),
        ("hive", "IF(n = ${pt}, 1, 0)", "pt", "20240229"),
        ("hive", "'${year}/${month}/${day}'", "month", "02"),
        ("hive", "'${year}/${month}/${day}'", "day", "29"),
        ("spark", "'${pt_last}'", "pt_last", "2024-02-28"),
        ("spark", "date_add('${since}', 1)", "since", "2024-02-29"),
    ],
)
def test_dates_get_the_spelling_that_the_code_expects(platform, dialect, text, name, value):
    folder = folder_of({"job.sql": f"INSERT OVERWRITE TABLE t SELECT {text} AS v FROM s"})
    values = tk.preview(tk.from_sql(folder, platform, dialect), "job", "2024-02-29")
    assert dict(zip(values.name, values.value, strict=True))[name] == value


def test_a_script_without_a_sign_follows_the_folder():
    dashed = copy("x", "y", "date_sub('${bizdate}', 1)")
    ws = tk.from_sql(folder_of({"x.sql": copy("s", "x"), "y.sql": dashed}), dialect="hive")
    assert ws.jobs["x"].params == {"bizdate": "${yyyy-mm-dd}"}


def test_what_is_no_parameter_gets_no_value():
    code = (
        "SET hivevar:n=5; INSERT INTO t SELECT get_json_object(j, '$.a'), '$os', ${n}, '${region}' "
        "FROM s -- ${day}"
    )
    ws = tk.from_sql(folder_of({"job.hql": code}))
    assert not ws.jobs["job"].params
    assert said(ws, "unassigned-variable") == "${region} has no value: give it one in params"
    assert tk.from_sql("shop", params="region=east").jobs["job"].params == {"region": "east"}


def test_a_job_that_writes_hours_runs_hourly_on_the_hour_before():
    code = "INSERT OVERWRITE TABLE t PARTITION (ds='${bizdate}', hh='${hour}') SELECT a FROM s"
    ws = tk.from_sql(folder_of({"job.sql": code}))
    values = tk.preview(ws, "job", "2024-02-29", "00:00", "01:00")
    assert list(values.value) == ["20240229", "23", "20240301", "00"]
    assert list(ws.jobs["job"].guessed) == ["schedule"]


@pytest.mark.parametrize("platform", ["dataworks", "dataarts"])
def test_a_daily_job_does_not_wait_for_the_rest_of_its_run_day(platform):
    hours = (
        "INSERT OVERWRITE TABLE x PARTITION (ds='${bizdate}', hh='${hour}') SELECT id, amount "
        "FROM s"
    )
    ws = tk.from_sql(folder_of({"hours.sql": hours, "day.sql": copy("x", "y")}), platform)
    assert set(tk.lint(ws).severity) == {"hint"}, tk.lint(ws)
    [started] = tk.simulate(ws, "2024-03-01").instances.query("job == 'day'").started
    assert f"{started:%d %H:%M}" == "02 00:05"


@pytest.mark.parametrize(
    ("code", "dialect"),
    [
        ("CREATE TABLE t (a INT) LIFECYCLE 7", None),
        ("CREATE EXTERNAL TABLE t (a INT) STORED AS ORC", "hive"),
        ("--odps sql\nCREATE TABLE t (a INT) STORED AS ORC", "hive"),
        ("CREATE TABLE t (a INT) USING PARQUET", "spark"),
        ("CREATE TABLE t (a INT) ENGINE=InnoDB", "mysql"),
    ],
)
def test_the_dialect_is_detected(code, dialect):
    ws = tk.from_sql(folder_of({"t.sql": code, "job.sql": "INSERT INTO t SELECT 1"}))
    assert ws.jobs["job"].dialect == dialect


PLAIN = "INSERT INTO report SELECT id FROM t"


@pytest.mark.parametrize(
    ("path", "code", "dialect"),
    [
        ("hologres/job.sql", PLAIN, "postgres"),
        ("ads/04_Holo_SQL/job.sql", PLAIN, "postgres"),
        ("job.sql", f"--Hologres SQL\n{PLAIN}", "postgres"),
        ("job.sql", f"/*\n * GaussDB table: daily report */\n{PLAIN}", "postgres"),
        ("job.sql", "INSERT INTO report SELECT id::text FROM t", "postgres"),
        ("job.sql", f"CREATE TABLE report (id INT) WITH (orientation = 'row');{PLAIN}", "postgres"),
        ("job.sql", f"-- For Hologres to read\n{PLAIN}", None),
        ("job.sql", f"{PLAIN} WHERE kind = 'a::text'", None),
        ("to_hologres/job.sql", PLAIN, None),
        ("hologres/job.sql", "INSERT OVERWRITE TABLE report SELECT id FROM t", None),
        ("hologres/job.sql", f"{PLAIN} WHERE ds = MAX_PT('t')", None),
    ],
)
def test_a_postgres_script_is_told_among_maxcompute_ones(path, code, dialect):
    others = {"t.sql": "CREATE TABLE t (id INT) LIFECYCLE 7", "a.sql": "INSERT INTO t SELECT 1"}
    ws = tk.from_sql(folder_of(others | {path: code}))
    assert (ws.jobs["a"].dialect, ws.jobs["job"].dialect) == (None, dialect)


@pytest.mark.parametrize(
    ("name", "content", "code"),
    [
        ("empty.sql", "", "writes-nothing"),
        ("scratch.sql", "SELECT * FROM dws_sales", "writes-nothing"),
        ("open.sql", "INSERT INTO t SELECT 'never closed", "unreadable-script"),
        ("pyodps.sql", "from odps import ODPS\nfor t in o.list_tables():\n    print(t)", "not-sql"),
        ("source.sql", "CREATE TABLE u (id INT AUTO_INCREMENT) ENGINE=InnoDB", "other-program"),
        ("dws/dws_sales_20240105.sql", SHOP["dws/dws_sales.sql"], "copy-of-script"),
        ("binary.sql", bytes(range(256)) * 4, None),
    ],
)
def test_a_file_that_is_no_job_is_named_and_skipped(name, content, code):
    ws = tk.from_sql(folder_of(SHOP | {name: content, ".DS_Store": b"\0\1"}))
    assert list(ws.jobs) == ["dwd_orders", "dws_sales"]
    [notice] = [notice for notice in ws.notices if notice.kind == "left out"]
    assert name in notice.message
    assert code in (None, notice.code)


def test_repeated_file_names_take_their_folders():
    files = {
        "a/insert.sql": copy("s", "a"),
        "x/b/insert.sql": copy("a", "b"),
        "y/b/insert.sql": copy("b", "c"),
    }
    assert list(tk.from_sql(folder_of(files)).jobs) == ["a_insert", "x_b_insert", "y_b_insert"]


def test_tables_without_ddl_get_the_columns_that_the_code_shows():
    code = """INSERT OVERWRITE TABLE totals PARTITION (ds='${bizdate}')
        SELECT u.city, SUM(o.paid) AS paid FROM orders o JOIN users u ON o.user_id = u.id
        WHERE o.ds = '${bizdate}' GROUP BY u.city"""
    ws = tk.from_sql(folder_of({"totals.sql": code}))
    assert all(table.inferred for table in ws.tables.values())
    columns = {name: sorted(table.ddl.split("`")[1::2]) for name, table in ws.tables.items()}
    assert columns == {
        "orders": ["ds", "paid", "user_id"],
        "totals": ["city", "ds", "paid"],
        "users": ["city", "id"],
    }
    assert "`paid` DOUBLE" in ws.tables["orders"].ddl
    assert ws.tables["orders"].ddl.endswith("PARTITIONED BY (`ds` STRING)")


@pytest.mark.parametrize(
    ("read", "meant"),
    [
        ("dwd_order", "dwd_orders"),
        ("dwd_ordres", "dwd_orders"),
        ("dwdorders", "dwd_orders"),
        ("dws_sale", "dws_sales"),
        ("dws_orders", None),
        ("dwd_orders2", None),
        ("dwd_refunds", None),
    ],
)
def test_a_near_miss_is_not_declared(read, meant):
    ws = tk.from_sql(
        folder_of(SHOP | {"x.sql": "CREATE TABLE x LIKE dws_sales;" + copy(read, "x")})
    )
    assert (read in ws.tables) == (meant is None)
    assert said(ws, "misspelt-table").endswith(f"did you mean {meant}?" if meant else "")


def test_a_folder_without_scripts_is_an_error():
    with pytest.raises(tk.ToolkitError) as caught:
        tk.from_sql(folder_of({"a.sql": "SELECT 1"}))
    assert (caught.value.code, "a.sql" in str(caught.value)) == ("no-scripts", True)


@pytest.mark.parametrize(
    ("query", "column"),
    [
        (
            "SELECT after.id, 1 FROM s WHERE s.after.by.num > 0",
            "`after` STRUCT<`id`: STRING, `by`: STRUCT<`num`: BIGINT>>",
        ),
        ("SELECT 1, IF(quantity = '', 0, quantity / 2) FROM s", "`quantity` STRING"),
        ("SELECT id, amount FROM s", "`id` BIGINT"),
        ("SELECT CAST(id AS BIGINT) id, amount FROM s", "`id` STRING"),
        ("SELECT id, amount FROM s WHERE wk = MAX_PT('s')", "PARTITIONED BY (`wk` STRING)"),
    ],
)
def test_inferred_types_follow_the_use(query, column):
    code = f"INSERT OVERWRITE TABLE dwd_orders PARTITION (ds='${{bizdate}}') {query}"
    assert column in tk.from_sql(folder_of({"ddl.sql": DDL, "job.sql": code})).tables["s"].ddl


def test_a_targets_columns_are_those_of_the_first_insert_that_shows_them():
    code = "TRUNCATE TABLE t; INSERT INTO t SELECT * FROM s; INSERT INTO t (a, b) SELECT 1, 2"
    assert tk.from_sql(folder_of({"job.sql": code})).tables["t"].ddl.split("`")[1::2] == ["a", "b"]


def test_a_first_load_is_run_by_hand():
    files = {
        "dwd/init_dwd_orders.sql": copy("ods_orders", "dwd_orders"),
        "init_other.sql": copy("ods_orders", "other"),
    }
    ws = tk.from_sql(folder_of(SHOP | files))
    assert [name for name, job in ws.jobs.items() if not job.schedule.periodic] == [
        "init_dwd_orders"
    ]
    assert parents(ws)["dws_sales"] == ["dwd_orders"]
    assert set(tk.lint(ws).severity) == {"hint"}


@pytest.mark.parametrize(
    ("written", "read", "params", "value", "linked"),
    [
        ("prod_ods.x", "${ods}.x", None, "prod_ods", True),
        ("${ods}.x", "${ods}.x", None, "ods", True),
        ("${dw}.x", "${ods}.x", None, "ods", False),
        ("x", "${hivevar:ods}.x", None, "default", True),
        ("x_east", "x_${ods}", "ods=east", "east", True),
    ],
)
def test_a_parameter_may_be_part_of_a_name(written, read, params, value, linked):
    folder = folder_of({"writer.sql": copy("s", written), "reader.sql": copy(read, "y")})
    ws = tk.from_sql(folder, dialect="hive", params=params)
    assert (ws.jobs["reader"].params["ods"], bool(parents(ws)["reader"])) == (value, linked)
    assert set(tk.lint(ws).severity) == {"hint"}


def test_forgotten_quotes_do_not_set_one_script_apart():
    files = {
        "x.sql": copy("s", "x", "date_sub('${bizdate}', 1)"),
        "y.sql": copy("x", "y", "${bizdate}"),
        "z.sql": copy("s", "z", "date_sub('${bizdate}', 1)"),
    }
    found = tk.lint(tk.from_sql(folder_of(files), dialect="hive")).query("severity != 'hint'")
    assert found[["rule", "job"]].to_numpy().tolist() == [["unquoted-date", "y"]]


def test_a_guess_stays_in_lint_until_it_is_settled():
    ws = tk.from_sql(folder_of(SHOP | {"x.sql": copy("ods_orders", "x", "'${since_day}'")}))
    ws = tk.load(tk.save(ws, "shop/shop.yaml"))

    def guesses(ws):
        return list(tk.lint(ws).query("rule == 'guessed-at-import'").job)

    assert guesses(ws) == guesses(tk.update_job(ws, "x", duration="1h")) == ["x"]
    assert guesses(tk.update_job(ws, "x", params="bizdate=$bizdate since_day=${yyyymmdd-7}")) == []


@pytest.mark.slow
@pytest.mark.parametrize("platform", ["dataworks", "dataarts"])
def test_a_statement_on_inferred_columns_is_unchecked_and_the_job_below_is_judged_alone(platform):
    files = SHOP | {"ddl/tables.sql": DDL.replace("ods_orders", "unused")}
    run = tk.smoke_test(tk.from_sql(folder_of(files), platform), None, "2024-03-01")
    outcomes = dict(zip(run.instances.job, run.instances.outcome, strict=True))
    assert outcomes == {"dwd_orders": "unchecked", "dws_sales": "passed"}


def test_the_example_folder_has_one_mistake():
    found = tk.lint(tk.from_sql(tk.example_scripts())).query("severity != 'hint'")
    assert found[["rule", "job", "line"]].to_numpy().tolist() == [["read-too-early", "dws_city", 8]]
    fixed = tk.from_sql("scripts", params={"today": "$bizdate"})
    assert tk.lint(fixed).query("severity != 'hint'").empty
    assert tk.smoke_test(fixed, None, "2024-03-01").outcome == "passed"
