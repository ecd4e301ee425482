"""Alibaba DataWorks."""

from toolkit.model import HOUR, MINUTE
from toolkit.model.job import BODY_TYPES
from toolkit.platforms.dataworks import expressions, lint_rules, scheduling, submitting
from toolkit.platforms.protocol import Defaults, Platform

PLATFORM = Platform(
    title="DataWorks",
    scheduling=scheduling,
    expressions=expressions,
    submitting=submitting,
    pitfalls=lint_rules.PITFALLS,
    node_holders=BODY_TYPES,
    node_mentions=None,
    usual_values={
        "$bizdate": "The data timestamp, yyyymmdd",
        "$cyctime": "The scheduled time, yyyymmddhh24miss",
        "${yyyy-mm-dd}": "The data timestamp, with dashes",
        "${yyyymmdd-7}": "A week before the data timestamp",
        "${yyyymm}": "The data timestamp's month",
        "${yyyymm-1}": "The month before that",
        "$[yyyymmdd]": "The run day",
        "$[hh24]": "The scheduled hour",
        "$[yyyymmdd-1/24]": "The date an hour earlier",
        "$[hh24-1/24]": "The hour an hour earlier",
    },
    defaults=Defaults(
        dialect="maxcompute",
        concurrency=None,
        timeout=72 * HOUR,  # documented as 3 to 7 days, by load
        retry_interval=30 * MINUTE,
        loop_limit=128,
        job_priority_orders=True,
        shared_group_is_limited=True,  # documented: 40 at most, and fewer until 09:00
        dummy_is_dry_run=True,
        children_always_wait=True,
        cancels_long_waits=False,
        stop_cancels=False,
        rerun_uses_latest=True,
        success_alarm_per_day=True,
        frozen_is_complete=True,
        unassigned_is_rejected=False,
        commit_needs_rerun=True,
        backfill_ignores_validity=False,
        backfill_waits_at_failure=True,  # assumed
        backfill_links_dates=False,  # assumed
        alarms_watch_backfills=False,
        backfill_priority_types=(),
    ),
)
