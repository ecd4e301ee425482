import json
import os
import random
import re
import subprocess

import pytest
from typer.testing import CliRunner

import toolkit as tk
from toolkit.cli import app

DAY = "2024-01-01"
CHANGES = int(os.environ.get("TOOLKIT_REVIEW_CHANGES", "5"))
SWAPS = {
    "=": ["<>", "<", "<="],
    "<>": ["="],
    "<": ["<=", ">"],
    "<=": ["<", ">="],
    ">=": [">", "<"],
    "*": ["+"],
    "-": ["+"],
    "AND": ["OR"],
    "SUM": ["MAX", "AVG", "MIN"],
    "AVG": ["MAX", "SUM"],
    "LOWER": ["UPPER", "TRIM"],
    "TRIM": ["LOWER"],
    "DISTINCT": [""],
    "DESC": ["ASC"],
    "LEFT": ["INNER"],
    "JOIN": ["LEFT JOIN"],
    "OVERWRITE": ["INTO"],
    "ROW_NUMBER": ["PERCENT_RANK"],
}
TOKEN = re.compile(r"--.*|'[^']*'|DECIMAL\(18, 2\)|\(\*\)|LEFT JOIN|LIMIT 100|[<>]=|<>|\w+|\S")


@pytest.fixture(scope="module")
def shop():
    return tk.example("shop")


@pytest.fixture(scope="module")
def generated(shop):
    return tk.update_workspace(shop, tables=None, samples="generate")


def edited(ws, job, old, new):
    code = ws.code_of(ws.jobs[job])
    assert old in code
    return tk.update_job(ws, job, script=None, code=code.replace(old, new))


@pytest.mark.slow
def test_a_change_shows_its_lines_the_jobs_below_and_the_rows_that_differ(shop):
    review = tk.review(shop, edited(shop, "dws_sales", "SUM(amount)", "MAX(amount)"), DAY)
    assert review.outcome == "passed"
    assert (
        "+SELECT region, COUNT(DISTINCT order_id) AS orders, MAX(amount)" in review.edits["diff"][0]
    )
    assert dict(review.jobs[["job", "change"]].values) == {
        "dws_sales": "edited",
        "ads_daily_report": "below",
    }
    assert list(review.tables["table"]) == ["ads_daily_report", "dws_sales"]
    assert list(review.results["job"]) == ["ads_daily_report"]
    usual = tk.smoke_test(shop, "dws_sales", DAY, ancestors=True).table("dws_sales")
    rows = review.rows("dws_sales")
    assert review.tables["rows_before"][1] == len(usual)
    assert set(rows["revenue"][rows["side"] == "before"]) <= set(usual["revenue"])
    assert "```diff\n" in review.markdown()
    page = review._repr_html_()
    assert page.index("Rows that differ in dws_sales") < page.index("Rows that differ in ads_")


@pytest.mark.slow
def test_a_change_that_keeps_the_meaning_changes_no_row(generated):
    same = edited(
        generated, "dwd_orders", "o.status <> 'cancelled'", "NOT (o.status = 'cancelled')"
    )
    review = tk.review(generated, same, DAY)
    assert (review.outcome, len(review.edits), len(review.tables)) == ("passed", 1, 0)
    assert list(review.tables) == [
        "table",
        "rows_before",
        "rows_after",
        "only_before",
        "only_after",
    ]


def test_on_generated_rows_only_the_jobs_that_a_change_reaches_are_run(generated):
    totals = set()
    changed = edited(generated, "dws_sales", "SUM(amount)", "MAX(amount)")
    tk.review(generated, changed, DAY, progress=lambda _, total: totals.add(total))
    assert totals == {2}


def test_no_sql_is_run_for_what_cannot_change_a_row(shop):
    assert "are the same" in tk.review(shop, shop, DAY).markdown()
    review = tk.review(shop, tk.update_job(shop, "dws_sales", duration="1h"), DAY)
    assert review.baselines["moved"][0].total_seconds() == 32 * 60
    assert "no SQL was run" in review.markdown()
    assert review.findings.empty  # the baseline was missed before, if by less


@pytest.mark.parametrize(
    ("job", "old", "new", "outcome", "words"),
    [
        ("dws_sales", "SUM(amount)", "SUM(amont)", "failed", "makes dws_sales fail"),
        ("dws_sales", "SUM(amount)", "my_udf(amount)", "unchecked", "could not all be checked"),
        (
            "ads_weekly_categories",
            "SUM(quantity)",
            "MAX(quantity)",
            "passed",
            "2023-12-31, rows differ in 1",
        ),
    ],
)
def test_outcomes(generated, job, old, new, outcome, words):
    review = tk.review(generated, edited(generated, job, old, new), DAY)
    assert review.outcome == outcome
    assert words in review.markdown()


@pytest.mark.slow
def test_a_review_on_no_rows_gives_no_verdict(shop):
    review = tk.review(shop, edited(shop, "dws_refunds", "SUM(", "MAX("), "2030-01-01")
    assert (review.outcome, len(review.tables)) == ("unchecked", 0)


def small(code, ddl="CREATE TABLE s (id BIGINT, v STRING); CREATE TABLE t (v STRING)", **top):
    job = {"schedule": {"cycle": "day", "at": "02:00"}, "duration": "10m", "code": code}
    keys = {"platform": "dataworks", "samples": "generate", "tables": {"s": {"ddl": ddl}}}
    return tk.load({**keys, "jobs": {"j": job}, **top})


COPY = "INSERT OVERWRITE TABLE t SELECT v FROM s"


def test_only_new_findings_are_shown_though_lines_move():
    append = COPY.replace("OVERWRITE", "INTO")
    assert list(tk.review(small(COPY), small(append), DAY).findings["rule"]) == [
        "rerun-doubles-rows"
    ]
    assert tk.review(small(append), small("-- note\n\n" + append), DAY).findings.empty


def test_a_change_of_ddl_reaches_the_jobs_that_use_the_table():
    renamed = small(COPY, "CREATE TABLE s (id BIGINT, w STRING); CREATE TABLE t (v STRING)")
    review = tk.review(small(COPY), renamed, DAY)
    assert review.jobs[["change", "outcome_before", "outcome_after"]].values.tolist() == [
        ["affected", "passed", "failed"]
    ]


def test_a_baseline_that_is_now_missed_fails():
    before = small(COPY, baselines={"b": {"jobs": "j", "by": "03:00"}})
    review = tk.review(before, tk.update_job(before, "j", duration="2h"), DAY)
    assert (review.outcome, review.baselines["status_after"][0]) == ("failed", "breached")


def test_users_text_stays_text_and_secrets_stay_hidden():
    code = "-- ``` password = 'hunter2hunter2'\n" + COPY.replace(" v ", " '<img>|@me [a](b)' ")
    review = tk.review(small(COPY), small(code), DAY)
    page, fence, _ = review.markdown().partition("````diff")
    assert fence
    assert not any(text in page for text in ("<img>", "@me", " [a]", ">|"))
    assert "<img>" not in review._repr_html_()
    assert "hunter2" not in review.markdown() + review._repr_html_() + review.edits.to_csv()


@pytest.mark.slow
def test_the_command_reviews_against_a_git_revision(tmp_path, monkeypatch):
    def git(*arguments):
        identity = ["-c", "user.name=a", "-c", "user.email=a@example.com"]
        return subprocess.check_output(["git", *identity, *arguments], cwd=tmp_path, text=True)

    def review(*arguments):
        return CliRunner().invoke(app, ["review", "etl/w.yaml", "-d", DAY, *arguments])

    monkeypatch.chdir(tmp_path)
    git("init", "-qb", "main")
    git("commit", "-qm", "empty", "--allow-empty")
    (tmp_path / "etl").mkdir()
    (script := tmp_path / "etl" / "j.sql").write_text(COPY)
    (tmp_path / "etl" / "w.yaml").write_text(
        json.dumps(small(COPY).to_dict()).replace(f'"code": "{COPY}"', '"script": "j.sql"')
    )
    assert "Added job 'j'" in review("--against", "main").stdout
    git("add", ".")
    git("commit", "-qm", "first")
    script.write_text(COPY + " WHERE id > 2")
    status = git("status", "--short")
    done = review("--against", "main")
    assert (done.exit_code, git("status", "--short")) == (0, status)
    assert "rows differ in 1 table" in done.stdout
    assert review("--against", "main", "--strict").exit_code == 1
    assert json.loads(review("--json").stdout)["tables"][0]["table"] == "t"
    script.write_text(COPY + " WHERE nope > 2")
    assert review().exit_code == 1
    assert review("--against", "nowhere").exception.code == "unknown-revision"


def one_token_changes(ws):
    """Each job with each change of one token that alters what its SQL means."""
    for name, job in ws.jobs.items():
        code = ws.code_of(job)
        for token in TOKEN.finditer(code):
            text = token[0]
            before = code[: token.start()]
            if text == "=" and re.search(r"PARTITION \([^)]*$", before):
                continue
            others = SWAPS.get(text, [])
            if text == "AND" and re.search(r"BETWEEN \S+ $", before):
                others = []
            elif code.startswith("JOIN ods_order_items", token.start()):
                others = []  # a later join needs its row, so an outer join means the same
            elif text == "LEFT JOIN":
                others = ["JOIN"]
            elif text.isdecimal():
                others = [str(int(text) + 1)]
            elif text.startswith("'") and "$" not in text:
                others = [text[:-2] + "'"]
            for other in others:
                yield (
                    name,
                    token.start(),
                    f"{text} -> {other}",
                    before + other + code[token.end() :],
                )


@pytest.mark.slow
def test_a_review_on_generated_rows_shows_nine_in_ten_changes_of_one_token(generated):
    changes = random.Random(CHANGES).sample(list(one_token_changes(generated)), CHANGES)
    unseen = []
    for job, place, change, code in changes:
        review = tk.review(generated, tk.update_job(generated, job, script=None, code=code), DAY)
        if not (
            len(review.tables)
            or len(review.results)
            or len(review.findings)
            or review.outcome == "failed"
        ):
            unseen.append((job, place, change))
    assert len(unseen) <= CHANGES // 10, unseen


def test_tables_below_a_job_that_now_fails_are_left_out(tmp_path):
    before = tk.from_sql(tk.example_scripts(tmp_path), params={"today": "$bizdate"})
    job = before.jobs["dwd_order"]
    broken = before.code_of(job).replace("SELECT", "SELECT absent,", 1)
    review = tk.review(before, tk.update_script(before, job.script, broken), "2024-03-01")
    assert review.outcome == "failed"
    assert "ads_city_report" in list(review.jobs["job"])
    assert review.tables.empty


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda ws: tk.update_job(ws, "a", owner="sales"), "1 edit to 1 job, with 1 more below."),
        (
            lambda ws: tk.update_workspace(ws, sql_settings={"odps.sql.allow.fullscan": "true"}),
            "1 edit, affecting 2 jobs, with 0 more below.",
        ),
    ],
)
def test_the_first_sentence_tells_edited_jobs_from_affected_ones(edit, words):
    jobs = {"a": {"code": "SELECT 1"}, "b": {"code": "SELECT 2", "depends_on": ["a"]}}
    ws = tk.load(
        {"platform": "dataworks", "defaults": {"schedule": {"cycle": "day"}}, "jobs": jobs}
    )
    assert words in str(tk.review(ws, edit(ws), DAY))
