"""Parquet files as pandas, Spark and Hive write them."""

import datetime as dt
import json
from decimal import Decimal
from pathlib import Path

import duckdb
import pandas as pd
import pytest

from toolkit.formats.tabular import read_cells, read_sample
from toolkit.warehouse import Warehouse

BY_SPARK = Path(__file__).with_name("int96.parquet")
"""From Spark, with its session in Asia/Shanghai:
`SELECT t AS paid, array(named_struct('t', t)) AS steps`, where `t` is 2024-01-03 14:30."""
PAID = dt.datetime(2024, 1, 3, 14, 30)


def parquet(folder, select, pandas=None):
    path = folder / "t.parquet"
    described = f", KV_METADATA {{pandas: '{json.dumps(pandas)}'}}" if pandas else ""
    duckdb.execute(f"COPY (SELECT {select}) TO ? (FORMAT parquet{described})", [str(path)])
    return path


def loaded(path, declared=None):
    with Warehouse(timezone="Asia/Shanghai") as warehouse:
        warehouse.load("t", read_sample(path, "t", declared))
        return warehouse.table("t").to_dict("records")


def test_it_keeps_its_types(tmp_path):
    (path := tmp_path / "ds=1" / "t[1].parquet").parent.mkdir()
    rows = "VALUES ('007', 9007199254740993, 1.10, DATE '2024-01-02'), (NULL, NULL, NULL, NULL)"
    duckdb.sql(f"FROM ({rows}) t(a, b, c, d)").write_parquet(str(path))
    frame = read_sample(path, "t")
    assert frame.iloc[0].tolist() == ["007", 9007199254740993, Decimal("1.10"), dt.date(2024, 1, 2)]
    assert frame.iloc[1].isna().all()


@pytest.mark.parametrize(
    ("select", "declared"),
    [
        ('1 AS "Order ID", 2 AS remarks', {"order_id": "exact"}),
        ('1 AS "t.order_id"', None),
    ],
)
def test_its_columns_are_named_as_those_of_a_csv_file(tmp_path, select, declared):
    assert loaded(parquet(tmp_path, select), declared) == [{"order_id": 1}]


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("'2024-01-03 06:30:00+00'::TIMESTAMPTZ", PAID),
        ("'2024-01-03 06:30:00+00'::TIMESTAMPTZ_NS", PAID),
        ("'2024-01-03 14:30:00'::TIMESTAMP_NS", PAID),
        ("encode('北京')", "北京"),
    ],
)
def test_a_cell_means_what_its_writer_meant(tmp_path, cell, expected):
    assert loaded(parquet(tmp_path, f"{cell} AS c")) == [{"c": expected}]


def test_sparks_times_are_in_utc():
    assert loaded(BY_SPARK) == [{"paid": PAID, "steps": [{"t": PAID}]}]


def test_pandas_index_is_a_column_only_if_it_has_a_name(tmp_path):
    unnamed = {"field_name": "__index_level_0__", "numpy_type": "int64"}
    description = {"columns": [unnamed], "index_columns": ["__index_level_0__"]}
    assert loaded(parquet(tmp_path, "1 AS a, 5 AS __index_level_0__", description)) == [{"a": 1}]
    index = {"kind": "range", "name": "id", "start": 7, "stop": 8, "step": 1}
    description = {"columns": [], "index_columns": [index]}
    assert loaded(parquet(tmp_path, "1 AS a", description)) == [{"id": 7, "a": 1}]


def test_pandas_lengths_of_time_keep_their_unit(tmp_path):
    column = {"field_name": "duration", "numpy_type": "timedelta64[ms]"}
    path = parquet(
        tmp_path, "unnest([90000, NULL]) AS duration", {"columns": [column], "index_columns": []}
    )
    durations = read_cells(path, "history", ["duration"])["duration"]
    assert durations.tolist() == [pd.Timedelta(seconds=90), pd.NaT]
