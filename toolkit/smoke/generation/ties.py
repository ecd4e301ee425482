"""Keeps generated rows from tying in an ORDER BY, where each engine may pick another row."""

import datetime as dt
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping
from functools import reduce
from itertools import chain
from typing import NamedTuple

from toolkit.smoke.generation.domains import Domain, Domains, SortKey
from toolkit.smoke.generation.evaluation import Text
from toolkit.smoke.generation.expressions import FieldPath
from toolkit.smoke.generation.solving import Values
from toolkit.smoke.generation.tables import TableShape, typed
from toolkit.smoke.generation.values import as_number, time_in

MAX_STEPS = 50
"""The other values that are tried in place of one that ties."""


class Windows(NamedTuple):
    """The ORDER BYs that treat a value alike. One column may reach hundreds of them."""

    sort_keys: int = 0
    """A bit for each."""
    constants: frozenset[Hashable] = frozenset()
    """The positions of the values that other branches of a UNION have."""

    def merged(self, other: "Windows") -> "Windows":
        return Windows(self.sort_keys | other.sort_keys, self.constants | other.constants)


class Grouping(NamedTuple):
    paths: tuple[FieldPath, ...]
    """The table's columns that hold the values of a PARTITION BY."""
    computed: bool
    """As in `SortKey`."""


class SortedColumn(NamedTuple):
    path: FieldPath
    domain: Domain
    groups: dict[Grouping, Windows]


PathsByDomain = Mapping[Domain, list[FieldPath]]
GroupValues = Mapping[Grouping, tuple[Text, ...]]


class _AlikeKeys(NamedTuple):
    """Sort keys whose PARTITION BY has the same domains."""

    within: tuple[Domain, ...]
    each: dict[SortKey, Windows]
    together: Windows


class TieBreaker:
    """Remembers the values taken in each window, whichever table or partition they are in."""

    def __init__(self, domains: Domains) -> None:
        self._domains = domains
        self._numbers: dict[SortKey, int] = {}
        self._alike: dict[Domain, list[_AlikeKeys]] = {}
        self._taken: dict[tuple[Text, ...], dict[Hashable, int]] = defaultdict(dict)
        """By the values of a PARTITION BY and a position, the sort keys that have a row there."""
        self._row_counts: Counter[tuple[Domain, Grouping, tuple[Text, ...]]] = Counter()
        self._chosen: dict[Hashable, Text] = {}

    def sorted_columns(self, shape: TableShape) -> list[SortedColumn]:
        """The elements of an array are left as they are drawn."""
        paths = self._domains.paths_in(shape.name)
        holders = {path[:depth] for path in paths for depth in range(1, len(path))}
        plain = {
            path: self._domains.of(shape.name, path)
            for path in paths
            if path[0] in shape.columns and path not in holders and 0 not in path
        }
        paths_of = defaultdict(list)
        for path, domain in plain.items():
            paths_of[domain].append(path)
        return [
            SortedColumn(path, domain, self._groups(domain, shape, paths_of))
            for path, domain in plain.items()
            if domain.sort_keys and not domain.is_key and path[0] not in shape.partition_keys
        ]

    def _groups(
        self, domain: Domain, shape: TableShape, paths_of: PathsByDomain
    ) -> dict[Grouping, Windows]:
        groups: dict[Grouping, Windows] = defaultdict(Windows)
        for within, each, together in self._alike_keys(domain):
            is_ambiguous = any(len(paths_of.get(wanted, ())) > 1 for wanted in within)
            for key, windows in each.items() if is_ambiguous else [(next(iter(each)), together)]:
                grouping = Grouping(self._group(key, shape, paths_of), key.computed)
                groups[grouping] = groups[grouping].merged(windows)
        return groups

    def _alike_keys(self, domain: Domain) -> list[_AlikeKeys]:
        if domain not in self._alike:
            found: dict[tuple[tuple[Domain, ...], bool], dict[SortKey, Windows]] = defaultdict(dict)
            for key in domain.sort_keys:
                within = tuple(map(self._domains.of_cell, key.ordering.within))
                found[within, key.computed][key] = self._windows_of(key, domain)
            self._alike[domain] = [
                _AlikeKeys(within, each, reduce(Windows.merged, each.values()))
                for (within, _), each in found.items()
            ]
        return self._alike[domain]

    def _windows_of(self, key: SortKey, domain: Domain) -> Windows:
        number = self._numbers.setdefault(key, len(self._numbers))
        constants = (_position(text, domain, key.computed) for text in key.ordering.constants)
        return Windows(1 << number, frozenset(constants))

    def _group(
        self, key: SortKey, shape: TableShape, paths_of: PathsByDomain
    ) -> tuple[FieldPath, ...]:
        group: dict[Domain, FieldPath] = {}
        for cell in key.ordering.within:
            wanted = self._domains.of_cell(cell)
            if paths := paths_of.get(wanted):
                is_named = cell.use.table == shape.name and cell.path in paths
                group.setdefault(wanted, cell.path if is_named else paths[0])
        return tuple(group.values())

    def untied(
        self,
        row_id: Hashable,
        shape: TableShape,
        column: SortedColumn,
        texts: Mapping[FieldPath, Text],
        allowed: Values | None,
    ) -> Text:
        """The row's own value if no other row has it, or else another that it may have.

        A row that is made again gets the same answer.
        """
        owner = (shape.name, row_id, column.path)
        if owner in self._chosen:
            return self._chosen[owner]
        domain = column.domain
        values = {group: tuple(texts[path] for path in group.paths) for group in column.groups}
        own = texts[column.path]
        others = allowed or self._others(own or domain.usual[0], shape, column, values)
        free = (text for text in chain([own], others) if self._is_free(text, column, values))
        chosen = self._chosen[owner] = next(free, own)
        for group, windows in column.groups.items():
            taken = self._taken[values[group]]
            position = _position(chosen, domain, group.computed)
            taken[position] = taken.get(position, 0) | windows.sort_keys
            self._row_counts[domain, group, values[group]] += 1
        return chosen

    def _is_free(self, text: Text, column: SortedColumn, values: GroupValues) -> bool:
        for group, windows in column.groups.items():
            position = _position(text, column.domain, group.computed)
            has_row = self._taken[values[group]].get(position, 0) & windows.sort_keys
            if has_row or position in windows.constants:
                return False
        return True

    def _others(
        self, text: str, shape: TableShape, column: SortedColumn, values: GroupValues
    ) -> Iterator[str]:
        """A full window starts further off. Each value that is taken allows one more try."""
        start = max(1, *(self._row_counts[column.domain, *pair] for pair in values.items()))
        stop = start + MAX_STEPS + max(len(self._taken[one]) for one in values.values())
        by_day = any(group.computed for group in values)
        kind = shape.type_at(column.path)
        for other in _stepped(text, column.domain, range(start, stop), by_day=by_day):
            if typed(other, kind) is not None:
                yield other


def _position(text: Text, domain: Domain, computed: bool) -> Hashable:
    """Equal for values that tie."""
    if text is None:
        return None
    if domain.format.kind == "time":
        time = time_in(text)
        moment = domain.format.moment_of(text) or (time and time[0])
        return text if not moment else moment.date() if computed else moment
    number = as_number(text)
    return text.strip().lower() if number is None else number


def _stepped(text: str, domain: Domain, distances: range, *, by_day: bool) -> Iterator[str]:
    """Earlier times, greater numbers or numbered words."""
    form = domain.format
    moment = form.moment_of(text) if form.kind == "time" else None
    number = as_number(text)
    step = dt.timedelta(seconds=max(form.step, 86_400 if by_day else 1))
    for steps in distances:
        if moment:
            yield form.spell(moment - steps * step)
        elif form.kind == "boolean":
            yield "true" if steps % 2 else "false"
        elif number is not None:
            yield str(number + steps)
        elif form.kind == "word":
            yield f"{text.rstrip()}{steps}"
