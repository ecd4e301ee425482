"""What the DataWorks console would not accept. Every figure is documented."""

import re
from collections.abc import Iterator

from toolkit.model import HOUR, MINUTE, ToolkitError, Workspace
from toolkit.model.errors import quote
from toolkit.platforms.limits import (
    Bounds,
    never_valid,
    out_of_bounds,
    retries_out_of_bounds,
    sections_out_of_bounds,
    steps_of,
    unusable_names,
)
from toolkit.text.messages import Message

MAX_NAME_LENGTH = 128

_RETRY: Bounds = {"times": (1, 10), "interval": (MINUTE, 30 * MINUTE)}
_SECTIONS: dict[str, Bounds] = {
    "jobs": {"priority": (1, 8), "loop.parallel": (1, 20)},
    "alarms": {
        "jobs": (0, 50),
        "cycle": (1, 288),
        "after": (MINUTE, 21_600 * MINUTE),
        "repeat.interval": (5 * MINUTE, 10_000 * MINUTE),
    },
    "baselines": {"cycle": (1, 24)},
}
_BASELINE_PRIORITIES = (1, 3, 5, 7, 8)
_UNFIT_FOR_FOLDER = re.compile(r'[\\/:*?"<>|]|^[. ]|[. ]$')


def usable_name(name: str) -> str:
    """The nearest name that a package can hold: its validator wants a folder named as the node."""
    return _UNFIT_FOR_FOLDER.sub("_", name[:MAX_NAME_LENGTH])


def console_limits(workspace: Workspace) -> Iterator[ToolkitError]:
    for path, job, step in steps_of(workspace):
        yield from retries_out_of_bounds(step, _RETRY, path)
        if step.retry and step.retry.times and job.rerun == "never":
            problem = Message(
                "retry-without-rerun", "the console allows no automatic retry with rerun: never"
            )
            yield ToolkitError(
                problem, "remove it, or set rerun: on_failure", path=(*path, "retry")
            )
        if step.timeout:
            group = workspace.resource_groups.get(step.resource_group or job.resource_group or "")
            hours = 168 if group and group.shared else 72
            yield from out_of_bounds(step, {"timeout": (MINUTE, hours * HOUR)}, path)
    yield from sections_out_of_bounds(workspace, _SECTIONS)
    yield from never_valid(workspace)
    yield from unusable_names(workspace, usable_name, "it must be able to name a folder")
    yield from _mixed_generations(workspace)
    yield from _baselines(workspace)


def _mixed_generations(workspace: Workspace) -> Iterator[ToolkitError]:
    """Instance generation is set on a workflow, for all its members."""
    governed = {
        name: job
        for name, job in workspace.jobs.items()
        if job.workflow and workspace.workflows[job.workflow].schedule and job.type != "external"
    }
    next_day = {job.workflow for job in governed.values() if job.generation == "next_day"}
    for name, job in governed.items():
        if job.generation == "immediately" and job.workflow in next_day:
            problem = Message(
                "generation-of-workflow",
                "the console sets generation for the whole workflow {workflow}, and not for a job",
                workflow=quote(job.workflow),
            )
            remedy = "give all its jobs the same"
            yield ToolkitError(problem, remedy, path=("jobs", name, "generation"))


def _baselines(workspace: Workspace) -> Iterator[ToolkitError]:
    promised: dict[str, str] = {}
    for name, baseline in workspace.baselines.items():
        if baseline.priority not in _BASELINE_PRIORITIES:
            problem = Message(
                "bad-baseline-priority",
                "the console does not take {priority}",
                priority=baseline.priority,
            )
            yield ToolkitError(problem, "use 1, 3, 5, 7 or 8", path=("baselines", name, "priority"))
        # One hourly baseline of the console's is several of ours, a cycle each.
        if baseline.cycle is not None:
            continue
        for place, job in enumerate(baseline.jobs):
            if (first := promised.setdefault(job, name)) != name:
                problem = Message(
                    "job-in-two-baselines",
                    "{job} is in the baseline {first} too",
                    job=quote(job),
                    first=quote(first),
                )
                yield ToolkitError(
                    problem, "keep a job in one baseline", path=("baselines", name, "jobs", place)
                )
