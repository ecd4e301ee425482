"""How large each box is, and where those stand that nobody has placed."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from math import ceil, isqrt
from string import ascii_uppercase

from toolkit.charts.graph_layout import layered
from toolkit.text.formatting import columns_of

Point = tuple[float, float]

# In pixels. They go with canvas.css.
_NARROWEST = 128
_WIDEST = 248
_MARGINS = 32
_HEIGHT = 48
_LETTER = 7.4
_SMALL_LETTER = 6.0
_LINE = 17
_ACROSS = 56
_ACROSS_LABELS = 104
_DOWN = 16
_BROAD = frozenset(ascii_uppercase + "mw")
_CELL = 256
_MAX_NOTE_LINES = 4


@dataclass(slots=True)
class Box:
    id: str
    name: str
    detail: str
    notes: Sequence[str] = ()
    position: Point | None = None
    offers: Sequence[str] = ()
    """Of "edit", "script", "nodes" (it has some), "open" (it could have), "written" (a table)."""

    size: tuple[int, int] = field(init=False)

    def __post_init__(self) -> None:
        """A long name is wrapped, never cut."""
        name = (columns_of(self.name) + sum(map(_BROAD.__contains__, self.name)) / 3) * _LETTER
        width = min(
            max(name, columns_of(self.detail) * _SMALL_LETTER, _NARROWEST - _MARGINS),
            _WIDEST - _MARGINS,
        )
        self.size = ceil((width + _MARGINS) / 8) * 8, _HEIGHT + _LINE * (ceil(name / width) - 1)

    @property
    def room(self) -> tuple[int, int]:
        """With the notes that hang below it."""
        if not self.notes:
            return self.size
        width, height = self.size
        lines = (
            ceil(columns_of(note) * _SMALL_LETTER / (width - _MARGINS)) + note.count("\n")
            for note in self.notes
        )
        return width, height + sum(min(count, _MAX_NOTE_LINES) * _LINE + 8 for count in lines)


@dataclass(slots=True)
class Link:
    source: str
    target: str
    label: str = ""
    title: str = ""
    earlier: bool = False
    """It waits for an earlier cycle, so it has no say in the layout."""


def places_of(
    boxes: Sequence[Box], links: Sequence[Link], seen: Mapping[str, Point]
) -> dict[str, Point]:
    """Each box's top left corner: its own position, else where it was last `seen`, else clear of
    all those.
    """
    placed = {box.id: at for box in boxes if (at := box.position or seen.get(box.id))}
    if len(placed) == len(boxes):
        return placed
    rooms = {box.id: box.room for box in boxes}
    taken = _Taken()
    for name, at in placed.items():
        taken.add(at, rooms[name])
    labelled = {link.target for link in links if link.label}
    x = 0
    for number, column in enumerate(_columns(list(rooms), links)):
        if number:
            has_labels = any(name in labelled for _, name in column)
            x += _ACROSS_LABELS if has_labels else _ACROSS
        bottom = 0.0
        for row, name in column:
            if name not in placed:
                y = taken.first_free(x, max(row * (_HEIGHT + _DOWN), bottom), rooms[name])
                placed[name] = (x, y)
                bottom = y + rooms[name][1] + _DOWN
        x += max(rooms[name][0] for _, name in column)
    return placed


def _columns(names: list[str], links: Sequence[Link]) -> list[list[tuple[float, str]]]:
    """The rows and names of each column.

    Boxes with no link at all fill a block below the others.
    """
    edges = [(link.source, link.target) for link in links if not link.earlier]
    linked = {name for edge in edges for name in edge}
    cells = layered([name for name in names if name in linked], edges)
    alone = [name for name in names if name not in linked]
    top = max((row + 1.5 for _, row in cells.values()), default=0)
    across = max(isqrt(len(alone) // 2), 3)
    cells |= {name: (n % across, top + n // across) for n, name in enumerate(alone)}
    columns = defaultdict(list)
    for name, (column, row) in cells.items():
        columns[column].append((row, name))
    return [sorted(columns[column]) for column in sorted(columns)]


class _Taken:
    """Rectangles, filed by the cells of a coarse grid that they touch."""

    def __init__(self) -> None:
        self._cells: dict[tuple[int, int], list[tuple[float, float, float, float]]] = defaultdict(
            list
        )

    def add(self, at: Point, room: tuple[int, int]) -> None:
        for cell in _cells_of(*at, room):
            self._cells[cell].append((*at, at[0] + room[0] + _DOWN, at[1] + room[1] + _DOWN))

    def first_free(self, x: float, y: float, room: tuple[int, int]) -> float:
        """The first height, from `y` down, at which there is this much room."""
        while self._cells and (
            bottoms := [
                bottom
                for cell in _cells_of(x, y, room)
                for left, top, right, bottom in self._cells.get(cell, ())
                if left < x + room[0] + _DOWN
                and x < right
                and top < y + room[1] + _DOWN
                and y < bottom
            ]
        ):
            y = max(bottoms)
        return y


def _cells_of(x: float, y: float, room: tuple[int, int]) -> Iterator[tuple[int, int]]:
    for across in range(int(x // _CELL), int((x + room[0] + _DOWN) // _CELL) + 1):
        for down in range(int(y // _CELL), int((y + room[1] + _DOWN) // _CELL) + 1):
            yield across, down
