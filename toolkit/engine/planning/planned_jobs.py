"""The part of a plan that goes by job. Another day or night of a workspace can use it again."""

from collections import deque
from typing import NamedTuple

from toolkit.cache.collector import collector_paused
from toolkit.engine.planning.job_table import JobTable
from toolkit.engine.planning.links import JobEdges
from toolkit.engine.planning.shared_versions import SharedVersion
from toolkit.engine.planning.timetables import Timetables
from toolkit.engine.request import Request
from toolkit.model import JobIndex, Workspace


class PlannedJobs(NamedTuple):
    job_index: JobIndex
    timetables: Timetables
    table: JobTable
    edges: JobEdges


_latest: deque[PlannedJobs] = deque(maxlen=2)  # a workspace, and the one it is compared with


def plan_jobs(
    workspace: Workspace, request: Request, shared: list[SharedVersion], *, executes: bool
) -> PlannedJobs:
    """A workspace never changes, so what was planned for the very same one still holds."""
    regular = not (workspace.origin.deployments or request.selection or request.scenario.events)
    if not regular or executes:
        return _plan_jobs(workspace, request, shared, executes)
    for known in tuple(_latest):
        same_slots = known.timetables.request.scenario.slots == request.scenario.slots
        if known.job_index.workspace is workspace and same_slots:
            return known._replace(timetables=known.timetables.for_days_of(request))
    jobs = _plan_jobs(workspace, request, shared, executes)
    if not any(spec.moments for spec in jobs.timetables.specs):  # a real-time job has one
        _latest.append(jobs)
    return jobs


@collector_paused()
def _plan_jobs(
    workspace: Workspace, request: Request, shared: list[SharedVersion], executes: bool
) -> PlannedJobs:
    index = JobIndex(workspace)
    timetables = Timetables(index, request, shared)
    roles = timetables.rows + timetables.earlier
    table = JobTable(index, request, roles, timetables.upstream_versions, executes=executes)
    return PlannedJobs(index, timetables, table, JobEdges(timetables))
