"""The time axis, which shows the workspace's wall clock.

Plotly would shift numbers by the browser's zone, so it is given text without a zone. A wall time is
what the wall clock shows, as seconds after 1970-01-01 00:00; an instant is the same in UTC.
"""

import datetime as dt
from bisect import bisect_left
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from toolkit.model import DAY, Seconds
from toolkit.model.values import localise, parse_moment

Ints = NDArray[Any]

NO_TIME = np.iinfo(np.int64).min // 1_000_000
FOREVER = 2**40


class Window(NamedTuple):
    """Two wall times."""

    start: int
    end: int

    @property
    def length(self) -> int:
        return self.end - self.start


def instants(column: "pd.Series[Any] | pd.api.extensions.ExtensionArray") -> Ints:
    """NO_TIME where the column is empty."""
    return column.to_numpy("M8[us]").view(np.int64) // 1_000_000


def iso(wall_times: Ints | Window | list[int]) -> list[str]:
    texts: list[str] = np.datetime_as_string(
        np.asarray(wall_times, np.int64).view("M8[s]")
    ).tolist()
    return texts


class WallClock:
    """A zone's clock between two instants."""

    def __init__(self, zone: dt.tzinfo, first: int, last: int) -> None:
        self.zone = zone
        changes = []
        offsets = [self._offset(first - DAY)]
        for day in range(first - DAY, last + DAY, DAY):
            if (offset := self._offset(day + DAY)) != offsets[-1]:
                changes.append(
                    day
                    + bisect_left(
                        range(day, day + DAY), True, key=lambda t: self._offset(t) == offset
                    )
                )
                offsets.append(offset)
        self.changes = np.array(changes, np.int64)
        self.offsets = np.array(offsets, np.int64)

    def _offset(self, instant: int) -> int:
        return int(
            (
                dt.datetime.fromtimestamp(instant, self.zone).utcoffset() or dt.timedelta()
            ).total_seconds()
        )

    def wall_times(self, moments: Ints) -> Ints:
        offsets = (
            self.offsets[self.changes.searchsorted(moments, "right")]
            if len(self.changes)
            else self.offsets[0]
        )
        times: Ints = moments + offsets
        times[moments == NO_TIME] = NO_TIME
        return times

    def spans(self, starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
        """The wall times at both ends.

        What has no end goes on FOREVER; what the clock goes back over has no length.
        """
        first = self.wall_times(starts)
        last = self.wall_times(ends)
        np.maximum(last, first, out=last)
        last[ends == NO_TIME] = FOREVER
        return first, last

    def instants_at(self, wall_times: Ints) -> tuple[Ints, Ints]:
        """The first and the last instant at which the clock shows each wall time.

        A skipped one is the change itself.
        """
        found = []
        for offsets in (self.offsets[:-1], self.offsets[1:]):
            era = (self.changes + offsets).searchsorted(wall_times, "right")
            found.append(wall_times - self.offsets[era])
        early, late = found
        change = np.append(self.changes, 0)[self.changes.searchsorted(late, "right")]
        return np.where(early <= late, early, change), np.where(early <= late, late, change)

    def wall_time_of(self, moment: object) -> int:
        """A time as users and Plotly write it."""
        given = parse_moment(moment)
        local = localise(moment, self.zone)
        shown = given if isinstance(given, dt.datetime) and given.tzinfo is None else local
        return int(dt.datetime.combine(shown.date(), shown.time(), dt.UTC).timestamp())

    def oddities(self, window: Window) -> list[tuple[Window, str]]:
        """The stretches of the axis that a change skips or repeats, each with its note."""
        found = []
        for change, old, new in zip(
            self.changes.tolist(), self.offsets.tolist(), self.offsets[1:].tolist(), strict=False
        ):
            stretch = Window(change + min(old, new), change + max(old, new))
            if stretch.start < window.end and stretch.end > window.start:
                effect = "is skipped" if new > old else "comes twice"
                found.append((stretch, f"clock change: this {Seconds(stretch.length)} {effect}"))
        return found

    def say(self, instant: int, beside: int | None = None) -> str:
        """A time in words, without its date if that is the date of `beside`.

        One that comes twice has its offset.
        """
        moment = dt.datetime.fromtimestamp(instant, self.zone)
        text = moment.isoformat(" ")[: 19 if moment.second else 16]
        if (
            beside is not None
            and dt.datetime.fromtimestamp(beside, self.zone).date() == moment.date()
        ):
            text = text[11:]
        twice = (
            len(self.changes)
            and moment.utcoffset() != moment.replace(fold=1 - moment.fold).utcoffset()
        )
        return f"{text} (UTC{moment:%z})" if twice else text
