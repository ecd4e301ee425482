"""Rules on a job's own SQL, compiled against the definitions of its tables."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial

from toolkit.analysis.dataflow.partitions import date_of
from toolkit.analysis.dataflow.values import TermValues
from toolkit.analysis.lint.context import JobContext
from toolkit.model import Step
from toolkit.platforms.lint.context import SAMPLE_TIME, shown
from toolkit.platforms.lint.rule import RuleRegistry, Severity, Violation
from toolkit.sql.compiler import CompiledStatement
from toolkit.sql.dialects import DialectRules, rules_for, with_settings
from toolkit.sql.errors import Unchecked
from toolkit.sql.names import TableName
from toolkit.sql.parse import split
from toolkit.sql.query.evaluation import evaluate
from toolkit.sql.query.filters import ColumnTest
from toolkit.sql.query.resolution import TableScan
from toolkit.sql.query.terms import Term, variables_of
from toolkit.sql.rejections import SqlWarning, refusals_in
from toolkit.sql.reruns import cleared_by, doubling_writes
from toolkit.sql.rules import SqlRule
from toolkit.sql.scripts import SqlScript, template_of
from toolkit.sql.variables import mask_variables
from toolkit.text.formatting import listed
from toolkit.text.messages import Message

RULES: RuleRegistry[JobContext] = RuleRegistry()

_JAVA_CALLS = (
    "date_format",
    "from_unixtime",
    "unix_timestamp",
    "to_unix_timestamp",
    "to_date",
    "to_timestamp",
)
_JAVA_SLIPS = {
    r"(?i:(?<=yy)\W?)mm|mm(?=\W?(?i:dd|yy))": "MM",
    r"(?<=HH)\W?MM": "mm",
    r"YYYY(?!.*w)": "yyyy",
    "DD": "dd",
}
_MINUTE_SLIPS = {r"(?i)(?:(?<=hh)|(?<=hh24))\W?mm": "mi"}
_PERCENT_SLIPS = {r"(?<=%H)\W?%[mM]": "%i"}
_SLIPS = {  # by a dialect's `date_patterns`, and by function
    "java": dict.fromkeys(_JAVA_CALLS, _JAVA_SLIPS),
    "oracle": {
        "date_format": _JAVA_SLIPS,
        **dict.fromkeys(("to_char", "to_date", "to_timestamp"), _MINUTE_SLIPS),
    },
    "percent": dict.fromkeys(("date_format", "str_to_date"), _PERCENT_SLIPS),
}
_USUAL_KEYS = frozenset({"ds", "dt", "pt", "day", "bizdate"})


def _step_of(context: JobContext, script: SqlScript) -> Step:
    return context.job if script.node is None else context.job.nodes[script.node]


def _settings(context: JobContext, script: SqlScript) -> dict[str, str]:
    """The project's flags as a script begins: the workspace's, and its connection's over them."""
    name = _step_of(context, script).connection or context.job.connection
    own = context.workspace.connections[name].sql_settings if name else {}
    return {key: value.lower() for key, value in {**context.workspace.sql_settings, **own}.items()}


@RULES.rule("error")
def sql_syntax(context: JobContext) -> Iterator[Violation]:
    """SQL that is wrong in every dialect, such as a comma before FROM."""
    for script in context.scripts():
        for line, problem, sure in script.facts.problems:
            if sure:
                message = Message(
                    "sql-syntax", "Line {line}: {problem}", line=line, problem=problem
                )
                yield context.violation(script, line, message, "Correct the statement.")


@RULES.rule("hint")
def code_not_read(context: JobContext) -> Iterator[Violation]:
    """SQL or a sync job's JSON that cannot be parsed here, so that lint says little of it."""
    for script in context.own.scripts:
        for line, _, sure in script.facts.problems:
            if not sure:
                message = Message(
                    "code-not-read",
                    "The code at line {line} cannot be parsed, so its columns and partitions are "
                    "not checked. It may be a mistake, or syntax that is not supported offline.",
                    line=line,
                )
                fix = "Look for a mistake there, such as a missing semicolon or comma."
                yield context.violation(script, line, message, fix)


@RULES.rule("warning")
def sql_refused(context: JobContext) -> Iterator[Violation]:
    """SQL that the warehouse may reject, such as ORDER BY without LIMIT in MaxCompute.

    An error where it surely does, under the project's `sql_settings`.
    """
    for script in context.scripts():
        refusals = script.facts.refusals
        if settings := _settings(context, script):
            refusals = _refusals_under(context, script, settings)
        repeats: dict[tuple[str, Message, bool], list[int]] = {}
        for line, code, problem, sure in refusals:
            repeats.setdefault((code, problem, sure), []).append(line)
        for (code, problem, sure), lines in repeats.items():
            message = Message(code, "Line {line}: {problem}", line=lines[0], problem=problem)
            severity: Severity = "error" if sure else "warning"
            fix = "Change the statement."
            if len(set(lines)) > 1:
                fix = f"Change the statements in lines {listed(sorted(set(lines)))}."
            yield context.violation(script, lines[0], message, fix, None, severity)


def _refusals_under(
    context: JobContext, script: SqlScript, settings: dict[str, str]
) -> tuple[SqlWarning, ...]:
    """The script is parsed again only if the settings can change its verdict."""
    usual = rules_for(script.facts.dialect)
    own = _rules_after(usual, settings)
    forbids_more = usual.unlimited_order.allowed and not own.unlimited_order.allowed
    if own == usual or not script.facts.statements or not (script.facts.refusals or forbids_more):
        return script.facts.refusals
    code = mask_variables(template_of(context.workspace, context.name, script.node)).code
    return tuple(refusals_in(split(code, usual), settings))


def _rules_after(rules: DialectRules, settings: Mapping[str, str]) -> DialectRules:
    for key, value in settings.items():
        with suppress(Unchecked):  # it changes results, and not what is rejected
            rules = with_settings(rules, {key: value})
    return rules


def _compile_errors(context: JobContext, rule: SqlRule) -> Iterator[Violation]:
    for script, statement in context.statements():
        for error in statement.errors:
            if error.rule == rule:
                yield context.violation(
                    script, error.line, error.message, error.remedy, error.table
                )


@RULES.rule("error")
def unknown_column(context: JobContext) -> Iterator[Violation]:
    """A column that the table's DDL, or the query that makes the table, does not have."""
    return _compile_errors(context, SqlRule.UNKNOWN_COLUMN)


@RULES.rule("error")
def ambiguous_column(context: JobContext) -> Iterator[Violation]:
    """A bare column that two tables of a join both have."""
    return _compile_errors(context, SqlRule.AMBIGUOUS_COLUMN)


@RULES.rule("error")
def column_count(context: JobContext) -> Iterator[Violation]:
    """An INSERT or a UNION with too few or too many columns."""
    return _compile_errors(context, SqlRule.COLUMN_COUNT)


@RULES.rule("warning")
def swapped_columns(context: JobContext) -> Iterator[Violation]:
    """An INSERT that selects the table's columns in another order than the table's."""
    return _compile_errors(context, SqlRule.SWAPPED_COLUMNS)


@RULES.rule("warning")
def full_scan(context: JobContext) -> Iterator[Violation]:
    """A partitioned table read with no partition filter, which MaxCompute rejects by default.

    A hint where the warehouse takes it.
    """
    for script in context.scripts():
        usual = rules_for(script.facts.dialect)
        rules = _rules_after(usual, _settings(context, script))
        for statement in (s for own, s in context.statements() if own is script):
            if statement.facts.setting:
                rules = _rules_after(rules, dict([statement.facts.setting]))
            if rules.full_scan.allowed and not usual.full_scan.allowed:  # it is meant
                continue
            for scan, key in _unfiltered(statement):
                yield _full_scan(context, script, scan, key, rules)


def _unfiltered(statement: CompiledStatement) -> Iterator[tuple[TableScan, str]]:
    defines_view = statement.creates and statement.creates.is_view
    if (
        defines_view
        or statement.facts.problem
        or statement.facts.kind not in ("insert", "query", "create")
    ):
        return
    keys = {s.name: s.partition_keys for s in statement.schemas if not s.inferred}
    for scan in statement.scans:
        if keys.get(scan.table) and () in scan.filter_on(keys[scan.table]):
            yield scan, keys[scan.table][0]


def _full_scan(
    context: JobContext, script: SqlScript, scan: TableScan, key: str, rules: DialectRules
) -> Violation:
    guard = rules.full_scan
    severity: Severity = "hint"
    template = "Line {line} reads every partition of {table}, a full scan that grows each day."
    fix = f"Filter on `{key}`."
    if not guard.allowed:
        severity = "warning" if guard.allowed is None else "error"
        template = (
            "Line {line} reads every partition of {table}. {dialect} rejects such a full scan, "
            "unless the project allows it."
        )
        fix = f"Filter on `{key}`, or set `{guard.setting}: {guard.allow}` under `sql_settings`."
    table = shown(str(scan.table))
    message = Message("full-scan", template, line=scan.line, table=table, dialect=rules.title)
    return context.violation(script, scan.line, message, fix, scan.table, severity)


@RULES.rule("warning")
def wall_clock(context: JobContext) -> Iterator[Violation]:
    """SQL that reads the wall clock, as `GETDATE()` and `CURRENT_DATE` do."""
    for script in context.scripts():
        clocks = [clock for statement in script.facts.statements for clock in statement.clocks]
        for text, line in clocks[:1]:
            message = Message(
                "wall-clock",
                "{text} in line {line} reads the wall clock, so a delay, a rerun or a backfill "
                "changes it.",
                text=shown(text),
                line=line,
            )
            fix = f"Use a parameter, such as `day={context.platform.pitfalls.yesterday}`."
            yield context.violation(script, line, message, fix)


@RULES.rule("error")
def sql_date_pattern(context: JobContext) -> Iterator[Violation]:
    """Month and minute mixed up in an SQL function's pattern, as in `date_format(t, 'yyyymmdd')`;
    `YYYY`; `DD`.
    """
    for script, statement in context.statements():
        for function, (pattern, line) in statement.facts.formats:
            slips = _SLIPS[rules_for(script.facts.dialect).date_patterns]
            right = _corrected(pattern, slips.get(function, {}))
            if right != pattern:
                message = Message(
                    "sql-date-pattern",
                    "In `{function}` (line {line}), {pattern} has the letters of another field.",
                    function=function,
                    line=line,
                    pattern=shown(pattern),
                )
                yield context.violation(script, line, message, f"Write {shown(right)}.")


def _corrected(pattern: str, slips: dict[str, str]) -> str:
    if re.search("(?i)yy|hh|%H", pattern):
        for slip, meant in slips.items():
            pattern = re.sub(slip, partial(_ending_in, meant), pattern)
    return pattern


def _ending_in(meant: str, slip: re.Match[str]) -> str:
    return slip[0][: -len(meant)] + meant


@RULES.rule("warning")
def rerun_doubles_rows(context: JobContext) -> Iterator[Violation]:
    """INSERT INTO with nothing that first clears those rows, in a job that may be run again."""
    if context.job.rerun == "never":
        return
    for script in context.scripts():
        statements = script.facts.statements
        cleared = [
            cleared
            for other, statement in context.statements()
            if other is not script
            for cleared in cleared_by(statement.facts)
        ]
        seen = set()
        for write in doubling_writes(statements, cleared, partial(_sample_value, context, script)):
            is_last = write in statements[-1].writes
            if context.job.rerun == "on_failure" and is_last:  # it failed, so it added nothing
                continue
            if write.table in seen:
                continue
            seen.add(write.table)
            message = Message(
                "rerun-doubles-rows",
                "A rerun or a backfill doubles the rows that line {line} inserts into {table}.",
                line=write.line,
                table=shown(str(write.table)),
            )
            fix = "Use INSERT OVERWRITE, or delete the rows first."
            table = context.flow.catalog.canonical(write.table)
            yield context.violation(script, write.line, message, fix, table)


def _sample_value(context: JobContext, script: SqlScript, term: Term) -> Term:
    moment = SAMPLE_TIME.replace(tzinfo=context.workspace.zone)
    return TermValues(context.flow, context.number, script, [term]).at(moment)[0] or term


@RULES.rule("warning")
def fixed_date(context: JobContext) -> Iterator[Violation]:
    """A periodic job that writes or reads the partition of a date which is typed in."""
    if not context.is_working:
        return
    for script in context.scripts():
        found = [
            place
            for own, statement in context.statements()
            if own is script
            for place in _fixed_dates(statement, script.facts.dialect)
        ]
        if found:
            line, table, key, value = min(found, key=lambda place: place[0])
            message = Message(
                "fixed-date",
                "Line {line} names the partition {partition} of {table}, so every instance "
                "takes that same day.",
                line=line,
                partition=shown(f"{key}={value}"),
                table=shown(str(table)),
            )
            lines = sorted({place[0] for place in found})
            pitfalls = context.platform.pitfalls
            day = pitfalls.yesterday_with_dashes if "-" in value else pitfalls.yesterday
            fix = (
                f"Write `${{day}}` in {'lines' if len(lines) > 1 else 'line'} {listed(lines)}, "
                f"and add a parameter such as `day={day}`."
            )
            yield context.violation(script, line, message, fix, table)


def _fixed_dates(
    statement: CompiledStatement, dialect: str
) -> Iterator[tuple[int, TableName, str, str]]:
    if statement.facts.kind not in ("insert", "create", "load", "merge", "alter"):
        return
    for write in statement.writes:
        for key, term in write.partition:
            if write.mode != "delete" and term and date_of(value := evaluate(term, {}, dialect)):
                yield _line_of(value or "", statement, write.line), write.table, key, value or ""
    keys = {schema.name: schema.partition_keys for schema in statement.schemas if schema.is_certain}
    filters = [
        (scan, scan.filter_on(keys.get(scan.table) or _USUAL_KEYS)) for scan in statement.scans
    ]
    moving = {  # a fixed day beside a moving one is a base with which it is compared
        scan.table
        for scan, alternatives in filters
        if any(variables_of(test.value) for tests in alternatives for test in tests)
    }
    for scan, alternatives in filters:
        fixed = [_fixed_test(tests, dialect) for tests in alternatives]
        if all(fixed) and fixed[0] and scan.table not in moving:
            yield _line_of(fixed[0][1], statement, scan.line), scan.table, *fixed[0]


def _line_of(value: str, statement: CompiledStatement, table_line: int) -> int:
    """The first line, from its table's on, in which a date is typed; or else its table's."""
    lines = enumerate(statement.facts.text.split("\n"), statement.facts.line)
    typed = (number for number, line in lines if value in line.partition("--")[0])
    return next((number for number in typed if number >= table_line), table_line)


def _fixed_test(tests: tuple[ColumnTest, ...], dialect: str) -> tuple[str, str] | None:
    """A test that ends the rows at a fixed day. One that only starts them there is usual."""
    for test in tests:
        value = evaluate(test.value, {}, dialect)
        if test.columns and test.operator in ("=", "like", "<", "<=") and value and date_of(value):
            return test.columns[0], value
    return None
