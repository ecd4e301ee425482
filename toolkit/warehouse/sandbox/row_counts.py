"""How many rows each partition has. Asking DuckDB costs about as much as a job's own statement."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

Partition = tuple[object, ...]
"""A value for each partition key. A table without keys has the one partition `()`."""
Counts = dict[Partition, int]
"""Of the partitions that hold rows."""

_EQUALS_TEXT = re.compile(r"""\(\w+\."(\w+)" = \('([^']*)'\)\)""")


class RowCounts:
    """All are forgotten at any SQL that may change rows, unless it is known which table's."""

    def __init__(self) -> None:
        self._known: dict[str, tuple[tuple[str, ...], Counts]] = {}
        self._changing: str | None = None

    def get(self, table: str, keys: tuple[str, ...]) -> Counts | None:
        counted_by, counts = self._known.get(table, (None, None))
        return counts if counted_by == keys else None

    def set(self, table: str, keys: tuple[str, ...], counts: Counts) -> None:
        self._known[table] = keys, counts

    def forget(self) -> None:
        self._known.clear()

    def before_running(self, sql: str) -> None:
        if sql.startswith("SELECT ") and ";" not in sql:
            return
        if self._changing is None:
            self.forget()
        else:
            self._known.pop(self._changing, None)

    @contextmanager
    def changing_only(self, table: str) -> Iterator[None]:
        """The SQL that is run meanwhile leaves the rows of all other tables as they are."""
        outer = self._changing
        self._changing = table
        try:
            yield
        finally:
            self._changing = outer


def equalities_in(conditions: Iterable[str]) -> list[tuple[str, str]] | None:
    """The column and the text of each condition, if all are plain `column = 'text'`."""
    found = [_EQUALS_TEXT.fullmatch(condition) for condition in conditions]
    return [(match[1], match[2]) for match in found if match] if all(found) else None
