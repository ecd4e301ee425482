"""Run: the result of a simulation, smoke test or backfill."""

from functools import cached_property

import numpy as np
import pandas as pd

from toolkit.analysis.history.delays import Delays
from toolkit.display.summary import Summary, summarise, summarise_actual
from toolkit.engine import RunTables, delays_by_backfill
from toolkit.model import ToolkitError, Workspace
from toolkit.model.errors import quote
from toolkit.text.messages import Message

NOT_FOR_EXPORT = "toolkit.data_export"
"""The key in a table's `attrs` that tells why it may not be written to a file."""


def plain(table: pd.DataFrame) -> pd.DataFrame:
    """A record's table as users get it: text as strings, not categories, and a fresh index."""
    texts = {
        str(name): _as_text(column)
        for name, column in table.items()
        if isinstance(column.dtype, pd.CategoricalDtype)
    }
    return table.drop(columns="context").reset_index(drop=True).assign(**texts)


def _as_text(column: "pd.Series[str]") -> "pd.Series[str]":
    texts = column.cat.categories.array.take(column.cat.codes.to_numpy(), allow_fill=True)
    return pd.Series(texts, copy=False)


class Tables:
    """The tables of a run's chosen instances, or of its context.

    Each is a DataFrame, built when first used.
    """

    def __init__(self, record: RunTables, *, context: bool) -> None:
        self.record = record
        self._context = context

    def _table(self, name: str) -> pd.DataFrame:
        table = self.record.table(name)
        rows = np.flatnonzero(table["context"].to_numpy(bool) == self._context)
        if len(rows) and rows[-1] - rows[0] == len(rows) - 1:  # a slice needs no copy
            return plain(table.iloc[rows[0] : rows[-1] + 1])
        return plain(table.iloc[rows])

    @cached_property
    def instances(self) -> pd.DataFrame:
        """Each job at each scheduled time: its state, the reason for it, and when it started and
        ended.
        """
        return self._table("instances")

    @cached_property
    def dependencies(self) -> pd.DataFrame:
        """Which instance waits for which."""
        return self._table("dependencies")

    @cached_property
    def nodes(self) -> pd.DataFrame:
        """The state of each node of each instance."""
        return self._table("nodes")

    @cached_property
    def attempts(self) -> pd.DataFrame:
        """Each try of each node."""
        return self._table("attempts")

    @cached_property
    def waits(self) -> pd.DataFrame:
        """Each stretch in which an instance was due but not running, with its cause and blocker."""
        return self._table("waits")

    @cached_property
    def alarms(self) -> pd.DataFrame:
        """Each message that would be sent. Nothing is."""
        return self._table("alarms")

    @cached_property
    def baselines(self) -> pd.DataFrame:
        """Each baseline's status on each day."""
        return self._table("baselines")

    @cached_property
    def parameters(self) -> pd.DataFrame:
        """Each parameter's value for each instance."""
        return self._table("parameters")

    @cached_property
    def logs(self) -> pd.DataFrame:
        """Errors, what had to be assumed, and what operators did."""
        return self._table("logs")


class ContextTables(Tables, pd.DataFrame):
    """The instances of the warm-up days and the day after, as a DataFrame that also has their other
    tables.
    """

    def __init__(self, record: RunTables) -> None:
        pd.DataFrame.__init__(self, Tables(record, context=True).instances)  # type: ignore[call-arg]
        vars(self).update(record=record, _context=True)  # pandas would take them for columns


class Run(Tables):
    """What `tk.simulate`, `tk.backfill` and `tk.actual` give: DataFrames, and a summary to show.

    Its tables are `instances`, `dependencies`, `nodes`, `attempts`, `waits`, `alarms`, `baselines`,
    `parameters` and `logs`.

    Args:
        record: The engine's tables. A run is made by those calls, or opened from a `Store`.

    >>> run = tk.simulate(tk.example("shop"), "2024-01-01", seed=None)
    >>> run.sql("SELECT count(*) AS n FROM instances WHERE job = 'ods_clicks'")["n"].tolist()
    [24]
    """

    def __init__(self, record: RunTables) -> None:
        super().__init__(record, context=False)
        self.run_id: int | None = None
        """Its number in the store, once stored."""

    @property
    def workspace(self) -> Workspace:
        """The workspace as it was when the run was made."""
        return self.record.workspace

    @cached_property
    def context(self) -> ContextTables:
        """The instances of the warm-up and the day after. `context.waits` and so on also work."""
        return ContextTables(self.record)

    @cached_property
    def delayed(self) -> pd.DataFrame:
        """The regular instances that this run's backfill makes late, most delayed first."""
        return plain(delays_by_backfill(self.record))

    @cached_property
    def _delays(self) -> Delays:
        return Delays(self.record)

    @cached_property
    def against_plan(self) -> pd.DataFrame:
        """How `late` each instance ended against the typical night, latest first.

        `inherited` from its parents, `waited` after them and its own `overrun` add up to that.
        `cause` and `cause_job` name the largest single part, wherever upstream it lies.
        """
        return plain(self._delays.table())

    @cached_property
    def guesses(self) -> pd.DataFrame:
        """What the times rest on that nobody gave: a duration, slots, or an import's guess."""
        return pd.DataFrame(self.record.guesses(), columns=["kind", "name", "key"], dtype="str")

    def sql(self, query: str) -> pd.DataFrame:
        """Query the run's tables.

        Args:
            query: DuckDB's SQL. The warm-up's tables are `context.instances` and so on.
        """
        from toolkit.store.runs import query_record

        return query_record(self.record, query)

    def summary(self) -> Summary:
        """What the run shows in a notebook: a few `sentences`, and short `tables`."""
        if self.record.request.actual:
            return summarise_actual(self.record, self._delays.sentences(), self.against_plan)
        return summarise(self.record, self.delayed)

    def __repr__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> str:
        return self.summary().as_html()


def record_of(run: object) -> RunTables:
    if not isinstance(run, Run):
        raise ToolkitError(
            Message("not-a-run", "{run} is not a run", run=quote(run)),
            "pass what tk.simulate, tk.smoke_test or tk.backfill returns",
        )
    return run.record
