"""What a run reports, and what it leaves behind."""

import datetime as dt

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from toolkit.model.errors import ToolkitError
from toolkit.warehouse import DIALECTS, Read, Warehouse, Write

NOW = dt.datetime(2024, 1, 2, 2)
ORDERS = """CREATE TABLE orders (id BIGINT) PARTITIONED BY (ds STRING);
INSERT INTO orders PARTITION (ds) VALUES (1, '0101'), (2, '0101'), (3, '0102');"""


@pytest.fixture
def run(warehouse):
    """In a project that allows full scans."""
    settings = {"odps.sql.allow.fullscan": "true", "hive.exec.dynamic.partition.mode": "nonstrict"}
    return lambda sql, dialect="maxcompute", now=NOW, **keys: warehouse.run(
        sql, dialect, now, settings=settings, **keys
    )


def cells(execution):
    assert execution.outcome == "passed", execution.message
    return execution.result.values.tolist()


def test_a_statement_reports_what_it_read_before_it_wrote(run):
    run(ORDERS)
    done = run(
        "-- copy\n\nINSERT OVERWRITE TABLE orders PARTITION (ds='0102')\nSELECT id FROM orders "
        "WHERE ds >= '0101'"
    )
    (statement,) = done.statements
    assert statement.line == 3
    assert statement.reads == (
        Read("orders", 3, True, {"ds=0101": 2, "ds=0102": 1}, "ds >= '0101'"),
    )
    assert statement.writes == (Write("orders", "overwrite", 3, {"ds=0102": 3}),)


def test_an_empty_partition_is_reported_on_both_sides(run):
    run(ORDERS)
    done = run(
        "INSERT OVERWRITE TABLE orders PARTITION (ds='0102') SELECT id FROM orders WHERE ds = "
        "'0103' AND id > 0"
    )
    assert done.statements[0].reads == (Read("orders", 0, True, {}, "ds = '0103'"),)
    assert done.statements[0].writes == (Write("orders", "overwrite", 0, {"ds=0102": 0}),)
    assert cells(run("SELECT COUNT(*) FROM orders")) == [[2]]


@pytest.mark.parametrize(
    ("source", "rows"),
    [
        (
            "orders a LEFT JOIN orders b ON a.id = b.id AND b.ds = '0102' AND a.ds = '0102' "
            "WHERE a.ds = '0101'",
            [2, 1],
        ),
        ("orders WHERE ds = MAX_PT('orders')", [1]),
        ("orders WHERE ds = (SELECT MIN(ds) FROM orders)", [2, 3]),
        ("orders WHERE ds = '0102' OR id = 1", [3]),
        ("orders LATERAL VIEW EXPLODE(ARRAY(1, 2)) x AS e WHERE ds IN (102)", [1]),
        ("(SELECT * FROM orders WHERE ds = '0103') a", [0]),
        ("(SELECT id, ds AS day FROM orders) a WHERE day = '0102'", [1]),
        ("(SELECT ds FROM orders UNION ALL SELECT '0102') a WHERE SUBSTR(ds, 4) = '2'", [1]),
        ("(SELECT ds FROM orders LIMIT 2) a WHERE ds = '0102'", [3]),
        ("(SELECT CONCAT(ds, '') AS ds FROM orders) a WHERE ds = '0102'", [3]),
        ("(SELECT ds FROM orders GROUP BY ds WITH CUBE) a WHERE NVL(ds, 'all') = 'all'", [3]),
        ("every_day WHERE ds = '0102'", [1]),
        ("w a JOIN w b ON a.id = b.id WHERE a.ds = '0101' AND b.ds = '0102'", [2, 1]),
    ],
)
def test_only_conditions_on_partition_columns_narrow_a_read(run, source, rows):
    run(f"{ORDERS} CREATE VIEW every_day AS SELECT * FROM orders")
    done = run(f"WITH w AS (SELECT * FROM orders WHERE ds > '0') SELECT 1 FROM {source}")
    assert [read.rows for read in done.statements[0].reads] == rows


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_missing_table_is_named_with_its_columns(run, dialect):
    done = run(
        "SELECT 1;\nSELECT o.id, SUM(amount) n\nFROM shop.orders o WHERE ds = 1 GROUP BY id "
        "ORDER BY n",
        dialect,
    )
    assert (done.outcome, done.line, done.missing_table) == ("failed", 3, "shop.orders")
    assert done.missing_columns == ("id", "amount", "ds")


@pytest.mark.parametrize(
    ("sql", "outcome", "line", "words"),
    [
        ("SELECT 1;\nSELEC 2", "failed", 2, "'SELEC'"),
        ("SELECT id,\n1,\nFROM orders", "failed", 2, "between ',' and 'FROM'"),
        ("SELECT *\nFORM orders", "failed", 2, "FROM?"),
        ("SELECT\n‘a’ FROM orders", "failed", 2, "full-width"),
        ("SET a.b=c\nINSERT INTO orders SELECT 1", "unchecked", 2, "no semicolon"),
        ("ADD JAR a.jar\nINSERT INTO orders SELECT 1", "unchecked", 1, "no semicolon"),
        ("SELECT 1;\nSELECT (1", "failed", 2, "never closed"),
        ("-- it's fine\nSELECT 'a", "failed", 2, "never closed"),
        ("SELECT id FROM orders\nWHERE", "failed", 2, "ends after"),
        ("SELECT 1,\r\n  idd\r\nFROM orders", "failed", 2, "use 'id'"),
        ("SELECT 1;\n\ufeffSELECT\n  mask(id) FROM orders", "unchecked", 3, "MASK"),
        ("\ufeffSELECT 1,\n\n  mask(id) FROM orders", "unchecked", 3, "MASK"),
        (
            "SELECT 1;\nSELECT id FROM orders VERSION AS OF 3",
            "unchecked",
            2,
            "cannot be checked offline",
        ),
        ("SELECT " + "(" * 2000 + "1" + ")" * 2000, "unchecked", 1, "offline"),
        ("SELECT 1" + " " * 2_000_000, "unchecked", 1, "2,000,000"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_fault_is_placed_and_explained(run, sql, outcome, line, words):
    run(ORDERS)
    done = run(sql)
    assert (done.outcome, done.line) == (outcome, line)
    assert words in done.message


def test_a_stopped_statement_leaves_nothing_and_earlier_ones_stay(run, warehouse):
    done = run(f"""{ORDERS} CREATE TABLE n (id BIGINT NOT NULL); INSERT INTO n VALUES (7);
        FROM orders INSERT OVERWRITE TABLE orders PARTITION (ds='0101') SELECT 9
        INSERT OVERWRITE TABLE n SELECT NULL""")
    assert (done.outcome, len(done.statements)) == ("failed", 5)
    assert (
        run("CREATE TABLE half AS SELECT ROUND(6 / (3 - id), 1) AS a FROM orders").outcome
        == "unchecked"
    )
    assert warehouse.tables() == ["n", "orders"]
    assert (warehouse.table("orders").id.tolist(), warehouse.table("n").id.tolist()) == (
        [1, 2, 3],
        [7],
    )
    assert cells(run("SELECT ROUND(1.26, 1)")) == [[1.3]]


def test_a_failure_undoes_the_scripts_own_transaction(run, warehouse):
    done = run(
        "CREATE TABLE t (a INT); INSERT INTO t VALUES (1); BEGIN; DELETE FROM t; SELECT 1 / 0; "
        "COMMIT",
        "postgres",
    )
    assert (done.outcome, warehouse.table("t").a.tolist()) == ("failed", [1])


@pytest.mark.parametrize("dialect", ["hive", "duckdb"])
def test_doubt_passes_from_a_writer_to_its_readers(run, warehouse, dialect):
    run("CREATE TABLE t (a INT); CREATE VIEW v AS SELECT a FROM t", dialect)
    done = run(
        "INSERT INTO t SELECT f(1); CREATE TABLE u AS SELECT a FROM t; MERGE INTO db.w USING ??"
    )
    assert (done.outcome, set(done.would_write)) == ("unchecked", {"t", "u", "db.w"})
    for name in ("t", "u", "v", "db.w"):
        assert warehouse.is_tainted(name)
        assert run(f"SELECT * FROM {name}", dialect).code == "tainted-table"
    warehouse.load("t", pd.DataFrame({"a": [5]}))
    assert cells(run("SELECT * FROM v", dialect)) == [[5]]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_names_belong_to_the_current_database(run, warehouse, dialect):
    run("CREATE TABLE shared AS SELECT 0 AS a", dialect)
    for database, number in (("dev", 1), ("prod", 2)):
        run(f"CREATE TABLE T AS SELECT {number} AS a", dialect, database=database)
    assert run("CREATE TABLE x AS SELECT nope", dialect, database="undone").outcome == "failed"
    done = run(
        "SELECT (SELECT a FROM t), (SELECT a FROM prod.t), (SELECT a FROM shared)",
        dialect,
        database="dev",
    )
    assert cells(done) == [[1, 2, 0]]
    assert warehouse.tables() == ["dev.t", "prod.t", "shared"]


@pytest.mark.parametrize("dialect", ["spark", "postgres", "duckdb"])
def test_temporary_tables_end_with_their_script(run, dialect):
    for _ in range(2):
        assert cells(
            run("CREATE TEMPORARY TABLE t AS SELECT 1 AS a; SELECT a FROM t", dialect)
        ) == [[1]]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_the_clock_is_simulated_in_views_too(run, dialect):
    run("CREATE VIEW v AS SELECT GETDATE() AS t")
    done = run(
        "SELECT CURRENT_TIMESTAMP, t FROM v",
        dialect,
        now=dt.datetime(2020, 5, 5, 16, tzinfo=dt.UTC),
    )
    assert cells(done) == [[dt.datetime(2020, 5, 6)] * 2]


def test_a_result_keeps_whole_numbers_and_is_capped(run, monkeypatch):
    monkeypatch.setattr("toolkit.warehouse.warehouse.MAX_RESULT_CELLS", 10)
    numbers = "(SELECT EXPLODE(SEQUENCE(1, 12)) AS n) a"
    done = run(f"SELECT IF(n = 1, NULL, 9007199254740991L + n) AS big FROM {numbers}", "spark")
    assert (len(done.result), done.result_rows) == (10, 12)
    assert done.result.big[:2].tolist() == [pd.NA, 9007199254740993]


def test_many_rows_come_back_as_few_do(run):
    def first_rows(count):
        columns = "NULLIF(n, 1), n / 2, n * 1.5, STRING(n), n > 1, TIMESTAMP(n)"
        numbers = f"(SELECT EXPLODE(SEQUENCE(1, {count})) AS n) a"
        done = run(f"SELECT {columns} FROM {numbers}", "spark")
        assert len(done.result) == count
        return done.result.head(3)

    pd.testing.assert_frame_equal(first_rows(3), first_rows(1500))


def test_a_wide_decimal_prints_plainly(run):
    done = run(
        "SELECT CAST(0 AS DECIMAL), CAST(100 AS DECIMAL), CAST(1.5 AS DECIMAL), CAST(1.5 AS "
        "DECIMAL(9,2))"
    )
    assert list(map(str, cells(done)[0])) == ["0", "100", "1.5", "1.50"]


def test_long_chains_do_not_exhaust_the_stack(run):
    union = " UNION ALL ".join(f"SELECT {n} AS n" for n in range(256))
    assert cells(
        run(f"SELECT COUNT(*) FROM ({union}) a WHERE {' OR '.join(f'n = {n}' for n in range(600))}")
    ) == [[256]]


@pytest.mark.parametrize("dialect", ["maxcompute", "duckdb"])
def test_python_functions_stand_in_for_udfs(dialect):
    def is_odd(n: int) -> bool:
        return n % 2 == 1

    functions = {
        "Mask": lambda s: s and s[0] + "*",
        "twice": lambda n: n * 2,
        "is_odd": is_odd,
        "broken": lambda n: 1 / n,
    }
    with Warehouse(functions=functions) as warehouse:
        done = warehouse.run(
            "SELECT mask('abc'), MASK(NULL) IS NULL, twice(4) WHERE is_odd(1)", dialect, NOW
        )
        assert cells(done) == [["a*", True, 8]]
        assert "ZeroDivisionError" in warehouse.run("SELECT broken(0)", dialect, NOW).message


@pytest.mark.parametrize(
    "keys",
    [
        {"timezone": "Mars/Base"},
        {"memory_limit": "lots"},
        {"time_limit": 0},
        {"functions": {"f": 1}},
    ],
)
def test_bad_options_are_refused(keys):
    with pytest.raises(ToolkitError):
        Warehouse(**keys)


def test_overwrites_match_a_dictionary_of_partitions(run, warehouse):
    partitions = st.tuples(st.sampled_from("ab"), st.sampled_from("xy"))

    @settings(derandomize=True, deadline=None, max_examples=25)
    @given(
        st.lists(
            st.tuples(
                st.booleans(), st.integers(0, 2), partitions, st.lists(partitions, max_size=3)
            ),
            max_size=4,
        )
    )
    def check(steps):
        run("DROP TABLE IF EXISTS t; CREATE TABLE t (n BIGINT) PARTITIONED BY (p STRING, q STRING)")
        model = []
        for n, (overwrite, fixed, static, drawn) in enumerate(steps):
            new = [(n, *static[:fixed], *key[fixed:]) for key in drawn]
            cleared = {static} if fixed == 2 else {row[1:] for row in new}
            model = [row for row in model if not (overwrite and row[1:] in cleared)] + new
            spec = ", ".join(
                f"{key}='{static[i]}'" if i < fixed else key for i, key in enumerate("pq")
            )
            source = (
                f"VALUES {', '.join(map(str, [(-1, '-', '-'), *new]))} v (n, p, q) WHERE n >= 0"
            )
            verb, columns = "OVERWRITE" if overwrite else "INTO", ", ".join("n" + "pq"[fixed:])
            assert (
                run(
                    f"INSERT {verb} TABLE t PARTITION ({spec}) SELECT {columns} FROM {source}"
                ).outcome
                == "passed"
            )
        assert sorted(warehouse.table("t").itertuples(index=False)) == sorted(model)

    check()


def test_no_script_raises(run):
    words = (
        "SELECT FROM WHERE INSERT INTO OVERWRITE TABLE PARTITION CREATE DROP ALTER VIEW AS WITH "
        "SET USE VALUES JOIN ON "
        "orders id ds 1 'a' NULL * , . ( ) () ; = - IN OVER SUM( ARRAY( [ ] ${x} @a TRUNCATE "
        "DELETE UPDATE BEGIN"
    )
    run(ORDERS)

    @settings(derandomize=True, deadline=None, max_examples=400)
    @given(
        st.lists(st.sampled_from(words.split()), max_size=7).map(" ".join),
        st.sampled_from(list(DIALECTS)),
    )
    def check(sql, dialect):
        done = run(sql, dialect)
        assert (done.outcome == "passed") == (done.message == "")

    check()


TYPED_ROWS = pd.DataFrame(
    {
        "ds": pd.array(["0101", "0102", "0102"], dtype="string"),
        "id": pd.array([1, None, 2**62], dtype="Int64"),
        "amount": pd.array([0.1, None, float("inf")], dtype="Float64"),
        "note": pd.array([" a ", "", None], dtype="string"),
        "paid": pd.array(["2024-01-01 10:00:00.5", None, "9999-12-31"], dtype="datetime64[us]"),
    }
)


@pytest.mark.parametrize(
    ("dialect", "sql"),
    [
        ("maxcompute", "SELECT 1"),
        ("maxcompute", "INSERT OVERWRITE TABLE t PARTITION (ds = '0101') SELECT 7, 7, 'x', NULL"),
        ("maxcompute", "ALTER TABLE t DROP PARTITION (ds = '0101')"),
        ("maxcompute", "TRUNCATE TABLE t PARTITION (ds = '0101')"),
        ("maxcompute", "DROP TABLE t; CREATE TABLE t (id BIGINT)"),
        ("duckdb", "DELETE FROM t WHERE id = 1"),
    ],
)
def test_loaded_rows_are_given_back_as_the_table_holds_them(warehouse, run, dialect, sql):
    columns = "id BIGINT, amount DOUBLE, note STRING, paid TIMESTAMP"
    run(f"CREATE TABLE t ({columns}) PARTITIONED BY (ds STRING)")
    given = TYPED_ROWS.copy()
    warehouse.load("t", given)
    given.loc[0, "id"] = 5
    fetched = warehouse.table("t")
    fetched.loc[0, "id"] = 6
    assert run(sql, dialect).outcome == "passed"
    pd.testing.assert_frame_equal(warehouse.table("t"), run("FROM t", "duckdb").result)
