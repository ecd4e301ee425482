"""A job's SQL reaches nothing outside its own database, and cannot run away."""

import _thread
import datetime as dt
import gc
import signal
import socket
import threading
import time

import duckdb
import pandas as pd
import pytest

from toolkit.warehouse import Warehouse

NOW = dt.datetime(2024, 1, 2)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM 'rows.csv'",
        "SELECT * FROM read_text('rows.csv')",
        "SELECT * FROM glob('*')",
        "COPY (SELECT 1) TO 'out.csv'",
        "COPY (SELECT 1) TO '.tmp/out.csv'",
        "ATTACH 'store.duckdb'",
        "EXPORT DATABASE 'out'",
        "LOAD 'rows.csv'",
        "SET enable_external_access=true",
        "PRAGMA memory_limit='9GB'",
        "SELECT * FROM frame",
    ],
)
def test_files_settings_and_variables_are_out_of_reach(run, tmp_path, monkeypatch, sql):
    monkeypatch.chdir(tmp_path)
    frame = pd.DataFrame({"a": [1]})
    frame.to_csv("rows.csv")
    duckdb.connect("store.duckdb").close()
    done = run(sql, "duckdb")
    assert (done.outcome, done.result) == ("failed", None)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["rows.csv", "store.duckdb"]
    assert run(sql, "spark").result is None


def test_no_connection_is_made(run):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        address = f"http://127.0.0.1:{server.getsockname()[1]}"
        for sql in (
            f"SELECT * FROM read_csv('{address}/a.csv')",
            f"INSTALL '{address}/a.duckdb_extension'",
        ):
            assert run(sql, "duckdb").outcome == "failed"
        with pytest.raises(BlockingIOError):
            server.accept()


def test_text_and_names_stay_what_they_are(run):
    done = run(
        r"""CREATE TABLE `a"b` AS SELECT '\'); DROP {0}' AS `x" y`;"""
        """SELECT CONCAT_WS('{1}', `x" y`, '{') FROM `a"b`"""
    )
    assert done.result.values.tolist() == [["'); DROP {0}{1}{"]]


@pytest.mark.parametrize(
    ("dialect", "sql"),
    [
        (
            "duckdb",
            "WITH RECURSIVE r AS (SELECT 1 AS n UNION ALL SELECT n FROM r) SELECT count(*) FROM r",
        ),
        (
            "spark",
            "WITH a AS (SELECT EXPLODE(SEQUENCE(1, 9999)) AS n) SELECT SUM(a.n + b.n + c.n) "
            "FROM a, a b, a c",
        ),
    ],
)
def test_a_runaway_query_fails_at_the_time_limit(dialect, sql):
    with Warehouse(time_limit=0.5) as warehouse:
        done = warehouse.run(sql, dialect, NOW)
        assert (done.outcome, done.message) == (
            "failed",
            "the script ran into the time limit of 0.5 s",
        )
        assert warehouse.run("SELECT 1", dialect, NOW).outcome == "passed"


def test_a_huge_result_fails_at_the_memory_limit():
    with Warehouse(memory_limit="20MB") as warehouse:
        done = warehouse.run(
            "CREATE TABLE t AS SELECT DISTINCT range::TEXT FROM range(100000000)", "duckdb", NOW
        )
        assert (done.outcome, warehouse.tables()) == ("failed", [])
        assert "memory limit of 20MB" in done.message


@pytest.mark.parametrize(
    "query",
    [
        "SELECT interrupt(range) FROM range(2000)",
        "SELECT sum(hash(range)) FROM range(1000000000000) WHERE interrupt(0) > 0",
    ],
)
def test_an_interrupt_stops_a_query_and_leaves_nothing(query, request):
    gc.disable()  # Hypothesis has a callback in the collector, which would swallow the interrupt
    request.addfinalizer(gc.enable)
    # A shell's background job ignores SIGINT.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))
    calls = []

    def interrupt(_) -> int:
        if not calls:
            _thread.interrupt_main()
        calls.append(time.sleep(0.01))
        return 1

    with Warehouse(functions={"interrupt": interrupt}) as warehouse:
        with pytest.raises(KeyboardInterrupt):
            warehouse.run(f"CREATE TABLE t AS {query}", "duckdb", dt.datetime(2024, 1, 2))
        assert len(calls) < 2000
        assert (
            warehouse.run("CREATE TABLE t AS SELECT 1", "duckdb", dt.datetime(2024, 1, 2)).outcome
            == "passed"
        )


@pytest.mark.parametrize("closed", [True, False])
def test_a_warehouse_leaves_no_thread_behind(closed):
    before = set(threading.enumerate())
    warehouse = Warehouse()
    for _ in range(3):
        assert warehouse.run("SELECT 1", "hive", dt.datetime(2024, 1, 2)).ran
    (thread,) = set(threading.enumerate()) - before
    if closed:
        warehouse.close()
    else:
        del warehouse
    for _ in range(100):
        gc.collect()
        thread.join(0.1)
        if not thread.is_alive():
            break
    assert not thread.is_alive()
