"""Numbers, times and lists as they stand in a sentence."""

import datetime as dt
from collections.abc import Iterable
from typing import Any

import pandas as pd

from toolkit.text.units import HOUR, MINUTE, format_seconds


def length(seconds: Any) -> str:
    """A length of time without its sign; from ten minutes on, to the minute."""
    whole = abs(int(seconds.total_seconds() if isinstance(seconds, dt.timedelta) else seconds))
    return format_seconds(whole if whole < HOUR // 6 else round(whole / MINUTE) * MINUTE)


def shift(seconds: Any) -> str:
    """A move in time, or nothing if there is none to tell."""
    if pd.isna(seconds) or not seconds:
        return ""
    later = (seconds.total_seconds() if isinstance(seconds, dt.timedelta) else seconds) > 0
    return f"{length(seconds)} {'later' if later else 'earlier'}"


def clock(moment: Any, day: dt.date | None = None) -> str:
    """A time, with its date unless that is `day`."""
    if pd.isna(moment):
        return "never"
    return f"{moment:%H:%M}" if moment.date() == day else f"{moment:%Y-%m-%d %H:%M}"


def share(fraction: float) -> str:
    """A percentage that is 0% or 100% only if it is so exactly."""
    if fraction != fraction:
        return ""
    if 0 < fraction < 0.001 or 0.999 < fraction < 1:
        return "under 0.1%" if fraction < 0.5 else "over 99.9%"
    return f"{fraction:.1%}".replace(".0%", "%")


def listed(names: Iterable[object], most: int = 4) -> str:
    items = list(map(str, names))
    if len(items) > most:
        items[most - 1 :] = [f"{len(items) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def columns_of(text: str) -> int:
    """How many narrow characters would fill the same width."""
    if text.isascii():
        return len(text)
    from wcwidth import wcwidth  # its tables are slow to import

    return sum(max(wcwidth(letter), 0) for letter in text)


class Answer:
    """Something that reads as a few plain sentences."""

    sentences: list[str]

    def __str__(self) -> str:
        return "\n".join(self.sentences)

    def __repr__(self) -> str:
        return str(self)
