"""The counts that the sandbox keeps, against a plain model of the rows."""

import random
from collections import Counter

import pandas as pd
import pytest

DAYS = ("d1", "d2", "d3")
DDL = "CREATE TABLE {} (n BIGINT) PARTITIONED BY (ds STRING);"


def some_change(chance, rows):
    """A script, and each table's rows after it, as their partition values."""
    table, other = chance.sample(sorted(rows), 2)
    day, source_day = chance.choices(DAYS, k=2)
    own = rows[table]
    others = [value for value in own if value != day]
    copied = [day] * rows[other].count(source_day)
    target = f"TABLE {table} PARTITION (ds='{day}')"
    copy = f"{target} SELECT n FROM {other} WHERE ds = '{source_day}'"
    dynamic = f"TABLE {table} PARTITION (ds) SELECT n, ds FROM {other} WHERE ds > ''"
    script, after = chance.choice(
        [
            (f"INSERT INTO {target} SELECT 1", [*own, day]),
            (f"INSERT INTO {copy}", own + copied),
            (f"INSERT OVERWRITE {copy}", others + copied),
            (f"INSERT OVERWRITE {target} SELECT n FROM {table} WHERE ds = '{day}'", own),
            (f"INSERT OVERWRITE {dynamic}", [v for v in own if v not in rows[other]] + rows[other]),
            (f"INSERT OVERWRITE {target} SELECT CAST(SUBSTR('x1', 1) AS BIGINT)", own),  # undone
            (f"ALTER TABLE {table} DROP IF EXISTS PARTITION (ds='{day}')", others),
            (f"DROP TABLE {table}; {DDL.format(table)}", []),
        ]
    )
    return script, rows | {table: after}


@pytest.mark.parametrize("seed", range(4))
def test_each_read_counts_the_rows_that_are_there(warehouse, run, seed):
    chance = random.Random(seed)
    rows = {"a": [], "b": []}
    assert run("".join(map(DDL.format, rows))).ran
    for _ in range(40):
        if chance.random() < 0.15:
            rows["a"] = chance.choices(DAYS, k=3)
            warehouse.load("a", pd.DataFrame({"n": 1, "ds": rows["a"]}))
        script, rows = some_change(chance, rows)
        for name in run(script).would_write:
            warehouse.trust(name)
        table, day = chance.choice(sorted(rows)), chance.choice(DAYS)
        assert Counter(warehouse.table(table)["ds"]) == Counter(rows[table]), script
        reader = f"INSERT OVERWRITE TABLE total SELECT COUNT(*) FROM {table} WHERE ds = '{day}'"
        execution = run(f"CREATE TABLE IF NOT EXISTS total (n BIGINT); {reader}")
        (read,) = execution.statements[-1].reads
        count = rows[table].count(day)
        assert (read.rows, read.partitions) == (count, {f"ds={day}": count} if count else {})


def test_a_usual_insert_is_one_statement_for_duckdb(warehouse, run, monkeypatch):
    run(DDL.format("a") + DDL.format("b") + "INSERT INTO TABLE a PARTITION (ds='d1') SELECT 1")
    sent = []
    monkeypatch.setattr(warehouse._db, "_stop_if_told", lambda: sent.append(True))
    execution = run("INSERT OVERWRITE TABLE b PARTITION (ds='d1') SELECT n FROM a WHERE ds = 'd1'")
    assert (execution.statements[0].reads[0].rows, len(sent)) == (1, 1)
