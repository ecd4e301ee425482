"""The jobs of a workspace and of those that it depends on, as one numbered list."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain, repeat
from operator import attrgetter
from typing import NamedTuple

from toolkit.model.errors import ToolkitError, quote, suggest
from toolkit.model.job import Dependency, Job
from toolkit.model.workspace import Workspace, linked_path
from toolkit.text.messages import Message

_job_of = attrgetter("job")
_workspace_of = attrgetter("workspace")


class JobRef(NamedTuple):
    label: str
    """The name in a run's tables: the job's own, or `workspace/job` for a foreign job whose name is
    taken.
    """
    name: str
    job: Job
    workspace: Workspace
    file: str

    @property
    def version(self) -> int:
        return self.workspace.origin.versions.get(self.name, 0)


class DependencyColumns(NamedTuple):
    """Each list has an item for each dependency."""

    downs: list[int]
    """The place of the job that has it, among those that were asked for."""
    ups: list[int]
    """The number of the job that it names."""
    dependencies: list[Dependency]


class JobIndex:
    """Jobs numbered in the order of their labels, which is the order that breaks ties in a run."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.members = {**workspace.origin.linked, workspace.origin.file: workspace}
        taken = Counter(chain.from_iterable(member.jobs for member in self.members.values()))
        self.entries = [
            JobRef(
                name if member is workspace or taken[name] == 1 else f"{member.name}/{name}",
                name,
                job,
                member,
                file,
            )
            for file, member in self.members.items()
            for name, job in member.jobs.items()
        ]
        self.entries.sort(key=attrgetter("label"))
        self.numbers = {entry.label: number for number, entry in enumerate(self.entries)}
        self.by_file = self._by_file()

    def _by_file(self) -> dict[str, dict[str, int]]:
        if len(self.members) == 1:  # each label is the job's name
            return dict.fromkeys(self.members, self.numbers)
        numbers: dict[str, dict[str, int]] = {file: {} for file in self.members}
        for number, entry in enumerate(self.entries):
            numbers[entry.file][entry.name] = number
        return numbers

    def number(self, label: str) -> int:
        if not isinstance(label, str) or label not in self.numbers:
            raise ToolkitError(
                Message("unknown-job", "there is no job {label}", label=quote(label)),
                suggest(label, self.numbers),
            )
        return self.numbers[label]

    def upstream(self, entry: JobRef, dependency: Dependency) -> int:
        """The number of the job that one of `entry`'s dependencies names."""
        file = entry.file
        if dependency.workspace:
            file = linked_path(file, dependency.workspace, self.workspace.origin.folder)
        if file not in self.members:
            raise ToolkitError(
                Message(
                    "workspace-not-loaded",
                    "the workspace {workspace} is not loaded",
                    workspace=quote(dependency.workspace),
                ),
                "load this one from a file",
            )
        number = self.by_file[file].get(dependency.job)
        if number is None:
            remedy = suggest(dependency.job, self.by_file[file])
            if dependency.job.lower() in ("root", f"{entry.workspace.name}_root".lower()):
                remedy = "remove it: a job that names no parent hangs on the workspace's root"
            raise ToolkitError(
                Message("unknown-job", "there is no job {job}", job=quote(dependency.job)), remedy
            )
        return number

    def links(self, entries: Sequence[JobRef]) -> DependencyColumns:
        """All the dependencies of some jobs."""
        lists = [entry.job.depends_on for entry in entries]
        dependencies = list(chain.from_iterable(lists))
        downs = list(chain.from_iterable(map(repeat, range(len(entries)), map(len, lists))))
        if len(self.members) == 1 and not any(map(_workspace_of, dependencies)):
            with suppress(KeyError):  # `upstream` has the message
                ups = list(map(self.numbers.__getitem__, map(_job_of, dependencies)))
                return DependencyColumns(downs, ups, dependencies)
        ups = list(map(self.upstream, map(entries.__getitem__, downs), dependencies))
        return DependencyColumns(downs, ups, dependencies)

    def parents(self) -> list[list[int]]:
        """For each job, those that it waits for in the same cycle."""
        parents: list[list[int]] = [[] for _ in self.entries]
        for child, parent in self._same_cycle:
            parents[child].append(parent)
        return parents

    def children(self) -> list[list[int]]:
        """For each job, those that wait for it in the same cycle."""
        children: list[list[int]] = [[] for _ in self.entries]
        for child, parent in self._same_cycle:
            children[parent].append(child)
        return children

    @cached_property
    def _same_cycle(self) -> list[tuple[int, int]]:
        links = zip(*self.links(self.entries), strict=True)
        return [(down, up) for down, up, link in links if link.mode != "previous_cycle"]


def reachable(start: Iterable[int], neighbours: list[list[int]]) -> set[int]:
    """`start` and all that `neighbours` leads to from there."""
    found = set(start)
    frontier = list(found)
    while frontier:
        fresh = set(neighbours[frontier.pop()]) - found
        found |= fresh
        frontier += fresh
    return found
