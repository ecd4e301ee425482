"""Checks that every name in a workspace stands for something, and that nothing waits for itself."""

from collections.abc import Collection, Iterable, Mapping
from graphlib import CycleError, TopologicalSorter

from toolkit.model.errors import KeyPath, ToolkitError, quote, suggest
from toolkit.model.job import Dependency, Job, Step
from toolkit.model.job_index import JobIndex, JobRef
from toolkit.model.workspace import Workspace
from toolkit.text.messages import Message

MENTIONED_BY = {
    "resource_groups": "resource_group",
    "workflows": "workflow",
    "calendars": "calendar",
    "connections": "connection",
}
"""By section, the key with which a job or node names one of its entries."""

_UNKNOWN = {
    "job": "there is no job {name}",
    "node": "there is no node {name}",
    "resource group": "there is no resource group {name}",
    "connection": "there is no connection {name}",
    "workflow": "there is no workflow {name}",
    "calendar": "there is no calendar {name}",
    "parent": "there is no job in depends_on named {name}",
    "branch": "the upstream job has no branch {name}",
}


def check_references(workspace: Workspace) -> None:
    """Raise a ToolkitError for the first name that leads nowhere, or for a circular dependency."""
    index = JobIndex(workspace)
    for entry in index.entries:
        try:
            _check_job(entry.workspace, entry.job)
            _check_dependencies(index, entry)
        except ToolkitError as error:
            error.file = None if entry.workspace is workspace else entry.file
            raise error.under("jobs", entry.name) from None
    for section, rules in (("alarms", workspace.alarms), ("baselines", workspace.baselines)):
        for name, rule in rules.items():
            for place, job in enumerate(rule.jobs):
                _require("job", job, workspace.jobs, (section, name, "jobs", place))
    labels = list(index.numbers)
    graph = {
        label: [labels[n] for n in parents]
        for label, parents in zip(labels, index.parents(), strict=True)
    }
    _reject_cycle(graph, "jobs", "depends_on", "remove one link, or make it mode: previous_cycle")


def _require(kind: str, name: str | None, known: Collection[str], path: KeyPath) -> None:
    if name is not None and name not in known:
        problem = Message("unknown-name", _UNKNOWN[kind], kind=kind, name=quote(name))
        raise ToolkitError(problem, suggest(name, known), path=path)


def _reject_cycle(graph: Mapping[str, Iterable[str]], section: str, key: str, remedy: str) -> None:
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        chain = error.args[1][::-1]
        shown = (
            chain if len(chain) <= 40 else [*chain[:20], f"({len(chain) - 40} more)", *chain[-20:]]
        )
        problem = Message(
            "circular-dependency",
            "circular dependency: {shown}",
            shown=" -> ".join(shown),
        )
        raise ToolkitError(problem, remedy, path=(section, chain[0], key)) from None


def _check_step(workspace: Workspace, step: Step, path: KeyPath) -> None:
    _require(
        "resource group", step.resource_group, workspace.resource_groups, (*path, "resource_group")
    )
    _require("connection", step.connection, workspace.connections, (*path, "connection"))


def _check_job(workspace: Workspace, job: Job) -> None:
    _check_step(workspace, job, ())
    _require("workflow", job.workflow, workspace.workflows, ("workflow",))
    _require("calendar", job.calendar, workspace.calendars, ("calendar",))
    for name, node in job.nodes.items():
        _check_step(workspace, node, ("nodes", name))
        for before in node.upstream:
            _require(
                "node",
                before,
                job.nodes,
                ("nodes", name, "after" if before in node.after else "when"),
            )
        _require("job", node.subjob, workspace.jobs, ("nodes", name, "subjob"))
        if node.subjob and any(
            inner.subjob for inner in workspace.jobs[node.subjob].nodes.values()
        ):
            problem = Message(
                "nested-subjob", "{subjob} runs a subjob itself", subjob=quote(node.subjob)
            )
            raise ToolkitError(problem, "subjobs do not nest", path=("nodes", name, "subjob"))
    if job.nodes:
        _reject_cycle(
            {name: node.upstream for name, node in job.nodes.items()},
            "nodes",
            "after",
            "remove one edge",
        )


def _check_dependencies(index: JobIndex, entry: JobRef) -> None:
    for place, dependency in enumerate(entry.job.depends_on):
        is_plain = dependency.branch is None and not dependency.workspace
        if is_plain and dependency.job in entry.workspace.jobs:
            continue
        try:
            _check_upstream(entry, dependency, index.entries[index.upstream(entry, dependency)])
        except ToolkitError as error:
            raise error.under("depends_on", place) from None
    if entry.job.inputs or entry.job.merge:
        parents = [dependency.job for dependency in entry.job.depends_on]
        for name, source in entry.job.inputs.items():
            _require("parent", source.job, parents, ("inputs", name))
        for place, alternative in enumerate(entry.job.merge):
            for parent in alternative:
                _require("parent", parent, parents, ("merge", place, parent))


def _check_upstream(entry: JobRef, dependency: Dependency, upstream: JobRef) -> None:
    _require("branch", dependency.branch, upstream.job.branches, ("branch",))
    ours = entry.workspace
    theirs = upstream.workspace
    if theirs is ours:
        return
    if (theirs.platform, theirs.timezone) != (ours.platform, ours.timezone):
        problem = Message(
            "linked-workspace-mismatch",
            "{name} is on {platform} in {timezone}",
            name=quote(theirs.name),
            platform=theirs.platform,
            timezone=theirs.timezone,
        )
        raise ToolkitError(
            problem, "linked workspaces share a platform and a time zone", path=("workspace",)
        )
    policy = theirs.settings.cross_workspace
    if policy == "denied" or (
        policy == "with_permission" and ours.name not in theirs.settings.permitted_workspaces
    ):
        remedy = (
            "set it to allowed there"
            if policy == "denied"
            else f"add {ours.name!r} to its permitted_workspaces"
        )
        raise ToolkitError(
            Message(
                "cross-workspace-forbidden",
                "{name} has cross_workspace: {policy}",
                name=quote(theirs.name),
                policy=policy,
            ),
            remedy,
            path=("workspace",),
        )
