"""Each way in which a schedule and its SQL disagree, and its sound neighbours."""

# ruff: noqa: E501 - a case is one line

import json

import pytest

import toolkit as tk

HOURLY = {"cycle": "hour"}
BY_HOUR = {"schedule": HOURLY, "params": "d=$[yyyymmdd-1/24] h=$[hh24-1/24]"}
PREVIOUS = {"job": "up", "mode": "previous_cycle"}
DASHED = "d=${yyyy-mm-dd}"
TODAY = "ds = '${d}'"
MONTH = "SUBSTR(ds, 1, 6) = SUBSTR('${d}', 1, 6)"
DDL = """
CREATE TABLE ods_a (id BIGINT, n BIGINT) PARTITIONED BY (ds STRING);
CREATE TABLE dwd_a (id BIGINT, n BIGINT) PARTITIONED BY (ds STRING) LIFECYCLE 60;
CREATE TABLE dwd_h (id BIGINT, n BIGINT) PARTITIONED BY (ds STRING, hh STRING);
CREATE TABLE dws_a (id BIGINT, n BIGINT) PARTITIONED BY (ds STRING);
CREATE VIEW v_a AS SELECT * FROM dwd_a;
"""


def back(days):
    return f"TO_CHAR(DATEADD(TO_DATE('${{d}}', 'yyyymmdd'), {-days}, 'dd'), 'yyyymmdd')"


def copy(target="dws_a", source="dwd_a", where=TODAY, select="id, n", partition="ds='${d}'"):
    return f"INSERT OVERWRITE TABLE {target} PARTITION ({partition})\nSELECT {select} FROM {source} WHERE {where};\n"


def job(code=None, **keys):
    return {
        "schedule": {"cycle": "day", "at": "02:00"},
        "params": "d=$bizdate",
        "code": code,
        **keys,
    }


def pair(code=None, up=None, **keys):
    """`down` fills `dws_a` from `dwd_a`, which `up` fills."""
    return {
        "up": {**job(copy("dwd_a", "ods_a")), **(up or {})},
        "down": job(code or copy(), **{"depends_on": "up", **keys}),
    }


def hours(code=None, chained=True, **keys):
    up = {
        **BY_HOUR,
        "self_dependent": chained,
        "code": copy("dwd_h", "ods_a", partition="ds='${d}', hh='${h}'"),
    }
    return pair(code or copy(source="dwd_h"), up, **keys)


def monthly(day, **keys):
    return pair(copy(where=MONTH), schedule={"cycle": "month", "days": day, "at": "03:00"}, **keys)


def unlinked(code=None, /, **up):
    return pair(code, up, depends_on=[])


def by_parts(params):
    """`k` is partitioned by year, month and day."""
    up = "CREATE TABLE IF NOT EXISTS k (id BIGINT, n BIGINT) PARTITIONED BY (y STRING, m STRING, d STRING);"
    up += copy("k", "ods_a", "ds = '${y}${m}${d}'", partition="y='${y}', m='${m}', d='${d}'")
    down = copy(
        source="k", where="y = '${y}' AND m = '${m}' AND d = '${d}'", partition="ds='${y}${m}${d}'"
    )
    return pair(down, {"code": up, "params": "y=${yyyy} m=${mm} d=${dd}"}, params=params)


SYNC = json.dumps(
    {
        "steps": [
            {
                "category": "writer",
                "stepType": "odps",
                "parameter": {"table": "dwd_a", "partition": "ds=${d}"},
            }
        ]
    }
)
TOTAL = copy(source="dws_a", where=f"ds = {back(1)}")
HIVE = {"dialect": "hive", "params": DASHED}
THIS_HOUR = copy("dwd_h2", "dwd_h", f"{TODAY} AND hh = '${{h}}'", partition="ds='${d}', hh='${h}'")

# fmt: off
MISTAKES = {
    "written by tomorrow's instance": ("read-too-early", pair(params="d=$[yyyymmdd]")),
    "tomorrow's by arithmetic": ("read-too-early", pair(copy(where=f"ds = {back(-1)}"))),
    "tomorrow's, by year, month and day": ("read-too-early", by_parts("y=$[yyyy] m=$[mm] d=$[dd]")),
    "a range that ends tomorrow": ("read-too-early", pair(copy(where=f"ds BETWEEN {back(6)} AND {back(-1)}"))),
    "previous cycle, today's partition": ("read-too-early", pair(depends_on=[PREVIOUS])),
    "23 of 24 hours": ("read-too-early", hours(chained=False, depends_on=[PREVIOUS])),
    "the month is not over": ("read-too-early", monthly("last")),
    "the next hour": ("read-too-early", hours(THIS_HOUR, schedule=HOURLY, params="d=$[yyyymmdd] h=$[hh24]")),
    "the writer takes the run day": ("reads-older-partition", pair(up={"params": "d=$[yyyymmdd]"})),
    "only an older one is read": ("reads-older-partition", pair(copy(where=f"ds = {back(1)}"))),
    "the day is spelt differently": ("partition-never-written", pair(params=DASHED)),
    "a weekly writer": ("partition-never-written", pair(up={"schedule": {"cycle": "week", "weekdays": "mon"}})),
    "a running total": ("missing-self-dependency", pair(copy() + TOTAL)),
    "a running total by MAX_PT": ("missing-self-dependency", {"down": job(copy(source="dws_a", where="ds = MAX_PT('dws_a')"))}),
    "a day that is typed in": ("fixed-date", pair(copy(where="ds = '20240301'"))),
    "a written day that is typed in": ("fixed-date", pair(copy(partition="ds='20240301'"))),
    "a constant parameter": ("fixed-date", pair(params="d=20240301")),
    "no dollar": ("mistyped-variable", pair(copy(where="ds = '{d}'"))),
    "no closing brace": ("mistyped-variable", pair(copy(where="ds = '${d'"))),
    "another scheduler's": ("mistyped-variable", pair(copy(where="ds = '{{ ds }}'"))),
    "no braces": ("mistyped-variable", pair(copy(where="ds = '$do_date'"))),
    "hiveconf without a value": ("unassigned-variable", pair(copy(select="id, ${hiveconf:n}"), HIVE, **HIVE)),
    "no quotes": ("unquoted-date", pair(copy(where="ds = ${d}"), {"params": DASHED}, params=DASHED)),
    "made only once": ("table-made-once", pair(f"CREATE TABLE IF NOT EXISTS k AS SELECT id FROM dwd_a WHERE {TODAY}")),
    "past the lifecycle": ("read-past-lifecycle", pair(copy(where=f"ds > {back(90)} AND ds <= '${{d}}'"))),
    "dropped on each run": ("history-dropped", pair("DROP TABLE dws_a; CREATE TABLE dws_a LIKE dwd_a;" + copy())),
    "no such column": ("unknown-column", pair(copy(select="id, m"))),
    "renamed upstream": ("unknown-column", pair("SELECT n FROM k", {"code": "DROP TABLE k; CREATE TABLE k AS SELECT 1 AS m"})),
    "too few columns": ("column-count", pair(copy(select="id"))),
    "columns swapped": ("swapped-columns", pair(copy(select="n, id"))),
    "no partition filter": ("full-scan", pair(copy(where="id > 0"))),
    "the only writer is removed": ("unwritten-table", {"down": job(copy())}),
    "the writer drops it again": ("unwritten-table", pair("SELECT m FROM k", {"code": "CREATE TABLE k AS SELECT 1 AS m; DROP TABLE k"})),
    "a sync job's target": ("missing-dependency", unlinked(type="sync", code=SYNC)),
    "a declared write": ("missing-dependency", unlinked(type="shell", code="load $1", writes="dwd_a/ds=${d}")),
    "the job that creates it": ("missing-dependency", unlinked("SELECT m FROM k", code="CREATE TABLE IF NOT EXISTS k (m INT)")),
    "through a view": ("missing-dependency", unlinked(copy(source="v_a"))),
    "through MAX_PT": ("missing-dependency", unlinked(copy(source="ods_a", where="ds = MAX_PT('dwd_a')"))),
    "through a table variable": ("missing-dependency", unlinked(f"@a := SELECT * FROM dwd_a WHERE {TODAY};" + copy(source="@a"))),
    "a writer that renames": ("missing-dependency", unlinked("SELECT m FROM k", code="CREATE TABLE t AS SELECT 1 m; ALTER TABLE t RENAME TO k")),
    "a writer that clones": ("missing-dependency", unlinked(code="CLONE TABLE ods_a PARTITION (ds='${d}') TO dwd_a IF EXISTS OVERWRITE")),
    "a writer that loads": ("missing-dependency", unlinked(code="LOAD DATA INPATH '/in' OVERWRITE INTO TABLE dwd_a PARTITION (ds='${d}')")),
    "a dynamic partition": ("missing-dependency", unlinked(code=copy("dwd_a", "ods_a", select="id, n, ds", partition="ds"))),
    "tomorrow's, by the script's own SET": ("read-too-early", pair("SET hivevar:next=date_add('${d}', 1);\n" + copy(where="ds = ${next}"), HIVE, **HIVE)),
    "tomorrow's, by hiveconf": ("read-too-early", pair(copy(where="ds = date_add('${hiveconf:d}', 1)"), HIVE, **HIVE)),
    "an ADD PARTITION clears nothing": ("rerun-doubles-rows", pair("ALTER TABLE dws_a ADD IF NOT EXISTS PARTITION (ds='${d}');" + copy().replace("OVERWRITE", "INTO"))),
    "another partition is cleared": ("rerun-doubles-rows", pair(copy(partition="ds='all'") + copy().replace("OVERWRITE", "INTO"))),
}
SOUND = {
    "daily": pair(),
    "by year, month and day": by_parts("y=${yyyy} m=${mm} d=${dd}"),
    "a week's range": pair(copy(where=f"ds BETWEEN {back(6)} AND '${{d}}'")),
    "today against yesterday": pair(copy(where=f"ds IN ('${{d}}', {back(1)})")),
    "yesterday, by the previous cycle": pair(copy(where=f"ds = {back(1)}"), depends_on=[PREVIOUS]),
    "last week's, with no link": unlinked(copy(where=f"ds = {back(7)}")),
    "within the lifecycle": pair(copy(where=f"ds > {back(59)} AND ds <= '${{d}}'")),
    "a range of a weekly writer": pair(copy(where=f"ds BETWEEN {back(13)} AND '${{d}}'"), {"schedule": {"cycle": "week", "weekdays": "mon"}}, schedule={"cycle": "week", "weekdays": "mon"}),
    "MAX_PT": pair(copy(where="ds = MAX_PT('dwd_a')")),
    "a source": {"down": job(copy(source="ods_a", where=f"ds = {back(-1)}"))},
    "24 hours": hours(),
    "hour by hour": hours(THIS_HOUR, **BY_HOUR),
    "the hours so far": hours(copy("dwd_h2", "dwd_h", f"{TODAY} AND hh <= '${{h}}'", partition="ds='${d}', hh='${h}'"), **BY_HOUR),
    "monthly": monthly(1),
    "last month by name": pair(copy(where="ds LIKE '${m}%'", partition="ds='${m}'"), schedule={"cycle": "month", "days": 2}, params="m=$[add_months(yyyymm,-1)]"),
    "the month so far": pair(copy(where=f"{MONTH} AND ds <= '${{d}}'")),
    "the month so far, unbounded": pair(copy(where=MONTH)),
    "a running total": pair(copy() + TOTAL, self_dependent=True),
    "its own partition of today": pair(copy() + copy("ads_a", "dws_a")),
    "an open-ended history": pair(copy(where="ds = '99991231'"), {"code": copy("dwd_a", "ods_a", partition="ds='99991231'")}),
    "an excluded input": unlinked("--@exclude_input=dwd_a\n" + copy()),
    "hiveconf": pair(copy(where="ds = '${hiveconf:d}'", partition="ds='${hiveconf:d}'"), HIVE, **HIVE),
    "the script's own variable": pair("SET hivevar:n=5;\n" + copy(select="id, ${n}"), HIVE, **HIVE),
    "a database as a parameter": pair(copy(source="${db}.dwd_a"), params="d=$bizdate db=shop"),
}
# fmt: on


def load(jobs, folder):
    (folder / "ddl").mkdir(exist_ok=True)
    (folder / "ddl/tables.sql").write_text(DDL)
    keys = {"name": "shop", "platform": "dataworks", "ddl": "ddl\\", "jobs": jobs}
    keys["alarms"] = {"broken": {"trigger": "failure"}}
    (folder / "shop.json").write_text(json.dumps(keys))
    return tk.load(folder / "shop.json")


@pytest.mark.parametrize("name", MISTAKES)
def test_the_mistake_is_named(name, tmp_path):
    rule, jobs = MISTAKES[name]
    found = tk.lint(load(jobs, tmp_path)).query("severity != 'hint' and job == 'down'")
    assert rule in set(found["rule"]), found


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_job_gets_no_finding(name, tmp_path):
    found = tk.lint(load(SOUND[name], tmp_path))
    assert found.empty, found


def test_the_first_instance_that_goes_wrong_is_named(tmp_path):
    [row] = tk.lint(load(MISTAKES["the month is not over"][1], tmp_path)).itertuples()
    assert (row.table, row.line, row.fixable) == ("dwd_a", 2, False)
    assert row.message == (
        "`down` at 2024-01-31 03:00 reads `dwd_a/ds=20240131`, which is written by the next day's "
        "instance of `up`, at 2024-02-01 02:00."
    )


def test_a_finding_that_rests_on_a_guessed_day_is_a_hint_until_that_is_settled(tmp_path):
    jobs = pair(
        copy(where="ds = '${e}'"), params="d=$bizdate e=$[yyyymmdd]", guessed={"params": "e"}
    )
    ws = load(jobs, tmp_path)
    assert dict(tk.lint(ws)[["rule", "severity"]].to_numpy()) == {
        "guessed-at-import": "hint",
        "read-too-early": "hint",
    }
    assert list(tk.lint(tk.update_job(ws, "down", guessed=None))["severity"]) == ["warning"]


def test_a_link_that_no_read_needs_is_a_hint_with_its_cost(tmp_path):
    ws = load(pair(copy(source="ods_a"), {"duration": "40m"}, duration="5m"), tmp_path)
    ws = tk.update_workspace(ws, baselines={"report": {"jobs": "down", "by": "08:00"}})
    [row] = tk.lint(ws).itertuples()
    assert (row.rule, row.severity, row.fixable) == ("unneeded-dependency", "hint", False)
    assert row.message.endswith("costs the baseline `report` 40m.")
    assert tk.fix(ws) is ws
    assert tk.lint(tk.update_job(ws, "up", type="shell", code="load $1")).empty


@pytest.mark.parametrize(
    "name",
    [name for name, (rule, _) in MISTAKES.items() if rule.startswith("missing-")]
    + ["previous cycle, today's partition"],
)
def test_fix_leaves_nothing_to_find(name, tmp_path):
    ws = load(MISTAKES[name][1], tmp_path)
    assert tk.lint(ws)["fixable"].sum() == 1
    fixed = tk.fix(ws)
    assert MISTAKES[name][0] not in set(tk.lint(fixed)["rule"])
    assert fixed.jobs["down"].code == ws.jobs["down"].code
    assert tk.fix(fixed) is fixed


def test_fix_takes_chosen_findings_and_makes_no_cycle(tmp_path):
    ws = load(pair(copy() + TOTAL, depends_on=[]), tmp_path)
    found = tk.lint(ws)
    for chosen in (found[found["rule"] == "missing-dependency"], "missing-dependency"):
        down = tk.fix(ws, chosen).jobs["down"]
        assert (len(down.depends_on), down.self_dependent) == (1, False)
    mutual = load(unlinked(code=copy("dwd_a", "dws_a")), tmp_path)
    assert list(tk.lint(mutual)["fixable"]) == [False, False]
    assert tk.fix(mutual) is mutual


@pytest.mark.parametrize(
    ("rule", "code", "settings"),
    [
        ("unknown-column", copy(select="id, m"), {}),
        (
            "ambiguous-column",
            "SELECT id FROM dwd_a a JOIN ods_a b ON a.id = b.id WHERE a.ds = '1' AND b.ds = '1'",
            {},
        ),
        ("column-count", copy(select="id"), {}),
        ("sql-syntax", copy(select="id, n,"), {}),
        ("full-scan", copy(where="ds = '${d}' OR id = 1"), {"odps.sql.allow.fullscan": False}),
        (
            "sql-refused",
            copy(where=f"{TODAY} ORDER BY id"),
            {"odps.sql.validate.orderby.limit": True},
        ),
        ("sql-refused", copy(select="id, IFNULL(n, 0)"), {}),
        ("rerun-doubles-rows", MISTAKES["an ADD PARTITION clears nothing"][1]["down"]["code"], {}),
        ("rerun-doubles-rows", MISTAKES["another partition is cleared"][1]["down"]["code"], {}),
        (None, copy(where="id > 0"), {"odps.sql.allow.fullscan": True}),
        (
            None,
            "SET odps.sql.allow.fullscan=true;" + copy(where="id > 0"),
            {"odps.sql.allow.fullscan": False},
        ),
        (None, copy(where=f"{TODAY} ORDER BY id"), {"odps.sql.validate.orderby.limit": False}),
        (None, copy(source="v_a"), {}),
    ],
)
def test_lint_and_the_smoke_test_agree(rule, code, settings, tmp_path):
    ws = tk.update_workspace(load(pair(code), tmp_path), sql_settings=settings)
    found = tk.lint(ws).query("job == 'down' and severity != 'hint'")
    run = tk.smoke_test(ws, None, "2024-03-01", generate=True)
    assert set(found["rule"]) == {rule} - {None}
    named = {found["message"].iloc[0].code} if rule == "sql-refused" else set(found["rule"])
    assert {*run.findings["rule"], *run.causes["code"]} == named
    assert run.outcome == ("failed" if "error" in set(found["severity"]) else "passed")


def test_a_typed_day_is_reported_on_its_own_line():
    where = "id > 0 -- since 20240301\nAND n > 0\nAND ds = '20240301'"
    found = tk.lint(tk.load({"platform": "dataworks", "jobs": {"j": job(copy(where=where))}}))
    (finding,) = found[found["rule"] == "fixed-date"].itertuples()
    assert (finding.line, finding.message[:7]) == (4, "Line 4 ")
