"""Review: what a change does, on one page, for a notebook or a pull request."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from toolkit.analysis.review import ReviewResult
from toolkit.display import rendering, smoke_html
from toolkit.display.run import NOT_FOR_EXPORT
from toolkit.editing.diff import Change
from toolkit.formats.secrets import known_secrets
from toolkit.smoke.outcome import TestOutcome
from toolkit.store.privacy import export_refusal
from toolkit.text.formatting import clock, counted, listed, shift
from toolkit.text.secrets import mask, mask_value

MAX_EDITS = 30
MAX_DIFF_LINES = 60
MAX_TABLES = 6
"""Whose differing rows are shown."""

_MAX_ROWS = 20
_ROWS_A_SIDE = 4
_MAX_COLUMNS = 12
_MAX_CELL_LENGTH = 300
_MARKDOWN_SIGNS = re.compile(r"[\\`*\[\]<>|&~$#@!]|(?<![^\W_])_|_(?![^\W_])")
_TINTS = {"+": smoke_html.GREEN, "-": smoke_html.RED}


class _ShownEdit(NamedTuple):
    title: str
    lines: list[tuple[str, str]]


class Review:
    """What `tk.review` returns. In a notebook it shows as one page.

    Attributes:
        outcome: `failed` if a job now fails, lint finds a new error or a baseline is now missed.
            `unchecked` if some of the change's effect could not be seen. Otherwise `passed`, even
            where rows differ: that may be what the change is for.
        edits: Each difference between the workspaces, with its lines in `diff`.
        findings: The lint findings that only the new version has.
        jobs: Those edited, added, removed, affected by DDL or a setting, or below one of those,
            with the smoke test's outcome in both versions.
        tables: Those whose rows differ: `rows_before`, `rows_after`, `only_before`, `only_after`.
        results: The same, for the jobs whose last SELECT gives other rows.
        baselines: Each one's status and end on the typical night, in both versions.

    >>> shop = tk.example("shop")
    >>> later = tk.update_job(shop, "dws_sales", duration="1h")
    >>> tk.review(shop, later, "2024-01-01").baselines["moved"][0]
    Timedelta('0 days 00:32:00')
    """

    def __init__(self, result: ReviewResult) -> None:
        self._result = result
        self._secrets = (*known_secrets(result.before), *known_secrets(result.after))
        self._refusal = export_refusal(result.after.settings)
        self.outcome: TestOutcome = result.outcome
        self.edits = result.edits.map(lambda text: mask(text, self._secrets))
        self.findings = result.findings
        self.jobs = result.jobs
        self.tables = result.tables
        self.results = result.results
        self.baselines = result.baselines

    def rows(self, table: str) -> pd.DataFrame:
        """The rows of a table that only one version gives, with that version in `side`.

        Args:
            table: One of those in `tables`.
        """
        rows = self._result.rows(table)
        if self._refusal:
            rows.attrs[NOT_FOR_EXPORT] = self._refusal
        return rows

    def markdown(self) -> str:
        """The page as Markdown, for a pull request. Under `data_export` it shows no rows."""
        parts = [f"## Review of {_escaped(self._result.after.name)}: {self.outcome}"]
        parts.append("\n".join(f"- {_escaped(sentence)}" for sentence in self._sentences()))
        tables = self._overview() | ({} if self._refusal else self._logs() | self._row_previews())
        for title, table in tables.items():
            if len(table):
                parts += [f"### {_escaped(title)}", _markdown_table(table)]
        if edits := self._shown_edits():
            parts.append("### Edits")
        for title, lines in edits:
            parts.append(f"**{_escaped(title)}**")
            if lines:
                parts.append(_fenced("\n".join(mark + line for mark, line in lines)))
        return "\n\n".join(parts) + "\n"

    def __repr__(self) -> str:
        return self.markdown()

    def _repr_html_(self) -> str:
        first, *others = self._sentences()
        badge = smoke_html.badge(self.outcome)
        parts = [
            f'<div style="margin:4px 0">{badge} {rendering.text(first)}</div>',
            *map(rendering.paragraph, others),
        ]
        tables = self._overview() | self._logs()
        parts += (rendering.table(table, title, _MAX_ROWS) for title, table in tables.items())
        parts.append('<div style="margin-top:10px"></div>')
        for place, (title, rows) in enumerate(self._row_previews().items()):
            head = f"<b>{rendering.text(title)}</b>"
            parts.append(smoke_html.folded(head, smoke_html.side_by_side({"": rows}), place == 0))
        for place, (title, lines) in enumerate(self._shown_edits()):
            code = [
                smoke_html.code_line(rendering.text(f"{mark} {line}"), _TINTS.get(mark))
                for mark, line in lines
            ]
            head = f"<b>{rendering.text(title)}</b>"
            parts.append(smoke_html.folded(head, smoke_html.code_block(code), place < 3))
        subtitle = f"Data timestamp {self._result.data_timestamp}"
        return rendering.card(f"Review of {self._result.after.name}", subtitle, *parts)

    def _sentences(self) -> Iterator[str]:
        result = self._result
        if not result.changes:
            yield "The two versions are the same."
            return
        below = int((self.jobs["change"] == "below").sum())
        affected = int((self.jobs["change"] == "affected").sum())
        edited = len(self.jobs) - below - affected
        edits = counted(len(result.changes), "edit")
        reach = f"{edits} to {counted(edited, 'job')}" if edited else edits
        if affected:
            reach += f", affecting {counted(affected, 'other job' if edited else 'job')}"
        yield f"{reach}, with {below:,} more below."
        yield from result.errors
        yield from result.doubts
        if not result.tests:
            yield "No edit can change a row, so no SQL was run."
            return
        days = listed(pair.data_timestamp for pair in result.tests)
        samples = "generated rows" if result.generated else "the sample rows"
        tables = counted(len(self.tables), "table") if len(self.tables) else "no table"
        yield f"On {samples} for {days}, rows differ in {tables}."

    def _overview(self) -> dict[str, pd.DataFrame]:
        tables = {
            "New lint findings": self.findings[["severity", "rule", "job", "message", "fix"]],
            "Baselines on the typical night": self._moved_baselines(),
            "Tables whose rows differ": self.tables,
            "Jobs whose last SELECT differs": self.results,
            "Jobs": self.jobs.dropna(axis="columns", how="all"),
        }
        return {
            title: self._readable(table).rename(columns=lambda name: name.replace("_", " "))
            for title, table in tables.items()
        }

    def _logs(self) -> dict[str, pd.DataFrame]:
        return {
            "Errors in the new version": self._readable(self._result.logs("error")),
            "Not checked": self._readable(self._result.logs("unchecked", "assumed")),
        }

    def _moved_baselines(self) -> pd.DataFrame:
        run_day = self._result.data_timestamp + pd.Timedelta(days=1)
        rows = []
        for row in self.baselines.to_dict("records"):
            before, after = (
                f"{row[f'status_{side}']}, {clock(row[f'ended_{side}'], run_day)}"
                if pd.notna(row[f"status_{side}"])
                else "absent"
                for side in ("before", "after")
            )
            if before != after:
                rows.append((row["baseline"], before, after, shift(row["moved"])))
        return pd.DataFrame(rows, columns=["baseline", "before", "after", "moved"])

    def _row_previews(self) -> dict[str, pd.DataFrame]:
        previews = {}
        for table in self._result.tables_in_order[:MAX_TABLES]:
            rows = self._result.rows(table)
            texts = rows.astype(object).where(rows.notna(), "NULL").map(rendering.cell)
            texts = _telling_columns(texts)
            order = texts.sort_values(_shared_columns(texts), kind="stable")
            first = order.groupby("side", sort=False).head(_ROWS_A_SIDE)
            title = f"Rows that differ in {table}"
            if len(first) < len(rows):
                title += f" ({len(first)} of {len(rows):,})"
            previews[title] = self._readable(first)
        return previews

    def _readable(self, table: pd.DataFrame) -> pd.DataFrame:
        """As text, masked and cut short."""
        columns = {
            name: [
                mask_value(str(name), rendering.cell(cell), self._secrets)[:_MAX_CELL_LENGTH]
                for cell in cells
            ]
            for name, cells in table.items()
        }
        return pd.DataFrame(columns)

    def _shown_edits(self) -> list[_ShownEdit]:
        changes = self._result.changes
        edits = [self._shown_edit(change) for change in changes[:MAX_EDITS]]
        if len(changes) > MAX_EDITS:
            edits.append(_ShownEdit(f"and {len(changes) - MAX_EDITS:,} more edits", []))
        return edits

    def _shown_edit(self, change: Change) -> _ShownEdit:
        title = f"{change.kind.capitalize()} {change.place}"
        if change.kind == "added" and not change.key:
            ws = self._result.after
            change = change._replace(after=ws.code_of(ws.jobs[change.job]) or None)
        lines = [(str(mark), mask(line, self._secrets)) for mark, line in change.lines]
        if len(lines) > MAX_DIFF_LINES:
            lines[MAX_DIFF_LINES:] = [("@", f" {len(lines) - MAX_DIFF_LINES:,} more lines")]
        return _ShownEdit(title, lines)


def _telling_columns(rows: pd.DataFrame) -> pd.DataFrame:
    """Of a wide table: `side`, its first two columns, and then those whose values differ."""
    shared = _shared_columns(rows)
    others = sorted(rows.columns[3:], key=lambda name: name in shared)
    kept = {*rows.columns[:3], *others[: _MAX_COLUMNS - 3]}
    return rows[[name for name in rows.columns if name in kept]]


def _shared_columns(rows: pd.DataFrame) -> list[str]:
    """Those that have the same values on both sides. Sorted by them, a row is beside its pair."""
    before = rows[rows["side"] == "before"]
    after = rows[rows["side"] == "after"]
    return [name for name in rows.columns if Counter(before[name]) == Counter(after[name])]


def _escaped(text: str) -> str:
    """Users' text stays text: it makes no link, tag, mention or new line."""
    escaped = _MARKDOWN_SIGNS.sub(r"\\\g<0>", " ".join(text.splitlines()))
    return escaped.replace("\\@", "@\u200b")


def _fenced(diff: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", diff))])
    return f"{fence}diff\n{diff}\n{fence}"


def _markdown_table(table: pd.DataFrame) -> str:
    rows = [
        [_escaped(str(name)) for name in table.columns],
        ["---"] * len(table.columns),
        *(list(map(_escaped, row)) for row in table.head(_MAX_ROWS).itertuples(index=False)),
    ]
    lines = [f"| {' | '.join(row)} |" for row in rows]
    if len(table) > _MAX_ROWS:
        lines += ["", f"and {len(table) - _MAX_ROWS:,} more"]
    return "\n".join(lines)
