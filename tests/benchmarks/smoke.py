"""Smoke tests and reviews, in CPU time."""

import json
import random
import re
import shutil
import tempfile
import time
from pathlib import Path

import duckdb

import toolkit as tk
from tests.benchmarks.warehouse import DATA_TIMESTAMP, write_warehouse

ROWS = 300_000
JOBS = 480
DAILY = {"cycle": "day"}
ORDERS = """CREATE TABLE orders (
    order_id BIGINT, customer_id STRING, city STRING, amount DOUBLE, paid_at DATETIME
) PARTITIONED BY (ds STRING)"""
_OF_A_TEST = ("schedule", "params", "self_dependent")
_TABLE = re.compile(r"(?:src|ods|dim|dwd|dws|ads)_\w+")


def cpu_seconds(work):
    began = time.process_time()
    result = work()
    return time.process_time() - began, result


def write_orders(path):
    chance = random.Random(1)
    lines = ["order_id,customer_id,city,amount,paid_at,ds"]
    for number in range(ROWS):
        city = chance.choice(["Hangzhou", "Beijing", "Chengdu"])
        clock = f"{chance.randrange(24):02}:{chance.randrange(60):02}:{chance.randrange(60):02}"
        amount = chance.randrange(10**6) / 100
        customer = f"C{chance.randrange(50_000):06}"
        lines.append(f"{number},{customer},{city},{amount},2024-03-01 {clock},20240301")
    path.write_text("\n".join(lines) + "\n")


def large_sample():
    code = "SELECT COUNT(*) AS n FROM orders WHERE ds = '20240301'"
    ws = tk.load({"platform": "dataworks", "jobs": {"j": {"schedule": DAILY, "code": code}}})
    with tempfile.TemporaryDirectory() as folder:
        write_orders(path := Path(folder, "orders.csv"))
        tables = {"orders": {"ddl": ORDERS, "data": path}}

        def load():
            duckdb.connect().execute("CREATE TABLE t AS FROM read_csv(?)", [str(path)])

        def test():
            assert tk.smoke_test(ws, "j", DATA_TIMESTAMP, tables=tables).result("j").n[0] == ROWS

        theirs, ours = (min(cpu_seconds(work)[0] for _ in range(3)) for work in (load, test))
    measured = f"{ours:.2f} s, {ours / theirs:.1f} times DuckDB's own load"
    yield f"A smoke test on a CSV sample of {ROWS:,} rows", measured, "3 times", ours <= 3 * theirs


def short_jobs():
    """Chains of twelve jobs. Each aggregates the table of the one before it."""
    ddl = "CREATE TABLE t{} (id BIGINT, city STRING, amount DOUBLE) PARTITIONED BY (ds STRING)"
    tables = {f"t{n}": {"ddl": ddl.format(n)} for n in range(JOBS + 1)}
    jobs = {}
    for n in range(1, JOBS + 1):
        parent = 0 if n % 12 == 1 else n - 1
        code = (
            f"INSERT OVERWRITE TABLE t{n} PARTITION (ds = '${{bizdate}}')\n"
            f"SELECT id, city, SUM(amount) FROM t{parent}\n"
            f"WHERE ds = '${{bizdate}}' AND amount > {n % 7} GROUP BY id, city"
        )
        jobs[f"t{n}"] = {"code": code, "depends_on": [f"t{parent}"] if parent else []}
    defaults = {"schedule": DAILY, "params": "bizdate=$bizdate"}
    keys = {"platform": "dataworks", "samples": "generate", "defaults": defaults}
    return tk.load({**keys, "tables": tables, "jobs": jobs})


def shops(folder):
    """Twenty copies of the shop's 24 SQL jobs, with their DDL and their sample files."""
    shop = tk.example("shop")
    shutil.copytree(shop.origin.folder / "data", folder / "data")
    keys = shop.to_dict()
    own = {name: job for name, job in shop.jobs.items() if job.script}
    jobs = {
        name: {
            **{key: value for key, value in job.to_dict().items() if key in _OF_A_TEST},
            "depends_on": [link.to_dict() for link in job.depends_on if link.job in own],
            "code": shop.code_of(job),
        }
        for name, job in own.items()
    }
    one = json.dumps([jobs, keys["tables"], "\n".join(shop.ddl_files().values())])
    copies = [json.loads(_TABLE.sub(rf"\g<0>_{n}", one)) for n in range(JOBS // len(own))]
    (folder / "ddl.sql").write_text("\n".join(ddl for _, _, ddl in copies))
    whole = {
        "platform": "dataworks",
        "ddl": "ddl.sql",
        "jobs": {name: job for jobs, _, _ in copies for name, job in jobs.items()},
        "tables": {name: table for _, tables, _ in copies for name, table in tables.items()},
    }
    (folder / "shops.json").write_text(json.dumps(whole))
    return tk.load(folder / "shops.json")


def _whole_test(ws, kind, day=DATA_TIMESTAMP):
    took, run = cpu_seconds(lambda: tk.smoke_test(ws, None, day))
    assert run.passed, run.summary()
    each = 1000 * took / JOBS
    measured = f"{each:.0f} ms a job, {len(run.instances):,} instances"
    return f"Smoke test of {JOBS} {kind}", measured, "20 ms", each <= 20


def many_jobs():
    tk.smoke_test(tk.example("shop"), "ods_products", "2024-01-01")  # the imports
    yield _whole_test(short_jobs(), "jobs of one short statement, on generated rows")
    with tempfile.TemporaryDirectory() as folder:
        yield _whole_test(shops(Path(folder)), "jobs, as 20 shops with sample files", "2024-01-01")


def real_jobs():
    with tempfile.TemporaryDirectory() as folder:
        ws = tk.load(write_warehouse(Path(folder), jobs=JOBS))
        yield _whole_test(ws, "jobs of 60 lines, on generated rows")
        job = next(name for name in ws.jobs if name.startswith("dws"))
        code = ws.code_of(ws.jobs[job]).replace("GROUP BY", "AND item_id > 0 GROUP BY", 1)
        changed = tk.update_job(ws, job, script=None, code=code + "\n-- changed")
        tk.lint(ws)
        ran = set()
        took, review = cpu_seconds(
            lambda: tk.review(ws, changed, DATA_TIMESTAMP, progress=lambda _, n: ran.add(n))
        )
    measured = f"{took:.1f} s; {max(ran)} instances run for {len(review.jobs)} jobs reached"
    holds = max(ran) <= len(review.jobs)
    yield "Review of a change to one of them", measured, "only those reached", holds
