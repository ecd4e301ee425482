"""Times, lengths of time and dates, read as people type them."""

import datetime as dt
import re
import zoneinfo
from functools import cache, lru_cache
from typing import Any, Self

from pydantic_core import CoreSchema, core_schema

from toolkit.model.errors import ToolkitError, quote, suggest
from toolkit.text.messages import Message
from toolkit.text.units import DAY, HOUR, MINUTE, SECONDS_IN, format_seconds

MAX_SECONDS = 1000 * DAY
ONE_DAY = dt.timedelta(days=1)
_EPOCH = dt.datetime(1970, 1, 1)

When = str | dt.date
TimeLike = str | dt.time | dt.datetime

_CLOCK = re.compile(r"(\d{1,2})[:：](\d\d)(?:[:：](\d\d))? *([ap]m)?")
_SPAN = re.compile(
    r"(\d{1,9}(?:\.\d{1,9})?) *(d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?) *"
)
_CHINESE_UNITS = {
    "天": "d",
    "日": "d",
    "个小时": "h",
    "小时": "h",
    "时": "h",
    "分钟": "m",
    "分": "m",
    "秒钟": "s",
    "秒": "s",
}
_CHINESE_UNIT = re.compile("|".join(_CHINESE_UNITS))
_YEAR_FIRST = re.compile(r"(\d{4})[-/.年](\d{1,2})[-/.月](\d{1,2})日?(?:[ T]+(\d{1,2})(:.*))?")


class _SecondsAsText(int):
    """A whole number of seconds that is read and written as text."""

    @classmethod
    def parse(cls, value: object) -> Self:
        raise NotImplementedError

    def __repr__(self) -> str:
        return str(self)

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> CoreSchema:
        as_text = core_schema.plain_serializer_function_ser_schema(str)
        return core_schema.no_info_plain_validator_function(cls.parse, serialization=as_text)


class ClockTime(_SecondsAsText):
    """A time of day, as seconds after midnight. A deadline may lie in the next day, up to 47:59."""

    @classmethod
    def parse(cls, value: object) -> Self:
        if isinstance(value, cls):
            return value
        text = f"{value:%H:%M:%S}" if isinstance(value, dt.time) else str(value).strip().lower()
        if match := _CLOCK.fullmatch(text):
            hour, minute, second = (int(part or 0) for part in match.groups()[:3])
            if match[4] and hour <= 12:
                hour = hour % 12 + 12 * (match[4] == "pm")
            if hour < 48 and minute < 60 and second < 60:
                return cls(hour * HOUR + minute * MINUTE + second)
        raise ToolkitError(
            Message("not-a-time", "{value} is not a time of day", value=quote(value)),
            "write it as text, such as '02:30'",
        )

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: CoreSchema, handler: Any) -> dict[str, Any]:
        """An editor of YAML 1.1 takes an unquoted `16:00` for the number 960."""
        return {"type": ["string", "integer"], "pattern": r"^\s*\d\d?[:：]\d\d", "minimum": 60}

    def __str__(self) -> str:
        return f"{self // HOUR:02}:{self % HOUR // MINUTE:02}" + (
            f":{self % MINUTE:02}" if self % MINUTE else ""
        )


class Seconds(_SecondsAsText):
    """A length of time in seconds, written `90s`, `10m`, `1h30m` or `2d`."""

    @classmethod
    def parse(cls, value: object) -> Self:
        if isinstance(value, cls):
            return value
        return cls._from_text(value) if type(value) is str else cls._read(value)

    @classmethod
    @lru_cache(maxsize=4096)
    def _from_text(cls, text: str) -> Self:
        """Jobs repeat a few spellings."""
        return cls._read(text)

    @classmethod
    def _read(cls, value: object) -> Self:
        text = (
            f"{value.total_seconds():f}s"
            if isinstance(value, dt.timedelta)
            else str(value).strip().lower()
        )
        text = _CHINESE_UNIT.sub(lambda unit: _CHINESE_UNITS[unit[0]], text)
        if text == "0":
            return cls(0)
        if not text or len(text) > 100 or _SPAN.sub("", text):
            raise ToolkitError(
                Message("not-a-duration", "{value} is not a length of time", value=quote(value)),
                "give a unit, as in 90s, 10m, 1h30m or 2d",
            )
        seconds = round(
            sum(float(amount) * SECONDS_IN[unit[0]] for amount, unit in _SPAN.findall(text))
        )
        if seconds > MAX_SECONDS:
            raise ToolkitError(
                Message("too-long", "{value} is too long", value=quote(value)),
                f"use at most {cls(MAX_SECONDS)}",
            )
        return cls(seconds)

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: CoreSchema, handler: Any) -> dict[str, Any]:
        """The only number without a unit is 0."""
        pattern = r"^\s*(0|\d.*[^\d\s.])\s*$"
        return {"type": ["string", "integer"], "pattern": pattern, "minimum": 0, "maximum": 0}

    def __str__(self) -> str:
        return format_seconds(int(self))


def parse_moment(value: object) -> dt.datetime | dt.date:
    """A date, or a date and time, with the year first: any other order is ambiguous."""
    if (
        isinstance(value, dt.date) and value == value
    ):  # pandas' NaT is a date that differs from itself
        return value
    text = str(value).strip()
    if match := _YEAR_FIRST.fullmatch(text):
        text = f"{match[1]}-{match[2]:0>2}-{match[3]:0>2}" + (
            f" {match[4]:0>2}{match[5]}" if match[4] else ""
        )
    try:
        return dt.date.fromisoformat(text) if len(text) <= 10 else dt.datetime.fromisoformat(text)
    except ValueError:
        remedy = "write the year first, as in 2024-01-31 or '2024-01-31 02:30'"
        raise ToolkitError(
            Message("not-a-date", "{value} is not a date", value=quote(value)), remedy
        ) from None


def parse_scheduled(value: object) -> dt.datetime | dt.date | ClockTime:
    """What picks an instance: a date and time, a date, or a time of day."""
    if isinstance(value, dt.time) or _CLOCK.fullmatch(str(value).strip().lower()):
        return ClockTime.parse(value)
    return parse_moment(value)


def parse_day(value: object) -> dt.date:
    """A whole day, in the years that a run can cover."""
    moment = parse_moment(value)
    if isinstance(moment, dt.datetime) and moment.time() != dt.time():
        raise ToolkitError(
            Message("date-with-time", "{value} has a time of day", value=quote(value)),
            f"give the date alone: {moment:%Y-%m-%d}",
        )
    if not 1971 <= moment.year <= 2200:
        raise ToolkitError(
            Message("out-of-range", "{value} is out of range", value=quote(value)),
            "use a date from 1971 to 2200",
        )
    return dt.date(moment.year, moment.month, moment.day)


def localise(value: object, zone: dt.tzinfo) -> dt.datetime:
    """A moment in `zone`. A clock time that is skipped or repeated there is taken as the later
    instant.
    """
    moment = parse_moment(value)
    if not isinstance(moment, dt.datetime):
        moment = dt.datetime.combine(moment, dt.time())
    if not 1900 <= moment.year <= 9998:
        raise ToolkitError(
            Message("out-of-range", "{value} is out of range", value=quote(value)),
            "use a year from 1900 to 9998",
        )
    if moment.tzinfo is None:
        plain = dt.datetime.combine(moment.date(), moment.time())
        instant = max(plain.replace(tzinfo=zone, fold=fold).timestamp() for fold in (0, 1))
    else:
        instant = moment.timestamp()
    return dt.datetime.fromtimestamp(int(instant), zone)


@cache
def zone_named(name: str) -> zoneinfo.ZoneInfo:
    """An IANA time zone, in any letter case."""
    try:
        return zoneinfo.ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        known = {zone.lower(): zone for zone in sorted(zoneinfo.available_timezones())}
    if name.lower() in known:
        return zoneinfo.ZoneInfo(known[name.lower()])
    remedy = (
        suggest(name, known.values())
        if "/" in name
        else "name a region and a city, as in 'Asia/Shanghai'"
    )
    raise ToolkitError(
        Message("unknown-time-zone", "{name} is not a time zone", name=quote(name)), remedy
    )


def wall_seconds(moment: dt.datetime | dt.date) -> int:
    if not isinstance(moment, dt.datetime):
        moment = dt.datetime.combine(moment, dt.time())
    return int((moment.replace(tzinfo=None) - _EPOCH).total_seconds())


def moment_on(day: dt.date, clock: int, zone: dt.tzinfo) -> dt.datetime:
    """A clock time of a day; past 24:00, of the next."""
    return localise(dt.datetime.combine(day, dt.time()) + dt.timedelta(seconds=clock), zone)
