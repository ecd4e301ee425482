"""A finished run's columns as its tables show them: names for numbers, zoned times for seconds."""

from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd

from toolkit.engine.arrays import Ints
from toolkit.engine.kernel.codes import NO_ID, DayKind
from toolkit.engine.planning.parents import links_of
from toolkit.engine.runtime.driver import RawRun
from toolkit.engine.runtime.scopes import STATE_NAMES

_NOT_A_TIME = np.iinfo(np.int64).min
_FEW_TEXTS = 1000


def _factorized(texts: tuple[str | None, ...]) -> tuple[Ints, pd.CategoricalDtype]:
    codes, distinct = pd.factorize(np.array([*texts, None], object))
    categories = pd.Index(list(map(str, distinct)), dtype="str")
    dtype = pd.CategoricalDtype(categories)
    narrowed = pd.Categorical.from_codes(codes, dtype=dtype).codes  # to the width that pandas uses
    return narrowed, dtype


_factorized_once = lru_cache(maxsize=128)(_factorized)
"""One edit after another gives the same names, and for a few pandas' own overhead is the cost."""


class TextTable:
    """Text by number. The number -1, like None, stands for no text."""

    def __init__(self, texts: Sequence[str | None] | Mapping[int, str]) -> None:
        if isinstance(texts, Mapping):
            texts = [texts.get(number) for number in range(max(texts) + 1)]
        factorized = _factorized_once if len(texts) <= _FEW_TEXTS else _factorized
        self._codes, self._dtype = factorized(tuple(texts))

    def __getitem__(self, numbers: Ints) -> Any:
        """A categorical column."""
        return pd.Categorical.from_codes(
            self._codes.take(numbers), dtype=self._dtype, validate=False
        )


STATES = TextTable(STATE_NAMES)


def text_column(texts: Sequence[str | None]) -> Any:
    return TextTable(texts)[np.arange(len(texts))]


def optional(numbers: Ints, null: int) -> pd.arrays.IntegerArray:
    return pd.arrays.IntegerArray(numbers.astype(np.int64), numbers == null)


class Columns:
    """Its records are the planned instances and, after them, the iterations of loops."""

    def __init__(self, run: RawRun) -> None:
        self.run = run
        self.plan = run.plan
        self.instances = run.instances
        self.tasks = run.tasks
        self.rows = run.plan.job_table.rows
        self.node_info = run.plan.job_table.node_info
        self.labels = TextTable([role.entry.label for role in self.rows])
        self._time_type = pd.DatetimeTZDtype("us", self.plan.zone)
        self._kinds = TextTable([role.kind for role in self.rows])
        self.scheduled = (self.plan.utc - self.plan.origin).take(self.plan.position)

    @cached_property
    def root(self) -> Ints:
        """By record, the instance that it is or belongs to."""
        size = self.plan.size
        root = np.arange(len(self.instances))
        root[size:] = self.tasks["instance"][self.instances["owner"][size:] - 1]
        return root

    @property
    def has_iterations(self) -> bool:
        return len(self.instances) > self.plan.size

    def roots_of(self, records: Ints) -> Ints:
        """As `root`, and NO_ID stays so."""
        if not self.has_iterations:
            return records.astype(np.int64)
        return np.where(records == NO_ID, NO_ID, self.root[records])

    def iterations_of(self, records: Ints) -> pd.arrays.IntegerArray:
        if self.has_iterations:
            return optional(self.instances["iteration"][records], 0)
        return pd.arrays.IntegerArray(np.zeros(len(records), np.int64), np.ones(len(records), bool))

    @cached_property
    def current(self) -> Ints:
        """By record, false for an iteration that was made again."""
        current = np.ones(len(self.instances), bool)
        current[self.plan.size :] = self.instances["rerun"][self.plan.size :] == 0
        return current

    @cached_property
    def shown(self) -> Ints:
        """By instance, whether it took part. In a day after that was cut short: if it began."""
        planned = self.instances[: self.plan.size]
        if not self.run.cut:
            return np.ones(len(planned), bool)
        began = (planned["started"] > 0) | (planned["ended"] > 0)
        shown: Ints = (planned["day"] != DayKind.DAY_AFTER) | began
        return shown

    @cached_property
    def context(self) -> Ints:
        """By instance, whether it is there only to make the chosen ones' night true."""
        context: Ints = (self.plan.days != DayKind.CHOSEN).take(self.plan.position)
        if self.plan.request.kind == "test":
            context |= np.isin(self.plan.row, list(self.plan.timetables.left_out))
        return context

    @cached_property
    def node_labels(self) -> TextTable:
        return TextTable([info.label for info in self.node_info])

    @cached_property
    def groups(self) -> TextTable:
        return TextTable([info.group for info in self.node_info])

    def links_of(self, ids: Ints) -> tuple[Ints, Ints, Ints]:
        return links_of(self.plan, self.instances["job"][ids], self.instances["rank"][ids])

    def times(self, offsets: Ints) -> pd.DatetimeIndex:
        """0 stands for no time."""
        return self._moments(self._micros(offsets))

    def _micros(self, offsets: Ints) -> Ints:
        micros = offsets.astype(np.int64)
        never = micros == 0
        micros += self.plan.origin
        micros *= 1_000_000
        micros[never] = _NOT_A_TIME
        return micros

    @cached_property
    def _scheduled_micros(self) -> Ints:
        return self._micros(self.scheduled)

    def _moments(self, micros: Ints) -> pd.DatetimeIndex:
        return pd.DatetimeIndex(micros, dtype=self._time_type, copy=False)

    def frame(self, ids: Ints, **columns: Any) -> pd.DataFrame:
        """A table whose rows belong to these instances, with the columns that every table has."""
        rows = self.plan.row.take(ids).astype(np.intp)
        return pd.DataFrame(
            {
                "job": self.labels[rows],
                "scheduled": self._moments(self._scheduled_micros.take(ids)),
                **columns,
                "instance_id": ids.astype(np.int64, copy=False),
                "kind": self._kinds[rows],
                "context": self.context.take(ids),
            },
            copy=False,
        )

    def label(self, i: int) -> str:
        return str(self.rows[self.plan.row[i]].entry.label)

    def when(self, offset: int) -> str:
        return f"{self.plan.moment(offset):%Y-%m-%d %H:%M}"

    def describe(self, i: int) -> str:
        return f"{self.label(i)} ({self.when(self.scheduled[i])})"
