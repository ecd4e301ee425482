"""Time zones, crons and validity periods, as both vendors' files have them."""

import datetime as dt
import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from toolkit.formats.vendors.draft import Draft, NoticeKind
from toolkit.formats.vendors.fields import Fields, as_text
from toolkit.model import Job, Schedule, ToolkitError, Workspace
from toolkit.model.errors import quote
from toolkit.model.values import localise, parse_moment, zone_named
from toolkit.platforms import platform_named
from toolkit.text.messages import Message

DAILY = {"cycle": "day", "at": "00:00"}

_CHINA = "Asia/Shanghai"
_OFFSET = re.compile(r"(?:gmt|utc) ?([+-]\d\d?)(?::?(\d\d))?")
_ZONE_OF_OFFSET = {
    (8, 0): _CHINA,
    (0, 0): "UTC",
    (3, 30): "Asia/Tehran",
    (4, 30): "Asia/Kabul",
    (5, 30): "Asia/Kolkata",
    (5, 45): "Asia/Kathmandu",
    (6, 30): "Asia/Yangon",
    (9, 30): "Australia/Darwin",
}
"""By hours and minutes east. None of these changes its clocks."""
_ALWAYS = re.compile(r"1970\D0?1\D0?1(?!\d)|9999")
_ENDS = {"valid_from": dt.time(), "valid_to": dt.time(23, 59, 59)}


class Doubt(NamedTuple):
    """A job key that could not be read, for `Draft.guess`."""

    key: str
    message: Message
    kind: NoticeKind = "guessed"


def zone_key(written: str) -> str | None:
    """The IANA name of a zone as an export writes it.

    `GMT+8` is east, which IANA calls `Etc/GMT-8`.
    """
    name = written
    if offset := _OFFSET.fullmatch(written.lower()):
        hours = int(offset[1])
        minutes = int(offset[2] or 0)
        name = _ZONE_OF_OFFSET.get((hours, minutes), "" if minutes else f"Etc/GMT{-hours:+}")
    elif " " in written:
        from babel.core import get_global

        windows = {key.lower(): zone for key, zone in get_global("windows_zone_mapping").items()}
        name = windows.get(written.lower(), written)
    try:
        return zone_named(name).key
    except ToolkitError:
        return None


def choose_zone(draft: Draft, written: Iterable[object]) -> None:
    """The workspace's zone is that of most of its jobs."""
    if "timezone" in draft.keys:
        return
    for name, _ in Counter(filter(None, map(as_text, written))).most_common(20):
        if key := zone_key(name):
            draft.keys["timezone"] = key
            return


def read_cron(draft: Draft, cron: object, doubts: list[Doubt]) -> Schedule | None:
    try:
        return platform_named(draft.keys["platform"]).scheduling.from_cron(as_text(cron))
    except ToolkitError as error:
        template = "{problem}; daily at 00:00 is assumed"
        message = Message("unreadable-cron", template, problem=error.problem)
        doubts.append(Doubt("schedule", message, "invalid"))
        return None


def read_zone_and_validity(
    draft: Draft, fields: Fields, zone_field: str, doubts: list[Doubt]
) -> Fields:
    """Takes the zone, `startTime` and `endTime`.

    A zone that is not known stays among the fields.
    """
    written = as_text(fields.get(zone_field))
    zone = zone_key(written) if written else draft.zone
    if zone:
        fields.pop(zone_field, None)
    else:
        message = Message(
            "unknown-zone",
            "the time zone {written} is not known: its times are read as {zone}",
            written=quote(written),
            zone=draft.zone,
        )
        doubts.append(Doubt("timezone", message))
    keys: Fields = {"timezone": None if zone == draft.zone else zone}
    for key, field in zip(_ENDS, ("startTime", "endTime"), strict=True):
        try:
            keys[key] = _end(as_text(fields.pop(field, None)), _ENDS[key], zone or draft.zone)
        except ToolkitError as error:
            template = "{field}: {problem}; it is left out"
            message = Message("unreadable-validity", template, field=field, problem=error.problem)
            doubts.append(Doubt(key, message, "invalid"))
    return keys


def _end(written: str, whole_day: dt.time, zone: str) -> dt.date | None:
    """The years 1970 and 9999 mean always."""
    if not written or _ALWAYS.match(written):
        return None
    moment = parse_moment(written)
    if not isinstance(moment, dt.datetime):
        return moment
    moment = localise(moment, zone_named(zone)).replace(tzinfo=None)
    return moment.date() if moment.time() == whole_day else moment


def zone_of(workspace: Workspace, job: Job) -> str:
    return job.timezone or workspace.timezone


def is_stand_in(schedule: Schedule) -> bool:
    """Whether this may be the schedule that an import put for one that it could not read."""
    return not schedule.periodic or schedule == Schedule.parse(DAILY)
