import json
import os
import random

import pandas as pd
import pytest

import toolkit as tk
from toolkit.smoke.generation import planning

DAY = "2024-03-01"
SEEDS = int(os.environ.get("TOOLKIT_TEST_SCALE", "1")) * 6
EVENTS = """CREATE TABLE s (
    id BIGINT, kind STRING, amount DECIMAL(10, 2), n INT, created TIMESTAMP, day STRING, ms STRING,
    seconds BIGINT, body STRING, tags STRING, info STRUCT<state: STRING, score: INT>,
    items ARRAY<STRUCT<sku: STRING, qty: INT>>, props MAP<STRING, STRING>, ok BOOLEAN
) PARTITIONED BY (ds STRING)"""
TABLES = {
    "s": EVENTS,
    "users": "CREATE TABLE users (user_id STRING, city STRING, age INT)",
    "orders": "CREATE TABLE orders (order_id BIGINT, user_id BIGINT, state STRING, total DOUBLE)",
    "t": "CREATE TABLE t (id BIGINT, label STRING) PARTITIONED BY (ds STRING)",
}
WRITE = "INSERT OVERWRITE TABLE t PARTITION (ds = '${d}') SELECT 1, 'own'"
DIVIDES = "SELECT 1 / (length(v) - length(v)) FROM p"
READ = "SELECT id, label, ds FROM t WHERE ds {}"


def workspace(tables=TABLES, dialect="spark", **jobs):
    usual = {"schedule": {"cycle": "day", "at": "02:00"}, "dialect": dialect}
    usual["params"] = "d=$bizdate iso=${yyyy-mm-dd} before=${yyyymmdd-1} after=${yyyymmdd+1}"
    jobs = {name: {"code": job} if isinstance(job, str) else job for name, job in jobs.items()}
    return tk.load(
        {
            "platform": "dataworks",
            "samples": "generate",
            "tables": {name: {"ddl": ddl} for name, ddl in tables.items()},
            "jobs": {name: usual | job for name, job in jobs.items()},
        }
    )


def result(ws, job="j", jobs=None, **keys):
    run = tk.smoke_test(ws, jobs, DAY, **keys)
    assert run.passed, run
    return run.result(job)


CONDITIONS = [
    "kind = 'insert'",
    "kind IN ('a', 'b') AND n > 500",
    "kind <> 'test' AND amount BETWEEN 1000 AND 1001",
    "NOT (kind = 'x' OR n < 70)",
    "kind LIKE 'ios%'",
    "lower(trim(kind)) = 'paid'",
    "kind RLIKE '^[0-9]{3}$'",
    "length(kind) = 10",
    "nvl(kind, '') = 'y' AND ok",
    "kind IS NULL AND n = 3",
    "created >= date_sub('${iso}', 90) AND created < date_sub('${iso}', 60)",
    "date_format(created, 'yyyyMMdd') = '${before}'",
    "day = date_sub('${iso}', 7)",
    "datediff('${iso}', day) BETWEEN 20 AND 22",
    "to_date(from_unixtime(seconds)) = '${iso}'",
    "from_unixtime(CAST(CAST(ms AS BIGINT) / 1000 AS BIGINT), 'yyyy-MM-dd') = '${iso}'",
    "get_json_object(body, '$.page.id') = 'cart'",
    "info.state = '60080' AND info.score >= 90",
    "props['os'] = 'android'",
    "CASE WHEN n > 200 THEN 'big' WHEN kind = 'vip' THEN 'vip' ELSE 'other' END = 'vip'",
    "amount > n * 100",
    "replace(day, '-', '') = substr(tags, 1, 8)",
]


def test_rows_get_through_each_kind_of_filter_and_some_do_not():
    jobs = {
        f"j{n}": f"SELECT count_if({test}) AS met, count(*) AS rows FROM s WHERE ds = '${{d}}';"
        f"SELECT id FROM s WHERE ds = '${{d}}' AND {test}"
        for n, test in enumerate(CONDITIONS)
    }
    run = tk.smoke_test(workspace(**jobs), None, DAY)
    assert run.passed, run
    counts = {test: len(run.result(job)) for job, test in zip(jobs, CONDITIONS, strict=True)}
    today = (run.table("s")["ds"] == "20240301").sum()
    assert [test for test, count in counts.items() if not 0 < count < today] == []


@pytest.mark.parametrize(
    "query",
    [
        "SELECT 1 FROM orders o JOIN users u ON o.user_id = u.user_id "
        "WHERE u.city = 'x' AND o.state = 'y'",
        "SELECT 1 FROM orders JOIN users USING (user_id) WHERE user_id = 77",
        "SELECT 1 FROM users u LEFT JOIN orders o ON o.user_id = u.user_id "
        "WHERE o.order_id IS NULL",
        "SELECT 1 FROM users WHERE user_id IN (SELECT user_id FROM orders WHERE total > 9000)",
        "WITH c AS (SELECT user_id, sum(total) AS spent FROM orders GROUP BY user_id) "
        "SELECT 1 FROM c JOIN users u ON u.user_id = c.user_id WHERE spent > 5000 AND age < 18",
        "SELECT 1 FROM (SELECT state AS v FROM orders UNION ALL SELECT city FROM users) x "
        "WHERE v = 'z'",
        "SELECT 1 FROM s LATERAL VIEW explode(items) e AS item "
        "WHERE ds = '${d}' AND item.qty > 400",
        "SELECT 1 FROM s LATERAL VIEW json_tuple(body, 'a', 'b') e AS a, b "
        "WHERE ds = '1' AND b = 'k'",
        "SELECT 1 FROM s LATERAL VIEW explode(split(tags, ',')) e AS tag WHERE tag = 'new'",
    ],
)
def test_rows_get_through_joins_and_nested_queries(query):
    assert len(result(workspace(j=query)))


ODD_CONDITIONS = [
    "+".join(["n"] * 600) + " > 5",
    "regexp_replace() > 1 AND split(',') = 'a' AND substr(kind) = 'a' AND max() = n",
    "from_unixtime(sum()) > day AND to_date(left()) = '2024-01-01' AND round(n, 99) > 1",
    "created - created > INTERVAL 1 DAY AND created - created BETWEEN INTERVAL 1 DAY AND n",
    "n > 99999999999999999999999999 AND amount = 1e400 AND date_add(day, 999999999) > '0001-01-01'",
]


def test_odd_or_mistaken_code_does_not_stop_the_generator():
    jobs = {f"j{n}": f"SELECT 1 FROM s WHERE {test}" for n, test in enumerate(ODD_CONDITIONS)}
    assert len(tk.sample_data(workspace(**jobs), DAY)["s"])


def test_a_filter_far_below_reaches_the_source():
    ws = workspace(
        a="INSERT OVERWRITE TABLE t PARTITION (ds = '${d}') "
        "SELECT order_id, upper(city) FROM orders o JOIN users u ON o.user_id = u.user_id "
        "WHERE state = 'paid'",
        j={"depends_on": "a", "code": READ.format("= '${d}' AND label = 'HANGZHOU'")},
    )
    assert len(result(ws))


def test_rows_include_a_null_an_unmatched_key_and_a_dropped_row():
    query = "SELECT 1 FROM orders o JOIN users u ON o.user_id = u.user_id WHERE state <> 'void'"
    rows = tk.sample_data(workspace(j=query), DAY)
    orders, users = rows["orders"], rows["users"]
    assert users["city"].isna().any()
    assert "void" in set(orders["state"])
    assert set(orders["user_id"].astype(str)) - set(users["user_id"])
    assert users["user_id"].is_unique
    assert len(orders) < 30


def test_each_branch_of_a_case_has_a_row_on_its_boundary():
    code = "SELECT CASE WHEN age >= 900 AND city = 'x' THEN 1 WHEN age = 777 THEN 2 END FROM users"
    rows = tk.sample_data(workspace(j=code), DAY)["users"]
    assert ((rows["age"] == 900) & (rows["city"] == "x")).any()
    assert (rows["age"] == 777).any()


def test_nested_values_have_what_the_code_reads():
    code = "SELECT get_json_object(body, '$.cart[0].sku'), props['os'] FROM s WHERE ds = '${d}'"
    row = tk.sample_data(workspace(j=code), DAY)["s"].iloc[0]
    assert json.loads(row["body"])["cart"][0]["sku"]
    assert (list(row["props"]), list(row["info"])) == (["os"], ["state", "score"])


def test_rows_follow_the_seed_and_can_be_saved_and_given_back(tmp_path):
    ws = workspace(j="SELECT id, info, items, created FROM s WHERE ds = '${d}' AND n > 3")
    rows = tk.sample_data(ws, DAY, seed=5)
    pd.testing.assert_frame_equal(rows["s"], tk.sample_data(ws, DAY, seed=5)["s"])
    assert not rows["s"].equals(tk.sample_data(ws, DAY)["s"])
    generated = result(ws, seed=5)
    pd.testing.assert_frame_equal(result(ws, tables=rows, generate=False), generated)
    files = {"s": tk.to_csv(rows["s"], tmp_path / "s.csv")}
    pd.testing.assert_frame_equal(result(ws, tables=files, generate=False), generated)


def test_generated_rows_are_marked_and_share_a_given_samples_keys():
    ws = workspace(j="SELECT city FROM orders o JOIN users u ON o.user_id = u.user_id")
    run = tk.smoke_test(
        ws, "j", DAY, tables={"users": pd.DataFrame({"user_id": ["7"], "city": ["Xi'an"]})}
    )
    assert set(run.result("j")["city"]) == {"Xi'an"}
    assert dict(run.samples[["table", "origin"]].values) == {
        "orders": "generated",
        "users": "given",
    }
    assert "The rows of orders were generated" in repr(run)
    assert tk.smoke_test(ws, "j", DAY, generate=False).result("j").empty


def test_an_undeclared_table_stays_missing():
    run = tk.smoke_test(workspace(j="SELECT id FROM nowhere"), "j", DAY)
    assert (run.outcome, list(run.causes["code"])) == ("failed", ["unknown-table"])


@pytest.mark.parametrize(
    ("writer", "condition", "tested", "partitions"),
    [
        ({}, "= '${d}'", "j", {"20240301"}),
        ({}, "= '${before}'", None, {"20240229"}),
        ({}, "= '${after}'", "j", set()),
        ({}, "= '${after}'", None, set()),
        ({}, "= '${iso}'", "j", set()),
        ({}, "= '20230105'", "j", {"20230105"}),
        ({"params": "d=${yyyymmdd-1}"}, "= '${d}'", "j", set()),
        ({"valid_from": "2024-03-02"}, "= '${before}'", "j", set()),
        ({"schedule": {"cycle": "week", "weekdays": "mon"}}, "= '${d}'", "j", set()),
        ({"schedule": {"cycle": "week", "weekdays": "mon"}}, "= '20240225'", "j", {"20240225"}),
        ({"schedule": {"cycle": "day", "at": "09:00"}}, "= '${d}'", "j", set()),
        ({"type": "sync", "code": "{}", "writes": "t/ds=${d}"}, "= '${d}'", "j", {"20240301"}),
        ({"type": "sync", "code": "{}", "writes": "t/ds=${d}"}, "= '${iso}'", "j", set()),
    ],
)
def test_a_written_table_has_only_what_its_writer_would_have_written(
    writer, condition, tested, partitions
):
    ws = workspace(w={"code": WRITE, **writer}, j=READ.format(condition))
    assert set(result(ws, jobs=tested)["ds"]) == partitions


EXTERNAL = TABLES["t"].replace("TABLE", "EXTERNAL TABLE")
ADD = "ALTER TABLE t ADD IF NOT EXISTS PARTITION (ds = '${d}')"
LOAD = "LOAD DATA INPATH '/in' OVERWRITE INTO TABLE t PARTITION (ds = '${d}')"


@pytest.mark.parametrize(
    ("ddl", "code", "day", "has_rows"),
    [
        (EXTERNAL, ADD, "d", True),
        (EXTERNAL, ADD, "after", False),
        (TABLES["t"], ADD, "d", False),
        (TABLES["t"], LOAD, "d", True),
        (EXTERNAL, "MSCK REPAIR TABLE t", "d", True),
        (None, f"DROP TABLE IF EXISTS t; {EXTERNAL}; {LOAD}", "d", True),
    ],
)
def test_a_partition_that_is_filled_from_files_gets_rows(ddl, code, day, has_rows):
    reader = {"depends_on": "w", "code": READ.format(f"= '${{{day}}}'")}
    ws = workspace({"t": ddl} if ddl else {}, "hive", w=code, j=reader)
    assert len(result(ws)) > 0 if has_rows else result(ws).empty


@pytest.mark.parametrize("fill", [LOAD, "SELECT 1"])
def test_a_script_reads_the_files_of_a_table_that_it_has_just_made(fill):
    code = ";".join(["DROP TABLE IF EXISTS t", EXTERNAL, fill, READ.format("= '${d}'")])
    run = tk.smoke_test(workspace({}, "hive", j=code), "j", DAY)
    assert 0 < len(run.result("j")) <= run.samples["rows"][0] == len(run.table("t"))


def test_an_error_that_a_generated_value_causes_is_only_a_doubt():
    ws = workspace(dialect="postgres", tables={"p": "CREATE TABLE p (v TEXT)"}, j=DIVIDES)
    run = tk.smoke_test(ws, "j", DAY)
    assert (run.outcome, list(run.causes["code"])) == ("unchecked", ["generated-value"])
    assert tk.smoke_test(ws, "j", DAY, tables={"p": pd.DataFrame({"v": ["a"]})}).outcome == "failed"


def test_a_mistaken_copy_of_a_time_into_a_key_does_not_spread():
    ws = workspace(
        a="INSERT INTO users SELECT created, kind, n FROM s WHERE ds = '${d}'",
        j="SELECT 1 FROM users a JOIN t ON t.label = a.user_id",
    )
    assert tk.sample_data(ws, DAY)["t"]["label"].nunique() > 5


def test_a_tenant_that_one_job_picks_is_the_same_in_the_joins_of_another():
    join = "SELECT 1 FROM users u JOIN orders o ON o.user_id = u.user_id AND o.state = u.city"
    rows = tk.sample_data(workspace(j=join, k="SELECT 1 FROM users WHERE city = 'x'"), DAY)
    assert set(rows["orders"]["state"]) == {"x"}
    assert rows["orders"]["user_id"].nunique() > 5


def test_a_filter_on_a_joined_label_is_met_by_every_row_that_needs_it():
    ws = workspace(
        w=WRITE.replace("1, 'own'", "age, IF(age > 5, 'old', 'young') FROM users"),
        k={"depends_on": "w", "code": "SELECT 1 FROM t JOIN orders ON state = label"},
        j="SELECT 1 FROM orders WHERE state = 'old'",
    )
    assert len(result(ws)) >= 2


def test_rows_take_the_keys_of_a_table_that_is_filled_with_literals():
    ws = workspace(
        w="INSERT OVERWRITE TABLE users VALUES ('71', 'east', 1), ('72', 'west', 2)",
        j={"depends_on": "w", "code": "SELECT city FROM orders JOIN users USING (user_id)"},
    )
    assert set(result(ws)["city"]) == {"east", "west"}


def test_a_filter_on_joined_texts_reaches_the_column_and_not_the_separator():
    code = (
        "SELECT 1 FROM (SELECT WM_CONCAT(',', state) AS states FROM orders GROUP BY order_id) x "
        "WHERE states = 'lost'"
    )
    assert len(result(workspace(dialect="maxcompute", j=code)))


def test_what_the_test_writes_is_not_generated_too():
    ws = workspace(
        w=WRITE, j={"depends_on": "w", "code": READ.format("BETWEEN '${before}' AND '${d}'")}
    )
    rows = result(ws)
    assert list(rows["label"][rows["ds"] == "20240301"]) == ["own"]
    assert set(tk.sample_data(ws, DAY)["t"]["ds"]) == {"20240229"}


def test_a_later_days_partition_comes_on_its_day_and_an_expired_one_not_at_all():
    tables = {"t": TABLES["t"] + " LIFECYCLE 5"}
    latest = "SELECT max(ds) AS ds FROM t WHERE ds >= '20240101' AND ds <= '${after}'"
    run = tk.smoke_test(workspace(tables, "maxcompute", w=WRITE, j=latest), "j", DAY, days=2)
    assert list(run.results("j")["ds"]) == ["20240301", "20240302"]
    assert run.table("t")["ds"].min() > "20240220"


@pytest.mark.parametrize(
    ("value", "outcome"), [("my_udf(1)", "unchecked"), ("nope FROM users", "failed")]
)
def test_the_jobs_below_a_problem_are_judged_on_their_own(value, outcome):
    ws = workspace(
        w=WRITE.replace("'own'", value),
        j={"depends_on": "w", "code": READ.format("= '${d}'")},
        k={"depends_on": "w", "code": "SELECT wrong FROM t WHERE ds = '${d}'"},
    )
    run = tk.smoke_test(ws, None, DAY)
    assert dict(run.instances[["job", "outcome"]].values) == {
        "w": outcome,
        "j": "passed",
        "k": "failed",
    }
    assert len(run.result("j"))
    with pytest.raises(tk.ToolkitError, match="generated rows stood in"):
        run.table("t")


def test_a_table_that_only_a_job_defines_gets_rows_when_that_job_is_not_tested():
    ws = workspace(
        {},
        w=TABLES["t"].replace("TABLE", "TABLE IF NOT EXISTS") + ";" + WRITE,
        j=READ.format("= '${d}'"),
    )
    assert len(result(ws, jobs="j"))
    assert len(tk.run_once(ws, "j", "d=20240301").result("j"))


def test_declared_keys_and_required_columns_are_kept():
    ddl = (
        "CREATE TABLE p (k INT PRIMARY KEY, v VARCHAR(3) NOT NULL, r DECIMAL(3, 2), small SMALLINT)"
    )
    rows = result(workspace({"p": ddl}, "postgres", j="SELECT k, v, r, small FROM p"))
    assert rows["k"].is_unique
    assert rows["v"].notna().all()


def random_warehouse(seed):
    """Three layers of joins and filters, each of which some rows can meet."""
    chance = random.Random(seed)
    columns = "k BIGINT, word STRING, n BIGINT"
    tables = {
        f"t{n}": f"CREATE TABLE t{n} ({columns}) PARTITIONED BY (ds STRING)" for n in range(8)
    }
    jobs = {}
    for n in range(3, 8):
        left, right = chance.sample(range(n), 2)
        word = chance.choice(
            ["a.word = 'w'", "a.word <> 'x'", "lower(b.word) IN ('w', 'v')", "1 = 1"]
        )
        number = chance.choice([f"a.n > {chance.randint(0, 900)}", "b.n IS NOT NULL"])
        jobs[f"t{n}"] = {
            "depends_on": [f"t{parent}" for parent in (left, right) if parent >= 3],
            "code": f"INSERT OVERWRITE TABLE t{n} PARTITION (ds = '${{d}}') "
            f"SELECT a.k, max(b.word), sum(a.n) FROM t{left} a {chance.choice(['', 'LEFT'])} JOIN "
            f"t{right} b ON a.k = b.k AND b.ds = '${{d}}' WHERE a.ds = '${{d}}' AND {word} "
            f"AND {number} GROUP BY a.k",
        }
    return workspace(tables, **jobs)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_every_table_of_a_random_warehouse_gets_rows(seed):
    run = tk.smoke_test(random_warehouse(seed), None, DAY, seed=seed)
    assert run.passed, run
    assert [table for table in run.tables if run.table(table).empty] == []


LOGS = {
    name: f"CREATE TABLE {name} (k STRING, n INT, word STRING, day DATE, seen TIMESTAMP, ms BIGINT)"
    for name in ("a", "b", "c")
}
BOTH = "(SELECT * FROM a UNION ALL SELECT * FROM b) u"


@pytest.mark.parametrize(
    ("source", "value"),
    [
        ("a", "n"),
        ("a", "word"),
        ("a", "day"),
        ("a", "to_date(seen)"),
        ("a", "CAST(seen AS DATE)"),
        ("a", "from_unixtime(CAST(ms / 1000 AS BIGINT), 'yyyy-MM-dd')"),
        (BOTH, "n"),
        (BOTH, "day"),
        (f"(SELECT k, day FROM a UNION ALL SELECT DISTINCT k, '{DAY}' FROM b) u", "day"),
        ("c", "day"),
    ],
)
def test_rows_do_not_tie_in_an_order_by(source, value):
    fill = "INSERT OVERWRITE TABLE c SELECT k, n, word, to_date(seen), seen, ms FROM a"
    select = f"SELECT k, {value} AS v"
    window = f"{select}, row_number() OVER (PARTITION BY k ORDER BY {value}) AS r FROM {source}"
    rows = result(workspace(LOGS, j=f"{fill}; {window}"))
    assert rows["r"].max() > 1
    assert not rows.duplicated(["k", "v"]).any()
    if "DISTINCT" not in source:
        rows = result(workspace(LOGS, j=f"{fill}; {select} FROM {source} ORDER BY 2 LIMIT 99"))
        assert len(rows) > 5
        assert rows["v"].is_unique


@pytest.mark.parametrize(
    "code",
    [
        "SELECT k FROM a GROUP BY k HAVING count(*) > 100",
        "SELECT k FROM (SELECT k, count(n) AS c FROM a WHERE n > 50 GROUP BY k) x WHERE 30 <= c",
        "SELECT k, word FROM a GROUP BY k, word HAVING count(DISTINCT day) >= 12",
        "SELECT user_id FROM orders GROUP BY user_id HAVING count(DISTINCT order_id) = 20",
        "CREATE TABLE x AS SELECT k, to_date(seen) AS d FROM a;"
        "SELECT k FROM x GROUP BY k HAVING count(DISTINCT d) > 20",
        "CREATE TABLE x AS SELECT k, count(1) AS c FROM a GROUP BY k; SELECT k FROM x WHERE c > 40",
    ],
)
def test_a_group_has_as_many_rows_as_a_count_asks_for(code):
    assert len(result(workspace(LOGS | TABLES, j=code)))


def test_an_unmatched_key_is_there_however_many_statements_have_edges(monkeypatch):
    monkeypatch.setitem(planning.MAX_GROUPS, "edge", 0)
    ddl = {name: f"CREATE TABLE {name} (id BIGINT)" for name in ("a", "b")}
    assert len(
        result(workspace(ddl, j="SELECT a.id FROM a LEFT JOIN b ON a.id = b.id WHERE b.id IS NULL"))
    )


def test_a_time_whose_first_eight_characters_are_taken_has_its_day_in_them():
    ddl = {"a": "CREATE TABLE a (update_time STRING)"}
    rows = result(workspace(ddl, j="SELECT DISTINCT substr(update_time, 1, 8) AS d FROM a"))
    assert rows["d"].dropna().tolist() == ["20240301"]


def test_two_jobs_may_make_a_table_of_one_name_with_different_columns():
    make = "DROP TABLE IF EXISTS x; CREATE TABLE x AS SELECT {} FROM a; SELECT n FROM x WHERE {}"
    ws = workspace(
        LOGS,
        first=make.format("n, k", "k = 'one'"),
        j={"code": make.format("word, n", "word = 'two' AND n > 700"), "depends_on": ["first"]},
    )
    assert len(result(ws))
    assert len(result(ws, "first"))


@pytest.mark.parametrize("between", ["", "; SELECT k, c FROM x"])
def test_groups_keep_their_rows_when_they_are_sorted_by_their_key(between):
    grouped = "SELECT k, count(*) AS c FROM a GROUP BY k"
    code = f"CREATE TABLE x AS {grouped}{between}" if between else grouped
    assert result(workspace(LOGS, j=f"{code} ORDER BY k LIMIT 9"))["c"].max() > 1


def test_a_sample_does_not_hide_an_error_in_its_tables_ddl(tmp_path):
    (tmp_path / "ddl.sql").write_text("CREATE TABLE t (id BIGINT COMMENT ‘key’);", "utf-8")
    code = "CREATE TABLE u (id BIGINT); INSERT OVERWRITE TABLE u SELECT id FROM t"
    (tmp_path / "j.sql").write_text(code)
    run = tk.smoke_test(tk.from_sql(tmp_path), "j", DAY, tables={"t": pd.DataFrame({"id": [7]})})
    assert run.outcome == "unchecked"
    assert "ddl.sql, line 1: syntax error" in run.logs["message"].iloc[0]
