"""Huawei DataArts Studio (DataArts Factory)."""

from toolkit.model.job import CODE_TYPES, JAR_TYPES
from toolkit.platforms.dataarts import (
    expressions,
    lint_rules,
    node_mentions,
    scheduling,
    submitting,
)
from toolkit.platforms.protocol import Defaults, Platform

PLATFORM = Platform(
    title="DataArts Studio",
    scheduling=scheduling,
    expressions=expressions,
    submitting=submitting,
    pitfalls=lint_rules.PITFALLS,
    node_holders=(*CODE_TYPES, *JAR_TYPES, "dummy"),
    node_mentions=node_mentions,
    usual_values={
        '#{Job.getYesterday("yyyyMMdd")}': "The data timestamp",
        '#{Job.getPlanTime("yyyyMMdd")}': "The run day",
        '#{Job.getPlanTime("yyyy-MM-dd HH:mm:ss")}': "The scheduled time",
        '#{Job.getLastHour("yyyyMMddHH")}': "An hour earlier",
        '#{DateUtil.format(DateUtil.addDays(Job.planTime,-7),"yyyyMMdd")}': (
            "A week before the run day"
        ),
        '#{DateUtil.format(DateUtil.addMonths(Job.planTime,-1),"yyyyMM")}': (
            "The month before the run day's"
        ),
    },
    defaults=Defaults(
        dialect="hive",
        concurrency=5,
        timeout=None,
        retry_interval=120,
        loop_limit=1000,
        job_priority_orders=False,  # documented
        shared_group_is_limited=False,
        dummy_is_dry_run=False,
        children_always_wait=False,
        cancels_long_waits=True,
        stop_cancels=True,
        rerun_uses_latest=False,  # assumed: the console offers both
        success_alarm_per_day=False,
        frozen_is_complete=False,
        unassigned_is_rejected=True,  # assumed
        commit_needs_rerun=False,
        backfill_ignores_validity=True,  # assumed
        backfill_waits_at_failure=False,  # derived: stopping is an option, for daily jobs only
        backfill_links_dates=True,  # derived: reverse order is documented to ignore them
        alarms_watch_backfills=True,
        backfill_priority_types=("dli_sql",),
    ),
)
