"""From the rows that a table needs to a DataFrame: keys, free values, NULLs and nested values."""

import json
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from random import Random
from typing import Any

import pandas as pd
from sqlglot import exp

from toolkit.smoke.generation.counts import ROWS
from toolkit.smoke.generation.domains import Domain, Domains
from toolkit.smoke.generation.expressions import FieldPath
from toolkit.smoke.generation.planning import MAIN_ENTITIES, EntityGroup
from toolkit.smoke.generation.solving import KEY, RowSpec
from toolkit.smoke.generation.tables import TableShape, fields_of, is_struct, typed
from toolkit.smoke.generation.ties import TieBreaker

EXTRA_ROWS = 8
"""Of a table that may hold a key several times, as order lines hold their order's."""
MAX_JOINED_COPIES = 10
"""Of one row, in a table whose repeated keys would multiply a join's rows too far."""

_DTYPES = {str: "string", int: "Int64", float: "Float64", bool: "boolean"}
_LAST_RESORTS = ("1", "0.5", "0", "2024-01-01", "true")


@dataclass
class _Row:
    spec: RowSpec
    entity: int
    rank: int
    """Its place among the rows of its spec."""
    mixed_with: range | None = None
    """The entities whose keys it draws, if it is an extra row."""
    nulls: int | None = None
    """Which half of its free columns is NULL."""
    fresh_key: bool = False
    keys_made: int = 0
    free_made: int = 0


class RowMaker:
    """Makes one table's rows. Each partition's rows depend only on the seed and the plan."""

    def __init__(
        self, shape: TableShape, domains: Domains, ties: TieBreaker, seed: int, repeats: bool
    ) -> None:
        """With `repeats`, join keys occur several times, unless one is the table's own."""
        self._shape = shape
        self._domains = domains
        self._ties = ties
        self._sorted = ties.sorted_columns(shape)
        self._seed = seed
        self._own_key: FieldPath = (shape.own_key or "",)
        keyed = shape.own_key is not None and self._domain((shape.own_key,)).is_key
        self._may_multiply = repeats
        self._repeats = repeats and not keyed
        self._several_keys = sum(self._domain((name,)).is_key for name in shape.columns) > 1
        self._inner: dict[FieldPath, dict[str | int, None]] = {}
        for path in domains.paths_in(shape.name):
            for depth in range(1, len(path)):
                self._inner.setdefault(path[:depth], {})[path[depth]] = None
        self._random = Random()
        self._serial = 0

    def rows(
        self, partition: Mapping[str, str], specs: Mapping[EntityGroup, list[RowSpec]]
    ) -> list[dict[str, Any]]:
        self._random.seed(f"{self._seed} {self._shape.name} {dict(partition)}")
        fixed: RowSpec = {(key,): (value,) for key, value in partition.items()}
        made: list[dict[str, Any]] = []
        for group in sorted(specs, key=lambda group: group.entities.start):
            for number, spec in enumerate(specs[group]):
                for row in self._rows_of(group, {**spec, **fixed}, number):
                    for copy in self._copies(row):
                        made.append(self._made(copy, (*partition.values(), len(made))))
        return self._without_duplicates(made)

    def _rows_of(self, group: EntityGroup, spec: RowSpec, number: int) -> Iterator[_Row]:
        main = len(group.entities) == MAIN_ENTITIES
        fresh_key = number > 0 and self._own_key not in spec
        one_key = spec.get(self._own_key, (KEY,)) != (KEY,)
        for rank, entity in enumerate(group.entities):
            if one_key and rank == len(spec[self._own_key]):
                return
            nulls = rank % 2 if main and rank >= MAIN_ENTITIES - 2 else None
            yield _Row(spec, entity, rank, nulls=nulls, fresh_key=fresh_key)
        if main and self._repeats and number == 0 and not one_key:
            for rank in range(EXTRA_ROWS if self._several_keys else EXTRA_ROWS // 2):
                yield _Row(spec, group.entities[0], MAIN_ENTITIES + rank, group.entities)

    def _copies(self, row: _Row) -> Iterator[_Row]:
        """For a COUNT, a group's first row is drawn again and again from the same random state.

        The copies differ only in the table's own key and in the columns that must not tie.
        """
        count = int(row.spec.get(ROWS, (None,))[0] or 1)
        is_fixed = row.spec.get(self._own_key, (KEY,)) != (KEY,)
        too_many = count > MAX_JOINED_COPIES and not self._may_multiply
        if count == 1 or row.rank or is_fixed or too_many:
            yield row
            return
        state = self._random.getstate()
        for number in range(count):
            self._random.setstate(state)
            yield replace(row, fresh_key=row.fresh_key or number > 0)

    def _made(self, row: _Row, row_id: Hashable) -> dict[str, Any]:
        self._serial += 1
        if self._sorted:
            row.spec = row.spec | self._without_ties(row, row_id)
        return {name: self._value((name,), kind, row) for name, kind in self._shape.columns.items()}

    def _without_ties(self, row: _Row, row_id: Hashable) -> RowSpec:
        """The row's values in the columns that windows are partitioned and sorted by."""
        paths = [path for column in self._sorted for g in column.groups for path in g.paths]
        paths += [column.path for column in self._sorted]
        texts = {path: self._text(path, row) for path in dict.fromkeys(paths)}
        for column in self._sorted:
            allowed = row.spec.get(column.path)
            if allowed != (KEY,):
                texts[column.path] = self._ties.untied(row_id, self._shape, column, texts, allowed)
        return {path: (text,) for path, text in texts.items()}

    def _domain(self, path: FieldPath) -> Domain:
        return self._domains.of(self._shape.name, path)

    def _value(self, path: FieldPath, kind: exp.DataType | None, row: _Row) -> Any:
        inner = list(self._inner.get(path, ()))
        if row.spec.get(path) == (None,):
            return None
        if kind is not None and kind.expressions and kind.this in exp.DataType.NESTED_TYPES:
            return self._nested(path, kind, inner, row)
        if inner:
            return json.dumps(self._json(path, row), ensure_ascii=False)
        text = self._text(path, row)
        if text is None:
            return None
        attempts = (typed(attempt, kind) for attempt in (text, text[-1:], *_LAST_RESORTS))
        return next((value for value in attempts if value is not None), None)

    def _nested(
        self, path: FieldPath, kind: exp.DataType, inner: list[str | int], row: _Row
    ) -> Any:
        if is_struct(kind):
            fields = fields_of(kind).items()
            return {name: self._value((*path, name), part, row) for name, part in fields}
        part = kind.expressions[-1]
        if kind.this is exp.DType.MAP:
            keys = [key for key in inner if isinstance(key, str)] or ["1", "2"]
            return {key: self._value((*path, key), part, row) for key in keys}
        elements = (self._value((*path, 0), part, row) for _ in range(1 + (row.rank == 0)))
        return [element for element in elements if element is not None]

    def _json(self, path: FieldPath, row: _Row) -> Any:
        inner = list(self._inner.get(path, ()))
        if not inner:
            return self._text(path, row)
        if isinstance(inner[0], int):
            return [self._json((*path, 0), row)]
        return {key: self._json((*path, key), row) for key in inner}

    def _text(self, path: FieldPath, row: _Row) -> str | None:
        domain = self._domain(path)
        allowed = row.spec.get(path)
        if allowed is not None and allowed != (KEY,):
            return allowed[row.rank % len(allowed)]
        if path == self._own_key and (row.fresh_key or not domain.is_key):
            return str(50_000 + self._serial if domain.is_key else self._serial)
        if domain.is_key or allowed == (KEY,):
            return domain.key(self._entity(row))
        row.free_made += 1
        if row.nulls == row.free_made % 2 and "required" not in domain.traits:
            return None
        if domain.tested and self._random.random() < 0.4:
            return self._random.choice(domain.tested)
        return domain.format.draw(self._random)

    def _entity(self, row: _Row) -> int:
        """Extra rows give the first entity many partners, and mix the others."""
        if row.mixed_with is None:
            return row.entity
        row.keys_made += 1
        extra = row.rank - MAIN_ENTITIES
        if extra >= 4:
            return self._random.choice(row.mixed_with)
        if row.keys_made == 1 and self._several_keys:
            return row.entity
        return row.mixed_with[extra + 1]

    def _without_duplicates(self, rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
        for key in self._shape.unique:
            firsts: dict[str, dict[str, Any]] = {}
            for row in rows:
                firsts.setdefault(repr([row.get(column) for column in key]), row)
            rows = list(firsts.values())
        return rows


def frame_of(rows: list[dict[str, Any]], names: Iterable[str]) -> pd.DataFrame:
    """Whole numbers stay whole beside NULLs."""
    columns = {}
    for name in names:
        cells = [row[name] for row in rows]
        kind = next((type(cell) for cell in cells if cell is not None), str)
        columns[name] = pd.Series(cells, dtype=_DTYPES.get(kind, "object"))
    return pd.DataFrame(columns)
