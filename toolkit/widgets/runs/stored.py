"""The stored runs panel."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import ipywidgets
import pandas as pd

from toolkit import charts
from toolkit.api.answers import compare
from toolkit.api.history import actual
from toolkit.api.store import keep
from toolkit.display.answers import Comparison
from toolkit.display.run import Run
from toolkit.engine import Progress
from toolkit.text.formatting import counted
from toolkit.widgets.answers.history_form import HistoryForm, remedies_of_the_form
from toolkit.widgets.core.background import BackgroundTask
from toolkit.widgets.core.controls import button, empty, escape_button, field, icon_button, text_box
from toolkit.widgets.core.edits import python_call
from toolkit.widgets.core.panel import Panel
from toolkit.widgets.core.session import Simulation
from toolkit.widgets.core.tables import table
from toolkit.widgets.core.view import Child, ElementView, h
from toolkit.widgets.timeline.chart import Chart
from toolkit.widgets.timeline.difference import before_and_after, difference_tables
from toolkit.widgets.timeline.drawer import section

PAGE = 12

_KINDS = {
    "scheduled": "Simulation",
    "test": "Smoke test",
    "backfill": "Backfill",
    "actual": "History",
}
_HEAD = ["Run", "Kind", "Workspace", "Data timestamp", "Instances", "Alarms", "Stored", ""]
_OUTCOME_LOOKS = {"passed": "success", "unchecked": "warning", "failed": "error"}


class StoredRuns(Panel):
    """The runs in the store, newest first; and the way from a history file to a run.

    A run is compared with the session's, which the comparison follows, or with a second stored one.

    Args:
        source: A session, a workspace or a path.

    >>> from toolkit.widgets import StoredRuns
    >>> StoredRuns(tk.example("shop")).comparison is None
    True
    """

    topics = ("store", "run")

    def build(self) -> list[ipywidgets.Widget]:
        self.comparison: Comparison | None = None
        self._before: Run | None = None
        self._after: Run | None = None
        self._reported: Run | None = None
        self._compared: object = None
        self._to_delete: int | None = None
        self._history: HistoryForm | None = None
        self._folder = self.session.folder
        self._runs = pd.DataFrame()
        self._page = 0
        self.work = BackgroundTask(self)
        self._reading = BackgroundTask(self)
        """Of a history, which a comparison that starts meanwhile must not stop."""
        self.below = ElementView(self.attempt)
        self.chart = Chart(window=partial(self.attempt, self._draw))
        self.report = ipywidgets.HTML(_dom_classes=["tk-report"])
        return [self.report, self.chart, self.below]

    def refresh(self) -> None:
        session = self.session
        if session.folder != self._folder:  # a run's number means another run there
            self._folder = session.folder
            self._to_delete = None
            self._close()
        store = session.store
        self._runs = store.runs().iloc[::-1] if store.path.exists() else pd.DataFrame()
        self._page = min(self._page, max(len(self._runs) - 1, 0) // PAGE)
        after = self._after or (session.run if session.pinned else session.simulation)
        if self._compared != (self._before, after):
            self._compared = (self._before, after)
            self.comparison = None
            self.chart.show(None)
            if self._before is not None:
                self.work.start("Comparing", partial(_comparison, self._before, after), self._show)

    def _show(self, comparison: Comparison) -> None:
        if self._before and comparison.before is self._before.record:
            self.comparison = comparison
            self._draw(None, None)

    def _draw(self, start: str | None, end: str | None) -> None:
        if self.comparison:  # a zoom may cross its closing
            self.chart.show(before_and_after(self.comparison, charts.View(start=start, end=end)))

    def render(self) -> Child:
        tables = self.comparison is not None and difference_tables(self.comparison)
        self.below.show(bool(tables) and section("Difference", tables))
        return h(
            ".tk-stack.tk-pad.tk-stored",
            self._history_form(),
            self._list(),
            self.work.progress(),
            self._verdict(),
            self._reported is not None and self._heading(f"Run {self._reported.run_id}", "report"),
        )

    def _list(self) -> Child:
        if self._runs.empty:
            about = "Simulate, smoke tests, backfills and run history keep their runs here."
            return empty("No stored runs", about)
        first = self._page * PAGE
        rows = map(self._row, self._runs.iloc[first : first + PAGE].itertuples(index=False))
        last_page = first + PAGE >= len(self._runs)
        pager = [
            icon_button("previous", "Newer runs", partial(self._turn, -1), disabled=not first),
            icon_button("next", "Older runs", partial(self._turn, 1), disabled=last_page),
        ]
        count = f"{counted(len(self._runs), 'run')} in {self.session.store.path.name}"
        footer = h(
            ".tk-row.tk-muted.tk-small", h("span.tk-grow", count), len(self._runs) > PAGE and pager
        )
        return [table("Stored runs", _HEAD, rows), footer]

    def _row(self, row: Any) -> list[Child]:
        number = int(row.run_id)
        stored = row.stored.tz_convert(self.session.workspace.zone)
        days = f", {row.days} days" if row.days > 1 else ""
        remark = None
        if pd.notna(row.outcome):
            remark = h(f"span.tk-remark.tk-{_OUTCOME_LOOKS[row.outcome]}", f" ({row.outcome})")
        elif row.unsuccessful:
            remark = h("span.tk-remark.tk-error", f" ({row.unsuccessful:,} not done)")
        return [
            str(number),
            _KINDS[row.kind],
            row.workspace,
            h("time", f"{row.data_timestamp:%Y-%m-%d}", days),
            [f"{row.instances:,}", remark],
            "" if row.kind == "actual" else f"{row.alarms:,}",
            h("time", f"{stored:%Y-%m-%d %H:%M}", title=f"By {row.user}"),
            self._buttons(number),
        ]

    def _buttons(self, number: int) -> Child:
        if number == self._to_delete:
            return h(
                ".tk-row.tk-tight",
                button("Delete for good", partial(self._delete, number), "quiet.tk-danger"),
                escape_button("Keep", partial(self._ask_to_delete, None), autofocus=True),
                key=f"delete/{number}",
            )

        def opening(label: str, name: str, then: Callable[[Run], None]) -> Child:
            return button(label, partial(self._load, number, then), "quiet", aria_label=name)

        first = self._before and self._before.run_id
        if first and first != number:
            name = f"Compare run {first} with run {number}"
            comparing = opening(f"Compare with {first}", name, self._compare_with)
        else:
            comparing = opening("Compare", f"Compare run {number}", self._compare)
        return h(
            ".tk-row.tk-tight",
            comparing,
            opening("Open", f"Open run {number}", self._open),
            opening("Report", f"Report of run {number}", self._show_report),
            icon_button("delete", f"Delete run {number}", partial(self._ask_to_delete, number)),
            key=f"run/{number}",
        )

    def _heading(self, title: str, what: str) -> Child:
        return h(
            ".tk-row.tk-after",
            h(".tk-title.tk-grow", title, role="heading", aria_level="3"),
            icon_button("close", f"Close the {what}", self._close),
        )

    def _verdict(self) -> Child:
        if not (self._before and self.comparison):
            return None
        after = self._after or (self.session.run if self.session.pinned else None)
        now = f"run {after.run_id}" if after and after.run_id else "the current run"
        return [
            self._heading(f"From run {self._before.run_id} to {now}", "comparison"),
            h("div", " ".join(self.comparison.sentences), role="status"),
        ]

    # A real night

    def _history_form(self) -> Child:
        if self._history is None:
            title = "See a real night, from the console's export of instances"
            show = button("Open run history…", self._offer_history, title=title)
            return bool(self.session.run_workspace.jobs) and h(".tk-row", show, key="history")
        day = text_box(
            "Day of the history", "", name="day", placeholder="The last", data_size="date"
        )
        buttons = [
            button("Show on the timeline", None, "primary", disabled=self._reading.running),
            escape_button("Cancel", self._close_history),
            self._reading.running and self._reading.progress(),
        ]
        return h(
            "form",
            self._history.fields(),
            field("Data timestamp", day),
            field("", buttons),
            key="history-form",
            aria_label="Run history",
            on_submit=self._open_history,
        )

    def _offer_history(self) -> None:
        self._history = HistoryForm(self.session)

    def _close_history(self) -> None:
        self._reading.stop()
        self._history = None

    def _open_history(self, entries: Mapping[str, str]) -> object:
        assert self._history
        session = self.session
        path, keys = self._history.read(entries)
        args = (path, entries.get("day", "").strip() or None)
        folder = session.folder
        workspace = session.workspace_to_run()
        line = python_call("actual", args, {**keys, "store": folder}, session.run_source)
        stored = session.storing()

        def task(progress: Progress) -> Run:
            with remedies_of_the_form():
                run = actual(workspace, *args, **keys)
            progress(1, 1)  # what was stopped is not stored
            return keep(run, folder)

        def finished(run: Run) -> None:
            self._history = None
            session.log(f"run = {line}")
            stored(run)
            session.show_run(run)
            session.show("jobs")

        return self._reading.start("Reading", task, finished)

    # What the buttons do

    def _load(self, number: int, then: Callable[[Run], None]) -> object:
        store = self.session.store
        return self.work.start(f"Opening run {number}", lambda progress: store.open(number), then)

    def _open(self, run: Run) -> None:
        self.session.log_run(run)
        self.session.show_run(run)
        self.session.show("jobs")

    def _show_report(self, run: Run) -> None:
        self._close()
        self._reported = run
        self.report.value = run._repr_html_()

    def _compare(self, run: Run) -> None:
        self._close()
        self._before = run

    def _compare_with(self, run: Run) -> None:
        self._after = run

    def _ask_to_delete(self, number: int | None) -> None:
        self._to_delete = number

    def _close(self) -> None:
        self._before = self._after = self._reported = None
        self.report.value = ""

    def _delete(self, number: int) -> None:
        self._to_delete = None
        self.session.store.delete(number)
        self.session.log(f"tk.Store({str(self.session.folder)!r}).delete({number})")
        if any(run and run.run_id == number for run in (self._before, self._after, self._reported)):
            self._close()
        self.session.notify("store")

    def _turn(self, pages: int) -> None:
        self._page = max(self._page + pages, 0)


def _comparison(before: Run, after: Run | Simulation, progress: Progress) -> Comparison:
    return compare(before, after if isinstance(after, Run) else after(progress=progress))
