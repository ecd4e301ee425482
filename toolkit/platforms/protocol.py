"""What a platform is: rules for times and links, an expression language, and a flat table of
defaults.
"""

import datetime as dt
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

from toolkit.model import Dependency, Schedule, Settings, ToolkitError, Workspace
from toolkit.platforms.checks import Unsupported
from toolkit.platforms.lint.rule import PlatformLint
from toolkit.platforms.parameters.scope import Output, Parameter, Rendered, Scope
from toolkit.platforms.parameters.submission import Submitted
from toolkit.platforms.scheduling.links import LinkEnd, Rule
from toolkit.platforms.scheduling.timetable import Timetable, Timing


class Scheduling(Protocol):
    LACKS: Unsupported

    def from_cron(self, text: str) -> Schedule:
        """The fields of a cron in the vendor's spelling."""

    def to_cron(self, schedule: Schedule, delay: int = 0) -> str: ...

    def timetable(
        self, timing: Timing, zone: dt.tzinfo, first_day: dt.date, days: int
    ) -> Timetable:
        """The instances of a periodic job whose run day is one of these days."""

    def takes_effect(self, deployed: dt.datetime, generation: str) -> dt.datetime:
        """A deployment governs the instances scheduled from this moment on.

        `deployed` is in the workspace's zone.
        """

    def link_rule(
        self, settings: Settings, down: LinkEnd, up: LinkEnd, dependency: Dependency
    ) -> Rule:
        """How `down` waits for `up`, where `down` is periodic.

        A pair that the vendor rejects raises the reason.
        """

    def check(self, workspace: Workspace) -> None:
        """Reject what means nothing on this platform, or cannot be scheduled on it."""

    def console_limits(self, workspace: Workspace) -> Iterator[ToolkitError]:
        """What the console would not accept, though it can be simulated."""


class Expressions(Protocol):
    def evaluate(self, text: str, scope: Scope) -> str:
        """A parameter's value. Raises NeedsRun where it cannot be known from `scope`."""

    def parameters(self, scope: Scope) -> list[Parameter]:
        """The parameters that reach a node. A bad value is reported in its row, not raised."""

    def render(self, scope: Scope) -> Rendered:
        """The node's code as it would be submitted. Raises for an invalid value."""

    def variables_in(self, workspace: Workspace, job: str, node: str | None) -> list[str]:
        """The names that the code reads, in order of first use."""

    def holds(self, condition: str, scope: Scope) -> bool:
        """A condition on an edge, on a branch's arm or of a do-while. May raise NeedsRun."""

    def rows(self, dataset: str, scope: Scope) -> Output:
        """What a for-each goes over. May raise NeedsRun."""

    def publish(self, expression: str, scope: Scope) -> str | Output:
        """The value of one of a job's `outputs`, whose own rows are in `scope.outputs`.

        May raise NeedsRun.
        """


class Submitting(Protocol):
    def arguments(self, scope: Scope) -> list[str | None]:
        """What a node's script or JAR is called with.

        None stands for a value that cannot be known.
        """

    def submitted(self, scope: Scope, script_name: str | None, backfill: bool) -> Submitted:
        """What is handed over for a node that runs something. Raises for an invalid value."""

    def takes_script_name(self, scope: Scope) -> bool:
        """Whether choosing a script for a node renames the node."""


class NodeMentions(Protocol):
    def status_conditions(self, node: str) -> dict[str, str]:
        """The conditions that a node "succeeded" and that it "failed"."""

    def with_node_renamed(self, text: str, name: str, new_name: str) -> str:
        """Code or an expression in which each call that names the node names it anew."""


@dataclass(frozen=True)
class Defaults:
    """How the vendors' runs differ."""

    dialect: str
    concurrency: int | None
    timeout: int | None
    retry_interval: int
    loop_limit: int
    job_priority_orders: bool
    """Otherwise a job's own priority is a label, and only a baseline's orders the queue."""
    shared_group_is_limited: bool
    """A shared resource group with no `slots` has an unknown number, and not any number."""
    dummy_is_dry_run: bool
    children_always_wait: bool
    """Otherwise `on_upstream_failure` decides."""
    cancels_long_waits: bool
    stop_cancels: bool
    """Otherwise a stopped instance has failed."""
    rerun_uses_latest: bool
    """Otherwise a rerun has the code and parameters that the instance was made with."""
    success_alarm_per_day: bool
    """Otherwise one for each instance."""
    frozen_is_complete: bool
    """For alarms. Otherwise a frozen instance is never done."""
    unassigned_is_rejected: bool
    """Otherwise code is submitted with a variable that nothing assigns left as written."""
    commit_needs_rerun: bool
    backfill_ignores_validity: bool
    backfill_waits_at_failure: bool
    """Otherwise a date's turn is over once its instances have ended, however."""
    backfill_links_dates: bool
    """Going forwards, an instance waits for its parents of earlier dates too."""
    alarms_watch_backfills: bool
    backfill_priority_types: tuple[str, ...]
    """The node types that `backfill_priority` applies to."""


@dataclass(frozen=True)
class Platform:
    title: str
    scheduling: Scheduling
    expressions: Expressions
    submitting: Submitting
    defaults: Defaults
    pitfalls: PlatformLint
    node_holders: tuple[str, ...]
    """The types of job that can be given nodes."""
    node_mentions: NodeMentions | None
    """None if no expression can name another node."""
    usual_values: dict[str, str]
    """The parameter values that a form offers, each with its meaning."""
