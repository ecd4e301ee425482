"""Orders and positions for a graph of dependencies.

Both take near-linear time, and put up with loops.
"""

from collections.abc import Hashable, Iterable
from typing import TypeVar

N = TypeVar("N", bound=Hashable)
Links = list[list[int]]

_SWEEPS = 3


def dependency_order(names: Iterable[N], edges: Iterable[tuple[N, N]]) -> list[N]:
    """Parents before children, each chain and each connected part together, and otherwise in the
    order given.

    An edge is `(parent, child)`. One with an unknown end is ignored.
    """
    nodes, parents, children = _numbered(names, edges)
    return [
        nodes[n] for part in _parts(parents, children) for n in _ordered(part, parents, children)
    ]


def layered(names: Iterable[N], edges: Iterable[tuple[N, N]]) -> dict[N, tuple[int, float]]:
    """Each name's column and row, both from 0. Children stand to the right of their parents.

    Rows in one column are at least 1 apart, and unconnected parts lie one below the other.
    """
    nodes, parents, children = _numbered(names, edges)
    positions = dict[N, tuple[int, float]]()
    top = 0.0
    for part in _parts(parents, children):
        columns = _columns(_ordered(part, parents, children), parents, children)
        rows = _rows(columns, parents, children)
        shift = top - min(rows.values())
        positions |= {
            nodes[n]: (x, rows[n] + shift) for x, column in enumerate(columns) for n in column
        }
        top = max(rows.values()) + shift + 1
    return positions


def _numbered(names: Iterable[N], edges: Iterable[tuple[N, N]]) -> tuple[list[N], Links, Links]:
    numbers = {name: n for n, name in enumerate(dict.fromkeys(names))}
    parents: Links = [[] for _ in numbers]
    children: Links = [[] for _ in numbers]
    for up, down in sorted(
        {(numbers[a], numbers[b]) for a, b in edges if a != b and a in numbers and b in numbers}
    ):
        parents[down].append(up)
        children[up].append(down)
    return list(numbers), parents, children


def _parts(parents: Links, children: Links) -> Links:
    seen = set[int]()
    parts = []
    for first in range(len(parents)):
        if first not in seen:
            seen.add(first)
            part = [first]
            for n in part:  # grows as it goes
                fresh = {*parents[n], *children[n]} - seen
                seen |= fresh
                part += fresh
            parts.append(sorted(part))
    return parts


def _ordered(part: list[int], parents: Links, children: Links) -> list[int]:
    """A child follows as soon as its last parent has. A loop is entered at its first member."""
    missing = {n: len(parents[n]) for n in part}
    order: dict[int, None] = {}
    for entry in [n for n in part if not parents[n]] + part:
        ready = [entry]
        while ready:
            if (n := ready.pop()) in order:
                continue
            order[n] = None
            for child in reversed(children[n]):
                missing[child] -= 1
                if not missing[child]:
                    ready.append(child)
    return list(order)


def _columns(order: list[int], parents: Links, children: Links) -> Links:
    """As far left as the parents allow; then what has more children than parents moves up to its
    children.
    """
    depth: dict[int, int] = {}
    for n in order:
        depth[n] = max((depth[parent] + 1 for parent in parents[n] if parent in depth), default=0)
    for n in reversed(order):
        if len(children[n]) > len(parents[n]):
            depth[n] = max(depth[n], min(depth[child] for child in children[n]) - 1)
    columns: Links = [[] for _ in range(max(depth.values()) + 1)]
    for n in order:
        columns[depth[n]].append(n)
    return [column for column in columns if column]


def _rows(columns: Links, parents: Links, children: Links) -> dict[int, float]:
    """Sweep to and fro, drawing each node towards the mean row of its neighbours."""
    rows = {n: row - len(column) / 2 for column in columns for row, n in enumerate(column)}
    row_of = rows.__getitem__
    to_and_fro = [(columns, parents), (columns[::-1], children)]
    for sweep, links in [*to_and_fro * _SWEEPS, (columns, parents)]:
        for column in sweep:
            wanted = {
                n: sum(map(row_of, links[n])) / len(links[n]) if links[n] else rows[n]
                for n in column
            }
            if len(column) == 1:  # as in a long chain
                rows[column[0]] = round(2 * wanted[column[0]]) / 2
                continue
            column.sort(key=wanted.__getitem__)
            rows.update(zip(column, _spread(sorted(wanted.values())), strict=True))
    return rows


def _spread(wanted: list[float]) -> list[float]:
    """The nearest half-rows, in this order, that are at least 1 apart (pooling adjacent
    violators).
    """
    blocks: list[tuple[float, int]] = []
    for n, row in enumerate(wanted):
        total = row - n
        size = 1
        while blocks and blocks[-1][0] / blocks[-1][1] > total / size:
            earlier, count = blocks.pop()
            total = total + earlier
            size = size + count
        blocks.append((total, size))
    levels: list[float] = []
    for total, size in blocks:
        levels += [round(2 * total / size) / 2] * size
    return [level + n for n, level in enumerate(levels)]
