"""`passed` means that the warehouse would run it, and `failed` that it would not.

The cases are model-labelled. Those that a real engine can settle are in `answers/` too.
"""

import datetime as dt

import pandas as pd
import pytest

from toolkit.sql.parse import split
from toolkit.warehouse import DIALECTS, Warehouse
from toolkit.warehouse.runner import TranslatorBugWarning
from toolkit.warehouse.translation import queries

NOW = dt.datetime(2024, 3, 2, 2)
TABLES = """
CREATE TABLE p (id BIGINT) PARTITIONED BY (ds STRING) STORED AS ORC;
CREATE TABLE q (id BIGINT) PARTITIONED BY (ds STRING) STORED AS ORC;
CREATE TABLE sales (id BIGINT, city STRING, dt STRING) STORED AS ORC;
INSERT INTO TABLE p PARTITION (ds='1') VALUES (1);
INSERT INTO TABLE q PARTITION (ds='1') VALUES (1);
INSERT INTO TABLE sales VALUES (1, '杭州', 'a'), (2, 'x', 'b')
"""
OWN_TABLE = "CREATE TABLE n (id BIGINT, ds STRING) USING PARQUET PARTITIONED BY (ds);"
TRANSACTIONAL = """CREATE TABLE n (id BIGINT, v STRING) TBLPROPERTIES ('transactional'='true');
INSERT INTO n VALUES (1, 'old');"""


@pytest.fixture(scope="module")
def shared():
    with Warehouse() as warehouse:
        assert warehouse.run(TABLES, "hive", NOW).outcome == "passed"
        yield warehouse


@pytest.fixture
def run(shared):
    """A case may create a table or view `n`."""
    yield lambda sql, dialect="maxcompute", **keys: shared.run(sql, dialect, NOW, **keys)
    for kind in ("TABLE", "VIEW"):
        shared.run(f"DROP {kind} IF EXISTS n", "hive", NOW)
    for table in ("p", "q", "sales"):
        shared.trust(table)


def cells(execution):
    assert execution.outcome == "passed", execution.message
    return execution.result.astype(object).where(execution.result.notna(), None).values.tolist()


# dialect, SQL, the rule that rejects it, and the setting with the values that allow and forbid it
GUARDED = [
    ("maxcompute", sql, "full-scan", "odps.sql.allow.fullscan", "true", "false")
    for sql in (
        "SELECT id FROM p",
        "SELECT 1 FROM p LEFT JOIN q ON p.id = q.id WHERE p.ds = '1'",
        "SELECT id FROM p WHERE ds = '1' OR id = 1",
        "SELECT 1 FROM p LEFT JOIN q ON p.id = q.id AND p.ds = '1' AND q.ds = '1'",
        "WITH w AS (SELECT * FROM p) SELECT id FROM w WHERE ds = '1' UNION ALL SELECT id FROM w",
    )
] + [
    (
        "maxcompute",
        "SELECT id FROM sales ORDER BY id",
        "order-by-limit",
        *("odps.sql.validate.orderby.limit", "false", "true"),
    ),
    (
        "hive",
        "CREATE TABLE n LIKE p; INSERT OVERWRITE TABLE n PARTITION (ds) SELECT id, dt FROM sales",
        "dynamic-partition-mode",
        *("hive.exec.dynamic.partition.mode", "nonstrict", "strict"),
    ),
    (
        "hive",
        "SELECT `(dt)?+.+` FROM sales",
        "regex-columns",
        *("hive.support.quoted.identifiers", "none", "column"),
    ),
]


@pytest.mark.parametrize(("dialect", "sql", "rule", "setting", "allow", "forbid"), GUARDED)
def test_a_projects_flag_decides(run, dialect, sql, rule, setting, allow, forbid):
    def verdict(own="", given=None):
        run("DROP TABLE IF EXISTS n")
        return run(own + sql, dialect, settings={setting: given} if given else None)

    unknown = verdict()
    assert (unknown.outcome, unknown.unknown_settings, unknown.ran) == (
        "unchecked",
        (setting,),
        True,
    )
    assert verdict(given=allow).outcome == "passed"
    assert verdict(f"SET {setting}={allow};", given=forbid).outcome == "passed"
    for rejected in (verdict(given=forbid), verdict(f"SET {setting}={forbid};", given=allow)):
        assert (rejected.outcome, rejected.code) == ("failed", rule)


@pytest.mark.parametrize(
    ("dialect", "sql", "code", "words"),
    [
        ("maxcompute", "SELECT IFNULL(id, 0) FROM sales", "ifnull", "COALESCE"),
        ("maxcompute", "SELECT 1 FROM sales a JOIN sales b", "cartesian-join", "ODPS-0130252"),
        (
            "maxcompute",
            "SELECT 1 FROM sales a JOIN sales b ON a.id < b.id",
            "cartesian-join",
            "ODPS-0130252",
        ),
        *(
            ("maxcompute", f"INSERT INTO p PARTITION {rows}", "partition-value", "ODPS-0123031")
            for rows in (
                "(ds='杭州') SELECT 1",
                "(ds='2024/03/01') SELECT 1",
                "(ds) SELECT id, city FROM sales",
            )
        ),
        *(
            (dialect, f"INSERT INTO p PARTITION (ds={day}) SELECT 1", "partition-not-constant", "")
            for dialect in ("maxcompute", "hive", "spark")
            for day in ("2024-03-01", "CONCAT('2', '')")
        ),
        ("maxcompute", "SELECT ‘a’", "sql-syntax", "full-width"),
        ("hive", "SELECT 1，2", "sql-syntax", "full-width"),
        ("maxcompute", "```sql\nSELECT 1;\n```", "sql-syntax", "remove the lines"),
        *(
            ("spark", f"{OWN_TABLE} INSERT OVERWRITE {rest}", "overwrite-own-source", "OVERWRITE")
            for rest in (
                "n PARTITION (ds='2') SELECT id + 1 FROM n WHERE ds = '1'",
                "n PARTITION (ds) SELECT * FROM n",
            )
        ),
        ("spark", "SELECT from_utc_timestamp(1709251200000, 'GMT+8')", "number-as-time", "CAST"),
        ("hive", "SELECT id::INT FROM sales", "double-colon", "CAST"),
        ("hive", "SELECT * EXCEPT (id) FROM sales", "star-except", "columns"),
        ("hive", "SELECT * FROM (SELECT 1)", "subquery-without-alias", "alias"),
        ("hive", "SELECT id, EXPLODE(ARRAY(1)) FROM sales", "generator-beside-columns", "LATERAL"),
        ("hive", "INSERT OVERWRITE sales SELECT * FROM sales", "overwrite-without-table", "TABLE"),
        ("hive", "CREATE TABLE n (a INT) USING PARQUET", "table-using", "STORED AS"),
        ("hive", "CREATE TEMPORARY VIEW n AS SELECT 1 AS a", "temporary-view", "WITH"),
        ("maxcompute", "INSERT TABLE sales SELECT * FROM sales", "insert-without-into", "INTO"),
        ("maxcompute", "CREATE TABLE n SELECT 1 AS a", "query-without-as", "AS"),
        (
            "maxcompute",
            "CREATE TABLE n (a INT) PARTITIONED BY (ds STRING) COMMENT 'x'",
            "comment-after-partitioning",
            "COMMENT first",
        ),
        (
            "spark",
            "CREATE TABLE n (s STRUCT<a: INT, b: INT>); INSERT INTO n SELECT NAMED_STRUCT('a', 1)",
            "struct-fields",
            "(a, b)",
        ),
    ],
)
def test_what_the_warehouse_always_rejects_fails(run, dialect, sql, code, words):
    done = run(sql, dialect)
    assert (done.outcome, done.code) == ("failed", code)
    assert words in done.message


@pytest.mark.parametrize(
    ("dialect", "sql", "rows"),
    [
        ("maxcompute", "SELECT /*+ MAPJOIN(b) */ COUNT(*) FROM sales a JOIN sales b", [[4]]),
        (
            "maxcompute",
            "SET odps.sql.allow.cartesian=true; SELECT COUNT(*) FROM sales a, sales b",
            [[4]],
        ),
        ("maxcompute", "SELECT p.id FROM p JOIN q ON p.ds = q.ds WHERE p.ds = '1'", [[1]]),
        ("maxcompute", "SELECT id FROM (SELECT * FROM p) a WHERE ds = '1'", [[1]]),
        ("maxcompute", "SELECT 1，MAX（id） FROM sales；", [[1, 2]]),
        ("maxcompute", "SELECT '，；（）'", [["，；（）"]]),
        ("maxcompute", "SELECT HASH(0L, 2L, 4L), HASH(0L, 2L, 'a')", [[66, 159]]),
        ("maxcompute", "SELECT `(dt)?+.+` FROM sales WHERE id = 2", [[2, "x"]]),
        ("maxcompute", "SELECT s.`(dt|id)?+.+` FROM sales s WHERE id = 2", [["x"]]),
        ("maxcompute", "SELECT k FROM (SELECT id AS (k) FROM sales) a WHERE k = 1", [[1]]),
        ("maxcompute", "@a := SELECT id FROM sales; SELECT SUM(id) FROM @a", [[3]]),
        ("maxcompute", "@d := '1'; @e := CONCAT(@d, ''); SELECT id FROM p WHERE ds = @e", [[1]]),
        (
            "maxcompute",
            "@d := '2'; CREATE TABLE n LIKE p; INSERT INTO n PARTITION (ds=@d) SELECT 1;"
            "SHOW PARTITIONS n",
            [["ds=2"]],
        ),
        ("maxcompute", "SHOW TABLES; DESC p; SHOW PARTITIONS p", [["ds=1"]]),
        ("maxcompute", "SELECT MAX(id) FROM (SELECT DISTINCT(id) FROM sales) a", [[2]]),
        ("hive", "SELECT 1; quit; SELECT nope", [[1]]),
        ("hive", "USE warehouse; SELECT COUNT(*) FROM sales", [[2]]),
        (
            "maxcompute",
            "CREATE TABLE n AS SELECT 1 AS a, 2 AS b, 3 AS c; ALTER TABLE n DROP COLUMN a;"
            "ALTER TABLE n CHANGE COLUMN b k BIGINT; SELECT k, * FROM n",
            [[2, 2, 3]],
        ),
        (
            "maxcompute",
            f"{TRANSACTIONAL} MERGE INTO n USING sales s ON n.id = s.id WHEN MATCHED THEN UPDATE "
            "SET v = s.dt WHEN NOT MATCHED THEN INSERT VALUES (s.id, 'new');"
            "SELECT * FROM n ORDER BY id LIMIT 9",
            [[1, "a"], [2, "new"]],
        ),
        (
            "maxcompute",
            "SELECT * FROM (SELECT id, dt FROM sales) PIVOT (SUM(id) FOR dt IN ('a' AS a, 'b' b))",
            [[1, 2]],
        ),
        (
            "maxcompute",
            "WITH RECURSIVE r (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM r WHERE i < 3) "
            "SELECT SUM(i) FROM r",
            [[6]],
        ),
        ("hive", "CREATE EXTERNAL TABLE n (a INT) LOCATION '/n'; SELECT COUNT(*) FROM n", [[0]]),
        (
            "spark",
            f"SET spark.sql.sources.partitionOverwriteMode=dynamic; {OWN_TABLE}"
            "INSERT INTO n VALUES (1, 'a'); INSERT OVERWRITE n SELECT id + 1, 'b' FROM n;"
            "SELECT * FROM n ORDER BY ds",
            [[1, "a"], [2, "b"]],
        ),
        (
            "spark",
            "CREATE TABLE n STORED AS ORC AS SELECT 1 AS a; INSERT OVERWRITE n SELECT a + 1 FROM n;"
            "SELECT * FROM n",
            [[2]],
        ),
    ],
)
def test_what_the_warehouse_takes_runs(run, dialect, sql, rows):
    assert cells(run(sql, dialect)) == rows


@pytest.mark.parametrize("dialect", ["hive", "spark"])
def test_engine_variables_come_from_the_job_or_the_script(run, dialect):
    sql = "SELECT '${hiveconf:d}', '${hivevar:d}'"
    assert cells(run(sql, dialect, variables={"d": "job"})) == [["job", "job"]]
    assert cells(run("SET hivevar:n=5; SELECT ${n}", dialect, variables={"n": "4"})) == [[5]]
    assert run(sql, dialect).code == "unknown-variable"


@pytest.mark.parametrize(
    ("sql", "by_release"),
    [
        ("SELECT CAST('false' AS BOOLEAN)", {"2.3.10": True, "3.1.2": False}),
        ("SELECT UNIX_TIMESTAMP('1970-01-02 x', 'yyyy-MM-dd')", {"2.3": 57600, "3.1": 57600}),
        ("SELECT id FROM sales WHERE id = 1 ORDER BY city", {"3": 1}),
    ],
)
def test_hives_release_settles_what_depends_on_it(run, sql, by_release):
    assert run(sql, "hive").unknown_settings == ("hive.version",)
    for release, answer in by_release.items():
        assert cells(run(sql, "hive", settings={"hive.version": release})) == [[answer]]


@pytest.mark.parametrize(
    ("source", "outcome_in_4", "days_in_4"),
    [("SELECT 2, 'b'", "passed", ["b"]), ("SELECT id, 'b' FROM n", "failed", ["a"])],
)
def test_sparks_release_settles_the_format_of_a_plain_table(
    run, shared, source, outcome_in_4, days_in_4
):
    sql = f"""DROP TABLE IF EXISTS n; SET hive.exec.dynamic.partition.mode=nonstrict;
        CREATE TABLE n (id INT) PARTITIONED BY (ds STRING); INSERT INTO n VALUES (1, 'a');
        INSERT OVERWRITE TABLE n PARTITION (ds) {source}"""
    assert run(sql, "spark").unknown_settings == ("spark.version",)
    for release, outcome, days in [("3.3", "passed", ["a", "b"]), ("4.0", outcome_in_4, days_in_4)]:
        assert run(sql, "spark", settings={"spark.version": release}).outcome == outcome
        assert sorted(shared.table("n").ds) == days


@pytest.mark.parametrize(
    ("dialect", "outcome"),
    [("hive", "passed"), ("spark", "passed"), ("maxcompute", "unchecked"), ("mysql", "failed")],
)
def test_a_cast_without_an_alias_may_keep_its_columns_name(run, dialect, outcome):
    done = run("SELECT id FROM (SELECT CAST(id AS DECIMAL(9, 1)) FROM sales) a", dialect)
    assert done.outcome == outcome


def test_hive_reads_a_whole_number_as_milliseconds(run):
    done = run("SELECT from_utc_timestamp(1709251200000, 'GMT+8')", "hive")
    assert cells(done) == [[pd.Timestamp("2024-03-01 08:00:00")]]


@pytest.mark.parametrize(
    ("sql", "line", "column", "words"),
    [
        ("INSERT OVERWITE TABLE sales SELECT * FROM sales", 1, 8, "did you mean OVERWRITE?"),
        ("SELECT id FROM sales\nGROUPBY id", 2, 1, "did you mean GROUP BY?"),
        ("SELECT id AS a\n  city FROM sales", 2, 3, "comma missing"),
        ("CREATE TABLE n AS SELECT id AS a\n  city FROM sales", 2, 3, "comma missing"),
        ("SELECT id\nFROM sale", 2, 6, "did you mean sales?"),
        ("SELECT id,\n CASE WHEN id = 1 THEN 2 AS k FROM sales", 2, 2, "CASE has no END"),
        ("SELECT CASE WHEN id = 1 'a' END FROM sales", 1, 13, "WHEN has no THEN"),
        ("SELECT 1 FROM sales WHERE id BETWEEN 1 OR id = 2", 1, 30, "BETWEEN has no AND"),
        ("SELECT 1 FROM sales WHERE id NOT NULL", 1, 30, "IS missing"),
        ("SELECT 1 FROM sales a OUTER JOIN\nsales b ON a.id = b.id", 2, 1, "LEFT, RIGHT or FULL"),
        ("CREATE TABLE n (a INT), LIFECYCLE 7", 1, 23, "one too many"),
    ],
)
def test_a_mistyped_statement_fails_at_its_place(run, sql, line, column, words):
    problem = run(sql).worst
    assert (problem.outcome, problem.line, problem.column) == ("failed", line, column)
    assert words in problem.message


@pytest.mark.parametrize(
    "first",
    [
        "CREATE TABLE n AS SELECT id, my_udf(city) AS k FROM sales",
        "CREATE TABLE n (id BIGINT, k STRING); INSERT INTO n SELECT 1, my_udf(1)",
        "CREATE TABLE n AS SELECT id, misspelt AS k FROM sales",
        "CREATE TABLE n (id BIGINT COMMENT 'no comma'\nk STRING)",
        "CREATE TABLE n AS SELECT id, city AS k, FROM sales",
        "CREATE TABLE n (id BIGINT, k STRING); SHOW PARTITIONS p",
    ],
)
def test_an_earlier_problem_hides_no_later_error(run, first):
    *_, sound, wrong = run(f"{first};\nSELECT id, k FROM n;\nSELECT nope FROM n").statements
    assert sound.outcome != "failed"
    assert (wrong.outcome, wrong.cause) == ("failed", "unknown-column")


def test_a_statement_reports_each_of_its_errors(run):
    done = run("SELECT idd, my_udf(nope), IFNULL(id, 0) FROM sales")
    assert sorted(problem.code for problem in done.problems) == [
        "ifnull",
        "unknown-column",
        "unknown-column",
    ]


def test_the_project_is_another_name_for_no_database():
    with Warehouse(project="proj") as warehouse:
        warehouse.run("CREATE TABLE s AS SELECT 1 AS a", "maxcompute", NOW)
        assert cells(warehouse.run("SELECT a FROM proj.s", "maxcompute", NOW)) == [[1]]


@pytest.mark.parametrize(
    ("database", "drop"),
    [("main", "DROP TABLE IF EXISTS main.t"), ("shop", "DROP DATABASE shop CASCADE")],
)
def test_a_table_is_dropped_under_its_databases_name(warehouse, database, drop):
    warehouse.run("CREATE TABLE t (a INT)", "hive", NOW, database)
    assert warehouse.run(drop, "hive", NOW).outcome == "passed"
    assert warehouse.tables() == []


@pytest.mark.parametrize("kind", ["TABLE", "VIEW"])
def test_rows_can_stand_in_for_what_unchecked_code_creates(run, shared, kind):
    run(f"CREATE {kind} n AS SELECT my_udf(1) AS a")
    assert run("SELECT a FROM n").code == "tainted-table"
    shared.load("n", pd.DataFrame({"a": ["x"]}))
    assert cells(run("SELECT a FROM n")) == [["x"]]


def test_a_bug_in_the_translator_is_not_reported_as_unchecked(run, monkeypatch):
    monkeypatch.setattr(queries, "_select", lambda *_: {}["bug"])
    with pytest.warns(TranslatorBugWarning):
        done = run("SELECT 1")
    assert (done.outcome, done.code) == ("failed", "internal-error")


def test_a_cube_of_many_distinct_counts_is_quick(run):
    """DuckDB's own plan for it takes gigabytes."""
    keys = ", ".join(f"id + {n}" for n in range(7))
    counts = ", ".join(f"COUNT(DISTINCT id * {n})" for n in range(13))
    with Warehouse(memory_limit="128MB") as warehouse:
        warehouse.run(TABLES, "hive", NOW)
        done = warehouse.run(f"SELECT {counts} FROM sales GROUP BY {keys} WITH CUBE", "spark", NOW)
    assert max(cells(done)) == [1] + [2] * 12


@pytest.mark.parametrize("dialect", ["maxcompute", "hive", "spark", "postgres", "mysql"])
@pytest.mark.parametrize(
    "sql",
    [
        "SELECT CASE a WHEN (CASE WHEN b BETWEEN 1 AND 2 THEN 1 END) THEN t.end ELSE 0 END FROM t",
        "SELECT SUM(a) OVER (ORDER BY b ROWS BETWEEN 1 PRECEDING AND CURRENT ROW) FROM t",
        "SELECT 1 FROM t WHERE a BETWEEN CASE WHEN b OR c THEN 1 END AND (2) OR a IS NOT NULL",
        "MERGE INTO t USING s ON t.a = s.a WHEN MATCHED AND (b OR c) THEN DELETE",
        "CREATE TABLE t (a INT NOT NULL, b DECIMAL(9, 2))",
        "CREATE TABLE t (a INT) ROW FORMAT DELIMITED FIELDS TERMINATED BY ',' STORED AS TEXTFILE",
    ],
)
def test_sound_syntax_is_never_an_error(dialect, sql):
    (statement,) = split(sql, DIALECTS[dialect])
    assert statement.syntax_error() is None
